"""The values that the project gives each parameter, and so the kinds of value that it is meant for."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any

from coevolve.mutators.inputs.literals import literal
from coevolve.programs.repository.expressions import NODES, Call, Form, Member, Name, children, substituted, walk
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
        self._kinds: dict[object, set[str]] = {}
        for script in scripts:
            for node in _uses(script):
                self._add(node)

    def keys(self, node: Call | Form) -> list[Key]:
        """Of each argument or operand."""
        if isinstance(node, Form):
            return [("".join(node.texts), str(at)) for at in range(len(node.parts))]
        if signature := self.api.signature(node):
            return [(node.name, name) for name in signature.names(node)]
        return [(node.name, name) for name in (*map(str, range(node.positional)), *node.keywords)]

    def is_unusual(self, script: Script, *, misused: bool) -> bool:
        """Whether it gives a parameter a kind of value that neither the tests nor the hints do. Where they say
        nothing, that is so if the call was `misused`: one side raised TypeError or AttributeError."""
        for node in _uses(script):
            signature = self.api.signature(node) if isinstance(node, Call) else None
            parameters = {each.name: each for each in signature.parameters} if signature else {}
            for key, value in zip(self.keys(node), operands(node), strict=True):
                known = self.kinds(key, parameters.get(key[1]))
                if not kinds_of(value) <= known and (misused or known - {"None"}):
                    return True
        return False

    def kinds(self, key: Key, parameter: Parameter | None = None) -> set[str]:
        """A parameter of the same name elsewhere in the package counts, unless there is a hint."""
        known = set(self._kinds.get(key, ()))
        if not (parameter and parameter.hint):
            known |= self._kinds.get(key[1], set())
        if parameter:
            known |= _hinted(parameter.hint) | (kinds_of(default_of(parameter)) if parameter.default else set())
        return known | ({"int"} if "float" in known else set())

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
        mark = key, literal(value)
        if mark in self._seen:
            return False
        self._seen.add(mark)
        if len(pool := pools.setdefault(key, [])) < MOST_VALUES:
            pool.append(value)
        return True


def operands(node: Call | Form) -> tuple[Any, ...]:
    return node.arguments if isinstance(node, Call) else node.parts


def kinds_of(value: Any) -> set[str]:
    """Of the value, and of all the data inside it."""
    if isinstance(value, NODES):
        return {_MAKERS.get(value.name, "object") if isinstance(value, Call) else "object"}
    return {_KINDS.get(type(value), type(value).__name__)}.union(*map(kinds_of, children(value)))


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
            variables[step.target] = values[-1] if len(literal(values[-1])) < 2000 else Name("None")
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
    words = re.findall(r"\w+", hint)
    kinds = frozenset(kind for word in words for kind in _HINTED.get(word, {"object"}))
    is_bare = "[" not in hint and bool(kinds & {"sequence", "dict", "set"})
    return _EVERY_KIND if is_bare or _ANYTHING.search(hint) else kinds
