"""What a Dask worker keeps for one run: the task's files, and processes that run its functions.

The user's code runs in a child, as it does locally, so that a hang or a crash costs one call and not the worker.
"""

import tempfile
import threading
import time
from pathlib import Path
from typing import Any

from coevolve.workers.bundle import unpack
from coevolve.workers.child import Child

# A run that was killed cannot say goodbye, so its Dask worker is closed by a later run once it has been idle this long.
ABANDONED_SECONDS = 600

_lock = threading.Lock()
_dask_workers: dict[str, "DaskWorker"] = {}


class DaskWorker:
    def __init__(self, bundle: bytes) -> None:
        self.folder = tempfile.TemporaryDirectory(prefix="coevolve-task-", ignore_cleanup_errors=True)
        unpack(bundle, Path(self.folder.name))
        self.idle: list[Child] = []
        self.busy: set[Child] = set()
        self.used = time.monotonic()

    def close(self) -> None:
        for child in self.busy:
            child.end()
        for child in self.idle:
            child.stop()
        self.folder.cleanup()


def call(run: str, bundle: bytes, name: str, function: bytes, args: bytes, timeout: float | None) -> Any:
    with _lock:
        if run not in _dask_workers:
            _close_abandoned()
            _dask_workers[run] = DaskWorker(bundle)
        dask_worker = _dask_workers[run]
        child = dask_worker.idle.pop() if dask_worker.idle else Child(folder=Path(dask_worker.folder.name))
        dask_worker.busy.add(child)
    try:
        return child.call(name, function, args, timeout)
    finally:
        with _lock:
            dask_worker.busy.remove(child)
            dask_worker.idle.append(child)
            dask_worker.used = time.monotonic()


def leave(run: str) -> None:
    with _lock:
        if dask_worker := _dask_workers.pop(run, None):
            dask_worker.close()


def _close_abandoned() -> None:
    for run, dask_worker in list(_dask_workers.items()):
        if not dask_worker.busy and time.monotonic() - dask_worker.used > ABANDONED_SECONDS:
            _dask_workers.pop(run).close()
