"""The harness of goal `fast`: a rewrite meets scripts, then the project's tests, and then the clock."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median

from coevolve.authoring.brief import Draft
from coevolve.authoring.fault import Unusable
from coevolve.core.context import Context
from coevolve.core.trial import Trial
from coevolve.programs.cases import Case, Row, Rows, abbreviated
from coevolve.programs.goals import Fast, SampleSizes
from coevolve.programs.harness import NOT_LOADED
from coevolve.programs.repository.script import Script
from coevolve.programs.repository.suite import run_tests
from coevolve.programs.repository.task.anchor import Anchor, show
from coevolve.programs.repository.task.fast.timing import in_units, race
from coevolve.programs.repository.task.guest import GuestFailed
from coevolve.programs.repository.task.imports import require_modest
from coevolve.programs.repository.task.patch import with_source
from coevolve.programs.repository.task.splicing import spliced
from coevolve.programs.repository.task.threads import in_thread

TESTS = Case("# the project's tests", message="that they pass")
TIMING = Case("# the timed calls", message="that they run")
RACE_SECONDS = 0.6
CONFIRMED = 3
_SKIPPED = Trial("skipped", feedback="it was not run, since the program had already failed")


class Faster(Fast):
    """All the time is that of the one case TIMING, so no evaluator can gain by a slow input. A moving panel does not
    change what is timed, which leaves nothing for a validation set to show."""

    sample_sizes = SampleSizes(audit=0, validation=0, variants=48, hall=64, items=1000)

    def weaknesses(self, row: Row, rows: Rows, cases: Sequence[Case], show: Callable[[Case], str]) -> list[str]:
        return list(row[TIMING.id].detail)


@dataclass(frozen=True)
class RepositoryHarness:
    """Fits `Harness`. A program is the target with its private helpers. Besides scripts, its cases are TESTS and
    TIMING."""

    anchor: Anchor

    @property
    def hallmark(self) -> str:
        return f"def {self.anchor.subject.target.node.name}("

    async def check_part(self, draft: Draft, context: Context) -> None:
        """A part may use the names of the target's file, so it can be tried only as a part of the whole."""

    def show(self, case: Case) -> str:
        return case.args.removeprefix("# ") if case in (TESTS, TIMING) else show(Script.parse(case.args))

    def complaint(self, case: Case, trial: Trial) -> str:
        if not isinstance(trial.detail, dict):
            return f"{self.show(case)}: {trial.feedback}"
        call, shown = trial.detail["call"], self.show(case)
        where = "" if shown.endswith(call) and "; " not in shown else f" for {abbreviated(call, 100)},"
        return f"{shown}:{where} the original gives {trial.detail['wanted']}, and this gives {trial.feedback}"

    async def run(
        self, source: str, cases: Sequence[Case], repeat: int, context: Context, *, pooled: bool = False
    ) -> list[Trial]:
        return await in_thread(self.trials, source, cases, repeat)

    def trials(self, program: str, cases: Sequence[Case], repeat: int = 0) -> list[Trial]:
        target = self.anchor.subject.target
        try:
            source = spliced(target, program)
            require_modest(target.source, source)
        except Unusable as error:
            return [Trial(NOT_LOADED, feedback=str(error))] * len(cases)
        scripts = [case for case in cases if case not in (TESTS, TIMING)]
        found = dict.fromkeys(scripts, Trial())
        if scripts and source != target.source:
            trials = self.anchor.trials(source, [Script.parse(case.args) for case in scripts], confirmed=CONFIRMED)
            found = dict(zip(scripts, trials, strict=True))
        if TESTS in cases:
            found[TESTS] = self._tests(source) if all(each.ok for each in found.values()) else _SKIPPED
        if TIMING in cases:
            found[TIMING] = self._timing(program, repeat) if all(each.ok for each in found.values()) else _SKIPPED
        return [found[case] for case in cases]

    def _tests(self, source: str) -> Trial:
        subject = self.anchor.subject
        if not subject.survey.tests or source == subject.target.source:
            return Trial()
        project, seconds = with_source(subject.project, subject.target, source), 4 * subject.survey.test_seconds + 5
        run = run_tests(project, subject.survey.tests, stop_at_failure=True, seconds=seconds)
        for test, message in run.failed.items():
            return Trial("tests", feedback=abbreviated(f"{test} fails: {message}"))
        return Trial("tests", feedback=abbreviated(run.problem)) if run.problem else Trial()

    def _timing(self, program: str, repeat: int) -> Trial:
        subject = self.anchor.subject
        is_original = spliced(subject.target, program) == subject.target.source
        try:
            timing = race(subject, program, seconds=0.0 if is_original else RACE_SECONDS, number=repeat)
        except GuestFailed as error:
            return Trial("timing", feedback=str(error))
        before = median(timing.own.before)
        after = before if is_original else before / timing.own.ratio + timing.loading
        told = f"The timed calls take {in_units(after)} in all, and {in_units(before)} with the original."
        if timing.loading and not is_original:
            told += f" That includes {in_units(timing.loading)} more to import the module."
        return Trial(metrics={"seconds": after, "seed_seconds": before}, detail=[told, *timing.profile])
