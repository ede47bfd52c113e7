"""All that a caller can see of a value, as text. An exported test may hold a copy of what follows."""

from __future__ import annotations

import re
import zlib
from collections.abc import Collection, Iterator, Mapping
from enum import Enum
from itertools import islice
from typing import Any

MOST_ITEMS, DEEPEST, LONGEST = 2000, 8, 4000


def describe(value: Any, ignored: Collection[str] = (), most: int = MOST_ITEMS) -> str:
    """Plain data is its repr. An object is its repr, str, items and public attributes, except the `ignored` ones.
    An iterator is run for `most` items, and raises if it does so before its first item."""
    text = _Description(ignored, most).of(value, 0)
    if " at 0x" in text:
        text = re.sub(r" at 0x[0-9a-fA-F]+", " at 0x", text)
    if len(text) > LONGEST:
        text = f"{text[:LONGEST]}... (checksum {zlib.crc32(text.encode(errors='replace'))})"
    return text


class _Description:
    def __init__(self, ignored: Collection[str], most: int) -> None:
        self.ignored, self.most, self.left = ignored, most, 500 + 5 * most
        self.objects: dict[int, Any] = {}

    def of(self, value: Any, depth: int) -> str:
        kind = type(value)
        if value is None or kind in (str, bool, float, bytes):
            return repr(value)
        if kind is int:
            return repr(value) if value.bit_length() < 10_000 else hex(value)
        self.left -= 1
        if self.left < 0 or depth > DEEPEST:
            return "<more>"
        if kind is list:
            return f"[{', '.join(self.items(value, depth))}]"
        if kind is tuple:
            return f"({', '.join(self.items(value, depth))}{',' if len(value) == 1 else ''})"
        if kind is dict:
            return self.pairs(value, depth)
        if kind in (set, frozenset):
            members = f"{{{', '.join(sorted(self.items(value, depth)))}}}" if value else "set()"
            return members if kind is set else f"frozenset({members})"
        return self.iterator(value, depth) if isinstance(value, Iterator) else self.object(value, depth)

    def items(self, values: Any, depth: int) -> list[str]:
        texts = [self.of(item, depth + 1) for item in islice(values, MOST_ITEMS)]
        return texts + [f"<{len(values)} in all>"] * (len(values) > MOST_ITEMS)

    def pairs(self, mapping: Any, depth: int) -> str:
        pairs = list(islice(mapping.items(), MOST_ITEMS))
        return f"{{{', '.join(f'{self.of(key, depth + 1)}: {self.of(item, depth + 1)}' for key, item in pairs)}}}"

    def iterator(self, values: Iterator[Any], depth: int) -> str:
        texts, most = [], max(1, min(self.most, self.left))
        try:
            for item in islice(values, most):
                self.left -= 1
                texts.append(self.of(item, depth + 1))
        except Exception as error:
            if isinstance(error, (MemoryError, RecursionError)) or not (texts or depth):
                raise
            texts.append("<raises>")
        return f"iter([{', '.join(texts + ['<more>'] * (len(texts) == most))}])"

    def object(self, value: Any, depth: int) -> str:
        kind: Any = type(value)
        if isinstance(value, type) or (callable(value) and kind.__module__ in ("builtins", "functools")):
            return f"<class {value.__name__}>" if isinstance(value, type) else "<function>"
        if kind.__module__ == "numpy" and hasattr(value, "tolist"):
            return f"array({self.of(value.tolist(), depth)}, dtype={value.dtype})"
        if id(value) in self.objects or isinstance(value, Enum):
            return repr(value) if isinstance(value, Enum) else "<again>"
        self.objects[id(value)] = value
        name = "object" if kind.__name__.startswith("_") else kind.__name__
        shown = "" if kind.__repr__ is object.__repr__ else self.tried(repr, value)
        shown = shown.replace(str(id(value)), "id").replace(f"{id(value):x}", "0")
        parts = [shown if name in shown else f"<{name}> {shown}".strip()]
        if kind.__str__ is not object.__str__:
            parts.append(f"str={self.tried(str, value)!r}")
        if isinstance(value, Mapping) and not shown:
            parts.append(self.tried(self.pairs, value, depth))
        elif isinstance(value, Collection) and not shown:
            parts.append(self.tried(lambda: str(self.items(value, depth))))
        slots = [name for each in kind.__mro__ for name in vars(each).get("__slots__", ()) if name.isidentifier()]
        for name in sorted({*getattr(value, "__dict__", ()), *slots}, key=str):
            is_public = isinstance(name, str) and not name.startswith("_") and name not in self.ignored
            if is_public and depth < 3 and self.left > 0:
                parts.append(f"{name}={self.of(getattr(value, name, None), depth + 1)}")
        return " ".join(parts)

    def tried(self, function: Any, *arguments: Any) -> str:
        try:
            return str(function(*arguments))
        except (MemoryError, RecursionError):
            raise
        except Exception:
            return "<raises>"
