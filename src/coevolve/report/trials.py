"""A run's trials as CSV, JSON Lines or rows for a data frame."""

import csv
import json
from collections.abc import Iterator
from typing import IO

from coevolve.core.candidate import Candidate
from coevolve.core.identity import Json
from coevolve.report.words import plain
from coevolve.store.reader import Reader

LEADING = ("candidate", "track", "generation", "opponent", "repeat", "status")
TRAILING = ("calls", "tokens", "dollars", "seconds", "feedback")


def write_jsonl(reader: Reader, out: IO[str], candidate: Candidate | None = None) -> None:
    out.writelines(json.dumps(record) + "\n" for record in _records(reader, candidate))


def write_csv(reader: Reader, out: IO[str], candidate: Candidate | None = None) -> None:
    """Each metric has a column, metric.NAME."""
    names = [name for (name,) in reader.query("SELECT DISTINCT key FROM trials, json_each(metrics_json) ORDER BY 1")]
    writer = csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow([*LEADING, *(plain(f"metric.{name}") for name in names), *TRAILING])
    for record in _records(reader, candidate):
        values = [*map(record.get, LEADING), *map(record["metrics"].get, names), *map(record.get, TRAILING)]
        writer.writerow(map(_inert, values))


def rows(reader: Reader) -> list[dict[str, Json]]:
    """Flat records. Beside the columns of the CSV, a tuning task's have `case`, `split` and each parameter.NAME."""
    split = reader.split()
    cases = {case: {"case": name, "split": part} for part, names in split.items() for case, name in names.items()}
    parameters = {
        candidate.id: {f"parameter.{name}": value for name, value in candidate.values.items()}
        for info in reader.tracks()
        if info.syntax is None
        for candidate, _ in reader.candidates(info.name)
    }
    return [
        {name: record[name] for name in LEADING}
        | cases.get(record["opponent"], {})
        | parameters.get(record["candidate"], {})
        | {f"metric.{name}": value for name, value in record["metrics"].items()}
        | {name: record[name] for name in TRAILING}
        for record in _records(reader, None)
    ]


def _inert(value: Json) -> Json:
    """A spreadsheet runs text that begins like a formula, unless an apostrophe comes first."""
    if not isinstance(value, str):
        return value
    formula = value.lstrip().startswith(tuple("=+-@＝＋－＠")) or value.startswith(("\t", "\r", "\n"))
    return plain(f"'{value}" if formula else value)


def _records(reader: Reader, candidate: Candidate | None) -> Iterator[dict[str, Json]]:
    tracks = dict(reader.query("SELECT id, track FROM candidates"))
    for each in reader.trials(candidate):
        trial, usage = each.trial, each.trial.usage
        leading = (
            each.candidate,
            tracks.get(each.candidate),
            each.generation,
            each.opponent,
            each.repeat,
            trial.status,
        )
        trailing = (usage.calls, usage.tokens, usage.dollars, trial.seconds, trial.feedback)
        yield dict(zip((*LEADING, "metrics", *TRAILING), (*leading, trial.metrics, *trailing), strict=True))
