"""The built-in operator for programs: one slot's edit of a parent."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from random import Random

from coevolve.arena.cases import Case
from coevolve.arena.edits.hints import Example, Hints, Raised, Variant, suspicion
from coevolve.arena.edits.operators import crossover, tune, variants
from coevolve.arena.problem import PROGRAM, candidate_of
from coevolve.arena.programs.ladder import Ranked, failed_cases
from coevolve.arena.running import NotLoaded, run_calls
from coevolve.arena.scouting import Scout
from coevolve.core.candidate import Attempt, Origin
from coevolve.core.context import Context
from coevolve.core.execution import Call, Execution, Outcome

TRIES = 40
TUNING_SHARE = 0.7


@dataclass(frozen=True, kw_only=True)
class Edit:
    """`cases` are the panel, which the parent's row covers. With a `mate`, the slot is for a crossover."""

    scout: Scout
    parent: Ranked
    mate: Ranked | None
    cases: Sequence[Case]
    island: int
    generation: int
    rng: Random

    async def __call__(self, context: Context) -> Attempt:
        problem, source = self.scout.anchor.problem, self.parent.candidate.text
        base = problem.start.text if problem.start else None
        if self.mate and (crossed := crossover(source, self.mate.candidate.text, self.rng, base)):
            attempt = self._attempt(crossed, self.mate.candidate.id)
            if self._is_new(attempt, context):
                return attempt
        if problem.goal == "score" and self.rng.random() < TUNING_SHARE and (tuned := tune(source, self.rng)):
            return self._attempt(tuned)
        attempts = map(self._attempt, islice(variants(source, self.rng, await self._hints()), TRIES))
        origin = Origin("edit", (self.parent.candidate.id,), island=self.island)
        spent = Attempt.failed(origin, "no_edit", "No untried edit of this program was found.")
        return next((attempt for attempt in attempts if self._is_new(attempt, context)), spent)

    def _attempt(self, variant: Variant, *others: str) -> Attempt:
        origin = Origin(variant.operator, (self.parent.candidate.id, *others), island=self.island)
        return Attempt.made(candidate_of(PROGRAM, variant.source, generation=self.generation, origin=origin))

    def _is_new(self, attempt: Attempt, context: Context) -> bool:
        return attempt.candidate is not None and not context.history.tried(attempt.candidate.id)

    async def _hints(self) -> Hints:
        problem, row = self.scout.anchor.problem, self.parent.row
        failing = failed_cases(self.cases, row)[:8]
        passing = [case for case in self.cases if row[case.id].ok][:16]
        if not failing:
            return Hints(function=problem.function)
        execution = Execution(self.parent.candidate.text, limits=self.scout.limits, files=problem.files, trace=True)
        calls = [Call(problem.function, case.args) for case in (*failing, *passing)]
        try:
            runs = await run_calls(self.scout.anchor.sandbox, execution, calls)
        except NotLoaded:
            return Hints(function=problem.function)
        examples = [_example(case, run) for case, run in zip((*failing, *passing), runs, strict=True)]
        lines = [run.lines for run in runs]
        return Hints(
            function=problem.function,
            suspicion=suspicion(lines[: len(failing)], lines[len(failing) :]),
            failing=examples[: len(failing)],
            passing=examples[len(failing) :],
        )


def _example(case: Case, run: Outcome) -> Example:
    actual = run.value if run.ok else Raised(run.exception or "timeout")
    return Example(case.values, Raised(case.raises) if case.raises else case.answer, actual)
