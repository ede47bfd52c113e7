"""Content ids, the normal forms by which two texts get one id, and random streams: what makes a run repeat."""

import ast
import json
import warnings
from functools import lru_cache
from hashlib import blake2b
from random import Random
from typing import Any, TypeAlias

Json: TypeAlias = Any
"""Data that survives `json.dumps` and `json.loads`. Tuples come back as lists, and keys as strings."""


def content_id(*parts: Json) -> str:
    """Sixteen hex digits that depend on the content alone, whatever the order of a mapping's keys."""
    text = json.dumps(parts, sort_keys=True, separators=(",", ":"))
    return blake2b(text.encode(), digest_size=8).hexdigest()


def stream(seed: int, *path: str | int) -> Random:
    """The random stream at one place in a run, such as (seed, track, generation, slot)."""
    return Random(int(content_id(seed, *path), 16))


def normalise_prose(text: str) -> str:
    """The words, one space apart."""
    return " ".join(text.split())


@lru_cache(maxsize=256)  # A reply is compared with its parent, vetted and recorded, each by this form.
def normalise_code(source: str) -> str:
    """The syntax tree, printed without comments or layout. Source that is not Python keeps its inner spacing."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.unparse(ast.parse(source))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return _trimmed(source)


def normalise(text: str, syntax: str) -> str:
    """Another language is never read as Python, to which a C header is nothing but comments."""
    if syntax in ("prose", "text"):
        return normalise_prose(text)
    return normalise_code(text) if syntax == "python" else _trimmed(text)


def _trimmed(source: str) -> str:
    return "\n".join(line.rstrip() for line in source.strip().splitlines())
