"""Children meet the same cases a batch at a time, and those that fail or fall clearly behind go no further."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from coevolve.core.context import Context
from coevolve.search.intervals import Array
from coevolve.search.racing import clearly_behind, stages
from coevolve.tuning.examiner import Examiner
from coevolve.tuning.panel import Panel
from coevolve.tuning.sheet import Mask, Sheet


@dataclass
class Finish:
    """`scored` have met every case, or failed on one. `unfinished` were cut short by the budget."""

    scored: list[Sheet] = field(default_factory=list)
    dropped: list[Sheet] = field(default_factory=list)
    unfinished: list[Sheet] = field(default_factory=list)


@dataclass(frozen=True)
class Race:
    """`rivals` are, for each island, the complete sheets that its children must keep up with. With None, nobody is
    dropped and every child meets every case."""

    examiner: Examiner
    panel: Panel
    rivals: Mapping[int, Sequence[Sheet]] | None
    pareto: bool

    async def run(self, sheets: Sequence[Sheet], context: Context) -> Finish:
        count = len(self.panel.cases)
        order = context.stream("race").sample(range(count), count)
        # Answering a case that is set aside outranks any score, so those come first.
        order.sort(key=lambda place: bool(self.panel.mask[place]))
        finish, running, met = Finish(), list(sheets), 0
        for end in [count] if self.rivals is None else stages(count):
            running = self._affordable(running, met, end, context, finish)
            await self.examiner.fill([(sheet, order[met:end]) for sheet in running], context)
            seen = np.zeros(count, bool)
            seen[order[:end]] = True
            running, met = self._sift(running, seen, finish), end
            if not running:
                break
        return finish

    def _sift(self, running: Sequence[Sheet], seen: Mask, finish: Finish) -> list[Sheet]:
        going = []
        for sheet in running:
            if sheet.met.all() or sheet.failure(self.panel.mask):
                finish.scored.append(sheet)
            elif not sheet.met[seen].all():
                finish.unfinished.append(sheet)
            elif self._behind(sheet, seen & sheet.answered):
                finish.dropped.append(sheet)
            else:
                going.append(sheet)
        return going

    def _behind(self, sheet: Sheet, cases: Mask) -> bool:
        if self.panel.regained(sheet) or not cases.any():
            return False
        rivals = (self.rivals or {}).get(sheet.candidate.origin.island, ())
        theirs = [self._criteria(rival, cases) for rival in rivals if rival.answered[cases].any()]
        return clearly_behind(self._criteria(sheet, cases), np.array(theirs))

    def _criteria(self, sheet: Sheet, cases: Mask) -> Array:
        return self.panel.criteria(sheet, cases, pareto=self.pareto)

    def _affordable(self, running: list[Sheet], met: int, end: int, context: Context, finish: Finish) -> list[Sheet]:
        """Where another round for all would leave too little for any to finish, only the leaders go on."""
        count, left = len(self.panel.cases), context.trials_left / self.examiner.repeats
        if left - len(running) * (end - met) >= count - end:
            return running
        leaders = sorted(running, key=self._pace, reverse=True)
        places = max(1, int(left // (count - met) if met else (left - (count - end)) // end))
        finish.unfinished += leaders[places:]
        return leaders[:places]

    def _pace(self, sheet: Sheet) -> float:
        return float(sheet.means(sheet.answered) @ self.panel.coefficients) if sheet.answered.any() else -np.inf
