"""Cases that selection never sees: for the validation set during a run, and for the audit at its end."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from coevolve.core.candidate import Candidate
from coevolve.core.context import Context
from coevolve.core.fitness import Scored
from coevolve.core.generation import Assessment
from coevolve.core.identity import stream
from coevolve.core.trial import Meeting, Trial
from coevolve.programs.cases import Case, Suite
from coevolve.programs.evaluators.draws import Draws, draw_seed
from coevolve.programs.matrix import TrialMatrix
from coevolve.search.parts import Observer

DRAWS = 12
ROUNDS = 4
STREAM = "yardstick"  # Names the validation set in stored trials and in random streams, so it cannot change.


@dataclass(frozen=True)
class CaseSampler:
    """A source of cases that differs for each `purpose`. `besides` are inputs to leave out, in the codec's text."""

    draws: Draws
    purpose: str
    besides: Collection[str]

    async def drawn(self, evaluator: Candidate, count: int) -> list[Case]:
        """Up to `count` from the evaluator under new seeds. One that ignores its seed gives none."""
        found: dict[str, Case] = {}
        for number in range(DRAWS):
            suite = await self.draws.inputs.draw(evaluator, draw_seed(self.draws.seed, self.purpose, number))
            new = {case.args: case for case in suite.cases if case.args not in self.besides and case.args not in found}
            found |= new
            if not new or len(found) >= count:
                break
        return list(found.values())[:count]

    async def varied(self, parents: Sequence[Case], count: int) -> list[Case]:
        """Up to `count` variants of the parents."""
        found: dict[str, Case] = {}
        for number in range(ROUNDS):
            if len(found) < count:
                rng = stream(self.draws.seed, self.purpose, number, *(case.id for case in parents[:4]))
                near = await self.draws.inputs.near(parents, rng, count, besides={*self.besides, *found})
                found |= {case.args: case for case in near}
        return list(found.values())[:count]


class ValidationSet(Observer):
    """A fixed set of `size` cases like the user's own. With a panel that moves, only this shows progress."""

    def __init__(self, draws: Draws, matrix: TrialMatrix, size: int) -> None:
        self.draws, self.problem, self.goal, self.size = draws, draws.problem, draws.problem.goal, size
        self.matrix = matrix.apart(STREAM)
        self.cases: tuple[Case, ...] | None = None
        self._last: tuple[Candidate, float | None] | None = None

    async def observe(self, assessment: Assessment, children: Sequence[Scored], context: Context) -> Assessment:
        return replace(assessment, holdout=await self._measure(assessment.population[0].candidate, context))

    async def _measure(self, champion: Candidate, context: Context) -> float | None:
        """None for a failure, and where nothing fixed can judge or no other case exists."""
        if not self.draws.inputs.anchored or (self.goal.scored and self.problem.start is None):
            return None
        if self._last is None or self._last[0] != champion:
            cases = await self.load(context)
            programs = list(dict.fromkeys([champion, *self.problem.baselines]))
            rows = await self.matrix.rows(programs, cases, context)
            if not cases or len(rows) < len(programs):
                return None
            self._last = champion, self.goal.fitnesses(rows, cases)[champion.id].score
        return self._last[1]

    async def load(self, context: Context) -> tuple[Case, ...]:
        if self.cases is None:
            meeting = Meeting(self.problem.evaluator, STREAM)
            trials = await context.meet(self.draws.scorer, [[meeting]], self._make)
            self.cases = Suite(trials[meeting]).cases if trials else None
        return self.cases or ()

    async def _make(self, meetings: Sequence[Meeting], context: Context) -> list[Trial]:
        home = self.draws.inputs.home
        sampler = CaseSampler(self.draws, STREAM, {case.args for case in home})
        cases = await sampler.drawn(self.problem.evaluator, self.size)
        if self.goal.repairs or not cases:
            cases = cases[: self.size // 2]
            cases += await sampler.varied(home, self.size - len(cases))
        return [Suite.of(list(dict.fromkeys(cases))).trial]
