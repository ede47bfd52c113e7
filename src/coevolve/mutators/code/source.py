"""A program's text beside its syntax tree, and edits as splices of that text."""

import ast
import io
import re
import tokenize
import warnings
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple, TypeAlias

from coevolve.authoring.fault import Unusable
from coevolve.authoring.markers import lines_of, regions
from coevolve.mutators.code import fstrings

Splice: TypeAlias = tuple[int, int, str]
Located: TypeAlias = ast.expr | ast.stmt
UNREADABLE = (SyntaxError, ValueError, RecursionError, MemoryError, Unusable)

# How tightly an expression binds.
LOOSE, CHOICE, OR, AND, NOT, COMPARE, BITS, SUM, PRODUCT, SIGN, POWER, ATOM = range(12)
_BINDING: dict[type, int] = {
    **dict.fromkeys((ast.Lambda, ast.NamedExpr, ast.Yield, ast.YieldFrom, ast.Starred), LOOSE),
    ast.IfExp: CHOICE,
    ast.Or: OR,
    ast.And: AND,
    ast.Not: NOT,
    ast.Compare: COMPARE,
    ast.Pow: POWER,
    **dict.fromkeys((ast.BitOr, ast.BitXor, ast.BitAnd, ast.LShift, ast.RShift), BITS),
    **dict.fromkeys((ast.Add, ast.Sub), SUM),
    **dict.fromkeys((ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.MatMult), PRODUCT),
    **dict.fromkeys((ast.USub, ast.UAdd, ast.Invert), SIGN),
}
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


class CodeEdit(NamedTuple):
    """`weight` is how likely such an edit is to be the right one, against 1 for the likeliest.

    Edits with one `motif` make the same change in different places, and are also tried all together.
    """

    operator: str
    weight: float
    splices: tuple[Splice, ...]
    motif: str = ""


class ParsedSource:
    """Raises one of UNREADABLE for text that is not Python, or whose markers do not pair up."""

    def __init__(self, text: str) -> None:
        self.text = text
        with warnings.catch_warnings(action="ignore"):
            self.tree = ast.parse(text)
        self.lines = _LINE.findall(text)
        self.newline = "\r\n" if "\r\n" in text else "\n"
        self.parents = {child: node for node in ast.walk(self.tree) for child in ast.iter_child_nodes(node)}
        self._starts = [0, *accumulate(map(len, self.lines))]
        self._spans: dict[ast.AST, tuple[int, int]] = {}
        for node in self.parents:  # Outermost first, so that an f-string within another has its own span by then.
            if isinstance(node, ast.JoinedStr) and not self._is_specification(node):
                self._spans |= fstrings.locate(node, text, *self.span(node))
        marked = [0, *accumulate(map(len, lines_of(text)))]
        self._free = [(marked[lines.start], marked[lines.stop]) for lines in regions(text)]

    def span(self, node: Located) -> tuple[int, int]:
        if node not in self._spans:
            start = self._offset(node.lineno, node.col_offset)
            self._spans[node] = start, self._offset(node.end_lineno or 0, node.end_col_offset or 0)
        return self._spans[node]

    def of(self, node: Located, needed: int = LOOSE) -> str:
        """The node's text, in brackets if it binds less tightly than `needed`."""
        start, end = self.span(node)
        text = self.text[start:end]
        bare_tuple = isinstance(node, ast.Tuple) and needed > LOOSE and not text.startswith("(")
        return f"({text})" if bare_tuple or binding(node) < needed else text

    def put(self, node: ast.expr, text: str, binds: int = ATOM) -> Splice:
        """Replace an expression by text that binds this tightly, adding brackets where its place needs them."""
        start, end = self.span(node)
        bracketed = self.text[start - 1 : start] == "(" and self.text[end : end + 1] == ")"
        # A generator that is a call's only argument shares the call's brackets.
        needed = isinstance(node, ast.GeneratorExp) or (binds < self._needed(node) and not bracketed)
        return start, end, f"({text})" if needed else text

    def between(self, left: Located, right: Located, token: str) -> Splice:
        """Replace the operator that stands between two nodes."""
        start, end = self.span(left)[1], self.span(right)[0]
        gap = re.sub(r"#[^\r\n]*", lambda comment: " " * len(comment[0]), self.text[start:end])
        found = re.search(r"is\s+not|not\s+in|[^\s()\\]+", gap)
        first, last = found.span() if found else (0, 0)
        return start + first, start + last, token

    def indent(self, node: ast.stmt) -> str | None:
        """None for a statement that does not begin its line."""
        before = self.text[self._starts[node.lineno - 1] : self.span(node)[0]]
        return None if before.strip() else before

    def whole_lines(self, node: ast.stmt) -> tuple[int, int]:
        first = min([node.lineno, *(decorator.lineno for decorator in getattr(node, "decorator_list", ()))])
        return self._starts[first - 1], self._starts[node.end_lineno or node.lineno]

    def before(self, node: ast.stmt, *lines: str) -> Splice:
        """Insert lines above a statement, at its depth. A tab at the start of one stands for a level more."""
        start = self.whole_lines(node)[0]
        return start, start, self._block(node, lines)

    def after(self, node: ast.stmt, *lines: str) -> Splice:
        end = self.whole_lines(node)[1]
        return end, end, ("" if self.text[end - 1] in "\r\n" else self.newline) + self._block(node, lines)

    def block_of(self, node: ast.stmt) -> list[ast.stmt]:
        """The statements among which this one stands."""
        blocks = (getattr(self.parents[node], field, []) for field in ("body", "orelse", "finalbody"))
        return next(block for block in blocks if node in block)

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            node = self.parents[node]
            yield node

    def touches(self, node: Located) -> bool:
        """Whether any of the node lies where edits are allowed."""
        start, end = self.span(node)
        return not self._free or any(start < high and low < end for low, high in self._free)

    def allows(self, splices: tuple[Splice, ...]) -> bool:
        """Whether the splices stay inside the marked regions, if there are any, and lose no comment."""
        for start, end, _ in splices:
            if self._free and not any(low <= start and end <= high for low, high in self._free):
                return False
            if self._comments:
                cut = self._comments[bisect_left(self._comments, (start,)) : bisect_left(self._comments, (end,))]
                if any(all(comment not in text for _, _, text in splices) for _, comment in cut):
                    return False
        return True

    def apply(self, splices: tuple[Splice, ...]) -> str:
        text = self.text
        for start, end, new in sorted(splices, reverse=True):
            text = text[:start] + new + text[end:]
        return text

    def comments_in(self, start: int, end: int) -> list[str]:
        return [comment for at, comment in self._comments if start <= at < end]

    @cached_property
    def step(self) -> str:
        """One level of indentation, as this file writes it."""
        bodies = (node.body[0] for node in self.tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef))
        return next(filter(None, map(self.indent, bodies)), "    ")

    @cached_property
    def _comments(self) -> list[tuple[int, str]]:
        if "#" not in self.text:
            return []
        found = (token for token in tokens(self.text) if token.type == tokenize.COMMENT)
        return [(self._starts[token.start[0] - 1] + token.start[1], token.string) for token in found]

    def _is_specification(self, node: ast.JoinedStr) -> bool:
        parent = self.parents[node]
        return isinstance(parent, ast.FormattedValue) and parent.format_spec is node

    def _block(self, beside: ast.stmt, lines: tuple[str, ...]) -> str:
        indent = self.indent(beside) or ""
        return "".join(indent + re.sub("^\t", self.step, line) + self.newline for line in lines)

    def _offset(self, line: int, column: int) -> int:
        text = self.lines[line - 1]
        return self._starts[line - 1] + (column if text.isascii() else len(text.encode()[:column].decode()))

    def _needed(self, node: ast.expr) -> int:
        match parent := self.parents[node]:
            case ast.BinOp(left=left, op=op):
                return binding(parent) + ((node is left) == isinstance(op, ast.Pow))
            case ast.BoolOp() | ast.UnaryOp():
                return binding(parent)
            case ast.Compare():
                return BITS
            case ast.IfExp() | ast.comprehension():
                return OR
            case ast.Attribute(value=owner) | ast.Subscript(value=owner) | ast.Call(func=owner) if node is owner:
                return ATOM
            case ast.Starred() | ast.Await():
                return ATOM
        return LOOSE


def binding(node: ast.AST) -> int:
    operated = isinstance(node, ast.BinOp | ast.BoolOp | ast.UnaryOp)
    return _BINDING.get(type(node.op if operated else node), ATOM)  # type: ignore[attr-defined]


def tokens(text: str) -> list[tokenize.TokenInfo]:
    """As many as can be read."""
    found = []
    try:
        for token in tokenize.generate_tokens(io.StringIO(text, newline="").readline):
            found.append(token)
    except (tokenize.TokenError, SyntaxError):
        pass
    return found


def compiles(text: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(text, "program.py", "exec", dont_inherit=True)
    except UNREADABLE:
        return False
    return True
