"""Caps on calls, tokens and dollars, turned into trials at their measured price, so that all are planned for alike."""

import json
from dataclasses import asdict, dataclass, field
from math import ceil, floor, inf

from coevolve.core.identity import Json
from coevolve.core.usage import Budget, Usage
from coevolve.engine.budget import UNITS, Quota, in_units
from coevolve.engine.job import Estimate
from coevolve.store.journal import Journal

PAID = ("calls", "tokens", "dollars")
# Where trials differ in price, plans allow this much more: a candidate cut short of its last case has no score at all.
MARGIN = 1.15
FIRST_PRICES = "first prices"


@dataclass(frozen=True)
class Prices:
    """By cap, in a quota's units: a trial's mean price in the `latest` generation and in the `dearest`, and the
    `headroom` that one call must find before it may start."""

    latest: dict[str, float] = field(default_factory=dict)
    dearest: dict[str, float] = field(default_factory=dict)
    headroom: dict[str, int] = field(default_factory=dict)


class Pricing:
    """Keeps the verdict's share out of the run's quota, and says how many trials the rest will buy.

    Prices change only at points that every run passes in the same state, so they do not depend on timing.
    """

    def __init__(self, journal: Journal, budget: Budget, quota: Quota, estimate: Estimate) -> None:
        self.prices = Prices()
        self._journal, self._budget, self._quota, self._estimate = journal, budget, quota, estimate
        self._caps = [name for name in PAID if name in quota.left]
        self.held: dict[str, int] = {}
        self._ceilings: dict[str, int] = {}
        self.hold_back()

    def note_ceiling(self, ceiling: Usage) -> None:
        """Of a call that a trial makes."""
        for name in self._caps:
            self._ceilings[name] = max(self._ceilings.get(name, 0), in_units(name, getattr(ceiling, name)))

    def measure(self, generation: int) -> None:
        """Take in the trials that this generation has journalled."""
        if not self._caps:
            return
        total, even = self._journal.spent_on_trials(generation, replies=not self._estimate.replies_reused)
        if not total.trials:
            return
        old = self.prices
        latest = {
            name: getattr(total, name) * UNITS[name] / total.trials * (1 if name in even else MARGIN)
            for name in self._caps
        }
        dearest = {name: max(price, old.dearest.get(name, 0)) for name, price in latest.items()}
        headroom = {name: max(self._ceilings.get(name, 0), old.headroom.get(name, 0)) for name in self._caps}
        self.prices = Prices(latest, dearest, headroom)
        self.hold_back()

    def measure_first(self) -> None:
        """Before the first commit. The result is journalled, because a resume finds later trials on record too."""
        if self._caps and (first := self._journal.memo(FIRST_PRICES)):
            self.restore(json.loads(first), 0)
        elif self._caps:
            self.measure(0)
            self._journal.add_memo(FIRST_PRICES, self.save())

    def save(self) -> Json:
        return asdict(self.prices)

    def restore(self, saved: Json, generation: int) -> None:
        """A cap that the run did not have before is priced from the generation on record."""
        if saved and saved["latest"].keys() == set(self._caps):
            self.prices = Prices(**saved)
            self.hold_back()
        else:
            self.measure(generation)

    def release(self) -> None:
        """Give the verdict its share."""
        self._hold({})

    def trials_left(self, quota: Quota) -> float:
        return self._trials_in(quota.source.left)

    @property
    def trials_in_all(self) -> float:
        """How many trials the whole budget buys."""
        return self._trials_in(Quota.of(self._budget, Usage()).left)

    def proposals_left(self, *, priced: bool) -> float:
        """How many more proposals could be written and given a start, with enough left for one of them to finish.
        Unless `priced`, trials are taken to cost nothing."""
        estimate, counts = self._sized, [inf]
        if not estimate.trials_to_score:
            return inf
        for name, left in self._quota.left.items():
            price = 1 if name == "trials" else self.prices.latest.get(name, 0) * priced
            if each := price * estimate.trials_to_screen + in_units(name, getattr(estimate.writing, name)):
                counts.append(_whole((left - price * (estimate.trials_to_score - estimate.trials_to_screen)) / each))
        return min(counts)

    @property
    def _sized(self) -> Estimate:
        """Until a trial has been priced, the job's own guess at the price stands."""
        resized = self._estimate.resized
        return resized(self.trials_in_all) if resized and (self.prices.latest or not self._caps) else self._estimate

    def _trials_in(self, left: dict[str, int]) -> float:
        counts = [max(0, left.get("trials", inf))]
        for name, price in self.prices.latest.items():
            if price:
                counts.append(_whole((left[name] - self._spare(name)) / price))
        return min(counts)

    def _spare(self, name: str) -> float:
        return max(0.0, self.prices.headroom.get(name, 0) - self.prices.latest.get(name, 0))

    def hold_back(self) -> None:
        """Set the verdict's share aside, by what the job now expects it to cost."""
        verdict = self._sized.verdict
        amounts = {name: in_units(name, getattr(verdict, name)) for name in self._quota.left}
        for name, price in self.prices.dearest.items():
            if price or self._estimate.resized:
                amounts[name] = ceil(round(price * verdict.trials, 3))
        self._hold(amounts)

    def _hold(self, amounts: dict[str, int]) -> None:
        for name in self._quota.left:
            self._quota.left[name] += self.held.get(name, 0) - amounts.get(name, 0)
        self.held = amounts


def _whole(count: float) -> int:
    return max(0, floor(round(count, 6)))
