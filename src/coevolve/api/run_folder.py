"""The run folder: where it is, and the files beside run.db."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path

from coevolve.core.atomic import replacing
from coevolve.core.errors import InputError
from coevolve.store import database
from coevolve.store.journal import Journal

BEST, REPORT, LOG = "best", "report.html", "run.log"


def fresh_folder(name: str) -> Path:
    """A folder under ./runs that no run has used. It is made here, so that two runs started at once get two."""
    stem = f"{name or 'task'}-{datetime.now():%Y%m%d-%H%M%S}"
    for number in count(1):
        folder = Path("runs", stem if number == 1 else f"{stem}-{number}")
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            if folder.parent.is_dir():
                continue
        except OSError:
            pass  # Opening the journal says what is wrong.
        return folder
    raise AssertionError


@contextmanager
def occupied(folder: Path) -> Iterator[Journal]:
    """The folder's journal. A run that is refused before it has done anything leaves nothing behind."""
    fresh = not os.path.exists(folder / database.FILE_NAME)
    if fresh and (taken := [name for name in (BEST, REPORT, LOG) if os.path.lexists(folder / name)]):
        raise InputError(
            f"{folder} holds no run, yet has a {taken[0]} that a run would replace. Choose another folder."
        )
    journal = Journal(folder)
    try:
        yield journal
    except InputError:
        if fresh and journal.is_empty():
            for name in (LOG, database.FILE_NAME, f"{database.FILE_NAME}-wal", f"{database.FILE_NAME}-shm", ".lock"):
                (folder / name).unlink(missing_ok=True)
            with suppress(OSError):
                folder.rmdir()
        raise
    finally:
        journal.close()


def write_best(folder: Path, files: Mapping[str, str], *, previous: Mapping[str, str]) -> None:
    """Each file is replaced in one step. Of the others, only those that an earlier ending wrote are removed."""
    for name, text in files.items():
        write_atomically(folder / BEST / name, text)
    for name in previous.keys() - files.keys():
        (folder / BEST / name).unlink(missing_ok=True)
    shutil.rmtree(folder / BEST / "__pycache__", ignore_errors=True)


def write_atomically(path: Path, text: str) -> None:
    try:
        with replacing(path) as draft:
            draft.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")
    except OSError as error:
        raise database.cannot_write(path, error.strerror) from error
