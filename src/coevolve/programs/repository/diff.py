"""What a change does to behaviour: record the project's calls, search, and prove each finding with a test."""

import difflib
import re
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace

from coevolve.programs.repository.changes import Change, changes
from coevolve.programs.repository.export import test_file
from coevolve.programs.repository.findings import Finding
from coevolve.programs.repository.focus import Focus
from coevolve.programs.repository.project import Project
from coevolve.programs.repository.recording import Recording, record
from coevolve.programs.repository.search import DifferentialSearch, Standing
from coevolve.programs.repository.suite import run_tests

TESTS = "test_differences.py"
NOT_REPLAYED = "its test does not tell the two apart under pytest"
RECORDING_SHARE, LEAST_RECORDING_SECONDS = 0.15, 3.0


@dataclass(frozen=True, slots=True)
class Diff:
    """`findings` count, and are by the names of their tests in `tests`. `seconds` is the CPU time of the search."""

    functions: Sequence[Standing] = ()
    findings: dict[str, Finding] = field(default_factory=dict)
    apart: Sequence[Finding] = ()
    tests: str = ""
    recording: Recording | None = None
    inputs: int = 0
    seconds: float = 0.0
    notes: Sequence[str] = ()


def diff(base: Project, head: Project, seconds: float, seed: int, on_finding: Callable[[Finding], None]) -> Diff:
    """Recording counts towards the `seconds`, but never takes more than half. Raises InputError."""
    began = time.thread_time()
    found = changes(base, head)
    if not found:
        return Diff()
    recording = _recorded(base, head, Focus.of(base, head, found), seconds)
    with DifferentialSearch(base, head, recording, seed) as search:

        def spent() -> float:
            return time.thread_time() - began + recording.seconds + search.sides.seconds

        for finding in search.run(max(seconds - spent(), seconds / 2)):
            if not finding.apart:
                on_finding(finding)
        used = spent()
    named = _named([each for each in search.findings.found if not each.apart])
    proved, tests = _proved(base, head, named, search.sides.ignored)
    causes = {label for finding in proved.values() for label in finding.functions}
    functions = [
        replace(each, status="no_difference_found")
        if each.status == "differs" and each.change.label not in causes
        else each
        for each in search.functions()
    ]
    apart = [each for each in search.findings.found if each.apart and not causes.issuperset(each.functions)]
    apart += [replace(each, apart=NOT_REPLAYED) for name, each in named.items() if name not in proved]
    notes = [
        f"{name} does not import from {side.project.revision}: {problem}"
        for side in (search.sides.base, search.sides.head)
        for name, problem in side.problems.items()
    ]
    return Diff(functions, proved, apart, tests, recording, search.inputs, used, notes)


def patch_of(base: Project, head: Project, change: Change) -> str:
    """The lines of one change as a unified diff, without its heading."""
    sides = []
    for project, region in ((base, change.before), (head, change.after)):
        lines = project.text(change.path).split("\n") if region.lines else []
        sides.append([lines[number - 1] for number in sorted(region.lines)])
    return "\n".join(list(difflib.unified_diff(sides[0], sides[1], lineterm=""))[2:])


def _recorded(base: Project, head: Project, focus: Focus, seconds: float) -> Recording:
    """Tests that the change adds or edits are likely to show it, so their calls go first."""
    allowed = max(LEAST_RECORDING_SECONDS, RECORDING_SHARE * seconds)
    recording = record(base, focus.before, seconds=allowed)
    edited = tuple(path for path in head.layout.tests if head.files[path] != base.files.get(path))
    edited = tuple(path for path in edited if b"def test" in head.files[path])
    if not edited:
        return recording
    newer = record(replace(head, tests=edited), focus.after, seconds=allowed)
    known = {case.script.text for case in recording.cases}
    added = [case for case in newer.cases if case.reaches and case.script.text not in known]
    return replace(recording, cases=[*added, *recording.cases], seconds=recording.seconds + newer.seconds)


def _named(findings: Sequence[Finding]) -> dict[str, Finding]:
    named: dict[str, Finding] = {}
    for finding in findings:
        stem = "test_" + re.sub(r"[\W_]+", "_", finding.functions[0].rpartition(":")[2]).strip("_").lower()
        names = (stem, *(f"{stem}_{number}" for number in range(2, len(findings) + 2)))
        named[next(name for name in names if name not in named)] = finding
    return named


def _proved(
    base: Project, head: Project, named: dict[str, Finding], ignored: Collection[str]
) -> tuple[dict[str, Finding], str]:
    """The findings whose tests pass on the base and fail on the working tree, and the file of those tests."""

    def written(names: Collection[str], exact: Collection[str]) -> str:
        tests = [(name, named[name].script, named[name].difference) for name in named if name in names]
        docstring = f"What {base.revision} does and the working tree does not. Run pytest at the repository's root."
        return test_file(tests, docstring, ignored=ignored, exact=exact, layout=base.layout)

    def telling(names: Collection[str], exact: Collection[str]) -> set[str]:
        if not names:
            return set()
        files = {TESTS: written(names, exact).encode(errors="backslashreplace")}
        before = run_tests(base.with_files(files), [TESTS], seconds=60, hash_seed=5)
        after = run_tests(head.with_files(files), [TESTS], seconds=60, hash_seed=6)
        return {test.partition("::")[2] for test in before.passed if test in after.failed}

    plain = telling(named, ())
    exact = telling(named.keys() - plain, named)
    proved = {name: each for name, each in named.items() if name in plain | exact}
    return proved, written(proved, exact) if proved else ""
