"""What a memory's file holds besides its sources: the results of stages, vectors, and entries for the index."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeVar

import numpy as np
from pydantic import TypeAdapter

from coevolve.core.identity import content_id
from coevolve.embeddings.backend import Vectors
from coevolve.embeddings.embedder import Embedder
from coevolve.memory.facts import Reading
from coevolve.memory.indexing.claims import Claim
from coevolve.memory.indexing.entries import Indexed, IndexEntry, texts_to_embed
from coevolve.memory.indexing.index import passage_json
from coevolve.memory.indexing.parts import Part
from coevolve.memory.indexing.passages import Passage
from coevolve.memory.storage.cache import Version
from coevolve.memory.storage.database import AMONG, transaction

T = TypeVar("T")

_VECTOR = np.dtype("<f4")
_CLAIMS = IndexEntry._fields.index("claims")
_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)
# With no chat model at hand, what one made earlier is still good.
_CURRENT = """
entries.key = iif(experience, :experience_key, :key) AND iif(experience, :experience_chat, :chat) IN (entries.chat, '')
AND entries.hash = (SELECT hash FROM vectors WHERE vectors.source = position AND vectors.part = entries.part)
"""


class EntryVersions(NamedTuple):
    """What the entries of a source depend on, and those of an experience."""

    plain: Version
    experience: Version


class StoredPart(NamedTuple):
    """A part of the source at this position that is ready for the index. For a source with none, `parts` is None."""

    position: int
    part: int
    parts: int | None


class DerivedTables:
    """A stage cache. A source that another process has meanwhile removed or replaced gets nothing written."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def fetch(self, version: Version, kind: type[T], parts: Sequence[Part]) -> dict[Part, T]:
        query = "SELECT result FROM results WHERE stage = ? AND key = ? AND ? IN (chat, '') AND source = ? AND part = ?"
        rows = ((part, self._db.execute(query, (*version, part.position, part.number)).fetchone()) for part in parts)
        return {part: _adapter(kind).validate_json(row[0]) for part, row in rows if row}

    def keep(self, version: Version, kind: type[T], results: dict[Part, T]) -> None:
        dump = _adapter(kind).dump_json
        self._write("results", [(p.position, p.number, *version, dump(each).decode()) for p, each in results.items()])

    def readings(self, positions: Iterable[int]) -> list[tuple[int, Reading]]:
        query = f"SELECT source, result FROM results WHERE stage = 'reading' AND source {AMONG} ORDER BY source, part"
        rows = self._db.execute(query, (json.dumps(list(positions)),))
        return [(position, _adapter(Reading).validate_json(result)) for position, result in rows]

    def embed(self, embedder: Embedder, texts: Mapping[Part, Sequence[str]]) -> list[Vectors]:
        keys = {part: (part.position, part.number, content_id(embedder.key, own)) for part, own in texts.items()}
        query = "SELECT rows FROM vectors WHERE source = ? AND part = ? AND hash = ?"
        known = {part: row[0] for part, key in keys.items() if (row := self._db.execute(query, key).fetchone())}
        if missing := [part for part in texts if part not in known]:
            vectors = embedder.embed([text for part in missing for text in texts[part]]).astype(_VECTOR)
            made = np.split(vectors, np.cumsum([len(texts[part]) for part in missing])[:-1])
            known.update(zip(missing, (rows.tobytes() for rows in made), strict=True))
            self._write("vectors", [(*keys[part], known[part]) for part in missing])
        return [_rows(known[part], embedder.dimension) for part in texts]

    def embed_words(self, embedder: Embedder, words: Mapping[str, int]) -> Vectors:
        known = dict(self._db.execute(f"SELECT word, vector FROM words WHERE word {AMONG}", (json.dumps(list(words)),)))
        if missing := [word for word in words if word not in known]:
            known.update(zip(missing, map(bytes, embedder.embed_queries(missing).astype(_VECTOR)), strict=True))
            with transaction(self._db):
                rows = [(word, known[word], words[word]) for word in missing]
                self._db.executemany("REPLACE INTO words SELECT ?, position, ? FROM sources WHERE position = ?", rows)
        return _rows(b"".join(known[word] for word in words), embedder.dimension)

    def stored(self, scope: str, after: int, versions: EntryVersions) -> list[StoredPart]:
        """For the scope's sources after this position, in order."""
        query = f"""
            SELECT position, part, parts FROM sources LEFT JOIN entries ON source = position AND {_CURRENT}
            WHERE scope = :scope AND position > :after ORDER BY position, part
        """
        return list(
            map(StoredPart._make, self._db.execute(query, {"scope": scope, "after": after, **_named(versions)}))
        )

    def load(
        self, wanted: Sequence[tuple[int, int]], versions: EntryVersions, dimension: int
    ) -> dict[tuple[int, int], Indexed]:
        """Those that are stored, of these pairs of a position and a part's number."""
        query = f"""
            SELECT position, entries.part, entries, passages, rows FROM json_each(:wanted) AS pair
            CROSS JOIN sources ON position = json_extract(pair.value, '$[0]')
            CROSS JOIN entries ON entries.source = position AND entries.part = json_extract(pair.value, '$[1]')
            CROSS JOIN vectors AS own ON own.source = position AND own.part = entries.part WHERE {_CURRENT}
        """
        rows = self._db.execute(query, {"wanted": json.dumps(wanted), **_named(versions)})
        return {
            (position, part): Indexed(position, _entries(entries), passages.split("\n"), _rows(vectors, dimension))
            for position, part, entries, passages, vectors in rows
        }

    def save(self, made: Mapping[Part, Indexed], versions: EntryVersions, embedder: Embedder) -> None:
        rows = []
        for part, indexed in made.items():
            version = versions.experience if part.source.experience else versions.plain
            passages = [passage for passage in indexed.passages if isinstance(passage, Passage)]
            lines = b"\n".join(passage_json().dump_json(passage, exclude_defaults=True) for passage in passages)
            hashed, entries = content_id(embedder.key, texts_to_embed(passages)), json.dumps(indexed.entries)
            rows.append((part.position, part.number, part.count, *version[1:], hashed, entries, lines.decode()))
        self._write("entries", rows)

    def _write(self, table: str, rows: Sequence[tuple[object, ...]]) -> None:
        """Each row starts with its source's position."""
        if rows:
            statement = (
                f"REPLACE INTO {table} SELECT position{', ?' * (len(rows[0]) - 1)} FROM sources WHERE position = ?"
            )
            with transaction(self._db):
                self._db.executemany(statement, [(*row[1:], row[0]) for row in rows])


def _named(versions: EntryVersions) -> dict[str, str]:
    plain, experience = versions
    return {"key": plain.key, "chat": plain.chat, "experience_key": experience.key, "experience_chat": experience.chat}


def _entries(text: str) -> list[IndexEntry]:
    found = json.loads(text)
    for fields in found:
        fields[_CLAIMS] = list(map(Claim._make, fields[_CLAIMS]))
    return list(map(IndexEntry._make, found))


def _rows(content: bytes, dimension: int) -> Vectors:
    return np.frombuffer(content, _VECTOR).reshape(-1, dimension)
