"""Runs inside the sandbox, as source, after `comparison`: tries many edits of one program, each in about 0.2 ms.

Its answers only choose what to propose. A proposal is then judged like any other, in a process of its own.
"""

import io
import pickle
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING, Any

from coevolve.sandbox.observation import invoke, observe

if TYPE_CHECKING:
    from coevolve.mutators.comparison import differing_effect, same

SECONDS = 0.02  # For work that no count of lines sees, such as a huge power.
TIMEOUT_STEPS = 100_000  # What running out of time is charged as.
LOADING_STEPS = 1_000_000
FAILING_TRIED = 3  # An edit that mends none of the cheapest failing cases is not tried on the others.
BROKEN = 3  # An edit that breaks more passing cases than this, and than it mends, is given up.
FILE = "<edited>"

Splices = Sequence[tuple[int, int, str]]
Answer = tuple[str | None, Any, Any]  # The name of what was raised, the value, and the effects where they count.


class OutOfSteps(BaseException):
    """Not an Exception, so that the code under test does not catch it by accident."""


class Silence(io.StringIO):
    def write(self, text: str) -> int:
        return len(text)


class Validator:
    """`spans` are those of the top-level functions. A case is its arguments, the right answer, whether to compare
    loosely, the tolerances of floats, and the lines that it may run. An iterator is drained of at most `items`."""

    def __init__(
        self, source: str, spans: Sequence[tuple[int, int]], function: str, cases: Sequence[Any], items: int
    ) -> None:
        self.items = items
        self.source, self.spans, self.function, self.cases = source, spans, function, cases
        self.packed = [pickle.dumps(case[0]) for case in cases]  # Only a quick deep copy: it never leaves here.
        self.spent = 0
        self.module: dict[str, Any] = {"__name__": "program"}
        exec(compile(source, FILE, "exec"), self.module)
        self.before = [self.answer(self.module[function], at) for at in range(len(cases))]

    def mend(self, edits: Sequence[Splices], failing: int, steps: int) -> list[int | None]:
        """For each edit, a bit for every case that it passes; or None where it is no step toward a repair.

        The first `failing` cases are those that the program fails. Ends early once `steps` lines have run.
        """
        return list(self.each(edits, steps, lambda function: self.passes(function, failing)))

    def vary(self, edits: Sequence[Splices], steps: int) -> int | None:
        """The place of the first edit that answers every case, and some case differently."""

        def differs(function: Callable[..., Any]) -> bool:
            changed = False
            for at in range(len(self.cases)):
                answer = self.answer(function, at)
                if answer[0]:
                    return False
                changed = changed or not self.unchanged(answer, at)
            return changed

        return next((at for at, found in enumerate(self.each(edits, steps, differs)) if found), None)

    def race(self, edits: Sequence[Splices], steps: int) -> list[float | None]:
        """For each edit that passes every case, its CPU time. Each is loaded anew, so that no cache is warm."""
        right = list(self.each(edits, steps, self.passes_all))
        return [min(self.lap(edit) for _ in range(2)) if ok else None for edit, ok in zip(edits, right, strict=False)]

    def lap(self, splices: Splices) -> float:
        with self.edited(splices) as function:
            start = time.perf_counter()
            for at in range(len(self.cases)) if function else ():
                self.answer(function, at, counted=False)
            return time.perf_counter() - start

    def each(self, edits: Sequence[Splices], steps: int, test: Callable[[Any], Any]) -> Iterator[Any]:
        for splices in edits:
            if self.spent > steps:
                return
            with self.edited(splices) as function:
                found = test(function) if function else None
            yield found

    def passes_all(self, function: Callable[..., Any]) -> bool:
        return all(self.is_right(self.answer(function, at), at) for at in range(len(self.cases)))

    def passes(self, function: Callable[..., Any], failing: int) -> int | None:
        # A failing case can be dear, as when it runs out of steps, so one cheap passing case goes first.
        dear = self.cases[0][4] > 10 * self.cases[-1][4] and failing < len(self.cases)
        if dear and not self.is_right(self.answer(function, failing), failing):
            return None
        passed, changed = 0, False
        for at in range(failing):
            if at == FAILING_TRIED and not passed:
                break
            answer = self.answer(function, at)
            if answer[0] == "overrun" and not passed:
                return None
            passed |= self.is_right(answer, at) << at
            changed = changed or not (answer[0] or self.unchanged(answer, at))
        if not passed and not changed:
            return None
        spare = max(BROKEN, passed.bit_count()) if passed else 0
        for at in range(failing, len(self.cases)):
            if self.is_right(self.answer(function, at), at):
                passed |= 1 << at
            elif (spare := spare - 1) < 0:
                return None
        return passed

    def is_right(self, answer: Answer, at: int) -> bool:
        args, expected, loose, slack, _ = self.cases[at]
        return alike(answer, expected, args, loose, slack)

    def unchanged(self, answer: Answer, at: int) -> bool:
        args, (_, _, effects), _, slack, _ = self.cases[at]
        raised, value, before = self.before[at]
        if before and "form" not in effects:
            before = {"after": before.get("after", args)}
        return alike(answer, (raised, value, before), args, False, slack)

    def answer(self, function: Any, at: int, *, counted: bool = True) -> Answer:
        """A call that is not `counted` is only timed, so its effects are left out."""
        args = pickle.loads(self.packed[at])
        _, (_, _, effects), _, _, steps = self.cases[at]

        def call() -> Answer:
            if counted and effects is not None:
                value, error, seen = observe(function, args, self.items)
                return None if error is None else type(error).__name__, value, seen
            value = invoke(function, args)
            return None, list(islice(value, self.items)) if hasattr(value, "__next__") else value, None

        raised, answer = self.bounded(call, steps, counted=counted)
        return answer or (raised, None, None)

    def bounded(self, action: Callable[[], Any], steps: int, *, counted: bool = True) -> tuple[str | None, Any]:
        """The name of what was raised, or None and the value."""
        left = steps

        def count(frame: Any, event: str, argument: Any) -> Any:
            nonlocal left
            left -= event == "line"
            if left < 0:
                raise OutOfSteps
            return count

        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS + steps / 1e6, SECONDS)
            if counted:
                sys.settrace(lambda frame, event, argument: count if frame.f_code.co_filename == FILE else None)
            try:
                return None, action()
            finally:
                sys.settrace(None)
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)
                self.spent += steps - left
        except (OutOfSteps, MemoryError):
            self.spent += TIMEOUT_STEPS * (left >= 0)
            return "overrun", None
        except BaseException as error:
            return type(error).__name__, None

    @contextmanager
    def edited(self, splices: Splices) -> Iterator[Any]:
        """The edited function, or None if it does not load. An edit within one function compiles only that."""
        low, high = min((s[0] for s in splices), default=-1), max((s[1] for s in splices), default=-1)
        span = next(((start, end) for start, end in self.spans if start < low and high <= end), None)
        start, end = span or (0, len(self.source))
        text, module, kept = self.source[start:end], self.module if span else {"__name__": "program"}, dict(self.module)
        for first, last, new in sorted(splices, reverse=True):
            text = text[: first - start] + new + text[last - start :]
        raised, _ = self.bounded(lambda: exec(compile(text, FILE, "exec"), module), LOADING_STEPS)
        yield None if raised else module.get(self.function)
        self.module.update(kept)


def alike(answer: Answer, expected: Answer, args: Sequence[Any], loose: bool, slack: Any) -> bool:
    raises, value, effects = expected
    try:
        if answer[0] != raises or (effects is not None and differing_effect(answer[2], effects, args, slack)):
            return False
        return raises is not None or same(answer[1], value, loose, "form" in (effects or ()), slack)
    except Exception:
        return False


def sift(method: str, subject: Sequence[Any], *args: Any) -> Any:
    def interrupt(number: int, frame: Any) -> None:
        raise OutOfSteps

    signal.signal(signal.SIGVTALRM, interrupt)
    sys.stdout = sys.stderr = Silence()
    return getattr(Validator(*subject), method)(*args)
