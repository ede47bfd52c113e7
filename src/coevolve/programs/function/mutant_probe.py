"""Runs inside the sandbox, as source: which inputs tell a program from its mutants, and from careless readings of them.

Its answers steer the search for inputs; they never judge a program.
"""

import math
import pickle
import re
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from coevolve.sandbox.observation import invoke

SPARE_STEPS = 200  # A mutant that runs three times the program's lines, and this many more, is taken to loop for ever.
SECONDS = 0.05  # For work that no line count sees, such as a huge power.
PATIENCE = 2  # How often one variant may run out of time before it is dropped.


class Overrun(BaseException):
    """Not an Exception, so that the code under test does not catch it by accident."""


def _each(kind: Any, change: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """The change made to every value of that kind, at any depth."""

    def apply(value: Any) -> Any:
        if isinstance(value, kind):
            return change(value)
        if isinstance(value, dict):
            return {apply(key): apply(item) for key, item in value.items()}
        return type(value)(map(apply, value)) if isinstance(value, list | tuple | set) else value

    return apply


def _items(change: Callable[[list[Any]], Any]) -> Callable[[Any], Any]:
    """The change made to the items of a list, or the characters of a string."""

    def apply(value: Any) -> Any:
        if isinstance(value, str):
            return "".join(change(list(value)))
        return type(value)(change(list(value))) if isinstance(value, list | tuple) else value

    return apply


# Each loses something that a hasty author may think does not matter. An input where it does matter exposes that author.
READINGS: dict[str, Callable[[Any], Any]] = {
    "lower case": _each(str, str.lower),
    "upper case": _each(str, str.upper),
    "stripped": _each(str, str.strip),
    "single spaces": _each(str, lambda text: re.sub(" +", " ", text)),
    "any space": _each(str, lambda text: re.sub(r"\s", " ", text)),
    "no spaces": _each(str, lambda text: text.replace(" ", "")),
    "no punctuation": _each(str, lambda text: re.sub(r"[^\w\s]", "", text)),
    "no digits": _each(str, lambda text: re.sub(r"\d", "", text)),
    "padded numbers": _each(str, lambda text: re.sub(r"(?<!\d)\d(?!\d)", r"0\g<0>", text)),
    "unpadded numbers": _each(str, lambda text: re.sub(r"(?<!\d)0+(?=\d)", "", text)),
    "ascii": _each(str, lambda text: text.encode("ascii", "ignore").decode()),
    "unsigned": _each(int | float, abs),
    "truncated": _each(float, math.trunc),
    "rounded": _each(float, lambda number: round(number, 2)),
    "double": _each(int, lambda number: int(float(number)) if abs(number) > 1 else number),
    "bool as int": _each(bool, int),
    "one more": _each(int, lambda number: number + 1),
    "one less": _each(int, lambda number: number - 1),
    "sorted": _items(sorted),
    "reversed": _items(lambda items: items[::-1]),
    "no repeats": _items(lambda items: list(dict.fromkeys(items))),
    "first twice": _items(lambda items: items[:1] + items),
    "last twice": _items(lambda items: items + items[-1:]),
    "no first": _items(lambda items: items[1:]),
    "no last": _items(lambda items: items[:-1]),
    "first four": _items(lambda items: items[:4]),
    "first twenty": _items(lambda items: items[:20]),
    "no zeros": _items(lambda items: [item for item in items if item]),
    "no negatives": _items(lambda items: [item for item in items if item >= 0]),
}

_functions: dict[str, Callable[..., Any]] = {}
_overruns: dict[str, int] = {}


def load(function: str, program: str, mutants: dict[str, str]) -> list[str]:
    """Load each source in a namespace of its own, and name those that loaded."""
    signal.signal(signal.SIGVTALRM, _interrupt)
    for name, source in {"": program, **mutants}.items():
        namespace: dict[str, Any] = {"__name__": "program"}
        with suppress(BaseException):
            signal.setitimer(signal.ITIMER_VIRTUAL, 20 * SECONDS if name else 0)
            exec(compile(source, "<probed>", "exec"), namespace)
            _functions[name] = namespace[function]
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return list(_functions)


def differences(args: tuple[Any, ...], steps: int, readings: bool) -> list[str]:
    """The mutants, and the readings of one argument, that change what the program does with this input."""
    packed = pickle.dumps(args)  # Only a quick deep copy: it never leaves this process.
    allowed = 3 * steps + SPARE_STEPS
    answer = _answer("", "", packed, allowed)
    if answer[0] == "overrun":
        return []
    found = [name for name in _functions if name and _differs(name, name, packed, allowed, answer)]
    for at, value in enumerate(args if readings else ()):
        for reading, change in READINGS.items():
            try:
                changed = change(value)
                if repr(changed) == repr(value):
                    continue
            except Exception:
                continue
            misread = pickle.dumps((*args[:at], changed, *args[at + 1 :]))
            if _differs(f"{at} {reading}", "", misread, allowed, answer):
                found.append(f"{at} {reading}")
    return found


def _differs(name: str, function: str, packed: bytes, allowed: int, answer: tuple[str, Any]) -> bool:
    if _overruns.get(name, 0) >= PATIENCE:
        return False
    other = _answer(name, function, packed, allowed)
    try:
        if isinstance(other[1], float) and isinstance(answer[1], float):
            return not math.isclose(other[1], answer[1], rel_tol=1e-5, abs_tol=1e-5) and repr(other) != repr(answer)
        return other != answer
    except Exception:
        return pickle.dumps(other) != pickle.dumps(answer)


def _answer(name: str, function: str, packed: bytes, allowed: int) -> tuple[str, Any]:
    left = allowed

    def count(frame: Any, event: str, arg: Any) -> Any:
        nonlocal left
        left -= 1
        if left < 0:
            raise Overrun("steps")
        return count

    args = pickle.loads(packed)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS + allowed / 1e6)
        sys.settrace(lambda frame, event, arg: count if frame.f_code.co_filename == "<probed>" else None)
        try:
            value = invoke(_functions[function], args)
            if value is None and pickle.dumps(args) != pickle.dumps(pickle.loads(packed)):
                return "changed in place", args
            return "returned", list(value) if hasattr(value, "__next__") else value
        finally:
            sys.settrace(None)
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    except Overrun as overrun:
        _overruns[name] = _overruns.get(name, 0) + (overrun.args == ("time",))
        return "overrun", None
    except BaseException as error:
        return "raised", type(error).__name__


def _interrupt(number: int, frame: Any) -> None:
    raise Overrun("time")
