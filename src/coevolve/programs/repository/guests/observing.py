"""Running one script, and reporting what each step gave and which lines ran."""

from __future__ import annotations

import io
import os
import random
import signal
import sys
import warnings
import zlib
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache
from time import process_time
from types import CodeType, CoroutineType, FrameType
from typing import Any

from .describing import describe
from .importing import ROOT

LINE_BITS, TICKS = 20, 3
_SCALARS = frozenset({type(None), bool, int, float, str, bytes})


class OutOfTime(BaseException):
    """Not an Exception, so that ordinary handlers let it through."""


class Tracer:
    """An arc is one integer: the file's number, the line left, and the line entered. Line 0 is outside the function.
    `returned` sums up what the changed functions gave back, so that a difference shows before a caller can see it."""

    def __init__(self, files: list[tuple[str, list[int], list[int]]]) -> None:
        self.files = {
            os.path.join(ROOT, path): (number << 2 * LINE_BITS, frozenset(lines), frozenset(focus))
            for number, (path, lines, focus) in enumerate(files)
        }
        self.arcs: set[int] = set()
        self.returned = 0

    def enter(self, frame: FrameType, event: str, argument: Any) -> Any:
        code = frame.f_code
        watched = self.files.get(code.co_filename)
        if watched is None or code.co_firstlineno not in watched[1]:
            return None
        file, add = watched[0], self.arcs.add
        in_focus, last = code.co_firstlineno in watched[2] and code.co_name[0] != "<", file

        def follow(frame: FrameType, event: str, argument: Any) -> Any:
            nonlocal last
            if event == "line":
                line = frame.f_lineno or 0
                add(last | line)
                last = file | line << LINE_BITS
            elif event == "return":
                add(last)
                if in_focus:
                    self.returned = zlib.crc32(_summary(argument).encode(errors="replace"), self.returned)
            return follow

        return follow


class Observer:
    """It takes over the process's timers, standard output and warnings."""

    def __init__(self, tracer: Tracer, ignored: Collection[str], seconds: float, items: int) -> None:
        self.tracer, self.ignored, self.seconds, self.items = tracer, ignored, seconds, items
        self.trace = tracer.enter if tracer.files else None
        self.running = self.late = False
        self.warned: set[str] = set()
        sys.stdout = self.printed = io.StringIO()
        warnings.simplefilter("always")
        warnings.simplefilter("ignore", ResourceWarning)  # It comes whenever the garbage is collected.
        warnings.showwarning = lambda _, category, *place: self.warned.add(category.__name__)
        self.ticks, self.clock = {signal.SIGPROF: 0, signal.SIGALRM: 0}, process_time()
        for number, timer, limit in (
            (signal.SIGPROF, signal.ITIMER_PROF, seconds),
            (signal.SIGALRM, signal.ITIMER_REAL, 20 * seconds + 1),
        ):
            signal.signal(number, self._tick)
            signal.setitimer(timer, limit / TICKS, limit / TICKS)
        self._tick(signal.SIGPROF, None)

    def observe(self, preamble: str, steps: list[tuple[str, str, bool]], seed: int) -> list[Any]:
        """The outcomes, or None if it passed a limit; the type of each step's value; arcs; `returned`; microseconds."""
        tracer, types, outcomes = self.tracer, [""] * len(steps), None
        tracer.arcs, tracer.returned, self.late = set(), 0, False
        self.ticks = dict.fromkeys(self.ticks, 0)
        random.seed(seed)
        if "numpy.random" in sys.modules:
            sys.modules["numpy.random"].seed(seed)
        with suppress(OutOfTime, MemoryError):
            try:
                self.running = True
                outcomes = self._outcomes(preamble, steps, types)
            finally:
                self.running = False
        sys.settrace(None)
        began, self.clock = self.clock, process_time()
        microseconds = int((self.clock - began) * 1e6)
        return [None if self.late else outcomes, types, list(tracer.arcs), tracer.returned, microseconds]

    def _outcomes(self, preamble: str, steps: list[tuple[str, str, bool]], types: list[str]) -> list[str]:
        names: dict[str, Any] = {"__name__": "script"}
        # What an import prints or warns of depends on whether it is the first.
        outcomes = [self._outcome(_run, preamble, names).partition("\n")[0]]
        stopped = outcomes[0] != "None"
        for at, (target, source, is_statement) in enumerate(steps):
            if stopped:
                outcomes.append("")
            elif is_statement:
                outcomes.append(self._outcome(self._traced, _run, source, names))
            else:
                outcomes.append(self._outcome(self._evaluate, target, source, names, types, at))
                stopped = bool(target) and outcomes[-1].startswith("raises ")
        for target in dict.fromkeys(target for target, _, _ in steps if target):
            outcomes.append(self._outcome(self._described, names[target]) if target in names else "")
        return outcomes

    def _evaluate(self, target: str, source: str, names: dict[str, Any], types: list[str], at: int) -> str:
        """A value that gets a name is described at the end only, since describing it might change it."""
        value = self._traced(eval, _compiled(source, "eval"), names)
        if type(value) is CoroutineType:
            import asyncio

            value = self._traced(asyncio.run, value)
            types[at] = "coroutine "
        types[at] += type(value).__name__
        if not target:
            return self._described(value)
        names[target] = value
        return "<a value>"

    def _described(self, value: Any) -> str:
        """Only a value that is not plain data can run the package's code as it is looked at."""
        kind = type(value)
        if kind in _SCALARS or (kind in (list, tuple) and _SCALARS.issuperset(map(type, value))):
            return describe(value)
        return str(self._traced(describe, value, self.ignored, self.items))

    def _traced(self, action: Any, *arguments: Any) -> Any:
        """Tracing slows all code, so it is on for as little as can be."""
        sys.settrace(self.trace)
        try:
            return action(*arguments)
        finally:
            sys.settrace(None)

    def _outcome(self, action: Any, *arguments: Any) -> str:
        try:
            text = str(action(*arguments))
        except (OutOfTime, MemoryError):
            raise
        except BaseException as error:
            text = f"raises {type(error).__name__}: {_message(error)}"
        return (text.replace("\n", "\\n") + self._effects()).replace(ROOT, ".")

    def _effects(self) -> str:
        if not self.warned and sys.stdout is self.printed and not self.printed.closed and not self.printed.tell():
            return ""
        effects = f"\nwarns {sorted(self.warned)}" if self.warned else ""
        self.warned.clear()
        if self.printed.closed or self.printed.tell() or sys.stdout is not self.printed:
            effects += "" if self.printed.closed else f"\nprints {describe(self.printed.getvalue())}"
            sys.stdout = self.printed = io.StringIO()
        return effects

    def _tick(self, number: Any, frame: FrameType | None) -> None:
        """Timers that tick through a whole batch cost less than timers set for each script."""
        # Compiled code may never let this handler run. Then this timer is not put off, and ends the process.
        signal.setitimer(signal.ITIMER_VIRTUAL, 2 * self.seconds + 0.1)
        # A pattern is compiled once in a process. If the limit cut that short, every script would start it again.
        is_compiling = frame is not None and str(frame.f_globals.get("__name__")).startswith(("re._", "sre_"))
        self.ticks[number] += number == signal.SIGALRM or not is_compiling
        if self.running and self.ticks[number] > TICKS:
            self.late = True
            raise OutOfTime


def _run(source: str, names: dict[str, Any]) -> None:
    exec(_compiled(source, "exec"), names)


@lru_cache(maxsize=4096)
def _compiled(source: str, mode: str) -> CodeType:
    code: CodeType = compile(source, "<script>", mode, dont_inherit=True)
    return code


def _message(error: BaseException) -> str:
    try:
        return "" if isinstance(error, RecursionError) else describe(str(error)[:300])[1:-1]
    except Exception:
        return ""


def _summary(value: Any) -> str:
    """It runs none of the package's code, and so changes nothing."""
    kind = type(value)
    if kind in (list, tuple):
        return str([_summary(item) if type(item) in _SCALARS else "" for item in value[:12]])
    return (hex(value) if kind is int else repr(value)) if kind in _SCALARS else kind.__name__
