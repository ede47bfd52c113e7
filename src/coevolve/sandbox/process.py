"""The engine's hold on one sandboxed process: its three pipes, and the news of its start and end."""

import os
import select
import signal
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress

from coevolve.core.errors import Outage
from coevolve.sandbox.frames import EXITED, NEWS, STARTED

_CHUNK = 1 << 16  # What a pipe holds.


class ServerLost(Outage):
    """The fork server ended before a process did."""


class Process:
    """`fork` is given the descriptors of the child's ends, and `lost` is called if the server falls silent.

    Leaving the `with` block ends the process and its tree.
    """

    def __init__(self, fork: Callable[[Sequence[int]], None], first_input: bytes, lost: Callable[[], None]) -> None:
        self._lost = lost
        self.pid = 0
        self.listener: int | None = None
        self.exit_code: int | None = None  # Negative for a signal.
        self.seconds = 0.0  # Set when it has ended.
        self.output, self.errors = bytearray(), bytearray()
        self._control, theirs = socket.socketpair()
        (source, self._input), (output, sink), (errors, error_sink) = os.pipe(), os.pipe(), os.pipe()
        self._buffers = {output: self.output, errors: self.errors}
        self._unsent = memoryview(b"")
        self._last = self._flowing = False
        for descriptor in (self._input, output, errors):
            os.set_blocking(descriptor, False)
        try:
            self.send(first_input)
            fork([theirs.fileno(), source, sink, error_sink])
        except BaseException:
            self._close()
            raise
        finally:
            theirs.close()
            for descriptor in (source, sink, error_sink):
                os.close(descriptor)

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.kill()
        finally:
            self._close()

    def await_start(self) -> None:
        """Returns once the process has confined itself. Until then, no failure is the code's fault."""
        while not self.pid:
            if self.exit_code is not None:
                raise ServerLost("A process of the sandbox ended before it began. Run `coevolve doctor`.")
            self.wait(1.0, eager=False)

    def send(self, data: bytes, *, last: bool = False) -> None:
        """Queue input. With `last`, the pipe is closed behind it."""
        self._unsent, self._last = memoryview(bytes(self._unsent) + data), last
        self._write()

    def wait(self, seconds: float, *, eager: bool) -> bool:
        """Move what the pipes will take, waiting at most this long. True if a held system call needs an answer.

        Unless `eager`, a trickle of output does not end the wait: waking for each small result costs more than it.
        """
        poll = select.poll()
        poll.register(self._control, select.POLLIN)
        if self._unsent:
            poll.register(self._input, select.POLLOUT)
        if self.listener is not None:
            poll.register(self.listener, select.POLLIN)
        for descriptor in self._buffers if eager or self._flowing else ():
            poll.register(descriptor, select.POLLIN)
        ready = dict(poll.poll(seconds * 1000))
        held = self.listener is not None and bool(ready.get(self.listener, 0) & select.POLLIN)
        if self._control.fileno() in ready:
            self._hear()
        self._write()
        while self._read() and self.exit_code is not None:
            pass
        return held

    def kill(self) -> None:
        """Returns once the process and all its descendants are gone."""
        with suppress(OSError):
            if self.exit_code is None:
                self._control.shutdown(socket.SHUT_WR)
        while self.exit_code is None:
            self._hear()

    def _hear(self) -> None:
        try:
            news, descriptors, _, _ = socket.recv_fds(self._control, NEWS.size, 1)
        except ConnectionError:
            news, descriptors = b"", []
        if len(news) < NEWS.size:
            self.exit_code = -signal.SIGKILL
            with suppress(OSError):
                if self.pid:  # It dies with the server, but what it started would not.
                    os.killpg(self.pid, signal.SIGKILL)
            self._lost()
            raise ServerLost("The sandbox's server ended unexpectedly. Is the machine out of memory?")
        kind, number, seconds = NEWS.unpack(news)
        if kind == STARTED:
            self.pid, self.listener = number, descriptors[0] if descriptors else None
        elif kind == EXITED:
            self.exit_code, self.seconds = os.waitstatus_to_exitcode(number), seconds
        else:
            self.exit_code = 1
            raise Outage(f"The sandbox could not start a process: {os.strerror(number)}. Run `coevolve doctor`.")

    def _write(self) -> None:
        try:
            if self._unsent:
                self._unsent = self._unsent[os.write(self._input, self._unsent[:_CHUNK]) :]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            self._unsent = memoryview(b"")
        if self._last and not self._unsent and self._input >= 0:
            os.close(self._input)
            self._input = -1

    def _read(self) -> bool:
        """True if a pipe was filling, so that more is likely."""
        self._flowing = False
        for descriptor, buffer in list(self._buffers.items()):
            try:
                data = os.read(descriptor, _CHUNK)
            except BlockingIOError:
                continue
            buffer += data
            self._flowing |= len(data) > _CHUNK // 4
            if not data:
                os.close(descriptor)
                del self._buffers[descriptor]
        return self._flowing

    def _close(self) -> None:
        self._control.close()
        for descriptor in (self._input, self.listener, *self._buffers):
            if descriptor is not None and descriptor >= 0:
                os.close(descriptor)
