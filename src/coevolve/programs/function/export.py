"""The files of `best/`: the program, and tests for it that need only pytest."""

import ast
import inspect
from collections.abc import Iterable, Mapping, Sequence

from coevolve.mutators import comparison
from coevolve.mutators.inputs.literals import imports, literal
from coevolve.programs.cases import Case, Row, smallest_first
from coevolve.programs.function.anchor import Anchor
from coevolve.programs.function.problem import parse
from coevolve.sandbox import observation

LONGEST = 1000  # Characters of a case that can still be read. Longer ones are left out, unless they broke a program.

_HEAD = '''\
"""Tests of {function}, written by coevolve. Run them with pytest. How calls are compared is at the end."""

{imports}

sys.path.insert(0, str(Path(__file__).parent))

{own_imports}


def call(args):
    """The output, the exception and the effects."""
    return observe(program.{function}, copy.deepcopy(args), {items})


def result(args):
    output, error, _ = call(args)
    if error is not None:
        raise error
    return output


def check(args, expected=None, raises=None, effects=None, slack=None, loose=False):
    output, error, seen = call(args)
    if error is not None and type(error).__name__ != raises:
        raise error
    assert error is not None or not raises, f"{{raises}} was not raised"
    assert effects is None or not differing_effect(seen, effects, args, slack), f"{{seen}} is not {{effects}}"
    assert raises or {compare}
'''
_IMPORTS = ("import copy", "import sys", "import pytest", "from pathlib import Path")
_SAME = 'same(output, expected, loose, "form" in (effects or ()), slack)'
_TEST = """

@pytest.mark.parametrize(
    "args, {second}",
    [
{rows}    ],
)
def test_{name}(args, {second}):
    {body}
"""


def best_files(anchor: Anchor, program: str, groups: Mapping[str, Sequence[Case]], row: Row) -> dict[str, str]:
    """`groups` are cases by the name of their test, and the first is never cut. `row` is how the program did."""
    files = {name: _text(content) for name, content in anchor.problem.files.items()}
    tests = pytest_source(anchor, groups, row)
    if anchor.file and _needs_anchor(anchor):
        files |= {name: _text(content) for name, content in anchor.file.neighbours.items()}
        files["anchor.py"] = anchor.file.source
    kept = {name: text for name, text in files.items() if text is not None}
    return kept | {"program.py": program, "test_program.py": tests}


def pytest_source(anchor: Anchor, groups: Mapping[str, Sequence[Case]], row: Row) -> str:
    tests, written = "", list[Case]()
    for place, (name, group) in enumerate(groups.items()):
        cases = [case for case in smallest_first(group) if case not in written and (case.answered or anchor.scores)]
        readable = [case for case in cases if not place or _length(case) <= LONGEST]
        cases = readable or cases[:1]
        written += cases
        tests += _test(anchor, name, [case for case in cases if not case.raises], row)
    tests += _test(anchor, "inputs_that_must_raise", [case for case in written if case.raises], row)
    return _around(anchor, tests, imports((case.values, _expectation(case)) for case in written))


def _around(anchor: Anchor, tests: str, needed: Sequence[str]) -> str:
    """The tests, with their imports before them and a copy of the code that observes and compares after them."""
    lines, copies = {*_IMPORTS, *needed}, ""
    for module in (observation, comparison):
        source = inspect.getsource(module)
        found = [node for node in parse(source).body if isinstance(node, ast.Import | ast.ImportFrom)]
        lines.update(map(ast.unparse, found))
        copies += "\n" + "".join(source.splitlines(keepends=True)[found[-1].end_lineno :])
    head = _HEAD.format(
        function=anchor.problem.function,
        imports="\n".join(sorted(lines, key=lambda line: (line.startswith("from"), line))),
        own_imports="import anchor\nimport program" if _needs_anchor(anchor) else "import program",
        items=anchor.problem.limits.items,
        compare="anchor.same(output, expected)" if "same" in anchor.parts else _SAME,
    )
    return head + tests + copies


def _test(anchor: Anchor, name: str, cases: Sequence[Case], row: Row) -> str:
    if not cases:
        return ""
    if not anchor.scores:
        rows = _rows((case.values, _expectation(case)) for case in cases)
        return _TEST.format(name=name, second="right", rows=rows, body="check(args, **right)")
    reached = [row[case.id].metrics.get("score") if case.id in row else None for case in cases]
    floors = [-float("inf") if s is None or not anchor.problem.goal.scored else s - 1e-6 * abs(s) for s in reached]
    body = "assert invoke(anchor.score, (result(args), *args)) >= least"
    rows = _rows(zip((case.values for case in cases), floors, strict=True))
    return _TEST.format(name=name, second="least", rows=rows, body=body)


def _expectation(case: Case) -> dict[str, object]:
    """The keyword arguments of the written file's `check`."""
    rules = {"effects": case.expected_effects, "slack": case.tolerances, "loose": case.loose or None}
    answer = {"raises": case.raises} if case.raises else {"expected": case.answer}
    return answer | {name: rule for name, rule in rules.items() if rule is not None}


def _length(case: Case) -> int:
    return len(case.args) + len(case.expected or "") + len(case.effects or "")


def _rows(pairs: Iterable[tuple[object, object]]) -> str:
    return "".join(f"        {literal(pair)},\n" for pair in pairs)


def _needs_anchor(anchor: Anchor) -> bool:
    return anchor.scores or "same" in anchor.parts


def _text(content: bytes) -> str | None:
    """`best/` holds text, so a binary file is left for the user to copy."""
    try:
        return content.decode()
    except UnicodeDecodeError:
        return None
