"""The training cases that a fitness is measured on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from coevolve.core.fitness import Fitness, Scored
from coevolve.core.identity import content_id
from coevolve.search.intervals import Array
from coevolve.tuning.cases import DataCase
from coevolve.tuning.goal import Objectives
from coevolve.tuning.scores import Mask, Scores


@dataclass(frozen=True)
class TrainingPanel:
    """A candidate that fails on any case of the panel has no score.

    So that one broken case does not fail them all, the cases that the start fails are `set_aside`. They come back when
    a candidate answers them, and from then on every candidate must. `prompts` name the parameters that are prompts.

    Its cases are all of `train`, or a `window` on them: the place of the first, and how many. A window wraps round.
    """

    scorer: str
    train: Sequence[DataCase]
    goal: Objectives
    prompts: Sequence[str]
    set_aside: tuple[int, ...] = ()
    window: tuple[int, int] | None = None

    def at(self, first: int, count: int) -> "TrainingPanel":
        """With this window, and no case set aside."""
        total = len(self.train)
        return replace(self, window=(first % total, count) if count < total else None, set_aside=())

    @cached_property
    def cases(self) -> Sequence[DataCase]:
        if self.window is None:
            return self.train
        first, count = self.window
        return [self.train[place % len(self.train)] for place in range(first, first + count)]

    @cached_property
    def id(self) -> str:
        return content_id(self.scorer, self.set_aside, self.goal.names, self.coefficients.tolist(), *self.window or ())

    @cached_property
    def coefficients(self) -> Array:
        return self.goal.coefficients

    @cached_property
    def mask(self) -> Mask:
        return ~np.isin(np.arange(len(self.cases)), self.set_aside)

    def scored(self, row: Scores) -> Scored:
        """Of a row that is complete, or has already failed."""
        if row.scored is None or row.scored.fitness.panel != self.id:
            row.scored = Scored(row.candidate, self._fitness(row), evaluation=row)
        return row.scored

    def _fitness(self, row: Scores) -> Fitness:
        """Ties go by the other objectives, and then to the shorter prompts."""
        if cause := row.failure(self.mask):
            return Fitness(self.id, None, status=cause)
        means, goal = row.means(self.mask), self.goal
        case_scores = np.full(len(self.cases), -np.inf)
        case_scores[row.answered] = row.table(row.answered) @ self.coefficients
        signed = (means * goal.signs).tolist()
        return Fitness(
            self.id,
            float(means @ self.coefficients),
            dict(zip(goal.names, means.tolist(), strict=True)),
            ties=(*(signed if goal.weights else signed[1:]), -float(self.length(row))),
            case_scores=case_scores.tolist(),
        )

    def length(self, row: Scores) -> int:
        """Of its prompts."""
        return sum(len(row.candidate.values[name]) for name in self.prompts)

    def criteria(self, row: Scores, cases: Mask, *, pareto: bool) -> Array:
        """What candidates are compared by on these cases: each objective, or the one score. Higher is better."""
        table = row.table(cases)
        return table * self.goal.signs if pareto else table @ self.coefficients[:, None]

    def regained(self, row: Scores) -> int:
        """How many of the cases set aside it has answered."""
        return sum(bool(row.answered[place]) for place in self.set_aside)

    def widened(self, rows: Sequence[Scores]) -> "TrainingPanel":
        """With the cases that are answered by the valid row that answers most."""
        best = max((row for row in rows if not row.failure(self.mask)), key=self.regained, default=None)
        if best is None or not self.regained(best):
            return self
        return replace(self, set_aside=tuple(place for place in self.set_aside if not best.answered[place]))
