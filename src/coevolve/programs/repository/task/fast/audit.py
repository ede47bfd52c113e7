"""The audit of a rewrite: a new search for differences, the project's whole suite, and a new race."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from statistics import median

from coevolve.authoring.markers import lines_of
from coevolve.core.candidate import Candidate
from coevolve.core.conclusion import CounterExample, Verdict
from coevolve.core.context import Context
from coevolve.core.identity import Json
from coevolve.programs.cases import Case, abbreviated
from coevolve.programs.goals import Fast
from coevolve.programs.repository.script import Script
from coevolve.programs.repository.suite import run_tests, triage
from coevolve.programs.repository.task.anchor import Anchor, failure, show
from coevolve.programs.repository.task.attack import attack
from coevolve.programs.repository.task.fast.timing import in_units, race
from coevolve.programs.repository.task.guest import GuestFailed
from coevolve.programs.repository.task.patch import with_source
from coevolve.programs.repository.task.splicing import spliced
from coevolve.programs.repository.task.threads import in_thread
from coevolve.search.intervals import FEWEST
from coevolve.search.verdict import compared

INPUTS = 4000
RACES, RACE_SECONDS = FEWEST, 0.15
SHOWN = 3


@dataclass(frozen=True)
class Audited:
    """A rewrite that is `broken` has a counter-example, or fails a test. `evidence` are sentences on what was tried."""

    verdict: Verdict
    broken: bool = False
    counter_examples: Sequence[CounterExample] = ()
    evidence: Sequence[str] = ()
    set_aside: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Audit:
    """`known` are the cases of the search. Each step is journalled, so a resume repeats none."""

    anchor: Anchor
    program: Candidate
    known: Sequence[Case]
    context: Context

    async def run(self) -> Audited:
        search = await self._remembered("search", self._search)
        if search["findings"]:
            program, generation = self.program.id, self.context.generation
            examples = [CounterExample(**each, program=program, generation=generation) for each in search["findings"]]
            reason = f"It differs from the original on {examples[0].call}."
            return Audited(Verdict(kind="no_gain_shown", reason=reason), True, examples)
        suite = await self._remembered("suite", self._suite)
        if suite["broken"]:
            return Audited(Verdict(kind="no_gain_shown", reason=f"It fails {suite['broken']}."), True)
        if suite["problem"]:
            return Audited(Verdict(kind="unverified", reason=f"The project's tests did not run: {suite['problem']}"))
        races = await self._remembered("races", self._races)
        if "problem" in races:
            return Audited(Verdict(kind="unverified", reason=f"It could not be timed: {races['problem']}"))
        verdict = speed_verdict(races, self._timed_on(races["calls"]))
        aside = f", apart from {len(suite['set_aside'])} that the original does not pass either" * bool(
            suite["set_aside"]
        )
        evidence = [
            f"It passes the project's {suite['passed']:,} tests{aside}.",
            f"No difference from the original was found in {search['inputs']:,} inputs, of which {search['entered']:,} "
            "entered the changed code.",
        ]
        verdict = replace(verdict, reason=" ".join([verdict.reason, *evidence]), untried=tuple(search["untried"]))
        if not search["entered"] and verdict.kind == "improved":
            verdict = replace(verdict, kind="unverified", caveat="no input was seen to enter the changed code")
        return Audited(verdict, evidence=evidence, set_aside=suite["set_aside"])

    async def _remembered(self, name: str, work: Callable[[], Json]) -> Json:
        return await self.context.remember(
            ["audit", name, self.program.id, self.anchor.subject.survey.key], partial(in_thread, work)
        )

    @property
    def _source(self) -> str:
        return spliced(self.anchor.subject.target, self.program.text)

    def _search(self) -> Json:
        home = set(self.anchor.subject.survey.scripts)
        extra = [Script.parse(case.args) for case in self.known if case.args not in home]
        found = attack(self.anchor, self._source, extra, seed=int(self.program.id[8:16], 16), inputs=INPUTS)
        lines = lines_of(self._source)
        untried = [f"No input ran line {line}: {lines[line - 1].strip()}" for line in found.lines_not_run[:SHOWN]]
        if more := len(found.lines_not_run[SHOWN:]):
            untried.append(f"No input ran {more} more of the changed lines.")
        untried += [
            f"A difference that does not count, since {each.apart}: {abbreviated(show(each.script), 160)} "
            f"{abbreviated(each.difference.after, 160)}, where the original {abbreviated(each.difference.before, 160)}"
            for each in found.apart[:SHOWN]
            if each.script.public
        ]
        findings = [
            {"call": show(each.script), "expected": trial.detail["wanted"], "got": trial.feedback}
            for each in found.findings
            for trial in [failure(each.difference)]
        ]
        return {"findings": findings, "inputs": found.inputs, "entered": found.entered, "untried": untried}

    def _suite(self) -> Json:
        """A failure counts if it comes again, and the original passes that test twice."""
        subject = self.anchor.subject
        project = with_source(subject.project, subject.target, self._source)
        run, broken = run_tests(project), ""
        original = triage(subject.project, list(run.failed)) if run.failed else None
        if original and original.passing:
            again = run_tests(project, original.passing, stop_at_failure=True)
            broken = next((f"{test}: {abbreviated(message, 200)}" for test, message in again.failed.items()), "")
        reasons = original.set_aside if original else {}
        set_aside = {test: reasons.get(test, "is flaky: it passed one run and failed another") for test in run.failed}
        return {"passed": len(run.passed), "broken": broken, "problem": run.problem, "set_aside": set_aside}

    def _races(self) -> Json:
        """Laps in one process share its luck in memory layout and hash seed, so each race counts once."""
        subject = self.anchor.subject
        try:
            timings = [
                race(subject, self.program.text, seconds=RACE_SECONDS, number=number + 1, whole=bool(subject.workload))
                for number in range(RACES)
            ]
        except GuestFailed as error:
            return {"problem": str(error)}
        wholes = [each.whole.ratio for each in timings if each.whole and subject.workload]
        return {
            "before": [median(each.own.before) for each in timings],
            "after": [median(each.own.before) / each.own.ratio for each in timings],
            "loading": median(each.loading for each in timings),
            "whole": median(wholes) if wholes else None,
            "calls": timings[0].calls,
        }

    def _timed_on(self, calls: int) -> str:
        origin = "the workload makes" if self.anchor.subject.workload else "were recorded"
        return (
            f"the {calls:,} calls that {origin}" if calls != 1 else f"the one call that {origin.replace('were', 'was')}"
        )


def speed_verdict(races: Json, timed_on: str) -> Verdict:
    """What a rewrite adds to the import counts against it."""
    old, new = races["before"], [seconds + races["loading"] for seconds in races["after"]]
    verdict = compared("ms", [1000 * each for each in old], [1000 * each for each in new], sign=-1)
    verdict = replace(verdict, cases=0)  # The calls that are timed are no fresh cases.
    ratio, bare = sum(old) / sum(new), sum(old) / sum(races["after"])
    reason = f"On {timed_on}, it runs at {ratio:.3g} times the original's speed, over {len(old)} new processes."
    if races["whole"]:
        reason += f" The whole workload runs at {races['whole']:.3g} times."
    if races["loading"]:
        reason += f" That counts {in_units(races['loading'])} more to import it; once imported, it is {bare:.3g} times."
    if verdict.kind == "improved" and ratio >= Fast.STEP:
        return replace(verdict, reason=reason)
    caveat = "it is faster only for repeated calls" if races["loading"] and bare >= Fast.STEP else ""
    return replace(verdict, kind="no_gain_shown", reason=f"{reason} That shows no gain.", caveat=caveat)
