"""Edits of one symbol: an operator, a comparison, a constant or a name."""

import ast
import re
from collections.abc import Iterator
from itertools import pairwise
from math import isfinite
from typing import Any

from coevolve.mutators.code.fstrings import fields
from coevolve.mutators.code.inference import COLLECTIONS, NUMBER, InferredType
from coevolve.mutators.code.program import Program, literal
from coevolve.mutators.code.source import ATOM, SIGN, SUM, CodeEdit, Located, binding

# For each operator, those that it is mistaken for, the likeliest first.
_ARITHMETIC: dict[type, str] = {
    ast.Add: "- *",
    ast.Sub: "+ % //",
    ast.Mult: "+ // **",
    ast.Div: "// * %",
    ast.FloorDiv: "/ % *",
    ast.Mod: "// -",
    ast.Pow: "*",
    ast.BitAnd: "| ^",
    ast.BitOr: "& ^",
    ast.BitXor: "| & **",
    ast.LShift: ">>",
    ast.RShift: "<<",
}
_COMPARISONS: dict[type, tuple[str, ...]] = {
    ast.Lt: ("<=", ">", "!=", ">=", "=="),
    ast.LtE: ("<", "==", ">=", ">", "!="),
    ast.Gt: (">=", "<", "!=", "<=", "=="),
    ast.GtE: (">", "==", "<=", "<", "!="),
    ast.Eq: ("<=", ">=", "!=", "<", ">", "in"),
    ast.NotEq: (">", "<", "==", ">=", "<="),
    ast.In: ("not in", "=="),
    ast.NotIn: ("in", "!="),
    ast.Is: ("==", "is not"),
    ast.IsNot: ("!=", "is"),
}
# The same for a character of a string or of a format specification.
_CHARACTERS = {"+": "-", "-": "+_", "_": "-", "<": ">", ">": "<", ",": ".", ".": ",", ":": ".", "x": "X", "X": "x"}
_CHARACTERS |= {str(digit): f"{(digit + 1) % 10}{(digit - 1) % 10}" for digit in range(10)}
_LONGEST_TEMPLATE = 60  # Characters of an f-string that are edited one by one.


def operators(program: Program, node: Located) -> Iterator[CodeEdit]:
    match node:
        case ast.BinOp(left=left, op=op, right=right) | ast.AugAssign(target=left, op=op, value=right):
            suffix = "=" if isinstance(node, ast.AugAssign) else ""
            for rank, token in enumerate([*_ARITHMETIC.get(type(op), "").split(), *[""] * len(suffix)]):
                splice = program.between(left, right, token + suffix)
                yield CodeEdit("operator", 0.3 / (rank + 1), (splice,), f"{type(op).__name__} {token}")
            if isinstance(node, ast.BinOp) and not isinstance(op, ast.Mult | ast.BitAnd | ast.BitOr | ast.BitXor):
                needed = binding(node) + 1
                splices = program.put(left, program.of(right, needed)), program.put(right, program.of(left, needed))
                yield CodeEdit("operator", 0.08, splices)
        case ast.BoolOp(op=op, values=values):
            token = "or" if isinstance(op, ast.And) else "and"
            for left, right in pairwise(values):
                yield CodeEdit("operator", 0.3, (program.between(left, right, token),), token)


def comparisons(program: Program, node: Located) -> Iterator[CodeEdit]:
    if isinstance(node, ast.Compare):
        for left, op, right in zip([node.left, *node.comparators], node.ops, node.comparators, strict=False):
            for rank, token in enumerate(_COMPARISONS[type(op)]):
                splice = program.between(left, right, token)
                yield CodeEdit("comparison", 1 / (rank + 1) ** 1.5, (splice,), f"{type(op).__name__} {token}")


def constants(program: Program, node: Located) -> Iterator[CodeEdit]:
    if not isinstance(node, ast.expr) or (value := constant_at(program, node)) is None:
        return
    old = program.of(node)
    if isinstance(value, bool):
        options = [(0.3, repr(not value))]
    elif isinstance(value, str):
        options = [(weight, literal(text, old)) for weight, text in _texts(program, value)]
    else:
        options = [(weight, repr(number)) for weight, number in _numbers(program, value)]
        if isinstance(program.parents[node], ast.Assign | ast.AnnAssign | ast.Tuple | ast.Call):
            options += [(0.2, 'float("inf")'), (0.2, 'float("-inf")')]
    for weight, text in options:
        if text != old:
            splice = program.put(node, text, SIGN if text.startswith("-") else ATOM)
            yield CodeEdit("constant", weight, (splice,), f"{old} {text}")


def templates(program: Program, node: Located) -> Iterator[CodeEdit]:
    """One character of an f-string changed, dropped or added, outside its expressions."""
    if not isinstance(node, ast.JoinedStr) or program.comments_in(*program.span(node)):
        return
    start, end = program.span(node)
    start += len(re.split("['\"]", program.of(node))[0])
    holes = [program.span(field) for field in fields(node)]
    places = [at for at in range(start + 1, end) if not any(low <= at < high for low, high in holes)]
    for at in places[:_LONGEST_TEMPLATE]:
        old = program.text[at]
        yield from (CodeEdit("constant", 0.15, ((at, at + 1, new),)) for new in _CHARACTERS.get(old, ""))
        if old not in "{}'\"\\\r\n":
            yield CodeEdit("constant", 0.03, ((at, at + 1, ""),))
        if old == "{" or program.text[at - 1] in "}:":
            yield from (CodeEdit("constant", 0.02, ((at, at, new),)) for new in " -0")


def members(program: Program, node: Located) -> Iterator[CodeEdit]:
    """One item more or fewer in a written list, tuple or set of constants."""
    if not isinstance(node, ast.List | ast.Tuple | ast.Set) or not 0 < len(node.elts) <= 32:
        return
    values = [constant_at(program, item) for item in node.elts]
    if None in values:
        return
    spans, like = [program.span(item) for item in node.elts], program.of(node.elts[-1])
    for at in range(len(spans)) if len(spans) > 1 else ():
        start, end = (spans[at - 1][1], spans[at][1]) if at else (spans[0][0], spans[1][0])
        yield CodeEdit("constant", 0.1, ((start, end, ""),))
    extras: list[list[Any]] = [[0], [1], [2]]
    if all(isinstance(value, str) for value in values):
        extras = [[str(value).swapcase() for value in values], *([new] for new in program.clues.characters)]
    for rank, extra in enumerate(extras):
        if added := "".join(f", {literal(value, like)}" for value in extra if value not in values):
            yield CodeEdit("constant", 0.04 if rank else 0.2, ((spans[-1][1], spans[-1][1], added),))


def names(program: Program, node: Located) -> Iterator[CodeEdit]:
    """Another variable in the place of a variable; or a value of the data in the place of a guessed constant."""
    if not isinstance(node, ast.expr):
        return
    kind, old = program.kinds.of(node), program.of(node)
    if isinstance(node, ast.Name) and not is_called(program, node):
        for other in program.variables(node):
            if other.text != old and other.kind.fits(kind):
                weight = 0.1 if other.kind.name == kind.name else 0.03
                yield CodeEdit("name", weight, (program.put(node, other.text),), f"{old} {other.text}")
    elif constant_at(program, node) is not None or is_infinity(node):
        for text, binds in _data(program, node, kind):
            yield CodeEdit("name", 0.04 if binds == ATOM else 0.015, (program.put(node, text, binds),))


def constant_at(program: Program, node: ast.expr) -> Any:
    """The number, string or truth value written here, or None. A negative number is one constant, with its sign."""
    match node:
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as value)):
            return -value if value < 1e100 else None
        case ast.Constant(value=str() as text):
            return text if len(text) <= 200 else None
        case ast.Constant(value=int() | float() as value) if value < 1e100:
            parent = program.parents[node]
            return None if isinstance(parent, ast.UnaryOp) and isinstance(parent.op, ast.USub) else value
    return None


def is_called(program: Program, node: ast.expr) -> bool:
    parent = program.parents[node]
    return isinstance(parent, ast.Call) and parent.func is node


def is_infinity(node: ast.expr) -> bool:
    match node:
        case ast.Call(func=ast.Name(id="float"), args=[ast.Constant(value=str())]):
            return True
    return False


def _numbers(program: Program, value: float) -> Iterator[tuple[float, float]]:
    options = [(0.4, value + 1), (0.4, value - 1), (0.15, 0), (0.1, 1), (0.08, -1), (0.08, -value), (0.05, 2)]
    options += [(0.05, value + 2), (0.05, value - 2), (0.03, value * 2)]
    if isinstance(value, float):
        options += [(0.05, value / 2), (0.05, value / 1000), (0.05, value * 10)]
    elif abs(value) >= 10:
        options += [(0.03, value * 10), (0.03, value * 1000)]
    options += [(0.03, other) for other in program.constants if not isinstance(other, str)]
    best = {number: weight for weight, number in sorted(options) if isfinite(number)}
    return ((weight, number) for number, weight in best.items() if number != value)


def _texts(program: Program, value: str) -> Iterator[tuple[float, str]]:
    yield from ((0.1, text) for text in dict.fromkeys(["", " ", value.swapcase(), value.strip(), value.capitalize()]))
    if value.swapcase() != value:
        yield 0.2, value + "".join(letter for letter in value.swapcase() if letter not in value)
    yield from ((0.04, value + new) for new in program.clues.characters if new not in value)
    for at, old in enumerate(value if len(value) <= 16 else ""):
        yield from ((0.06, value[:at] + new + value[at + 1 :]) for new in _CHARACTERS.get(old, ""))
    if 1 < len(value) <= 16:
        yield from ((0.04, value[:at] + value[at + 1 :]) for at in range(len(value)))
    yield from ((0.03, other) for other in program.constants if isinstance(other, str))


def _data(program: Program, node: ast.expr, kind: InferredType) -> Iterator[tuple[str, int]]:
    for name, held in program.variables(node):
        if held.fits(kind):
            yield name, ATOM
        if held.name == "list" and held.each.fits(kind):
            yield from ((text, ATOM) for text in (f"{name}[0]", f"min({name})", f"max({name})"))
        if kind == NUMBER and held.name in ("number", "text", *COLLECTIONS):
            size = name if held == NUMBER else f"len({name})"
            yield from [(size, ATOM)] * (held != NUMBER)
            yield from ((f"{size} + 1", SUM), (f"{size} - 1", SUM))
