"""Running the stages, which are asynchronous, from plain calls."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")


class Blocking:
    """One event loop for a memory's life, because a model's connections belong to the loop that opened them."""

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        task = self._loop.create_task(work)
        if not _inside_a_loop():
            return self._finish(task)
        with ThreadPoolExecutor(1) as thread:  # As in a notebook, where this thread has a loop of its own.
            try:
                return thread.submit(self._finish, task).result()
            finally:
                self._loop.call_soon_threadsafe(task.cancel)

    def close(self) -> None:
        self._loop.close()

    def _finish(self, task: asyncio.Task[T]) -> T:
        try:
            return self._loop.run_until_complete(task)
        except BaseException:
            if task.cancel():
                with suppress(asyncio.CancelledError):
                    self._loop.run_until_complete(task)
            raise


def _inside_a_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
