"""Processes of trusted code that stay loaded between executions, since a fork costs far more than a quick call."""

import threading
from contextlib import ExitStack, suppress
from dataclasses import dataclass

from coevolve.sandbox.meter import Meter
from coevolve.sandbox.process import Process, ServerLost

MOST_KEPT = 8
MOST_USES = 500  # What the code leaves in memory adds up.


@dataclass
class Resident:
    """A process that waits for calls. Closing `stack` ends it, and gives its jail back."""

    process: Process
    gauge: Meter
    stack: ExitStack
    uses: int = 0


class Residents:
    """Safe to use from many threads. One that has been taken is nobody else's until it is put back."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[tuple[object, Resident]] = []

    def take(self, key: object) -> Resident | None:
        with self._lock:
            at = next((at for at, (own, _) in enumerate(self._idle) if own == key), None)
            return None if at is None else self._idle.pop(at)[1]

    def put(self, key: object, resident: Resident) -> None:
        resident.uses += 1
        if resident.uses >= MOST_USES:
            resident.stack.close()
            return
        with self._lock:
            self._idle.append((key, resident))
        self.trim(MOST_KEPT)

    def trim(self, most: int) -> None:
        """End those that have waited longest."""
        with self._lock:
            surplus = max(0, len(self._idle) - most)
            ended, self._idle = self._idle[:surplus], self._idle[surplus:]
        for _, resident in ended:
            with suppress(ServerLost):
                resident.stack.close()
