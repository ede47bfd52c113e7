"""Starting fork servers, and choosing the one whose loaded modules suit an execution."""

import os
import re
import socket
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, TypeAlias

from coevolve.core.execution import Execution
from coevolve.sandbox import access
from coevolve.sandbox.process import ServerLost

Kind: TypeAlias = Literal["confined", "trusted", "script"]
"""What a server's forks run: an untrusted execution or any command; a trusted execution; or a warm command."""

ENVIRONMENT = {
    "LC_ALL": "C.UTF-8",
    "PYTHONHASHSEED": "0",  # The order of a set of strings must repeat.
    "PYTHONDONTWRITEBYTECODE": "1",
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"),
}

# A fork costs time for each page of the server, and an import costs far more, so there is a server for each weight.
_LIGHT = ("bisect", "copy", "functools", "heapq", "operator", "string", "typing")
_STANDARD = ("dataclasses", "datetime", "decimal", "fractions", "hashlib", "inspect", "statistics", "traceback")
_NUMPY = (*_STANDARD, "numpy", "numpy.fft", "numpy.random")
_SCIPY = (*_NUMPY, "scipy.linalg", "scipy.optimize", "scipy.sparse", "scipy.spatial", "scipy.special")
_SCRIPT = ("importlib.util", "json", "pkgutil", "runpy", "traceback")
_DYING_SECONDS = 5
_IMPORTS = re.compile(r"(?:import|from) ([\w., ]+)")
_ARRAY = re.compile(r'\{"(?:array|scalar|objects)":')

# The package is found by its path, without running its `__init__`, so that nothing of the engine is loaded.
_BOOT = """\
import site, sys, types
package = sys.modules["coevolve"] = types.ModuleType("coevolve")
package.__path__, sys.path[:] = [{package!r}], {path!r}
site.setquit()
sys.dont_write_bytecode = False
from coevolve.sandbox.server import serve
sys.dont_write_bytecode = True
serve({descriptor}, {home!r}, {modules!r})
"""


def modules_for(execution: Execution, arguments: Sequence[str]) -> tuple[str, ...]:
    """What to have loaded. A wrong guess costs only time: the code can import anything by itself."""
    return _modules([execution.source, execution.driver], execution.files, arguments)


def modules_for_script(files: Mapping[str, bytes]) -> tuple[str, ...]:
    return (*_SCRIPT, *_modules([], files, ()))


def _modules(sources: list[str], files: Mapping[str, bytes], arguments: Sequence[str]) -> tuple[str, ...]:
    sources += [content.decode(errors="replace") for name, content in files.items() if name.endswith(".py")]
    names = set(re.findall(r"\w+", " ".join(found for source in sources for found in _IMPORTS.findall(source))))
    if "scipy" in names:
        return _SCIPY
    if "numpy" in names or any(map(_ARRAY.search, arguments)):
        return _NUMPY
    return () if names.isdisjoint(_STANDARD) else _STANDARD


class ForkServer:
    """One server process. For trusted code it sees all that the engine can import."""

    def __init__(self, home: str, modules: Sequence[str], kind: Kind) -> None:
        trusted = kind == "trusted"
        self._lock = threading.Lock()
        self._socket, theirs = socket.socketpair()
        boot = _BOOT.format(
            package=str(Path(__file__).parent.parent),
            path=[os.path.abspath(entry) for entry in sys.path] if trusted else access.package_paths(),
            descriptor=theirs.fileno(),
            home=home,
            modules=[*_LIGHT, *modules],
        )
        needed = {name: os.environ[name] for name in ("LD_LIBRARY_PATH", *["PATH"] * trusted) if name in os.environ}
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-S" if kind == "confined" else "-s", "-P", "-c", boot],
                env={**ENVIRONMENT, **needed},
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C is for the engine, which then ends the server in order.
            )

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def fork(self, descriptors: Sequence[int], *, parent: bool) -> None:
        """Ask for a child. `parent` says that it may start processes, which the server must then look for."""
        try:
            with self._lock:
                socket.send_fds(self._socket, [b"P" if parent else b"C"], descriptors)
        except OSError as error:
            self.await_end()
            raise ServerLost(f"The sandbox's server cannot be reached: {error.strerror}.") from error

    def await_end(self) -> None:
        """A dying server closes its sockets before `alive` turns false. A retry must not find it in between."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_DYING_SECONDS)

    def close(self) -> None:
        """Returns once the server and all its descendants are gone."""
        with self._lock, self._socket, suppress(OSError):
            self._socket.send(b"Q")
        self._process.wait()
