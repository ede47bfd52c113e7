"""What the package offers, as plain data: signatures and classes, and the tables that the code in focus reads."""

from __future__ import annotations

import inspect
import re
from contextlib import suppress
from enum import Enum
from itertools import islice
from types import CodeType, FrameType
from typing import Any

from .importing import relative
from .rendering import Renderer, Unrenderable
from .sources import Sources
from .surface import Surface, accessors, codes_of

MOST_ENTRIES = 60  # Of one table.


class Tables:
    """The strings, numbers and regular expressions in the globals and attributes that some code names."""

    def __init__(self) -> None:
        self.constants: dict[Any, None] = {}
        self.patterns: dict[str, int] = {}

    def read(self, frame: FrameType) -> None:
        receiver = frame.f_locals.get("self")
        for name in _names(frame.f_code):
            self._add(frame.f_globals.get(name), 3)
            self._add(inspect.getattr_static(receiver, name, None), 3)

    def _add(self, value: Any, depth: int) -> None:
        if isinstance(value, re.Pattern):
            text = value.pattern
            self.patterns[text if isinstance(text, str) else text.decode("latin-1")] = value.flags
        elif (type(value) is str and len(value) < 100) or (type(value) in (int, float) and abs(value) < 1e40):
            self.constants[value] = None
        elif depth and isinstance(value, (dict, list, tuple, set, frozenset)):
            items = value.items() if isinstance(value, dict) else value
            for item in islice(items, 0, None, 1 + len(value) // (MOST_ENTRIES if depth == 3 else 8)):
                self._add(item, depth - 1)


def survey(surface: Surface, sources: Sources) -> dict[str, Any]:
    functions, classes = [], []
    for export in list(surface.exports.values()):
        value = export.value
        with suppress(Exception):
            if callable(value):
                functions.append({"name": export.name, "need": export.statement, **_signature(value, surface, sources)})
        with suppress(Exception):
            if isinstance(value, type):
                classes.append(_class(value, surface, sources))
    return {"functions": functions, "classes": classes}


def _class(cls: type, surface: Surface, sources: Sources) -> dict[str, Any]:
    """With its own members, and those that it inherits from outside the package."""
    members = []
    for owner in [cls, *(base for base in cls.__mro__[1:-1] if not surface.is_own(base))]:
        for name, member in vars(owner).items():
            for kind, function in accessors(member):
                with suppress(TypeError, ValueError):
                    described = _signature(function, surface, sources, skipped=int(kind != "static"))
                    members.append({"name": name, "kind": kind, **described})
    bases = [base.__name__ for base in cls.__mro__ if base is cls or surface.is_own(base)]
    choices = list(cls.__members__) if issubclass(cls, Enum) else []
    need = surface.exports[id(cls)].statement
    return {"name": cls.__name__, "need": need, "bases": bases, "members": members, "choices": choices}


def _signature(value: Any, surface: Surface, sources: Sources, skipped: int = 0) -> dict[str, Any]:
    parameters = []
    for each in list(inspect.signature(value).parameters.values())[skipped:]:
        renderer, default = Renderer(surface, sources, {}), ""
        if each.default is not each.empty:
            default = "None"
            with suppress(Unrenderable):
                text = renderer.render(each.default) if type(each.default) is not object else "None"
                default = "\n".join([*renderer.needs, text])
        hint = each.annotation
        hint = "" if hint is each.empty else hint if isinstance(hint, str) else inspect.formatannotation(hint)
        parameters.append([each.name, each.kind.name, default, hint])
    codes = codes_of(value.__init__ if isinstance(value, type) else value)  # type: ignore[misc]
    place = [relative(codes[-1].co_filename), codes[-1].co_firstlineno] if codes else ["", 0]
    return {"parameters": parameters, "place": place}


def _names(code: CodeType) -> list[str]:
    return [*code.co_names, *(name for each in code.co_consts if isinstance(each, CodeType) for name in _names(each))]
