"""Argument values as Python source, and how large they are."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np

Args: TypeAlias = tuple[Any, ...]

DECIMAL_BITS = 10_000  # Python refuses to read an integer of over 4,300 decimal digits, but reads any in hexadecimal.
_COLLECTIONS, _TEXTS = (list, tuple, set, frozenset, deque), (str, bytes, bytearray)
_IMPORTS: tuple[tuple[Any, str], ...] = (
    (deque, "from collections import deque"),
    (Decimal, "from decimal import Decimal"),
    (Fraction, "from fractions import Fraction"),
    (np.ndarray | np.generic, "import numpy as np"),
)


def literal(value: Any) -> str:
    """An expression for the value, of the same types throughout, and the same text in every process."""
    if type(value) is str or (type(value) is int and value.bit_length() <= DECIMAL_BITS):
        return repr(value)
    match value:
        case list():
            return f"[{', '.join(map(literal, value))}]"
        case tuple():
            return f"({', '.join(map(literal, value))}{',' if len(value) == 1 else ''})"
        case np.ndarray():
            reshape = f".reshape({value.shape!r})" if value.size == 0 and value.ndim > 1 else ""
            return f"np.array({literal(value.tolist())}, dtype={str(value.dtype)!r}){reshape}"
        case np.generic():
            return f"np.array({literal(value.item())}, dtype={str(value.dtype)!r})[()]"
        case int() if value.bit_length() > DECIMAL_BITS:
            return hex(value)
        case float() if not math.isfinite(value):
            return f"float({str(value)!r})"
        case complex():
            return f"complex({literal(value.real)}, {literal(value.imag)})"
        case deque():
            return f"deque({literal(list(value))})"
        case set() | frozenset():
            members = f"{{{', '.join(sorted(map(literal, value)))}}}" if value else ""
            return f"frozenset({members})" if isinstance(value, frozenset) else members or "set()"
        case dict():
            return f"{{{', '.join(f'{literal(key)}: {literal(item)}' for key, item in value.items())}}}"
    return repr(value)


def imports(values: Iterable[Any]) -> list[str]:
    """The import lines that these values' literals need."""
    kinds = {type(part) for value in values for part in parts(value)}
    return [line for kind, line in _IMPORTS if any(issubclass(other, kind) for other in kinds)]


def ordered(members: Iterable[Any]) -> list[Any]:
    """A set's members in an order that does not depend on the process's hash seed."""
    return sorted(members, key=literal)


def parts(value: Any) -> Iterator[Any]:
    """The value and everything inside it, outermost first."""
    yield value
    if isinstance(value, dict):
        for key, item in value.items():
            yield from parts(key)
            yield from parts(item)
    elif isinstance(value, _COLLECTIONS):
        for item in ordered(value) if isinstance(value, set | frozenset) else value:
            if type(item) is int:
                yield item
            else:
                yield from parts(item)


def size(value: Any) -> int:
    """How many values and characters it holds. A big integer counts one for each 64 bits."""
    if isinstance(value, int):
        return 1 + value.bit_length() // 64
    if isinstance(value, _COLLECTIONS):
        return 1 + sum(map(size, value))
    if isinstance(value, _TEXTS):
        return 1 + len(value)
    if isinstance(value, dict):
        return 1 + sum(size(key) + size(item) for key, item in value.items())
    return 1 + value.size if isinstance(value, np.ndarray) else 1
