"""The record of what each evaluator yields. A draw is a trial between the evaluator and the anchor."""

from collections.abc import Sequence
from dataclasses import replace

from coevolve.arena.briefs import Fault
from coevolve.arena.cases import Case, distinct, smallest_first
from coevolve.arena.evaluators.suites import ANCHOR, Refused, Suite, examine, examine_seed
from coevolve.arena.referee import Referee
from coevolve.arena.scouting import Scout
from coevolve.core.candidate import Candidate
from coevolve.core.context import Context, History
from coevolve.core.errors import InputError
from coevolve.core.identity import content_id, stream
from coevolve.core.trial import Meeting, Trial

GATED = 128  # Suites kept from the gate until their assessment.
STAND_INS = 8


class Registry:
    """`first` is the seed evaluator's first draw, which is made before the run so that its faults show at once."""

    def __init__(self, referee: Referee, scout: Scout, first: Suite, seed: int) -> None:
        self.referee, self.problem, self.scout, self.first, self.seed = referee, referee.problem, scout, first, seed
        problem = self.problem
        examples = [example.id for example in problem.examples]
        self.scorer = content_id(referee.scorer, examples, problem.max_cases, problem.evaluator.id)
        self.fingerprint = content_id(self.scorer, referee.repeats, [each.id for each in problem.opponents])
        self._gated: dict[str, Suite] = {}

    @classmethod
    async def open(cls, referee: Referee, seed: int, *, evaluator_name: str) -> "Registry":
        try:
            first = await examine_seed(referee, draw_seed(seed, 0))
        except Refused as refusal:
            if refusal.cause == ANCHOR:
                message = f"{referee.anchor.name} fails on the task's own cases. {refusal} Mend it, or the case."
                raise InputError(message, key=["anchor"]) from None
            raise InputError(f"{evaluator_name} cannot be used. {refusal}", key=["evaluator"]) from None
        scout = await Scout.of(referee.anchor, distinct([*referee.problem.examples, *first.cases]))
        return cls(referee, scout, first, seed)

    def warn(self, context: Context) -> None:
        """Of what is amiss with the task, but need not stop it."""
        if self.first.trial.feedback:
            context.warn("invalid_cases", f"Some cases of the seed evaluator are left out. {self.first.trial.feedback}")
        if (isolation := self.referee.anchor.sandbox.isolation).level != "full":
            context.warn("weak_isolation", f"Programs run with weak isolation here. {isolation.description}")

    async def suites(self, evaluators: Sequence[Candidate], context: Context) -> dict[str, Suite]:
        """By id. Those that the budget cannot cover are left out."""
        trials = await context.meet(self.scorer, [[Meeting(each, ANCHOR)] for each in evaluators], self._play)
        return {meeting.candidate.id: Suite(trial) for meeting, trial in trials.items()}

    def recall(self, evaluator: Candidate, history: History, draw: int = 0) -> Suite:
        meeting = Meeting(evaluator, ANCHOR, draw)
        return Suite(history.recorded(self.scorer, [meeting]).get(meeting) or Trial("budget"))

    async def home(self, draw: int, context: Context) -> tuple[Case, ...]:
        """The user's own cases in one draw. A draw that fails, or that the budget cannot cover, gives the first's."""
        meeting = Meeting(self.problem.evaluator, ANCHOR, draw)
        trials = await context.meet(self.scorer, [[meeting]], self._play)
        return self._home(Suite(trials[meeting]) if trials else self.first)

    def recall_home(self, draw: int, history: History) -> tuple[Case, ...]:
        return self._home(self.recall(self.problem.evaluator, history, draw))

    def _home(self, suite: Suite) -> tuple[Case, ...]:
        return tuple(distinct([*self.problem.examples, *(suite.cases or self.first.cases)]))

    async def gate(self, evaluator: Candidate) -> Fault | None:
        suite = self._gated[evaluator.id] = await self.draw(evaluator, draw_seed(self.seed, 0))
        if len(self._gated) > GATED:
            del self._gated[next(iter(self._gated))]
        return None if suite.trial.ok else Fault(suite.trial.status, suite.trial.feedback)

    async def draw(self, evaluator: Candidate, seed: int) -> Suite:
        """One draw, off the record."""
        if evaluator != self.problem.evaluator:
            return await examine(self.referee, self.scout, evaluator.text, seed, most=self.problem.max_cases)
        try:
            return await examine_seed(self.referee, seed)
        except Refused as refusal:
            return Suite(Trial(refusal.cause, feedback=str(refusal)))

    async def _play(self, meetings: Sequence[Meeting], context: Context) -> list[Trial]:
        [(evaluator, _, draw)] = meetings
        if not draw:
            known = self.first if evaluator == self.problem.evaluator else self._gated.pop(evaluator.id, None)
            return [(known or await self.draw(evaluator, draw_seed(self.seed, 0))).trial]
        suite = await self.draw(evaluator, draw_seed(self.seed, draw))
        if not suite.trial.ok:
            context.warn(
                "seed_evaluator",
                f"A later draw of the seed evaluator failed, so its first is used again. {suite.trial.feedback}",
            )
        elif self.problem.goal == "fast" and suite.cases == self.first.cases:
            return [await self._with_stand_ins(suite, draw)]
        return [suite.trial]

    async def _with_stand_ins(self, suite: Suite, draw: int) -> Trial:
        """An evaluator that ignores its seed gives nothing fresh to time, so variants of its cases join them."""
        largest = smallest_first(suite.cases)[-STAND_INS:]
        near = await self.scout.near(largest, stream(self.seed, "stand-ins", draw), STAND_INS)
        trial = Suite.of([*suite.cases, *near], checks=suite.checks).trial
        return replace(trial, feedback=suite.trial.feedback)


def draw_seed(seed: int, *name: str | int) -> int:
    return stream(seed, "draw", *name).getrandbits(32)
