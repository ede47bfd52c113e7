"""What the sandbox keeps on one machine: its fork servers, its scratch folders, and the mechanisms that work there."""

import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from coevolve.core.errors import Outage
from coevolve.core.execution import Isolation
from coevolve.sandbox import access, confine, scratch, syscalls
from coevolve.sandbox.forks import ForkServer, Kind
from coevolve.sandbox.frames import frame
from coevolve.sandbox.process import Process
from coevolve.sandbox.residents import Residents

_FULL = "Untrusted code has no network, reads only the interpreter, its packages and the task's files, and writes only \
to a scratch folder."
_NO_LANDLOCK = "Without Landlock, untrusted code can read and change your files, the anchor and keys on disk included. \
Landlock needs Linux 5.13 or later, with the module enabled."
_NO_SECCOMP = "Without seccomp, untrusted code can reach the network and other processes. Seccomp needs Linux and the \
libseccomp library (apt install libseccomp2)."


@dataclass(frozen=True, slots=True)
class Jail:
    """A scratch folder, and the Landlock rules that make it the only place to write."""

    folder: str
    ruleset: int | None

    def discard(self) -> None:
        if self.ruleset is not None:
            os.close(self.ruleset)
        scratch.remove(self.folder)


class Host:
    """Safe to use from many threads. Nothing is started or made before it is needed.

    `without` names mechanisms to do without, as a machine that lacks them would.
    """

    def __init__(self, hidden: Iterable[str | os.PathLike[str]] = (), without: Collection[str] = ()) -> None:
        self._hidden = [Path(path).resolve() for path in hidden]
        self._without = without
        self._lock = threading.RLock()
        self._home: str | None = None
        self._servers: dict[tuple[Kind, tuple[str, ...]], ForkServer] = {}
        self._spare: list[Jail] = []
        self._closed = False
        self.residents = Residents()

    @cached_property
    def isolation(self) -> Isolation:
        found = {"landlock": access.landlock_version() > 0, "seccomp": syscalls.has_seccomp()}
        held = [name for name, works in found.items() if works and name not in self._without]
        gaps = [text for name, text in (("landlock", _NO_LANDLOCK), ("seccomp", _NO_SECCOMP)) if name not in held]
        if not gaps:
            return Isolation("full", (*held, "rlimits"), _FULL)
        description = " ".join(["Limits on time, memory and output hold.", *gaps])
        return Isolation("partial" if held else "limits", (*held, "rlimits"), description)

    @contextmanager
    def jail(self, *, tools: Sequence[str] | None = None) -> Iterator[Jail]:
        """An empty jail. With `tools` it is for a command, which may read system programs and these paths too."""
        with self._lock:
            jail = self._spare.pop() if tools is None and self._spare else self._new_jail(tools)
        try:
            yield jail
        finally:
            # Making rules takes longer than a small execution, so a folder that stayed empty is used again.
            with self._lock:
                reusable = tools is None and not self._closed and _is_empty(jail.folder)
                if reusable:
                    self._spare.append(jail)
            if not reusable:
                jail.discard()

    def start(self, jail: Jail, plan: dict[str, Any], modules: tuple[str, ...], following: bytes) -> Process:
        """A process that confines itself by `plan` (see `child`), and then reads `following`."""
        trusted, command = plan["trusted"], "argv" in plan
        filtered = "seccomp" in self.isolation.mechanisms and not trusted
        ruleset = [] if trusted or jail.ruleset is None else [jail.ruleset]
        signals = bool(ruleset) and access.landlock_version() >= access.SCOPED_SIGNALS
        with self._lock:
            plan["filter"] = syscalls.filters(command=command, signals=signals) if filtered else None
            if command and ruleset and _can_own_shared_memory():
                plan["shared_memory"] = access.scratch_rights()
            server = self._server("trusted" if trusted else "script" if plan.get("warm") else "confined", modules)
        plan.update(folder=jail.folder, parent=command or not filtered)
        return Process(
            lambda ends: server.fork([*ends, *ruleset], parent=plan["parent"]),
            frame(plan) + following,
            lost=server.await_end,
        )

    def close(self) -> None:
        """End every process, and remove every folder. Work in progress raises Outage."""
        with self._lock:
            self._closed = True
            while self._servers:
                self._servers.popitem()[1].close()
            self.residents.trim(0)
            while self._spare:
                self._spare.pop().discard()
            if self._home:
                scratch.remove(self._home)

    def _folder(self) -> str:
        if self._closed:
            raise Outage("The sandbox has been closed.")
        if self._home is None or not os.path.isdir(self._home):
            self._home = os.path.realpath(tempfile.mkdtemp(prefix="coevolve-"))
        return self._home

    def _new_jail(self, tools: Sequence[str] | None) -> Jail:
        folder = tempfile.mkdtemp(prefix="", dir=self._folder())
        if "landlock" not in self.isolation.mechanisms:
            return Jail(folder, None)
        paths = [*access.readable(tools=tools is not None), *map(os.path.realpath, tools or ())]
        return Jail(folder, access.ruleset(folder, paths, [*self._hidden, Path(self._folder())]))

    def _server(self, kind: Kind, modules: tuple[str, ...]) -> ForkServer:
        server = self._servers.get((kind, modules))
        if server is None or not server.alive:
            if server:
                server.close()
            server = self._servers[kind, modules] = ForkServer(self._folder(), modules, kind)
        return server


def _is_empty(folder: str) -> bool:
    try:
        return not os.listdir(folder)
    except OSError:
        return False


@cache
def _can_own_shared_memory() -> bool:
    """Tried in a process of its own, since a step that fails halfway cannot be taken back."""
    trial = f"import runpy; runpy.run_path({confine.__file__!r})['own_shared_memory'](4096)"
    return subprocess.run([sys.executable, "-IS", "-c", trial], env={}, capture_output=True).returncode == 0
