"""Candidates as a reader sees them: their text, how they differ, and which is the best."""

import json
from collections.abc import Sequence
from difflib import unified_diff
from typing import TypeVar

from coevolve.core.candidate import Candidate
from coevolve.core.errors import InputError, did_you_mean
from coevolve.core.fitness import Scored
from coevolve.core.generation import TrackInfo
from coevolve.core.identity import Json
from coevolve.store.reader import Reader

T = TypeVar("T")


def track_named(reader: Reader, name: str | None) -> TrackInfo:
    """None names the track that leads. A plural is understood."""
    tracks = {info.name: info for info in reader.tracks()}
    if not tracks:
        raise InputError(f"{reader.path} holds no generation yet. Resume the run, then look again.")
    wanted = reader.meta("lead") if name is None else name.removesuffix("s")
    if wanted not in tracks:
        raise InputError(f"This run has no {name} track. {did_you_mean(wanted, tracks)}")
    return tracks[wanted]


def best_id(reader: Reader, track: str) -> str | None:
    """The champion of a finished run's leading track; else the best of the track's last generation."""
    if track == reader.meta("lead") and (conclusion := reader.conclusion()):
        return conclusion.best
    latest = reader.latest(track)
    return latest.best_config_id if latest else None


def find(reader: Reader, name: str, track: str | None = None) -> Candidate:
    """`name` is an id, the start of one, or "best"."""
    if name != "best":
        return reader.candidate(name)
    info = track_named(reader, track)
    if (found := best_id(reader, info.name)) is None:
        raise InputError(f"The {info.name} track has no valid candidate. `coevolve show` lists what was tried.")
    return reader.candidate(found)


def fitness_of(info: TrackInfo, standing: Scored | None) -> float | None:
    """The score in the objective's own units."""
    return None if standing is None or standing.fitness.score is None else info.sign * standing.fitness.score


def status_of(standing: Scored | None) -> str:
    """One that never met a whole panel lost a race, or ran out of budget."""
    return standing.fitness.status if standing else "dropped"


def text_of(candidate: Candidate) -> str:
    """A text as it is; a configuration as one parameter a line."""
    if candidate.normalised is not None:
        return candidate.text
    return "".join(f"{name}: {_indented(value_text(value))}\n" for name, value in candidate.values.items())


def value_text(value: Json) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _indented(text: str) -> str:
    return text.replace("\n", "\n    ")


def diff(before: Candidate, after: Candidate) -> str:
    """A unified diff, empty where the two read the same."""
    context = 3 if after.normalised is not None else 0
    return unified(text_of(before), text_of(after), before.id[:8], after.id[:8], context=context)


def unified(before: str, after: str, old_name: str, new_name: str, *, context: int) -> str:
    old, new = (text.removesuffix("\n").split("\n") for text in (before, after))
    return "\n".join(unified_diff(old, new, old_name, new_name, n=context, lineterm=""))


def parent_diff(reader: Reader, candidate: Candidate) -> str:
    """Against the first parent. Empty for a seed."""
    parents = [each for each in candidate.origin.parents if reader.holds(each)]
    return diff(reader.candidate(parents[0]), candidate) if parents else ""


def changed_values(before: Candidate, after: Candidate) -> Sequence[tuple[str, str, str]]:
    """Each parameter that differs, with both values. An inactive one has no value."""
    old, new = before.values, after.values
    return [
        (name, value_text(old.get(name, "(not used)")), value_text(new.get(name, "(not used)")))
        for name in {**old, **new}
        if old.get(name) != new.get(name)
    ]


def spread(items: Sequence[T], count: int) -> Sequence[T]:
    """At most `count` items, evenly spaced, with the first and the last."""
    if len(items) <= count:
        return items
    return [items[step * (len(items) - 1) // (count - 1)] for step in range(count)]
