"""What counts as the same behaviour: for the harness, for the sieve of built-in edits, and in the exported tests."""

import asyncio
import runpy
import sys
from random import Random

import pytest

from coevolve import EvolutionEngine, InputError, ProgramTask
from coevolve.core.execution import Limits
from coevolve.mutators.code.source import CodeEdit, ParsedSource
from coevolve.programs.cases import Case, pack, unpack
from coevolve.programs.function.anchor import Anchor, AnchorFile
from coevolve.programs.function.export import best_files
from coevolve.programs.function.grading import reworded
from coevolve.programs.function.harness import FunctionHarness
from coevolve.programs.function.input_mutator import InputMutator
from coevolve.programs.function.patching.validation import PatchValidation
from coevolve.programs.function.problem import FunctionProblem
from coevolve.programs.goals import Fast
from coevolve.programs.problem import candidate_of
from coevolve.sandbox import codec
from tests.sandbox.conftest import sandbox as sandbox

LIMITS = Limits(steps=100_000, items=20)
PROBABILITIES = [Random(at).uniform(0.4, 1) for at in range(100)]
PRODUCT = "p = 1.0\nfor x in xs:\n    p *= x\nreturn p"
SUM = "t = 0.0\nfor x in xs:\n    t += x\nreturn t"
CHECKED = "if not xs:\n    raise ValueError('empty')\n"

# The seed's body, an input, a body that a caller cannot tell from it, and one that a caller can.
BEHAVIOURS = {
    "sorts in place": ("xs.sort()", [2, 1], "xs[:] = sorted(xs)", "pass"),
    "leaves its input": ("return sorted(xs)[0]", [2, 1], "return min(xs)", "xs.sort()\nreturn xs[0]"),
    "changes, then raises": ("xs.pop()\nraise KeyError", [1], "del xs[-1]\nraise KeyError", "raise KeyError"),
    "a list": ("return [x for x in xs]", [1], "return list(xs)", "return (x for x in xs)"),
    "a generator": ("yield from xs", [1], "return map(abs, xs)", "return list(xs)"),
    "raises lazily": (CHECKED + "yield 1", [], CHECKED + "yield 2", CHECKED + "return iter([1])"),
    "raises at once": (CHECKED + "return iter([1])", [], CHECKED, CHECKED + "yield 1"),
    "yields, then raises": ("yield 1\nyield xs[5]", [], "yield 1\nraise IndexError", "yield xs[5]"),
    "endless": ("while True:\n    yield 1", [], "return iter(lambda: 1, 0)", "yield from [1] * 20"),
    "a float": ("return 0.0", [], "return float(sum(xs))", "return sum(xs)"),
    "a bool inside": ("return [bool(xs)]", [1], "return [xs != []]", "return [len(xs)]"),
    "a subclass": ("return Counter(xs)", [1], "return Counter({1: 1})", "return {1: 1}"),
    "a subclass inside": ("return [Counter(xs)]", [1], "return [Counter({1: 1})]", "return [{1: 1}]"),
    "a dict's order": ("return dict.fromkeys(xs)", [2, 1], "return {2: None, 1: None}", "return {1: None, 2: None}"),
    "a copy": ("return xs[:]", [1], "return list(xs)", "return xs"),
    "no copy": ("return xs", [1], "return list(xs)", "return tuple(xs)"),
    "separate rows": ("return [[0] for _ in xs]", [1, 2], "return [[0], [0]]", "return [[0]] * len(xs)"),
    "prints": ("print(len(xs))", [1], "print('1')", "len(xs)"),
    "a tiny product": (PRODUCT, PROBABILITIES, PRODUCT.replace("xs", "xs[::-1]"), "return 0.0"),
    "a tiny power": ("return 0.5 ** len(xs)", [1] * 60, "return 2.0**-60", "return 0.0"),
    "a sum that cancels": (SUM, [0.1, 0.2, -0.3], "return sum(xs[::-1])", "return 1e-8"),
    "a large sum that cancels": (SUM, [1e9 + 0.1, 0.2, -1e9, -0.3], "return sum(sorted(xs, key=abs))", "return 1.0"),
    "thirds that cancel": (SUM.replace("+= x", "+= x / 10"), [1, 2, -3], "return sum(xs) / 10", "return 1e-8"),
    "a threshold": ("return float(xs[0] == 0.5)", [0.5], "return 1.0", "return 0.5"),
}


def program(body, parameters="xs"):
    lines = "".join(f"    {line}\n" for line in body.split("\n"))
    return f"from collections import Counter\ndef f({parameters}):\n{lines}"


def admitted(sandbox, seed, *inputs, anchor=""):
    problem = FunctionProblem(
        description="",
        function="f",
        goal=Fast(),
        programs=(candidate_of("program", seed),),
        evaluator=candidate_of("evaluator", "pass"),
        limits=LIMITS,
    )
    loaded = asyncio.run(Anchor.load(problem, sandbox, AnchorFile(anchor) if anchor else None))
    admissions = asyncio.run(loaded.admit([codec.dumps(args) for args in inputs]))
    return loaded, list(unpack(pack(each.case for each in admissions if each.case)))


def trials(anchor, source, cases):
    return asyncio.run(FunctionHarness(anchor, races=False).trials(source, cases))


def passes(anchor, source, cases):
    return all(trial.ok for trial in trials(anchor, source, cases))


def sieved(anchor, sources, cases):
    seed, validation = anchor.problem.start.text, PatchValidation(anchor.sandbox, "f", LIMITS, {})
    edits = [CodeEdit("", 1.0, ((0, len(seed), source),)) for source in sources]
    runs = asyncio.run(validation.trace(seed, cases))
    return [
        seconds is not None for seconds in asyncio.run(validation.sift("race", ParsedSource(seed), runs, edits, 10**7))
    ]


def passes_export(anchor, source, cases, folder):
    for name, text in best_files(anchor, source, {"cases": cases}, {}).items():
        (folder / name).write_text(text)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "dont_write_bytecode", True)
        patch.syspath_prepend(folder)
        written = runpy.run_path(folder / "test_program.py")
        for name in ("program", "anchor"):
            sys.modules.pop(name, None)
    [test] = [value for name, value in written.items() if name.startswith("test_")]
    try:
        for row in test.pytestmark[0].args[1]:
            test(*row)
    except AssertionError:
        return False
    return True


@pytest.mark.parametrize(("seed", "xs", "alike", "unlike"), BEHAVIOURS.values(), ids=BEHAVIOURS)
def test_a_program_loses_if_a_caller_can_tell_it_from_the_seed(sandbox, tmp_path, seed, xs, alike, unlike):
    anchor, cases = admitted(sandbox, program(seed), (xs,))
    sources = [program(alike), program(unlike)]
    assert [passes(anchor, source, cases) for source in sources] == [True, False]
    assert sieved(anchor, sources, cases) == [True, False]
    assert [passes_export(anchor, source, cases, tmp_path) for source in sources] == [True, False]


def test_a_failure_says_what_became_of_the_arguments(sandbox):
    anchor, [case] = admitted(sandbox, program("xs.sort()"), ([2, 1],))
    assert FunctionHarness(anchor).complaint(case, *trials(anchor, program("pass"), [case])) == (
        "f([2, 1]): expected None, and leaves the arguments as ([1, 2],), got None, and leaves the arguments unchanged"
    )


def test_a_changed_error_text_passes_and_is_reported(sandbox):
    anchor, [case] = admitted(sandbox, program(CHECKED), ([],))
    [kept], [changed] = (trials(anchor, program(body), [case]) for body in (CHECKED, CHECKED.replace("empty", "none")))
    assert changed.ok
    assert "f([]) now says 'ValueError: none', where the seed says 'ValueError: empty'" in reworded(
        "f", [case], {case.id: changed}
    )
    assert not reworded("f", [case], {case.id: kept})


@pytest.mark.parametrize("rule", ["def reference(xs): return sorted(xs)", "def same(a, b): return a == b"])
def test_the_rule_that_the_user_wrote_stands(sandbox, rule):
    anchor, cases = admitted(sandbox, program("return sorted(xs)"), ([2, 1],), anchor=rule)
    assert passes(anchor, program("xs.sort()\nyield from map(float, xs)"), cases)


@pytest.mark.parametrize("rule", ["def reference(xs): xs.sort()", "def same(a, b): return True"])
def test_arguments_count_under_any_rule_where_the_reference_returns_none(sandbox, tmp_path, rule):
    anchor, cases = admitted(sandbox, program("xs.sort()"), ([2, 1],), anchor=rule)
    sources = [program("xs.reverse()"), program("pass")]
    assert [passes(anchor, source, cases) for source in sources] == [True, False]
    assert [passes_export(anchor, source, cases, tmp_path) for source in sources] == [True, False]


def test_zero_is_not_close_to_a_tiny_answer_of_the_users_reference(sandbox):
    rule = "from math import prod as reference"
    anchor, cases = admitted(sandbox, program(PRODUCT), (PROBABILITIES,), anchor=rule)
    assert [passes(anchor, program(body), cases) for body in (PRODUCT, "return 0.0")] == [True, False]


TOTAL = program("return sum(set(xs) if unique else xs)", "xs, *, unique=False")


@pytest.mark.parametrize("rule", ["", "def valid(xs, *, unique=False): return type(unique) is bool"])
def test_a_keyword_only_parameter_that_no_case_gives_is_varied(sandbox, tmp_path, rule):
    anchor, home = admitted(sandbox, TOTAL, ([1, 1, 2],), anchor=rule)
    cases = asyncio.run(InputMutator(anchor, tuple(home), 100).near(home, Random(0), 40))
    cases = [case for case in cases if not case.raises]
    assert any(case.call("f").endswith(", unique=True)") for case in cases)
    sources = [TOTAL, program("return sum(xs)", "xs, *, unique=False")]
    assert [passes(anchor, source, cases) for source in sources] == [True, False]
    assert sieved(anchor, sources, cases) == [True, False]
    assert [passes_export(anchor, source, cases, tmp_path) for source in sources] == [True, False]


def test_a_parameter_that_the_anchor_does_not_take_is_not_passed(sandbox):
    anchor, _ = admitted(sandbox, TOTAL, ([1],), anchor="def valid(xs): return True")
    assert anchor.completed(([1],)) == ([1],)


@pytest.mark.parametrize(
    ("parameters", "kept"),
    [
        ("xs: list, n=1, *, m=2, more=3, **options", True),
        ("xs, count=1, *, m=2, **options", False),
        ("xs, n=0, *, m=2, **options", False),
        ("xs, /, n=1, *, m=2, **options", False),
        ("xs, n=1, *, m=2", False),
    ],
)
def test_a_program_must_take_every_call_that_the_seed_takes(sandbox, parameters, kept):
    anchor, cases = admitted(sandbox, program("return 1", "xs, n=1, *, m=2, **options"), ([], 1, 2))
    assert passes(anchor, program("return 1", parameters), cases) == kept


def test_a_case_stored_without_effects_is_another_case_than_one_with_them(sandbox):
    _, [case] = admitted(sandbox, program("xs.sort()"), ([2, 1],))
    [stored] = unpack([[case.args, "null", None, None, "", False]])
    assert stored == Case(case.args, "null")
    assert stored.id != case.id


def test_an_async_seed_is_refused(tmp_path):
    task = ProgramTask(
        function="f", program="async def f():\n    pass\n", evaluator="def cases(rng):\n    yield ()\n", goal="fast"
    )
    with pytest.raises(InputError, match="f is an async def"):
        EvolutionEngine().run(task, out=tmp_path)
