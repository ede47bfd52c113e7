"""A memory's file: its sources, and the cache of what was made from them."""

import json
from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import TypeAdapter

from coevolve.core.identity import Json, content_id
from coevolve.embeddings.backend import Vectors
from coevolve.embeddings.embedder import Embedder
from coevolve.memory.facts import Source
from coevolve.memory.storage.cache import Version
from coevolve.memory.storage.database import connect, transaction

T = TypeVar("T")

_FIELDS = "id, text, author, title, section, time, experience"
_AMONG = "IN (SELECT value FROM json_each(?))"
_VECTOR = np.dtype("<f4")
_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


class MemoryFile:
    """Every method that writes is one transaction. Several processes may have the file open."""

    def __init__(self, path: Path | None) -> None:
        self._db = connect(path)

    def close(self) -> None:
        self._db.close()

    def meta(self, key: str) -> Json:
        row = self._db.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
        return row and json.loads(row[0])

    def set_meta(self, key: str, value: Json) -> None:
        if self.meta(key) != value:  # A file that is only read may be read-only.
            self._db.execute("REPLACE INTO meta VALUES (?, ?)", (key, json.dumps(value)))

    @property
    def removals(self) -> int:
        """How often sources were removed. While it stays the same, the sources have only grown at their end."""
        return int(self.meta("removals") or 0)

    def count(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM sources").fetchone()[0])

    def sources(self, after: int = 0, limit: int = -1) -> list[tuple[int, Source]]:
        """Each with its position, in the order of storing."""
        query = f"SELECT position, {_FIELDS} FROM sources WHERE position > ? ORDER BY position LIMIT ?"
        return [(row[0], _source(*row[1:])) for row in self._db.execute(query, (after, limit))]

    def find(self, ids: Collection[str]) -> dict[str, Source]:
        rows = self._db.execute(f"SELECT {_FIELDS} FROM sources WHERE id {_AMONG}", (json.dumps(list(ids)),))
        return {row[0]: _source(*row) for row in rows}

    def store(self, sources: Sequence[Source]) -> None:
        """A source that is there already stays as it is. Another with its id replaces it, and counts as new."""
        with transaction(self._db):
            known = self.find([source.id for source in sources])
            new = [source for source in sources if known.get(source.id) != source]
            self._remove([source.id for source in new if source.id in known])
            rows = [
                (s.id, s.text, s.author, s.title, s.section, s.time and s.time.isoformat(), s.experience) for s in new
            ]
            self._db.executemany(f"INSERT INTO sources ({_FIELDS}) VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def remove(self, ids: Collection[str]) -> None:
        with transaction(self._db):
            self._remove(ids)

    def _remove(self, ids: Collection[str]) -> None:
        """Later readings go too, since a pronoun in them may stand for a name that only these sources gave."""
        if not ids:
            return
        listed = (json.dumps(list(ids)),)
        later = f"SELECT id FROM sources WHERE position > (SELECT min(position) FROM sources WHERE id {_AMONG})"
        self._db.execute(f"DELETE FROM results WHERE stage = 'reading' AND source IN ({later})", listed)
        drawn_on = f"SELECT 1 FROM json_each(result, '$.origins') WHERE value {_AMONG}"
        self._db.execute(f"DELETE FROM results WHERE stage LIKE 'abstraction %' AND EXISTS ({drawn_on})", listed)
        self._db.execute(f"DELETE FROM sources WHERE id {_AMONG}", listed)
        self.set_meta("removals", self.removals + 1)

    def fetch(self, version: Version, kind: type[T], sources: Sequence[Source]) -> dict[Source, T]:
        """With no chat model at hand, what one made earlier is still good."""
        by_id = {source.id: source for source in sources}
        query = (
            f"SELECT source, result FROM results WHERE stage = ? AND key = ? AND ? IN (chat, '') AND source {_AMONG}"
        )
        rows = self._db.execute(query, (*version, json.dumps(list(by_id))))
        return {by_id[source]: _adapter(kind).validate_json(result) for source, result in rows}

    def keep(self, version: Version, kind: type[T], results: dict[Source, T]) -> None:
        """A source that another process has meanwhile removed or replaced gets no result."""
        with transaction(self._db):
            stored = self.find([source.id for source in results])
            rows = [
                (source.id, *version, _adapter(kind).dump_json(result).decode())
                for source, result in results.items()
                if stored.get(source.id) == source
            ]
            self._db.executemany("REPLACE INTO results VALUES (?, ?, ?, ?, ?)", rows)

    def embed(self, embedder: Embedder, texts: Sequence[tuple[str, str]]) -> Vectors:
        key = embedder.key
        hashes = [content_id(key, text) for _, text in texts]
        known = dict(self._db.execute(f"SELECT hash, vector FROM vectors WHERE hash {_AMONG}", (json.dumps(hashes),)))
        if missing := {hashed: pair for hashed, pair in zip(hashes, texts, strict=True) if hashed not in known}:
            vectors = embedder.embed([text for _, text in missing.values()]).astype(_VECTOR)
            known.update(zip(missing, (vector.tobytes() for vector in vectors), strict=True))
            with transaction(self._db):
                rows = [(hashed, known[hashed], source) for hashed, (source, _) in missing.items()]
                self._db.executemany("INSERT OR IGNORE INTO vectors SELECT ?, id, ? FROM sources WHERE id = ?", rows)
        return np.frombuffer(b"".join(known[hashed] for hashed in hashes), _VECTOR).reshape(-1, embedder.dimension)

    def adopt(self, embedder: Embedder) -> None:
        """Drop the vectors of any other embedder."""
        wanted = {"name": embedder.identity.name, "key": embedder.key}
        if self.meta("embedder") != wanted:
            with transaction(self._db):
                self._db.execute("DELETE FROM vectors")
                self.set_meta("embedder", wanted)


def _source(id: str, text: str, author: str, title: str, section: str, time: str | None, experience: int) -> Source:
    written = datetime.fromisoformat(time) if time else None
    return Source(text, id=id, author=author, title=title, section=section, time=written, experience=bool(experience))
