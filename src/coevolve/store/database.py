"""Opening run.db: its format, its lock, and what its faults mean to a user."""

import errno
import fcntl
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.resources import files
from pathlib import Path
from typing import IO

from coevolve.core.errors import InputError, Outage
from coevolve.store import integrity, migrations

FILE_NAME = "run.db"
FORMAT = 2
APPLICATION_ID = int.from_bytes(b"cevR")
DISK_FAULTS = {sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN}
DAMAGE = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB}


def lock(folder: Path) -> IO[bytes]:
    """Make the folder and hold it until the returned file is closed, or the process ends in any way."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        held = (folder / ".lock").open("ab")
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise cannot_write(folder, error.strerror) from error
        raise InputError(
            f"{folder} cannot hold a run: {error.strerror}. Choose a folder that you can write."
        ) from error
    try:
        fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        held.close()
        raise InputError(f"{folder} is in use by another run. Wait for it to end, or choose another folder.") from None
    return held


def open_to_write(path: Path) -> sqlite3.Connection:
    """Open or create the database. One that is newer, damaged or not ours is refused before anything is written."""
    with explained(path):
        fresh = not path.exists()
        if not fresh:
            with closing(_read_only(path)) as probe:
                fresh = _is_blank(probe)
                if not fresh:
                    _check_format(probe, path)
                    if (found := probe.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                        raise _damaged(path, " ".join(found.split()))
                    check_content(probe, path)
        db = sqlite3.connect(path, isolation_level=None, timeout=30)
        db.execute("PRAGMA journal_mode = WAL")
        # In WAL mode NORMAL survives a killed process whole, and a power cut with only the last moments missing.
        db.execute("PRAGMA synchronous = NORMAL")
        if fresh:
            schema = files(__package__).joinpath("schema.sql").read_text(encoding="utf-8")
            marks = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT};"
            db.executescript(f"BEGIN; {schema} {marks} COMMIT;")
        integrity.unseal(db)
        if db.execute("PRAGMA user_version").fetchone()[0] == 1:
            with db:
                db.execute("BEGIN IMMEDIATE")
                migrations.to_format_2(db)
                db.execute("PRAGMA user_version = 2")
        return db


def open_to_read(path: Path) -> sqlite3.Connection:
    if not path.is_file():
        raise InputError(f"{path.parent} holds no {FILE_NAME}. Give the folder that a run wrote with --out.")
    with explained(path):
        db = _read_only(path)
        try:
            _check_format(db, path)
        except BaseException:
            db.close()
            raise
        return db


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn a fault of the disk into a resumable stop, and damage into a refusal. Any other error is a bug."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in DISK_FAULTS:
            raise cannot_write(path, str(error)) from error
        if code == sqlite3.SQLITE_BUSY:
            raise Outage(f"{path} is locked by another program. Close that program, then run again.") from error
        if code in DAMAGE or str(error).startswith("Could not decode to UTF-8"):
            raise _damaged(path, str(error)) from error
        raise


def check_content(db: sqlite3.Connection, path: Path) -> None:
    """Raises InputError if the JSON in the database is damaged, which SQLite's own checks do not see."""
    with explained(path):
        if fault := integrity.fault(db):
            raise _damaged(path, fault)


def cannot_write(path: Path, reason: str | None) -> Outage:
    return Outage(f"{path} cannot be written: {reason}. Free some space or mend the disk, then run again.")


def _read_only(path: Path) -> sqlite3.Connection:
    address = f"{path.resolve().as_uri()}?mode=ro"
    db = sqlite3.connect(address, uri=True, isolation_level=None, timeout=30)
    try:
        db.execute("PRAGMA schema_version")
    except sqlite3.DatabaseError as error:
        db.close()
        # A reader of a WAL file makes side files, which a read-only folder forbids. With no log, the file is whole.
        if error.sqlite_errorcode & 0xFF not in DISK_FAULTS or Path(f"{path}-wal").exists():
            raise
        return sqlite3.connect(f"{address}&immutable=1", uri=True, isolation_level=None)
    return db


def _is_blank(db: sqlite3.Connection) -> bool:
    """True of a file whose run was killed before the schema was committed."""
    return bool(db.execute("SELECT count(*) = 0 FROM sqlite_master").fetchone()[0])


def _check_format(db: sqlite3.Connection, path: Path) -> None:
    if db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise InputError(f"{path} is not a coevolve run database. It was left as it is. Choose another folder.")
    if (version := db.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
        raise InputError(
            f"{path} has format {version}, newer than the format {FORMAT} that this coevolve reads. "
            "It was left as it is. Upgrade coevolve."
        )


def _damaged(path: Path, reason: str) -> InputError:
    return InputError(
        f"{path} is damaged: {reason}. It was left as it is. Restore it from a copy, or choose another folder."
    )
