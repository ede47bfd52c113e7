"""Tuning the numbers that a program writes, for goals that are a matter of degree."""

import ast
from math import exp
from random import Random

from coevolve.mutators.code.program import Program
from coevolve.mutators.code.source import ATOM, SIGN, Splice
from coevolve.mutators.code.symbols import constant_at

_SCALES = (0.01, 0.03, 0.1, 0.3, 1.0)  # Nothing says how far a constant is from its best, so each step draws a scale.


def tunable(program: Program) -> list[tuple[ast.expr, float]]:
    """Each number that may change, with its weight: a float is nearly always a knob, and an index hardly ever."""
    found = []
    for node in program.sites:
        if isinstance(node, ast.expr) and type(value := constant_at(program, node)) in (int, float):
            indexes = isinstance(program.parents[node], ast.Subscript | ast.Slice)
            weight = 1.0 if isinstance(value, float) else 0.02 if indexes else 0.1 if abs(value) <= 2 else 0.6
            if program.allows(((*program.span(node), ""),)):
                found.append((node, weight))
    return found


def moved(program: Program, node: ast.expr, rng: Random) -> Splice:
    text = repr(step(constant_at(program, node), rng))
    return program.put(node, text, SIGN if text.startswith("-") else ATOM)


def step(value: float, rng: Random) -> float:
    """Another number of the same type."""
    scale = rng.choice(_SCALES)
    if value and rng.random() < 0.8:
        new = value * exp(rng.gauss(0, scale))
    else:  # A step that is added can cross zero, or leave it.
        new = value + rng.gauss(0, scale) * max(abs(value), 1)
    if isinstance(value, int):
        return round(new) if round(new) != value else value + rng.choice((-1, 1))
    return float(f"{new:.5g}")
