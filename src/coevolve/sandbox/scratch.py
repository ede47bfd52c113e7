"""Scratch folders. Untrusted code has written to them, so no link in one is ever followed."""

import os
import shutil
import stat
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from coevolve.core.errors import InputError

_ENTRY = 4096  # What an entry counts for at least, so that a flood of empty files meets the limit too.
_DEEPEST = 64


def fill(folder: str, files: Mapping[str, bytes]) -> int:
    """Write the files, and give the most that they and their folders count for."""
    for name, content in files.items():
        relative = PurePosixPath(name)
        if relative.is_absolute() or ".." in relative.parts or not relative.parts:
            raise InputError(f"The file {name!r} lies outside the task. Give a path beneath the task's folder.")
        path = Path(folder, relative)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        if content.startswith((b"#!", b"\x7fELF")):
            path.chmod(0o700)
    return sum(len(content) + _ENTRY * (name.count("/") + 1) for name, content in files.items())


def is_full(folder: str, limit: int) -> bool:
    """Whether it holds `limit` bytes or more, or folders nested too deep to count."""
    for path, _, _, status in _entries(folder):
        limit -= max(status.st_blocks * 512, _ENTRY)
        if limit <= 0 or path.count("/") >= _DEEPEST:
            return True
    return False


def collect(folder: str, patterns: Sequence[str], limit: int) -> dict[str, bytes] | None:
    """The regular files that match a pattern, or None if they hold more than `limit` bytes."""
    found = {}
    for path, parent, name, status in _entries(folder):
        if stat.S_ISREG(status.st_mode) and any(fnmatchcase(path, pattern) for pattern in patterns):
            limit -= status.st_size
            if limit < 0:
                return None
            with suppress(OSError), open(_open(parent, name), "rb") as file:
                found[path] = file.read(status.st_size)
    return dict(sorted(found.items()))


def make_runnable(folder: str) -> None:
    """Let the owner run every regular file."""
    for _, parent, name, status in _entries(folder):
        if stat.S_ISREG(status.st_mode) and not status.st_mode & stat.S_IXUSR:
            with suppress(OSError), open(_open(parent, name), "rb") as file:
                os.fchmod(file.fileno(), 0o700)


def remove(folder: str) -> None:
    with suppress(OSError, RecursionError):
        shutil.rmtree(folder)
    if os.path.lexists(folder):  # It holds folders that their owner may not enter, or thousands one inside another.
        import subprocess

        for command in (["chmod", "-R", "u+rwx", folder], ["rm", "-rf", folder]):
            subprocess.run(command, env={"PATH": os.defpath}, capture_output=True, check=False)


def _open(parent: int | None, name: str, flags: int = 0) -> int:
    return os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | flags, dir_fd=parent)


def _entries(name: str, parent: int | None = None, prefix: str = "") -> Iterator[tuple[str, int, str, os.stat_result]]:
    """Each entry's relative path, its folder's descriptor, its name and its status. Entries may vanish meanwhile."""
    try:
        folder = _open(parent, name, os.O_DIRECTORY)
    except OSError:
        return
    try:
        for entry in os.listdir(folder):
            with suppress(OSError):
                status = os.stat(entry, dir_fd=folder, follow_symlinks=False)
                yield prefix + entry, folder, entry, status
                if stat.S_ISDIR(status.st_mode) and prefix.count("/") < _DEEPEST:
                    yield from _entries(entry, folder, f"{prefix}{entry}/")
    finally:
        os.close(folder)
