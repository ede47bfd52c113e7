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

# A run that was killed cannot say goodbye, so its outpost is closed by a later run once it has been idle this long.
ABANDONED_SECONDS = 600

_lock = threading.Lock()
_outposts: dict[str, "Outpost"] = {}


class Outpost:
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
        if run not in _outposts:
            _close_abandoned()
            _outposts[run] = Outpost(bundle)
        outpost = _outposts[run]
        child = outpost.idle.pop() if outpost.idle else Child(folder=Path(outpost.folder.name))
        outpost.busy.add(child)
    try:
        return child.call(name, function, args, timeout)
    finally:
        with _lock:
            outpost.busy.remove(child)
            outpost.idle.append(child)
            outpost.used = time.monotonic()


def leave(run: str) -> None:
    with _lock:
        if outpost := _outposts.pop(run, None):
            outpost.close()


def _close_abandoned() -> None:
    for run, outpost in list(_outposts.items()):
        if not outpost.busy and time.monotonic() - outpost.used > ABANDONED_SECONDS:
            _outposts.pop(run).close()
