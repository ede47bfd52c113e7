"""The values that the project gives each parameter, and so the kinds of value that it is meant for."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any

from coevolve.programs.repository.expressions import (
    NODES,
    Call,
    Form,
    Member,
    Name,
    children,
    source,
    substituted,
    walk,
)
from coevolve.programs.repository.script import Script
from coevolve.programs.repository.surface import Api, Parameter

Key = tuple[str, str]
"""A function's name and a parameter's. An operator has its syntax and the operand's number."""

MOST_VALUES = 400
_KINDS: dict[type, str] = {list: "sequence", tuple: "sequence", type(None): "None", set: "set", dict: "dict"}
_MAKERS = {"iter": "iterator", "range": "sequence", "frozenset": "set", "set": "set", "bytearray": "bytes"}
_HINTED = {
    **{name: {name} for name in ("str", "bytes", "int", "bool", "None")},
    **{name: {"sequence"} for name in ("list", "List", "tuple", "Tuple", "Sequence", "MutableSequence")},
    **{name: {"dict"} for name in ("dict", "Dict", "Mapping", "MutableMapping")},
    **{name: {"set"} for name in ("set", "Set", "frozenset", "FrozenSet", "AbstractSet")},
    "float": {"float", "int"},
    "Optional": {"None"},
    "AnyStr": {"str", "bytes"},
    "Literal": {"str", "int", "bool"},
    "Collection": {"sequence", "set"},
    "Iterable": {"sequence", "set", "iterator"},
    "Iterator": {"iterator"},
}
_ANYTHING = re.compile(r"\b(Any|object|Hashable|_?[A-Z]|_?[A-Z]T)\b")
_HOLDS = "holds "
_EVERY_KIND = frozenset({"float", "object"}).union(*_HINTED.values())


class Arguments:
    """Variables are replaced by what made them, so that each value stands alone."""

    def __init__(self, api: Api, scripts: Iterable[Script]) -> None:
        self.api = api
        self.own: dict[Key, list[Any]] = {}
        self.named: dict[str, list[Any]] = {}
        self.typed: dict[type, list[Any]] = {}
        self.calls: dict[str, list[Call]] = {}
        self._seen: set[tuple[object, str]] = set()
        self._places: dict[object, tuple[list[Key], list[Parameter | None]]] = {}
        self._kinds: dict[object, set[str]] = {}
        for script in scripts:
            for node in _uses(script):
                self._add(node)
        # A package whose tests give iterators as they give lists is meant for both.
        self._takes_iterators = sum({"sequence", "iterator"} <= self._kinds[key] for key in self.own) >= 3

    def keys(self, node: Call | Form) -> list[Key]:
        """Of each argument or operand."""
        return self.places(node)[0]

    def places(self, node: Call | Form) -> tuple[list[Key], list[Parameter | None]]:
        """The keys, and the parameters where the signature is known."""
        if isinstance(node, Form):
            return [("".join(node.texts), str(at)) for at in range(len(node.parts))], [None] * len(node.parts)
        shape = node.name, getattr(node.function, "needs", None), len(node.arguments), node.keywords
        if shape not in self._places:
            signature = self.api.signature(node)
            names = signature.names(node) if signature else [*map(str, range(node.positional)), *node.keywords]
            parameters = {each.name: each for each in signature.parameters} if signature else {}
            self._places[shape] = [(node.name, name) for name in names], [parameters.get(name) for name in names]
        return self._places[shape]

    def is_unusual(self, script: Script, *, misused: bool) -> bool:
        """Whether it gives a parameter a kind of value that neither the tests nor the hints do. Where they say
        nothing, that is so if the call was `misused`: one side raised TypeError or AttributeError."""
        for node in _uses(script):
            for key, parameter, value in zip(*self.places(node), operands(node), strict=True):
                known = self.kinds(key, parameter, strictly=misused)
                if not kinds_of(value) <= known and (misused or known - {"None"}):
                    return True
        return False

    def kinds(self, key: Key, parameter: Parameter | None, *, strictly: bool) -> set[str]:
        """A parameter of the same name elsewhere in the package counts, unless there is a hint. With `strictly`, it
        counts only if this one is never given."""
        known = set(self._kinds.get(key, ()))
        if not (parameter and parameter.hint) and not (strictly and known):
            known |= self._kinds.get(key[1], set())
        if self._takes_iterators and "sequence" in known and not (parameter and parameter.hint):
            known.add("iterator")
        if parameter:
            known |= _hinted(parameter.hint) | (kinds_of(default_of(parameter)) if parameter.default else set())
        return known | {kind.replace("float", "int") for kind in known}

    def _add(self, node: Call | Form) -> None:
        if isinstance(node, Call):
            self._keep(self.calls, node.name, node)
        for key, value in zip(self.keys(node), operands(node), strict=True):
            if self._keep(self.own, key, value):
                self._kinds.setdefault(key, set()).update(kinds := kinds_of(value))
                if not key[1].isdigit():
                    self._keep(self.named, key[1], value)
                    self._kinds.setdefault(key[1], set()).update(kinds)
                for _, (_, part) in zip(range(12), walk(value), strict=False):
                    self._keep(self.typed, type(part), part)

    def _keep(self, pools: dict[Any, list[Any]], key: object, value: Any) -> bool:
        """Whether it is new there."""
        mark = key, source(value)
        if mark in self._seen:
            return False
        self._seen.add(mark)
        if len(pool := pools.setdefault(key, [])) < MOST_VALUES:
            pool.append(value)
        return True


def operands(node: Call | Form) -> tuple[Any, ...]:
    return node.arguments if isinstance(node, Call) else node.parts


def kinds_of(value: Any) -> set[str]:
    """Of the value, such as "sequence", and of all the data inside it, such as "holds int"."""
    if isinstance(value, NODES):
        return {_MAKERS.get(value.name, "object") if isinstance(value, Call) else "object"}
    inside = {kind.removeprefix(_HOLDS) for child in children(value) for kind in kinds_of(child)}
    return {_KINDS.get(type(value), type(value).__name__), *(_HOLDS + kind for kind in inside)}


@cache
def default_of(parameter: Parameter) -> Any:
    with suppress(ValueError):
        return Script.parse(parameter.default).steps[-1].value
    return None


def standing_alone(script: Script) -> list[Any]:
    """The value of each step, with every variable replaced by what made it."""
    variables: dict[str, Any] = {}
    values = []
    for step in script.steps:
        try:
            values.append(substituted(step.value, variables) if variables else step.value)
        except TypeError:
            values.append(step.value)
        if step.target:
            # A long chain would double at each step that uses a variable twice.
            variables[step.target] = values[-1] if len(source(values[-1])) < 2000 else Name("None")
    return values


def _uses(script: Script) -> Iterator[Call | Form]:
    for value in standing_alone(script):
        stack = [value]
        while stack:
            node = stack.pop()
            if isinstance(node, Call | Form):
                yield node
            if isinstance(node, Call | Form | Member | list | tuple | dict):
                stack += children(node)


@cache
def _hinted(hint: str) -> frozenset[str]:
    """A container whose items have no hint may hold anything."""
    outer, inner, depths = "", "", [False]
    for word in re.findall(r"\w*\[|\]|\w+", hint):
        if word == "]":
            depths = depths[:-1] or [False]
            continue
        outer, inner = (outer, f"{inner} {word}") if depths[-1] else (f"{outer} {word}", inner)
        if word.endswith("["):
            depths.append(depths[-1] or word not in ("Optional[", "Union[", "Annotated["))
    return _named_kinds(outer) | {_HOLDS + kind for kind in _named_kinds(inner or "Any" * bool(outer))}


def _named_kinds(words: str) -> frozenset[str]:
    if _ANYTHING.search(words):
        return _EVERY_KIND
    return frozenset(kind for word in re.findall(r"\w+", words) for kind in _HINTED.get(word, {"object"}))
