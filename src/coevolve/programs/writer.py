"""The operator by which a model writes programs: what it is told, and the gate that its answer must pass."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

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
from coevolve.core.text import clipped, diff
from coevolve.core.usage import Usage
from coevolve.programs.assessor import ProgramAssessor
from coevolve.programs.cases import Row, failed_cases, smallest_first
from coevolve.programs.goals import answered
from coevolve.programs.harness import NOT_LOADED
from coevolve.programs.panel import Panel
from coevolve.programs.prompts import Prompts
from coevolve.programs.statement import Statement
from coevolve.search.parts import Credit, Operator, Slot
from coevolve.search.selection import Intent, diverse

ELITES_SHOWN, FAILURES_SHOWN, SETBACKS_SHOWN = 2, 4, 3
CHANGES_KEPT = 12
# Another program is shown as a diff where that is at most this share of its text.
DIFF_SHARE = 0.7
# Errors that one more turn will mend, so they go back to the model even where a partly wrong program may pass.
SLIPS = ("NameError", "ImportError", "ModuleNotFoundError", "UnboundLocalError")


class Change(NamedTuple):
    """What a model made of a `parent`, by id, and what came of it. `child` is None where no reply was usable."""

    parent: str
    outcome: str
    child: str | None = None
    gained: bool = False


class Difference(NamedTuple):
    """A sentence and a unified diff, which is empty where there is none worth reading."""

    summary: str
    diff: str


@dataclass(frozen=True, slots=True, kw_only=True)
class ProgramBrief:
    """All that a model may know for one slot: the template's `brief`. It never holds the anchor's source.

    `parent` is None where there is no program yet. `intent` is None in the generational algorithm. `elites` are others,
    and `elite_diffs` lead from the parent to each, or are empty where the two have little in common. `failures` are the
    parent's worst cases, a line each. `success` is the change that made it, and `attempts` are its recent children that
    did no better. `evaluator` is the best evaluator's source, if the task shows it.
    """

    statement: Statement
    generation: int
    parent: Scored | None
    intent: Intent | None = None
    elites: Sequence[Scored] = ()
    elite_diffs: Sequence[str] = ()
    failures: Sequence[str] = ()
    success: Difference | None = None
    attempts: Sequence[Difference] = ()
    evaluator: str | None = None
    prompt: Candidate | None = None
    island: int = 0

    @property
    def setbacks(self) -> list[str]:
        return [each.summary for each in self.attempts]


class ProgramWriter(Writer, Operator):
    """Writes `slots` programs in a generation. Unless that is `fixed`, it writes just one while there is nothing to
    mend. With a `shown_evaluator`, the model reads the leading evaluator, or that one while none has evolved."""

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
        fixed: bool,
        shown_evaluator: Candidate | None = None,
    ) -> None:
        super().__init__(author, models)
        self._statement, self._assessor, self._prompts = statement, assessor, prompts
        self._harness, self._slots, self._shown_evaluator = assessor.matrix.harness, slots, shown_evaluator
        self._fixed = fixed
        self._changes: list[Change] = []

    def count(self) -> int:
        return 1 if self._assessor.mended and not self._fixed else self._slots

    def paid(self) -> bool:
        return True

    def age(self) -> None:
        super().age()
        self._prompts.age()

    def estimate(self) -> Usage:
        return self.typical() * self._slots

    def propose(self, slots: Sequence[Slot]) -> Iterator[Proposal]:
        prompts = self._prompts.deal(len(slots), slots[0].planning) if slots else []
        for slot, prompt in zip(slots, prompts, strict=True):
            yield self._proposal(slot, prompt)

    def _proposal(self, slot: Slot, prompt: Candidate) -> Proposal:
        statement = self._statement
        parent = self._parent(slot)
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

    def _parent(self, slot: Slot) -> Scored | None:
        """No call is spent on mending a wrong program while a right one is at hand."""
        if not slot.parents.members:
            return None
        parent = slot.start.parent if slot.start else slot.parents.draw(slot.rng)
        right = [each for each in slot.parents.members if each.fitness.passed == 1]
        return slot.rng.choice(right) if self._assessor.goal.repairs and right and parent.fitness.passed < 1 else parent

    def _brief(self, slot: Slot, parent: Scored | None, prompt: Candidate) -> ProgramBrief:
        evaluator = self._shown_evaluator
        if evaluator and (suites := self._assessor.panel.suites):
            evaluator = slot.planning.history.candidate(next(iter(suites)))
        brief = ProgramBrief(
            statement=self._statement,
            generation=slot.planning.generation,
            parent=parent,
            intent=slot.start.intent if slot.start else None,
            evaluator=evaluator.text if evaluator else None,
            prompt=prompt,
            island=slot.island,
        )
        return self._with_evidence(brief, slot, parent) if parent else brief

    def _with_evidence(self, brief: ProgramBrief, slot: Slot, parent: Scored) -> ProgramBrief:
        history, program = slot.planning.history, parent.candidate
        setbacks = [each for each in self._changes if each.parent == program.id and not each.gained][-SETBACKS_SHOWN:]
        successes = [each for each in self._changes if each.child == program.id and each.gained][-1:]
        shown = {name for each in (*setbacks, *successes) for name in (each.parent, each.child)}
        elites = [] if brief.intent == "develop" else self._elites(slot, parent, besides=shown)
        return replace(
            brief,
            elites=elites,
            elite_diffs=[_brief_diff(program.text, each.candidate.text) for each in elites],
            failures=self._weaknesses(parent),
            success=next((_difference(each, history) for each in successes), None),
            attempts=[_difference(each, history) for each in setbacks],
        )

    def _elites(self, slot: Slot, parent: Scored, besides: Collection[str | None]) -> list[Scored]:
        """With a single case, the farthest in behaviour would only be the worst, so the rest are drawn at random."""
        others = [each for each in slot.parents.members if each is not parent and each.candidate.id not in besides]
        if len(self._assessor.panel.cases) > 1:
            return diverse(others, parent, ELITES_SHOWN)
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
        changes = [self._change(each, each.parent) for each in credits if each.attempt.origin.model and each.parent]
        self._changes = [*self._changes, *changes][-CHANGES_KEPT:]

    def _change(self, credit: Credit, parent: Scored) -> Change:
        attempt, child = credit.attempt, credit.child
        if child is None:
            made = attempt.candidate
            outcome = f"It was unusable: {attempt.detail}" if attempt.detail else "It gave nothing new."
            return Change(parent.candidate.id, clipped(outcome, 600), made.id if made else None)
        row: Row = child.evaluation
        broken = [case for case in failed_cases(self._assessor.panel.cases, row) if parent.evaluation[case.id].ok]
        example = f" It broke {self._harness.complaint(broken[0], row[broken[0].id])}" if broken else ""
        gained = self._assessor.gain(child, parent) > 0
        outcome = f"Before: {parent.summary} After: {child.summary}" if gained else child.summary
        return Change(parent.candidate.id, clipped(outcome + example, 600), child.candidate.id, gained)

    def save(self) -> dict[str, Json]:
        return super().save() | {"setbacks": self._changes}

    def restore(self, state: Mapping[str, Json], history: History) -> None:
        super().restore(state, history)
        self._changes = [Change(*each) for each in state.get("setbacks", ())]

    def forget(self) -> None:
        self._changes = []


def _difference(change: Change, history: History) -> Difference:
    if change.child is None:
        return Difference(change.outcome, "")
    return Difference(change.outcome, diff(history.candidate(change.parent).text, history.candidate(change.child).text))


def _brief_diff(parent: str, other: str) -> str:
    hunks = diff(parent, other)
    return hunks if len(hunks) <= DIFF_SHARE * len(other) else ""
