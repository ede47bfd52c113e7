"""A case: a short script that builds objects, and makes calls. Each of its steps is observed."""

import ast
import re
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from coevolve.programs.repository.expressions import Call, Form, Member, Name, Path, names_in, replaced, source, walk

_HOLE = "__coevolve_hole__"
_PRIVATE = re.compile(r"(?<!\w)_(?!_\w+__\b)\w")
_PRIVATE_USE = re.compile(r"\._|\b_\w+=")
_DEFINITIONS = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_SCOPES = (ast.Lambda, ast.GeneratorExp, ast.ListComp, ast.SetComp, ast.DictComp)
PRIVATE_MARK = "  # private"
"""Ends the import of a name that has no underscore, but that its module does not offer."""


class Step:
    """An expression, whose value `target` may name; or with `is_statement`, a Form such as `a[k] = v`."""

    __slots__ = ("_names", "_source", "is_statement", "target", "value")

    def __init__(self, value: Any, target: str = "", is_statement: bool = False) -> None:
        self.value, self.target, self.is_statement = value, target, is_statement
        # Both are worked out on first use, since a mutation makes several steps for each that it keeps.
        self._source = ""
        self._names: list[Name] | None = None

    @property
    def source(self) -> str:
        self._source = self._source or source(self.value)
        return self._source

    @property
    def names(self) -> list[Name]:
        if self._names is None:
            self._names = names_in(self.value)
        return self._names

    @property
    def text(self) -> str:
        return f"{self.target} = {self.source}" if self.target else self.source

    @property
    def is_private(self) -> bool:
        if not _PRIVATE_USE.search(self.source):
            return False
        nodes = (node for _, node in walk(self.value) if isinstance(node, Member | Call | Form))
        used = (
            n.name if isinstance(n, Member) else " ".join(n.keywords if isinstance(n, Call) else n.texts) for n in nodes
        )
        return any(_PRIVATE.search(each) for each in used)

    def with_part(self, path: Path, new: Any) -> "Step":
        return Step(replaced(self.value, path, new), self.target, self.is_statement)


@dataclass(frozen=True, eq=False)
class Script:
    steps: tuple[Step, ...]

    @classmethod
    def parse(cls, text: str) -> "Script":
        """All up to the last import, function or class is the preamble. Raises ValueError."""
        try:
            with warnings.catch_warnings(action="ignore"):
                body = ast.parse(text).body
            start = max((at + 1 for at, node in enumerate(body) if isinstance(node, _DEFINITIONS)), default=0)
            while 0 < start < len(body) - 1 and _owner(body[start]) in _functions(body[:start]):
                start += 1
            known = _bound(body[:start], text.split("\n"))
            steps = [_step(node, known) for node in body[start:]]
        except (SyntaxError, TypeError, RecursionError, MemoryError) as error:
            raise ValueError(f"The script is not Python: {error}") from None
        if not steps:
            raise ValueError("The script has no step after its imports and definitions.")
        return cls(tuple(steps))

    @cached_property
    def preamble(self) -> tuple[str, ...]:
        """The imports and definitions that its steps use."""
        return tuple(dict.fromkeys(need for step in self.steps for name in step.names for need in name.needs))

    @cached_property
    def text(self) -> str:
        return "\n".join([*self.preamble, *(step.text for step in self.steps)])

    @property
    def variables(self) -> list[str]:
        return list(dict.fromkeys(step.target for step in self.steps if step.target))

    @cached_property
    def public(self) -> bool:
        """Whether it keeps to names with no leading underscore, from modules with none."""
        return not any(map(_is_private_import, self.preamble)) and not any(step.is_private for step in self.steps)

    def with_steps(self, at: int, *steps: Step, replacing: int = 1) -> "Script":
        return Script((*self.steps[:at], *steps, *self.steps[at + replacing :]))

    def with_part(self, at: int, path: Path, new: Any) -> "Script":
        return self.with_steps(at, self.steps[at].with_part(path, new))

    def without(self, dropped: Iterable[int]) -> "Script":
        """Without these steps, and those that use what they made. It may have no step left."""
        gone, lost, kept = set(dropped), set[str](), []
        for at, step in enumerate(self.steps):
            if at in gone or any(name.id in lost and not name.needs for name in step.names):
                lost.add(step.target)
            else:
                kept.append(step)
        return Script(tuple(kept))

    def unused_name(self, stem: str) -> str:
        taken = {name.id for step in self.steps for name in step.names} | set(self.variables)
        return next(name for number in range(1, 999) if (name := f"{stem}{number}") not in taken)


def expression(text: str, preamble: Iterable[str] = ()) -> Any:
    return Script.parse("\n".join([*preamble, text])).steps[-1].value


@lru_cache(maxsize=4096)
def _is_private_import(need: str) -> bool:
    return need.startswith(("from ", "import ")) and (need.endswith(PRIVATE_MARK) or bool(_PRIVATE.search(need)))


def _bound(preamble: list[ast.stmt], lines: list[str]) -> dict[str, Name]:
    """The names that a preamble binds, each with the statements that it depends on."""
    needs: dict[str, tuple[str, ...]] = {}
    for node in preamble:
        if isinstance(node, ast.Import | ast.ImportFrom):
            mark = PRIVATE_MARK if lines[node.lineno - 1].endswith(PRIVATE_MARK) else ""
            for alias in node.names:
                if alias.name == "*":
                    raise ValueError("The script imports *. Name what it imports.")
                origin = f"from {node.module} " if isinstance(node, ast.ImportFrom) else ""
                name = alias.asname or alias.name.partition(".")[0]
                needs[name] = (*needs.get(name, ()), f"{origin}import {ast.unparse(alias)}{mark}")
            continue
        mentioned = [each for each in ast.walk(node) if isinstance(each, ast.Name)]
        own = (*dict.fromkeys(need for each in mentioned for need in needs.get(each.id, ())), ast.unparse(node))
        stored = [each.id for each in mentioned if isinstance(each.ctx, ast.Store)]
        needs |= dict.fromkeys([node.name] if hasattr(node, "name") else stored or [_owner(node)], own)
    return {name: Name(name, each) for name, each in needs.items()}


def _functions(preamble: list[ast.stmt]) -> set[str]:
    return {node.name for node in preamble if isinstance(node, ast.FunctionDef)}


def _owner(node: ast.stmt) -> str:
    """The name whose attribute a statement sets, or ""."""
    match node:
        case ast.Assign([ast.Attribute(ast.Name(name))]):
            return name
    return ""


def _step(node: ast.stmt, known: dict[str, Name]) -> Step:
    match node:
        case ast.Expr(value):
            return Step(_value(value, known))
        case ast.Assign([ast.Name(target)], value):
            step = Step(_value(value, known), target)
            known[target] = Name(target)
            return step
    return Step(_form(node, known), is_statement=True)


def _value(node: ast.expr, known: Mapping[str, Name]) -> Any:
    match node:
        case ast.Constant(value) if value is not ...:
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
            return -number
        case ast.Name(name):
            return known.get(name) or _builtin(name)
        case ast.Attribute(owner, name):
            return Member(_value(owner, known), name)
        case ast.List(items) | ast.Tuple(items) | ast.Set(items) if not _unpacks(items):
            kind = {ast.List: list, ast.Tuple: tuple, ast.Set: set}[type(node)]
            return kind(_value(item, known) for item in items)
        case ast.Dict(keys, values) if all(keys):
            return {_value(key, known): _value(item, known) for key, item in zip(keys, values, strict=True) if key}
        case ast.Call(ast.Name("float"), [ast.Constant("nan" | "inf" | "-inf" as text)], []):
            return float(text)
        case ast.Call(function, given, keywords) if not _unpacks(given) and all(each.arg for each in keywords):
            arguments = tuple(_value(each, known) for each in (*given, *(each.value for each in keywords)))
            return Call(_value(function, known), arguments, tuple(each.arg or "" for each in keywords))
    return _form(node, known)


@lru_cache(maxsize=1024)
def _builtin(name: str) -> Name:
    return Name(name)


def _unpacks(items: list[ast.expr]) -> bool:
    return any(isinstance(item, ast.Starred) for item in items)


def _form(node: ast.AST, known: Mapping[str, Name]) -> Form:
    holes = _Holes(node, known)
    pieces = re.split(rf"{_HOLE}(\d+)", ast.unparse(holes.generic_visit(node)))
    return Form(tuple(pieces[::2]), tuple(holes.parts[int(number)] for number in pieces[1::2]))


class _Holes(ast.NodeTransformer):
    """Puts a numbered hole in the place of each operand. Where names are bound, as in a lambda, the holes are its
    constants and the names that come from outside."""

    def __init__(self, root: ast.AST, known: Mapping[str, Name]) -> None:
        inner = list(ast.walk(root))
        bound = {each.arg for each in inner if isinstance(each, ast.arg)}
        bound |= {each.id for each in inner if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}
        self.known = {name: each for name, each in known.items() if name not in bound}
        self.scoped = bool(bound) or isinstance(root, (*_SCOPES, ast.JoinedStr))
        self.quoted = any(isinstance(each, ast.JoinedStr | ast.Match) for each in inner)
        self.parts: list[Any] = []

    def visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, ast.expr) and self._is_operand(node):
            self.parts.append(_value(node, self.known))
            return ast.Name(f"{_HOLE}{len(self.parts) - 1}")
        return self.generic_visit(node)

    def _is_operand(self, node: ast.expr) -> bool:
        if self.scoped:
            is_constant = isinstance(node, ast.Constant) and node.value is not ... and not self.quoted
            return is_constant or (isinstance(node, ast.Name) and node.id in self.known)
        has_slice = isinstance(node, ast.Tuple) and any(isinstance(each, ast.Slice) for each in node.elts)
        is_target = not isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        return not (has_slice or is_target or isinstance(node, ast.Slice | ast.Starred))
