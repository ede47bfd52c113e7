"""Times versions of one file in turn, and profiles the last by line.

The project's modules are imported anew for each lap, so that nothing which one lap remembers can serve the next.
The CPU clock is the thread's: under a limit on CPU time, that of the process moves only once in a few milliseconds.
"""

from __future__ import annotations

import ast
import builtins
import gc
import importlib
import json
import os
import random
import sys
from collections import deque
from contextlib import suppress
from functools import partial, wraps
from importlib.machinery import SourceFileLoader
from itertools import islice
from time import perf_counter, thread_time
from types import CodeType, FrameType
from typing import Any, Callable  # noqa: UP035

ROOT = os.path.realpath(".") + os.sep
MOST_ITEMS = 1000
PROFILE_SECONDS = 1.0


class Stopwatch:
    """A decorator that sums the time inside a function. That is its whole cost unless it is `indirect`: it calls
    itself, or leaves work in the iterator that it returns."""

    def __init__(self) -> None:
        self.seconds, self.calls, self.running, self.indirect = 0.0, 0, False, False

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def timed(*args: Any, **kwargs: Any) -> Any:
            if self.running:
                self.indirect = True
                return function(*args, **kwargs)
            self.running, result = True, None
            cpu, wall = thread_time(), perf_counter()
            try:
                result = function(*args, **kwargs)
            finally:
                # The first clock is quick to read, and the second stands still while another process runs.
                self.seconds += min(perf_counter() - wall, thread_time() - cpu)
                self.running, self.calls = False, self.calls + 1
                self.indirect |= any(hasattr(type(result), name) for name in ("__next__", "__anext__", "__await__"))
            return result

        return timed


class LineProfile:
    """How often each of `lines` ran, and its seconds, with those of what it called."""

    def __init__(self, path: str, lines: list[int]) -> None:
        self.path, self.lines, self.end = path, set(lines), thread_time() + PROFILE_SECONDS
        self.rows: dict[int, list[float]] = {}

    def __call__(self, frame: FrameType, event: str, arg: Any) -> Any:
        if frame.f_code.co_filename != self.path or frame.f_lineno not in self.lines:
            return None
        if thread_time() > self.end:
            sys.settrace(None)
            return None
        row: list[float] = [0, 0.0]
        since = 0.0

        def step(frame: FrameType, event: str, arg: Any) -> Any:
            nonlocal row, since
            row[1] += thread_time() - since
            if event == "line":
                row = self.rows.setdefault(frame.f_lineno, [0, 0.0])
                row[0] += 1
            since = thread_time()
            return step

        return step


class Race:
    def __init__(self, plan: dict[str, Any]) -> None:
        self.plan, self.path = plan, os.path.realpath(plan["path"])
        self.scripts = [_compiled(text) for text in plan["scripts"]]
        if plan["workload"]:
            self.scripts = [([], [compile(plan["workload"], "workload.py", "exec", dont_inherit=True)])]
        self.modules: list[str] = []
        self.codes: dict[tuple[str, str], CodeType | None] = {}
        self.source = ""
        read = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            key = name, self.source if os.path.realpath(loader.path) == self.path else ""
            if key not in self.codes:
                self.codes[key] = (
                    compile(key[1], self.path, "exec", dont_inherit=True) if key[1] else read(loader, name)
                )
            return self.codes[key]

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]

    def run(self, lap: Callable[..., dict[str, Any]]) -> dict[str, Any]:
        """The first laps only warm the interpreter, and show which modules to import and how to measure."""
        plan, versions = self.plan, self.plan["versions"]
        first = [lap(version["watched"]) for version in versions]
        self.modules = first[0]["modules"]
        inside = all(each["calls"] and not each["indirect"] for each in first)
        kinds = ["watched"] * inside + ["plain"] * (plan["whole"] or not inside)
        laps: dict[str, list[list[dict[str, Any]]]] = {kind: [[] for _ in versions] for kind in kinds}
        end = thread_time() + sum(os.times()[2:4]) + plan["seconds"]
        for number in range(plan["most_laps"]):
            for kind in kinds:
                for side in sorted(range(len(versions)), reverse=bool((number + plan["round"]) % 2)):
                    laps[kind][side].append(made := lap(versions[side][kind]))
                    if kind == "watched" and made["raised"] != first[side]["raised"]:
                        raise RuntimeError("It behaves differently once it is imported again.")
            if thread_time() + sum(os.times()[2:4]) > end:
                break
        profile = lap(versions[-1]["plain"], plan["lines"])["profile"] if plan["lines"] else []
        return {"laps": laps, "calls": first[0]["calls"], "profile": profile}

    def lap(self, source: str, lines: list[int] | None = None) -> dict[str, Any]:
        for name in _own_modules():
            del sys.modules[name]
        self.source, watch, profile = source, Stopwatch(), LineProfile(self.path, lines or [])
        vars(builtins)["_coevolve_stopwatch"] = watch
        began = thread_time()
        for name in self.modules:
            importlib.import_module(name)
        importing, raised = thread_time() - began, 0
        steps: list[tuple[CodeType, dict[str, Any]]] = []
        for imports, statements in self.scripts:
            names = {"__name__": "__main__", "__file__": "workload.py", "_coevolve_drain": _drain}
            for code in imports:
                exec(code, names)
            steps += [(code, names) for code in statements]
        random.seed(0)
        gc.collect()
        watch.seconds, watch.calls = 0.0, 0
        sys.settrace(profile if lines else None)
        cpu, wall = thread_time(), perf_counter()
        for code, names in steps:
            try:
                exec(code, names)
            except (Exception, SystemExit):
                raised += 1
        total = min(perf_counter() - wall, thread_time() - cpu)
        sys.settrace(None)
        return {
            "total": total,
            "inside": watch.seconds,
            "importing": importing,
            "calls": watch.calls,
            "indirect": watch.indirect,
            "raised": raised,
            "modules": _own_modules(),
            "profile": [[line, *row] for line, row in sorted(profile.rows.items())],
        }


def _compiled(script: str) -> tuple[list[CodeType], list[CodeType]]:
    """Its imports, and its other statements. An iterator that a statement drops is first run through."""
    imports: list[CodeType] = []
    statements: list[CodeType] = []
    for node in ast.parse(script).body:
        if isinstance(node, ast.Expr):
            node.value = ast.Call(ast.Name("_coevolve_drain", ast.Load()), [node.value], [])
        code = compile(ast.fix_missing_locations(ast.Module([node], [])), "case.py", "exec", dont_inherit=True)
        (imports if isinstance(node, (ast.Import, ast.ImportFrom)) else statements).append(code)
    return imports, statements


def _drain(value: Any) -> None:
    if hasattr(type(value), "__next__"):
        deque(islice(value, MOST_ITEMS), 0)


def _own_modules() -> list[str]:
    paths = {name: str(getattr(module, "__dict__", {}).get("__file__")) for name, module in list(sys.modules.items())}
    own = [name for name, path in paths.items() if path.endswith(".py") and os.path.abspath(path).startswith(ROOT)]
    return [name for name in own if name not in ("__main__", "sitecustomize") and not name.startswith("_coevolve")]


def _in_fork(work: Callable[..., Any], *args: Any) -> Any:
    """Raises ValueError if the work does not end well."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            with open(writing, "w") as pipe:
                json.dump(work(*args), pipe)
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading) as pipe:
        text = pipe.read()
    os.waitpid(child, 0)
    return json.loads(text)


def main() -> None:
    plan_path, result_path = map(os.path.abspath, sys.argv[1:])
    with open(plan_path) as file:
        race = Race(json.load(file))
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    sys.argv, result = ["workload.py"], None
    with suppress(ValueError):
        result = _in_fork(race.run, race.lap)
    # Some packages cannot be imported twice in one process. A process for each lap is slower, and noisier.
    result = result or race.run(partial(_in_fork, race.lap))
    with open(result_path, "w") as file:
        json.dump(result, file)


if __name__ == "__main__":
    main()
