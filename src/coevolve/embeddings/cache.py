"""Vectors on disk, shared by every thread and process. The cache only saves work, so its failure is only a warning."""

import json
import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from hashlib import blake2b
from pathlib import Path

import numpy as np

from coevolve.core.identity import content_id
from coevolve.embeddings.backend import Vectors
from coevolve.embeddings.identity import ModelIdentity
from coevolve.embeddings.settings import Warn

FILE_NAME = "embeddings-1.db"
SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS models (id TEXT PRIMARY KEY, name TEXT NOT NULL, identity TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB NOT NULL);
"""
KEYS_PER_QUERY = 500  # Below the 999 variables that an old SQLite allows.
BUSY_SECONDS = 60

_connections = threading.local()


def user_cache_folder() -> Path:
    if chosen := os.environ.get("COEVOLVE_CACHE_DIR", "").strip():
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "coevolve"


class VectorCache:
    """The vectors of one model. With no folder, it keeps nothing."""

    def __init__(self, folder: Path | None, model: ModelIdentity, warn: Warn) -> None:
        self._path = folder and folder.absolute() / FILE_NAME
        self._warn = warn
        self._dimension = model.dimension
        self.model_id = content_id(model.to_json())
        with self._database() as database:
            if database is not None:
                self.model_id = self._register(database, model)

    def _register(self, database: sqlite3.Connection, model: ModelIdentity) -> str:
        """The id under which a matching model is already known, so that rounding does not start a new cache."""
        for known, identity in database.execute("SELECT id, identity FROM models WHERE name = ?", [model.name]):
            if ModelIdentity.from_json(json.loads(identity)).matches(model):
                return str(known)
        row = (self.model_id, model.name, json.dumps(model.to_json()))
        database.execute("INSERT OR IGNORE INTO models VALUES (?, ?, ?)", row)
        return self.model_id

    def get(self, texts: Sequence[str]) -> dict[str, Vectors]:
        found: dict[str, Vectors] = {}
        with self._database() as database:
            for start in range(0, len(texts) if database else 0, KEYS_PER_QUERY):
                wanted = {self._key(text): text for text in texts[start : start + KEYS_PER_QUERY]}
                query = f"SELECT key, vector FROM vectors WHERE key IN ({','.join('?' * len(wanted))})"
                for key, blob in database.execute(query, list(wanted)) if database else ():
                    if len(blob) == 4 * self._dimension:
                        found[wanted[key]] = np.frombuffer(blob, dtype="<f4")
        return found

    def put(self, vectors: Mapping[str, Vectors]) -> None:
        with self._database() as database:
            if database is not None:
                rows = [(self._key(text), vector.astype("<f4").tobytes()) for text, vector in vectors.items()]
                database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)

    def _key(self, text: str) -> bytes:
        return blake2b(text.encode(), digest_size=16, key=self.model_id.encode()).digest()

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection | None]:
        """One transaction, or None where nothing is kept."""
        path, database = self._path, None
        try:
            database = _connection(path) if path else None
        except (sqlite3.Error, OSError) as error:
            self._give_up(error)
        if database is None:
            yield None
            return
        try:
            with database:
                yield database
        except sqlite3.Error as error:
            self._give_up(error)

    def _give_up(self, error: Exception) -> None:
        self._warn(
            f"The embedding cache {self._path} cannot be used ({error}), so vectors are not kept. "
            "Delete that file, or set COEVOLVE_CACHE_DIR to a folder with room."
        )
        self._path = None


def _connection(path: Path) -> sqlite3.Connection:
    """A connection may cross neither a thread nor a fork."""
    opened: dict[tuple[int, Path], sqlite3.Connection] = _connections.__dict__.setdefault("opened", {})
    if (os.getpid(), path) not in opened:
        path.parent.mkdir(parents=True, exist_ok=True)
        database = sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level="IMMEDIATE")
        _prepare(database)
        opened[os.getpid(), path] = database
    return opened[os.getpid(), path]


def _prepare(database: sqlite3.Connection) -> None:
    # SQLite does not wait for the lock that turning on WAL takes, so processes that start together must.
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            database.executescript(SCHEMA)
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
