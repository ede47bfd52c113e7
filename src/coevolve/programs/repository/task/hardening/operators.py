"""The operators that propose evaluators under goal `tests`: a built-in search, and a model."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from coevolve.authoring.author import Author
from coevolve.authoring.brief import Brief, Draft
from coevolve.authoring.fault import Unusable
from coevolve.authoring.writer import Writer
from coevolve.core.candidate import Attempt, Candidate, Origin
from coevolve.core.chat import Model
from coevolve.core.context import Context
from coevolve.core.fitness import Scored
from coevolve.core.generation import Proposal
from coevolve.core.identity import Json
from coevolve.core.usage import Usage
from coevolve.programs.cases import Case, distinct, smallest_first
from coevolve.programs.problem import EVALUATOR, candidate_of
from coevolve.programs.repository.script import Script
from coevolve.programs.repository.task.anchor import case_of
from coevolve.programs.repository.task.attack import attack
from coevolve.programs.repository.task.evaluators import listing
from coevolve.programs.repository.task.hardening.assessor import MutationAssessor
from coevolve.programs.repository.task.hardening.kills import cover
from coevolve.programs.repository.task.threads import in_thread
from coevolve.programs.statement import Statement
from coevolve.search.parts import Operator, Slot

# Most mutants fall to a few hundred inputs, and those that are equivalent to none, so the search grows from small.
FIRST_INPUTS, MOST_INPUTS = 400, 3200
HOME_SEEDS = 40  # The last of the user's cases: those that are not plain recorded calls, which every search has.
MUTANTS_SHOWN, CASES_ASKED = 16, 24


@dataclass(frozen=True)
class MutantSearch(Operator):
    """Proposes one evaluator: the fewest of its population's cases, and of those that a differential search finds for
    each living mutant, that kill as many. `home` are the user's own cases."""

    assessor: MutationAssessor
    home: Sequence[Case]

    def count(self) -> int:
        return 1

    def propose(self, slots: Sequence[Slot]) -> Iterator[Proposal]:
        for slot in slots:
            if slot.parents.members:
                yield partial(self._child, slot.parents.members, slot.rng.getrandbits(32))

    def exhausted(self, tried: Callable[[str], bool]) -> bool:
        return not self.assessor.survivors

    async def _child(self, members: Sequence[Scored], seed: int, context: Context) -> Attempt:
        search = partial(self._search, members, seed, min(MOST_INPUTS, FIRST_INPUTS << context.generation - 1))
        source = listing(map(Case, await context.remember(["mutant search", context.generation, seed], search)))
        origin = Origin("differential", (members[0].candidate.id,))
        return Attempt.made(candidate_of(EVALUATOR, source, generation=context.generation, origin=origin))

    async def _search(self, members: Sequence[Scored], seed: int, inputs: int) -> Json:
        matrix, known = self.assessor.matrix, distinct(case for each in members for case in each.evaluation.cases)
        found: list[Case] = []
        for number in self.assessor.alive(members):
            if not any((await matrix.kills([number], found)).values()):
                extra = [Script.parse(case.args) for case in [*found, *known, *self.home[-HOME_SEEDS:]]]
                source = matrix.mutants[number].source
                result = await in_thread(attack, matrix.anchor, source, extra, seed=seed + number, inputs=inputs)
                found += [case_of(each.script) for each in result.findings]
        kills = await matrix.kills(self.assessor.survivors, distinct([*known, *found]))
        return [case.args for case in smallest_first(cover(kills, lambda case: len(case.args)))]


class MutantWriter(Writer, Operator):
    """A model is shown mutants that still live, and writes `slots` evaluators in a generation."""

    TYPICAL_READ, TYPICAL_WRITTEN = 2500, 1000

    def __init__(
        self, author: Author, models: Sequence[Model], statement: Statement, assessor: MutationAssessor, slots: int
    ) -> None:
        super().__init__(author, models)
        self._statement, self._assessor, self._slots = statement, assessor, slots

    def count(self) -> int:
        return self._slots

    def estimate(self) -> Usage:
        return self.typical() * self._slots

    def exhausted(self, tried: Callable[[str], bool]) -> bool:
        return not self._assessor.survivors

    def propose(self, slots: Sequence[Slot]) -> Iterator[Proposal]:
        """Nothing is bought once every mutant is dead."""
        matrix = self._assessor.matrix
        for slot in slots:
            if alive := self._assessor.alive(slot.parents.members):
                shown = sorted(slot.rng.sample(alive, min(len(alive), MUTANTS_SHOWN)))
                mutants = [matrix.mutants[number].describe(matrix.anchor.subject.target) for number in shown]
                brief = Brief(
                    template="mutants",
                    values={"statement": self._statement, "mutants": mutants, "most_cases": CASES_ASKED},
                    parent=Draft.of("", "python"),
                    check=self._gate,
                    hallmark="def cases(",
                    purpose=f"Scripts that call {self._statement.subject}.",
                )
                yield self.write(
                    brief, Origin("model", (slot.parents.members[0].candidate.id,)), _evaluator_of, slot.rng
                )

    async def _gate(self, draft: Draft, context: Context) -> None:
        suite = await self._assessor.evaluate(_evaluator_of(draft), context)
        if suite and not suite.trial.ok:
            raise Unusable(suite.trial.status, suite.trial.feedback)


def _evaluator_of(draft: Draft) -> Candidate:
    return candidate_of(EVALUATOR, draft.text)
