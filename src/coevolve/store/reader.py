"""Questions about a run, finished or not."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from coevolve.core.candidate import Candidate
from coevolve.core.chat import Reply, Request
from coevolve.core.conclusion import Conclusion, CounterExample
from coevolve.core.errors import CoevolveError, InputError
from coevolve.core.fitness import Scored
from coevolve.core.generation import GenerationStats, TrackInfo
from coevolve.core.identity import Json
from coevolve.core.trial import Trial
from coevolve.core.usage import Usage
from coevolve.store import database, rows

# The states of a request that has no reply: it was being waited for, or it was given up.
IN_FLIGHT, UNANSWERED = "in_flight", "unanswered"


@dataclass(frozen=True, slots=True)
class Exchange:
    model: str
    request: Request
    reply: Reply


@dataclass(frozen=True, slots=True)
class TrialRecord:
    candidate: str
    opponent: str
    repeat: int
    scorer: str
    generation: int
    trial: Trial


class Reader:
    """Read-only queries. Any number of readers may be open while the run writes."""

    def __init__(self, db: sqlite3.Connection, path: Path) -> None:
        self._db = db
        self.path = path

    @classmethod
    def open(cls, folder: Path) -> "Reader":
        path = folder if folder.is_file() else folder / database.FILE_NAME
        return Reader(database.open_to_read(path), path)

    def close(self) -> None:
        self._db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        """An unexpected error is a bug, unless the database turns out to be damaged."""
        try:
            if isinstance(error, Exception) and not isinstance(error, CoevolveError):
                database.check_content(self._db, self.path)
        finally:
            self.close()

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Inside this block every query sees the same commit."""
        self._db.execute("BEGIN")
        try:
            yield
        finally:
            self._db.rollback()

    def query(self, sql: str, *parameters: Any) -> list[Any]:
        with database.explained(self.path):
            return self._db.execute(sql, parameters).fetchall()

    def meta(self, key: str) -> Json:
        """None where the key was never set. docs/formats.md lists the keys."""
        found = self.query("SELECT value_json FROM meta WHERE key = ?", key)
        return json.loads(found[0][0]) if found else None

    def memo(self, key: str) -> str | None:
        """The JSON text remembered under this key."""
        found = self.query("SELECT value_json FROM memos WHERE key = ?", key)
        return found[0][0] if found else None

    def tracks(self) -> list[TrackInfo]:
        return [rows.track_info_of(each) for each in self.meta("tracks") or ()]

    def conclusion(self) -> Conclusion | None:
        """None until the search has ended and its champion has been judged."""
        data = self.meta("conclusion")
        return rows.conclusion_of(data) if data else None

    def counter_examples(self) -> Sequence[CounterExample]:
        """Those of the conclusion, or those so far."""
        if conclusion := self.conclusion():
            return conclusion.counter_examples
        return [CounterExample(**each) for each in self.meta("counter_examples") or ()]

    def split(self) -> dict[str, dict[str, str]]:
        """A tuning task's cases: for "train", "holdout" and "test", the name of each by its id."""
        return dict((self.meta("recorded") or {}).get("split", {}))

    def warnings(self) -> dict[str, str]:
        return dict(self.query("SELECT code, message FROM warnings ORDER BY generation, code"))

    def usage(self) -> Usage:
        """All that was paid for, unusable replies and uncommitted generations included."""
        total = Usage(trials=self.query("SELECT count(*) FROM trials")[0][0])
        for table in ("replies", "trials"):
            [(calls, tokens, dollars)] = self.query(
                "SELECT total(calls), iif(count(tokens) = count(*), total(tokens), NULL),"
                f" iif(count(dollars) = count(*), total(dollars), NULL) FROM {table}"
            )
            total += Usage(calls=int(calls), tokens=None if tokens is None else int(tokens), dollars=dollars)
        return sum(self.requests(UNANSWERED), total)

    def requests(self, state: str) -> list[Usage]:
        """What the budget counts for each request that is IN_FLIGHT, or was when the run stopped, or is UNANSWERED."""
        if self.query("PRAGMA user_version") == [(1,)]:
            return []
        found = self.query("SELECT tokens, dollars FROM requests WHERE state = ?", state)
        return [Usage(calls=1, tokens=tokens, dollars=dollars) for tokens, dollars in found]

    def history(self, track: str) -> list[GenerationStats]:
        found = self.query("SELECT * FROM generations WHERE track = ? ORDER BY generation", track)
        return [rows.stats_of(row) for row in found]

    def latest(self, track: str) -> GenerationStats | None:
        found = self.query("SELECT * FROM generations WHERE track = ? ORDER BY generation DESC LIMIT 1", track)
        return rows.stats_of(found[0]) if found else None

    def count(self, track: str) -> int:
        return int(self.query("SELECT count(*) FROM candidates WHERE track = ?", track)[0][0])

    def holds(self, candidate_id: str) -> bool:
        return bool(self.query("SELECT 1 FROM candidates WHERE id = ?", candidate_id))

    def candidate(self, candidate_id: str) -> Candidate:
        """The candidate with this id, or with the one id that begins so."""
        found = self.query(
            f"SELECT {rows.CANDIDATE} FROM candidates c WHERE id >= ?1 AND id < ?1 || '~' LIMIT 2", candidate_id
        )
        if len(found) != 1:
            trouble = "Several candidates have ids that begin" if found else "No candidate has an id that begins"
            raise InputError(f"{self.path}: {trouble} {candidate_id!r}. `coevolve show` lists the ids.")
        return rows.candidate_of(found[0])

    def candidates(self, track: str) -> list[tuple[Candidate, Scored | None]]:
        """In order of discovery, each with its latest standing. One that never met a whole panel has none."""
        found = self.query(
            f"SELECT {rows.CANDIDATE}, {rows.STANDING} FROM candidates c"
            " LEFT JOIN standings s ON s.candidate_id = c.id WHERE track = ? ORDER BY c.rowid",
            track,
        )
        pairs = ((rows.candidate_of(row[:10]), row[10:]) for row in found)
        return [(each, None if rest[0] is None else rows.standing_of(each, rest)) for each, rest in pairs]

    def standing(self, candidate: Candidate) -> Scored | None:
        found = self.query(f"SELECT {rows.STANDING} FROM standings s WHERE candidate_id = ?", candidate.id)
        return rows.standing_of(candidate, found[0]) if found else None

    def ancestors(self, candidate: Candidate) -> list[Candidate]:
        """Every ancestor through every parent, once each, newest first."""
        found = self.query(
            "WITH RECURSIVE line(id) AS (SELECT ?1 UNION SELECT p.value FROM line"
            " JOIN candidates c USING (id), json_each(c.parents_json) p)"
            f" SELECT {rows.CANDIDATE} FROM line JOIN candidates c USING (id) WHERE id != ?1 ORDER BY c.rowid DESC",
            candidate.id,
        )
        return [rows.candidate_of(row) for row in found]

    def trial_count(self, candidate: Candidate) -> int:
        return int(self.query("SELECT count(*) FROM trials WHERE candidate_id = ?", candidate.id)[0][0])

    def trials(self, candidate: Candidate | None = None) -> Iterator[TrialRecord]:
        """One candidate's trials, or all of them, in an order that does not depend on timing."""
        where, parameters = ("WHERE candidate_id = ?", [candidate.id]) if candidate else ("", [])
        with database.explained(self.path):
            for row in self._db.execute(
                f"SELECT candidate_id, opponent, repeat, scorer, generation, {rows.TRIAL} FROM trials {where}"
                " ORDER BY generation, candidate_id, scorer, opponent, repeat",
                parameters,
            ):
                yield TrialRecord(row[0], row[1], row[2], row[3], row[4], rows.trial_of(row[5:]))

    def exchanges(self, candidate: Candidate) -> list[Exchange]:
        """The model calls of the slot that made this candidate, in order of arrival."""
        found = self.query("SELECT place FROM candidates WHERE id = ? AND place IS NOT NULL", candidate.id)
        return self.exchanges_at(found[0][0]) if found else []

    def exchanges_at(self, slot: str) -> list[Exchange]:
        """The model calls of a slot, such as "program/3/1", in order of arrival."""
        found = self.query(
            "SELECT model, request_json, place, text, finish, calls, tokens, dollars, seconds FROM replies"
            " WHERE place >= ?1 || '/' AND place < ?1 || '0' ORDER BY rowid",
            slot,
        )
        return [Exchange(row[0], _request_of(row[1], row[2]), reply_of(row[3:])) for row in found]


def reply_of(row: Sequence[Any]) -> Reply:
    text, finish, calls, tokens, dollars, seconds = row
    return Reply(text, finish, Usage(calls=calls, tokens=tokens, dollars=dollars), seconds)


def _request_of(text: str, place: str) -> Request:
    data = json.loads(text)
    settings = data["max_tokens"], data["temperature"]
    return Request(tuple(data["turns"]), data["system"], *settings, place, data.get("extra", {}))
