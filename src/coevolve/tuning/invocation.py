"""One call of the user's function, wherever it runs."""

import asyncio
import inspect
import os
import pickle
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

from coevolve.core.errors import InputError, Outage
from coevolve.core.identity import Json
from coevolve.core.usage import Usage
from coevolve.embeddings.embedder import Embedder
from coevolve.tuning.cases import EXPECTATION
from coevolve.tuning.fingerprint import state_of
from coevolve.tuning.goal import UNPRICED
from coevolve.tuning.outcome import PipelineOutcome, raised, returned
from coevolve.tuning.run import ModelAccess, Run
from coevolve.tuning.scorer import Config
from coevolve.tuning.source import SourceFunction

# No trial costs this many calls, tokens or dollars, and the journal's sums must fit 64 bits.
LARGEST_REPORT = 1e12
# By whether the task has cases.
CALLS = {
    True: "it is called with (config, case), or with (config, case, run). Change its arguments, or for a pipeline that "
    "takes the configuration alone, remove cases from the task.",
    False: "the task has no cases, so it is called with (config), or with (config, run). Add cases to the task, or "
    "change its arguments.",
}


class Invocation(NamedTuple):
    """`arguments` are the configuration and the case, pickled, so that each call gets copies that it may change."""

    arguments: bytes
    seed: int
    repeat: int


class CaseFields(dict[str, Json]):
    """A case as a pipeline sees it. A table's headers are read in lower case, so "Gold Answer" finds gold_answer."""

    def __missing__(self, key: str) -> Json:
        name = re.sub(r"[\s-]+", "_", str(key).strip().lower())
        if name in self:
            return self[name]
        hint = " What a case expects is hidden from a pipeline whose answer is judged." * (
            name in (*EXPECTATION, "expected")
        )
        raise KeyError(f"The case has no {key}. Its fields are: {', '.join(self)}.{hint}")


@dataclass
class Pipeline:
    """The user's function with what it needs, in a form that travels to a worker. Outage and InputError from the
    function stop the run; whatever else it raises fails the trial."""

    target: Callable[..., Any] | SourceFunction
    embedder_for: Callable[[Config], Embedder]
    takes_case: bool = True

    def __reduce__(self) -> tuple[Any, ...]:
        return Pipeline, (self.target, self.embedder_for, self.takes_case)

    @cached_property
    def function(self) -> Callable[..., Any]:
        return self.target.load() if isinstance(self.target, SourceFunction) else self.target

    @cached_property
    def takes_run(self) -> bool:
        return takes_run(self.function, takes_case=self.takes_case)

    @cached_property
    def is_async(self) -> bool:
        return any(map(inspect.iscoroutinefunction, (self.function, type(self.function).__call__)))

    @cached_property
    def _runner(self) -> asyncio.Runner:
        """One loop for a worker's whole life, since async clients are bound to the loop that they first meet."""
        return asyncio.Runner()

    def __call__(self, invocations: Sequence[Invocation] | None) -> Any:
        """In a worker: the outcome of each invocation. For None, the function's state, as this process sees it."""
        if invocations is None:
            return state_of(self.function)
        outcomes = []
        for invocation in invocations:
            call = PipelineCall(self, invocation, None)
            call.begin()
            outcomes.append(self._runner.run(call.awaited()) if call.pending else call.outcome())
        return outcomes


class PipelineCall:
    def __init__(self, pipeline: Pipeline, invocation: Invocation, access: ModelAccess | None) -> None:
        config, fields = pickle.loads(invocation.arguments)
        self._run = Run(invocation.seed, invocation.repeat, access, partial(pipeline.embedder_for, config))
        self._work = partial(pipeline.function, config)
        if pipeline.takes_case:
            self._work = partial(self._work, CaseFields(fields))
        if pipeline.takes_run:
            self._work = partial(self._work, self._run)
        self._line = access
        self._result: Any = None
        self._error: BaseException | None = None
        self._seconds = 0.0
        self._process = os.getpid()

    def begin(self) -> None:
        """Call the function. An async one is then `pending`."""
        started = time.perf_counter()
        try:
            self._result = self._work()
        except (Exception, SystemExit) as error:
            self._error = error
        self._end_if_forked()
        self._seconds = time.perf_counter() - started

    @property
    def pending(self) -> bool:
        return inspect.isawaitable(self._result)

    @property
    def spent(self) -> Usage:
        return self._run.spent

    async def awaited(self) -> PipelineOutcome:
        started = time.perf_counter()
        try:
            self._result = await self._result
        except (Exception, SystemExit) as error:
            self._error = error
        self._end_if_forked()
        self._seconds += time.perf_counter() - started
        return self.outcome()

    def _end_if_forked(self) -> None:
        """A copy of this process that the function forked must not go on to report, or to run the search."""
        if os.getpid() != self._process:
            code = self._error.code if isinstance(self._error, SystemExit) else self._error is not None
            os._exit(code if isinstance(code, int) else int(code is not None))

    def outcome(self) -> PipelineOutcome:
        if self._line and self._line.halt:
            raise self._line.halt
        if isinstance(self._error, Outage | InputError):
            raise self._error
        outcome = raised(self._error) if self._error else returned(self._result)
        metrics, usage, seconds = outcome.metrics, self.spent, self._seconds
        if max(usage.calls, usage.tokens or 0, usage.dollars or 0) > LARGEST_REPORT:
            return PipelineOutcome("bad_result", feedback=f"run.report was given an amount above {LARGEST_REPORT:g}.")
        if self._line and self._line.usage.calls:
            seconds = max(seconds + self._line.latency_owed, 0.0)
            dollars = (usage + self._line.usage).dollars
            metrics = {**({"cost": dollars} if dollars is not None else {UNPRICED: self._line.usage.calls}), **metrics}
        asked = self._line.trace if self._line else ()
        return replace(outcome, metrics=metrics, usage=usage, seconds=seconds, trace=(*asked, *outcome.trace))


def takes_run(function: Callable[..., Any], *, takes_case: bool = True) -> bool:
    """Whether it declares one more argument: one that it needs, or one named `run`. Where there is no case, it must
    have that name. Raises InputError for a misfit."""
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return False
    leading = 2 if takes_case else 1
    positional = [p for p in signature.parameters.values() if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    extra = any(p.name == "run" or (takes_case and p.default is p.empty) for p in positional[leading : leading + 1])
    try:
        signature.bind(*range(leading + extra))
    except TypeError:
        raise InputError(f"The pipeline takes {signature}, but {CALLS[takes_case]}", key=("pipeline",)) from None
    return extra
