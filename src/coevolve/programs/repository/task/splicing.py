"""A rewritten excerpt, put back into its file. Pieces are matched by name, and all else stays byte for byte."""

import ast
import re
import sys
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from coevolve.authoring.fault import Unusable
from coevolve.authoring.markers import lines_of
from coevolve.mutators.code.program import is_docstring
from coevolve.mutators.code.source import compiles
from coevolve.programs.repository.task.pieces import FunctionNode, Piece, indented, is_private, parse, pieces
from coevolve.programs.repository.task.remarks import with_remarks
from coevolve.programs.repository.task.target import Target


class LineEdit(NamedTuple):
    """The lines from `start` up to `stop` give way to `text`."""

    start: int
    stop: int
    text: str


@lru_cache(maxsize=64)
def spliced(target: Target, program: str) -> str:
    """The file's source with the program in place. A helper that the program leaves out stays while the file uses it.

    Raises Unusable for a program that changes what it may not.
    """
    try:
        written = [each for each in pieces(program) if _is_unit(each, target)]
    except (SyntaxError, ValueError) as error:
        raise Unusable("syntax", f"SyntaxError: {error}") from None
    editable = {piece.key: piece for piece in target.editable}
    if not any(each.key in editable for each in written):
        owner = f", under `class {target.piece.owner}:`" if target.piece.owner else ""
        raise Unusable("no_target", f"It does not define {target.node.name}{owner}.")
    edits = list(_imports([each for each in written if each.is_import], target))
    written = [each for each in written if not each.is_import]
    last = {each.key: each for each in written}
    for at, piece in enumerate(written):
        if piece.key not in editable:
            edits += _added(piece, written[:at], written[at + 1 :], target)
        elif piece is last[piece.key]:
            edits += _replaced(editable[piece.key], piece, target)
    source = _without_unused(_applied(target.source, edits), editable.keys() - last.keys() - {target.piece.key})
    if not compiles(source):
        raise Unusable("syntax", f"Put into {target.path}, it does not compile.")
    return source


def _is_unit(piece: Piece, target: Target) -> bool:
    """Whether it is placed as a whole. A class that holds editable methods only says where its members belong."""
    owners = {"", *(each.owner for each in target.editable)}
    if isinstance(piece.node, ast.ClassDef) and any(f"{owner}.".startswith(f"{piece.key}.") for owner in owners):
        return False
    if isinstance(piece.node, ast.Pass) or is_docstring(piece.node):
        return False
    return piece.owner in owners and not piece.conditional


def _replaced(old: Piece, new: Piece, target: Target) -> Iterator[LineEdit]:
    if not new.is_function:
        raise Unusable("signature", f"{old.key} must stay a function.")
    if (old is target.piece or target.callers(old.key)) and (change := _changed_interface(old, new, target)):
        raise Unusable("signature", f"Others call {old.key}, so it must keep {change}.")
    text = with_remarks(old.text, new.text)
    if ast.dump(parse(text)) != ast.dump(parse(old.text)):
        yield LineEdit(old.lines.start, old.lines.stop, indented(text, old.indent))


def _changed_interface(old: Piece, new: Piece, target: Target) -> str:
    """What it must keep and has not, or "". A helper may gain a decorator."""
    before, after = old.node, new.node
    assert isinstance(before, FunctionNode) and isinstance(after, FunctionNode)
    if type(before) is not type(after) or _heading(before) != _heading(after):
        return f"its signature as it is: {_heading(before)}"
    worn = [[ast.unparse(each) for each in node.decorator_list] for node in (before, after)]
    return "its decorators as they are, and gain none" if old is target.piece and worn[0] != worn[1] else ""


def _heading(node: FunctionNode) -> str:
    return f"({ast.unparse(node.args)})" + (f" -> {ast.unparse(node.returns)}" if node.returns else "")


def _added(piece: Piece, earlier: Sequence[Piece], later: Sequence[Piece], target: Target) -> Iterator[LineEdit]:
    """It goes before the editable piece that follows it, or else after the one that it follows."""
    taken = [each for each in target.pieces if set(each.names) & set(piece.names)]
    if any(map(piece.same_code, taken)):
        return
    if taken:
        raise Unusable("frozen", f"{piece.names[0]} is defined elsewhere in the file, and may not change.")
    if not piece.names or not all(map(is_private, piece.names)):
        what = piece.names[0] if piece.names else f"`{ast.unparse(piece.node).splitlines()[0]}`"
        raise Unusable("public", f"It adds {what}. Add only imports, and definitions whose names begin with _.")
    editable = {each.key: each for each in target.editable if not piece.owner or each.owner == piece.owner}
    following = [editable[each.key] for each in later if each.key in editable]
    preceding = [editable[each.key] for each in earlier if each.key in editable] or list(editable.values())
    beside = following[0] if following else preceding[-1]
    lines, gap = (beside.lines, "\n") if piece.owner else (beside.outer, "\n\n")
    text = indented(piece.text, beside.indent if piece.owner else "")
    if following:
        adjoins = later[0].node.lineno == (piece.node.end_lineno or 0) + 1 and later[0].key not in editable
        yield LineEdit(lines.start, lines.start, text + ("" if adjoins else gap))
    else:
        yield LineEdit(lines.stop, lines.stop, gap + text)


def _imports(written: Sequence[Piece], target: Target) -> Iterator[LineEdit]:
    """What the file lacks joins its first imports, in alphabetical order as far as they keep one."""
    own = [each for each in target.pieces if not each.owner]
    present = {line for each in own if each.is_import and not each.conditional for line in _single_imports(each.node)}
    wanted = {line: name for each in written for line, name in _single_imports(each.node).items()}
    block = _first_imports(target)
    for line in sorted(wanted.keys() - present, key=_import_order):
        rivals = [each for each in own if wanted[line] in each.names and not each.is_import]
        rivals += [each for each in own if each.is_import and _binds_otherwise(each.node, line, wanted[line])]
        if rivals or wanted[line] == "*":
            raise Unusable("frozen", f"`{line}` would replace a name that the file has. Import it under another.")
        before = [each for each in block if _import_order(ast.unparse(each.node)) < _import_order(line)]
        if block:
            at = before[-1].lines.stop if before else block[0].node.lineno - 1
            yield LineEdit(at, at, f"{line}\n")
        else:
            at = next(each.lines.start for each in own if not isinstance(each.node, ast.Expr))
            yield LineEdit(at, at, f"{line}\n\n\n" if line == max(wanted, key=_import_order) else f"{line}\n")


def _single_imports(node: ast.stmt) -> dict[str, str]:
    """A statement for each name that it imports, with that name."""
    assert isinstance(node, ast.Import | ast.ImportFrom)
    start = "import" if isinstance(node, ast.Import) else f"from {'.' * node.level}{node.module or ''} import"
    return {f"{start} {ast.unparse(alias)}": alias.asname or alias.name for alias in node.names}


def _binds_otherwise(node: ast.stmt, line: str, name: str) -> bool:
    return any(bound == name and other != line for other, bound in _single_imports(node).items())


def _first_imports(target: Target) -> list[Piece]:
    """The imports that stand before any definition of a function or a class."""
    found = []
    for piece in target.pieces:
        if isinstance(piece.node, FunctionNode | ast.ClassDef):
            break
        if piece.is_import and not piece.conditional:
            found.append(piece)
    return found


def _import_order(line: str) -> tuple[bool, bool, bool, bool, str]:
    verb, module = line.split()[:2]
    package = module.rstrip(",").partition(".")[0]
    return package != "__future__", not package, package not in sys.stdlib_module_names, verb == "from", line.lower()


def _applied(source: str, edits: Sequence[LineEdit]) -> str:
    """Insertions at one place keep their order."""
    lines, parts, done = lines_of(source if source.endswith("\n") else f"{source}\n"), [], 0
    for start, stop, text in sorted(edits, key=lambda edit: (edit.start, edit.stop)):
        parts += [*lines[done:start], text]
        done = stop
    text = "".join([*parts, *lines[done:]])
    return text if source.endswith("\n") else text.removesuffix("\n")


def _without_unused(source: str, helpers: set[str]) -> str:
    for piece in pieces(source) if helpers else ():
        lines, name = lines_of(source), piece.key.rpartition(".")[2]
        start, stop = piece.lines.start, piece.lines.stop
        if piece.key in helpers and not re.search(rf"{name}\b", "".join(lines[:start] + lines[stop:])):
            while start and not lines[start - 1].strip():
                start -= 1
            return _without_unused("".join(lines[:start] + lines[stop:]), helpers - {piece.key})
    return source
