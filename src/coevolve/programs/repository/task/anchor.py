"""The anchor of a repository task is the original code. It admits scripts as cases, and other versions answer to it."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from coevolve.core.errors import InputError
from coevolve.core.trial import Trial
from coevolve.programs.cases import Case, abbreviated
from coevolve.programs.harness import NOT_LOADED
from coevolve.programs.repository.arguments import Arguments
from coevolve.programs.repository.comparison import HANGS, REPLAY_SECONDS, Difference, difference, kind_of, steady
from coevolve.programs.repository.findings import PRIVATE, UNUSUAL
from coevolve.programs.repository.script import Script
from coevolve.programs.repository.shrinking import shrink
from coevolve.programs.repository.task.patch import with_source
from coevolve.programs.repository.task.subject import Subject
from coevolve.programs.repository.worker import Observation, Worker

ADMITTED_SECONDS = (
    0.1  # For a new case. Other versions get REPLAY_SECONDS, so that load on the machine decides nothing.
)
SLOWDOWN = 3
MISUSE = frozenset({"TypeError", "AttributeError"})
SKIPPED = Trial("skipped", feedback="it was not run, since an earlier case did not finish")


class Anchor:
    """It blocks, and may be used from several threads. Each script meets the original in a process of its own, so what
    is known of one does not depend on which came before. `close` ends that worker."""

    def __init__(self, subject: Subject) -> None:
        self.subject, self._lock = subject, threading.Lock()
        self._worker = Worker(subject.project, subject.regions)
        self._seen: dict[str, Observation] = {}
        self._steady: dict[str, bool] = {}

    def close(self) -> None:
        self._worker.close()

    def observe(self, scripts: Sequence[Script]) -> list[Observation]:
        with self._lock:
            if new := [script for script in scripts if script.text not in self._seen]:
                runs = self._worker.run(new, seconds=REPLAY_SECONDS, fresh=True)
                self._seen |= {script.text: run for script, run in zip(new, runs, strict=True)}
            return [self._seen[script.text] for script in scripts]

    def lines(self, seen: Observation) -> set[int]:
        return self._worker.lines(seen.arcs, self.subject.target.path)

    def refusals(self, scripts: Sequence[Script], *, seconds: float = ADMITTED_SECONDS) -> list[str]:
        """For each script, why it cannot be a case, or ""."""
        with self._lock:
            runs = self._worker.run(scripts, seconds=seconds) if scripts else []
        return [self._refusal(script, seen, seconds) for script, seen in zip(scripts, runs, strict=True)]

    def trials(self, source: str, scripts: Sequence[Script], *, confirmed: int | None = None) -> list[Trial]:
        """How this version of the target's file does. Once so many failures are `confirmed`, the others are taken as
        they came."""
        try:
            with self.worker_of(source) as worker:
                return list(self._trials(worker, scripts, len(scripts) if confirmed is None else confirmed))
        except InputError as error:
            problem = str(error).partition(": ")[2].partition(". Fix that")[0]
            return [Trial(NOT_LOADED, feedback=abbreviated(problem))] * len(scripts)

    def worker_of(self, source: str) -> Worker:
        subject = self.subject
        return Worker(
            with_source(subject.project, subject.target, source), [replace(subject.regions[0], lines=frozenset())]
        )

    def confirm(self, worker: Worker, script: Script) -> Difference | None:
        """The difference that shows in a fresh process, where the original always does the same."""
        [before] = self.observe([script])
        [after] = worker.run([script], seconds=SLOWDOWN * REPLAY_SECONDS, fresh=True)
        if not (found := difference(script, before, after)) or not counts(found):
            return None
        with self._lock:
            if script.text not in self._steady:
                self._steady[script.text] = steady(self._worker, [script])[0] is not None
            return found if self._steady[script.text] else None

    def shrink(self, source: str, script: Script) -> tuple[Script, Difference] | None:
        """The simplest script found on which this version differs in the same way. None if it does not differ."""
        with self.worker_of(source) as worker:
            if (first := self.confirm(worker, script)) is None:
                return None

            def first_failing(scripts: Sequence[Script]) -> int | None:
                with self._lock:
                    befores = self._worker.run(scripts)
                for at, runs in enumerate(zip(befores, worker.run(scripts), strict=True)):
                    found = difference(scripts[at], *runs)
                    if found and found.kinds == first.kinds and not self._refusal(scripts[at], runs[0], 0.0):
                        return at
                return None

            small = script if HANGS in first.kinds else shrink(script, first_failing)
            return (small, found) if (found := self.confirm(worker, small)) else (script, first)

    @cached_property
    def _arguments(self) -> Arguments:
        recording = self.subject.recording
        return Arguments(recording.api, (case.script for case in recording.cases))

    @cached_property
    def _has_public_way(self) -> bool:
        return any(Script.parse(text).public for text in self.subject.survey.scripts[:1])

    def _refusal(self, script: Script, seen: Observation, seconds: float) -> str:
        if not seen.finished:
            return f"the original does not finish it in {seconds:g} s"
        if not seen.reached:
            errors = [each for each in seen.outcomes if kind_of(each) != "returns"]
            return f"it does not reach {self.subject.target.name}" + "".join(f": it {each}" for each in errors[:1])
        if self._has_public_way and not script.public:
            return PRIVATE
        misused = not MISUSE.isdisjoint(map(kind_of, seen.outcomes))
        return UNUSUAL if self._arguments.is_unusual(script, misused=misused) else ""

    def _trials(self, worker: Worker, scripts: Sequence[Script], unconfirmed: int) -> Iterator[Trial]:
        """Batches grow, so that a version that always hangs is found out at the price of one case."""
        befores, done = self.observe(scripts), 0
        while batch := scripts[done : 4 * done + 2]:
            for script, after in zip(batch, worker.run(batch, seconds=REPLAY_SECONDS), strict=True):
                found = difference(script, befores[done], after)
                done += 1
                if found and counts(found) and unconfirmed:
                    unconfirmed -= bool(found := self.confirm(worker, script))
                yield failure(found) if found and counts(found) else Trial()
                if found and HANGS in found.kinds:
                    yield from [SKIPPED] * (len(scripts) - done)
                    return


def counts(found: Difference) -> bool:
    """Where both sides raise, the wording is free, and so is the type where the call is a misuse."""
    old, new = found.kinds
    return found.one_returns or (old != new and old not in MISUSE)


def failure(found: Difference) -> Trial:
    status = "timeout" if HANGS in found.kinds else "wrong" if found.kinds[1] == "returns" else "raised"
    got, wanted = (abbreviated(text.removeprefix("returns ")) for text in (found.after, found.before))
    return Trial(
        status, feedback=got.removeprefix("raises "), detail={"at": found.at, "call": found.call, "wanted": wanted}
    )


def case_of(script: Script, wanted: str = "what the original does") -> Case:
    return Case(script.text, message=wanted)


def show(script: Script) -> str:
    """On one line, without its imports."""
    definitions = [each for each in script.preamble if not each.startswith(("import ", "from "))]
    return abbreviated(
        "; ".join(" ".join(each.split("\n")) for each in [*definitions, *(s.text for s in script.steps)])
    )
