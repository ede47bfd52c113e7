"""Candidates as text for a terminal."""

from collections.abc import Sequence
from dataclasses import dataclass

from coevolve.core.candidate import Candidate
from coevolve.core.fitness import Scored
from coevolve.core.generation import TrackInfo
from coevolve.report.candidates import best_id, fitness_of, status_of, text_of, track_named
from coevolve.report.words import cell, counted, number
from coevolve.store.reader import Reader

Entry = tuple[Candidate, Scored | None]


@dataclass(frozen=True)
class Filter:
    generation: int | None = None
    status: str | None = None
    operator: str | None = None
    contains: str | None = None

    def admits(self, candidate: Candidate, standing: Scored | None) -> bool:
        return (
            self.generation in (None, candidate.generation)
            and self.status in (None, status_of(standing))
            and candidate.origin.operator.startswith(self.operator or "")
            and (self.contains is None or self.contains in text_of(candidate))
        )


def listed(reader: Reader, info: TrackInfo, wanted: Filter, *, by_score: bool, limit: int) -> str:
    """By score, those on the last panel come first, and the others follow newest first: panels are never compared."""
    entries = [entry for entry in reader.candidates(info.name) if wanted.admits(*entry)]
    latest, best = reader.latest(info.name), best_id(reader, info.name)

    def rank(entry: Entry) -> tuple[object, ...]:
        candidate, standing = entry
        if standing and latest and standing.fitness.panel == latest.panel and standing.fitness.valid:
            return (2, candidate.id == best, standing.fitness.key)
        return (int(bool(standing and standing.fitness.valid)), candidate.generation)

    shown = (sorted(entries, key=rank, reverse=True) if by_score else entries)[: limit or None]
    note = f"{len(shown):,} of {counted(len(entries), 'candidate')} in the {info.name} track."
    return f"{_table(reader, info, shown)}\n{note}" if shown else note


def ancestry(reader: Reader, candidate: Candidate) -> str:
    line = [candidate, *reader.ancestors(candidate)]
    return _table(reader, track_named(reader, candidate.track), [(each, reader.standing(each)) for each in line])


def described(reader: Reader, candidate: Candidate) -> str:
    origin, standing = candidate.origin, reader.standing(candidate)
    facts = {
        "generation": str(candidate.generation),
        "made by": ", ".join(filter(None, [origin.operator, origin.model])),
        "parents": " ".join(origin.parents),
        "prompt": origin.prompt,
        "status": status_of(standing),
        "trials": cell(reader.trial_count(candidate)),
        "fitness": cell(fitness_of(track_named(reader, candidate.track), standing)),
        **{name: number(value) for name, value in (standing.fitness.objectives if standing else {}).items()},
    }
    head = _aligned([[candidate.track, candidate.id], *([name, fact] for name, fact in facts.items() if fact)])
    return f"{head}\n\n{text_of(candidate).rstrip()}"


def _table(reader: Reader, info: TrackInfo, entries: Sequence[Entry]) -> str:
    names, latest = [objective.name for objective in info.objectives], reader.latest(info.name)
    rows, stale = [["id", "generation", "fitness", *names, "status", "made by", "parents"]], False
    for candidate, standing in entries:
        earlier = bool(standing and standing.fitness.valid and latest and standing.fitness.panel != latest.panel)
        stale |= earlier
        rows.append(
            [
                *(candidate.id[:8], str(candidate.generation), cell(fitness_of(info, standing)) + "*" * earlier),
                *(cell(standing and standing.fitness.objectives.get(name)) for name in names),
                *(status_of(standing), candidate.origin.operator, " ".join(p[:8] for p in candidate.origin.parents)),
            ]
        )
    return _aligned(rows) + "\n* Measured on an earlier panel, so not comparable with the others." * stale


def _aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
