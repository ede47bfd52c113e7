"""Writing a run: paid work as it arrives, and each generation in one transaction."""

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path

from coevolve.core.chat import Reply, Request
from coevolve.core.generation import Step
from coevolve.core.identity import Json
from coevolve.core.trial import Meeting, Trial
from coevolve.core.usage import Usage
from coevolve.store import database, integrity, rows
from coevolve.store.reader import IN_FLIGHT, UNANSWERED, Reader, reply_of
from coevolve.store.secrets import Secrets


class Journal(Reader):
    """The one writer of a run folder, which it holds until it is closed. No text is stored with `secrets` in it."""

    def __init__(self, folder: Path) -> None:
        self.secrets = Secrets()
        self._lock = database.lock(folder)
        path = folder / database.FILE_NAME
        try:
            super().__init__(database.open_to_write(path), path)
        except BaseException:
            self._lock.close()
            raise

    def close(self) -> None:
        with suppress(sqlite3.Error):  # A full disk, say. The run is whole without its checksum.
            integrity.seal(self._db)
        super().close()
        self._lock.close()

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with database.explained(self.path), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

    def _text(self, text: str) -> str:
        return rows.storable(self.secrets.hide(text))

    def _dump(self, value: Json) -> str:
        return rows.dump(self.secrets.hide_within(value))

    def _trial_row(self, trial: Trial) -> rows.Row:
        if self.secrets:
            hidden = self.secrets.hide_within
            trial = replace(
                trial, metrics=hidden(trial.metrics), feedback=hidden(trial.feedback), detail=hidden(trial.detail)
            )
        return rows.trial_row(trial)

    def set_meta(self, **values: Json) -> None:
        with self._transaction():
            pairs = [(key, self._dump(value)) for key, value in values.items()]
            self._db.executemany("INSERT OR REPLACE INTO meta VALUES (?, ?)", pairs)

    def warn(self, code: str, generation: int, message: str) -> None:
        self.query("INSERT OR REPLACE INTO warnings VALUES (?, ?, ?)", code, generation, self._text(message))

    def retract(self, code: str) -> None:
        self.query("DELETE FROM warnings WHERE code = ?", code)

    def reply(self, key: str) -> Reply | None:
        columns = "text, finish, calls, tokens, dollars, seconds, extra_json"
        for *row, extra in self.query(f"SELECT {columns} FROM replies WHERE key = ?", key):
            return replace(reply_of(tuple(row)), extra=json.loads(extra))
        return None

    def add_reply(
        self,
        key: str,
        generation: int,
        model: str,
        request: Request,
        reply: Reply,
        charged: Usage,
        *,
        closing: int | None = None,
    ) -> Reply:
        """Gives the reply as a resume would read it. `charged` is what the budget counted, where usage was unknown.
        `closing` is the entry of the request, which the reply replaces."""
        asked = {name: getattr(request, name) for name in ("system", "turns", "max_tokens", "temperature")}
        if request.extra:
            asked["extra"] = dict(request.extra)
        usage, text, extra = reply.usage, self._text(reply.text), self._dump(dict(reply.extra))
        with self._transaction():
            self.query(
                "INSERT INTO replies VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                *(key, request.place, generation, model, reply.finish, usage.calls, usage.tokens, usage.dollars),
                *(charged.tokens or 0, charged.dollars or 0.0, reply.seconds, text, self._dump(asked), extra),
            )
            self.query("DELETE FROM requests WHERE id = ?", closing)
        return Reply(text, reply.finish, usage, reply.seconds, json.loads(extra))

    def retire_rejections(self) -> None:
        """Have the requests that a server rejected sent again. They stay on record, under unused keys."""
        self.query("UPDATE replies SET key = 'retired ' || rowid WHERE finish = 'rejected'")

    def open_request(self, ceiling: Usage) -> int:
        """Note a request that is about to be sent, and give its entry."""
        sql = "INSERT INTO requests VALUES (NULL, ?, ?, ?) RETURNING id"
        return int(self.query(sql, IN_FLIGHT, ceiling.tokens, ceiling.dollars)[0][0])

    def close_request(self, entry: int, cost: Usage | None) -> None:
        """For a request that gave no reply. `cost` is None where it is not billed."""
        if cost is None:
            self.query("DELETE FROM requests WHERE id = ?", entry)
        else:
            sql = "UPDATE requests SET state = ?, tokens = ?, dollars = ? WHERE id = ?"
            self.query(sql, UNANSWERED, cost.tokens, cost.dollars, entry)

    def recorded(self, scorer: str, meetings: Iterable[Meeting]) -> dict[Meeting, Trial]:
        sql = f"SELECT {rows.TRIAL} FROM trials WHERE candidate_id = ? AND scorer = ? AND opponent = ? AND repeat = ?"
        with database.explained(self.path):
            return {
                meeting: rows.trial_of(row)
                for meeting in meetings
                for row in self._db.execute(sql, (meeting.candidate.id, scorer, meeting.opponent, meeting.repeat))
            }

    def add_trials(self, scorer: str, generation: int, trials: Mapping[Meeting, Trial]) -> dict[Meeting, Trial]:
        """Gives the trials as a resume would read them."""
        stored = {meeting: self._trial_row(trial) for meeting, trial in trials.items()}
        with self._transaction():
            self._db.executemany(
                "INSERT INTO trials VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                [(m.candidate.id, scorer, m.opponent, m.repeat, generation, *row) for m, row in stored.items()],
            )
        return {meeting: rows.trial_of(row) for meeting, row in stored.items()}

    def add_memo(self, key: str, value: Json) -> str:
        text = self._dump(value)
        self.query("INSERT INTO memos VALUES (?, ?)", key, text)
        return text

    def commit(self, generation: int, steps: Sequence[Step], state: Json, *, keep_from: int) -> None:
        """Record a whole generation or none of it. States older than `keep_from` are dropped."""
        with self._transaction():
            for step in steps:
                self._add_step(generation, step)
            self._db.execute("INSERT OR REPLACE INTO commits VALUES (?, ?)", (generation, rows.dump(state)))
            self._db.execute("DELETE FROM commits WHERE generation < ?", (keep_from,))

    def _add_step(self, generation: int, step: Step) -> None:
        track, now = step.stats.track, time.time()
        standings = [*step.assessment.scored, *step.assessment.population]
        made = [(a.candidate, f"{track}/{generation}/{slot}") for slot, a in enumerate(step.attempts) if a.candidate]
        known = {candidate.id for candidate, _ in made}
        found = [s.candidate for s in standings if s.candidate.id not in known and not self.holds(s.candidate.id)]
        self._db.executemany(
            "INSERT OR IGNORE INTO candidates VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [(*rows.candidate_row(candidate), place, now) for candidate, place in [*made, *((c, None) for c in found)]],
        )
        self._db.executemany(
            "INSERT INTO attempts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [
                (
                    *(generation, track, slot, a.status, a.candidate and a.candidate.id, a.origin.operator),
                    *(rows.dump(a.origin.parents), a.origin.prompt, a.origin.model, a.cause, self._text(a.detail)),
                )
                for slot, a in enumerate(step.attempts)
            ],
        )
        self._db.executemany(
            "INSERT OR REPLACE INTO standings VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            [(standing.candidate.id, generation, *rows.standing_row(standing)) for standing in standings],
        )
        self._db.execute(
            "INSERT OR REPLACE INTO generations VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            rows.stats_row(step.stats),
        )
        if examples := [asdict(each) for each in step.assessment.counter_examples]:
            self._db.execute("INSERT OR REPLACE INTO meta VALUES ('counter_examples', ?)", (self._dump(examples),))

    def is_empty(self) -> bool:
        """True until something has been paid for or committed."""
        tables = ("commits", "replies", "requests", "trials")
        return not any(self.query(f"SELECT 1 FROM {table} LIMIT 1") for table in tables)

    def states(self) -> dict[int, Json]:
        """The saved states by generation, oldest first."""
        return {number: json.loads(text) for number, text in self.query("SELECT * FROM commits ORDER BY generation")}

    def discoveries(self) -> dict[str, int]:
        """The generation in which each candidate was first committed."""
        return dict(self.query("SELECT id, generation FROM candidates"))

    def charged(self, *, up_to: float) -> Usage:
        """What the budget counted for the work of generations up to this one, and for all requests with no reply."""
        sums = "SELECT total(calls), {}, total({}tokens), total({}dollars) FROM {} WHERE generation <= ?"
        parts = self.query(sums.format(0, "charged_", "charged_", "replies"), up_to)
        parts += self.query(sums.format("count(*)", "", "", "trials"), up_to)
        for lost in (*self.requests(IN_FLIGHT), *self.requests(UNANSWERED)):
            parts.append((lost.calls, 0, lost.tokens or 0, lost.dollars or 0.0))
        calls, trials, tokens, dollars = map(sum, zip(*parts, strict=True))
        return Usage(calls=int(calls), trials=int(trials), tokens=int(tokens), dollars=dollars)

    def spent_on_trials(self, generation: int, *, replies: bool) -> tuple[Usage, set[str]]:
        """What one generation's trials paid by themselves and, with `replies`, for their calls through the journal.
        Also the units, such as "dollars", in which no purchase differed from the others of its kind."""
        sql = "SELECT count(*), total({0}), coalesce(min({0}) = max({0}), 1) FROM {1} AND generation = ?"
        totals, even, count = {}, set(), 0
        for name, charged in (("calls", "calls"), ("tokens", "charged_tokens"), ("dollars", "charged_dollars")):
            [(count, own, own_even)] = self.query(sql.format(name, "trials WHERE 1"), generation)
            [(calls, asked, asked_even)] = self.query(
                sql.format(charged, f"replies WHERE {int(replies)} AND place LIKE 'trial/%'"), generation
            )
            totals[name] = own + asked
            if own_even and asked_even and calls % max(count, 1) == 0:
                even.add(name)
        usage = Usage(trials=count, calls=int(totals["calls"]), tokens=int(totals["tokens"]), dollars=totals["dollars"])
        return usage, even

    def work_after(self, generation: int) -> set[tuple[str | int, ...]]:
        """The keys of the replies and trials that later generations journalled."""
        replies = self.query("SELECT key FROM replies WHERE generation > ?", generation)
        trials = self.query(
            "SELECT scorer, candidate_id, opponent, repeat FROM trials WHERE generation > ?", generation
        )
        return {*replies, *trials}

    def dearest_trial(self) -> Usage:
        """The most that any one trial has paid for by itself."""
        [(calls, tokens, dollars)] = self.query("SELECT max(calls), max(tokens), max(dollars) FROM trials")
        return Usage(calls=calls or 0, tokens=tokens or 0, dollars=dollars or 0.0)
