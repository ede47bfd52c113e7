"""The scripts worth varying, and the power schedule that chooses among them, as in greybox fuzzing."""

import math
from collections import Counter
from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass
from random import Random

from coevolve.programs.repository.focus import Aim
from coevolve.programs.repository.script import Script
from coevolve.programs.repository.worker import Observation

MOST_DRIFTERS = 150
# How near a script came to a change, and the share of the search that such scripts get between them.
ELSEWHERE, NEARBY, ENTERED, RAN, INFECTED = range(5)
_SHARES = (0.3, 1.5, 4.0, 8.0, 8.0)


@dataclass(slots=True, eq=False)
class Entry:
    """`nearness` is by aim: INFECTED means that a changed function returned something else, seen or not. `features`
    are what it covers. `cost` is in proportion to its time."""

    script: Script
    before: Observation
    nearness: dict[Aim, int]
    features: Collection[Hashable]
    cost: float
    returns: bool
    chosen: int = 0

    @property
    def public(self) -> bool:
        return self.script.public

    def level(self, aim: Aim | None) -> int:
        """With no aim, towards the change that it came nearest."""
        near = self.nearness.get(aim) if aim else max(self.nearness.values(), default=None)
        return near or (NEARBY if self.before.arcs else ELSEWHERE)


class Corpus:
    """A script stays if it is a seed, has a new feature, or covers an arc more cheaply. A few more, the drifters,
    come and go at random, so that the search can cross ground on which coverage does not change."""

    def __init__(self, rng: Random) -> None:
        self.rng = rng
        self.entries: list[Entry] = []
        self.hits: Counter[Hashable] = Counter()
        self._drifters: list[Entry] = []
        self._lowest: dict[int, float] = {}

    @property
    def scripts(self) -> list[Script]:
        return [entry.script for entry in self.entries]

    def count(self, features: Iterable[Hashable]) -> bool:
        """Whether any is new."""
        known = len(self.hits)
        self.hits.update(features)
        return len(self.hits) > known

    def is_cheapest(self, arcs: Collection[int], cost: float) -> bool:
        """Whether it covers one of these arcs at well under the lowest cost so far."""
        cheaper = [arc for arc in arcs if cost < 0.7 * self._lowest.get(arc, math.inf)]
        self._lowest.update(dict.fromkeys(cheaper, cost))
        return bool(cheaper)

    def add(self, entry: Entry, *, drifting: bool = False) -> None:
        if drifting and len(self._drifters) == MOST_DRIFTERS:
            self._drifters[self.rng.randrange(MOST_DRIFTERS)] = entry
        else:
            (self._drifters if drifting else self.entries).append(entry)

    def choose(self, aim: Aim | None, count: int, *, private: float) -> list[Entry]:
        """First a level of nearness, then by tournament: rare features, little use so far, and low cost win.
        `private` scales the share of scripts that go round the public API."""
        levels: dict[tuple[int, bool], list[Entry]] = {}
        for entry in (*self.entries, *self._drifters):
            levels.setdefault((entry.level(aim), entry.public), []).append(entry)
        if not levels:
            return []
        shares = [_SHARES[level] * (1 if public else private) for level, public in levels]
        chosen = []
        for group in self.rng.choices(list(levels.values()), shares, k=count):
            rivals = self.rng.choices(group, k=6)
            [entry] = self.rng.choices(rivals, [self._energy(each) for each in rivals])
            entry.chosen += 1
            chosen.append(entry)
        return chosen

    def _energy(self, entry: Entry) -> float:
        rarest = min(map(self.hits.__getitem__, entry.features), default=1_000_000)
        return (1.0 if entry.returns else 0.4) / (math.sqrt((1 + rarest) * (1 + entry.chosen)) * entry.cost)
