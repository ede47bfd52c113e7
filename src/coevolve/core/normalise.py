"""The forms by which two texts count as one candidate."""

import ast
import warnings
from functools import lru_cache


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
