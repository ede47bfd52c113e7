"""Upgrading a memory's file from format 1."""

import sqlite3
from collections.abc import Iterator

from coevolve.memory.facts import Source
from coevolve.memory.indexing.parts import parts_of

_COLUMNS = "position, id, text, author, title, section, time, experience"


def from_format_1(db: sqlite3.Connection, schema: str) -> None:
    """Within the caller's transaction. The sources keep their ids and order, in the default scope.

    What a chat model was paid for is kept wherever it still fits. All else is made again on first use, by
    the present rules.
    """
    for statement in _statements(
        "DROP VIEW facts; DROP TABLE vectors;"
        "CREATE TABLE old_results AS SELECT * FROM results WHERE chat != '' AND stage != 'reading'; DROP TABLE results;"
        f"ALTER TABLE sources RENAME TO old_sources; {schema}"
        f"INSERT INTO sources ({_COLUMNS}) SELECT {_COLUMNS} FROM old_sources;"
    ):
        db.execute(statement)
    paid = "SELECT position, stage, key, chat, result, text FROM old_results JOIN old_sources ON source = id"
    for position, stage, key, chat, result, text in db.execute(paid).fetchall():
        # The language stages' results point into the text, which must therefore be read as it was: whole and plain.
        if stage not in ("wsd", "decomposition") or parts_of(Source(text))[0].prose.text == text.rstrip():
            db.execute("INSERT INTO results VALUES (?, 0, ?, ?, ?, ?)", (position, stage, key, chat, result))
    db.execute("DROP TABLE old_results")
    db.execute("DROP TABLE old_sources")


def _statements(script: str) -> Iterator[str]:
    """`executescript` would commit the transaction first."""
    statement = ""
    for piece in script.split(";")[:-1]:
        statement += f"{piece};"
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
