"""A typed, bounded value that may evolve."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

from coevolve.core.identity import Json

ParameterType: TypeAlias = Literal["float", "int", "bool", "choice", "list", "subset", "prompt", "examples"]

LISTS = ("list", "subset", "examples")
PLACEHOLDER = re.compile(r"(?<!\{)\{([A-Za-z_]\w*)\}|\{\{\s*([A-Za-z_]\w*)\s*\}\}")
# A drawn float keeps this many digits of its range: finer than a search can tell apart, and short enough to read.
DIGITS = 5


@dataclass(frozen=True, kw_only=True)
class ParameterDef:
    """One parameter. `Space` checks it and fills in what is left out.

    - `float` and `int` lie from `min` to `max`, on a `log` scale or in multiples of `step` above `min` if asked.
    - `choice` is one of `choices`.
    - `list` is an ordering of `choices`, and `subset` a selection in which order means nothing. `min` and `max` bound
      their length; a list holds every choice unless they are given.
    - `examples` is a list of `min` to `max` training cases, cut down to `fields`.
    - `prompt` is text of at most `max_chars` that keeps its `placeholders`, by default each `{name}` of the default.

    `when` maps other parameters to the value, or list of values, under which this one matters. `capped_by` names a
    model's capability, such as "embedding.max_tokens", that no value may exceed.
    """

    type: ParameterType
    default: Any = None
    min: float | None = None
    max: float | None = None
    log: bool = False
    step: float | None = None
    choices: Sequence[Any] = ()
    fields: Sequence[str] = ()
    placeholders: Sequence[str] | None = None
    max_chars: int | None = None
    when: Mapping[str, Any] = field(default_factory=dict)
    capped_by: str | None = None
    description: str = ""

    @property
    def numeric(self) -> bool:
        return self.type in ("float", "int")

    @property
    def low(self) -> float:
        return self.min or 0

    @property
    def high(self) -> float:
        return self.max or 0

    @property
    def stride(self) -> float:
        """The distance between neighbouring values: 0 for a float without a step."""
        return self.step or (1 if self.type == "int" else 0)

    @property
    def steps(self) -> int:
        """How many strides fit between the bounds."""
        return math.floor((self.high - self.low) / self.stride + 1e-9)

    @property
    def size(self) -> float:
        """How many values there are."""
        if self.numeric:
            return self.steps + 1 if self.stride else 1 if self.low == self.high else math.inf
        if self.type in LISTS:
            count = math.comb if self.type == "subset" else math.perm
            total = sum(count(len(self.choices), n) for n in range(int(self.low), int(self.high) + 1))
            return total if total < 2**53 else math.inf
        return math.inf if self.type == "prompt" else len(self.choices)

    def to_unit(self, value: float) -> float:
        """Where a number lies on this parameter's scale, from 0 to 1."""
        start, end = self._scale()
        return ((math.log(value) if self.log else value) - start) / (end - start) if end > start else 0.5

    def from_unit(self, unit: float) -> float:
        """The allowed number at that place. An even draw gives the end values of an int their full share."""
        start, end = self._scale()
        point = start + (end - start) * min(max(unit, 0.0), 1.0)
        value = math.exp(point) if self.log else point
        if not self.stride and self.high > self.low:
            value = round(
                value, DIGITS - math.floor(math.log10(min(value if self.log else math.inf, self.high - self.low)))
            )
        return self.snap(value)

    def _scale(self) -> tuple[float, float]:
        start, end = self.low - self.stride / 2, self.high + self.stride / 2
        return (math.log(start), math.log(end)) if self.log else (start, end)

    def snap(self, value: float) -> float:
        """The allowed number nearest to `value`."""
        value = min(max(value, self.low), self.high)
        if self.stride:
            value = round(self.low + min(round((value - self.low) / self.stride), self.steps) * self.stride, 12)
        return round(value) if self.type == "int" else float(min(max(value, self.low), self.high)) + 0.0

    def index(self, value: Json) -> int | None:
        """The place of a value among the choices."""
        return next((i for i, choice in enumerate(self.choices) if same(choice, value)), None)

    def fault(self, value: Json) -> str | None:
        """Why this value is not allowed, as a phrase that can follow it. None when it is."""
        if self.numeric:
            return self._number_fault(value)
        if self.type == "prompt":
            return self._prompt_fault(value)
        if self.type in LISTS:
            return self._list_fault(value)
        return f"which is not one of {shown(self.choices)}" if self.index(value) is None else None

    def _number_fault(self, value: Json) -> str | None:
        if not is_number(value):
            return "which is not a finite number"
        if not self.low <= value <= self.high:
            return f"below its min {self.low:.12g}" if value < self.low else f"above its max {self.high:.12g}"
        if not math.isclose(self.snap(value), value, abs_tol=1e-12):
            return (
                f"which is not a whole number of steps of {self.step:g} above min"
                if self.step
                else "which is not whole"
            )
        return None

    def _prompt_fault(self, value: Json) -> str | None:
        if not isinstance(value, str):
            return "which is not text"
        if self.max_chars is not None and len(value) > self.max_chars:
            return f"which has {len(value)} characters, above its max_chars {self.max_chars}"
        missing = [name for name in self.placeholders or () if name not in placeholders_in(value)]
        return f"which lacks the placeholder {{{missing[0]}}}" if missing else None

    def _list_fault(self, value: Json) -> str | None:
        if not isinstance(value, list | tuple):
            return "which is not a list"
        places = [self.index(item) for item in value]
        if None in places:
            return f"whose item {shown(value[places.index(None)])} is not among its choices"
        if len(set(places)) < len(places):
            return "which holds an item twice"
        if not self.low <= len(value) <= self.high:
            return f"whose length is not from {self.low:g} to {self.high:g}"
        return None

    def nearest(self, value: Json) -> Json:
        """The value in its one standard form if it is allowed; else the nearest that is, or the default."""
        if self.numeric:
            return self.snap(value) if is_number(value) else self.default
        if self.type in LISTS and isinstance(value, list | tuple):
            places = list(dict.fromkeys(i for i in map(self.index, value) if i is not None))[: int(self.high)]
            kept = [self.choices[i] for i in (sorted(places) if self.type == "subset" else places)]
            return kept if len(kept) >= self.low else self.default
        if self.type in ("bool", "choice"):
            if (place := self.index(value)) is not None:
                return self.choices[place]
            if is_number(value) and all(map(is_number, self.choices)):
                return min(self.choices, key=lambda choice: abs(choice - value))
        return self.default if self.fault(value) else value

    def capped(self, ceiling: float) -> "ParameterDef":
        """This parameter with nothing above the ceiling. The ceiling itself replaces the choices that do not fit."""
        if self.numeric:
            top = math.floor(ceiling) if self.type == "int" else ceiling
            lowered = replace(self, min=min(self.low, top), max=min(self.high, top))
        else:
            lowered = replace(self, choices=list(dict.fromkeys(min(choice, ceiling) for choice in self.choices)))
        return replace(lowered, default=lowered.nearest(self.default))


def is_number(value: Json) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and -1e308 <= value <= 1e308


def same(a: Json, b: Json) -> bool:
    """Equality in which true is not 1."""
    return bool(a == b) and isinstance(a, bool) == isinstance(b, bool)


def shown(value: Json) -> str:
    """A value as a message quotes it."""
    text = json.dumps(value, ensure_ascii=False, default=repr)
    return text if len(text) <= 80 else f"{text[:77]}..."


def placeholders_in(text: str) -> list[str]:
    """The names in `{name}` and `{{ name }}`, each once."""
    return list(dict.fromkeys(single or double for single, double in PLACEHOLDER.findall(text)))
