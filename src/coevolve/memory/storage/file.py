"""A memory's file: its sources, by scope."""

import json
from collections.abc import Collection, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from coevolve.core.identity import Json, content_id
from coevolve.embeddings.embedder import Embedder
from coevolve.memory.facts import Source
from coevolve.memory.sources import retellings
from coevolve.memory.storage.database import AMONG, connect, transaction
from coevolve.memory.storage.derived import DerivedTables

_FIELDS = "scope, id, text, author, title, section, time, experience, metadata"


class MemoryFile:
    """Every method that writes is one transaction. Several processes may have the file open."""

    def __init__(self, path: Path | None) -> None:
        self._db = connect(path)
        self.derived = DerivedTables(self._db)

    def close(self) -> None:
        self._db.close()

    def meta(self, key: str) -> Json:
        row = self._db.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
        return row and json.loads(row[0])

    def set_meta(self, key: str, value: Json) -> None:
        if self.meta(key) != value:  # A file that is only read may be read-only.
            self._db.execute("REPLACE INTO meta VALUES (?, ?)", (key, json.dumps(value)))

    def removals(self, scope: str) -> int:
        """How often sources were removed. While it stays the same, the scope has only grown at its end."""
        return int(self.meta(f"removals {content_id(scope)}") or 0)

    def scopes(self) -> list[str]:
        return [scope for (scope,) in self._db.execute("SELECT DISTINCT scope FROM sources ORDER BY scope")]

    def sources(self, scope: str) -> list[Source]:
        """In the order in which they were last told."""
        return list(self._select("scope = ? ORDER BY coalesce(told_again, position)", scope).values())

    def at(self, positions: Collection[int]) -> dict[int, Source]:
        return self._select(f"position {AMONG} ORDER BY position", json.dumps(list(positions)))

    def experiences(self, scope: str, *, before: int) -> dict[int, Source]:
        return self._select("scope = ? AND experience AND position < ? ORDER BY position", scope, before)

    def find(self, scope: str, ids: Collection[str]) -> dict[str, Source]:
        found = self._select(f"scope = ? AND id {AMONG}", scope, json.dumps(list(ids)))
        return {source.id: source for source in found.values()}

    def told_again(self, scope: str) -> dict[int, int]:
        query = "SELECT position, told_again FROM sources WHERE scope = ? AND told_again IS NOT NULL"
        return dict(self._db.execute(query, (scope,)))

    def store(self, sources: Sequence[Source]) -> None:
        """A source that is there already stays where it is. Another with its id replaces it, and counts as new."""
        by_scope: dict[str, list[Source]] = {}
        for source in sources:
            by_scope.setdefault(source.scope, []).append(source)
        with transaction(self._db):
            for scope, own in by_scope.items():
                known = self.find(scope, [source.id for source in own])
                self._remove(scope, [source.id for source in own if known.get(source.id, source) != source])
                for source, is_new in retellings(own, known):
                    (self._insert if is_new else self._tell_again)(source)

    def remove(self, scope: str, ids: Collection[str]) -> None:
        with transaction(self._db):
            self._remove(scope, ids)

    def adopt(self, embedder: Embedder) -> None:
        """Drop the vectors of any other embedder."""
        wanted = {"name": embedder.identity.name, "key": embedder.key}
        if self.meta("embedder") != wanted:
            with transaction(self._db):
                self._db.execute("DELETE FROM vectors")
                self._db.execute("DELETE FROM words")
                self.set_meta("embedder", wanted)

    def _select(self, condition: str, *values: object) -> dict[int, Source]:
        rows = self._db.execute(f"SELECT position, {_FIELDS} FROM sources WHERE {condition}", values)
        return {position: _source(*row) for position, *row in rows}

    def _insert(self, s: Source) -> None:
        time, metadata = s.time and s.time.isoformat(), json.dumps(dict(s.metadata))
        row = (s.scope, s.id, s.text, s.author, s.title, s.section, time, s.experience, metadata)
        self._db.execute(f"INSERT INTO sources ({_FIELDS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)

    def _tell_again(self, source: Source) -> None:
        """It uses up the position that a new source would have had."""
        self._db.execute("UPDATE sqlite_sequence SET seq = seq + 1 WHERE name = 'sources'")
        latest = "SELECT seq FROM sqlite_sequence WHERE name = 'sources'"
        self._db.execute(
            f"UPDATE sources SET told_again = ({latest}) WHERE scope = ? AND id = ?", (source.scope, source.id)
        )

    def _remove(self, scope: str, ids: Collection[str]) -> None:
        """What was made of later sources goes too, where it may hold words that only these gave: a pronoun may stand
        for a name from earlier in its section, and an abstraction draws on earlier experiences."""
        if not ids:
            return
        gone, values = (
            f"FROM sources WHERE scope = ?1 AND id {AMONG.replace('?', '?2')}",
            (scope, json.dumps(list(ids))),
        )
        later = (
            f"SELECT position FROM sources WHERE scope = ?1 AND position > (SELECT min(position) {gone}) AND "
            f"(section IN (SELECT section {gone} AND section != '') OR experience AND (SELECT max(experience) {gone}))"
        )
        self._db.execute(f"DELETE FROM results WHERE stage = 'reading' AND source IN ({later})", values)
        self._db.execute(f"DELETE FROM entries WHERE source IN ({later})", values)
        drawn_on = f"SELECT 1 FROM json_each(result, '$.origins') WHERE value IN (SELECT id {gone})"
        self._db.execute(
            f"DELETE FROM results WHERE source IN ({later}) AND stage LIKE 'abstraction %' AND EXISTS ({drawn_on})",
            values,
        )
        for table in ("vectors", "words"):
            self._db.execute(f"DELETE FROM {table} WHERE source IN ({later} AND experience)", values)
        self._db.execute(f"DELETE {gone}", values)
        self.set_meta(f"removals {content_id(scope)}", self.removals(scope) + 1)


def _source(scope: str, id: str, text: str, author: str, title: str, section: str, *rest: Any) -> Source:
    time, experience, metadata = rest
    return Source(
        text,
        id=id,
        author=author,
        title=title,
        section=section,
        time=datetime.fromisoformat(time) if time else None,
        experience=bool(experience),
        scope=scope,
        metadata=json.loads(metadata),
    )
