"""The package as its users see it: the name by which each object is imported, and what each code object belongs to."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from .importing import relative

_PLAIN = (type(None), bool, int, float, str, bytes, tuple, list, dict, set, frozenset, ModuleType)


class Export(NamedTuple):
    module: str
    name: str
    public: bool
    value: Any

    @property
    def statement(self) -> str:
        return f"from {self.module} import {self.name}{'' if self.public else '  # private'}"


class Entry(NamedTuple):
    """A way into the package. `kind` is "function", "method", "class", "static", "get" or "set". `outer` is what a
    user calls, and `function` is it or something that it wraps."""

    kind: str
    name: str
    owner: Any
    outer: Any
    function: Any


class Surface:
    def __init__(self, sources: list[str]) -> None:
        self.sources = frozenset(sources)
        self.exports: dict[int, Export] = {}
        self.entries: dict[int, list[Entry]] = {}
        self._modules: dict[str, int] = {}
        self._classes: dict[int, type] = {}

    def is_own(self, value: Any) -> bool:
        """Whether a module of the package defines this class or function."""
        name = getattr(value, "__module__", None)
        return isinstance(name, str) and self._is_source(sys.modules.get(name))

    def refresh(self) -> None:
        """Take in the modules imported since the last call."""
        for name, module in list(sys.modules.items()):
            if self._modules.get(name) != len(getattr(module, "__dict__", ())) and self._is_source(module):
                self._modules[name] = len(vars(module))
                for key, value in list(vars(module).items()):
                    with suppress(Exception):
                        self._add(module, key, value)

    def add_function(self, outer: Any, kind: str = "function", name: str = "", owner: Any = None) -> None:
        for function in _layers(outer):
            entries = self.entries.setdefault(id(function.__code__), [])
            if not any(entry.outer is outer and entry.name == name for entry in entries):
                entries.append(Entry(kind, name, owner, outer, function))

    def add_class(self, cls: type) -> None:
        """With the methods that it inherits."""
        for owner in cls.__mro__[:-1]:
            if id(owner) not in self._classes:
                self._classes[id(owner)] = owner
                for name, member in list(vars(owner).items()):
                    is_hidden = name.startswith("_") and not name.endswith("__") and not self.is_own(owner)
                    for kind, function in [] if is_hidden else accessors(member):
                        self.add_function(function, kind, name, owner)

    def _add(self, module: ModuleType, name: str, value: Any) -> None:
        is_definition = isinstance(value, type) or inspect.isroutine(value)
        if type(value) in _PLAIN or name.startswith("__") or not name.isidentifier():
            return
        if not (self.is_own(value) or self.is_own(type(value)) or self.is_own(getattr(value, "func", None))):
            return
        at_home = not is_definition or value.__module__ == module.__name__
        offered = name in getattr(module, "__all__", ()) or at_home or hasattr(module, "__path__")
        public = offered and not any(part.startswith("_") for part in (*module.__name__.split("."), name))
        new, old = Export(module.__name__, name, public, value), self.exports.get(id(value))
        if old is None or _rank(new) < _rank(old):
            self.exports[id(value)] = new
        if isinstance(value, type):
            self.add_class(value)
        elif is_definition or hasattr(type(value), "cache_info"):
            self.add_function(value)
        else:
            self.add_class(type(value))

    def _is_source(self, module: Any) -> bool:
        filename = getattr(module, "__dict__", {}).get("__file__")
        return isinstance(filename, str) and relative(filename) in self.sources


def accessors(member: Any) -> list[tuple[str, Any]]:
    """The kinds of entry that a member of a class gives."""
    if isinstance(member, property):
        return [("get", member.fget), ("set", member.fset)]
    if isinstance(member, (classmethod, staticmethod)):
        return [("class" if isinstance(member, classmethod) else "static", member.__func__)]
    if "cached" in type(member).__name__.lower() and hasattr(member, "func"):
        return [("get", member.func)]
    return [("method", member)] if isinstance(member, FunctionType) or hasattr(type(member), "cache_info") else []


def codes_of(outer: Any) -> list[CodeType]:
    return [function.__code__ for function in _layers(outer)]


def _layers(outer: Any) -> Iterator[FunctionType]:
    for _ in range(8):
        if isinstance(outer, FunctionType):
            yield outer
        outer = getattr(outer, "__wrapped__", None)


def _rank(export: Export) -> tuple[bool, bool, int]:
    return not export.public, getattr(export.value, "__name__", export.name) != export.name, export.module.count(".")
