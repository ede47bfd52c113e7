"""The trial matrix: programs by cases, filled in by a harness and kept in the journal."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from coevolve.core.candidate import Candidate
from coevolve.core.context import Context, History, record_case
from coevolve.core.trial import Meeting, Trial, cause_of
from coevolve.programs.cases import Case, Row, smallest_first
from coevolve.programs.harness import Harness


@dataclass(frozen=True)
class TrialMatrix:
    """`scorer` names all that a trial depends on besides its program and its case. A meeting has `repeats` trials."""

    harness: Harness
    scorer: str
    repeats: int = 1

    def apart(self, purpose: str) -> "TrialMatrix":
        """A matrix whose trials the search never reads."""
        return replace(self, scorer=f"{purpose}:{self.scorer}")

    def times(self, count: int) -> "TrialMatrix":
        """With so many times the repeats. The first of them are this matrix's own."""
        return self if count == 1 else replace(self, repeats=count * self.repeats)

    async def row(
        self,
        program: Candidate,
        cases: Sequence[Case],
        context: Context,
        *,
        known: Row | None = None,
        pooled: bool = False,
    ) -> Row | None:
        """None if the budget cannot complete it. `known` are trials at hand, which saves reading them again."""
        row = dict(known or {})
        if missing := {case.id: case for case in cases if case.id not in row}:
            batches = [[Meeting(program, case, repeat) for case in missing] for repeat in range(self.repeats)]
            trials = await context.meet(self.scorer, batches, partial(self._play, missing, pooled))
            row |= self._merged(program, list(missing.values()), trials)
        return {case.id: row[case.id] for case in cases} if all(case.id in row for case in cases) else None

    async def rows(
        self,
        programs: Sequence[Candidate],
        cases: Sequence[Case],
        context: Context,
        *,
        known: Mapping[str, Row] | None = None,
    ) -> dict[str, Row]:
        """By program id. Those that the budget cannot complete are left out."""
        parts = [partial(self.row, program, cases, known=(known or {}).get(program.id)) for program in programs]
        found = zip(programs, await context.gather(parts), strict=True)
        return {program.id: row for program, row in found if row is not None}

    def recall(self, program: Candidate, cases: Sequence[Case], history: History) -> Row:
        """The trials on record between the program and these cases."""
        meetings = [Meeting(program, case.id, repeat) for case in cases for repeat in range(self.repeats)]
        return self._merged(program, cases, history.recorded(self.scorer, meetings))

    async def _play(
        self, cases: Mapping[str, Case], pooled: bool, meetings: Sequence[Meeting], context: Context
    ) -> list[Trial]:
        program, _, repeat = meetings[0]
        met = [cases[meeting.opponent] for meeting in meetings]
        trials = await self.harness.run(program.text, met, repeat, context, pooled=pooled)
        failed: dict[str, list[Case]] = defaultdict(list)
        for case, trial in zip(met, trials, strict=True):
            if not trial.ok and case.args:
                failed[cause_of(trial.status, trial.feedback)].append(case)
        for smallest, *_ in map(smallest_first, failed.values()):
            await record_case(context, smallest.id, partial(self._described, smallest))
        return trials

    def _described(self, case: Case) -> str:
        return self.harness.show(case) + (f", expected {case.wanted()}" if case.answered else "")

    def _merged(self, program: Candidate, cases: Sequence[Case], trials: Mapping[Meeting, Trial]) -> dict[str, Trial]:
        row = {}
        for case in cases:
            found = [
                trial for repeat in range(self.repeats) if (trial := trials.get(Meeting(program, case.id, repeat)))
            ]
            if len(found) == self.repeats:
                row[case.id] = merged(found)
        return row


def merged(repeats: Sequence[Trial]) -> Trial:
    """The first failure, or else the mean. Each term is divided first, since a sum of scores may overflow."""
    if len(repeats) == 1:
        return repeats[0]
    if failure := next((trial for trial in repeats if not trial.ok), None):
        return failure
    names = [name for name in repeats[0].metrics if all(name in trial.metrics for trial in repeats)]
    means = {name: sum(trial.metrics[name] / len(repeats) for trial in repeats) for name in names}
    return replace(repeats[0], metrics=means)
