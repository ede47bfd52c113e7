"""The project's own Python, in which coevolve need not be installed."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from coevolve.core.errors import InputError

OLDEST = (3, 9)
_PROBE = """
import importlib.util, json, site, sys
print(json.dumps({
    "version": sys.version_info[:2], "executable": sys.executable, "prefixes": [sys.prefix, sys.base_prefix],
    "paths": [path for path in sys.path if path], "pytest": bool(importlib.util.find_spec("pytest")),
    "user": site.getuserbase(),
}))
"""


@dataclass(frozen=True, slots=True)
class Interpreter:
    """`readable` is what the sandbox must let it read. `user_base` is where `pip install --user` puts packages."""

    path: str
    readable: tuple[str, ...]
    user_base: str

    @classmethod
    def find(cls, given: Path | None, root: Path) -> "Interpreter":
        """By default that of the active environment. The repository at `root` stays unreadable, even if it is
        installed as editable."""
        path = _located(given)
        try:
            done = subprocess.run([path, "-EBc", _PROBE], cwd="/", input=b"", capture_output=True, timeout=60)
            facts = json.loads(done.stdout.splitlines()[-1])
        except (OSError, ValueError, IndexError, subprocess.TimeoutExpired):
            raise InputError(f"{path} is not a working Python. Give --python the project's interpreter.") from None
        if tuple(facts["version"]) < OLDEST:
            raise InputError(f"{path} is older than Python 3.9. Give --python a newer one.")
        if not facts["pytest"]:
            raise InputError(
                f"{path} has no pytest, which runs unittest tests too. Install it with `{path} -m pip install pytest`, "
                "or give --python the project's interpreter."
            )
        parts = ("bin", "lib", "lib64", "pyvenv.cfg")
        own = [os.path.join(prefix, part) for prefix in facts["prefixes"] for part in parts]
        packages = [each for each in facts["paths"] if not _overlaps(Path(each).resolve(), root.resolve())]
        executable = facts["executable"]
        folder = os.path.dirname(executable)
        return cls(executable, (folder, os.path.realpath(executable), *own, *packages), facts["user"])


def _located(given: Path | None) -> str:
    if given is None:
        active = os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX")
        given = Path(active or sys.executable)
    if given.is_dir():
        given = given / "bin" / "python"
    found = str(given) if given.is_file() else shutil.which(given)
    if found is None:
        raise InputError(f"There is no interpreter {given}. Give --python the project's, such as .venv/bin/python.")
    return os.path.abspath(found)


def _overlaps(folder: Path, root: Path) -> bool:
    return folder.is_relative_to(root) or root.is_relative_to(folder)
