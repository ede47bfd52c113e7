"""The operator by which a model writes evaluators: what it is told, and the gate that its answer must pass."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from coevolve.authoring.author import Author
from coevolve.authoring.brief import Brief, Draft
from coevolve.authoring.fault import Unusable
from coevolve.authoring.writer import Writer
from coevolve.core.candidate import Candidate, Origin
from coevolve.core.chat import Model
from coevolve.core.context import Context, History
from coevolve.core.fitness import Fitness, Scored
from coevolve.core.generation import Proposal
from coevolve.core.identity import Json
from coevolve.core.usage import Usage
from coevolve.programs.assessor import ProgramAssessor
from coevolve.programs.cases import abbreviated
from coevolve.programs.evaluators.assessor import EvaluatorAssessor
from coevolve.programs.problem import EVALUATOR, Problem, candidate_of
from coevolve.programs.statement import Statement
from coevolve.search.parts import Credit, Operator, Slot
from coevolve.search.share import Share

ELITES_SHOWN, COUNTER_EXAMPLES_SHOWN, SETBACKS_SHOWN = 2, 5, 3


@dataclass(frozen=True, slots=True, kw_only=True)
class EvaluatorBrief:
    """The template's `brief`. `programs` are those to break, best first. `known` are counter-examples already found, a
    line each. An evaluator may yield up to `most_cases`."""

    statement: Statement
    generation: int
    parent: Scored
    most_cases: int
    elites: Sequence[Scored] = ()
    programs: Sequence[Scored] = ()
    known: Sequence[str] = ()
    setbacks: Sequence[str] = ()


class EvaluatorWriter(Writer, Operator):
    """Writes its `share` of evaluators in a generation. It earns that by exposing more of the champion than the parent
    did. Where outputs are right or wrong, a new champion earns it too, since that is yet to be tested."""

    TYPICAL_READ, TYPICAL_WRITTEN = 2500, 1000

    def __init__(
        self,
        author: Author,
        models: Sequence[Model],
        statement: Statement,
        assessor: EvaluatorAssessor,
        *,
        problem: Problem,
        programs: ProgramAssessor,
        share: Share,
    ) -> None:
        super().__init__(author, models)
        self._statement, self._assessor, self._problem, self._programs = statement, assessor, problem, programs
        self._harness, self._share = programs.matrix.harness, share
        self._champion: str | None = None
        self._setbacks: list[str] = []

    def count(self) -> int:
        """In a repository the start is the anchor, which no case can break."""
        rewritten = any(each.candidate != self._problem.start for each in self._assessor.targets)
        return self._share.count() if rewritten or not self._statement.repository else 0

    def estimate(self) -> Usage:
        return self.typical() * self._share.slots

    def propose(self, slots: Sequence[Slot]) -> Iterator[Proposal]:
        statement = self._statement
        for slot in slots:
            if not slot.parents.members:
                continue
            parent = slot.parents.draw(slot.rng)
            brief = Brief(
                template="evaluator",
                values={"statement": statement, "brief": self._brief(slot, parent), "draw": slot.rng.random()},
                parent=Draft.of(parent.candidate.text, "python"),
                check=self._gate,
                hallmark="def cases(",
                purpose=f"A generator of test inputs for {statement.subject}. {statement.description}",
                check_part=self._harness.check_part,
            )
            yield self.write(brief, Origin("model", (parent.candidate.id,)), _evaluator_of, slot.rng)

    def _brief(self, slot: Slot, parent: Scored) -> EvaluatorBrief:
        opponents = [Scored(each, Fitness("", None, summary="An opponent.")) for each in self._problem.opponents]
        return EvaluatorBrief(
            statement=self._statement,
            generation=slot.planning.generation,
            parent=parent,
            most_cases=self._problem.max_cases,
            elites=[each for each in slot.parents.members if each is not parent][:ELITES_SHOWN],
            programs=[*self._assessor.targets, *slot.rng.sample(opponents, min(1, len(opponents)))],
            known=[
                f"{self._harness.show(entry.case)}: expected {entry.case.wanted()}, got {entry.got}"
                for entry in self._programs.panel.hall[-COUNTER_EXAMPLES_SHOWN:]
            ],
            setbacks=tuple(self._setbacks),
        )

    async def _gate(self, draft: Draft, context: Context) -> None:
        """Its first draw must be usable. That is an ordinary trial, so its assessment will find it on record."""
        suite = await self._assessor.evaluate(_evaluator_of(draft), context)
        if suite and not suite.trial.ok:
            raise Unusable(suite.trial.status, suite.trial.feedback)

    def credit(self, credits: Sequence[Credit]) -> None:
        super().credit(credits)
        written = [credit for credit in credits if credit.attempt.origin.model]
        champion = next((each.candidate.id for each in self._assessor.targets), None)
        untested = self._champion not in (None, champion) and not self._problem.goal.scored
        self._share.settle(len(written), gained=untested or any(map(_exposes_more, written)))
        self._champion = champion
        for credit in credits:
            child = credit.child
            if credit.attempt.origin.model and child and child.fitness.valid and not any(child.fitness.case_scores):
                tried = "; ".join(abbreviated(self._harness.show(case), 80) for case in child.evaluation.cases[:3])
                setback = f"An evaluator with cases such as {tried} exposed nothing."
                self._setbacks = [*self._setbacks, setback][-SETBACKS_SHOWN:]

    def save(self) -> dict[str, Json]:
        return super().save() | self._share.save() | {"setbacks": self._setbacks, "champion": self._champion}

    def restore(self, state: Mapping[str, Json], history: History) -> None:
        super().restore(state, history)
        self._setbacks = list(state.get("setbacks", ()))
        self._champion = state.get("champion")
        self._share.restore(state)


def _exposes_more(credit: Credit) -> bool:
    """The champion is the first of the targets."""
    child, parent = (sum(each.fitness.case_scores[:1]) if each else 0.0 for each in (credit.child, credit.parent))
    return child > parent


def _evaluator_of(draft: Draft) -> Candidate:
    return candidate_of(EVALUATOR, draft.text)
