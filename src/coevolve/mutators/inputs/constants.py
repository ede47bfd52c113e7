"""The numbers and strings that a source file mentions: its behaviour tends to change near them."""

import ast
import math
import warnings
from dataclasses import dataclass

MOST = 64  # A table of a thousand entries would drown out the few constants that conditions test.
LONGEST_TEXT = 64


@dataclass(frozen=True, slots=True)
class Constants:
    numbers: tuple[int | float, ...] = ()
    strings: tuple[str, ...] = ()


def harvest(*sources: str) -> Constants:
    """The constants of these sources, each once. Docstrings and error messages say nothing of inputs and are left out,
    as is a source that does not parse."""
    found: dict[tuple[type, object], None] = {}
    for source in sources:
        try:
            with warnings.catch_warnings(action="ignore"):
                _collect(ast.parse(source), found)
        except (SyntaxError, ValueError, RecursionError):
            continue
    values = [value for _, value in found]
    numbers = [
        value
        for value in values
        if (isinstance(value, int) and not isinstance(value, bool) and value.bit_length() < 256)
        or (isinstance(value, float) and math.isfinite(value))
    ]
    strings = [value for value in values if isinstance(value, str) and 0 < len(value) <= LONGEST_TEXT]
    return Constants(tuple(numbers[:MOST]), tuple(strings[:MOST]))


def _collect(node: ast.AST, found: dict[tuple[type, object], None]) -> None:
    match node:
        case ast.Expr(ast.Constant()) | ast.Raise():
            return
        case ast.Assert(test):
            _collect(test, found)
            return
        case ast.Constant(value):
            found[type(value), value] = None
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as value)):
            found[type(value), -value] = None
        case ast.BinOp(ast.Constant(int() as base), ast.Pow(), ast.Constant(int() as power)) if 0 <= power <= 128:
            found[int, base**power] = None
    for child in ast.iter_child_nodes(node):
        _collect(child, found)
