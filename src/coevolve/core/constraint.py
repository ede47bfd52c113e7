"""Linear inequalities between parameters, written as a user would: "overlap < size", "a + b + c <= 1"."""

import ast
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from coevolve.core.identity import Json
from coevolve.core.parameter import is_number

CONSTANT = ""
# 0.1 + 0.2 <= 0.3 must hold, though the floats miss it by a few units in the last place.
ROUNDING = 1e-15
FORM = "Write sums of parameters and numbers around <, <=, > or >=, such as overlap < size or a + 2 * b <= 1."


@dataclass(frozen=True, slots=True)
class Constraint:
    """The weighted sum of `terms` is at most `bound`, or below it if `strict`. `text` is how the user wrote it."""

    text: str
    terms: Mapping[str, float]
    bound: float
    strict: bool

    def holds(self, values: Mapping[str, Json]) -> bool:
        parts = [weight * values[name] for name, weight in self.terms.items()]
        excess = math.fsum([*parts, -self.bound])
        slack = ROUNDING * max(map(abs, parts))
        return bool(excess < -slack if self.strict else excess <= slack)


def parse(text: str, resolve: Callable[[str], str]) -> list[Constraint]:
    """One constraint for each comparison. `resolve` gives a name's dotted form. Raises ValueError with the reason."""
    try:
        tree = ast.parse(text.strip(), mode="eval").body
        if not isinstance(tree, ast.Compare):
            raise ValueError(f"is not a comparison. {FORM}")
        sides = [_linear(side, resolve) for side in (tree.left, *tree.comparators)]
    except (SyntaxError, RecursionError, MemoryError):
        raise ValueError(f"cannot be read. {FORM}") from None
    constraints = []
    for left, operator, right in zip(sides, tree.ops, sides[1:], strict=False):
        if not isinstance(operator, ast.Lt | ast.LtE | ast.Gt | ast.GtE):
            raise ValueError(f"is not an inequality. {FORM}")
        terms = _sum(left, right, -1) if isinstance(operator, ast.Lt | ast.LtE) else _sum(right, left, -1)
        bound = -terms.pop(CONSTANT, 0.0)
        if not terms:
            raise ValueError(f"names no parameter. {FORM}")
        constraints.append(Constraint(text, terms, bound, isinstance(operator, ast.Lt | ast.Gt)))
    return constraints


def _sum(a: Mapping[str, float], b: Mapping[str, float], factor: float) -> dict[str, float]:
    """a + factor * b"""
    return {name: a.get(name, 0.0) + factor * b.get(name, 0.0) for name in {**a, **b}}


def _linear(node: ast.expr, resolve: Callable[[str], str]) -> dict[str, float]:
    match node:
        case ast.Constant(value=int() | float() as value) if is_number(value):
            return {CONSTANT: value}
        case ast.Name() | ast.Attribute():
            return {resolve(ast.unparse(node)): 1.0}
        case ast.UnaryOp(op=ast.USub()):
            return _sum({}, _linear(node.operand, resolve), -1)
        case ast.BinOp():
            left, right = _linear(node.left, resolve), _linear(node.right, resolve)
            if isinstance(node.op, ast.Add | ast.Sub):
                return _sum(left, right, 1 if isinstance(node.op, ast.Add) else -1)
            if isinstance(node.op, ast.Mult) and set(left) == {CONSTANT}:
                return _sum({}, right, left[CONSTANT])
            if isinstance(node.op, ast.Mult | ast.Div) and set(right) == {CONSTANT} and right[CONSTANT]:
                return _sum({}, left, right[CONSTANT] if isinstance(node.op, ast.Mult) else 1 / right[CONSTANT])
    raise ValueError(f"holds {ast.unparse(node)}, which is not a sum of parameters and numbers. {FORM}")
