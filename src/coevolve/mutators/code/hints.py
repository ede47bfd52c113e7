"""What an operator may know about a program's faults, and what it hands back."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import sqrt
from typing import Any


@dataclass(frozen=True, slots=True)
class Raised:
    """Stands for an output where the call raised, or ran out of time (`name` is then "timeout")."""

    name: str


@dataclass(frozen=True, slots=True)
class Example:
    """One case as the program met it. Values are plain data, or `Raised`."""

    args: tuple[Any, ...]
    expected: Any
    actual: Any = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Hints:
    """All optional. `suspicion` maps a line, counted from 1, to a weight from 0 to 1; without it lines are equal."""

    function: str | None = None
    suspicion: Mapping[int, float] = field(default_factory=dict)
    failing: Sequence[Example] = ()
    passing: Sequence[Example] = ()


NO_HINTS = Hints()


@dataclass(frozen=True, slots=True)
class Variant:
    """A changed program, which compiles. `operator` is a short fixed word, such as "comparison"."""

    source: str
    operator: str


def suspicion(failing: Iterable[Collection[int]], passing: Iterable[Collection[int]]) -> dict[int, float]:
    """The Ochiai score of each line that a failing case ran, from the lines that each case ran."""
    runs = [set(lines) for lines in failing]
    failed = Counter(line for lines in runs for line in lines)
    passed = Counter(line for lines in passing for line in set(lines))
    return {line: count / sqrt(len(runs) * (count + passed[line])) for line, count in sorted(failed.items())}
