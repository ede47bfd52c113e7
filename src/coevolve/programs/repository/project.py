"""A snapshot of a repository, held in memory, and the commands that run in a copy of it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from importlib.util import decode_source
from pathlib import Path, PurePosixPath

from coevolve.core.errors import InputError
from coevolve.core.execution import Command, Limits
from coevolve.programs.repository import git
from coevolve.programs.repository.interpreter import Interpreter
from coevolve.programs.repository.layout import Layout, is_under

GUESTS = Path(__file__).parent / "guests"
_GUEST_ROOT = ".coevolve"  # Hidden, so that pytest collects nothing from it.


@dataclass(frozen=True)
class Project:
    """`files` are by path from `root`. Those that git ignores, but the package may need, are also in `ignored`.
    `tests` are the files, folders or node ids that the user named."""

    root: Path
    python: Interpreter
    files: Mapping[str, bytes] = field(repr=False)
    tests: tuple[str, ...] = ()
    ignored: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    revision: str = "the working tree"

    @classmethod
    def open(cls, repo: Path | None = None, python: Path | None = None, tests: Sequence[str | Path] = ()) -> "Project":
        """The working tree of the repository around `repo`. Raises InputError."""
        root = git.find_root(repo or Path())
        interpreter = Interpreter.find(python, root)
        files = git.working_files(root)
        named = tuple(_test_path(root, str(each), files) for each in tests)
        layout = Layout.of(files, named)
        beside = ("*.so", "*.egg-info/*", "_version.py")
        patterns = [str(PurePosixPath(folder, name)) for folder in layout.roots for name in beside]
        ignored = git.ignored_files(root, [*patterns, *(f"{folder}/**" for folder in layout.folders)])
        return cls(root, interpreter, ignored | files, named, ignored)

    def at(self, revision: str) -> "Project":
        """Ignored files stay as they are on disk, since no commit has them."""
        committed = git.committed_files(self.root, git.commit_of(self.root, revision))
        tests = tuple(each for each in self.tests if any(is_under(path, each.partition("::")[0]) for path in committed))
        return replace(self, files={**self.ignored, **committed}, tests=tests, revision=revision)

    def with_files(self, files: Mapping[str, bytes]) -> "Project":
        return replace(self, files={**self.files, **files})

    @cached_property
    def layout(self) -> Layout:
        return Layout.of(self.files, self.tests)

    def text(self, path: str) -> str:
        """A Python file as Python reads it. One that is missing is empty."""
        content = self.files.get(path, b"")
        try:
            return decode_source(content)
        except (SyntaxError, UnicodeDecodeError):
            return content.decode(errors="replace")

    def command(
        self,
        arguments: Sequence[str],
        *,
        files: Mapping[str, bytes] | None = None,
        collect: Sequence[str] = (),
        seconds: float = 60.0,
        hash_seed: int = 0,
    ) -> Command:
        """`python *arguments`, at the root of a fresh copy that also holds `files`, and that is what gets imported.
        The modules of `guests/` are there as the package `_coevolve`."""
        environment = {
            "PYTHONPATH": os.pathsep.join([_GUEST_ROOT, *(root or "." for root in self.layout.roots)]),
            "PYTHONHASHSEED": str(hash_seed),
            "PYTHONUSERBASE": self.python.user_base,
            "COEVOLVE_PACKAGES": " ".join(self.layout.packages),
        }
        return Command(
            [self.python.path, *arguments],
            {**self.files, **_guests(), **(files or {})},
            Limits(seconds, memory_mb=2048, output_kb=16 << 10, value_kb=64 << 10, disk_mb=512, processes=128),
            environment=environment,
            readable=self.python.readable,
            collect=collect,
        )


@cache
def _guests() -> dict[str, bytes]:
    files = {f"{_GUEST_ROOT}/_coevolve/{path.name}": path.read_bytes() for path in GUESTS.glob("*.py")}
    return files | {f"{_GUEST_ROOT}/sitecustomize.py": b"from _coevolve.importing import prefer_copy\nprefer_copy()\n"}


def _test_path(root: Path, given: str, files: Mapping[str, bytes]) -> str:
    """Relative to the repository, or else to the working folder."""
    name, separator, test = given.partition("::")
    for place in (root / name, Path(name)):
        path = Path(os.path.relpath(place.resolve(), root.resolve())).as_posix()
        if any(is_under(each, path) for each in files):
            return path + separator + test
    raise InputError(f"{root} has no tests at {given}. Give --tests a file or folder of the repository.")
