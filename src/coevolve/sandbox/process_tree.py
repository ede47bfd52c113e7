"""What a tree of processes is using, seen from outside it."""

import os
import sys
import time
from collections import namedtuple

_HAS_PROC = sys.platform == "linux"
_TICKS = os.sysconf("SC_CLK_TCK")
_PAGE = os.sysconf("SC_PAGE_SIZE")

# `seconds` is CPU time, with that of the children it has waited for. `memory` is resident bytes.
Member = namedtuple("Member", "pid parent state seconds memory threads")


class ProcessTree:
    """Finds the descendants of one process. It remembers who is not one, so a count reads few files."""

    def __init__(self, root: int) -> None:
        self._root = root
        self._strangers: set[int] = set()

    def alone(self) -> list[Member]:
        """The root, for a process that cannot have children. Empty once it is gone."""
        if not _HAS_PROC:
            return self.family()
        member = _read(self._root)
        return [member] if member else []

    def family(self) -> list[Member]:
        """The root and its descendants, parents first."""
        others = self._unknown()
        family = [others.pop(self._root)] if self._root in others else []
        children: dict[int, list[Member]] = {}
        for other in others.values():
            children.setdefault(other.parent, []).append(other)
        for member in family:
            family.extend(children.pop(member.pid, ()))
        # One whose parent ended during the count may yet be ours, so it is looked at again next time.
        for parent, members in children.items():
            if parent == 0 or parent in others or parent in self._strangers:
                self._strangers.update(member.pid for member in members)
        return family

    def _unknown(self) -> dict[int, Member]:
        if not _HAS_PROC:
            return {member.pid: member for member in _ask_ps()}
        pids = {int(name) for name in os.listdir("/proc") if name.isdigit()}
        self._strangers &= pids
        return {member.pid: member for member in map(_read, pids - self._strangers) if member}


def is_running(member: Member) -> bool:
    """Whether any of its threads is on a core or waiting for one."""
    if member.state == "R" or member.threads == 1:
        return bool(member.state == "R")
    try:
        threads = os.listdir(f"/proc/{member.pid}/task")
    except OSError:
        return False
    return any(_fields(f"/proc/{member.pid}/task/{thread}/stat")[:1] == [b"R"] for thread in threads)


def exact_seconds(pid: int) -> float | None:
    """The CPU time of all threads of a process to the nanosecond, where the system tells it."""
    if not _HAS_PROC:
        return None
    try:
        return time.clock_gettime((~pid << 3) | 2)  # The id that clock_getcpuclockid(3) gives.
    except OSError:
        return None


def _fields(path: str) -> list[bytes]:
    """Those after the command's name, which may itself hold spaces and brackets."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read(1024).rpartition(b")")[2].split()
    except OSError:
        return []


def _read(pid: int) -> Member | None:
    fields = _fields(f"/proc/{pid}/stat")
    if not fields:
        return None
    seconds = sum(map(int, fields[11:15])) / _TICKS
    return Member(pid, int(fields[1]), fields[0].decode(), seconds, int(fields[21]) * _PAGE, int(fields[17]))


def _ask_ps() -> list[Member]:
    import subprocess

    command = ["/bin/ps", "-A", "-o", "pid=,ppid=,state=,time=,rss="]
    members = []
    for line in subprocess.run(command, capture_output=True, text=True, check=False).stdout.splitlines():
        pid, parent, state, clock, memory = line.split()
        days, _, clock = clock.rpartition("-")
        seconds = sum(float(part) * 60**place for place, part in enumerate(reversed(clock.split(":"))))
        members.append(Member(int(pid), int(parent), state[0], seconds + int(days or 0) * 86400, int(memory) << 10, 1))
    return members
