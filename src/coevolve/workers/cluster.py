"""The workers of a Dask cluster."""

import asyncio
import time
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar

import cloudpickle

from coevolve.core.errors import InputError, Outage
from coevolve.workers import bundle, dask_worker
from coevolve.workers.pickling import PickleCache

T = TypeVar("T")

CONNECT_SECONDS = 10
LOOK_SECONDS = 1.0
# Dask gives up on a task after three of its workers died. No task can kill one, so it is sent again.
RESUBMISSIONS = 3


class Cluster:
    """`threads` is how many calls the workers could run at once when the run began."""

    def __init__(self, client: Any, address: str, folder: Path, wait: float) -> None:
        self.threads = 0
        self._client, self._address, self._folder, self._wait = client, address, folder, wait
        self._run = uuid.uuid4().hex
        self._pickles = PickleCache()
        self._shared: dict[str, Any] = {}
        self._pending: list[tuple[Callable[..., Any], Sequence[Any], asyncio.Future[Any]]] = []
        self._sending: set[asyncio.Task[None]] = set()
        self._watch = asyncio.create_task(self._watch_for_outage())

    @classmethod
    async def connect(cls, address: str, folder: Path, *, wait: float) -> Self:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("Dask is not installed. Install coevolve with its `dask` extra.", key=["dask"]) from None
        try:
            client = await Client(address, asynchronous=True, set_as_default=False, timeout=CONNECT_SECONDS)  # type: ignore[no-untyped-call]
        except OSError as error:
            raise Outage(f"No Dask scheduler answers at {address}. Start it, then run again.") from error
        except (ValueError, TypeError) as error:
            message = f"dask.address is {address!r}, which is not an address like tcp://10.0.0.5:8786."
            raise InputError(message, key=["dask", "address"]) from error
        cluster = cls(client, address, folder, wait)
        try:
            await cluster._unless_outage(client.wait_for_workers(1))
            cluster.threads = sum((await cluster._unless_outage(client.nthreads())).values())
        except BaseException:
            await cluster.close()
            raise
        return cluster

    async def call(self, function: Callable[..., T], *args: Any, timeout: float | None = None) -> T:
        name, pickled = self._pickles.pack(function)
        files = self._share("files", lambda: bundle.pack(self._folder))
        code = self._share(name, lambda: pickled)
        result: T = await self._submit(dask_worker.call, self._run, files, name, code, cloudpickle.dumps(args), timeout)
        return result

    async def call_briefly(self, function: Callable[..., T], *args: Any) -> T:
        """Run a short function of coevolve's own on a worker. Those asked for together travel in batches."""
        answer: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._pending.append((function, args, answer))
        if len(self._pending) == 1:
            asyncio.get_running_loop().call_soon(self._dispatch)
        return await answer

    async def ask_each(self, function: Callable[[], T]) -> list[T]:
        return list((await self._unless_outage(self._client.run(function))).values())

    def _dispatch(self) -> None:
        pending, self._pending = self._pending, []
        # Two batches a thread: one runs while the other travels.
        count = min(len(pending), 2 * self.threads)
        for first in range(count):
            task = asyncio.create_task(self._send(pending[first::count]))
            self._sending.add(task)
            task.add_done_callback(self._sending.discard)

    async def _send(self, batch: Sequence[tuple[Callable[..., Any], Sequence[Any], "asyncio.Future[Any]"]]) -> None:
        try:
            results = await self._submit(_run_batch, cloudpickle.dumps([each[:2] for each in batch]))
        except Exception as error:
            for *_, answer in batch:
                if not answer.done():
                    answer.set_exception(error)
        else:
            for (*_, answer), result in zip(batch, results, strict=True):
                if not answer.done():
                    answer.set_result(result)

    def _share(self, name: str, content: Callable[[], bytes]) -> Any:
        """Data as a task, not scattered, so that the scheduler can make it again when its worker dies."""
        if name not in self._shared:
            self._shared[name] = self._client.submit(bytes, content(), key=f"coevolve-{name}-{self._run}")
        return self._shared[name]

    async def _submit(self, function: Callable[..., Any], *args: Any) -> Any:
        from distributed import KilledWorker

        for _ in range(RESUBMISSIONS):
            if self._client.status != "running":
                raise self._lost()
            future = self._client.submit(_outcome, function, *args, pure=False)
            with suppress(KilledWorker):
                value, error = cloudpickle.loads(await self._unless_outage(future))
                if error is not None:
                    raise error
                return value
        raise Outage(f"The workers of {self._address} keep dying. Their logs say why. Mend that, then run again.")

    async def _unless_outage(self, work: Any) -> Any:
        async def finish() -> Any:
            try:
                return await work
            except (OSError, CancelledError) as error:
                raise self._lost() from error
            except ModuleNotFoundError as error:
                raise InputError(f"A Dask worker lacks {error.name}. Install there what is installed here.") from error

        task = asyncio.create_task(finish())
        try:
            await asyncio.wait([task, self._watch], return_when=asyncio.FIRST_COMPLETED)
            if not task.done():
                raise self._watch.result()
            if task.cancelled():
                raise self._lost()
            return task.result()
        finally:
            task.cancel()

    async def _watch_for_outage(self) -> Outage:
        staffed = time.monotonic()
        while time.monotonic() - staffed < self._wait:
            await asyncio.sleep(min(LOOK_SECONDS, self._wait))
            if self._client.status != "running":
                return self._lost()
            try:
                if await asyncio.wait_for(self._client.nthreads(), 6 * CONNECT_SECONDS):
                    staffed = time.monotonic()
            except OSError:
                return self._lost()
        return Outage(f"{self._address} has had no worker for {self._wait:g} seconds. Start some, then run again.")

    def _lost(self) -> Outage:
        return Outage(f"The Dask scheduler at {self._address} was lost. Start it, then run again.")

    async def close(self) -> None:
        for task in (self._watch, *self._sending):
            task.cancel()
        # Closing is a courtesy to a cluster that may be gone, so it must neither fail nor take long.
        if self._shared and self._client.status == "running":
            with suppress(Exception):
                await asyncio.wait_for(self._client.run(dask_worker.leave, self._run), 2)
        with suppress(Exception):
            await asyncio.wait_for(self._client.close(), 2)


def _outcome(function: Callable[..., Any], *args: Any) -> bytes:
    """The function's error comes back as a value, so that it is never taken for one of Dask's."""
    try:
        return bytes(cloudpickle.dumps((function(*args), None)))
    except Exception as error:
        return bytes(cloudpickle.dumps((None, error)))


def _run_batch(calls: bytes) -> list[Any]:
    return [function(*args) for function, args in cloudpickle.loads(calls)]
