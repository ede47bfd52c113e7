"""Cases from the project itself: the calls that its tests, its doctests and a workload make into the package."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from coevolve.core.errors import InputError
from coevolve.core.text import clipped
from coevolve.programs.repository.changes import Region
from coevolve.programs.repository.neighbours import called_as, callers
from coevolve.programs.repository.project import Project
from coevolve.programs.repository.script import Script
from coevolve.programs.repository.suite import pytest_arguments, why_set_aside
from coevolve.programs.repository.surface import Api
from coevolve.programs.repository.worker import modules_of, refuse_import
from coevolve.sandbox.pool import run_here

MOST_CASES = 700  # Of those that reach the code in focus, and of the others: more would take the time of the search.
_PLAN, _RESULT = ".coevolve/record.json", ".coevolve/recording.json"
_FAR, _USAGE_ERRORS = 9, (3, 4)


@dataclass(frozen=True, slots=True)
class Recorded:
    """`origin` is a test's node id, "doctest NAME" or "workload". `reaches`: it entered a region when recorded."""

    script: Script
    origin: str
    reaches: bool


@dataclass(frozen=True, slots=True)
class Recording:
    """`reaching` are the tests that entered a region. `notes` say what could not be recorded."""

    cases: Sequence[Recorded]
    reaching: tuple[str, ...]
    set_aside: Mapping[str, str]
    api: Api
    seconds: float = 0.0
    notes: tuple[str, ...] = ()


def record(
    project: Project, regions: Sequence[Region], *, workload: str = "", seconds: float = 10.0, whole: bool = False
) -> Recording:
    """Within about so many CPU seconds. Unless `whole`, it samples the tests, the most relevant first, and their node
    ids may differ from those of a whole run. Raises InputError if the package does not import or the workload fails.
    """
    plan = {**_plan(project, regions), "workload": workload, "seconds": seconds, "whole": whole}
    files = {_PLAN: json.dumps(plan).encode()}
    done = run_here(
        project.command(["-m", "_coevolve.record"], files=files, collect=[_RESULT], seconds=3 * seconds + 30)
    )
    output = clipped((done.stdout + done.stderr).strip(), 800)
    if _RESULT not in done.files:
        raise InputError(
            f"The tests of {project.root} cannot be run. {done.message} Name others with --tests.\n{output}"
        )
    found = json.loads(done.files[_RESULT])
    refuse_import(project, found["problems"], len(plan["modules"]))
    if found["workload_error"]:
        raise InputError(f"The workload fails in the sandbox: {found['workload_error']}", key=["workload"])
    notes = [f"pytest could not run the tests: {output}"] if found["status"] in _USAGE_ERRORS else []
    ran, collected = found["tests"]
    if not collected and not notes:
        notes.append("pytest found no tests. Name them with --tests.")
    elif whole and ran < collected:
        notes.append(f"Only {ran:,} of {collected:,} tests ran in {seconds:g} CPU seconds.")
    set_aside = {test: why_set_aside(message) for test, message in found["failed"].items()}
    cases = _cases(found["cases"])
    return Recording(cases, tuple(found["reaching"]), set_aside, Api.of(found), done.cpu_seconds, tuple(notes))


def _plan(project: Project, regions: Sequence[Region]) -> dict[str, Any]:
    focus: dict[str, list[int]] = {}
    for region in regions:
        focus.setdefault(region.path, []).extend(region.lines)
    near: dict[str, int] = {}
    for definition, distance in callers(project, regions).items():
        near.setdefault(called_as(definition), distance)
        near.setdefault(definition.name.partition(".")[0], distance + 1)
    texts = (path for path in project.files if path.endswith((".rst", ".md", ".txt")))
    return {
        "arguments": ["--assert=plain", "-p", "no:warnings", *pytest_arguments(project)],
        "modules": modules_of(project, regions),
        "sources": project.layout.sources,
        "tests": project.layout.tests,
        "documents": [path for path in texts if b">>> " in project.files[path]],
        "focus": focus,
        "near": near,
        "files": {path: _distance(project, path, near, list(focus)) for path in project.layout.tests},
    }


def _distance(project: Project, test: str, near: Mapping[str, int], paths: Sequence[str]) -> int:
    """Of a test file from the code in focus: by a word that their names share, or else by the names that it uses."""
    if _words(test) & {word for path in paths for word in _words(path)}:
        return 0
    used = set(re.findall(r"\w+", project.text(test))) & near.keys()
    return min((near[name] + 1 for name in used), default=_FAR)


def _words(path: str) -> set[str]:
    return set(PurePosixPath(path).stem.lower().split("_")) - {"", "test", "init"}


def _cases(found: Sequence[tuple[str, str, bool]]) -> list[Recorded]:
    """Each origin gives a case in turn, so that one long table of examples does not crowd out the rest."""
    cases = []
    for wanted in (True, False):
        turns: dict[str, int] = {}
        ranked: list[tuple[int, int, str, str]] = []
        for text, origin, reaches in found:
            if reaches == wanted:
                test = origin.partition("[")[0]
                turns[test] = turns.get(test, 0) + 1
                ranked.append((turns[test], len(ranked), text, origin))
        for _, _, text, origin in sorted(ranked)[:MOST_CASES]:
            with suppress(ValueError):
                cases.append(Recorded(Script.parse(text), origin, wanted))
    return cases
