"""Children challenge the incumbent: a gate on a few cases against their parents, then a race over the selection set."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, sqrt

import numpy as np

from coevolve.core.context import Context
from coevolve.search.intervals import ROUNDING, Array
from coevolve.tuning.evaluation import CaseRunner
from coevolve.tuning.panel import TrainingPanel
from coevolve.tuning.race import Screened
from coevolve.tuning.scores import Mask, Scores

# A batch has this many cases, or this share of those met so far if that is more.
BATCH, GROWTH = 8, 0.25
# A child stays while it is within this many standard errors of what it needs.
BOLDNESS = 0.5


@dataclass(frozen=True)
class Challenger:
    """To race at all, `row` must beat each of its `parents` on the cases at the places `gate`, if there are any."""

    row: Scores
    parents: Sequence[Scores] = ()
    gate: Sequence[int] = ()

    @property
    def gated(self) -> Mask:
        return np.isin(np.arange(len(self.row.cases)), self.gate)


@dataclass(frozen=True)
class Outlook:
    """A child's summed gain over the incumbent on the whole set, as estimated. `error` is the standard error of that
    estimate, and `noise` the deviation that the sum would have if each case's difference had a random sign."""

    gain: float
    error: float
    noise: float

    @classmethod
    def of(cls, known: Array, sample: Array, rest: int) -> "Outlook":
        """A stratified estimate from differences by case. Those `known` were chosen, and stand for themselves. The
        `sample` was drawn at random from the `rest`."""
        scale = rest / len(sample) if len(sample) else 0.0
        spread = float(sample.std(ddof=1)) if len(sample) > 1 else 0.0
        return cls(
            gain=float(known.sum() + scale * sample.sum()),
            error=spread * sqrt(scale * (rest - len(sample))),
            noise=sqrt(float(known @ known + scale * sample @ sample)),
        )

    def may_reach(self, needed: float) -> bool:
        return self.gain + BOLDNESS * self.error >= needed - ROUNDING * self.noise


@dataclass(frozen=True)
class Challenge:
    """To take the `incumbent`'s place, a child needs a gain of `caution` times its noise."""

    runner: CaseRunner
    panel: TrainingPanel
    incumbent: Scores
    caution: float

    async def run(self, challengers: Sequence[Challenger], context: Context) -> Screened:
        screened = Screened()
        covered = await self.runner.fill([(each.row, each.gate) for each in challengers], context)
        running = self._sort_out(challengers, screened, covered=covered)
        count, met = len(self.panel.cases), 0
        order = context.stream("race").sample(range(count), count)
        while running:
            batch = max(BATCH, int(GROWTH * met))
            running = self._affordable(running, batch, screened, context)
            due = [(each.row, [place for place in order if not each.row.met[place]][:batch]) for each in running]
            running = self._sort_out(running, screened, covered=await self.runner.fill(due, context))
            met += batch
        return screened

    def won_by(self, row: Scores) -> bool:
        """For a complete row that ranks above the incumbent."""
        outlook = self._outlook(Challenger(row))
        return outlook.may_reach(self.caution * outlook.noise)

    def _sort_out(self, running: Sequence[Challenger], screened: Screened, *, covered: bool) -> list[Challenger]:
        """Those who go on. The others are entered in `screened`."""
        leader = max((self._outlook(each).gain for each in running if self._sampled(each)), default=-inf)
        going = []
        for each in running:
            if each.row.met.all() or each.row.failure(self.panel.mask):
                screened.finished.append(each.row)
            elif not covered:
                screened.unfinished.append(each.row.candidate)
            elif self.panel.regained(each.row) or (self._passes_gate(each) and self._keeps_up(each, leader)):
                going.append(each)
            else:
                screened.dropped.append(each.row)
        return going

    def _passes_gate(self, challenger: Challenger) -> bool:
        """Where it ties on every case, the shorter prompts win."""
        for parent in challenger.parents if challenger.gate else ():
            gains = differences(challenger.row, parent, challenger.gated, self.panel)
            shorter = self.panel.length(challenger.row) < self.panel.length(parent)
            if not (gains.sum() > 0 if gains.any() else shorter):
                return False
        return True

    def _keeps_up(self, challenger: Challenger, leader: float) -> bool:
        outlook = self._outlook(challenger)
        return not self._sampled(challenger) or outlook.may_reach(max(self.caution * outlook.noise, leader))

    def _sampled(self, challenger: Challenger) -> bool:
        row = challenger.row
        return int((row.answered & ~challenger.gated).sum()) > 1 and not row.failure(self.panel.mask)

    def _outlook(self, challenger: Challenger) -> Outlook:
        row, gated, rival = challenger.row, challenger.gated, self.incumbent
        known, sample = (differences(row, rival, cases, self.panel) for cases in (gated, ~gated))
        return Outlook.of(known, sample, int((rival.answered & ~gated).sum()))

    def _affordable(
        self, running: list[Challenger], batch: int, screened: Screened, context: Context
    ) -> list[Challenger]:
        """Where a batch for all would leave too little for any to finish, the leaders go on and the others wait."""
        left = context.trials_left / self.runner.repeats
        to_finish = max(int((~each.row.met).sum()) for each in running)
        if left - batch * (len(running) - 1) >= to_finish:
            return running
        leaders = sorted(running, key=lambda each: self._outlook(each).gain, reverse=True)
        room = max(1, int(left // to_finish))
        screened.unfinished += [each.row.candidate for each in leaders[room:]]
        return leaders[:room]


def differences(row: Scores, rival: Scores, cases: Mask, panel: TrainingPanel) -> Array:
    """Its score less the rival's, on those of these cases that both answered."""
    both = cases & row.answered & rival.answered
    gains: Array = row.values[both] @ panel.coefficients - rival.values[both] @ panel.coefficients
    return gains
