"""Where a pipeline runs: in worker processes where it can, and in this process where it must."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial

from coevolve.core.context import Context
from coevolve.core.errors import InputError, Outage
from coevolve.core.trial import FREE, OK
from coevolve.core.workers import WorkerDied, Workers
from coevolve.models.roles import CHAT_ROLES, Roles
from coevolve.tuning.fingerprint import state_of
from coevolve.tuning.invocation import Invocation, Pipeline, PipelineCall
from coevolve.tuning.outcome import PipelineOutcome
from coevolve.tuning.run import ModelAccess
from coevolve.tuning.source import SourceFunction

LOCAL_ONLY = "it asks the task's models through `run`, and their journal is here"
UNCOUNTED = (
    "The budget caps model calls, but the pipeline reports none. If it calls a model with a client of its own, those "
    "calls are not counted or capped: take a third argument `run`, and use run.client, or run.report."
)
# A pipeline that takes `run` may need a model on only some of its cases.
UNCOUNTED_TRIALS = 10


class PipelineExecutor:
    """A pipeline stays in this process if it may ask the task's models, is async, cannot be sent to a worker as it is,
    or changes the values around it, which its owner would expect to see changed. There a plain one runs on threads.

    `processes` overrules that choice. With `remote`, the workers are on other machines, and are used wherever possible.
    `capped` says that the budget limits model calls.
    """

    def __init__(
        self,
        pipeline: Pipeline,
        roles: Roles,
        workers: Workers | None = None,
        *,
        processes: bool | None = None,
        remote: bool = False,
        timeout: float | None = None,
        capped: bool = False,
    ) -> None:
        self.pipeline = pipeline
        self._roles, self._workers, self._timeout, self._capped = roles, workers, timeout, capped
        self._insist = bool(processes or remote)
        self._away: bool | None = False if processes is False or workers is None else None
        self._deciding = asyncio.Lock()
        self._counted, self._completed = False, 0

    async def sit(self, invocations: Sequence[Invocation], context: Context) -> list[PipelineOutcome]:
        outcomes: list[PipelineOutcome] = []
        if self._away is None:
            async with self._deciding:
                if self._away is None:
                    outcomes = await self._decide(invocations[0], context)
        rest = invocations[len(outcomes) :]
        outcomes += await (self._in_worker(rest) if self._away and rest else self._here(rest, context))
        self._warn_if_uncounted(outcomes, context)
        return outcomes

    def _warn_if_uncounted(self, outcomes: Sequence[PipelineOutcome], context: Context) -> None:
        self._counted |= any(outcome.usage != FREE for outcome in outcomes)
        self._completed += sum(outcome.status == OK for outcome in outcomes)
        enough = UNCOUNTED_TRIALS if self.pipeline.takes_run else 1
        if self._capped and not self._counted and self._completed >= enough:
            context.warn("uncounted", UNCOUNTED)

    async def _decide(self, first: Invocation, context: Context) -> list[PipelineOutcome]:
        """Gives the first outcome too, where it took a call to find out."""
        pipeline, given = self.pipeline, not isinstance(self.pipeline.target, SourceFunction)
        if pipeline.takes_run and any(self._roles.chat(role) for role in CHAT_ROLES):
            if self._insist:
                context.warn("pipeline_here", f"The pipeline runs in this process, not on the workers: {LOCAL_ONLY}.")
            self._away = False
        elif self._insist or not (given or pipeline.is_async):
            self._away = await self._travels()
        elif pipeline.is_async:
            self._away = False
        elif self._timeout:
            self._away = await self._travels()
        else:
            before = state_of(pipeline.function)
            outcomes = await self._here([first], context)
            self._away = state_of(pipeline.function) == before and await self._travels()
            return outcomes
        return []

    async def _travels(self) -> bool:
        """A function that is sent by name is imported afresh, and would lack what was set up around it since."""
        assert self._workers
        try:
            seen = await self._workers.call(self.pipeline, None)
        except Outage:
            raise
        except Exception as error:
            if self._insist:
                raise InputError(
                    f"The pipeline cannot be sent to a worker process: {error}. Name it as FILE.py:FUNCTION, or set "
                    "processes to false.",
                    key=("pipeline",),
                ) from None
            return False
        named = isinstance(self.pipeline.target, SourceFunction)
        return self._insist or named or bool(seen == state_of(self.pipeline.function))

    async def _in_worker(self, invocations: Sequence[Invocation]) -> list[PipelineOutcome]:
        assert self._workers
        try:
            outcomes: list[PipelineOutcome] = await self._workers.call(
                self.pipeline, invocations, timeout=self._timeout
            )
        except (TimeoutError, WorkerDied) as error:
            if len(invocations) > 1:
                return [outcome for invocation in invocations for outcome in await self._in_worker([invocation])]
            return [
                self._timed_out() if isinstance(error, TimeoutError) else PipelineOutcome("crash", feedback=str(error))
            ]
        return outcomes

    async def _here(self, invocations: Sequence[Invocation], context: Context) -> list[PipelineOutcome]:
        accesses = [ModelAccess(self._roles, context, each.repeat, capped=self._capped) for each in invocations]
        calls = [PipelineCall(self.pipeline, *pair) for pair in zip(invocations, accesses, strict=True)]
        if not self.pipeline.is_async and self._timeout is None:
            await _on_a_thread(partial(_begin, calls))
            outcomes = [await call.awaited() if call.pending else call.outcome() for call in calls]
        else:
            outcomes = [await self._timed(call) for call in calls]
        self._counted |= any(access.usage.calls for access in accesses)
        return outcomes

    async def _timed(self, call: PipelineCall) -> PipelineOutcome:
        """A thread cannot be ended, so one that runs too long is left behind."""
        try:
            async with asyncio.timeout(self._timeout):
                if self.pipeline.is_async:
                    call.begin()
                else:
                    await _on_a_thread(call.begin)
                return await call.awaited() if call.pending else call.outcome()
        except TimeoutError:
            return replace(self._timed_out(), usage=call.spent)

    def _timed_out(self) -> PipelineOutcome:
        seconds = self._timeout or 0.0
        return PipelineOutcome(
            "timeout", feedback=f"The pipeline was still running after {seconds:g} seconds.", seconds=seconds
        )


def _begin(calls: Sequence[PipelineCall]) -> None:
    for call in calls:
        call.begin()


async def _on_a_thread(work: Callable[[], object]) -> None:
    """Python waits for a pool's threads at exit, so a hung call there would outlast Ctrl-C."""
    done: Future[object] = Future()

    def run() -> None:
        if done.set_running_or_notify_cancel():
            try:
                done.set_result(work())
            except BaseException as error:
                done.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    await asyncio.wrap_future(done)
