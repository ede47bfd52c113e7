"""Live values as source. It need only be close: whatever a script does, the original code says what is right."""

from __future__ import annotations

import ast
import builtins
import copy
import inspect
import io
import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from functools import partial
from types import FunctionType, MethodType, ModuleType
from typing import Any

from .importing import ROOT
from .sources import Sources, free_names
from .surface import Surface

MOST_ITEMS, LONGEST_TEXT, MOST_VALUES = 40, 6000, 600


class Unrenderable(Exception):
    pass


class Renderer:
    """For one call. `made` maps the id of each object that a recorded call returned to it and its placeholder.
    The imports and definitions that the texts use gather in `needs`."""

    def __init__(self, surface: Surface, sources: Sources, made: dict[int, tuple[Any, str]]) -> None:
        self.surface, self.sources, self.made = surface, sources, made
        self.needs: dict[str, None] = {}
        self._left = MOST_VALUES
        self._defined: set[str] = set()

    def render(self, value: Any) -> str:
        """Long collections are cut short. Raises Unrenderable."""
        kind = type(value)
        self._left -= 1
        if self._left < 0 or (kind in (str, bytes) and len(value) > LONGEST_TEXT):
            raise Unrenderable
        if kind is float and not math.isfinite(value):
            return f"float('{value}')"
        if value is None or kind in (bool, int, float, str, bytes):
            return repr(value).replace(ROOT, ".")
        if id(value) in self.made:
            return self.made[id(value)][1]
        if kind in (list, tuple, set, frozenset, dict):
            return self._collection(value)
        for way in (
            self._named,
            self._defined_in_test,
            self._part_of_made,
            self._standard,
            self._by_repr,
            self._reduced,
        ):
            with suppress(Exception):
                text = way(value)
                if text:
                    return text
        if isinstance(value, Iterator) and not self.surface.is_own(type(value)):
            return "iter([0, 1, 2, 3])"
        raise Unrenderable

    def call(self, function: str, positional: Any = (), keywords: dict[str, Any] | None = None) -> str:
        """A keyword that cannot be rendered is left out."""
        texts = [self.render(value) for value in positional]
        for name, value in (keywords or {}).items():
            with suppress(Unrenderable):
                if name.isidentifier():
                    texts.append(f"{name}={self.render(value)}")
        return f"{function}({', '.join(texts)})"

    def _collection(self, value: Any) -> str:
        if type(value) is dict:
            pairs = list(value.items())[:MOST_ITEMS]
            return "{" + ", ".join(f"{self.render(key)}: {self.render(item)}" for key, item in pairs) + "}"
        texts = [self.render(item) for _, item in zip(range(MOST_ITEMS), value)]
        if type(value) is list:
            return f"[{', '.join(texts)}]"
        if type(value) is tuple:
            return f"({', '.join(texts)}{',' if len(texts) == 1 else ''})"
        members = "{" + ", ".join(sorted(texts)) + "}" if texts else "set()"
        return members if type(value) is set else f"frozenset({members})"

    def _named(self, value: Any) -> str:
        if isinstance(value, ModuleType):
            package, _, name = value.__name__.rpartition(".")
            return self._imported(f"from {package} import {name}" if package else f"import {name}", name)
        if isinstance(value, Enum):
            return f"{self.render(type(value))}.{value.name}" if value.name.isidentifier() else ""
        if id(value) in self.surface.exports:
            export = self.surface.exports[id(value)]
            return self._imported(export.statement, export.name)
        owner = getattr(value, "__objclass__", None) or getattr(value, "__self__", None)
        if inspect.isroutine(value) and owner is not None and not isinstance(owner, ModuleType):
            is_test = isinstance(value, MethodType) and not self.surface.is_own(type(owner))
            return "" if is_test and not isinstance(owner, type) else f"({self.render(owner)}).{value.__name__}"
        return self._importable(value)

    def _importable(self, value: Any) -> str:
        first, *rest = value.__qualname__.split(".")
        if self.sources.is_test(sys.modules[value.__module__]):
            return ""
        for module in (value.__module__.lstrip("_").partition(".")[0], value.__module__):
            found = getattr(sys.modules.get(module), first, None)
            for name in rest:
                found = getattr(found, name, None)
            if found is value:
                top = getattr(sys.modules[module], first)
                if module != "builtins" and id(top) not in self.surface.exports:
                    self.needs[f"from {module} import {first}"] = None
                return ".".join([self.render(top) if id(top) in self.surface.exports else first, *rest])
        return ""

    def _imported(self, statement: str, name: str) -> str:
        self.needs[statement] = None
        return name

    def _defined_in_test(self, value: Any) -> str:
        """A lambda is written in place. A function or a class joins `needs`, after all that it uses."""
        node, scope = self.sources.definition(value) if isinstance(value, (FunctionType, type)) else (None, {})
        if node is None:
            return ""
        if isinstance(node, ast.Lambda):
            texts = {name: self.render(scope[name]) for name in free_names(node) if name in scope}
            return ast.unparse(_Substitution(texts).visit(copy.deepcopy(node)))
        name: str = node.name
        if name not in self._defined:
            self._defined.add(name)
            try:
                self._define(value, node, scope)
            except Unrenderable:
                self._defined.remove(name)
                raise
        return name

    def _define(self, value: Any, node: Any, scope: dict[str, Any]) -> None:
        if isinstance(value, type) and not all(isinstance(base, ast.Name) for base in node.bases):
            node = copy.copy(node)
            node.bases = [ast.Name(base.__name__, ast.Load()) for base in value.__bases__]
        for used in free_names(node):
            if used in scope and used not in self._defined:
                self._bind(used, scope[used])
        attributes = {} if isinstance(value, type) else vars(value)
        texts = {name: self.render(each) for name, each in attributes.items() if not name.startswith("_")}
        self.needs[ast.unparse(node)] = None
        self.needs.update({f"{node.name}.{name} = {text}": None for name, text in texts.items()})

    def _bind(self, name: str, value: Any) -> None:
        text = self.render(value)
        if "__made" in text:
            raise Unrenderable
        if text != name:
            self.needs[f"{name} = {text}"] = None

    def _part_of_made(self, value: Any) -> str:
        """An attribute or an item of something that a recent call returned."""
        if not self.surface.is_own(type(value)):
            return ""
        for _, (whole, placeholder) in zip(range(12), reversed(self.made.values())):
            for route, part in _parts(whole):
                for further, inner in (("", part), *_parts(part)):
                    if inner is value:
                        return placeholder + route + further
        return ""

    def _standard(self, value: Any) -> str:
        kind = type(value)
        if kind in (io.StringIO, io.BytesIO):
            return self.call(self.render(kind), [value.getvalue()])
        if isinstance(value, io.IOBase) and isinstance(getattr(value, "name", None), str):
            with open(value.name, "rb") as file:  # type: ignore[attr-defined]
                content = file.read(LONGEST_TEXT)
            return self.render(
                io.StringIO(content.decode()) if isinstance(value, io.TextIOBase) else io.BytesIO(content)
            )
        if kind is partial:
            return self.call(self.render(kind), [value.func, *value.args], value.keywords)
        if kind.__module__ == "numpy" and hasattr(value, "tolist") and value.size <= MOST_VALUES // 2:
            array = self.call(
                self._imported("import numpy", "numpy.array"), [value.tolist()], {"dtype": str(value.dtype)}
            )
            return array if kind.__name__ == "ndarray" else f"{array}[()]"
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return self.call(self.render(kind), value)
        if isinstance(value, os.PathLike) and kind.__module__.startswith("pathlib"):
            return self.call(self._imported("from pathlib import Path", "Path"), [str(value)])
        if inspect.isgenerator(value) and inspect.getgeneratorstate(value) == "GEN_CREATED":
            entry = self.surface.entries[id(value.gi_code)][0]
            return self.call(self.render(entry.outer), *arguments(entry.function, inspect.getgeneratorlocals(value)))
        if kind is object or (self.sources.is_test(sys.modules[kind.__module__]) and kind.__init__ is object.__init__):
            return self.call(self.render(kind))
        return ""

    def _by_repr(self, value: Any) -> str:
        """Where the repr is a call that gives the same repr again. Angle brackets around it are dropped."""
        kind, shown = type(value), repr(value)
        text = shown[1:-1] if shown.startswith("<") else shown
        module = kind.__module__.partition(".")[0]
        scope = {**vars(builtins), module: sys.modules[module], kind.__name__: kind}
        if len(text) > LONGEST_TEXT or not text.startswith((f"{kind.__name__}(", f"{module}.")):
            return ""
        if repr(eval(text, dict(scope))) != shown:
            return ""
        tree = ast.parse(text, mode="eval")
        return ast.unparse(_Substitution({name: self.render(scope[name]) for name in free_names(tree)}).visit(tree))

    def _reduced(self, value: Any) -> str:
        """By the protocol of pickle, for the iterators and containers of the standard library."""
        kind = type(value)
        if kind.__module__ not in ("builtins", "itertools", "collections", "operator"):
            bases = [base for base in (dict, list, tuple, set, str, int) if isinstance(value, base)]
            return self.call(self.render(kind), [bases[0](value)]) if bases else ""
        if kind.__name__.startswith("User"):
            return self.call(self.render(kind), [value.data])
        if kind.__name__ in ("dict_keys", "dict_values", "dict_items"):
            return self.render(list(value))
        function, given, *state = value.__reduce__()
        if function is iter and state and isinstance(state[0], int):
            given = (given[0][state[0] :],)
        if isinstance(value, dict):
            given = (*given, dict(value))
        return self.call(self.render(function), given) if given else ""


def arguments(function: FunctionType, values: Any) -> tuple[list[Any], dict[str, Any]]:
    """How a caller would have given a frame these local `values`: options by keyword, and no defaults."""
    code = function.__code__
    names = code.co_varnames[: code.co_argcount]
    keyword_only = code.co_varnames[code.co_argcount : code.co_argcount + code.co_kwonlyargcount]
    others = list(code.co_varnames[code.co_argcount + code.co_kwonlyargcount :])
    rest = values[others.pop(0)] if code.co_flags & inspect.CO_VARARGS else ()
    more = values[others.pop(0)] if code.co_flags & inspect.CO_VARKEYWORDS else {}
    defaults = {**dict(zip(reversed(names), reversed(function.__defaults__ or ()))), **(function.__kwdefaults__ or {})}
    count = len(names) if rest else max(code.co_posonlyargcount, sum(name not in defaults for name in names))
    first = int(names[:1] in (("self",), ("cls",)))
    if count == first < len(names) and values[names[first]] is not defaults[names[first]]:
        count += 1
    options = [name for name in (*names[count:], *keyword_only) if values[name] is not defaults.get(name, defaults)]
    positional = [*(values[name] for name in names[:count]), *rest]
    return positional, {**{name: values[name] for name in options}, **more}


def _parts(whole: Any) -> list[tuple[str, Any]]:
    if type(whole) in (list, tuple):
        return [(f"[{at}]", item) for at, item in enumerate(whole[:MOST_ITEMS])]
    attributes = getattr(whole, "__dict__", {}) if not isinstance(whole, (type, FunctionType)) else {}
    return [(f".{name}", part) for name, part in attributes.items() if not name.startswith("_")]


class _Substitution(ast.NodeTransformer):
    def __init__(self, texts: dict[str, str]) -> None:
        self.texts = texts

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.parse(self.texts[node.id], mode="eval").body if node.id in self.texts else node
