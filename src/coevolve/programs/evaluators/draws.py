"""The record of what each evaluator yields. A draw is a trial between the evaluator and the anchor."""

from collections.abc import Sequence
from dataclasses import replace

from coevolve.core.candidate import Candidate
from coevolve.core.context import Context, History
from coevolve.core.identity import content_id, stream
from coevolve.core.trial import Meeting, Trial
from coevolve.programs.cases import Case, Suite, distinct, smallest_first
from coevolve.programs.harness import InputSpace
from coevolve.programs.problem import ANCHOR, Problem

STAND_INS = 8


class Draws:
    """`first` is the seed evaluator's first draw, which is made before the run so that its faults show at once.
    `scorer` is the trial matrix's, and `seed` the run's."""

    def __init__(self, problem: Problem, inputs: InputSpace, first: Suite, scorer: str, seed: int) -> None:
        self.problem, self.inputs, self.first, self.seed = problem, inputs, first, seed
        examples = [example.id for example in problem.examples]
        self.scorer = content_id(scorer, examples, problem.max_cases, problem.evaluator.id)

    def warn(self, context: Context) -> None:
        if self.first.trial.feedback:
            context.warn("invalid_cases", f"Some cases of the seed evaluator are left out. {self.first.trial.feedback}")

    async def suite(self, evaluator: Candidate, context: Context, draw: int = 0) -> Suite | None:
        """None if the budget cannot cover it."""
        meeting = Meeting(evaluator, ANCHOR, draw)
        trials = await context.meet(self.scorer, [[meeting]], self._play)
        return Suite(trials[meeting]) if trials else None

    def recall(self, evaluator: Candidate, history: History, draw: int = 0) -> Suite:
        meeting = Meeting(evaluator, ANCHOR, draw)
        return Suite(history.recorded(self.scorer, [meeting]).get(meeting) or Trial("budget"))

    async def home(self, draw: int, context: Context) -> tuple[Case, ...]:
        """The user's own cases in one draw. A draw that fails, or that the budget cannot cover, gives the first's."""
        return self._home(await self.suite(self.problem.evaluator, context, draw) or self.first)

    def recall_home(self, draw: int, history: History) -> tuple[Case, ...]:
        return self._home(self.recall(self.problem.evaluator, history, draw))

    def _home(self, suite: Suite) -> tuple[Case, ...]:
        return tuple(distinct([*self.problem.examples, *(suite.cases or self.first.cases)]))

    async def _play(self, meetings: Sequence[Meeting], context: Context) -> list[Trial]:
        [(evaluator, _, draw)] = meetings
        if not draw and evaluator == self.problem.evaluator:
            return [self.first.trial]
        suite = await self.inputs.draw(evaluator, draw_seed(self.seed, draw))
        if draw and not suite.trial.ok:
            context.warn(
                "seed_evaluator",
                f"A later draw of the seed evaluator failed, so its first is used again. {suite.trial.feedback}",
            )
        elif draw and self.problem.goal.timed and suite.cases == self.first.cases:
            return [await self._with_stand_ins(suite, draw)]
        return [suite.trial]

    async def _with_stand_ins(self, suite: Suite, draw: int) -> Trial:
        """An evaluator that ignores its seed gives nothing fresh to time, so variants of its cases join them."""
        largest = smallest_first(suite.cases)[-STAND_INS:]
        near = await self.inputs.near(largest, stream(self.seed, "stand-ins", draw), STAND_INS)
        trial = Suite.of([*suite.cases, *near], checks=suite.checks).trial
        return replace(trial, feedback=suite.trial.feedback)


def draw_seed(seed: int, *name: str | int) -> int:
    return stream(seed, "draw", *name).getrandbits(32)
