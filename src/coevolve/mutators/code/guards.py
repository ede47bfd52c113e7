"""Guards read off the cases: `if TEST: return ANSWER` at the function's start.

Tests and answers come from short fixed lists and are worked out here on the cases' plain data, so only guards that
mend a failing case and break no other are proposed. No program's code runs in this process.
"""

import builtins
import operator
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from typing import Any, NamedTuple

from coevolve.mutators.code.hints import Example, Hints, Raised
from coevolve.mutators.code.program import Program, is_short, literal
from coevolve.mutators.code.source import CodeEdit
from coevolve.mutators.code.statements import first_statement
from coevolve.mutators.comparison import same

_MEASURES: tuple[tuple[float, str, Callable[[Any], Any]], ...] = (
    (1.0, "{}", lambda value: value),
    (0.8, "len({})", len),
    (0.15, "len(set({}))", lambda value: len(set(value))),
    (0.1, "min({})", min),
    (0.1, "max({})", max),
    (0.08, "{}[0]", lambda value: value[0]),
    (0.08, "{}[-1]", lambda value: value[-1]),
    (0.05, "sum({})", sum),
    (0.05, "abs({})", abs),
)
_RELATIONS = (("<", 1.0, operator.lt), ("<=", 0.9, operator.le), ("==", 0.7, operator.eq), (">", 0.1, operator.gt))
_BOUNDS = ((1.0, 0), (0.7, 1), (0.5, 2), (0.05, 3))
_ORDERS = (("==", 0.4, operator.eq), (">", 0.3, operator.gt), ("<", 0.3, operator.lt), ("!=", 0.2, operator.ne))
_EXAMPLES = 100
_KEPT = 24
_UNDEFINED = object()


class _Column(NamedTuple):
    """An expression in the parameters, and its value in each case."""

    weight: float
    text: str
    values: list[Any]


def guards(program: Program, hints: Hints) -> list[CodeEdit]:
    first = program.function and first_statement(program, program.function)
    failing = hints.failing[:_EXAMPLES]
    if not first or not failing:
        return []
    examples = [*failing, *hints.passing[:_EXAMPLES]]
    measures = list(_measures(program.parameters, examples))
    answers = [(weight, text, right) for weight, text, right in _answers(measures, examples, len(failing)) if right]
    found = []
    for test in _tests(measures):
        if any(value is _UNDEFINED for value in test.values):
            continue
        taken = _mask(test.values)
        mended = (taken & ((1 << len(failing)) - 1)).bit_count()
        for weight, answer, right in answers if mended else ():
            if not taken & ~right:
                splice = program.before(first, f"if {test.text}:", f"\t{answer}")
                found.append((mended, CodeEdit("guard", 0.3 * test.weight * weight, (splice,))))
    found.sort(key=lambda pair: -pair[0] * pair[1].weight)
    return [edit for _, edit in found[:_KEPT]]


def _measures(parameters: Sequence[str], examples: Sequence[Example]) -> Iterator[_Column]:
    for at, name in enumerate(parameters[:6]):
        given = [example.args[at] if at < len(example.args) else _UNDEFINED for example in examples]
        for weight, template, measure in _MEASURES:
            values = [_tried(measure, value) for value in given]
            if any(value is not _UNDEFINED for value in values):
                yield _Column(weight, template.format(name), values)


def _tests(measures: Sequence[_Column]) -> Iterator[_Column]:
    numeric = []
    for weight, text, values in measures:
        if all(type(value) in (int, float, bool) for value in values):
            numeric.append(_Column(weight, text, values))
        elif weight == 1:
            yield _Column(1.5, f"not {text}", [_tried(operator.not_, value) for value in values])
            yield _Column(0.5, f"{text} is None", [value is None for value in values])
        if weight == 1:
            yield _Column(0.4, f"not isinstance({text}, int)", [not isinstance(value, int) for value in values])
            yield _Column(0.3, f"not {text}.strip()", [_tried(lambda v: not str.strip(v), value) for value in values])
    for weight, text, values in numeric:
        for symbol, likely, holds in _RELATIONS:
            for usual, bound in _BOUNDS:
                yield _Column(weight * likely * usual, f"{text} {symbol} {bound}", [holds(v, bound) for v in values])
        for remainder in (0, 1):
            yield _Column(0.1 * weight, f"{text} % 2 == {remainder}", [value % 2 == remainder for value in values])
    for one, other in combinations([column for column in numeric if column.weight > 0.1], 2):
        for symbol, likely, holds in _ORDERS:
            values = list(map(holds, one.values, other.values))
            yield _Column(one.weight * other.weight * likely, f"{one.text} {symbol} {other.text}", values)


def _answers(
    measures: Sequence[_Column], examples: Sequence[Example], failing: int
) -> Iterator[tuple[float, str, int]]:
    """A weight, a statement, and the cases in which it is right."""
    expected = [example.expected for example in examples]
    seen = set()
    for value in expected[:failing]:
        if isinstance(value, Raised) and isinstance(getattr(builtins, value.name, None), type):
            weight, text = 1.0, f"raise {value.name}"
        elif is_short(value):
            weight, text = 1.0 if not value or value in (1, -1) else 0.3, f"return {literal(value)}"
        else:
            continue
        if text not in seen:
            seen.add(text)
            yield weight, text, _mask([_agrees(value, other) for other in expected])
    for weight, text, values in measures:
        yield 0.6 * weight**0.5, f"return {text}", _mask(list(map(_agrees, values, expected)))


def _agrees(value: Any, expected: Any) -> bool:
    if isinstance(expected, Raised):
        return expected == value if isinstance(value, Raised) else False
    return isinstance(value, bool) == isinstance(expected, bool) and same(value, expected)


def _tried(function: Callable[[Any], Any], value: Any) -> Any:
    try:
        return _UNDEFINED if value is _UNDEFINED else function(value)
    except (TypeError, ValueError, LookupError, ArithmeticError):
        return _UNDEFINED


def _mask(truths: Sequence[Any]) -> int:
    return sum(1 << at for at, true in enumerate(truths) if true)
