"""Argument values as Python source and back, and how large they are."""

import ast
import math
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

import numpy as np

Args: TypeAlias = tuple[Any, ...]

DECIMAL_BITS = 10_000  # Python refuses to read an integer of over 4,300 decimal digits, but reads any in hexadecimal.
_MAKERS: dict[str, Any] = {
    "float": float,
    "complex": complex,
    "set": set,
    "frozenset": frozenset,
    "bytearray": lambda data: bytearray(b"" + data),
}


def literal(value: Any) -> str:
    """An expression for the value, of the same types throughout, and the same text in every process."""
    match value:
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
        case list():
            return f"[{', '.join(map(literal, value))}]"
        case tuple():
            return f"({', '.join(map(literal, value))}{',' if len(value) == 1 else ''})"
        case set() | frozenset():
            members = f"{{{', '.join(sorted(map(literal, value)))}}}" if value else ""
            return f"frozenset({members})" if isinstance(value, frozenset) else members or "set()"
        case dict():
            return f"{{{', '.join(f'{literal(key)}: {literal(item)}' for key, item in value.items())}}}"
    return repr(value)


def imports(values: Iterable[Any]) -> list[str]:
    """The import lines that these values' literals need."""
    needs_numpy = any(isinstance(part, np.ndarray | np.generic) for value in values for part in parts(value))
    return ["import numpy as np"] if needs_numpy else []


def read(node: ast.expr) -> Any:
    """The value of an expression that `literal` wrote, without running it. Raises ValueError for any other."""
    try:
        match node:
            case ast.List(items) | ast.Tuple(items) | ast.Set(items):
                kind = {ast.List: list, ast.Tuple: tuple, ast.Set: set}[type(node)]
                return kind(read(item) for item in items)
            case ast.Dict(keys, items):
                return {read(key or ast.Name("")): read(item) for key, item in zip(keys, items, strict=True)}
            case ast.Call(ast.Name(name), arguments, []) if name in _MAKERS:
                return _MAKERS[name](*map(read, arguments))
        return ast.literal_eval(node)
    except (TypeError, OverflowError) as error:
        raise ValueError(str(error)) from error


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
    elif isinstance(value, list | tuple | set | frozenset):
        for item in ordered(value) if isinstance(value, set | frozenset) else value:
            yield from parts(item)


def size(value: Any) -> int:
    """How many values and characters it holds. A big integer counts one for each 64 bits."""
    if isinstance(value, list | tuple | set | frozenset):
        return 1 + sum(map(size, value))
    if isinstance(value, str | bytes | bytearray):
        return 1 + len(value)
    if isinstance(value, int):
        return 1 + value.bit_length() // 64
    if isinstance(value, dict):
        return 1 + sum(size(key) + size(item) for key, item in value.items())
    return 1 + value.size if isinstance(value, np.ndarray) else 1
