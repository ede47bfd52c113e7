"""Runs tests against mutants of one file.

The tests are collected once, and run on the original to learn which lines each reaches. Each mutant then gets a fork,
in which its code replaces that of the function that it changes, and which runs the tests that reach the change, up to
the first failure. A mutant is "killed", "alive", or "unknown" where only a run from the start can tell, as when its
lines had run by the end of the collection.
"""

from __future__ import annotations
import __future__

import gc
import json
import os
import signal
import sys
from time import process_time
from types import CodeType, FrameType, FunctionType
from typing import Any, NamedTuple

import pytest
from _pytest.runner import runtestprotocol

# A mutant that takes this many times as long as the original, and this much more, is taken to loop for ever.
SLOWDOWN, SPARE_SECONDS = 3, 0.3


class Reaching(NamedTuple):
    item: pytest.Item
    lines: set[int]
    seconds: float


class MutantRun:
    """A pytest plugin. `lines` are those of the mutated functions that have run in this process."""

    def __init__(self, plan: dict[str, Any]) -> None:
        self.plan, self.path = plan, os.path.realpath(plan["path"])
        self.watched = set(plan["lines"])
        self.lines: set[int] = set()
        self.is_target: dict[str, bool] = {}
        self.result: dict[str, Any] | None = None

    def trace(self, frame: FrameType, event: str, arg: Any) -> Any:
        code = frame.f_code
        if code.co_firstlineno not in self.watched or code.co_name == "<module>" or not self._in_target(code):
            return None
        self.lines.add(frame.f_lineno)
        return self.trace

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        sys.settrace(None)
        left_out = set(self.plan["left_out"])
        items = [item for item in session.items if item.nodeid not in left_out]
        live = [each for each in gc.get_objects() if type(each) is FunctionType and self._in_target(each.__code__)]
        gc.freeze()
        tests = [Reaching(items[at], set(lines), seconds) for at, lines, seconds in self._baseline(items)]
        tests.sort(key=lambda test: test.seconds)
        fates = [self._fate(mutant, live, tests) for mutant in self.plan["mutants"]]
        self.result = {"fates": fates, "reaching": [test.item.nodeid for test in tests]}
        return True

    def _baseline(self, items: list[pytest.Item]) -> list[tuple[int, list[int], float]]:
        """The tests that pass on the original and reach a mutated function, with those lines and their time."""
        reading, writing = os.pipe()
        if not (child := os.fork()):
            try:
                found = []
                for at in range(len(items)):
                    self.lines, began = set(), process_time()
                    sys.settrace(self.trace)
                    if _passes(items, at) and self.lines:
                        found.append((at, sorted(self.lines), process_time() - began))
                with open(writing, "w") as pipe:
                    json.dump(found, pipe)
            finally:
                os._exit(0)
        os.close(writing)
        with open(reading) as pipe:
            text = pipe.read()
        os.waitpid(child, 0)
        return list(json.loads(text))

    def _fate(self, mutant: dict[str, Any], live: list[FunctionType], tests: list[Reaching]) -> str:
        lines, name = set(mutant["lines"]), mutant["function"].rpartition(".")[2]
        place = name, mutant["first_line"]
        functions = [each for each in live if (each.__code__.co_name, each.__code__.co_firstlineno) == place]
        if not functions or not mutant["same_signature"]:
            return "unknown"
        flags = functions[0].__code__.co_flags & __future__.annotations.compiler_flag
        code = compile(mutant["program"], self.path, "exec", flags, dont_inherit=True)
        for part in mutant["function"].split("."):
            code = next(each for each in code.co_consts if isinstance(each, CodeType) and each.co_name == part)
        if code.co_freevars != functions[0].__code__.co_freevars:
            return "unknown"
        near = [test for test in tests if not lines.isdisjoint(test.lines)]
        if near and not _survives(functions, code, near):
            return "killed"
        return "alive" if lines.isdisjoint(self.lines) else "unknown"

    def _in_target(self, code: CodeType) -> bool:
        if code.co_filename not in self.is_target:
            self.is_target[code.co_filename] = os.path.realpath(code.co_filename) == self.path
        return self.is_target[code.co_filename]


def _survives(functions: list[FunctionType], code: CodeType, tests: list[Reaching]) -> bool:
    if not (child := os.fork()):
        survived = False
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            for function in functions:
                function.__code__ = code
            items = [test.item for test in tests]
            survived = all(_passes(items, at, test.seconds) for at, test in enumerate(tests))
        finally:
            os._exit(0 if survived else 1)
    return os.waitpid(child, 0)[1] == 0


def _passes(items: list[pytest.Item], at: int, usual_seconds: float | None = None) -> bool:
    """With `usual_seconds`, the process ends if the test takes far longer."""
    if usual_seconds is not None:
        limit = SLOWDOWN * usual_seconds + SPARE_SECONDS
        signal.setitimer(signal.ITIMER_PROF, limit)
        signal.alarm(int(20 * limit) + 30)
    following = items[at + 1] if at + 1 < len(items) else None
    failures = items[at].session.testsfailed  # A failed subtest shows only in this count.
    reports = runtestprotocol(items[at], log=False, nextitem=following)
    return not any(report.failed for report in reports) and items[at].session.testsfailed == failures


def main() -> None:
    plan_path, result_path = map(os.path.abspath, sys.argv[1:])
    with open(plan_path) as file:
        run = MutantRun(json.load(file))
    sys.settrace(run.trace)
    pytest.main(run.plan["arguments"], plugins=[run])
    if run.result is not None:
        with open(result_path, "w") as file:
            json.dump(run.result, file)


if __name__ == "__main__":
    main()
