"""Larger values of the same kind as a given one."""

from collections import deque
from collections.abc import Callable
from itertools import cycle, islice
from typing import Any

import numpy as np

from coevolve.mutators.inputs.literals import literal

_SHORT = 16
_SEQUENCES = (list, tuple, deque, bytes, bytearray)


def extent(value: Any) -> int:
    """A collection's length or an integer's magnitude. 0 for anything else, which cannot be enlarged."""
    if isinstance(value, np.ndarray):
        return len(value) if value.ndim else 0
    if isinstance(value, (*_SEQUENCES, str, set, frozenset, dict)):
        return len(value)
    return max(1, abs(value)) if type(value) is int else 0


def repeated(value: Any, size: int) -> Any:
    """The items over and over, which keeps every rule on a single item. An integer becomes the size."""
    if type(value) is int:
        return -size if value < 0 else size
    if isinstance(value, np.ndarray):
        return np.resize(value, (size, *value.shape[1:]))
    if isinstance(value, str):
        return "".join(islice(cycle(value), size))
    return type(value)(islice(cycle(value), size)) if isinstance(value, _SEQUENCES) else None


def ordered(value: Any, size: int) -> Any:
    """Repeated and then sorted, for a task that admits only sorted input."""
    if not isinstance(value, list | tuple):
        return None
    try:
        return type(value)(sorted(repeated(value, size)))
    except (TypeError, ValueError):
        return None


def distinct(value: Any, size: int) -> Any:
    """Ascending items that all differ, for sets, mappings, and a task that admits no duplicates."""
    if not isinstance(value, list | tuple | set | frozenset | dict):
        return None
    kinds = set(map(type, value))
    if kinds in ({int}, {float}):
        items = [min(value) + step for step in range(size)]
    elif kinds == {str}:
        items = [f"{min(value)}{step:06}" for step in range(size)]
    else:
        return None
    return dict(zip(items, cycle(value.values()))) if isinstance(value, dict) else type(value)(items)


def repetitive(value: Any) -> bool:
    """Whether a long value holds most of its items more than once."""
    if type(value) is int or extent(value) <= _SHORT:
        return False
    return 2 * len(set(map(literal, value))) < len(value)


WAYS: tuple[Callable[[Any, int], Any], ...] = (repeated, distinct, ordered)
"""Each gives None for a value that it does not suit."""
