"""The warm fork server: a clean process that forks one child for each request, and ends what the child leaves behind.

A request is nothing but descriptors. The child reads its source and arguments from the engine by itself, so the
server's memory, which every later child inherits, never holds an anchor, an answer or a key.
"""

import gc
import os
import select
import signal
import socket
import sys
from collections.abc import Container
from contextlib import suppress
from importlib import import_module

from coevolve.sandbox import child, confine, runner
from coevolve.sandbox.frames import EXITED, FAILED, NEWS
from coevolve.sandbox.process_tree import ProcessTree

_PATIENCE_MS = 500  # Between checks on the engine, whose end of the socket may live on in a process that it forked.


def serve(descriptor: int, home: str, modules: list[str]) -> None:
    """Serve until the engine hangs up or dies. Then end every child, and if the engine died, remove `home`."""
    engine = os.getppid()
    for name in modules:
        with suppress(ImportError):
            import_module(name)
    server = _Server(socket.socket(fileno=descriptor))
    runner.rehearse()
    gc.freeze()  # A collection in a child would touch, and so copy, every page of the server's.
    try:
        while os.getppid() == engine and server.step():
            pass
    finally:
        server.end_strays(spare=())
        if not server.dismissed:
            import_module("coevolve.sandbox.scratch").remove(home)


class _Server:
    def __init__(self, requests: socket.socket) -> None:
        self.dismissed = False
        self._requests = requests
        self._controls: dict[int, int] = {}  # By the child's process id.
        self._parents: set[int] = set()  # Children that may start processes of their own.
        self._tree = ProcessTree(os.getpid())
        self._mapped = confine.address_space()
        self._signals, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        confine.adopt_orphans()
        self._poll = select.poll()
        self._poll.register(requests, select.POLLIN)
        self._poll.register(self._signals, select.POLLIN)

    def step(self) -> bool:
        """Deal with one event. False once the engine has hung up."""
        for descriptor, _ in self._poll.poll(_PATIENCE_MS)[:1]:
            if descriptor == self._requests.fileno():
                return self._accept()
            if descriptor == self._signals:
                os.read(descriptor, 4096)
                self._reap()
            else:
                self._kill(descriptor)
        return True

    def end_strays(self, spare: Container[int]) -> None:
        """Kill the children that are not spared, and then theirs, which fall to this process in turn."""
        me = os.getpid()
        while strays := [m.pid for m in self._tree.family() if m.parent == me and m.pid not in spare]:
            reaped = False
            for pid in strays:
                _kill_group(pid)
            for pid in strays:
                with suppress(ChildProcessError):
                    reaped = bool(os.waitpid(pid, 0))
            if not reaped:  # Without /proc, the tree lists the `ps` that took it.
                return

    def _accept(self) -> bool:
        word, descriptors, _, _ = socket.recv_fds(self._requests, 1, 8)
        if not descriptors:
            self.dismissed = bool(word)
            return False
        control = descriptors[0]
        try:
            pid = os.fork()
        except OSError as error:
            _tell(control, FAILED, error.errno or 0)
        else:
            if pid == 0:
                child.main(descriptors, self._mapped)
            self._controls[pid] = descriptors.pop(0)
            self._poll.register(control, select.POLLIN)
            if word == b"P":
                self._parents.add(pid)
        for descriptor in descriptors:
            os.close(descriptor)
        return True

    def _kill(self, control: int) -> None:
        """The engine asks for this by closing its side. Only a parent can signal a process id without a race."""
        self._poll.unregister(control)
        for pid, descriptor in self._controls.items():
            if descriptor == control:
                _kill_group(pid)

    def _reap(self) -> None:
        while self._controls:
            pid, status, usage = os.wait4(-1, os.WNOHANG)
            if pid == 0:
                return
            control = self._controls.pop(pid, None)
            if control is None:
                continue
            if pid in self._parents:
                self._parents.remove(pid)
                if sys.platform != "linux":  # No orphan falls to this process there, so only the group is known.
                    _kill_group(pid)
                self.end_strays(spare=self._controls)
            _tell(control, EXITED, status, usage.ru_utime + usage.ru_stime)
            with suppress(KeyError):
                self._poll.unregister(control)
            os.close(control)


def _kill_group(pid: int) -> None:
    for kill in (os.killpg, os.kill):
        with suppress(ProcessLookupError, PermissionError):
            kill(pid, signal.SIGKILL)


def _tell(control: int, kind: int, number: int, seconds: float = 0.0) -> None:
    with suppress(OSError):
        os.write(control, NEWS.pack(kind, number, seconds))
