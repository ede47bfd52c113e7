"""Racing: children meet the same cases a batch at a time, and those that fail or fall clearly behind go no further."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from coevolve.core.candidate import Attempt, Candidate
from coevolve.core.context import Context
from coevolve.search.intervals import Array
from coevolve.search.population import Population
from coevolve.tuning.evaluation import CaseRunner
from coevolve.tuning.panel import TrainingPanel
from coevolve.tuning.scores import Mask, Scores

FIRST, BATCH = 20, 10
# A child stays while it is within this many standard errors of its rival. A wrong drop loses one child of many, and
# the verdict never rests on it, so this is far bolder than a test of significance.
BOLDNESS = 1.0
# Past a hundred cases, ten more change little, so batches grow by this share to keep the rounds few.
GROWTH = 0.1


@dataclass
class Screened:
    """`finished` have met every case, or failed on one. `unfinished` were cut short by the budget, and `dropped` fell
    behind. `pending`: what was learnt has not yet been measured on every case."""

    finished: list[Scores] = field(default_factory=list)
    unfinished: list[Candidate] = field(default_factory=list)
    dropped: list[Scores] = field(default_factory=list)
    pending: bool = False


@dataclass(frozen=True)
class Race:
    """Unless it `drops`, every child meets every case. Where the archive `keeps_front`, a child must keep up with some
    trade-off against all of its island, and otherwise with the island's best."""

    runner: CaseRunner
    drops: bool
    keeps_front: bool

    async def screen(
        self,
        attempts: Sequence[Attempt],
        unfinished: Sequence[Candidate],
        population: Population,
        panel: TrainingPanel,
        context: Context,
    ) -> Screened:
        new = [each.candidate for each in attempts if each.candidate and each.status == "new"]
        leaders = [island if self.keeps_front else island[:1] for island in population.islands]
        rivals = [[each.evaluation for each in island if each.fitness.valid] for island in leaders]
        return await self.run([*unfinished, *new], panel, rivals, context)

    async def run(
        self,
        children: Sequence[Candidate],
        panel: TrainingPanel,
        rivals: Sequence[Sequence[Scores]] | None,
        context: Context,
    ) -> Screened:
        """`rivals` are the complete rows that each island's children must keep up with. With None, all finish."""
        count = len(panel.cases)
        order = context.stream("race").sample(range(count), count)
        # Answering a case that is set aside outranks any score, so those come first.
        order.sort(key=lambda case: bool(panel.mask[case]))
        screened, met = Screened(), 0
        running = [self.runner.blank(child, panel.cases) for child in children]
        for end in stages(count) if rivals and self.drops else [count]:
            running, cut = self._affordable(running, panel, met, end, context)
            screened.unfinished += [row.candidate for row in cut]
            await self.runner.fill([(row, order[met:end]) for row in running], context)
            seen = np.zeros(count, bool)
            seen[order[:end]] = True
            going = []
            for row in running:
                if row.met.all() or row.failure(panel.mask):
                    screened.finished.append(row)
                elif not row.met[seen].all():
                    screened.unfinished.append(row.candidate)
                elif rivals and self._behind(row, panel, rivals, seen & row.answered):
                    screened.dropped.append(row)
                else:
                    going.append(row)
            running, met = going, end
            if not running:
                break
        return screened

    def _behind(self, row: Scores, panel: TrainingPanel, rivals: Sequence[Sequence[Scores]], cases: Mask) -> bool:
        if panel.regained(row) or not cases.any():
            return False
        pareto = self.keeps_front or panel.goal.pareto
        own_rivals = rivals[row.candidate.origin.island % len(rivals)]
        theirs = [panel.criteria(rival, cases, pareto=pareto) for rival in own_rivals if rival.answered[cases].any()]
        return clearly_behind(panel.criteria(row, cases, pareto=pareto), np.array(theirs))

    def _affordable(
        self, running: list[Scores], panel: TrainingPanel, met: int, end: int, context: Context
    ) -> tuple[list[Scores], list[Scores]]:
        """Who goes on, and who waits. Where a round for all would leave too little for any to finish, leaders go."""
        count, left = len(panel.cases), context.trials_left / self.runner.repeats
        if left - len(running) * (end - met) >= count - end:
            return running, []

        def pace(row: Scores) -> float:
            return float(row.means(row.answered) @ panel.coefficients) if row.answered.any() else -np.inf

        leaders = sorted(running, key=pace, reverse=True)
        room = max(1, int(left // (count - met) if met else (left - (count - end)) // end))
        return leaders[:room], leaders[room:]


def stages(cases: int) -> Iterator[int]:
    """How many cases a child has met at the end of each round."""
    met = FIRST
    while met < cases:
        yield met
        met += max(BATCH, int(met * GROWTH))
    yield cases


def clearly_behind(child: Array, rivals: Array) -> bool:
    """Whether, against some rival, even a hopeful reading of the differences is a loss somewhere and a gain nowhere.

    The child, and each rival, has a row for each of the same cases and a column for each criterion. Higher is better.
    """
    if len(child) < 2 or not len(rivals):
        return False
    differences = child - rivals
    hope = differences.mean(axis=1) + BOLDNESS * differences.std(axis=1, ddof=1) / np.sqrt(len(child))
    return bool(((hope <= 0).all(axis=1) & (hope < 0).any(axis=1)).any())
