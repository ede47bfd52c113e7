"""The audit's fresh cases."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from coevolve.core.candidate import Candidate
from coevolve.programs.cases import Case, Row, distinct, smallest_first
from coevolve.programs.function.audit.speed import RACES
from coevolve.programs.goals import Goal
from coevolve.programs.panel import Panel
from coevolve.programs.validation_set import CaseSampler
from coevolve.search.intervals import FEWEST

SLOWEST = 4  # Cases of the panel that the ones to time are varied from.


@dataclass(frozen=True)
class Sample:
    """`drawn` are those of the cases that came from the user's own evaluator."""

    cases: Sequence[Case]
    drawn: Sequence[Case]


@dataclass(frozen=True, kw_only=True)
class Sampler:
    """`evolved` are the evaluators on the panel, and `row` is the champion's there. `used` gives the ids of those
    among some cases that the search has met."""

    sampler: CaseSampler
    goal: Goal
    panel: Panel
    row: Row
    evaluator: Candidate
    evolved: Sequence[Candidate]
    used: Callable[[Sequence[Case]], set[str]]

    async def sample(self, size: int) -> Sample:
        """Up to `size` cases: like the user's own for a score, and else also near all that has broken a program."""
        share = size if self.goal.scored else min(size // 3, RACES) if self.goal.timed else size // 3
        drawn = await self.sampler.drawn(self.evaluator, share)
        if not self.goal.scored:
            cases = await self._hard(drawn, share, size)
        elif len(drawn) < FEWEST:
            cases = [*drawn, *await self.sampler.varied(self.panel.home, size)]
        else:
            cases = drawn
        used = self.used(cases)
        return Sample(distinct(case for case in cases if case.id not in used)[:size], drawn)

    async def _hard(self, drawn: Sequence[Case], share: int, size: int) -> list[Case]:
        cases, panel, small = list(drawn), self.panel, list(self.panel.home)
        for evaluator in self.evolved:
            cases += await self.sampler.drawn(evaluator, share // len(self.evolved))
        if self.goal.timed:
            slowest = sorted(panel.cases, key=lambda case: -self.row[case.id].metrics.get("seed_seconds", 0.0))
            cases += await self.sampler.varied(slowest[:SLOWEST], share)
            small = smallest_first(small)[: max(8, len(small) // 2)]
        evolved = [case for suite in panel.suites.values() for case in suite]
        groups = [group for group in ([entry.case for entry in panel.hall], small, evolved) if group]
        for number, parents in enumerate(groups):
            cases += await self.sampler.varied(parents, max(0, size - len(cases)) // (len(groups) - number))
        return cases
