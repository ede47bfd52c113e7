"""Cases that selection never sees: for the yardstick during a run, and for the audit at its end."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from coevolve.arena.cases import Case
from coevolve.arena.evaluators.registry import Registry, draw_seed
from coevolve.arena.evaluators.suites import Suite
from coevolve.arena.goals import Goal
from coevolve.core.candidate import Candidate
from coevolve.core.context import Context
from coevolve.core.identity import stream
from coevolve.core.trial import Meeting, Trial

DRAWS = 12
ROUNDS = 4


@dataclass(frozen=True)
class Well:
    """A source of cases that differs for each `purpose`. `besides` are inputs to leave out, in the codec's text."""

    registry: Registry
    purpose: str
    besides: Collection[str]

    async def drawn(self, evaluator: Candidate, count: int) -> list[Case]:
        """Up to `count` from the evaluator under new seeds. One that ignores its seed gives none."""
        found: dict[str, Case] = {}
        for number in range(DRAWS):
            suite = await self.registry.draw(evaluator, draw_seed(self.registry.seed, self.purpose, number))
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
                rng = stream(self.registry.seed, self.purpose, number, *(case.id for case in parents[:4]))
                near = await self.registry.scout.near(parents, rng, count, besides={*self.besides, *found})
                found |= {case.args: case for case in near}
        return list(found.values())[:count]


class Yardstick:
    """A fixed set of `size` cases like the user's own. With a panel that moves, only this shows progress."""

    def __init__(self, registry: Registry, goal: Goal, size: int) -> None:
        self.registry, self.problem, self.goal, self.size = registry, registry.problem, goal, size
        self.referee = registry.referee.apart("yardstick")
        self.cases: tuple[Case, ...] | None = None
        self._last: tuple[Candidate, float | None] | None = None

    async def measure(self, champion: Candidate, context: Context) -> float | None:
        """None for a failure, and where nothing fixed can judge or no other case exists."""
        if not self.referee.anchor.decides or (self.goal.scored and self.problem.start is None):
            return None
        if self._last is None or self._last[0] != champion:
            cases = await self.load(context)
            baselines = self.problem.programs[:1] if self.goal.scored else ()
            programs = list(dict.fromkeys([champion, *baselines]))
            rows = await self.referee.meet(programs, cases, context)
            if not cases or len(rows) < len(programs):
                return None
            self._last = champion, self.goal.marks(rows, cases)[champion.id].score
        return self._last[1]

    async def load(self, context: Context) -> tuple[Case, ...]:
        if self.cases is None:
            meeting = Meeting(self.problem.evaluator, "yardstick")
            trials = await context.meet(self.registry.scorer, [[meeting]], self._make)
            self.cases = Suite(trials[meeting]).cases if trials else None
        return self.cases or ()

    async def _make(self, meetings: Sequence[Meeting], context: Context) -> list[Trial]:
        home = self.registry.scout.home
        well = Well(self.registry, "yardstick", {case.args for case in home})
        cases = await well.drawn(self.problem.evaluator, self.size)
        if self.goal.repairs or not cases:
            cases = cases[: self.size // 2]
            cases += await well.varied(home, self.size - len(cases))
        return [Suite.of(list(dict.fromkeys(cases))).trial]
