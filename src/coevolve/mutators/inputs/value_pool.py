"""What new values are made from: the parents' own parts, the constants of the source, and how far to go."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any

from coevolve.mutators.inputs.constants import Constants
from coevolve.mutators.inputs.literals import Args, parts

MOST_PARTS = 60  # Of each parent: enough to know its kind of values, however long it is.


@dataclass(frozen=True, slots=True, kw_only=True)
class SizeBounds:
    """How far variation may go. `size` caps a whole input (see `literals.size`), `magnitude` any new number, and
    `real` a new float: far from the user's own, right programs differ by their rounding.

    With `foreign`, a value may change its type: True for 1, or None among numbers. That is safe only where `valid`
    says which types may be asked. With `afresh`, some inputs are small ones that keep only a parent's types.
    """

    size: int = 300
    magnitude: float = math.inf
    real: float = math.inf
    foreign: bool = True
    afresh: bool = True


@dataclass(frozen=True, slots=True)
class ValuePool:
    """`seen` holds the parents' parts by type. The numbers and strings of the input being varied are `nearby`.

    Where every tuple of the parents has one length, they are `records`, such as pairs or points, and keep it.
    """

    rng: Random
    constants: Constants
    reach: SizeBounds
    seen: dict[type, list[Any]]
    records: bool
    nearby: list[Any] = field(default_factory=list)

    @classmethod
    def of(cls, parents: Sequence[Args], constants: Constants, rng: Random, reach: SizeBounds) -> "ValuePool":
        seen: dict[type, list[Any]] = {}
        for parent in parents:
            for argument in parent:
                for _, part in zip(range(MOST_PARTS), parts(argument), strict=False):
                    seen.setdefault(type(part), []).append(part)
        return cls(rng, constants, reach, seen, len(set(map(len, seen.get(tuple, ())))) == 1)

    def like(self, value: Any) -> Any:
        """A part of some parent that has this value's type."""
        return self.rng.choice(self.seen.get(type(value)) or [value])

    def length(self) -> int:
        """Mostly short, at times near a constant of the source, at times as long as allowed."""
        roll, most = self.rng.random(), max(1, self.reach.size // 2)
        marks = [int(number) for number in self.constants.numbers if 2 <= number <= most]
        if marks and roll < 0.15:
            return self.rng.choice(marks) + self.rng.choice((-1, 0, 1))
        if roll < 0.75:
            return min(most, self.rng.randint(1, 12))
        return self.rng.randint(1, most) if roll > 0.9 else min(most, self.rng.randint(8, 30))
