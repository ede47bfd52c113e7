"""Finding damage inside the JSON of run.db. SQLite checks its own pages, but not what its cells hold."""

import json
import sqlite3
import zlib
from collections.abc import Iterator

from coevolve.core.identity import Json
from coevolve.store import rows

KEY = "checksum"


def seal(db: sqlite3.Connection) -> None:
    """Store the length and the CRC-32 of all the JSON, as the last act of a run."""
    db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (KEY, json.dumps(_checksum(db))))


def unseal(db: sqlite3.Connection) -> None:
    """Drop the checksum before writing, so that a run that is killed leaves none that is out of date."""
    db.execute("DELETE FROM meta WHERE key = ?", (KEY,))


def fault(db: sqlite3.Connection) -> str | None:
    """What is damaged, in a few words. A run that has no checksum of its present content is checked by its form."""
    for table, column in _json_columns(db):
        # SQLite's test is quick, but refuses the NaN and Infinity that Python writes.
        for number, text in db.execute(f"SELECT rowid, {column} FROM {table} WHERE NOT json_valid({column})"):
            try:
                json.loads(text)
            except ValueError:
                return f"row {number} of the table {table} does not hold JSON in {column}"
    meta = {key: json.loads(text) for key, text in db.execute("SELECT key, value_json FROM meta")}
    try:
        _decode(db, meta)
    except (KeyError, TypeError) as error:
        return f"a record does not have the fields that were written ({error})"
    # Damage leaves the length as it was. Another length means an edit, or a resume by a release with no checksums.
    stored, (length, crc) = meta.get(KEY), _checksum(db)
    if isinstance(stored, list) and stored[:1] == [length] and stored[1:] != [crc]:
        return "its content does not match its checksum"
    return None


def _decode(db: sqlite3.Connection, meta: dict[str, Json]) -> None:
    names = [rows.track_info_of(track).name for track in meta.get("tracks") or ()]
    if names and meta["lead"] not in names:
        raise KeyError(meta["lead"])
    if meta.get("conclusion"):
        rows.conclusion_of(meta["conclusion"])
    for row in db.execute("SELECT * FROM generations"):
        rows.stats_of(row)


def _checksum(db: sqlite3.Connection) -> tuple[int, int]:
    length = crc = 0
    for table, column in _json_columns(db):
        others = f"WHERE key != '{KEY}'" if table == "meta" else ""
        for (content,) in db.execute(f"SELECT CAST({column} AS BLOB) FROM {table} {others} ORDER BY rowid"):
            length, crc = length + len(content), zlib.crc32(content, crc)
    return length, crc


def _json_columns(db: sqlite3.Connection) -> Iterator[tuple[str, str]]:
    for table in (
        "meta",
        "candidates",
        "attempts",
        "trials",
        "replies",
        "memos",
        "standings",
        "generations",
        "commits",
    ):
        for (column,) in db.execute("SELECT name FROM pragma_table_info(?)", (table,)).fetchall():
            if column.endswith("_json"):
                yield table, column
