"""The files of `best/`: the program, and tests for it that need only pytest."""

import inspect
import re
from collections.abc import Iterable, Mapping, Sequence

from coevolve.arena import comparison
from coevolve.arena.anchor import Anchor
from coevolve.arena.cases import Case, smallest_first
from coevolve.arena.inputs.literals import imports, literal
from coevolve.arena.referee import Row

LONGEST = 1000  # Characters of a case that can still be read. Longer ones are left out, unless they broke a program.

_HEAD = '''\
"""Tests of {function}, written by coevolve. Run them with pytest."""

import copy
import math
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
{imports}
sys.path.insert(0, str(Path(__file__).parent))

{own_imports}


def result(args):
    output = program.{function}(*copy.deepcopy(args))
    return list(output) if isinstance(output, Iterator) else output
'''
_TEST = """

@pytest.mark.parametrize(
    "args, {second}",
    [
{rows}    ],
)
def test_{name}(args, {second}):
{body}
"""
_RAISES = """\
    with pytest.raises(Exception) as raised:
        result(args)
    assert type(raised.value).__name__ == exception"""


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
        readable = [case for case in cases if not place or len(case.args) + len(case.expected or "") <= LONGEST]
        cases = readable or cases[:1]
        written += cases
        tests += _test(anchor, name, [case for case in cases if not case.raises], row)
    if raising := [case for case in written if case.raises]:
        rows = _rows((case.values, case.raises) for case in raising)
        tests += _TEST.format(name="inputs_that_must_raise", second="exception", rows=rows, body=_RAISES)
    needed = "".join(f"{line}\n" for line in imports((case.values, case.answer) for case in written))
    own = "import anchor\nimport program" if _needs_anchor(anchor) else "import program"
    head = _HEAD.format(function=anchor.problem.function, imports=needed, own_imports=own)
    if _needs_anchor(anchor):
        return re.sub(r"(import math|from typing import Any)\n", "", head) + tests
    return f"{head}\n\n{inspect.getsource(comparison.same)}{tests}"


def _test(anchor: Anchor, name: str, cases: Sequence[Case], row: Row) -> str:
    if not cases:
        return ""
    if not anchor.scores:
        loose = ", loose=True" if any(case.loose for case in cases) else ""
        compare = "anchor.same" if "same" in anchor.parts else "same"
        body = f"    assert {compare}(result(args), expected{loose * (compare == 'same')})"
        return _TEST.format(name=name, second="expected", rows=_rows((c.values, c.answer) for c in cases), body=body)
    reached = [row[case.id].metrics.get("score") if case.id in row else None for case in cases]
    floors = [-float("inf") if s is None or anchor.problem.goal != "score" else s - 1e-6 * abs(s) for s in reached]
    body = "    assert anchor.score(result(args), *args) >= least"
    rows = _rows(zip((case.values for case in cases), floors, strict=True))
    return _TEST.format(name=name, second="least", rows=rows, body=body)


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
