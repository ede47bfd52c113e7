"""Running a coroutine from plain code, also where a loop is already running, as in a notebook."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from typing import Any, TypeVar

T = TypeVar("T")


class Blocking:
    """One event loop for many calls, because a model's connections belong to the loop that opened them."""

    def __init__(self) -> None:
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        """Ctrl-C cancels the work, and is raised once that has ended."""
        if not _inside_a_loop():
            return self._runner.run(work)
        started: Future[asyncio.Task[T]] = Future()

        async def main() -> T:
            task = asyncio.create_task(work)
            started.set_result(task)
            return await task

        with ThreadPoolExecutor(1, thread_name_prefix="coevolve") as thread:
            try:
                return thread.submit(self._runner.run, main()).result()
            except KeyboardInterrupt:
                task = started.result()
                with suppress(RuntimeError):  # The loop has closed already.
                    task.get_loop().call_soon_threadsafe(task.cancel)
                raise

    def close(self) -> None:
        if not _inside_a_loop():
            return self._runner.close()
        with ThreadPoolExecutor(1, thread_name_prefix="coevolve") as thread:
            return thread.submit(self._runner.close).result()


def wait_for(work: Coroutine[Any, Any, T]) -> T:
    """Like `asyncio.run`."""
    with closing(Blocking()) as loop:
        return loop.run(work)


def _inside_a_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
