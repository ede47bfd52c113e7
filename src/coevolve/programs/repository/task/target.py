"""The function that a task is about, with its private helpers: the part of a file that may change."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from coevolve.core.errors import InputError, did_you_mean
from coevolve.core.text import clipped
from coevolve.programs.repository.task.pieces import (
    FunctionNode,
    Piece,
    indented,
    is_private,
    pieces,
    used_by,
)

# Helpers join, nearest first, while the whole stays this short: a model must be able to write it out again.
MOST_CHARACTERS = 16_000
CONTEXT_CHARACTERS, PIECE_CHARACTERS = 10_000, 1500
BOM = "\ufeff"


@dataclass(frozen=True)
class Target:
    """`name` is a function or Class.method of the file at `path`, whose text is `saved`, line ends and all."""

    path: str
    name: str
    saved: str

    @classmethod
    def find(cls, path: str, name: str, content: bytes) -> "Target":
        """Raises InputError."""
        try:
            target = cls(path, name, content.decode())
            known = [piece.names[0] for piece in target.pieces if piece.is_function]
        except UnicodeDecodeError:
            raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.", key=["target"]) from None
        except (SyntaxError, ValueError) as error:
            raise InputError(f"{path} is not Python that coevolve can read: {error}.", key=["target"]) from None
        if name not in known:
            methods = [each for each in known if each.startswith(f"{name}.") or each.endswith(f".{name}")]
            advice = did_you_mean(name, methods or known) if known else "It defines none."
            raise InputError(f"{path} has no function or method {name}. {advice}", key=["target"])
        return target

    @cached_property
    def source(self) -> str:
        """The file as Python reads it."""
        return self.saved.removeprefix(BOM).replace("\r\n", "\n").replace("\r", "\n")

    @cached_property
    def pieces(self) -> list[Piece]:
        return pieces(self.source)

    @cached_property
    def piece(self) -> Piece:
        """Of a property, the getter. Of two definitions, the later."""
        return self._functions.get(self.name) or next(each for each in self.pieces if self.name in each.names)

    @property
    def node(self) -> FunctionNode:
        assert isinstance(self.piece.node, FunctionNode)
        return self.piece.node

    @property
    def signature(self) -> str:
        return f"{self.name}({ast.unparse(self.node.args)})"

    @cached_property
    def editable(self) -> list[Piece]:
        """The function, and then the private functions and methods of its file that it uses, nearest first."""
        found, size = [self.piece], len(self.piece.text)
        for piece in found:
            for helper in self._uses(piece, list(self._functions.values())):
                if helper not in found and is_private(helper.key) and size + len(helper.text) <= MOST_CHARACTERS:
                    found.append(helper)
                    size += len(helper.text)
        return found

    @property
    def names(self) -> list[str]:
        return [piece.names[0] for piece in self.editable]

    @cached_property
    def excerpt(self) -> str:
        """The editable part as a module of its own: the seed program."""
        return _assembled(self.editable)

    @cached_property
    def context(self) -> str:
        """What else of the file the editable part relies on, for a model to read."""
        others = [each for each in self.pieces if each not in self.editable and not isinstance(each.node, ast.ClassDef)]
        wanted = [each for each in others if each.is_import and not each.owner]
        wanted += [each for each in others if each.key == f"{self.piece.owner}.__init__"]
        wanted += [each for piece in self.editable for each in self._uses(piece, others)]
        shown, size = [], 0
        for piece in dict.fromkeys(wanted):
            size += min(len(piece.text), PIECE_CHARACTERS)
            if size <= CONTEXT_CHARACTERS:
                shown.append(piece)
        return _assembled(shown, PIECE_CHARACTERS)

    def callers(self, name: str) -> list[str]:
        """The file's other functions that use an editable one."""
        others = [each for each in self._functions.values() if each not in self.editable]
        return [each.key for each in others if self._uses(each, [self._functions[name]])]

    def function_at(self, source: str, line: int) -> str:
        """The name of the function that holds a line of some version of the file, or ""."""
        return next((each.names[0] for each in pieces(source) if each.is_function and line - 1 in each.lines), "")

    @cached_property
    def _functions(self) -> dict[str, Piece]:
        return {piece.key: piece for piece in self.pieces if piece.is_function and _stands_alone(piece)}

    def _uses(self, piece: Piece, among: Sequence[Piece]) -> list[Piece]:
        owners = ("", f"{piece.owner}.")
        wanted = [owner + name for name in used_by(piece.node) for owner in owners]
        return [each for name in wanted for each in among if name in each.names]


def _stands_alone(piece: Piece) -> bool:
    return piece.node.col_offset == len(piece.indent)


def _assembled(chosen: Sequence[Piece], most: int | None = None) -> str:
    """In the file's order, with the members of a class under its bare name."""
    blocks = []
    for owner, group in groupby(sorted(chosen, key=lambda each: each.lines.start), key=lambda each: each.owner):
        members, classes = list(group), owner.split(".") if owner else []
        indent = members[0].indent
        step = indent[: len(indent) // len(classes)] or "    " if classes else ""
        text = "".join(f"{step * depth}class {name}:\n" for depth, name in enumerate(classes))
        for before, piece in zip([None, *members], members, strict=False):
            apart = before is not None and (before.is_function or piece.is_function)
            body = indented(piece.text, step * len(classes))
            text += ("\n" if owner else "\n\n") * apart + (clipped(body, most) if most else body)
        blocks.append(text)
    return "\n\n".join(blocks)
