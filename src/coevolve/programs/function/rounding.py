"""How much of a float result is rounding, found by running the reference again on slightly moved inputs.

This is a sampled condition number. A sum that cancels moves by far more than its own size, so another order of adding
may too. A product of small numbers hardly moves, so zero is not close to it.
"""

from collections import deque
from collections.abc import Iterator
from math import isfinite
from random import Random
from typing import Any

import numpy as np

from coevolve.mutators.comparison import RELATIVE
from coevolve.mutators.inputs.literals import Args

NUDGE = 1e-10  # Far above the rounding of thousands of additions, and far below the relative tolerance.
MOST = 1e-9  # Of the largest input. A result that moves further has met a threshold, which is not rounding.
_LARGEST_EXACT = 2**53


def numbers(value: Any, kind: type = float) -> Iterator[Any]:
    """The numbers of that type in a value, in order. Sets and keys are left out, since they are compared exactly."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if type(value) is kind:
        yield value
    elif isinstance(value, complex) and kind is float:
        yield from (value.real, value.imag)
    elif isinstance(value, list | tuple | deque | dict):
        items = value.values() if isinstance(value, dict) else value
        if not set(map(type, items)) <= {int, str, bool} - {kind}:
            for item in items:
                yield from numbers(item, kind)


def holds(value: Any, kind: type = float) -> bool:
    return next(numbers(value, kind), None) is not None


def nudged(args: Args) -> Args | None:
    """The input with each float moved a little. With no floats, the integers in collections are moved instead: one
    that stands alone is more often a count. None where there is nothing to move."""
    rng = Random(0)
    if holds(args):
        return tuple(_moved(value, float, rng) for value in args)
    if holds([value for value in args if type(value) is not int], int):
        return tuple(value if type(value) is int else _moved(value, int, rng) for value in args)
    return None


def slack(args: Args, result: Any, moved: Any) -> dict[float, float] | None:
    """The absolute tolerance of each float in `result` that needs more than the relative one. `moved` is the result
    for the nudged input. None if the two do not correspond."""
    ours, theirs = list(numbers(result)), list(numbers(moved))
    if len(ours) != len(theirs):
        return None
    sizes = [abs(number) for kind in (float, int) for number in numbers(args, kind) if abs(number) < 1e300]
    most = MOST * max(sizes, default=0.0)
    found: dict[float, float] = {}
    for one, other in zip(ours, theirs, strict=True):
        if isfinite(one) and isfinite(other) and (move := min(abs(one - other), most)) > RELATIVE * abs(one):
            found[one] = max(move, found.get(one, 0.0))
    return found


def _moved(value: Any, kind: type, rng: Random) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.kind not in ("fc" if kind is float else "iu"):
            return value
        return np.multiply(value, 1 + NUDGE * np.random.default_rng(rng.getrandbits(32)).uniform(-1, 1, value.shape))
    if isinstance(value, complex):
        return complex(_moved(value.real, kind, rng), _moved(value.imag, kind, rng))
    if type(value) is float or (kind is int and type(value) is int and abs(value) < _LARGEST_EXACT):
        return value * (1 + NUDGE * rng.uniform(-1, 1))
    if isinstance(value, list | tuple | deque):
        return type(value)(_moved(item, kind, rng) for item in value)
    if isinstance(value, dict):
        return {key: _moved(item, kind, rng) for key, item in value.items()}
    return value
