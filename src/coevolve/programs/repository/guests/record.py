"""Runs the workload, doctests and tests under the recorder, the most relevant first, while the time lasts.

It reads .coevolve/record.json, and writes .coevolve/recording.json.
"""

from __future__ import annotations

import doctest
import json
import os
import re
import signal
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from time import process_time
from types import FrameType
from typing import Any

import pytest

from .importing import ROOT, import_copy, relative
from .recorder import Recorder
from .sources import Sources
from .surface import Surface
from .survey import survey

MOST_PARAMETERS = 40  # Of one `parametrize`, where tests are sampled. Stacked ones multiply.
NEAR, FAR = 3, 9
ENOUGH_REACHING, ENOUGH_FAR = 3, 40  # So many far tests in a row that do not reach the code end the recording.


class TooSlow(BaseException):
    pass


class Session:
    """Also a pytest plugin. `plan["near"]` gives names their distance from the code in focus."""

    def __init__(self, plan: dict[str, Any]) -> None:
        self.plan, self.whole = plan, plan["whole"]
        self.surface, self.sources = Surface(plan["sources"]), Sources(plan["tests"])
        self.recorder = Recorder(self.surface, self.sources, plan["focus"])
        self.reaching: list[str] = []
        self.cut_short: set[str] = set()
        self.own_files = {*plan["sources"], *plan["tests"]}
        self.far: set[str] = set()
        self.far_ran = 0
        self.ran = self.collected = 0
        self.workload_error = ""

    def spent(self, share: float) -> bool:
        return bool(process_time() > share * self.plan["seconds"])

    def distance(self, text: str) -> int:
        near = self.plan["near"]
        return int(min((near[word] for word in set(re.findall(r"\w+", text)) & near.keys()), default=FAR))

    @contextmanager
    def limited(self, origin: str, seconds: float) -> Iterator[None]:
        def stop(number: int, frame: FrameType | None) -> None:
            # It comes again and again, since a subtest catches everything. It never strikes pytest's own code twice.
            if origin not in self.cut_short or (frame and relative(frame.f_code.co_filename) in self.own_files):
                self.cut_short.add(origin)
                raise TooSlow

        for number, timer, limit in ((signal.SIGPROF, signal.ITIMER_PROF, 1), (signal.SIGALRM, signal.ITIMER_REAL, 10)):
            signal.signal(number, stop)
            signal.setitimer(timer, limit * seconds, 0.005)
        try:
            with self.recorder.watching():
                yield
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
            signal.setitimer(signal.ITIMER_REAL, 0)

    def run_code(self, text: str, origin: str, names: dict[str, Any], seconds: float) -> None:
        filename = f"<{origin} {len(self.sources.texts)}>"
        self.sources.texts[filename] = text
        code = compile(text, filename, "exec", dont_inherit=True)
        with self.limited(origin, seconds):
            exec(code, names)

    def run_workload(self) -> None:
        sys.argv = ["workload.py"]
        try:
            names = {"__name__": "__main__", "__file__": "workload.py"}
            self.run_code(self.plan["workload"], "workload", names, self.plan["seconds"] / 4)
        except (TooSlow, SystemExit):
            pass
        except Exception as error:
            self.workload_error = f"{type(error).__name__}: {error}"
        self.recorder.finish("workload")

    def run_doctests(self) -> None:
        """Their printed answers are not checked: only their calls are wanted."""
        started = process_time() / self.plan["seconds"]
        for origin, text, names in sorted(self._documents(), key=lambda each: self.distance(each[1])):
            if self.spent(started + 0.2):
                break
            scope = {**names, "__name__": "__main__"}
            with suppress(ValueError, TooSlow):
                for example in doctest.DocTestParser().get_examples(text.replace("```", "\n")):
                    with suppress(Exception, SystemExit):
                        self.run_code(example.source, origin, scope, 0.2)
            self.recorder.finish(origin)

    def _documents(self) -> Iterator[tuple[str, str, dict[str, Any]]]:
        for export in list(self.surface.exports.values()):
            members = list(vars(export.value).values()) if isinstance(export.value, type) else []
            for each in (export.value, *members):
                with suppress(Exception):
                    if ">>>" in each.__doc__:
                        yield f"doctest {export.name}", each.__doc__, vars(sys.modules[export.value.__module__])
        package = sys.modules.get(self.plan["modules"][0][0].partition(".")[0]) if self.plan["modules"] else None
        names = {**vars(package), package.__name__: package} if package else {}
        for name, _ in self.plan["modules"]:
            if name in sys.modules and ">>>" in (sys.modules[name].__doc__ or ""):
                yield f"doctest {name}", sys.modules[name].__doc__ or "", {**names, **vars(sys.modules[name])}
        for path in self.plan["documents"]:
            with open(os.path.join(ROOT, path), encoding="utf-8", errors="replace") as file:
                yield f"doctest {path}", file.read(), {**names, **({package.__name__: package} if package else {})}

    def pytest_generate_tests(self, metafunc: Any) -> None:
        """This plugin is asked before pytest's own, which then expands a sample of each list of parameters."""
        parametrize = metafunc.parametrize
        stacked = sum(1 for _ in metafunc.definition.iter_markers("parametrize"))
        most = max(4, round(MOST_PARAMETERS ** (1 / max(stacked, 1))))

        def sampled(argnames: Any, argvalues: Any, *rest: Any, **options: Any) -> None:
            values = list(argvalues)
            step = 1 if rest else -(-len(values) // most) or 1
            if isinstance(options.get("ids"), (list, tuple)):
                options["ids"] = options["ids"][::step]
            parametrize(argnames, values[::step], *rest, **options)

        if not self.whole:
            metafunc.parametrize = sampled

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Any:
        """Objects that a test module makes as it is imported are recorded too."""
        if not isinstance(collector, pytest.Module):
            return None
        is_doctest = type(collector).__name__.startswith("Doctest")
        is_far = self.plan["files"].get(relative(str(collector.path)), FAR) > min(
            self.plan["files"].values(), default=0
        )
        if not self.whole and (is_doctest or self.spent(0.4 if is_far else 0.7)):
            return pytest.CollectReport(collector.nodeid, "passed", None, [])
        if not is_doctest:
            with suppress(BaseException), self.limited(collector.nodeid, self.plan["seconds"] / 2):
                collector.obj  # noqa: B018
            self.recorder.finish(collector.nodeid)
        return None

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        """Nearest first, and among equals each file and each function in turn."""
        self.collected = len(items)
        turns: Counter[Any] = Counter()
        ranks = {}
        for item in [] if self.whole else items:
            path, function = item.nodeid.partition("::")[0], item.nodeid.partition("[")[0]
            code = getattr(getattr(item, "function", None), "__code__", None)
            distance = self.distance(" ".join([*getattr(code, "co_names", ()), function]))
            distance = min(distance, FAR // 2 + self.plan["files"].get(path, FAR) // 2)
            if distance > NEAR:
                self.far.add(item.nodeid)
            turns.update([(path, distance), function])
            ranks[item] = distance + turns[function] // 10, self.plan["files"].get(path, FAR), turns[path, distance]
        items.sort(key=lambda item: ranks.get(item, ()))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self, item: Any) -> Iterator[None]:
        with self.limited(item.nodeid, self.plan["seconds"] / (1 if self.whole else 20)):
            yield

    pytest_runtest_setup = pytest_runtest_call

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
        yield
        self.ran += 1
        self.far_ran += item.nodeid in self.far
        if self.recorder.reached:
            self.reaching.append(item.nodeid)
            self.far_ran = 0
        self.recorder.finish(item.nodeid)
        has_plenty = (
            not self.whole and len(self.reaching) >= ENOUGH_REACHING and (self.spent(0.6) or self.far_ran > ENOUGH_FAR)
        )
        if has_plenty or self.spent(1):
            item.session.shouldstop = "The time for recording is spent."


def main() -> None:
    with open(os.path.join(ROOT, ".coevolve", "record.json")) as file:
        session = Session(json.load(file))
    plan, recorder = session.plan, session.recorder
    problems = {name: problem for name, path in plan["modules"] if (problem := import_copy(name, path))}
    session.surface.refresh()
    status, failed = 0, dict[str, str]()
    if len(problems) < len(plan["modules"]) or not problems:
        if plan["workload"]:
            session.run_workload()
        session.run_doctests()
        os.chdir(ROOT)
        status = int(pytest.main(plan["arguments"], plugins=[session]))
        failed = getattr(sys.modules.get("_coevolve.outcomes"), "failed", {})
        session.surface.refresh()
    result = {
        "problems": problems,
        "workload_error": session.workload_error,
        "status": status,
        "cases": [[text, *rest] for text, rest in recorder.cases.items()],
        "reaching": session.reaching,
        "failed": {test: message for test, message in failed.items() if test not in session.cut_short},
        "tests": [session.ran, session.collected],
        "constants": list(recorder.tables.constants),
        "patterns": recorder.tables.patterns,
        **survey(session.surface, session.sources),
    }
    with open(os.path.join(ROOT, ".coevolve", "recording.json"), "w") as file:
        json.dump(result, file)
    sys.stdout.flush()
    os._exit(0)  # A thread that a test left running must not hold the process.


if __name__ == "__main__":
    main()
