"""The selection set: a window that slides round the training cases, where the budget cannot afford them all."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from coevolve.core.candidate import Candidate
from coevolve.core.context import Context
from coevolve.tuning.evaluation import CaseRunner
from coevolve.tuning.panel import TrainingPanel
from coevolve.tuning.reflection.sizes import FEWEST_TO_SELECT, Sizes
from coevolve.tuning.scores import Scores

# The share of the set that a move replaces. The new cases show new failures, and wear off a lucky score.
STEP = 0.3


@dataclass(frozen=True)
class Moved:
    """`rows` are the members that stay, on the new `panel`."""

    panel: TrainingPanel
    rows: Sequence[Scores]


@dataclass(frozen=True)
class SelectionSet:
    runner: CaseRunner
    sizes: Sizes

    async def first(self, start: Candidate, panel: TrainingPanel, context: Context) -> TrainingPanel:
        """The start meets a few cases, which gives the price of a trial, and so the size of the set."""
        await self.runner.whole([start], panel.train[:FEWEST_TO_SELECT], context)
        return panel.at(0, self.size(context))

    def size(self, context: Context) -> int:
        return self.sizes.selection(context.price_trials())

    async def moved(self, members: Sequence[Candidate], panel: TrainingPanel, context: Context) -> Moved | None:
        """One step on, and further while the first member has nothing to learn there. None where the set stays."""
        moved = None
        for _ in range(ceil(len(panel.train) / (STEP * len(panel.cases)))):
            if not (further := await self._step(members, moved.panel if moved else panel, context)):
                break
            moved = further
            if not flawless(moved.rows[0], moved.panel):
                break
        return moved

    async def _step(self, members: Sequence[Candidate], panel: TrainingPanel, context: Context) -> Moved | None:
        """A step is worth paying for only if a child could still meet the whole set after it."""
        if panel.window is None:
            return None
        size = self.size(context)
        step = max(round(STEP * size), size - len(panel.cases))
        if context.trials_left < (step * len(members) + size) * self.runner.repeats:
            return None
        first, count = panel.window
        return await moved_to(panel.at(first + count + step - size, size), members, self.runner, context)


async def moved_to(
    panel: TrainingPanel, members: Sequence[Candidate], runner: CaseRunner, context: Context
) -> Moved | None:
    """The cases that the first member fails are set aside. None if it fails them all, or the budget runs out."""
    rows = await runner.whole(members, panel.cases, context)
    if not (all(row.met.all() for row in rows) and rows[0].answered.any()):
        return None
    panel = replace(panel, set_aside=tuple(np.flatnonzero(~rows[0].answered).tolist()))
    return Moved(panel.widened(rows), rows)


def flawless(row: Scores, panel: TrainingPanel) -> bool:
    """Whether it scores 1 on every case, which is full marks by most scorers."""
    return bool(row.answered.all() and (row.values @ panel.coefficients == 1).all())
