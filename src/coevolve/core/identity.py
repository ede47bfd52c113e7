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
            return _printed(ast.parse(source), source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return _trimmed(source)


def _printed(module: ast.Module, source: str) -> str:
    """What `ast.unparse` gives. That is slow, and relatives share most of their definitions, so those are cached."""
    lines, parts = source.encode().splitlines(keepends=True), list[str]()
    for node in module.body:
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            # A module's first statement may be printed as a docstring.
            parts.append(ast.unparse(node if parts else ast.Module([node], [])))
            continue
        text = b"".join(lines[node.lineno - 1 : node.end_lineno])
        whole = not node.decorator_list and not text.rstrip().endswith(b"\\")
        printed = _printed_definition(text) if whole else ast.unparse(node)
        parts.append(f"\n{printed}" if parts else printed)
    return "\n".join(parts)


@lru_cache(maxsize=1024)
def _printed_definition(source: bytes) -> str:
    return ast.unparse(ast.parse(source.decode()))


def normalise(text: str, syntax: str) -> str:
    """Another language is never read as Python, to which a C header is nothing but comments."""
    if syntax in ("prose", "text"):
        return normalise_prose(text)
    return normalise_code(text) if syntax == "python" else _trimmed(text)


def _trimmed(source: str) -> str:
    return "\n".join(line.rstrip() for line in source.strip().splitlines())
