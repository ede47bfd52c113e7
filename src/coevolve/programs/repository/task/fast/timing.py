"""The original and a rewrite, timed in turn on the recorded calls or the workload."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

from coevolve.authoring.markers import lines_of
from coevolve.programs.repository.task.guest import GuestFailed, run_guest
from coevolve.programs.repository.task.pieces import Piece, pieces
from coevolve.programs.repository.task.splicing import spliced
from coevolve.programs.repository.task.subject import Subject

MOST_LAPS = 60
SPARE_SECONDS = 120.0  # For the laps that warm up, the last one begun, and the profile.
LINES_SHOWN = 8
# Imports of one package differ by this much from lap to lap: so many seconds, or this share of the whole.
IMPORT_NOISE_SECONDS, IMPORT_NOISE_SHARE = 1e-3, 0.1


class Laps(NamedTuple):
    """Seconds for each lap."""

    before: list[float]
    after: list[float]

    @property
    def ratio(self) -> float:
        """The median over pairs of laps, which ran side by side and so shared whatever slowed the machine."""
        return median(old / max(new, 1e-9) for old, new in zip(self.before, self.after, strict=True))


@dataclass(frozen=True)
class Timing:
    """`own` is the time inside the function, or the whole where that cannot be told apart, as with a generator. A lap
    makes so many `calls` of it. `profile` says where the rewrite's time goes, a line each."""

    own: Laps
    whole: Laps | None
    importing: Laps
    calls: int
    profile: list[str]

    @property
    def loading(self) -> float:
        """The seconds that the rewrite adds to importing the package, where that is beyond noise."""
        old, new = min(self.importing.before), min(self.importing.after)
        return new - old if new - old > max(IMPORT_NOISE_SECONDS, IMPORT_NOISE_SHARE * old) else 0.0


def race(subject: Subject, program: str, *, seconds: float, number: int = 0, whole: bool = False) -> Timing:
    """Laps go on for `seconds` of CPU. `number` says which side begins. Raises GuestFailed."""
    target = subject.target
    sources = [target.source, spliced(target, program)]
    lines = _editable_lines(subject, sources[1])
    plan = {
        "path": target.path,
        "versions": [{"plain": source, "watched": _watched(source, target.piece)} for source in sources],
        "scripts": subject.survey.scripts,
        "workload": subject.workload,
        "lines": [] if whole else lines,
        "whole": whole,
        "seconds": seconds,
        "most_laps": MOST_LAPS,
        "round": number,
    }
    result = run_guest(subject.project, "race", plan, seconds=seconds + SPARE_SECONDS, hash_seed=number)
    watched, plain = result["laps"].get("watched"), result["laps"].get("plain")
    first = watched or plain
    if sum(lap["raised"] for lap in first[1]) > sum(lap["raised"] for lap in first[0]):
        raise GuestFailed("It raises where the original does not.")
    return Timing(
        own=_laps(watched, "inside") if watched else _laps(plain, "total"),
        whole=_laps(plain, "total") if plain else None,
        importing=_laps(first, "importing"),
        calls=result["calls"],
        profile=_profile(result["profile"], sources[1]),
    )


def in_units(seconds: float) -> str:
    scale, unit = next((each for each in ((1.0, "s"), (1e-3, "ms")) if seconds >= each[0]), (1e-6, "µs"))
    return f"{seconds / scale:.3g} {unit}"


def _laps(sides: Sequence[Sequence[dict[str, float]]], measure: str) -> Laps:
    return Laps(*([lap[measure] for lap in side] for side in sides))


def _watched(source: str, target: Piece) -> str:
    """The source with the guest's stopwatch as the target's innermost decorator."""
    piece = [each for each in pieces(source) if each.key == target.key and each.is_function][-1]
    lines = lines_of(source)
    lines.insert(piece.node.lineno - 1, f"{piece.indent}@_coevolve_stopwatch\n")
    return "".join(lines)


def _editable_lines(subject: Subject, source: str) -> list[int]:
    """Those of the editable functions, and of the functions that the rewrite adds."""
    frozen = {each.key for each in subject.target.pieces} - {each.key for each in subject.target.editable}
    return [line + 1 for each in pieces(source) if each.is_function and each.key not in frozen for line in each.lines]


def _profile(rows: Sequence[Sequence[float]], source: str) -> list[str]:
    lines, slowest = lines_of(source), sorted(rows, key=lambda row: -row[2])[:LINES_SHOWN]
    return [
        f"`{lines[int(line) - 1].strip()}` ran {hits:,.0f} times and took {in_units(seconds)} under a line profiler"
        for line, hits, seconds in slowest
    ]
