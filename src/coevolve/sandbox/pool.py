"""The sandbox on this machine: `LocalSandbox` for the engine, and plain functions for a worker."""

import asyncio
import atexit
import os
import threading
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Self, TypeVar

from coevolve.core.errors import Outage
from coevolve.core.execution import Command, Completed, Executed, Execution, Isolation
from coevolve.sandbox import commands, executions
from coevolve.sandbox.host import Host
from coevolve.sandbox.process import ServerLost
from coevolve.sandbox.session import Session

Request = TypeVar("Request")
Result = TypeVar("Result")
Action = Callable[[Host, Request, threading.Event], Result]


class LocalSandbox:
    """Runs up to `concurrency` processes at once. Cancelling a call ends its process.

    `hidden` paths stay unreadable even where they lie among the interpreter's packages or system libraries.
    `without` names mechanisms ("landlock", "seccomp") to do without, as a machine that lacks them would.
    """

    def __init__(
        self, *, hidden: Iterable[str | os.PathLike[str]] = (), concurrency: int = 8, without: Collection[str] = ()
    ) -> None:
        self._host = Host(hidden, without)
        self._threads = ThreadPoolExecutor(concurrency, thread_name_prefix="coevolve-sandbox")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def isolation(self) -> Isolation:
        return self._host.isolation

    async def execute(self, execution: Execution) -> Executed:
        return await self._in_thread(executions.execute, execution)

    async def run(self, command: Command) -> Completed:
        return await self._in_thread(commands.run, command)

    def close(self) -> None:
        """Returns once every process has ended and every scratch folder is gone."""
        self._host.close()
        self._threads.shutdown(cancel_futures=True)

    async def _in_thread(self, action: Action[Request, Result], request: Request) -> Result:
        cancelled = threading.Event()
        try:
            loop = asyncio.get_running_loop()
            return await loop.run_in_executor(self._threads, _attempt, action, self._host, request, cancelled)
        finally:
            cancelled.set()


def execute_here(execution: Execution) -> Executed:
    """Blocks. The calls of one process share a sandbox, which ends with it."""
    return _attempt(executions.execute, _shared_host(), execution, threading.Event())


def run_here(command: Command) -> Completed:
    return _attempt(commands.run, _shared_host(), command, threading.Event())


def session_here(command: Command) -> Session:
    return _attempt(lambda host, request, _: Session(host, request), _shared_host(), command, threading.Event())


def isolation_here() -> Isolation:
    return _shared_host().isolation


def _attempt(action: Action[Request, Result], host: Host, request: Request, cancelled: threading.Event) -> Result:
    """A server that was killed is replaced once. Failures of the machine are outages, and never the code's fault."""
    try:
        try:
            return action(host, request, cancelled)
        except ServerLost:
            return action(host, request, cancelled)
    except OSError as error:
        raise Outage(
            f"The sandbox cannot work: {error}. Check the space and rights in the temporary folder."
        ) from error


_hosts: dict[int, Host] = {}  # By process id: a forked worker must not share its parent's servers.
_hosts_lock = threading.Lock()


def _shared_host() -> Host:
    with _hosts_lock:
        return _hosts.get(os.getpid()) or _hosts.setdefault(os.getpid(), Host())


@atexit.register
def _close_shared_host() -> None:
    if host := _hosts.pop(os.getpid(), None):
        host.close()
