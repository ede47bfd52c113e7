"""One generation of one track: how it is planned, what it did, and what it leaves on record."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import TypeAlias

from coevolve.core.candidate import Attempt
from coevolve.core.conclusion import CounterExample
from coevolve.core.context import Context, History
from coevolve.core.fitness import Descriptor, Objective, Scored
from coevolve.core.usage import Usage

Proposal: TypeAlias = Attempt | Callable[[Context], Awaitable[Attempt]]
"""A slot's attempt, or the slow work that makes it. That work may run while later commits change the track, so it
must hold everything it needs from the time of planning, and read no track's state."""


@dataclass(frozen=True, slots=True)
class Planning:
    """`stream(slot)` is that slot's random stream. `history` ends at the commit that the plan is made from, and knows
    what the generation's earlier rounds made."""

    generation: int
    stream: Callable[[int], Random]
    history: History
    round: int = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class Assessment:
    """What one generation did to one track.

    `population` is who survives, best first, all on one panel. `scored` are the children and the displaced members,
    failures included. A candidate in either that no attempt made is recorded too.

    `gain` is how far the track moved, in units of score: the new best less the old best, both on the current panel.
    `holdout` is the best's score on fixed cases that selection never sees. `exhausted` says that nothing new is
    left to try. `pending` says that its progress is yet to be measured, so the run has not converged. `notes` are
    figures for the report, by name, and `counter_examples` are all that the track now holds against champions.
    """

    population: Sequence[Scored] = ()
    scored: Sequence[Scored] = ()
    gain: float = 0.0
    holdout: float | None = None
    exhausted: bool = False
    pending: bool = False
    notes: Mapping[str, float] = field(default_factory=dict)
    counter_examples: Sequence[CounterExample] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class TrackInfo:
    """How to read a track's records. A reported fitness is `sign` times the score, so a minimised objective keeps its
    own units. `syntax` names the language of a text track ("python", "prose"), and is None for configurations.
    `idle` says why the track proposes nothing, where it does not. `measure` is what a reader is to call the fitness,
    where that is not the first objective's name."""

    name: str
    objectives: tuple[Objective, ...] = ()
    descriptors: tuple[Descriptor, ...] = ()
    sign: int = 1
    syntax: str | None = None
    idle: str | None = None
    measure: str = ""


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
    info: TrackInfo
