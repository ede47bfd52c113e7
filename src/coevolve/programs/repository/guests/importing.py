"""Making the copy the package that is imported, and proving it."""

from __future__ import annotations

import importlib
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

ROOT = os.path.realpath(os.path.join(os.path.dirname(__file__), "..", ".."))
PACKAGES = frozenset(os.environ.get("COEVOLVE_PACKAGES", "").split())


class CopyFinder:
    """Goes before the import hooks of editable installs, which lead to the user's own tree."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, path, target) if name.partition(".")[0] in PACKAGES else None


def prefer_copy() -> None:
    """Python calls this as it starts. The path is made absolute, so that it holds in a test's subprocess too."""
    folders = [os.path.join(ROOT, each) for each in os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    os.environ["PYTHONPATH"] = os.pathsep.join(folders)
    sys.meta_path.insert(0, CopyFinder)
    for name in [name for name in sys.modules if name.partition(".")[0] in PACKAGES]:
        del sys.modules[name]


def import_copy(name: str, path: str) -> str:
    """Why the module at `path` cannot be imported from the copy, or ""."""
    try:
        found = getattr(importlib.import_module(name), "__file__", None) or "nowhere"
    except BaseException as error:
        return f"{type(error).__name__}: {error}".replace(ROOT + os.sep, "")
    if os.path.realpath(found) != os.path.join(ROOT, path):
        return f"Python takes it from {found}, and not from {path}"
    return ""


def relative(filename: str) -> str:
    """The path of a file within the copy, or ""."""
    path = os.path.normpath(filename)
    return path[len(ROOT) + 1 :] if path.startswith(ROOT + os.sep) else ""
