"""The harness of a Python function: it is called in the sandbox, and judged apart."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from coevolve.authoring.brief import Draft
from coevolve.authoring.fault import Unusable
from coevolve.core.context import Context
from coevolve.core.execution import Call, Execution, Limits, Outcome
from coevolve.core.trial import Trial
from coevolve.programs.cases import Case, abbreviated
from coevolve.programs.function.anchor import Anchor
from coevolve.programs.function.calls import PATIENCE, NotLoaded, run_calls
from coevolve.programs.function.grading import ANCHOR_FAULT, judge
from coevolve.programs.function.problem import FunctionProblem, signature_in
from coevolve.programs.function.timing import Timer
from coevolve.programs.harness import NOT_LOADED

SIGNATURE = "signature"
SECOND_LAP_SECONDS = 0.5  # A race that takes longer is measured well enough by one lap.


@dataclass(frozen=True)
class FunctionHarness:
    """Fits `Harness`. The global random streams are seeded from `first_repeat` up. With a timed goal and `races`, a
    program that is right on all the cases is timed too."""

    anchor: Anchor
    races: bool = True
    first_repeat: int = 0

    @property
    def problem(self) -> FunctionProblem:
        return self.anchor.problem

    @property
    def hallmark(self) -> str:
        return f"def {self.problem.function}("

    def show(self, case: Case) -> str:
        return case.call(self.problem.function)

    def complaint(self, case: Case, trial: Trial) -> str:
        return f"{self.show(case)}: expected {case.wanted()}, got {trial.feedback}"

    async def check_part(self, draft: Draft, context: Context) -> None:
        load = (await self.anchor.sandbox.execute(Execution(draft.text, name="part", files=self.problem.files))).load
        if not load.ok:
            raise Unusable(NOT_LOADED, f"It does not load: {load.traceback or load.message}")

    def untimed(self, *, first_repeat: int = 0) -> "FunctionHarness":
        return replace(self, races=False, first_repeat=first_repeat)

    def within(self, limits: Limits) -> "FunctionHarness":
        """For trials off the record, under other limits."""
        return replace(self, anchor=replace(self.anchor, problem=replace(self.problem, limits=limits)))

    async def run(
        self, source: str, cases: Sequence[Case], repeat: int, context: Context, *, pooled: bool = False
    ) -> list[Trial]:
        trials = await self.trials(source, cases, repeat=repeat, pooled=pooled)
        if fault := next((trial for trial in trials if trial.status == ANCHOR_FAULT), None):
            context.warn(
                "anchor_fault",
                f"{self.anchor.name} could not judge the output {fault.feedback} Such outputs count as failures. "
                "Make the anchor cheaper, or have it refuse oversized outputs first.",
            )
        return trials

    async def trials(
        self, source: str, cases: Sequence[Case], *, repeat: int = 0, patience: int = PATIENCE, pooled: bool = False
    ) -> list[Trial]:
        """Run and judge, off the record."""
        if change := self._changed_signature(source):
            return [Trial(SIGNATURE, feedback=f"a signature that breaks callers: {change}")] * len(cases)
        seed, race = self.first_repeat + repeat, self.races and self.problem.goal.timed
        try:
            outcomes = await self.outcomes(source, cases, seed=seed, patience=patience)
            trials = await judge(self.anchor, cases, outcomes, seed=seed, pooled=pooled)
            if race and all(trial.ok for trial in trials):
                return await self._race(source, cases, trials)
        except NotLoaded as error:
            return [Trial(NOT_LOADED, feedback=abbreviated(str(error)))] * len(cases)
        return trials

    async def outcomes(
        self, source: str, cases: Sequence[Case], *, seed: int = 0, patience: int = PATIENCE
    ) -> list[Outcome]:
        """What the source does with each case. Raises NotLoaded."""
        problem = self.problem
        observed = any(case.effects is not None for case in cases)
        execution = Execution(source, limits=problem.limits, files=problem.files, seed=seed, observed=observed)
        calls = [Call(problem.function, case.args) for case in cases]
        return await run_calls(self.anchor.sandbox, execution, calls, patience=patience)

    async def accepted(self, source: str, cases: Sequence[Case]) -> list[tuple[Case, object]]:
        """The source's outputs that the anchor accepts, each with its case."""
        try:
            outcomes = await self.outcomes(source, cases)
        except NotLoaded:
            return []
        meetings = zip(cases, outcomes, await judge(self.anchor, cases, outcomes), strict=True)
        return [(case, outcome.value) for case, outcome, trial in meetings if outcome.ok and trial.ok]

    def _changed_signature(self, source: str) -> str:
        """No case shows a renamed parameter, nor a changed default that every case overrides."""
        ours = self.problem.signature if self.anchor.strict else None
        theirs = signature_in(source, self.problem.function) if ours else None
        return ours.broken_by(theirs) if ours and theirs else ""

    async def _race(self, source: str, cases: Sequence[Case], trials: Sequence[Trial]) -> list[Trial]:
        """The program and the seed run in turn, each lap in a new process, and each case keeps its quickest lap."""
        timer, seed = Timer(self.problem, self.anchor.sandbox), self.problem.programs[0].text
        own = seeds = await timer.reloaded(source, cases)
        if source != seed:
            seeds = await timer.reloaded(seed, cases)
            if sum(own) + sum(seeds) < SECOND_LAP_SECONDS:
                own = list(map(min, own, await timer.reloaded(source, cases)))
                seeds = list(map(min, seeds, await timer.reloaded(seed, cases)))
        return [
            replace(trial, metrics={**trial.metrics, "seconds": own[at], "seed_seconds": seeds[at]})
            for at, trial in enumerate(trials)
        ]
