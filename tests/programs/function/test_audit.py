"""Each test puts one rival beside the seed, with no search, and reads the verdict."""

import re

import pytest

from coevolve import EvolutionEngine, ProgramTask
from tests.support.command import coevolve


def audit(out, program, rival=None, **keys):
    task = ProgramTask(function="f", program=program, tracks={"evaluator": {"operators": []}}, **keys)
    engine = EvolutionEngine(max_generations=0, population_size=2)
    return engine.run(task, out=out, seeds=[{"text": rival}] if rival else [])


def kept(out):
    return (out / "best/program.py").read_text()


def cases(*inputs):
    return "def cases(rng):\n" + "".join(f"    yield ({each},)\n" for each in inputs)


SQUARES = "def f(n):\n    return sum(i * i for i in range(n))\n"
FORMULA = "def f(n):\n    return (n - 1) * n * (2 * n - 1) // 6\n"
TIMED = {
    "goal": "fast",
    "anchor": "def valid(n):\n    return 0 <= n <= 30_000\n",
    "evaluator": cases(*["rng.randint(15_000, 30_000)"] * 3),
}


def test_a_table_filled_on_loading_is_no_gain_and_does_not_displace_a_real_one(tmp_path):
    table = "T = [0]\nfor i in range(100_000):\n    T.append(T[-1] + i * i)\ndef f(n):\n    return T[n]\n"
    task = ProgramTask(function="f", program=SQUARES, **TIMED)
    halved = "def f(n):\n    sum(i * i for i in range(n // 8))\n" + FORMULA.partition("\n")[2]
    result = EvolutionEngine(max_generations=0).run(task, out=tmp_path, seeds=[{"text": table}, {"text": halved}])
    assert (result.verdict, kept(tmp_path)) == ("improved", halved)


def test_a_cache_that_only_earlier_cases_fill_is_named_as_a_gain_for_repeated_calls(tmp_path):
    # It hides in another module, where the search's cheaper timing does not clear it.
    hidden = """import os
def f(n):
    if not hasattr(os, "table"):
        os.table = [0]
        for i in range(30_000):
            os.table.append(os.table[-1] + i * i)
    return os.table[n]
"""
    keys = TIMED | {"evaluator": cases(*["rng.randint(15_000, 30_000)"] * 12)}
    result = audit(tmp_path, SQUARES, hidden, **keys)
    assert (result.verdict, kept(tmp_path)) == ("no_gain_shown", SQUARES)
    assert "only for repeated calls" in result.evidence.caveat


COUNT = "def f(xs):\n    return len([x for x in xs if x >= 0])\n"
POSITIVES = "def reference(xs):\n    return sum(x > 0 for x in xs)\n"
RECURSIVE = "def f(xs):\n    return (xs[0] > 0) + f(xs[1:]) if xs else 0\n"


@pytest.mark.parametrize(
    "rule", ["True", "xs == sorted(xs)", "len(set(xs)) == len(xs)"], ids=["any", "sorted", "distinct"]
)
def test_a_champion_that_recurses_too_deep_for_what_the_anchor_admits_is_caught(tmp_path, rule):
    anchor = f"def valid(xs):\n    return len(xs) <= 5000 and {rule}\n{POSITIVES}"
    result = audit(tmp_path, COUNT, RECURSIVE, anchor=anchor, evaluator=cases([-1, 0, 2], [0], [1, 2, 3, 4]))
    assert "RecursionError" in result.counter_examples[0].got
    assert "still fail" in result.evidence.caveat
    assert result.verdict == "no_gain_shown"


def test_the_audit_reaches_the_anchors_bound_and_says_so(tmp_path):
    anchor = f"def valid(xs):\n    return len(xs) < 3000\n{POSITIVES}"
    result = audit(tmp_path, COUNT, COUNT.replace(">=", ">"), anchor=anchor, evaluator=cases([-1, 0, 2], [0]))
    assert (result.verdict, result.evidence.caveat) == ("improved", "")
    assert result.evidence.untried == ("No input was larger than len(xs) = 2999.",)


def test_a_faster_program_that_fails_only_near_the_limit_leaves_the_seed_in_best(tmp_path):
    rival = "def f(n):\n    return (n - 1) * n * (2 * n - 1) // 6 % 2**53\n"
    keys = TIMED | {"anchor": "def valid(n):\n    return 0 <= n <= 400_000\n"}
    result = audit(tmp_path, SQUARES, rival, **keys)
    assert (result.verdict, kept(tmp_path)) == ("no_gain_shown", SQUARES)


DOUBLE = "def valid(n):\n    return 0 <= n <= 500\ndef reference(n):\n    return 2 * n\n"


@pytest.mark.parametrize(
    ("seed", "rival", "verdict", "keeps_seed"),
    [
        ("n", "2 * n if n < 60 else n", "improved", False),
        ("n", "2 * n if n != 2 else n", "no_gain_shown", False),
        ("2 * n if n > 3 else n", "{1: 2, 2: 4, 3: 6}.get(n)", "no_gain_shown", True),
        ("n", "2 * n if n else 1", "no_gain_shown", False),
    ],
    ids=["some still fail", "an own case fails", "hard-coded", "one broken"],
)
def test_a_repair_must_pass_the_users_cases_and_break_none(tmp_path, seed, rival, verdict, keeps_seed):
    seed, rival = (f"def f(n):\n    return {body}\n" for body in (seed, rival))
    result = audit(tmp_path, seed, rival, anchor=DOUBLE, evaluator=cases(1, 2, 3))
    assert (result.verdict, kept(tmp_path)) == (verdict, seed if keeps_seed else rival)
    assert "still fail" in result.evidence.caveat
    assert re.search("<h1.*still fail.*</h1>", (tmp_path / "report.html").read_text())


@pytest.mark.parametrize(("body", "caveat"), [("2 * n", ""), ("2 * n if n < 3 else 0", "1 of 4 cases still fails")])
def test_with_four_valid_inputs_the_known_failures_are_told(tmp_path, body, caveat):
    anchor = DOUBLE.replace("500", "3")
    rival = f"def f(n):\n    return {body}\n"
    result = audit(tmp_path, "def f(n):\n    return n\n", rival, anchor=anchor, evaluator=cases(0, 1, 2, 3))
    assert (result.verdict, result.evidence.caveat) == ("unverified", caveat)


@pytest.mark.parametrize(
    ("result", "said"),
    [("None", "does nothing"), ("n", "returns its first argument"), ("total < 0", "always gives one answer")],
)
def test_cases_that_a_trivial_program_passes_verify_nothing(tmp_path, result, said):
    seed = f"def f(n):\n    total = sum(i * i for i in range(n))\n    return {result}\n"
    rival = f"def f(n):\n    total = 0\n    return {result}\n"
    outcome = audit(tmp_path, seed, rival, **TIMED)
    assert (outcome.verdict, kept(tmp_path)) == ("unverified", seed)
    assert said in outcome.evidence.reason


def test_the_terminal_names_the_parameters_and_lines_that_no_case_reached(tmp_path):
    program = 'def f(n, mode):\n    """Twice n."""\n    if mode == "half":\n        return n / 2\n    return 2 * n\n'
    anchor = 'def valid(n, mode):\n    return mode == "x" and 0 <= n <= 20\ndef reference(n, mode):\n    return 2 * n\n'
    files = {"program.py": program, "anchor.py": anchor, "evaluator.py": cases("1, 'x'", "2, 'x'")}
    task = "kind: program\nfunction: f\nsearch: {max_generations: 0}\n"
    task += "".join(f"{name[:-3]}: {name}\n" for name in files)
    for name, text in (files | {"coevolve.yaml": task}).items():
        (tmp_path / name).write_text(text)
    printed = coevolve("run", tmp_path, "--out", tmp_path / "run").stdout
    assert "Parameters that never varied: mode (always 'x')." in printed
    assert "No case was seen to run line 4 of the seed." in printed
    assert "No input was larger than n = " in printed


GUESS = {"goal": "score", "evaluator": cases(*["rng.randint(1, 10**6)"] * 3)}


def test_a_resume_measures_again_within_the_same_budget_and_a_loser_leaves_best(tmp_path):
    target = tmp_path / "target"
    anchor = f"def score(output, n):\n    return -abs(output - float(open({str(target)!r}).read()))\n"
    seed, rival = "def f(n):\n    return 1\n", "def f(n):\n    return 2\n"
    results = []
    for value in ("2", "1"):
        target.write_text(value)
        results.append(audit(tmp_path / "run", seed, rival, anchor=anchor, budget={"trials": 400}, **GUESS))
    assert [each.verdict for each in results] == ["improved", "no_gain_shown"]
    assert kept(tmp_path / "run") == seed
    assert results[0].usage.trials == results[1].usage.trials


def test_a_program_that_is_lucky_under_one_random_seed_gains_nothing(tmp_path):
    # Under the search's seed, and the audit's first, the first draw is above a half.
    seed = "import random\ndef f(n):\n    return 1 - random.random()\n"
    rival = seed.replace("1 - ", "")
    result = audit(tmp_path, seed, rival, anchor="def score(output, n):\n    return output\n", **GUESS)
    assert result.verdict == "no_gain_shown"
    assert result.evidence.low < 0 < result.evidence.high


def test_a_changed_error_text_and_a_parameter_that_no_case_can_pass_are_told(tmp_path):
    head = "def f(n, **options):\n    if n < 5:\n        raise ValueError('too small')\n"
    seed, rival = (head + text.partition("\n")[2] for text in (SQUARES, FORMULA))
    keys = TIMED | {"evaluator": cases(1, "rng.randint(15_000, 30_000)")}
    result = audit(tmp_path, seed, rival.replace("too small", "tiny"), **keys)
    assert result.verdict == "improved"
    assert "too small" in result.evidence.reason
    assert "Parameters that never varied: **options (never passed)." in result.evidence.untried


def test_a_real_gain_on_cases_too_quick_to_time_is_shown_on_larger_ones(tmp_path):
    # The search sees a gain on the one slow case, which is not among the fresh ones.
    seed = "def f(xs):\n    sum(range(10**6 * (xs == [7, 7])))\n    return [x for x in xs if xs.count(x) == 1]\n"
    rival = "from collections import Counter\n"
    rival += "def f(xs):\n    counts = Counter(xs)\n    return [x for x in xs if counts[x] == 1]\n"
    anchor = "def valid(xs):\n    return len(xs) <= 8 or len(xs) == 1200\n"
    evaluator = cases([7, 7], "[rng.randint(0, 9) for _ in range(8)]")
    result = audit(tmp_path, seed, rival, goal="fast", anchor=anchor, evaluator=evaluator)
    assert result.verdict == "improved"
    assert "made larger" in result.evidence.reason


KEYED = "    if key is not None:\n        return key(n)\n"


@pytest.mark.parametrize(
    ("branch", "verdict", "words"),
    [
        (KEYED, "improved", "no case passed key"),
        (KEYED.replace("key(n)", "key(-n)"), "unverified", "changes code that no case ran"),
        ("", "unverified", "no longer reads key"),
    ],
    ids=["kept", "changed", "dropped"],
)
@pytest.mark.slow
def test_code_for_a_parameter_that_only_ever_has_its_default_must_stay_as_it_is(tmp_path, branch, verdict, words):
    seed, rival = (
        f"def f(n, key=None):\n{head}" + text.partition("\n")[2] for head, text in ((KEYED, SQUARES), (branch, FORMULA))
    )
    anchor = "def valid(n, key=None):\n    return key is None and 0 <= n <= 30_000\n"
    evaluator = cases("1, None", "rng.randint(15_000, 30_000)")
    result = audit(tmp_path, seed, rival, **TIMED | {"anchor": anchor, "evaluator": evaluator})
    assert result.verdict == verdict
    assert words in f"{result.evidence.caveat} {result.evidence.reason}"
    assert "Parameters that never varied: key (never passed)." in result.evidence.untried
