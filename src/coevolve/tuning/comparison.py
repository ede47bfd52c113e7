"""Two candidates on the same cases, pair by pair."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from coevolve.search.intervals import ROUNDING, Array, Interval, paired_interval
from coevolve.search.verdict import shown_worse
from coevolve.tuning.cases import DataCase
from coevolve.tuning.goal import Objectives, metric
from coevolve.tuning.scorer import UNSCORED
from coevolve.tuning.scores import Mask, Scores


@dataclass(frozen=True, slots=True)
class Change:
    """Means in the measure's own units, and the gain, which is positive for better."""

    before: float
    after: float
    gain: Interval


@dataclass(frozen=True)
class Comparison:
    """A case that both failed, that one did not meet, or that a judge could not rate, is left out. Where just one
    failed, it gets the worst value that either had on any case. Copies of a case count as one, by their mean."""

    before: Scores
    after: Scores
    goal: Objectives

    @cached_property
    def mask(self) -> Mask:
        kept: Mask = (self.before.answered | self.after.answered) & self.before.met & self.after.met
        for row in (self.before, self.after):
            kept[[place for place, cause in row.causes.items() if cause == UNSCORED]] = False
        return kept

    @property
    def count(self) -> int:
        return int(self.mask.sum())

    @property
    def cases(self) -> list[DataCase]:
        return [self.before.cases[int(place)] for place in np.flatnonzero(self.mask)]

    @property
    def distinct(self) -> int:
        return len({case.original for case in self.cases})

    @property
    def groups(self) -> list[str]:
        return [case.group for case in self.cases]

    @cached_property
    def tables(self) -> tuple[Array, Array]:
        before, after = (np.full((self.count, len(self.goal.objectives)), np.nan) for _ in range(2))
        for table, row in ((before, self.before), (after, self.after)):
            if (answered := self.mask & row.answered).any():
                table[answered[self.mask]] = row.table(answered)
        both = np.vstack([before, after])
        worst = self.goal.worst(both[~np.isnan(both[:, 0])])
        return np.where(np.isnan(before), worst, before), np.where(np.isnan(after), worst, after)

    @property
    def scores(self) -> tuple[Array, Array]:
        """Each case's value of the goal's measure, in its own units."""
        before, after = (self.goal.sign * table @ self.goal.coefficients for table in self.tables)
        return before, after

    @cached_property
    def overall(self) -> Change:
        return paired_change(*self.scores, self.goal.sign, self.cases)

    @property
    def worse(self) -> bool:
        """Whether `after` was shown to be worse: by the interval, by failing more cases, or, as is all that a few cases
        can show, by losing most of them and winning none."""
        if not self.count:
            return False
        before, after = (self.goal.sign * scores for scores in self.scores)
        tied = np.isclose(after, before, rtol=ROUNDING, atol=0)
        swept = not ((after > before) & ~tied).any() and 2 * int((~tied).sum()) > self.count
        failing = len(self.failed_by(self.after)) > len(self.failed_by(self.before))
        return shown_worse(self.overall.gain) or failing or swept

    def objective(self, column: int) -> Change:
        before, after = self.tables
        return paired_change(before[:, column], after[:, column], self.goal.objectives[column].sign, self.cases)

    def metric(self, name: str) -> Change | None:
        """The change in an objective, or in any metric to be maximised on the cases where both have it."""
        if name in self.goal.names:
            return self.objective(self.goal.names.index(name))
        places = np.flatnonzero(self.before.answered & self.after.answered).tolist()
        pairs = {at: [metric(row.trials[at], name) for row in (self.before, self.after)] for at in places}
        whole = {at: pair for at, pair in pairs.items() if None not in pair}
        if not whole:
            return None
        before, after = np.array(list(whole.values())).T
        return paired_change(before, after, 1, [self.before.cases[at] for at in whole])

    def failed_by(self, row: Scores) -> list[int]:
        """The cases that this side failed and the other answered."""
        return [int(place) for place in np.flatnonzero(self.mask & ~row.answered)]


def paired_change(before: Array, after: Array, sign: int, cases: Sequence[DataCase]) -> Change:
    units: dict[str, int] = {}
    unit = np.array([units.setdefault(case.original, len(units)) for case in cases])
    before, after = (np.bincount(unit, values) / np.bincount(unit) for values in (before, after))
    groups = list({case.original: case.group for case in cases}.values())
    return Change(float(before.mean()), float(after.mean()), paired_interval(sign * before, sign * after, groups))
