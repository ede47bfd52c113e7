"""What a committed generation leaves on record."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from coevolve.core.candidate import Attempt
from coevolve.core.track import Assessment
from coevolve.core.usage import Usage


@dataclass(frozen=True, slots=True, kw_only=True)
class GenerationStats:
    """One track after one generation. Generation 0 holds the seeds.

    Fitnesses are in the objective's own units, on `panel`, and None where there is no valid candidate or no holdout.
    `new`, `duplicates` and `failed` count this generation's attempts. `usage` and `seconds` are the run's so far.
    """

    generation: int
    track: str
    best_fitness: float | None
    mean_fitness: float | None
    holdout_fitness: float | None
    best_config_id: str | None
    panel: str | None
    population: tuple[str, ...]
    new: int
    duplicates: int
    failed: int
    usage: Usage
    seconds: float
    notes: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Step:
    """One track's part of a generation."""

    attempts: Sequence[Attempt]
    assessment: Assessment
    stats: GenerationStats
