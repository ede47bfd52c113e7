"""The limits, as the engine holds them from outside: sampled, and out of the sandboxed code's reach."""

import signal
import time
from typing import NamedTuple

from coevolve.core.execution import Limits, Status
from coevolve.sandbox import scratch
from coevolve.sandbox.process_tree import Member, ProcessTree, exact_seconds, is_running

TICK = 0.01  # Seconds between samples at first. Most executions end before one is taken.
_SLOWEST_TICK = 0.04  # A sample costs about 0.1 ms, and memory fills at about 2 MB a millisecond.
_LONGEST_GAP = 0.25  # A longer gap between samples means that the engine stood still, which is not the code's doing.
_SAMPLES_PER_DISK_COUNT = 5
_PAUSE_PER_COUNT, _LONGEST_PAUSE = 100, 2.0  # Counting the copy of a repository takes many milliseconds.
_INHERITED_MB = 256  # Room for the server's own pages, which count as a forked process's too.
_THREADS_PER_PROCESS = 4


class Breach(NamedTuple):
    status: Status
    message: str


class Meter:
    """`parent` says that the process may start others. `given` is the size of the files that it started with."""

    def __init__(self, pid: int, limits: Limits, folder: str, given: int, *, parent: bool, forked: bool) -> None:
        self.tree = ProcessTree(pid)
        self.tick = TICK
        self.seconds = 0.0  # The CPU time of the whole tree, at the last sample.
        self._pid, self._limits, self._folder = pid, limits, folder
        self._members = self.tree.family if parent else self.tree.alone
        self._memory = (limits.memory_mb + (_INHERITED_MB if forked else 0)) << 20
        self._disk = (limits.disk_mb << 20) + given
        self._sampled, self._samples = time.monotonic(), 0
        self._start: float | None = 0.0
        self._idle = self._lap = self._next_count = 0.0

    def restart(self) -> None:
        """A new call has begun. Its time counts from the next sample."""
        self._start, self._idle, self.tick = None, 0.0, TICK

    def check(self, seconds: float) -> Breach | None:
        """Take a sample if one is due. `seconds` is the CPU time that the current call may use."""
        gap = time.monotonic() - self._sampled
        if gap < self.tick:
            return None
        members, before = self._members(), self.seconds
        self._sampled, self._samples = time.monotonic(), self._samples + 1
        self.seconds = max(before, sum(member.seconds for member in members))
        self.tick = min(_SLOWEST_TICK, max(TICK, seconds / 20), self.tick * 1.25)
        if self._start is None:
            self._start = self.seconds
        elif not any(map(is_running, members)):
            self._idle += max(0.0, min(gap, _LONGEST_GAP) - (self.seconds - before))
        return self._time_breach(self.seconds - self._start, seconds) or self._space_breach(members)

    def lap(self) -> float:
        """The exact CPU time since the last lap, so that every moment of the process is charged to some call."""
        # The kernel brings another process's clock up to date only when that process leaves its core.
        for _ in range(50):
            members = self.tree.alone()
            if not any(map(is_running, members)):
                break
            time.sleep(0.0001)
        now = exact_seconds(self._pid) or sum(member.seconds for member in members)
        lap, self._lap = max(0.0, now - self._lap), max(now, self._lap)
        return lap

    def disk_breach(self) -> Breach | None:
        if scratch.is_full(self._folder, self._disk):
            return Breach("output", f"It filled its {self._limits.disk_mb} MB of disk space.")
        return None

    def _time_breach(self, used: float, allowed: float) -> Breach | None:
        idle = 2 * allowed + 1 if self._limits.idle_seconds is None else self._limits.idle_seconds
        if used > allowed:
            return out_of_time(allowed)
        if self._idle > idle:
            return Breach("timeout", f"It slept or waited for more than {idle:g} s.")
        return None

    def _space_breach(self, members: list[Member]) -> Breach | None:
        if sum(member.memory for member in members) > self._memory:
            return Breach("memory", f"It needed more than {self._limits.memory_mb} MB of memory.")
        processes = self._limits.processes
        if len(members) > processes or sum(member.threads for member in members) > processes * _THREADS_PER_PROCESS:
            return too_many(processes)
        if self._samples % _SAMPLES_PER_DISK_COUNT or self._sampled < self._next_count:
            return None
        began = time.thread_time()
        breach = self.disk_breach()
        self._next_count = self._sampled + min(_LONGEST_PAUSE, _PAUSE_PER_COUNT * (time.thread_time() - began))
        return breach


def out_of_time(seconds: float) -> Breach:
    return Breach("timeout", f"It used more than {seconds:g} s of CPU time.")


def too_many(processes: int) -> Breach:
    return Breach("crash", f"It started too many processes or threads: the limit is {processes} processes.")


def flooded(limits: Limits) -> Breach:
    return Breach("output", f"It printed more than {limits.output_kb} KB.")


def signalled(number: int) -> Breach:
    if number == signal.SIGXFSZ:
        return Breach("output", "It wrote a file larger than the limit on disk space.")
    return Breach("crash", f"It was ended by signal {number} ({signal.strsignal(number)}).")
