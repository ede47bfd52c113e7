"""Edits of conditions: negate one, drop a part, or add a test that was forgotten."""

import ast
from collections.abc import Iterator, Sequence
from itertools import combinations

from coevolve.mutators.code.inference import COLLECTIONS
from coevolve.mutators.code.program import Program, Term
from coevolve.mutators.code.source import AND, COMPARE, NOT, OR, CodeEdit, Located, binding

# Tests of one value, each with its weight and its opposite.
Test = tuple[float, str, str]
_EMPTINESS: tuple[Test, ...] = (
    (1.0, "{0}", "not {0}"),
    (0.4, "len({0}) > 1", "len({0}) <= 1"),
    (0.2, "len({0}) != 1", "len({0}) == 1"),
)
_TESTS: dict[str, tuple[Test, ...]] = {
    "number": (
        (1.0, "{0} > 0", "{0} <= 0"),
        (1.0, "{0} >= 0", "{0} < 0"),
        (1.0, "{0} != 0", "{0} == 0"),
        (1.0, "isinstance({0}, int)", "not isinstance({0}, int)"),
        (0.6, "{0} > 1", "{0} <= 1"),
        (0.3, "{0} != 1", "{0} == 1"),
        (0.3, "{0} != 2", "{0} == 2"),
        (0.3, "{0} % 2 == 0", "{0} % 2 == 1"),
        (0.2, "{0} == int({0})", "{0} != int({0})"),
        (0.1, "type({0}) is int", "type({0}) is not int"),
    ),
    "text": (
        *_EMPTINESS,
        (0.6, "{0}.isalpha()", "not {0}.isalpha()"),
        (0.4, "{0}.isdigit()", "not {0}.isdigit()"),
        (0.4, '{0} != " "', '{0} == " "'),
        (0.3, "{0}.isupper()", "not {0}.isupper()"),
        (0.3, "{0}.islower()", "not {0}.islower()"),
        (0.2, "{0}.isspace()", "not {0}.isspace()"),
        (0.2, "{0}.isascii()", "not {0}.isascii()"),
    ),
    **dict.fromkeys(COLLECTIONS, _EMPTINESS),
    "truth": _EMPTINESS[:1],
    "": (
        (0.5, "{0}", "not {0}"),
        (0.5, "{0} is not None", "{0} is None"),
        (0.8, "isinstance({0}, int)", "not isinstance({0}, int)"),
        (0.3, "isinstance({0}, (int, float))", "not isinstance({0}, (int, float))"),
        (0.2, "isinstance({0}, str)", "not isinstance({0}, str)"),
        (0.2, "type({0}) is int", "type({0}) is not int"),
        (0.3, "{0} > 0", "{0} <= 0"),
        (0.3, "{0} >= 0", "{0} < 0"),
    ),
}
_TERMS = 5


def tests_of(terms: Sequence[Term]) -> Iterator[Test]:
    """Simple tests of these values, alone and in pairs. Earlier values weigh more."""
    for rank, (text, kind) in enumerate(terms):
        for weight, test, opposite in _TESTS[kind.name]:
            yield weight / (1 + rank / 2), test.format(text), opposite.format(text)
    for one, other in combinations(terms, 2):
        a, b = one.text, other.text
        if one.kind.name == other.kind.name != "":
            yield 0.3, f"{a} != {b}", f"{a} == {b}"
        if one.kind.name == other.kind.name == "number":
            yield from ((0.15, f"{a} < {b}", f"{a} >= {b}"), (0.15, f"{a} > {b}", f"{a} <= {b}"))
        for item, whole in ((one, other), (other, one)):
            if whole.kind.name in COLLECTIONS and item.kind.name not in COLLECTIONS and whole.kind.each.fits(item.kind):
                yield 0.3, f"{item.text} not in {whole.text}", f"{item.text} in {whole.text}"


def terms_at(program: Program, node: Located) -> list[Term]:
    """The values that the node reads, and then the other variables."""
    variables = program.variables(node)
    known = {variable.text for variable in variables}
    read = [
        Term(program.of(part), program.kinds.of(part))
        for part in ast.walk(node)
        if (isinstance(part, ast.Name) and part.id in known) or isinstance(part, ast.Subscript)
    ]
    return list(dict.fromkeys([*read, *variables]))[:_TERMS]


def conditions(program: Program, node: Located) -> Iterator[CodeEdit]:
    if not isinstance(node, ast.expr) or not program.is_condition(node):
        return
    parent = program.parents[node]
    if not isinstance(node, ast.UnaryOp) and not isinstance(parent, ast.UnaryOp):
        yield CodeEdit("condition", 0.1, (program.put(node, f"not {program.of(node, COMPARE + 1)}", NOT),))
    if isinstance(node, ast.BoolOp):
        word = " and " if isinstance(node.op, ast.And) else " or "
        for dropped in node.values:
            text = word.join(program.of(part, binding(node)) for part in node.values if part is not dropped)
            yield CodeEdit("condition", 0.4, (program.put(node, text, binding(node)),))
    elif isinstance(node, ast.Name | ast.Subscript):
        yield CodeEdit("condition", 0.2, (program.put(node, f"{program.of(node)} is not None", COMPARE),))
    if not isinstance(parent, ast.UnaryOp):
        yield from _extended(program, node, whole=not isinstance(parent, ast.BoolOp))


def filters(program: Program, node: Located) -> Iterator[CodeEdit]:
    """Leave some items out of a comprehension that takes them all, or take them all after all."""
    if not isinstance(node, ast.ListComp | ast.SetComp | ast.GeneratorExp):
        return
    last = node.generators[-1]
    end = program.span(node)[1] - 1
    if last.ifs:
        yield CodeEdit("condition", 0.2, ((program.span(last.iter)[1], end, ""),))
        return
    for weight, test, opposite in tests_of(terms_at(program, node.elt)[:2]):
        yield from (CodeEdit("condition", 0.08 * weight, ((end, end, f" if {one}"),)) for one in (test, opposite))


def _extended(program: Program, node: ast.expr, *, whole: bool) -> Iterator[CodeEdit]:
    """The new test goes first, where it can keep the old one from raising."""
    conjunct, disjunct = program.of(node, AND), program.of(node, OR)
    for weight, *pair in tests_of(terms_at(program, node)[: _TERMS if whole else 2]):
        for test, usual in zip(pair, (1.0, 0.4), strict=True):
            if whole:
                yield CodeEdit("condition", 0.08 * weight * usual, (program.put(node, f"{test} and {conjunct}", AND),))
                yield CodeEdit("condition", 0.03 * weight / usual, (program.put(node, f"{test} or {disjunct}", OR),))
            if not isinstance(node, ast.BoolOp):
                yield CodeEdit("condition", 0.03 * weight, (program.put(node, test, NOT),))
