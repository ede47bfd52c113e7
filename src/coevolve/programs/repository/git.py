"""Reading a repository with git. No command here writes to its tree or its index."""

import os
import posixpath
import subprocess
from pathlib import Path

from coevolve.core.errors import InputError

LARGEST_FILE = 64 << 20  # A data set or a model is left out of the copies.
_LINK, _SUBMODULE = b"120000", b"160000"


def find_root(folder: Path) -> Path:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give --repo the folder of a git repository.")
    done = _git(folder, "rev-parse", "--show-toplevel")
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip().partition("\n")[0].removeprefix("fatal: ")
        raise InputError(f"{folder.resolve()} is not in a git repository ({reason}). Name one with --repo.")
    return Path(os.fsdecode(done.stdout.rstrip(b"\n")))


def commit_of(root: Path, revision: str) -> str:
    done = _git(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    if done.returncode:
        raise InputError(
            f"{root} has no revision {revision}. Give a branch, tag or commit; a shallow clone may need `git fetch`."
        )
    return done.stdout.decode().strip()


def working_files(root: Path) -> dict[str, bytes]:
    """Tracked files, and new ones that are not ignored, as they are on disk."""
    tracked = _listed(root, "--cached", "--recurse-submodules")
    new = _listed(root, "--others", "--exclude-standard")
    environments = tuple(path.removesuffix("pyvenv.cfg") for path in new if path.endswith("/pyvenv.cfg"))
    return _read(root, [*tracked, *(path for path in new if not path.startswith(environments))])


def ignored_files(root: Path, patterns: list[str]) -> dict[str, bytes]:
    """The ignored files that match a glob pattern, without compiled Python."""
    specs = [f":(glob){pattern}" for pattern in patterns]
    paths = _listed(root, "--others", "--ignored", "--exclude-standard", "--", *specs)
    return _read(root, [path for path in paths if "__pycache__" not in path and not path.endswith(".pyc")])


def committed_files(root: Path, commit: str) -> dict[str, bytes]:
    """A link stands for the file that it names, and a submodule is as it is on disk."""
    listing = _output(root, "ls-tree", "-r", "-z", "--long", commit).split(b"\0")[:-1]
    entries = {os.fsdecode(path): fields.split() for fields, _, path in (each.partition(b"\t") for each in listing)}
    blobs = {
        path: name
        for path, (mode, _, name, size) in entries.items()
        if mode != _SUBMODULE and size.isdigit() and int(size) <= LARGEST_FILE
    }
    files = dict(zip(blobs, _contents(root, list(blobs.values())), strict=True))
    for path, (mode, *_) in entries.items():
        if mode == _LINK and path in files:
            target = posixpath.normpath(posixpath.join(posixpath.dirname(path), os.fsdecode(files.pop(path))))
            if target in files:
                files[path] = files[target]
        elif mode == _SUBMODULE:
            files |= _read(root, _listed(root, "--cached", "--recurse-submodules", "--", f":(literal){path}"))
    return files


def _contents(root: Path, names: list[bytes]) -> list[bytes]:
    stream, contents, at = _output(root, "cat-file", "--batch", given=b"".join(n + b"\n" for n in names)), [], 0
    for _ in names:
        start = stream.index(b"\n", at) + 1
        size = int(stream[at:start].split()[2])
        contents.append(stream[start : start + size])
        at = start + size + 1
    return contents


def _read(root: Path, paths: list[str]) -> dict[str, bytes]:
    """A link that leads out of the repository is left out, since the sandbox could then read what it names."""
    files, inside = {}, os.path.realpath(root) + os.sep
    for path in paths:
        real = Path(os.path.realpath(root / path))
        if str(real).startswith(inside) and real.is_file() and real.stat().st_size <= LARGEST_FILE:
            try:
                files[path] = real.read_bytes()
            except OSError as error:
                raise InputError(f"{root / path} cannot be read: {error.strerror}. Check its rights.") from None
    return files


def _listed(root: Path, *options: str) -> list[str]:
    return [os.fsdecode(path) for path in _output(root, "ls-files", "-z", *options).split(b"\0")[:-1]]


def _output(root: Path, *arguments: str, given: bytes = b"") -> bytes:
    done = _git(root, *arguments, given=given)
    if done.returncode:
        raise InputError(f"git cannot read {root}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def _git(folder: Path, *arguments: str, given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    command = ["git", "--no-optional-locks", "-C", str(folder), *arguments]
    try:
        return subprocess.run(command, input=given, capture_output=True, check=False)
    except FileNotFoundError:
        raise InputError("git is not installed, or not on PATH. Install it.") from None
