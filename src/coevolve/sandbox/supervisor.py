"""The engine's answers to the system calls that a command's filter holds back."""

import errno
import fcntl
import os
import struct
from contextlib import suppress
from ctypes import c_int

from coevolve.sandbox import scratch, syscalls
from coevolve.sandbox.process_tree import ProcessTree

_RECEIVE, _SEND = 0xC0502100, 0xC0182101  # See seccomp_unotify(2).
_REQUEST_SIZE = 80
_CONTINUE = 1


class SyscallSupervisor:
    """Counts processes before they start, which no rlimit does for root, and stands in for `chmod +x`.

    Landlock does not govern a file's mode, so chmod cannot be let through, yet every linker needs it. The supervisor
    makes the scratch folder's files runnable instead, and so never has to trust a path.

    Where Landlock cannot keep signals inside the sandbox, it lets through those to the command's own processes.
    """

    def __init__(self, listener: int, tree: ProcessTree, folder: str, processes: int) -> None:
        self.listener = listener
        self.overrun = False
        self._tree, self._folder, self._limit = tree, folder, processes
        self._at_most = 1

    def answer(self) -> None:
        """Answer one held call. A process too many is left waiting, and sets `overrun`."""
        request = bytearray(_REQUEST_SIZE)
        with suppress(FileNotFoundError, InterruptedError):  # The caller was killed or signalled meanwhile.
            fcntl.ioctl(self.listener, _RECEIVE, request)
            ticket, caller, _, call, _, _, argument = struct.unpack_from("QIIiIQQ", request)
            if syscalls.changes_mode(call):
                scratch.make_runnable(self._folder)
                fcntl.ioctl(self.listener, _SEND, struct.pack("QqiI", ticket, 0, 0, 0))
            elif syscalls.sends_signal(call):
                fault = self._signal_fault(caller, c_int(argument).value)
                fcntl.ioctl(self.listener, _SEND, struct.pack("QqiI", ticket, 0, -fault, 0 if fault else _CONTINUE))
            elif self._has_room():
                fcntl.ioctl(self.listener, _SEND, struct.pack("QqiI", ticket, 0, 0, _CONTINUE))
            else:
                self.overrun = True

    def _signal_fault(self, caller: int, target: int) -> int:
        """0 where the target, a process or thread or minus a group, is wholly the command's own; else an errno."""
        if target in (0, -1):  # Everyone; or the caller's group, which it could change after this check.
            return errno.EPERM
        if os.path.exists(f"/proc/{target}/task/{caller}"):  # Itself, as runtimes do many times a second.
            return 0
        family = {member.pid for member in self._tree.family()}
        if target < 0:
            members = _group(-target)
            return errno.ESRCH if not members else 0 if members <= family else errno.EPERM
        if any(os.path.exists(f"/proc/{pid}/task/{target}") for pid in family):
            return 0
        return errno.EPERM if os.path.exists(f"/proc/{target}") else errno.ESRCH

    def _has_room(self) -> bool:
        if self._at_most >= self._limit:
            self._at_most = len(self._tree.family())
        self._at_most += 1
        return self._at_most <= self._limit


def _group(group: int) -> set[int]:
    members = set()
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with suppress(ProcessLookupError):
            if os.getpgid(pid) == group:
                members.add(pid)
    return members
