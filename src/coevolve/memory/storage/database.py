"""Opening a memory's file: its format, and what its faults mean to a user."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

from coevolve.core.errors import InputError, Outage
from coevolve.memory.storage.migration import from_format_1

FORMAT = 2
APPLICATION_ID = int.from_bytes(b"cevM")
WAIT_SECONDS = 60
AMONG = "IN (SELECT value FROM json_each(?))"


def connect(path: Path | None) -> sqlite3.Connection:
    """Open, create or upgrade the file. One that is newer or not a memory is refused before anything is written.

    The rollback journal, unlike a write-ahead log, leaves a memory as one file that can be copied.
    """
    db = sqlite3.connect(path or ":memory:", isolation_level=None, timeout=WAIT_SECONDS, check_same_thread=False)
    try:
        db.execute("PRAGMA foreign_keys = ON")
        db.execute("PRAGMA secure_delete = ON")
        if _is_blank(db):
            _create(db)
        if db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
            raise InputError(f"{path} is a database, but not a memory. It was left as it is. Choose another file.")
        if (version := db.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
            raise InputError(
                f"{path} has format {version}, newer than the format {FORMAT} that this coevolve reads. "
                "It was left as it is. Upgrade coevolve."
            )
        if version < FORMAT:
            db = _upgraded(db)
    except BaseException:
        db.close()
        raise
    return db


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    """All of it is on the disk at the end, or none of it."""
    with db:
        db.execute("BEGIN IMMEDIATE")
        yield


@contextmanager
def explained(path: Path | None) -> Iterator[None]:
    """Say what a fault of the file means. Any other error is a bug."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        match getattr(error, "sqlite_errorcode", 0) & 0xFF:
            case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                raise Outage(f"{path} cannot be written: {error}. Free some space, then try again.") from error
            case sqlite3.SQLITE_BUSY:
                raise Outage(f"{path} is locked by another program. Wait for it, then try again.") from error
            case code if code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY) or "readonly" in str(error):
                raise InputError(f"{path}: {error}. Name a file that you can write, in a folder that exists.") from None
            case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
                raise InputError(
                    f"{path} is damaged, or is not a memory: {error}. It was left as it is. "
                    "Restore it from a copy, or choose another file."
                ) from None
        raise


def _is_blank(db: sqlite3.Connection) -> bool:
    return bool(db.execute("SELECT count(*) = 0 FROM sqlite_master").fetchone()[0])


def _schema() -> str:
    schema = files(__package__).joinpath("schema.sql").read_text(encoding="utf-8")
    return f"{schema} PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT};"


def _create(db: sqlite3.Connection) -> None:
    try:
        db.executescript(f"BEGIN IMMEDIATE; {_schema()} COMMIT;")
    except sqlite3.OperationalError:
        db.rollback()
        if _is_blank(db):  # Otherwise another process has just created it.
            raise


def _upgraded(db: sqlite3.Connection) -> sqlite3.Connection:
    """In one transaction. A file that cannot be written is upgraded in a copy, which refuses changes to its sources."""
    try:
        with transaction(db):
            if db.execute("PRAGMA user_version").fetchone()[0] < FORMAT:  # Another process may have been first.
                from_format_1(db, _schema())
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_READONLY:
            raise
        copy = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        db.backup(copy)
        db.close()
        copy = _upgraded(copy)
        for change in ("INSERT", "UPDATE", "DELETE"):
            refusal = "SELECT RAISE(ABORT, 'attempt to write a readonly database')"
            copy.execute(f"CREATE TRIGGER no_{change} BEFORE {change} ON sources BEGIN {refusal}; END")
        return copy
    return db
