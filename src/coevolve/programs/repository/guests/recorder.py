"""Watching code run, and writing down each call that enters the package from outside."""

from __future__ import annotations

import builtins
import inspect
import keyword
import re
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import CodeType, FrameType, FunctionType
from typing import Any

from .importing import relative
from .rendering import Renderer, Unrenderable, arguments
from .sources import Sources
from .surface import Entry, Surface
from .survey import Tables
from .syntax import TEMPLATES

MOST_STEPS = 80  # Of one test: a loop over a table shows little new after that.
MOST_INNER_CALLS = 150  # Of each function in focus, from within the package.
LONGEST_SEQUENCE = 10
_PLACEHOLDER = re.compile(r"__made(\d+)__")
_SUSPENDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_OUTSIDE, _BORROWED, _OWN, _FOCUS = range(4)


class Step:
    """One call. Its text has a placeholder for each earlier step whose result it uses."""

    def __init__(self, number: int, text: str, needs: list[str]) -> None:
        self.number, self.text, self.needs = number, text, needs
        self.uses = [int(found) for found in _PLACEHOLDER.findall(text)]
        self.kind, self.reaches = "value", False


class Recorder:
    """`focus` has the lines of the code in focus, by path. `cases` has each script, its origin, and whether it
    entered that code."""

    def __init__(self, surface: Surface, sources: Sources, focus: dict[str, list[int]]) -> None:
        self.surface, self.sources = surface, sources
        self.focus = {path: frozenset(lines) for path, lines in focus.items()}
        self.cases: dict[str, tuple[str, bool]] = {}
        self.tables = Tables()
        self.reached = False
        self._steps: list[Step] = []
        self._first = 0
        self._made: dict[int, tuple[Any, str]] = {}
        self._codes: dict[int, tuple[int, CodeType]] = {}
        self._inside: FrameType | None = None
        self._inner_calls: Counter[int] = Counter()
        self._latest: Step | None = None

    @contextmanager
    def watching(self) -> Iterator[None]:
        before, self._inside = sys.gettrace(), None
        sys.settrace(self._enter)
        try:
            yield
        finally:
            sys.settrace(before)

    def finish(self, origin: str) -> None:
        """Turn the calls since the last `finish` into cases: each alone, and those on one object in sequence."""
        steps = self._steps[self._first :]
        groups: dict[int, list[Step]] = {}
        for step in steps:
            self._keep([step], origin)
            joined = {id(groups[used]): groups[used] for used in step.uses if used in groups}
            group = [each for members in joined.values() for each in members] + [step]
            groups.update(dict.fromkeys([*step.uses, *(each.number for each in group)], group))
        for group in {id(group): group for group in groups.values()}.values():
            ordered = sorted(group, key=lambda step: step.number)
            for start in range(0, len(ordered), LONGEST_SEQUENCE):
                self._keep(ordered[start : start + LONGEST_SEQUENCE], origin)
        self._first, self._latest, self.reached = len(self._steps), None, False

    def _enter(self, frame: FrameType, event: str, argument: Any) -> Any:
        known = self._codes.get(id(frame.f_code))
        role = known[0] if known else self._classify(frame.f_code)
        if role == _OUTSIDE or (self._inside is not None and role != _FOCUS):
            return None
        follow = None
        with suppress(Exception):
            follow = self._arrive(frame, role)
        if role == _FOCUS:
            self.reached = True
            if self._latest:
                self._latest.reaches = True
        return follow

    def _classify(self, code: CodeType) -> int:
        """Borrowed code is an entry that lies elsewhere: an inherited method, or a dataclass's `__init__`."""
        path, role = relative(code.co_filename), _OUTSIDE
        if path in self.surface.sources:
            in_focus = code.co_firstlineno in self.focus.get(path, ()) and code.co_name != "<module>"
            role = _FOCUS if in_focus else _OWN
        elif id(code) in self.surface.entries or (
            code.co_name == "__init__" and self.sources.is_test_file(code.co_filename)
        ):
            role = _BORROWED
        self._codes[id(code)] = role, code
        return role

    def _arrive(self, frame: FrameType, role: int) -> Any:
        code = frame.f_code
        resumed = code.co_flags & _SUSPENDS and frame.f_lineno != code.co_firstlineno
        if role == _FOCUS and not resumed and self._inner_calls[id(code)] < MOST_INNER_CALLS:
            self._inner_calls[id(code)] += 1
            if self._inner_calls[id(code)] == 1:
                self.tables.read(frame)
            if self._inside is not None and (entry := self._entry(frame)):
                with suppress(Unrenderable):
                    self._record(frame, entry)[0].reaches = True
        if self._inside is not None:
            return None
        step = made = None
        if not resumed and code.co_name[0] != "<" and len(self._steps) - self._first < MOST_STEPS:
            entry = self._entry(frame)
            if entry is None:
                return None
            with suppress(Unrenderable):
                step, made = self._record(frame, entry)
                self._latest = step
        if role == _BORROWED and step is None:
            return None
        self._inside, frame.f_trace_lines = frame, False
        return self._follower(step, made)

    def _follower(self, step: Step | None, made: Any) -> Any:
        def follow(frame: FrameType, event: str, value: Any) -> Any:
            if event == "return":
                self._inside = None
                if step and not frame.f_code.co_flags & _SUSPENDS:
                    with suppress(Exception):
                        self._remember(step, value if made is None else made)
                elif frame.f_code.co_name == "<module>":
                    self.surface.refresh()
            return follow

        return follow

    def _entry(self, frame: FrameType) -> Entry | None:
        """Functions that one decorator wraps share their code, and are told apart by their closures."""
        code, values = frame.f_code, frame.f_locals
        if id(code) not in self.surface.entries and code.co_argcount and code.co_varnames[0] == "self":
            self.surface.add_class(type(values["self"]))
        entries: list[Entry] = self.surface.entries.get(id(code), [])
        for entry in entries[::-1]:
            cells = zip(code.co_freevars, entry.function.__closure__ or ())
            with suppress(ValueError):
                if all(values.get(name) is cell.cell_contents for name, cell in cells):
                    return entry
        return None

    def _record(self, frame: FrameType, entry: Entry) -> tuple[Step, Any]:
        """The step, and the object that it makes, where that is known before it returns."""
        renderer = Renderer(self.surface, self.sources, self._made)
        given, options = arguments(entry.function, frame.f_locals)
        made = given[0] if entry.name == "__init__" else None
        if made is not None and id(made) in self._made:
            raise Unrenderable
        step = Step(len(self._steps), _source(renderer, entry, given, options), list(renderer.needs))
        self._steps.append(step)
        return step, made

    def _remember(self, step: Step, value: Any) -> None:
        kind = type(value)
        if kind in (list, tuple):
            is_object = any(self.surface.is_own(type(item)) for item in value[:20])
        else:
            is_defined_here = self.surface.is_own(kind) or self.sources.is_test(sys.modules[kind.__module__])
            is_object = is_defined_here or kind is FunctionType or isinstance(value, Iterator)
        if is_object and id(value) not in self._made and id(value) not in self.surface.exports:
            self._made[id(value)], step.kind = (value, f"__made{step.number}__"), kind.__name__
            if kind is FunctionType:
                self.surface.add_function(value)

    def _keep(self, chosen: list[Step], origin: str) -> None:
        steps: dict[int, Step] = {}
        wanted = [step.number for step in chosen]
        while wanted and len(steps) < 3 * LONGEST_SEQUENCE:
            number = wanted.pop()
            if number not in steps:
                steps[number] = self._steps[number]
                wanted += steps[number].uses
        if not wanted:
            text = _script([steps[number] for number in sorted(steps)])
            origin, reaches = self.cases.get(text, (origin, False))
            self.cases[text] = origin, reaches or any(step.reaches for step in steps.values())


def _source(renderer: Renderer, entry: Entry, given: list[Any], options: dict[str, Any]) -> str:
    if entry.kind == "function":
        return renderer.call(renderer.render(entry.outer), given, options)
    if entry.name in ("__init__", "__new__"):
        cls = type(given[0]) if entry.name == "__init__" else given[0]
        return renderer.call(renderer.render(cls), given[1:], options)
    if entry.kind == "static":
        return renderer.call(f"{renderer.render(entry.owner)}.{entry.name}", given, options)
    if entry.name in TEMPLATES:
        return TEMPLATES[entry.name].format(*map(renderer.render, given[: 1 if entry.name == "__exit__" else None]))
    receiver = renderer.render(given[0])
    if entry.name == "__call__":
        return renderer.call(receiver, given[1:], options)
    if entry.name.startswith("__") and entry.name.endswith("__"):
        raise Unrenderable
    if entry.kind in ("get", "set"):
        return " = ".join([f"{receiver}.{entry.name}", *map(renderer.render, given[1:])])
    return renderer.call(f"{receiver}.{entry.name}", given[1:], options)


def _script(steps: list[Step]) -> str:
    """A result that a later step uses is named after its type."""
    needs = list(dict.fromkeys(need for step in steps for need in step.needs))
    used = {number for step in steps for number in step.uses}
    taken = {*re.findall(r"\w+", " ".join(needs)), *vars(builtins), *keyword.kwlist}
    names = {}
    for step in steps:
        if step.number in used:
            stem = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|\W", "_", step.kind).strip("_").lower() or "value"
            names[step.number] = next(name for name in _numbered(stem) if name not in taken)
            taken.add(names[step.number])
    lines = [f"{names[step.number]} = {step.text}" if step.number in names else step.text for step in steps]
    # The preamble ends with its last import or definition.
    return "\n".join([*needs, _PLACEHOLDER.sub(lambda found: names[int(found[1])], "\n".join(lines))])


def _numbered(stem: str) -> list[str]:
    return [stem, *(f"{stem}{number}" for number in range(2, 4 * LONGEST_SEQUENCE))]
