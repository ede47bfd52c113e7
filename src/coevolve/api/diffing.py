"""`coevolve diff` behind the command: the search, its result as plain data, and its folder."""

import json
import math
import os
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from coevolve.api.run_folder import BEST, REPORT, write_atomically
from coevolve.core.errors import InputError
from coevolve.programs.repository import git
from coevolve.programs.repository.diff import TESTS, Diff, diff, patch_of
from coevolve.programs.repository.findings import Finding
from coevolve.programs.repository.project import Project
from coevolve.programs.repository.script import PRIVATE_MARK
from coevolve.programs.repository.search import Standing
from coevolve.report.differences import FORMAT, SUMMARY, diff_report
from coevolve.sandbox.pool import isolation_here

Summary = dict[str, Any]


def compare(
    revision: str,
    *,
    repo: Path | None,
    python: Path | None,
    tests: Sequence[Path],
    seconds: float,
    seed: int,
    out: Path | None,
    on_finding: Callable[[Summary], None],
) -> Summary:
    """With no `out`, findings go to a temporary folder, so that nothing is written into the repository."""
    if not 0 < seconds < math.inf:
        raise InputError(f"--seconds is {seconds:g}. Give a CPU time above 0, such as 30.")
    head = Project.open(repo, python, tests)
    base = head.at(revision)
    if out:
        _claim(out)
    found = diff(base, head, seconds, seed, lambda finding: on_finding(_finding(finding)))
    if out is None and found.findings:
        out = Path(tempfile.mkdtemp(prefix="coevolve-diff-"))
    summary = {
        "format": FORMAT,
        "kind": "diff",
        "repository": head.root.name,
        "base": revision,
        "commit": git.commit_of(head.root, revision),
        "seed": seed,
        **_results(base, head, found),
        "tests": str(out / BEST / TESTS) if out and found.tests else "",
        "report": str(out / REPORT) if out else "",
    }
    if out:
        _write(out, summary, found.tests)
    return summary


def _claim(out: Path) -> None:
    """An earlier diff's folder may be used again."""
    taken = [name for name in (BEST, REPORT, "run.db") if os.path.lexists(out / name)]
    if taken and not (out / SUMMARY).exists():
        raise InputError(f"{out} has a {taken[0]} that is not a diff's. Choose another folder with --out.")
    nearest = next(folder for folder in (out.absolute(), *out.absolute().parents) if os.path.lexists(folder))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"{nearest} is not a folder that can be written to. Choose another with --out.")


def _write(out: Path, summary: Summary, tests: str) -> None:
    write_atomically(out / SUMMARY, json.dumps(summary, indent=2) + "\n")
    write_atomically(out / REPORT, diff_report(summary, html=True))
    if tests:
        write_atomically(out / BEST / TESTS, tests)
    else:
        (out / BEST / TESTS).unlink(missing_ok=True)


def _results(base: Project, head: Project, found: Diff) -> Summary:
    recording, isolation = found.recording, isolation_here()
    notes = [*(recording.notes if recording else ()), *found.notes]
    if recording and isolation.level != "full":
        notes.append(f"The sandbox's level is {isolation.level}. {isolation.description}")
    return {
        "seconds": round(found.seconds, 2),
        "inputs": found.inputs,
        "recorded": len(recording.cases) if recording else 0,
        "functions": [_function(each, patch_of(base, head, each.change)) for each in found.functions],
        "findings": [_finding(finding, name) for name, finding in found.findings.items()],
        "apart": [_finding(finding) for finding in found.apart],
        "set_aside": dict(recording.set_aside) if recording else {},
        "notes": notes,
    }


def _function(standing: Standing, patch: str) -> Summary:
    return {
        "path": standing.change.path,
        "name": standing.change.name,
        "status": standing.status,
        "inputs": standing.inputs,
        "changed_lines": standing.changed_lines,
        "changed_lines_run": standing.changed_lines - len(standing.lines_not_run),
        "lines_not_run": [line for _, line in standing.lines_not_run],
        "patch": patch,
    }


def _finding(finding: Finding, test: str = "") -> Summary:
    return {
        "functions": list(finding.functions),
        "script": finding.script.text.replace(PRIVATE_MARK + "\n", "\n"),
        "call": finding.difference.call,
        "before": finding.difference.before,
        "after": finding.difference.after,
        "apart": finding.apart,
        "test": test,
    }
