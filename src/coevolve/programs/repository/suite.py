"""Running the project's own tests, and setting aside those that can judge nothing."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from coevolve.core.text import clipped
from coevolve.programs.repository.layout import STANDARD_TEST
from coevolve.programs.repository.project import Project
from coevolve.sandbox.pool import run_here

_NETWORK = re.compile(r"socket|gaierror|URLError|ConnectionError|ConnectError|NameResolution|MaxRetry")
_OUTCOMES, _PLAN = ".coevolve/outcomes.json", ".coevolve/only.json"


@dataclass(frozen=True, slots=True)
class SuiteRun:
    """By node id. A file that cannot be collected has failed. `problem` says why the run itself did not end well."""

    passed: tuple[str, ...]
    failed: Mapping[str, str]
    problem: str
    seconds: float


@dataclass(frozen=True, slots=True)
class Suite:
    """`set_aside` gives the reason for each test that does not always pass. `seconds` is the CPU time of one run."""

    passing: tuple[str, ...]
    set_aside: Mapping[str, str]
    seconds: float
    problem: str = ""


def pytest_arguments(project: Project, paths: Sequence[str] = ()) -> list[str]:
    """By default for the tests that the user named, or else all. They hold in a `Project.command` only."""
    options = ["-q", "-p", "_coevolve.outcomes", "-p", "no:cacheprovider", "--continue-on-collection-errors"]
    return [*options, "--rootdir=.", "--tb=no", *(paths or project.tests or _unusually_named(project))]


def run_tests(
    project: Project,
    only: Sequence[str] = (),
    *,
    stop_at_failure: bool = False,
    seconds: float = 600.0,
    hash_seed: int = 0,
) -> SuiteRun:
    """`only` holds node ids or files. A node id that is not collected is in neither `passed` nor `failed`."""
    paths = list(dict.fromkeys(each.partition("::")[0] for each in only))
    arguments = ["-m", "pytest", *pytest_arguments(project, paths), *(["--stop-at-failure"] if stop_at_failure else [])]
    plan = {_PLAN: json.dumps(list(only)).encode()}
    done = run_here(project.command(arguments, files=plan, collect=[_OUTCOMES], seconds=seconds, hash_seed=hash_seed))
    try:
        outcomes = json.loads(done.files[_OUTCOMES])
        return SuiteRun(tuple(outcomes["passed"]), dict(outcomes["failed"]), "", done.cpu_seconds)
    except (KeyError, ValueError, TypeError):
        problem = f"{done.message} {clipped(done.stdout + done.stderr, 1500)}".strip()
        return SuiteRun((), {}, problem or "pytest gave no results.", done.cpu_seconds)


def triage(project: Project, only: Sequence[str] = ()) -> Suite:
    """Runs the tests twice, with two hash seeds."""
    first = run_tests(project, only)
    second = first if first.problem else run_tests(project, only, hash_seed=1)
    set_aside = {test: why_set_aside(message) for test, message in {**second.failed, **first.failed}.items()}
    for test in set_aside.keys() & {*first.passed, *second.passed}:
        set_aside[test] = "is flaky: it passed one run and failed another"
    again = set(second.passed)
    passing = tuple(test for test in first.passed if test in again)
    return Suite(passing, set_aside, first.seconds, second.problem)


def why_set_aside(message: str) -> str:
    first_line = message.strip().partition("\n")[0]
    return "needs the network" if _NETWORK.search(message) else f"fails: {clipped(first_line, 200)}"


def _unusually_named(project: Project) -> list[str]:
    """Where pytest would find no file by its name, as with a lone `tests.py`."""
    tests = project.layout.tests
    if any(STANDARD_TEST.fullmatch(path) for path in tests):
        return []
    return [path for path in tests if b"def test" in project.files[path]]
