"""Values to and from JSON-safe data, keeping their types. Decoding runs no code, so it is safe on hostile input.

None, booleans, lists, and ordinary numbers and strings stand for themselves. Anything else is an object with one key,
its tag. A value has one encoding in every process: sets are sorted, and dictionaries keep their order, which a program
can observe. A subclass is encoded as the plain type beneath it, so its methods never cross.
"""

import json
import re
import sys
from binascii import a2b_base64, b2a_base64
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, MappingView
from itertools import chain, islice
from math import isfinite
from typing import Any

MAX_SIZE = 64 << 20
MAX_DEPTH = 100  # Each level takes up to three frames, so this stays well inside Python's recursion limit.
_INT = 1 << 63
_FRACTION_BITS = 1 << 17  # Reducing a fraction takes quadratic time.
_SCALARS = frozenset({type(None), bool, int, float, str})
_SURROGATE = re.compile("[\ud800-\udfff]")
_DTYPE = re.compile(r"[<>|][biufcSUmM]\d{1,7}(\[\w{1,12}\])?")
to_text = json.JSONEncoder(separators=(",", ":"), check_circular=False, allow_nan=False).encode


class CodecError(ValueError):
    """The value is not plain data, or the data encodes no value."""


class TooLarge(CodecError):
    """The value passes the bound on size."""


def encode(value: Any, *, limit: int = MAX_SIZE) -> Any:
    """JSON-safe data for a value of at most `limit` items and characters."""
    return _Encoder(limit).one(value, 0)


def dumps(value: Any, *, limit: int = MAX_SIZE) -> str:
    """The canonical text of a value: one line of ASCII, at most `limit` long."""
    text = to_text(encode(value, limit=limit))
    if len(text) > limit:
        raise TooLarge(f"The value takes more than {limit:,} bytes.")
    return text


def decode(data: Any) -> Any:
    """A fresh value, which shares nothing mutable with `data`."""
    try:
        return _decode(data, 0)
    except CodecError:
        raise
    except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
        raise CodecError(f"The data encodes no value: {str(error)[:200]}") from None


def loads(text: str | bytes) -> Any:
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise CodecError(f"The text is not JSON: {error}") from None
    return decode(data)


def drain(value: Any, items: int) -> tuple[Any, bool]:
    """An iterator as a list of at most `items`, and whether it had more. Any other value is left as it is."""
    if type(value) in _SCALARS or not isinstance(value, Iterator):
        return value, False
    drained = list(islice(value, items + 1))
    return drained[:items], len(drained) > items


class _Encoder:
    def __init__(self, limit: int) -> None:
        self.limit = self.left = limit

    def spend(self, size: int) -> None:
        self.left -= size
        if self.left < 0:
            raise TooLarge(f"The value takes more than {self.limit:,} bytes.")

    def one(self, value: Any, depth: int) -> Any:
        kind = type(value)
        if kind is int:
            return value if -_INT <= value < _INT else {"int": self.text(hex(value))}
        if kind is str:
            if value.isascii() or not _SURROGATE.search(value):
                return self.text(value)
            return {"str": self.binary(value.encode("utf-8", "surrogatepass"))}
        if kind is float:
            return value if isfinite(value) else {"float": repr(value)}
        if value is None or kind is bool:
            return value
        if kind is list:
            return self.many(value, depth)
        if kind is tuple:
            return {"tuple": self.many(value, depth)}
        if kind is dict:
            return {"dict": self.many(list(chain.from_iterable(value.items())), depth)}
        if kind is set or kind is frozenset:
            return {kind.__name__: sorted(self.many(value, depth), key=_set_order)}
        return self.rare(value, depth)

    def many(self, values: Any, depth: int) -> list[Any]:
        if depth >= MAX_DEPTH:
            raise CodecError(f"The value contains itself, or is nested more than {MAX_DEPTH} deep.")
        self.spend(len(values))
        if len(values) > 8 and self.already_plain(values):
            return list(values)
        return [self.one(value, depth + 1) for value in values]

    def already_plain(self, values: Any) -> bool:
        kinds = set(map(type, values))
        if kinds == {int}:
            return bool(min(values) >= -_INT and max(values) < _INT)
        return kinds == {bool} or (kinds == {float} and isfinite(sum(values)))

    def text(self, text: str) -> str:
        self.spend(len(text))
        return text

    def binary(self, data: bytes | bytearray) -> str:
        self.spend(len(data))
        return b2a_base64(data, newline=False).decode()

    def rare(self, value: Any, depth: int) -> Any:
        kind = type(value)
        if _is(kind, "numpy", "ndarray") or _is(kind, "numpy", "generic"):
            return self.array(value, depth)
        if kind is bytes or kind is bytearray:
            return {kind.__name__: self.binary(value)}
        if kind is complex:
            return {"complex": self.many((value.real, value.imag), depth)}
        if kind is range:
            return {"range": self.many((value.start, value.stop, value.step), depth)}
        if kind is deque:
            return {"deque": self.many(value, depth)}
        if _is(kind, "fractions", "Fraction"):
            return {"fraction": self.many(_fraction_terms([int(value.numerator), int(value.denominator)]), depth)}
        if _is(kind, "decimal", "Decimal"):
            return {"decimal": self.text(str(sys.modules["decimal"].Decimal(value)))}
        for base, plain in _PLAIN.items():
            if issubclass(kind, base):
                return self.one(plain(value), depth)
        raise CodecError(f"A value of type {kind.__name__} is not plain data. Use numbers, text, containers or arrays.")

    def array(self, value: Any, depth: int) -> Any:
        array = sys.modules["numpy"].asarray(value)
        self.spend(array.size)
        if array.dtype.kind == "O":
            return {"objects": [list(array.shape), self.many(array.ravel().tolist(), depth)]}
        if not _DTYPE.fullmatch(array.dtype.str):
            raise CodecError(f"An array of dtype {array.dtype} is not plain data.")
        self.spend(array.nbytes - array.size)
        tag = "array" if _is(type(value), "numpy", "ndarray") else "scalar"
        return {tag: [array.dtype.str, list(array.shape), b2a_base64(array.tobytes(), newline=False).decode()]}


_PLAIN: dict[type, Callable[[Any], Any]] = {
    int: int.__int__,
    float: float.__float__,
    complex: complex.__complex__,
    str: str.__str__,
    bytes: lambda value: bytes(memoryview(value)),
    list: list.copy,
    tuple: lambda value: tuple(tuple.__iter__(value)),
    dict: lambda value: dict(value.items()),  # An OrderedDict keeps its order apart from the dict beneath it.
    set: set,
    frozenset: frozenset,
    deque: deque,
    MappingView: list,
}


def _is(kind: type, module: str, name: str) -> bool:
    """A subclass test that imports nothing: no value can be of a type whose module is not loaded."""
    return issubclass(kind, getattr(sys.modules.get(module), name, ()))


def _set_order(data: Any) -> tuple[int, Any]:
    kind = type(data)
    return (0, data) if kind is int or kind is float else (1, data) if kind is str else (2, to_text(data))


def _decode(data: Any, depth: int) -> Any:
    kind = type(data)
    if kind in _SCALARS:
        return data
    if kind is list:
        return _items(data, depth)
    if kind is dict and len(data) == 1:
        ((tag, body),) = data.items()
        if tag in _FROM_ITEMS:
            return _FROM_ITEMS[tag](_items(body, depth))
        if tag in _FROM_TEXT and type(body) is str:
            return _FROM_TEXT[tag](body)
        if tag in ("array", "scalar", "objects") and type(body) is list:
            return _array(tag, body, depth)
    raise CodecError("The data encodes no value: it has an unknown tag or shape.")


def _items(data: Any, depth: int) -> list[Any]:
    if type(data) is not list or depth >= MAX_DEPTH:
        raise CodecError(f"The data encodes no value: a list is missing, or nested more than {MAX_DEPTH} deep.")
    if _SCALARS.issuperset(map(type, data)):
        return data[:]
    return [_decode(item, depth + 1) for item in data]


def _keys(keys: list[Any]) -> list[Any]:
    """Keys chosen to share a hash would take quadratic time to put in a set."""
    if len(keys) > 1000 and sum(n * n for n in Counter(map(hash, keys)).values()) > 1_000_000 + 64 * len(keys):
        raise CodecError("Too many keys of the value share one hash.")
    return keys


def _fraction_terms(terms: list[Any]) -> list[int]:
    if len(terms) != 2 or any(type(term) is not int or term.bit_length() > _FRACTION_BITS for term in terms):
        raise CodecError(f"A fraction takes two integers of at most {_FRACTION_BITS} bits.")
    return terms


def _fraction(terms: list[Any]) -> Any:
    from fractions import Fraction

    return Fraction(*_fraction_terms(terms))


def _decimal(text: str) -> Any:
    from decimal import Decimal

    return Decimal(text)


def _array(tag: str, body: list[Any], depth: int) -> Any:
    import numpy as np

    if tag == "objects":
        shape, data = body
        items: Iterable[Any] = _items(data, depth)
        return np.fromiter(items, dtype=object, count=len(data)).reshape(shape)
    dtype, shape, data = body
    if not _DTYPE.fullmatch(dtype):
        raise CodecError("The data encodes no value: an array has an unknown dtype.")
    array = np.frombuffer(a2b_base64(data), dtype=dtype).reshape(shape).copy()
    if array.dtype.kind == "U" and array.size and array.ravel().view(dtype[0] + "u4").max() > sys.maxunicode:
        raise CodecError("The data encodes no value: an array holds characters outside Unicode.")
    return array if tag == "array" else array.reshape(())[()]


_FROM_ITEMS: dict[str, Callable[[list[Any]], Any]] = {
    "tuple": tuple,
    "dict": lambda items: dict(zip(_keys(items[::2]), items[1::2], strict=True)),
    "set": lambda items: set(_keys(items)),
    "frozenset": lambda items: frozenset(_keys(items)),
    "deque": deque,
    "complex": lambda items: complex(*items),
    "range": lambda items: range(*items),
    "fraction": _fraction,
}
_FROM_TEXT: dict[str, Callable[[str], Any]] = {
    "int": lambda text: int(text, 16),
    "float": float,
    "str": lambda text: a2b_base64(text).decode("utf-8", "surrogatepass"),
    "bytes": a2b_base64,
    "bytearray": lambda text: bytearray(a2b_base64(text)),
    "decimal": _decimal,
}
