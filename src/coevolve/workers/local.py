"""Worker processes on this machine."""

import asyncio
import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import cloudpickle

from coevolve.workers.child import Child
from coevolve.workers.pickling import PickleCache

T = TypeVar("T")

# How often a queue of calls prompts a look at whether the busy workers are computing or waiting.
LOOK_SECONDS = 0.05


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class LocalWorkers:
    """Starts a process for each core as calls need them. Each loads the user's data again, so more are started, up to
    `concurrency`, only while the others wait on something outside."""

    def __init__(self, concurrency: int) -> None:
        self._limit = concurrency
        self._pickles = PickleCache()
        self._threads = ThreadPoolExecutor(concurrency, thread_name_prefix="coevolve-worker")
        self._children: list[Child] = []
        self._idle: list[Child] = []
        self._queue: deque[asyncio.Future[Child]] = deque()
        self._look: asyncio.TimerHandle | None = None

    async def call(self, function: Callable[..., T], *args: Any, timeout: float | None = None) -> T:
        request = (*self._pickles.pack(function), cloudpickle.dumps(args), timeout)
        child = await self._take()
        work = self._threads.submit(child.call, *request)
        try:
            result: T = await asyncio.wrap_future(work)
        except asyncio.CancelledError:
            child.end()
            work.add_done_callback(lambda _: child.stop())
            self._children.remove(child)
            self._give(self._hire())
            raise
        except BaseException:
            self._give(child)
            raise
        self._give(child)
        return result

    def _hire(self) -> Child:
        self._children.append(Child())
        return self._children[-1]

    async def _take(self) -> Child:
        if self._idle:
            return self._idle.pop()
        if len(self._children) < min(self._limit, cores()):
            return self._hire()
        turn = asyncio.get_running_loop().create_future()
        self._queue.append(turn)
        self._look_later()
        try:
            child: Child = await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self._give(turn.result())
            raise
        return child

    def _give(self, child: Child) -> None:
        while self._queue:
            if not (turn := self._queue.popleft()).cancelled():
                turn.set_result(child)
                return
        self._idle.append(child)

    def _look_later(self) -> None:
        if self._look is None and self._queue and len(self._children) < self._limit:
            self._look = asyncio.get_running_loop().call_later(LOOK_SECONDS, self._grow, self._queue[-1])

    def _grow(self, last: "asyncio.Future[Child]") -> None:
        """A worker also sleeps between quick calls, so more are hired only if a call has waited since the last look."""
        self._look = None
        if not last.done() and all(child.asleep for child in self._children):
            for _ in range(min(len(self._queue), len(self._children), self._limit - len(self._children))):
                self._give(self._hire())
        self._look_later()

    def close(self) -> None:
        if self._look:
            self._look.cancel()
        for child in self._children:
            child.end()
        self._threads.shutdown(cancel_futures=True)
        for child in self._children:
            child.stop()
