"""A program as the operators see it: the places that may change, and the material that lies to hand."""

import ast
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from math import isfinite
from typing import Any, NamedTuple

from coevolve.mutators.code.fstrings import fields
from coevolve.mutators.code.hints import Hints, Raised
from coevolve.mutators.code.inference import InferredType, InferredTypes, agreed, kind_of_value
from coevolve.mutators.code.source import Located, ParsedSource

_NEAREST = 8  # Variables offered at one place. More would make the edits of a long function quadratic in number.
_EXAMPLES = 8  # Looked at to learn the kinds of the arguments, and again for answers and characters.
_SCOPES = (ast.FunctionDef, ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp, ast.Module)
_UNEDITED_FIELDS = ("annotation", "returns", "decorator_list", "pattern", "type_params", "msg", "exc")


class Term(NamedTuple):
    """The text of an expression that needs no brackets, and what it holds."""

    text: str
    kind: InferredType


class Clues(NamedTuple):
    """What the cases tell: the arguments' kinds, short right answers, and characters that only failing inputs hold."""

    function: str | None = None
    parameters: tuple[InferredType, ...] = ()
    answers: tuple[str, ...] = ()
    characters: str = ""
    raised: tuple[str, ...] = ()


class Program(ParsedSource):
    def __init__(self, text: str, clues: Clues) -> None:
        super().__init__(text)
        self.clues = clues
        functions = {node.name: node for node in self.tree.body if isinstance(node, ast.FunctionDef)}
        self.function = functions.get(clues.function or "")
        self.parameters = (
            [a.arg for a in self.function.args.posonlyargs + self.function.args.args] if self.function else []
        )
        self.roots = self._reachable()
        self.sites = [site for root in self.roots for site in self._sites(root)]
        self.kinds = InferredTypes(self.roots, dict(zip(self.parameters, clues.parameters, strict=False)))
        self._bindings: dict[ast.AST, list[tuple[int, str]]] = {}
        for node in (node for root in self.roots for node in ast.walk(root)):
            if isinstance(node, ast.arg) or (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)):
                self._note_binding(node)

    def variables(self, node: Located) -> list[Term]:
        """The variables that have a value at this place, the latest first."""
        start, names = self.span(node)[0], []
        for scope in self.ancestors(node):
            names += [name for at, name in reversed(self._bindings.get(scope, ())) if at <= start and name != "_"]
        return [Term(name, self.kinds.named(name)) for name in dict.fromkeys(names)][:_NEAREST]

    def statement(self, node: Located) -> ast.stmt:
        return next(part for part in (node, *self.ancestors(node)) if isinstance(part, ast.stmt))

    def enclosing(self, node: ast.AST, *types: type) -> ast.AST | None:
        """The nearest ancestor of these types within the same function."""
        found = next((part for part in self.ancestors(node) if isinstance(part, (*types, ast.FunctionDef))), None)
        return found if isinstance(found, types) else None

    def is_condition(self, node: ast.expr) -> bool:
        """Whether only its truth is used, or it is itself a test."""
        match self.parents[node]:
            case ast.If(test=test) | ast.While(test=test) | ast.IfExp(test=test) if node is test:
                return True
            case ast.comprehension(ifs=tests) if node in tests:
                return True
            case ast.BoolOp() | ast.UnaryOp(op=ast.Not()) as parent:
                return self.is_condition(parent)
        return self.kinds.of(node).name == "truth" and not isinstance(node, ast.Constant | ast.Name)

    @cached_property
    def constants(self) -> list[Any]:
        """The short numbers and strings that the program writes."""
        values = (site.value for site in self.sites if isinstance(site, ast.Constant))
        short = (v for v in values if type(v) in (int, float, str) and is_short(v))
        return list(dict.fromkeys(short))[: 2 * _NEAREST]

    @cached_property
    def imported(self) -> set[str]:
        imports = (node for node in ast.walk(self.tree) if isinstance(node, ast.Import | ast.ImportFrom))
        return {alias.asname or alias.name for node in imports for alias in node.names}

    def _reachable(self) -> list[ast.stmt]:
        """The top-level definitions that the function uses. With no function named, all of them."""
        defining: dict[str, list[ast.stmt]] = {}
        for node in self.tree.body:
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                defining[node.name] = [node]
            elif isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign | ast.For):
                for name in ast.walk(node):
                    if isinstance(name, ast.Name) and isinstance(name.ctx, ast.Store):
                        defining.setdefault(name.id, []).append(node)
        found: list[ast.stmt] = [self.function] if self.function else [n for nodes in defining.values() for n in nodes]
        for root in found:
            names = (name.id for name in ast.walk(root) if isinstance(name, ast.Name))
            found += {node for name in names for node in defining.get(name, ())}.difference(found)
        return [node for node in self.tree.body if node in found]

    def _sites(self, node: ast.AST) -> Iterator[Located]:
        if isinstance(node, ast.Import | ast.ImportFrom) or is_docstring(node):
            return
        if isinstance(node, ast.expr | ast.stmt):
            yield node
        if isinstance(node, ast.JoinedStr):
            for expression in fields(node):
                yield from self._sites(expression)
            return
        for field, value in ast.iter_fields(node):
            if field not in _UNEDITED_FIELDS:
                for child in value if isinstance(value, list) else [value]:
                    if isinstance(child, ast.AST):
                        yield from self._sites(child)

    def _note_binding(self, node: ast.arg | ast.Name) -> None:
        scope = next(part for part in self.ancestors(node) if isinstance(part, _SCOPES))
        at = 0
        if isinstance(node, ast.Name) and isinstance(scope, ast.FunctionDef):
            statement = self.statement(node)
            at = self.span(statement.iter if isinstance(statement, ast.For) else statement)[1]
        self._bindings.setdefault(scope, []).append((at, node.arg if isinstance(node, ast.arg) else node.id))
        self._bindings[scope].sort(key=lambda binding: binding[0])


@lru_cache(maxsize=32)
def read(text: str, clues: Clues) -> Program:
    return Program(text, clues)


def clues_in(hints: Hints) -> Clues:
    failing = hints.failing[:_EXAMPLES]
    columns = zip(*(example.args for example in [*failing, *hints.passing[:_EXAMPLES]]), strict=False)
    answers = (literal(example.expected) for example in failing if is_short(example.expected))
    fine = {character for example in hints.passing for character in _characters(example.args)}
    odd = (character for example in failing for character in _characters(example.args) if character not in fine)
    return Clues(
        hints.function,
        tuple(agreed(map(kind_of_value, column)) for column in columns),
        tuple(dict.fromkeys(answers))[:3],
        "".join(dict.fromkeys(odd))[:6],
        tuple(sorted({example.actual.name for example in failing if isinstance(example.actual, Raised)})),
    )


def is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def is_short(value: Any) -> bool:
    """Whether a programmer might write it as a special case."""
    if type(value) in (list, tuple):
        return len(value) <= 2 and all(map(is_short, value))
    if type(value) in (int, float):
        return bool(abs(value) < 10_000 and isfinite(value) and len(repr(value)) < 8)
    if type(value) in (str, dict):
        return len(value) <= (24 if type(value) is str else 0)
    return value is None or type(value) is bool


def literal(value: Any, like: str = '"') -> str:
    """A value as source. A string takes the quotes that `like` ends with, where it can."""
    text = repr(value)
    if isinstance(value, str) and like.endswith('"') and "'" not in value and '"' not in value:
        return f'"{text[1:-1]}"'
    return text


def _characters(values: Sequence[Any]) -> Iterator[str]:
    for value in values[:_EXAMPLES]:
        if isinstance(value, str):
            yield from value[:200]
        elif isinstance(value, list | tuple):
            yield from _characters(value)
