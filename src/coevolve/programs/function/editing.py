"""The built-in operator for a Python function: edits of a parent, searched for or drawn blind."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random

from coevolve.core.candidate import Attempt, Candidate, Origin
from coevolve.core.context import Context
from coevolve.core.fitness import Scored
from coevolve.core.generation import Proposal
from coevolve.core.identity import Json
from coevolve.core.settings import Settings
from coevolve.mutators.code.hints import Hints, Variant
from coevolve.mutators.code.operators import crossover, mutate, tune
from coevolve.programs.assessor import ProgramAssessor
from coevolve.programs.cases import Case, failed_cases, smallest_first
from coevolve.programs.function.calls import NotLoaded
from coevolve.programs.function.input_mutator import InputMutator
from coevolve.programs.function.patching.improving import different, faster
from coevolve.programs.function.patching.repair import repair
from coevolve.programs.function.patching.validation import PatchValidation
from coevolve.programs.problem import PROGRAM, candidate_of
from coevolve.sandbox import codec
from coevolve.search.parts import Operator, Slot

SEARCHES = 2  # Slots of an island that try many edits before they propose one. Each costs as much as fifty others.
TRIES = 8
TUNING_SHARE = 0.7
FAILING_CASES, PASSING_CASES, RACED_CASES, VARIED_CASES = 16, 64, 12, 3


@dataclass(frozen=True)
class FunctionEditor(Operator):
    """Fills `slots` in a generation. An island's first two search. One starts from its best. The other starts from the
    seed half of the time, since a repair that only fitted the cases of its day is better replaced than patched."""

    mutator: InputMutator
    settings: Settings
    slots: int
    assessor: ProgramAssessor

    def count(self) -> int:
        return self.slots

    def propose(self, slots: Sequence[Slot]) -> Iterator[Proposal]:
        for number, slot in enumerate(slots):
            if not slot.parents.members:
                continue
            if not self.assessor.goal.repairs or slot.parents.members[0].fitness.passed < 1:
                yield self._edit(slot, turn=number // self.settings.islands)
            elif simpler := self._simplified(slot):
                yield simpler

    def _edit(self, slot: Slot, turn: int) -> "EditSearch":
        rng, parents = slot.rng, slot.parents
        anew = turn == 1 and self.assessor.goal.repairs and rng.random() < 0.5
        parent = parents.members[0] if turn == 0 or anew else parents.draw(rng)
        mate = parents.draw(rng) if rng.random() < self.settings.crossover_rate else parent
        return EditSearch(
            mutator=self.mutator,
            parent=parent,
            mate=None if mate is parent else mate,
            cases=self.assessor.panel.cases,
            island=slot.island,
            generation=slot.planning.generation,
            rng=rng,
            search=turn < SEARCHES,
            start=self.assessor.start if anew else None,
        )

    def _simplified(self, slot: Slot) -> Attempt | None:
        """With no case left to mend, all that an edit can gain is to undo a part of the change that was not needed."""
        best, start = slot.parents.members[0].candidate, self.assessor.start
        if start is None or best == start or not (variant := crossover(best.text, start.text, slot.rng)):
            return None
        origin = Origin("simplify", (best.id, start.id), island=slot.island)
        child = candidate_of(PROGRAM, variant.source, generation=slot.planning.generation, origin=origin)
        return None if slot.planning.history.tried(child.id) else Attempt.made(child)


@dataclass(frozen=True, kw_only=True)
class EditSearch:
    """One slot's work. `cases` are the panel, which the parent's row covers. With a `mate`, the slot is for a
    crossover. With `search`, it tries many edits in the sandbox first, on the text of `start` if that is given."""

    mutator: InputMutator
    parent: Scored
    mate: Scored | None
    cases: Sequence[Case]
    island: int
    generation: int
    rng: Random
    search: bool = False
    start: Candidate | None = None

    async def __call__(self, context: Context) -> Attempt:
        problem, parent = self.mutator.anchor.problem, self.parent.candidate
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
        problem, source = self.mutator.anchor.problem, self.parent.candidate.text
        hints = Hints(function=problem.function)
        tuning = problem.goal.scored and self.rng.random() < TUNING_SHARE
        return (tune(source, self.rng, hints) if tuning else None) or mutate(source, self.rng, hints)

    async def _searched(self, context: Context) -> Variant | None:
        problem, source = self.mutator.anchor.problem, (self.start or self.parent.candidate).text
        validation = PatchValidation(self.mutator.anchor.sandbox, problem.function, self.mutator.limits, problem.files)
        failing = [case for case in failed_cases(self.cases, self.parent.evaluation) if case.answered][:FAILING_CASES]
        passing = smallest_first(case for case in self.cases if self.parent.evaluation[case.id].ok)

        seed = self.rng.random()  # A resume skips the race, and must find the slot's stream where it was.

        async def quickest() -> Json:
            cases = await self._as_accepted(validation, passing[:: 1 + len(passing) // RACED_CASES])
            variant = await faster(validation, source, cases, Random(seed), lambda text: _is_new(text, context))
            return [variant.source, variant.operator] if variant else None

        try:
            if failing:
                cases = [*failing, *await self._as_accepted(validation, passing[:PASSING_CASES])]
                return await repair(validation, source, cases, self.rng, lambda text: _is_new(text, context))
            if problem.goal.timed:
                found = await context.remember(["faster", self.generation, seed], quickest)
                return Variant(*found) if found else None
            if problem.goal.scored:
                return await different(validation, source, passing[:VARIED_CASES], self.rng)
        except NotLoaded:
            pass
        return None

    async def _as_accepted(self, validation: PatchValidation, passing: Sequence[Case]) -> list[Case]:
        """Validation knows only plain equality. Where the anchor accepts more, the parent's own output stands in."""
        if "same" not in self.mutator.anchor.parts:
            return [case for case in passing if case.answered]
        runs = await validation.trace(self.parent.candidate.text, passing)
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
