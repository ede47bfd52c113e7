"""The engine's answers to the two kinds of system call that a command's filter holds back."""

import fcntl
import struct
from contextlib import suppress

from coevolve.sandbox import scratch, syscalls
from coevolve.sandbox.census import Census

_RECEIVE, _SEND = 0xC0502100, 0xC0182101  # See seccomp_unotify(2).
_REQUEST_SIZE = 80
_CONTINUE = 1


class Gate:
    """Counts processes before they start, which no rlimit does for root, and stands in for `chmod +x`.

    Landlock does not govern a file's mode, so chmod cannot be let through, yet every linker needs it. The gate makes
    the scratch folder's files runnable instead, and so never has to trust a path.
    """

    def __init__(self, listener: int, census: Census, folder: str, processes: int) -> None:
        self.listener = listener
        self.overrun = False
        self._census, self._folder, self._limit = census, folder, processes
        self._at_most = 1

    def answer(self) -> None:
        """Answer one held call. A process too many is left waiting, and sets `overrun`."""
        request = bytearray(_REQUEST_SIZE)
        with suppress(FileNotFoundError, InterruptedError):  # The caller was killed or signalled meanwhile.
            fcntl.ioctl(self.listener, _RECEIVE, request)
            ticket, _, _, call = struct.unpack_from("QIIi", request)
            if syscalls.changes_mode(call):
                scratch.make_runnable(self._folder)
                fcntl.ioctl(self.listener, _SEND, struct.pack("QqiI", ticket, 0, 0, 0))
            elif self._has_room():
                fcntl.ioctl(self.listener, _SEND, struct.pack("QqiI", ticket, 0, 0, _CONTINUE))
            else:
                self.overrun = True

    def _has_room(self) -> bool:
        if self._at_most >= self._limit:
            self._at_most = len(self._census.family())
        self._at_most += 1
        return self._at_most <= self._limit
