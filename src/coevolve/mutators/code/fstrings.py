"""Where the expressions inside an f-string stand. Before Python 3.12, the parser's own positions are not reliable."""

import ast
import re
import warnings
from collections.abc import Iterator

_OPENING = re.compile(r"\{\{|\{")
_CLOSING = re.compile(r"[}!:=]")


def fields(node: ast.JoinedStr) -> Iterator[ast.expr]:
    """The expressions between its braces, as they are written, with those of its format specifications."""
    for part in node.values:
        if isinstance(part, ast.FormattedValue):
            yield part.value
            if isinstance(part.format_spec, ast.JoinedStr):
                yield from fields(part.format_spec)


def locate(node: ast.JoinedStr, text: str, start: int, end: int) -> dict[ast.AST, tuple[int, int]]:
    """The span of every node in the fields of the f-string at `text[start:end]`. A field is found by parsing."""
    spans: dict[ast.AST, tuple[int, int]] = {}
    for field in fields(node):
        if found := _find(field, text, start, end):
            first, start, twin = found
            lines = f"({text[first:start]})".encode().splitlines(keepends=True)
            for part, same in zip(ast.walk(field), ast.walk(twin), strict=True):
                if isinstance(same, ast.expr):
                    low = first - 1 + _offset(lines, same.lineno, same.col_offset)
                    high = first - 1 + _offset(lines, same.end_lineno or 0, same.end_col_offset or 0)
                    spans[part] = max(low, first), min(high, start)  # A bare tuple claims the added brackets.
    return spans


def _find(field: ast.expr, text: str, start: int, end: int) -> tuple[int, int, ast.expr] | None:
    """The first braces that hold this expression: where it starts and ends, and its tree as parsed alone."""
    wanted = ast.dump(field)
    for first in (brace.end() for brace in _OPENING.finditer(text, start, end) if brace[0] == "{"):
        for last in (mark.start() for mark in _CLOSING.finditer(text, first, end)):
            try:
                with warnings.catch_warnings(action="ignore"):
                    twin = ast.parse(f"({text[first:last]})", mode="eval").body
            except SyntaxError:
                continue
            if ast.dump(twin) == wanted:
                return first, last, twin
    return None


def _offset(lines: list[bytes], line: int, column: int) -> int:
    return len(b"".join([*lines[: line - 1], lines[line - 1][:column]]).decode(errors="ignore"))
