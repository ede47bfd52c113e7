"""One worker process, from both ends: it runs trusted functions, and can be ended at any moment."""

import os
import pickle
import signal
import socket
import subprocess
import sys
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import cloudpickle

from coevolve.core.errors import Outage
from coevolve.core.workers import WorkerDied

# A second death rules out a passing cause, such as the kernel reclaiming memory for another program.
TRIES = 2
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
START = f"import sys; sys.path[:] = sys.argv[3:]; from {__name__} import serve; serve(*map(int, sys.argv[1:3]))"


class Child:
    """Starts on its first call, and again after a death. It takes one call at a time; `end` and `asleep` may be
    used from another thread."""

    def __init__(self, *, folder: Path | None = None) -> None:
        self._folder = folder
        self._process: subprocess.Popen[bytes] | None = None
        self._channel: Connection | None = None
        self._lifeline: socket.socket | None = None
        self._loaded: set[str] = set()
        self._ended = False

    def call(self, name: str, function: bytes, args: bytes, timeout: float | None) -> Any:
        """`function` and `args` are pickles. A function is sent once for its `name`, and loading it is not timed."""
        for _ in range(TRIES):
            try:
                if name not in self._loaded:
                    self._exchange((name, function, None), None)
                    self._loaded.add(name)
                return self._exchange((name, None, args), timeout)
            except _Gone:
                code = self.stop()
        cause = f"was ended by {_signal_name(-code)}" if code < 0 else f"exited with status {code}"
        raise WorkerDied(f"The process {cause}.")

    def _exchange(self, request: tuple[str, bytes | None, bytes | None], timeout: float | None) -> Any:
        channel = self._channel or self._start()
        try:
            channel.send(request)
            answer = channel.recv_bytes() if channel.poll(timeout) else None
        except (EOFError, OSError):
            raise _Gone from None
        if answer is None:
            self.stop()
            raise TimeoutError(f"The call was still running after {timeout:g} seconds.")
        value, error = pickle.loads(answer)
        if error is not None:
            raise error
        return value

    def _start(self) -> Connection:
        if self._ended:
            raise Outage("The workers were closed.")
        ours, theirs = socket.socketpair()
        self._lifeline, watched = socket.socketpair()
        descriptors = [theirs.fileno(), watched.fileno()]
        path = [str(self._folder), *sys.path] if self._folder else sys.path
        with theirs, watched:
            try:
                self._process = subprocess.Popen(
                    [sys.executable, "-B", "-c", START, *map(str, descriptors), *path],
                    cwd=self._folder,
                    # There is a worker for each core, so threads within one would only get in each other's way.
                    env=dict.fromkeys(THREAD_VARIABLES, "1") | dict(os.environ),
                    stdin=subprocess.DEVNULL,
                    stdout=2,
                    pass_fds=descriptors,
                    start_new_session=True,
                )
            except OSError as error:
                ours.close()
                raise Outage(f"A worker process could not be started: {error.strerror}.") from error
        self._channel = Connection(ours.detach())
        if self._ended:
            self.end()
        return self._channel

    @property
    def asleep(self) -> bool:
        """Whether it is waiting, on a server say, rather than computing. True where the system does not tell."""
        if (process := self._process) is None:
            return False
        try:
            return Path(f"/proc/{process.pid}/stat").read_bytes().rpartition(b")")[2].split()[0] == b"S"
        except (OSError, IndexError):
            return True

    def end(self) -> None:
        """Kill it for good, with whatever it started. A call in progress then raises."""
        self._ended = True
        self._kill()

    def _kill(self) -> None:
        if (process := self._process) and process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)

    def stop(self) -> int:
        """Kill and reap the process, and give its exit status. The next call starts another."""
        self._kill()
        code = self._process.wait() if self._process else 0
        for line in (self._channel, self._lifeline):
            if line:
                line.close()
        self._process, self._channel, self._loaded = None, None, set()
        return code


def _signal_name(number: int) -> str:
    """Real-time signals have no names."""
    return {each.value: each.name for each in signal.Signals}.get(number, f"signal {number}")


class _Gone(Exception):
    """The process closed its channel."""


def serve(descriptor: int, lifeline: int) -> None:
    """The child's whole life."""
    os.set_inheritable(descriptor, False)
    _die_with(lifeline, descriptor)
    channel = Connection(descriptor)
    # A fork that kept the channel open would hide this process's death, and one that wrote to it would answer twice.
    os.register_at_fork(after_in_child=channel.close)
    functions: dict[str, Callable[..., Any]] = {}
    worker = os.getpid()
    with suppress(EOFError, OSError):
        while True:
            answer = _answer(functions, *channel.recv())
            if os.getpid() != worker:
                os._exit(0)
            channel.send_bytes(answer)
    os.killpg(0, signal.SIGKILL)


def _answer(functions: dict[str, Callable[..., Any]], name: str, function: bytes | None, args: bytes) -> bytes:
    value = None
    try:
        if function is not None:
            functions[name] = pickle.loads(function)
        else:
            arguments: Sequence[Any] = pickle.loads(args)
            value = functions[name](*arguments)
        return bytes(cloudpickle.dumps((value, None)))
    except Exception as error:
        story = traceback.format_exc()
        error.add_note(f"In a worker process:\n{story}")
        try:
            pickle.loads(answer := bytes(cloudpickle.dumps((None, error))))
        except Exception:
            return pickle.dumps((None, RuntimeError(story)))
        return answer
    finally:
        sys.stdout.flush()


def _die_with(lifeline: int, channel: int) -> None:
    """End this process, and whatever it started, once the other end of the lifeline closes with the parent.

    The watcher is a process of its own, because a thread cannot run while compiled code holds the interpreter.
    """
    if os.fork() == 0:
        os.close(channel)
        os.read(lifeline, 1)
        os.killpg(0, signal.SIGKILL)
    os.close(lifeline)
