"""The built-in operator for programs: one slot's edit of a parent."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random

from coevolve.arena.cases import Case, smallest_first
from coevolve.arena.edits.bench import Bench
from coevolve.arena.edits.hints import Hints, Variant
from coevolve.arena.edits.improving import different, faster
from coevolve.arena.edits.operators import crossover, mutate, tune
from coevolve.arena.edits.repair import repair
from coevolve.arena.problem import PROGRAM, candidate_of
from coevolve.arena.programs.ladder import Ranked, failed_cases
from coevolve.arena.running import NotLoaded
from coevolve.arena.scouting import Scout
from coevolve.core.candidate import Attempt, Candidate, Origin
from coevolve.core.context import Context
from coevolve.core.identity import Json
from coevolve.sandbox import codec

SEARCHES = 2  # Slots of an island that try many edits before they propose one. Each costs as much as fifty others.
TRIES = 8
TUNING_SHARE = 0.7
FAILING_CASES, PASSING_CASES, RACED_CASES, VARIED_CASES = 16, 64, 12, 3


@dataclass(frozen=True, kw_only=True)
class Edit:
    """`cases` are the panel, which the parent's row covers. With a `mate`, the slot is for a crossover. With `search`,
    it tries many edits in the sandbox first, on the text of `start` if that is given."""

    scout: Scout
    parent: Ranked
    mate: Ranked | None
    cases: Sequence[Case]
    island: int
    generation: int
    rng: Random
    search: bool = False
    start: Candidate | None = None

    async def __call__(self, context: Context) -> Attempt:
        problem, parent = self.scout.anchor.problem, self.parent.candidate
        if self.search and (found := await self._searched(context)):
            return self._attempt(found, self.start or parent)
        if self.mate:
            base = problem.start.text if problem.start else None
            crossed = crossover(parent.text, self.mate.candidate.text, self.rng, base)
            if crossed and _is_new(crossed.source, context):
                return self._attempt(crossed, parent, self.mate.candidate)
        for _ in range(TRIES):
            if (variant := self._blind()) and _is_new(variant.source, context):
                return self._attempt(variant, parent)
        origin = Origin("edit", (parent.id,), island=self.island)
        return Attempt.failed(origin, "no_edit", "No untried edit of this program was found.")

    def _blind(self) -> Variant | None:
        problem, source = self.scout.anchor.problem, self.parent.candidate.text
        hints = Hints(function=problem.function)
        tuning = problem.goal == "score" and self.rng.random() < TUNING_SHARE
        return (tune(source, self.rng, hints) if tuning else None) or mutate(source, self.rng, hints)

    async def _searched(self, context: Context) -> Variant | None:
        problem, source = self.scout.anchor.problem, (self.start or self.parent.candidate).text
        bench = Bench(self.scout.anchor.sandbox, problem.function, self.scout.limits, problem.files)
        failing = [case for case in failed_cases(self.cases, self.parent.row) if case.answered][:FAILING_CASES]
        passing = smallest_first(case for case in self.cases if self.parent.row[case.id].ok)

        seed = self.rng.random()  # A resume skips the race, and must find the slot's stream where it was.

        async def quickest() -> Json:
            cases = await self._as_accepted(bench, passing[:: 1 + len(passing) // RACED_CASES])
            variant = await faster(bench, source, cases, Random(seed), lambda text: _is_new(text, context))
            return [variant.source, variant.operator] if variant else None

        try:
            if failing:
                cases = [*failing, *await self._as_accepted(bench, passing[:PASSING_CASES])]
                return await repair(bench, source, cases, self.rng, lambda text: _is_new(text, context))
            if problem.goal == "fast":
                found = await context.remember(["faster", self.generation, seed], quickest)
                return Variant(*found) if found else None
            if problem.goal == "score":
                return await different(bench, source, passing[:VARIED_CASES], self.rng)
        except NotLoaded:
            pass
        return None

    async def _as_accepted(self, bench: Bench, passing: Sequence[Case]) -> list[Case]:
        """The bench knows only plain equality. Where the anchor accepts more, the parent's own output stands in."""
        if "same" not in self.scout.anchor.parts:
            return [case for case in passing if case.answered]
        runs = await bench.trace(self.parent.candidate.text, passing)
        return [
            run.case if run.passed else replace(run.case, expected=codec.dumps(run.outcome.value))
            for run in runs
            if run.passed or run.outcome.ok
        ]

    def _attempt(self, variant: Variant, *parents: Candidate) -> Attempt:
        origin = Origin(variant.operator, tuple(parent.id for parent in parents), island=self.island)
        return Attempt.made(candidate_of(PROGRAM, variant.source, generation=self.generation, origin=origin))


def _is_new(source: str, context: Context) -> bool:
    return not context.history.tried(candidate_of(PROGRAM, source).id)
