"""Meetings between programs and cases: run in the sandbox, judged apart, and put on record."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from statistics import fmean
from typing import TypeAlias

from coevolve.arena.anchor import Anchor
from coevolve.arena.cases import Case, clipped
from coevolve.arena.judging import ANCHOR_FAULT, judge
from coevolve.arena.problem import Problem, signature_in
from coevolve.arena.running import PATIENCE, NotLoaded, run_calls
from coevolve.arena.timing import Timer
from coevolve.core.candidate import Candidate
from coevolve.core.context import Context, History
from coevolve.core.execution import Call, Execution, Limits, Outcome
from coevolve.core.trial import Meeting, Trial

Row: TypeAlias = Mapping[str, Trial]
"""One program's trials, by case id."""

NOT_LOADED, SIGNATURE = "load", "signature"
REHEARSALS = 512  # More than the slots that any sensible lag keeps in flight.
SECOND_LAP_SECONDS = 0.5  # A race that takes longer is measured well enough by one lap.


@dataclass(frozen=True)
class Referee:
    """`scorer` names all that a trial depends on besides its program and its case.

    Each meeting is played `repeats` times, with the global random streams seeded from `first_repeat` up. With goal
    "fast" and `races`, a program that is right on all the cases is timed too.
    """

    anchor: Anchor
    scorer: str
    repeats: int = 1
    races: bool = True
    first_repeat: int = 0
    _rehearsed: dict[str, dict[str, Trial]] = field(default_factory=dict, init=False)

    @property
    def problem(self) -> Problem:
        return self.anchor.problem

    def apart(self, purpose: str, *, races: bool = True, first_repeat: int = 0) -> "Referee":
        """A referee whose trials the search never reads."""
        return Referee(self.anchor, f"{purpose}:{self.scorer}", self.repeats, races, first_repeat)

    def within(self, limits: Limits) -> "Referee":
        """A referee for trials off the record, under other limits."""
        return replace(self, anchor=replace(self.anchor, problem=replace(self.problem, limits=limits)))

    async def meet(
        self,
        programs: Sequence[Candidate],
        cases: Sequence[Case],
        context: Context,
        *,
        known: Mapping[str, Row] | None = None,
    ) -> dict[str, Row]:
        """Each program's row. One that the budget cannot complete is left out, the last first.

        `known` are trials that the caller holds, which saves reading them again.
        """
        rows = {program.id: dict((known or {}).get(program.id, {})) for program in programs}
        due = {program: [case for case in cases if case.id not in rows[program.id]] for program in programs}
        batches = [
            [Meeting(program, case.id, repeat) for case in missing]
            for program, missing in due.items()
            for repeat in range(self.repeats * bool(missing))
        ]
        trials = await context.meet(self.scorer, batches, partial(self._play, {case.id: case for case in cases}))
        for program, missing in due.items():
            rows[program.id] |= self._row(program, missing, trials)
        return {
            name: {case.id: row[case.id] for case in cases}
            for name, row in rows.items()
            if all(case.id in row for case in cases)
        }

    def recall(self, program: Candidate, cases: Sequence[Case], history: History) -> Row:
        """The trials on record between the program and these cases."""
        meetings = [Meeting(program, case.id, repeat) for case in cases for repeat in range(self.repeats)]
        return self._row(program, cases, history.recorded(self.scorer, meetings))

    async def rehearse(self, program: Candidate, cases: Sequence[Case]) -> list[Trial]:
        """Trials off the record. They are kept for a while, so that a meeting which follows need not run them again."""
        trials = await self.trials(program.text, cases, pooled=True)
        self._rehearsed[program.id] = {case.id: trial for case, trial in zip(cases, trials, strict=True)}
        if len(self._rehearsed) > REHEARSALS:
            del self._rehearsed[next(iter(self._rehearsed))]
        return trials

    async def trials(
        self, source: str, cases: Sequence[Case], *, repeat: int = 0, patience: int = PATIENCE, pooled: bool = False
    ) -> list[Trial]:
        """Run and judge, off the record."""
        if change := self._changed_signature(source):
            return [Trial(SIGNATURE, feedback=f"a signature that breaks callers: {change}")] * len(cases)
        seed, race = self.first_repeat + repeat, self.races and self.problem.goal == "fast"
        try:
            outcomes = await self.outcomes(source, cases, seed=seed, patience=patience)
            trials = await judge(self.anchor, cases, outcomes, seed=seed, pooled=pooled)
            if race and all(trial.ok for trial in trials):
                return await self._race(source, cases, trials)
        except NotLoaded as error:
            return [Trial(NOT_LOADED, feedback=clipped(str(error)))] * len(cases)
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

    async def _play(self, cases: Mapping[str, Case], meetings: Sequence[Meeting], context: Context) -> list[Trial]:
        program, repeat = meetings[0].candidate, meetings[0].repeat
        trials = self._rehearsed.pop(program.id, {}) if repeat == 0 else {}
        if rest := [cases[meeting.opponent] for meeting in meetings if meeting.opponent not in trials]:
            played = await self.trials(program.text, rest, repeat=repeat)
            trials |= {case.id: trial for case, trial in zip(rest, played, strict=True)}
        if fault := next((trial for trial in trials.values() if trial.status == ANCHOR_FAULT), None):
            context.warn(
                "anchor_fault",
                f"{self.anchor.name} could not judge the output {fault.feedback} Such outputs count as failures. "
                "Make the anchor cheaper, or have it refuse oversized outputs first.",
            )
        return [trials[meeting.opponent] for meeting in meetings]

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

    def _row(self, program: Candidate, cases: Sequence[Case], trials: Mapping[Meeting, Trial]) -> dict[str, Trial]:
        row = {}
        for case in cases:
            found = [trials.get(Meeting(program, case.id, repeat)) for repeat in range(self.repeats)]
            if all(found):
                row[case.id] = merged([trial for trial in found if trial])
        return row


def merged(repeats: Sequence[Trial]) -> Trial:
    """The first failure, or else the mean."""
    if len(repeats) == 1:
        return repeats[0]
    if failure := next((trial for trial in repeats if not trial.ok), None):
        return failure
    names = [name for name in repeats[0].metrics if all(name in trial.metrics for trial in repeats)]
    return replace(repeats[0], metrics={name: fmean(trial.metrics[name] for trial in repeats) for name in names})
