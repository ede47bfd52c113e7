"""What differs between two snapshots: functions, module-level names and data files, with their changed lines."""

import ast
import difflib
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from coevolve.core.errors import InputError, did_you_mean
from coevolve.programs.repository.layout import is_under
from coevolve.programs.repository.project import Project

Function = ast.FunctionDef | ast.AsyncFunctionDef
MODULE_CODE = "<module>"
_NO_BEHAVIOUR = (".py", ".pyi", ".md", ".rst", "py.typed")


@dataclass(frozen=True, slots=True)
class Region:
    """Lines of a file to trace. `changed` are the statements among them that matter most, by their first lines."""

    path: str
    name: str
    lines: frozenset[int]
    changed: frozenset[int]


@dataclass(frozen=True)
class Definition:
    """All that a file has under one name: a function, a property's accessors, or a constant's assignments."""

    path: str
    name: str
    nodes: tuple[ast.AST, ...]
    text: str

    @property
    def is_function(self) -> bool:
        return any(isinstance(node, Function) for node in self.nodes)

    @property
    def bare_name(self) -> str:
        return self.name.rpartition(".")[2]

    @cached_property
    def lines(self) -> frozenset[int]:
        return frozenset(line for node in self.nodes for line in span(node))

    @cached_property
    def mentions(self) -> dict[str, set[int]]:
        """The lines on which it uses each name or attribute."""
        found: dict[str, set[int]] = {}
        for node in (inner for outer in self.nodes for inner in ast.walk(outer)):
            if isinstance(node, ast.Name | ast.Attribute):
                found.setdefault(node.id if isinstance(node, ast.Name) else node.attr, set()).add(node.lineno)
        return found

    @cached_property
    def statements(self) -> list[tuple[str, range]]:
        """Each statement without its body: a text that only a change of meaning alters, and its lines."""
        return [each for node in self.nodes for each in _statements(node, 0)]

    def region(self) -> Region:
        return Region(self.path, self.name, self.lines, frozenset(lines[0] for _, lines in self.statements if lines))


@dataclass(frozen=True, slots=True)
class Change:
    """`old` and `new` are None on the side that lacks it, and both are for a data file. `before` and `after` are its
    own lines, which for a constant are never traced."""

    path: str
    name: str
    old: Definition | None
    new: Definition | None
    before: Region
    after: Region

    @property
    def label(self) -> str:
        return f"{self.path}:{self.name}" if self.name else self.path

    @property
    def is_function(self) -> bool:
        return any(side and side.is_function for side in (self.old, self.new))


def changes(base: Project, head: Project) -> list[Change]:
    """Comments, docstrings, annotations and layout are no change. Raises InputError for a file that does not parse."""
    found = []
    for path in sorted({*base.layout.sources, *head.layout.sources}):
        if base.files.get(path) != head.files.get(path):
            old, new = definitions(base, path), definitions(head, path)
            compared = [_change(path, name, old.get(name), new.get(name)) for name in {**old, **new}]
            found += [change for change in compared if change]
    folders = base.layout.folders
    for path in sorted({*base.files, *head.files}):
        is_data = any(is_under(path, folder) for folder in folders) and not path.endswith(_NO_BEHAVIOUR)
        if is_data and base.files.get(path, b"").splitlines() != head.files.get(path, b"").splitlines():
            nowhere = Region(path, "", frozenset(), frozenset())
            found.append(Change(path, "", None, None, nowhere, nowhere))
    return found


def region(project: Project, path: str, name: str) -> Region:
    """A whole function or `Class.method`."""
    known = {key: each for key, each in definitions(project, path).items() if each.is_function}
    if name not in known:
        raise InputError(f"{path} has no function or method {name}. {did_you_mean(name, known) if known else ''}")
    return known[name].region()


def definitions(project: Project, path: str) -> dict[str, Definition]:
    try:
        return _definitions(path, project.text(path))
    except (SyntaxError, ValueError, RecursionError) as error:
        place = f"{path}:{error.lineno}" if isinstance(error, SyntaxError) and error.lineno else path
        raise InputError(
            f"{place} is not Python that coevolve can read, in {project.revision}: {getattr(error, 'msg', error)}. "
            "Mend it, or if its syntax is new, install coevolve under a Python as new as the project's."
        ) from None


def span(node: ast.AST) -> range:
    """Its lines, with its decorators. Of a class, those of its heading."""
    assert isinstance(node, ast.stmt)
    first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
    if isinstance(node, ast.ClassDef):
        return range(first, max([node.lineno, *(base.end_lineno or 0 for base in node.bases)]) + 1)
    return range(first, (node.end_lineno or first) + 1)


@lru_cache(maxsize=512)
def _definitions(path: str, text: str) -> dict[str, Definition]:
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(text)
    nodes: dict[str, list[ast.AST]] = {}
    for name, node in _named(tree.body, ""):
        nodes.setdefault(name, []).append(node)
    lines = text.split("\n")
    texts = {name: "\n".join(lines[line - 1] for node in each for line in span(node)) for name, each in nodes.items()}
    return {name: Definition(path, name, tuple(each), texts[name]) for name, each in nodes.items()}


def _named(body: Sequence[ast.AST], owner: str) -> Iterator[tuple[str, ast.AST]]:
    for node in body:
        match node:
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
                if not any(ast.unparse(each).endswith("overload") for each in node.decorator_list):
                    yield owner + name, node
            case ast.ClassDef(name):
                heading = ast.ClassDef(**{**{key: getattr(node, key) for key in node._fields}, "body": []})
                yield owner + name, ast.copy_location(heading, node)
                yield from _named(node.body, f"{owner}{name}.")
            case ast.Assign([ast.Name(name) | ast.Subscript(ast.Name(name)), *_]):
                yield owner + name, node
            case ast.AnnAssign(ast.Name(name)) | ast.AugAssign(ast.Name(name)):
                yield owner + name, node
            case ast.Import(aliases) | ast.ImportFrom(_, aliases):
                for alias in aliases:
                    alone = type(node)(**{**{key: getattr(node, key) for key in node._fields}, "names": [alias]})
                    yield owner + (alias.asname or alias.name), ast.copy_location(alone, node)
            case ast.If() | ast.Try() | ast.ExceptHandler() | ast.With():
                if isinstance(node, ast.If):
                    yield owner + MODULE_CODE, ast.copy_location(ast.Expr(node.test), node.test)
                yield from _named([each for each in ast.iter_child_nodes(node) if _is_block(each)], owner)
            case ast.Expr(ast.Constant()) | ast.Pass():
                pass
            case _:
                yield owner + MODULE_CODE, node


def _is_block(node: ast.AST) -> bool:
    return isinstance(node, ast.stmt | ast.ExceptHandler | ast.match_case)


def _statements(node: ast.AST, depth: int) -> Iterator[tuple[str, range]]:
    """Statements that leave no trace, such as `try:`, have no lines."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return
    heading = [each for each in ast.iter_child_nodes(node) if not _is_block(each)]
    first = getattr(node, "lineno", 0)
    last = max([first, *(getattr(each, "end_lineno", 0) or 0 for each in heading)])
    silent = not first or isinstance(node, ast.Try | ast.Global | ast.Nonlocal) or getattr(node, "value", 1) is None
    if isinstance(node, Function) and not depth:
        silent = True
    yield (
        f"{depth} {_meaning(node)}",
        range(0) if silent and not isinstance(node, ast.Return) else range(first, last + 1),
    )
    for name, value in ast.iter_fields(node):
        if isinstance(value, list) and value and _is_block(value[0]):
            if name != "body":
                yield f"{depth} {name}", range(0)
            for inner in value:
                yield from _statements(inner, depth + 1)


def _meaning(node: object) -> str:
    if isinstance(node, list):
        return f"[{','.join(_meaning(each) for each in node if not _is_block(each))}]"
    if not isinstance(node, ast.AST):
        return hex(node) if type(node) is int else repr(node)
    if isinstance(node, ast.AnnAssign):
        return f"Assign({_meaning([node.target])},{_meaning(node.value)})"
    skipped = ("annotation", "returns", "type_comment", "kind")
    fields = (_meaning(value) for name, value in ast.iter_fields(node) if name not in skipped)
    return f"{type(node).__name__}({','.join(fields)})"


def _change(path: str, name: str, old: Definition | None, new: Definition | None) -> Change | None:
    if old and new and old.text == new.text:
        return None
    sides = [side.statements if side else [] for side in (old, new)]
    first, second = ([text for text, _ in side] for side in sides)
    if first == second:
        return None
    edits = [each for each in difflib.SequenceMatcher(None, first, second, False).get_opcodes() if each[0] != "equal"]
    regions = []
    for side, statements, at in ((old, sides[0], 1), (new, sides[1], 3)):
        changed = {line for edit in edits for line in _edited(statements, int(edit[at]), int(edit[at + 1]))}
        regions.append(Region(path, name, side.lines if side else frozenset(), frozenset(changed)))
    return Change(path, name, old, new, *regions)


def _edited(statements: Sequence[tuple[str, range]], start: int, stop: int) -> list[int]:
    """Where an edit has no lines on this side, as with a deletion or a default, the next statement stands for it."""
    own = [lines[0] for _, lines in statements[start:stop] if lines]
    following = [lines[0] for _, lines in statements[stop:] if lines]
    preceding = [lines[0] for _, lines in statements[:start] if lines]
    return own or following[:1] or preceding[-1:]
