"""A module's text cut into pieces: its statements and those of its classes, each with the comments just above it."""

import ast
import tokenize
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

from coevolve.authoring.markers import lines_of
from coevolve.mutators.code.source import tokens

FunctionNode: TypeAlias = ast.FunctionDef | ast.AsyncFunctionDef
ACCESSORS = ("setter", "deleter")


@dataclass(frozen=True, eq=False)
class Piece:
    """`owner` is the dotted name of its class, or "". `lines` count from 0, and `outer` are those of the top-level
    statement that holds it. `text` has lost its `indent`. It is `conditional` under an `if` or a `try`."""

    owner: str
    node: ast.stmt
    lines: range
    outer: range
    indent: str
    text: str
    conditional: bool

    @property
    def names(self) -> list[str]:
        """The names that it binds, each after its class's."""
        return [f"{self.owner}.{name}" if self.owner else name for name in bound_by(self.node)]

    @property
    def key(self) -> str:
        """Tells it from other pieces, and a property's setter from its getter."""
        accessors = [each for each in decorators(self.node) if each in ACCESSORS]
        return " ".join([*self.names, *accessors])

    @property
    def is_function(self) -> bool:
        return isinstance(self.node, FunctionNode) and "overload" not in decorators(self.node)

    @property
    def is_import(self) -> bool:
        return isinstance(self.node, ast.Import | ast.ImportFrom)

    def same_code(self, other: "Piece") -> bool:
        return ast.dump(parse(self.text)) == ast.dump(parse(other.text))


def pieces(text: str) -> list[Piece]:
    """In the text's order. A class comes before its members, and an `if` or a `try` before what it holds."""
    lines, quoted = lines_of(text), _inside_strings(text)

    def span(node: ast.stmt) -> range:
        start = first_line(node) - 1
        while start and lines[start - 1].lstrip().startswith("#") and start - 1 not in quoted:
            start -= 1
        return range(start, node.end_lineno or node.lineno)

    def cut(node: ast.stmt, owner: str, outer: range, conditional: bool) -> Iterator[Piece]:
        line = lines[node.lineno - 1]
        indent, own = line[: len(line) - len(line.lstrip())], span(node)
        if node.col_offset > len(indent):  # It shares its line with what holds it, or with another statement.
            yield Piece(owner, node, own, outer, indent, f"{ast.unparse(node)}\n", conditional)
            return
        body = "".join(lines[at] if at in quoted else lines[at].removeprefix(indent) for at in own)
        yield Piece(owner, node, own, outer, indent, body.rstrip("\n") + "\n", conditional)
        if isinstance(node, ast.ClassDef):
            owner = f"{owner}.{node.name}" if owner else node.name
        if isinstance(node, ast.ClassDef | ast.If | ast.Try):
            for inner in _statements(node):
                yield from cut(inner, owner, outer, conditional or not isinstance(node, ast.ClassDef))

    return [piece for node in parse(text).body for piece in cut(node, "", span(node), False)]


def indented(text: str, indent: str) -> str:
    """The lines inside a string stay as they are, so that its value does."""
    quoted = _inside_strings(text)
    return "".join(
        line if at in quoted or not line.strip() else indent + line for at, line in enumerate(lines_of(text))
    )


def parse(text: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text)


def first_line(node: ast.stmt) -> int:
    return min([node.lineno, *(each.lineno for each in getattr(node, "decorator_list", ()))])


def decorators(node: ast.stmt) -> list[str]:
    """The last word of each."""
    return [ast.unparse(each).partition("(")[0].rpartition(".")[2] for each in getattr(node, "decorator_list", ())]


def bound_by(node: ast.stmt) -> list[str]:
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return [node.name]
        case ast.Import() | ast.ImportFrom():
            return [alias.asname or alias.name.partition(".")[0] for alias in node.names]
        case ast.Assign() | ast.AnnAssign() | ast.AugAssign():
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            parts = (part for target in targets for part in ast.walk(target))
            return [part.id for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)]
    return []


def used_by(node: ast.AST) -> list[str]:
    """The names and attributes that it reads."""
    parts = (part for part in ast.walk(node) if isinstance(part, ast.Name | ast.Attribute))
    return list(dict.fromkeys(part.id if isinstance(part, ast.Name) else part.attr for part in parts))


def is_private(name: str) -> bool:
    last = name.rpartition(".")[2]
    return last.startswith("_") and not last.endswith("__")


def _statements(node: ast.AST) -> Iterator[ast.stmt]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.ExceptHandler):
            yield from child.body
        elif isinstance(child, ast.stmt):
            yield child


def _inside_strings(text: str) -> set[int]:
    """The lines, counted from 0, that begin inside a string."""
    parts = (token for token in tokens(text) if token.type == tokenize.STRING or token.end[0] > token.start[0])
    return {line for token in parts for line in range(token.start[0], token.end[0])}
