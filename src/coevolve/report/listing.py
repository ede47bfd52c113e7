"""Candidates as text for a terminal."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from textwrap import indent

from coevolve.core.candidate import Candidate
from coevolve.core.errors import InputError
from coevolve.core.fitness import Scored
from coevolve.core.generation import TrackInfo
from coevolve.report.candidates import best_id, find, fitness_of, status_of, text_of, track_named
from coevolve.report.details import Detail, Part, attempt_detail, attempt_parts, candidate_detail, candidate_parts
from coevolve.report.failures import case_failures, failed_attempts
from coevolve.report.words import cell, counted
from coevolve.store.reader import Reader

Entry = tuple[Candidate, Scored | None]
LATEST_ATTEMPTS = 5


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
    note += _failed_attempts(reader, info)
    return f"{_table(reader, info, shown)}\n{note}" if shown else note


def ancestry(reader: Reader, candidate: Candidate) -> str:
    line = [candidate, *reader.ancestors(candidate)]
    return _table(reader, track_named(reader, candidate.track), [(each, reader.standing(each)) for each in line])


def described(reader: Reader, name: str, track: str | None) -> str:
    """All about a candidate, or about a failed attempt, which is named like "program/3/1"."""
    if "/" in name:
        if (attempt := failed_attempts(reader).get(name)) is None:
            raise InputError(f"No attempt {name} failed in this run. `coevolve show` lists those that did.")
        return _told(attempt_detail(attempt), attempt_parts(reader, attempt))
    candidate = find(reader, name, track)
    detail = candidate_detail(track_named(reader, candidate.track), candidate, reader.standing(candidate))
    facts = detail.facts | {"trials": cell(reader.trial_count(candidate))}
    parts = candidate_parts(reader, candidate, case_failures(reader, candidate.id).get(candidate.id, ()))
    return _told(replace(detail, title=f"{candidate.track} {candidate.id}", facts=facts), parts)


def _told(detail: Detail, parts: Sequence[Part]) -> str:
    facts = detail.facts | {"parents": " ".join(detail.parents), "prompt": detail.prompt or ""}
    blocks = [_aligned([detail.title.split(), *([name, fact] for name, fact in facts.items() if fact)])]
    for kind, heading, text in parts:
        if kind == "text":
            blocks.append(text.rstrip())
        elif kind in ("error", "reply"):
            blocks.append(f"{heading}\n{indent(text.rstrip(), '  ')}")
    return "\n\n".join(blocks)


def _failed_attempts(reader: Reader, info: TrackInfo) -> str:
    places = [place for place, attempt in failed_attempts(reader).items() if attempt.track == info.name]
    if not places:
        return ""
    latest = " ".join(places[-LATEST_ATTEMPTS:])
    return f"\n{counted(len(places), 'attempt')} gave no candidate. Give one as the id to see why. The latest: {latest}"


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
