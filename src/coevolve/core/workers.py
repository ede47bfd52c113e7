"""Where plain functions run, away from the engine's loop."""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

T = TypeVar("T")


class WorkerDied(Exception):
    """The call itself ended its process, each time that it was tried."""


class Workers(Protocol):
    async def call(self, function: Callable[..., T], *args: Any, timeout: float | None = None) -> T:
        """Run trusted code elsewhere, and give its result or raise its exception.

        `function` reaches each worker once, so pass the same object every time and let it keep its caches.
        Raises TimeoutError after `timeout` seconds of running, WorkerDied, or Outage when no worker can be reached.
        """
