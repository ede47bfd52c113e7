"""The differential search of `diff`, between the original and one other version of the target's file."""

from collections.abc import Sequence
from dataclasses import dataclass

from coevolve.core.errors import InputError
from coevolve.programs.repository.findings import BOTH_RAISE, Finding
from coevolve.programs.repository.script import Script
from coevolve.programs.repository.search import DifferentialSearch
from coevolve.programs.repository.task.anchor import Anchor, counts
from coevolve.programs.repository.task.patch import with_source

SECONDS_AN_INPUT = 0.01  # Bounds the search of a dear function. That of a cheap one ends at its count, and repeats.
COVERING = 12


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
    """It starts from the recorded calls and the `extra` ones, and stops at `most` findings."""
    subject = anchor.subject
    head = with_source(subject.project, subject.target, source)
    known = [*extra, *map(Script.parse, subject.survey.scripts)]
    findings: list[Finding] = []
    try:
        with DifferentialSearch(subject.project, head, subject.recording, seed, known) as search:
            for finding in search.run(seconds=SECONDS_AN_INPUT * inputs, inputs=inputs):
                if _counts(finding, anchor) and len(findings := [*findings, finding]) == most:
                    break
            standings = search.functions()
            return Attack(
                findings,
                [each for each in search.findings.found if each not in findings],
                search.inputs,
                max((each.inputs for each in standings), default=0),
                sorted({line for each in standings if each.change.new for _, line in each.lines_not_run}),
                _covering(search, known),
            )
    except InputError:
        return Attack()


def _covering(search: DifferentialSearch, known: Sequence[Script]) -> list[Script]:
    old = {script.text for script in known}
    entries = [each for each in search.corpus.entries if each.nearness and each.public and each.returns]
    return [each.script for each in entries if each.script.text not in old][:COVERING]


def _counts(finding: Finding, anchor: Anchor) -> bool:
    """A private function that only private calls reach is judged by those."""
    if not finding.apart:
        return True
    is_judged = finding.apart == BOTH_RAISE or not finding.script.public
    return is_judged and counts(finding.difference) and not anchor.refusals([finding.script])[0]
