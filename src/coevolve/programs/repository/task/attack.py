"""The differential search of `diff`, between the original and one other version of the target's file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

from coevolve.core.errors import InputError
from coevolve.programs.repository.findings import BOTH_RAISE, UNUSUAL, Finding
from coevolve.programs.repository.recording import Recording
from coevolve.programs.repository.script import Script
from coevolve.programs.repository.search import DifferentialSearch
from coevolve.programs.repository.task.anchor import MISUSE, Anchor, counts
from coevolve.programs.repository.task.patch import with_source

SECONDS_AN_INPUT = 0.01  # Bounds the search of a dear function. That of a cheap one ends at its count, and repeats.
LONGEST_SEED = 2000
INPUTS_A_SEED, OWN_SEEDS, COVERING = 4, 40, 12


@dataclass(frozen=True)
class Attack:
    """`findings` are the differences that count, and `apart` the others. Of its `inputs`, so many `entered` the changed
    code. `lines_not_run` are changed lines of the new version. `covering` are new scripts that run them in new ways."""

    findings: Sequence[Finding] = ()
    apart: Sequence[Finding] = ()
    inputs: int = 0
    entered: int = 0
    lines_not_run: Sequence[int] = ()
    covering: Sequence[Script] = ()


def attack(anchor: Anchor, source: str, extra: Sequence[Script], *, seed: int, inputs: int, most: int = 1) -> Attack:
    """It starts from the recorded calls and the `extra` ones, tries about so many new `inputs`, and stops at
    `most` findings."""
    subject = anchor.subject
    head = with_source(subject.project, subject.target, source)
    recording = _sample(subject.recording, inputs // INPUTS_A_SEED)
    recorded = {case.script.text for case in recording.cases}
    known = [*extra, *(Script.parse(text) for text in subject.survey.scripts[:OWN_SEEDS] if text not in recorded)]
    if any(case.reaches for case in recording.cases):
        known = [script for script in known if len(script.text) <= LONGEST_SEED]
    findings: list[Finding] = []
    try:
        with DifferentialSearch(subject.project, head, recording, seed, known) as search:
            for finding in chain.from_iterable(search.run(SECONDS_AN_INPUT * inputs, each) for each in (0, inputs)):
                if _counts(finding, anchor) and len(findings := [*findings, finding]) == most:
                    break
            standings = search.functions()
            return Attack(
                findings,
                [each for each in search.findings.found if each not in findings],
                search.inputs,
                max((each.inputs for each in standings), default=0),
                sorted({line for each in standings if each.change.new for _, line in each.lines_not_run}),
                _covering(search, {*recorded, *(script.text for script in known)}),
            )
    except InputError:
        return Attack()


def _sample(recording: Recording, most: int) -> Recording:
    """A short search would otherwise be spent on replaying what the tests do, and on the workload's large inputs."""
    cases = [case for case in recording.cases if len(case.script.text) <= LONGEST_SEED]
    reaching, others = ([case for case in cases if case.reaches == wanted] for wanted in (True, False))
    return replace(recording, cases=[*reaching[:most], *others[: most // 2]])


def _covering(search: DifferentialSearch, old: set[str]) -> list[Script]:
    entries = [each for each in search.corpus.entries if each.nearness and each.public and each.returns]
    return [each.script for each in entries if each.script.text not in old][:COVERING]


def _counts(finding: Finding, anchor: Anchor) -> bool:
    """The anchor has the last word: it knows all the recorded values, and whether a public way in exists."""
    if not finding.apart:
        return True
    is_judged = finding.apart in (BOTH_RAISE, UNUSUAL) or not finding.script.public
    found = finding.difference
    misused = finding.apart == UNUSUAL and not MISUSE.isdisjoint(found.kinds)
    return is_judged and not misused and counts(found) and not anchor.refusals([finding.script])[0]
