"""A pytest plugin: it drops the project's options that need other tools, and writes how each test ended."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from typing import Any

import pytest

from .importing import ROOT

_WITH_VALUE = re.compile(
    r"--cov(-report|-config|-fail-under|-context)?|-n|--(numprocesses|dist|maxfail|reruns|timeout)"
)
_DROPPED = re.compile(
    rf"({_WITH_VALUE.pattern})(=.*)?|-n\w+|-x|--(cov-.*|no-cov.*|exitfirst|ff|lf|nf|failed-first|pdb)"
    r"|--(flake8|flakes|mypy|ruff|black|isort|pep8|pylint|pycodestyle|pydocstyle)"
)
_ONLY = os.path.join(ROOT, ".coevolve", "only.json")

passed: dict[str, None] = {}
failed: dict[str, str] = {}


def pytest_addoption(parser: Any) -> None:
    parser.addoption("--stop-at-failure", action="store_const", const=1, dest="maxfail")


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: Any, args: list[str]) -> Iterator[None]:
    kept = []
    for before, argument in zip(["", *args], args):
        is_value = _WITH_VALUE.fullmatch(before) and not argument.startswith("-")
        if not is_value and not _DROPPED.fullmatch(argument):
            kept.append(argument)
    args[:] = kept
    early_config.known_args_namespace.cov_source = []
    yield


def pytest_collection_modifyitems(items: list[Any]) -> None:
    if os.path.exists(_ONLY):
        with open(_ONLY) as file:
            only = set(json.load(file))
        if only:
            items[:] = [item for item in items if not only.isdisjoint(_names(item.nodeid))]


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: Any, call: Any) -> Iterator[None]:
    """Describing a failure in full can take longer than all the tests."""
    item.repr_failure = item._repr_failure_py = lambda caught, *_, **__: _brief(caught)
    yield


def pytest_runtest_logreport(report: Any) -> None:
    if report.failed:
        passed.pop(report.nodeid, None)
        failed.setdefault(report.nodeid, str(report.longrepr))
    elif report.passed and report.when == "call" and report.nodeid not in failed:
        passed[report.nodeid] = None


def pytest_collectreport(report: Any) -> None:
    if report.failed:
        failed[report.nodeid] = str(report.longrepr).strip().rpartition("\n")[2].removeprefix("E ").strip()


def pytest_sessionfinish(exitstatus: int) -> None:
    if exitstatus in (0, 1, 5) or (exitstatus == 2 and failed):
        with open(os.path.join(ROOT, ".coevolve", "outcomes.json"), "w") as file:
            json.dump({"passed": list(passed), "failed": failed}, file)


def _names(test: str) -> list[str]:
    """Itself, and each folder, file, class and function that holds it."""
    return [test, *(test[: found.start()] for found in re.finditer(r"/|::|\[", test))]


def _brief(caught: Any) -> str:
    try:
        message = str(caught.value)[:600]
    except Exception:
        message = ""
    in_socket = os.path.basename(str(caught.traceback[-1].path)) == "socket.py" if caught.traceback else False
    return f"{caught.typename}{' in socket' if in_socket else ''}: {message}".replace(ROOT + os.sep, "")
