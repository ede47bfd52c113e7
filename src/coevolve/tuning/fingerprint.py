"""What a function given from Python depends on: its code, and the values that it closes over or finds in its module."""

import dis
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from coevolve.core.identity import Json, content_id

# A look at values goes this deep, and at this many items of each container. It must stay quick beside a large corpus.
DEPTH, ITEMS = 3, 20
SCALARS = (str, bytes, int, float, type(None), PurePath)


def fingerprint_of(function: Callable[..., Any]) -> str:
    """Follows its code, that of the functions in its module which it uses, and the constants that they read."""
    return content_id(Fingerprinter(state=False).at(function, DEPTH))


def state_of(function: Callable[..., Any]) -> str:
    """Also follows the lists, mappings and objects that it can change."""
    return content_id(Fingerprinter(state=True).at(function, DEPTH))


class Fingerprinter:
    def __init__(self, *, state: bool) -> None:
        self._state = state
        self._seen: set[int] = set()
        self._modules: set[str] = set()

    def at(self, value: Any, depth: int) -> Json:
        if isinstance(value, SCALARS):
            return repr(value)
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, partial):
            return [self.at(part, depth) for part in (value.func, value.args, *value.keywords.items())]
        if isinstance(value, MethodType):
            return [self.at(value.__func__, depth), self._held(value.__self__, depth)]
        if isinstance(value, ModuleType | type):
            return value.__name__
        call = type(value).__call__ if callable(value) else None
        return [self._function(call) if isinstance(call, FunctionType) else None, self._held(value, depth)]

    def _held(self, value: Any, depth: int) -> Json:
        if not depth or not (self._state or isinstance(value, tuple)):
            return type(value).__name__
        if isinstance(value, set | frozenset):
            return len(value)
        if isinstance(value, dict):
            return [len(value), *(self.at(each, depth - 1) for each in islice(list(value.values()), ITEMS))]
        if isinstance(value, list | tuple | deque):
            return [len(value), *(self.at(each, depth - 1) for each in islice(list(value), ITEMS))]
        return self._held(getattr(value, "__dict__", None) or (), depth)

    def _function(self, function: FunctionType) -> Json:
        # Functions of a library count by name. The first one met, and what it wraps, are the user's.
        if not self._seen:
            self._modules = {function.__module__}
        if id(function) in self._seen or function.__module__ not in self._modules:
            return function.__qualname__
        self._seen.add(id(function))
        steps = [step for code in _nested(function.__code__) for step in dis.get_instructions(code)]
        values = {s.argval: function.__globals__.get(s.argval) for s in steps if s.opname == "LOAD_GLOBAL"}
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):
                values[name] = cell.cell_contents
        changed = set() if self._state else {s.argval for s in steps if s.opname in ("STORE_GLOBAL", "STORE_DEREF")}
        read = {name: self.at(value, DEPTH) for name, value in values.items() if name not in changed}
        defaults = (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
        return [[(step.opname, _operand(step.argval)) for step in steps], read, self.at(defaults, DEPTH)]


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _operand(value: Any) -> str:
    """Without what differs between processes: addresses, and the order of a set."""
    if isinstance(value, CodeType):
        return value.co_name
    return repr(sorted(map(repr, value)) if isinstance(value, frozenset) else value)
