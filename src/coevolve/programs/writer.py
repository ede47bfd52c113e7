"""The operator by which a model writes programs: what it is told, and the gate that its answer must pass."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from coevolve.authoring.author import Author
from coevolve.authoring.brief import Brief, Draft
from coevolve.authoring.fault import Unusable
from coevolve.authoring.writer import Writer
from coevolve.core.candidate import Candidate, Origin
from coevolve.core.chat import Model
from coevolve.core.context import Context, History
from coevolve.core.fitness import Scored
from coevolve.core.generation import Proposal
from coevolve.core.identity import Json
from coevolve.core.usage import Usage
from coevolve.programs.assessor import ProgramAssessor
from coevolve.programs.cases import Row, failed_cases, smallest_first
from coevolve.programs.goals import answered
from coevolve.programs.harness import NOT_LOADED
from coevolve.programs.panel import Panel
from coevolve.programs.prompts import Prompts
from coevolve.programs.statement import Statement
from coevolve.search.parts import Credit, Operator, Slot
from coevolve.search.selection import diverse

ELITES_SHOWN, FAILURES_SHOWN, SETBACKS_SHOWN = 2, 4, 2
SETBACKS_KEPT = 8
# Errors that one more turn will mend, so they go back to the model even where a partly wrong program may pass.
SLIPS = ("NameError", "ImportError", "ModuleNotFoundError", "UnboundLocalError")


@dataclass(frozen=True, slots=True, kw_only=True)
class ProgramBrief:
    """All that a model may know for one slot: the template's `brief`. It never holds the anchor's source.

    `parent` is None where there is no program yet, and `elites` are others that differ from it. `failures` are the
    parent's worst cases, a line each. `setbacks` say how its recent children did worse. `evaluator` is the best
    evaluator's source, if the task shows it.
    """

    statement: Statement
    generation: int
    parent: Scored | None
    elites: Sequence[Scored] = ()
    failures: Sequence[str] = ()
    setbacks: Sequence[str] = ()
    evaluator: str | None = None
    prompt: Candidate | None = None
    island: int = 0


class ProgramWriter(Writer, Operator):
    """Writes `slots` programs in a generation. With a `shown_evaluator`, the model reads the leading evaluator, or
    that one while none has evolved."""

    TYPICAL_READ, TYPICAL_WRITTEN = 2500, 1000

    def __init__(
        self,
        author: Author,
        models: Sequence[Model],
        statement: Statement,
        assessor: ProgramAssessor,
        prompts: Prompts,
        *,
        slots: int,
        shown_evaluator: Candidate | None = None,
    ) -> None:
        super().__init__(author, models)
        self._statement, self._assessor, self._prompts = statement, assessor, prompts
        self._harness, self._slots, self._shown_evaluator = assessor.matrix.harness, slots, shown_evaluator
        self._setbacks: list[tuple[str, str]] = []

    def count(self) -> int:
        return self._slots

    def estimate(self) -> Usage:
        return self.typical() * self._slots

    def propose(self, slots: Sequence[Slot]) -> Iterator[Proposal]:
        prompts = self._prompts.deal(len(slots), slots[0].planning) if slots else []
        for slot, prompt in zip(slots, prompts, strict=True):
            yield self._proposal(slot, prompt)

    def _proposal(self, slot: Slot, prompt: Candidate) -> Proposal:
        statement = self._statement
        parent = slot.parents.draw(slot.rng) if slot.parents.members else None
        strict = not self._assessor.goal.repairs and (parent is None or parent.fitness.valid)
        brief = Brief(
            template="program",
            values={"statement": statement, "brief": self._brief(slot, parent, prompt), "draw": slot.rng.random()},
            parent=statement.layout.draft(parent.candidate.text if parent else ""),
            check=partial(self._gate, self._assessor.panel, strict),
            system=prompt.text,
            hallmark=self._harness.hallmark,
            purpose=f"A part of {statement.subject}. {statement.description}",
            check_part=self._harness.check_part,
        )
        origin = Origin("model", (parent.candidate.id,) if parent else (), prompt.id, island=slot.island)
        return self.write(brief, origin, statement.layout.program, slot.rng)

    def _brief(self, slot: Slot, parent: Scored | None, prompt: Candidate) -> ProgramBrief:
        evaluator = self._shown_evaluator
        if evaluator and (suites := self._assessor.panel.suites):
            evaluator = slot.planning.history.candidate(next(iter(suites)))
        setbacks = [line for program, line in self._setbacks if parent and program == parent.candidate.id]
        return ProgramBrief(
            statement=self._statement,
            generation=slot.planning.generation,
            parent=parent,
            elites=self._elites(slot, parent) if parent else (),
            failures=self._weaknesses(parent) if parent else (),
            setbacks=setbacks[-SETBACKS_SHOWN:],
            evaluator=evaluator.text if evaluator else None,
            prompt=prompt,
            island=slot.island,
        )

    def _elites(self, slot: Slot, parent: Scored) -> list[Scored]:
        """With a single case, the farthest in behaviour would only be the worst, so the rest are drawn at random."""
        if len(self._assessor.panel.cases) > 1:
            return diverse(slot.parents.members, parent, ELITES_SHOWN)
        others = [each for each in slot.parents.members if each is not parent]
        return [*others[:1], *slot.rng.sample(others[1:], min(ELITES_SHOWN - 1, len(others[1:])))]

    def _weaknesses(self, parent: Scored) -> list[str]:
        """The cases that it fails, or else those where the goal finds it weakest."""
        assessor, row = self._assessor, parent.evaluation
        if failed := failed_cases(assessor.panel.cases, row):
            return [self._harness.complaint(case, row[case.id]) for case in failed[:FAILURES_SHOWN]]
        return assessor.goal.weaknesses(row, assessor.rows, assessor.panel.cases, self._harness.show)

    async def _gate(self, panel: Panel, strict: bool, draft: Draft, context: Context) -> None:
        """Evaluates the draft on the panel of its time. If `strict` it must pass every case, and otherwise load and
        answer one. These are ordinary trials, so its assessment will find them on record."""
        cases = smallest_first(panel.cases)
        row = await self._assessor.matrix.row(self._statement.layout.program(draft), cases, context, pooled=True)
        if row is None:
            return
        failed = failed_cases(cases, row)
        if failed and row[failed[0].id].status == NOT_LOADED:
            raise Unusable(NOT_LOADED, f"It does not load: {row[failed[0].id].feedback}")
        if not strict and any(map(answered, row.values())):
            failed = [case for case in failed if row[case.id].feedback.startswith(SLIPS)]
        if failed:
            lines = [self._harness.complaint(case, row[case.id]) for case in failed[:2]]
            raise Unusable(row[failed[0].id].status, "\n".join(lines))

    def credit(self, credits: Sequence[Credit]) -> None:
        super().credit(credits)
        self._prompts.credit(credits)
        for credit in credits:
            child, parent = credit.child, credit.parent
            if credit.attempt.origin.model and child and parent and self._assessor.gain(child, parent) <= 0:
                self._setbacks = [*self._setbacks, (parent.candidate.id, self._setback(child, parent))][-SETBACKS_KEPT:]

    def _setback(self, child: Scored, parent: Scored) -> str:
        row: Row = child.evaluation
        broken = [case for case in failed_cases(self._assessor.panel.cases, row) if parent.evaluation[case.id].ok]
        example = f" It broke {self._harness.complaint(broken[0], row[broken[0].id])}" if broken else ""
        return f"An earlier rewrite of this program did no better. {child.summary}{example}"

    def save(self) -> dict[str, Json]:
        return super().save() | {"setbacks": self._setbacks}

    def restore(self, state: Mapping[str, Json], history: History) -> None:
        super().restore(state, history)
        self._setbacks = [(program, line) for program, line in state.get("setbacks", ())]

    def forget(self) -> None:
        self._setbacks = []
