"""Another tool's settings on their way to a task file, with a record of what became of each."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from coevolve.api.kinds.external import LEAST_MEMORY_MB, MOST_SECONDS
from coevolve.core.errors import InputError
from coevolve.core.settings import Settings

LIMIT_RANGES = {"seconds": (0, MOST_SECONDS), "memory_mb": (LEAST_MEMORY_MB, math.inf)}


class Translation:
    """`theirs` are the settings not yet taken, by dotted name. `place` is where they were read."""

    def __init__(self, settings: Mapping[str, Any], place: str) -> None:
        self.theirs, self.place = dict(_flat(settings, "")), place
        self.task: dict[str, Any] = {}
        self.mapped: list[tuple[str, str]] = []
        self.warnings: list[str] = []

    def take(self, name: str, kind: Any, ours: str) -> Any:
        """The value of a setting, which is noted as mapped to `ours`. None if it is absent."""
        if self.theirs.get(name, ...) is ...:  # An Ellipsis stands for a value that could not be read.
            return None
        value = self.theirs.pop(name)
        if not isinstance(value, kind) or (isinstance(value, bool) and kind is not bool):
            raise InputError(
                f"{self.place}: {name} is a {type(value).__name__}, which that setting cannot be. Mend it."
            )
        self.mapped.append((name, ours))
        return value

    def section(self, name: str, ours: str) -> dict[str, Any]:
        inner = {key.removeprefix(f"{name}."): key for key in self.theirs if key.startswith(f"{name}.")}
        self.mapped += [(name, ours)] * bool(inner)
        return {short: self.theirs.pop(key) for short, key in inner.items()}

    def carry(self, name: str, kind: Any, ours: str, convert: Callable[[Any], Any] = lambda value: value) -> None:
        if (value := self.take(name, kind, ours)) is not None:
            self.put(ours, convert(value))

    def carry_limit(self, name: str, kind: Any, limit: str, convert: Callable[[Any], Any] = lambda each: each) -> None:
        """Like `carry`, to a key of `limits`. A value outside that key's range becomes the nearest within it."""
        if (value := self.take(name, kind, f"limits.{limit}")) is None:
            return
        (low, high), asked = LIMIT_RANGES[limit], convert(value)
        self.put(f"limits.{limit}", allowed := max(low, min(high, asked)))
        if allowed != asked:
            self.warnings.append(f"{name} is {value}, beyond what limits.{limit} can be, so that is set to {allowed}.")

    def put(self, key: str, value: Any) -> None:
        section, _, name = key.rpartition(".")
        (self.task.setdefault(section, {}) if section else self.task)[name] = value

    def candidates(self, name: str) -> None:
        """Both tools count single candidates, at about one call each."""
        if (count := self.take(name, int, "search.max_generations and budget.calls")) is not None:
            self.put("search.max_generations", generations(count))
            self.put("search.patience", None)
            self.put("budget.calls", count)


def generations(candidates: int) -> int:
    """How many it takes for a model to write so many. It fills half of a generation, and built-in edits the rest."""
    return math.ceil(candidates / math.ceil(Settings.population_size / 2))


def _flat(settings: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{name}.")
        elif value is not None:
            yield f"{prefix}{name}", value
