"""The seam between the engine and whatever evolves."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Protocol, TypeAlias

from coevolve.core.candidate import Attempt, Candidate
from coevolve.core.context import Context, History
from coevolve.core.fitness import Descriptor, Objective, Scored
from coevolve.core.identity import Json

Proposal: TypeAlias = Attempt | Callable[[Context], Awaitable[Attempt]]
"""A slot's attempt, or the slow work that makes it. That work may run while later commits change the track, so it
must hold everything it needs from the time of planning, and read no track's state."""


@dataclass(frozen=True, slots=True)
class Planning:
    """`stream(slot)` is that slot's random stream. `history` ends at the commit that the plan is made from."""

    generation: int
    stream: Callable[[int], Random]
    history: History


@dataclass(frozen=True, slots=True, kw_only=True)
class Assessment:
    """What one generation did to one track.

    `population` is who survives, best first, all on one panel. `scored` are the others that met a whole panel in this
    generation, failures included. A candidate in either that no attempt made is recorded too.

    `gain` is how far the track moved, in units of score: the new best less the old best, both on the current panel.
    `holdout` is the best's score on a fixed yardstick that selection never sees. `exhausted` says that nothing new is
    left to try. `pending` says that its progress is yet to be measured, so the run has not converged. `notes` are
    figures for the report, by name.
    """

    population: Sequence[Scored]
    scored: Sequence[Scored] = ()
    gain: float = 0.0
    holdout: float | None = None
    exhausted: bool = False
    pending: bool = False
    notes: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True, slots=True, kw_only=True)
class TrackInfo:
    """How to read a track's records. A reported fitness is `sign` times the score, so a minimised objective keeps its
    own units. `syntax` names the language of a text track ("python", "prose"), and is None for configurations.
    `idle` says why the track proposes nothing, where it does not."""

    name: str
    objectives: tuple[Objective, ...] = ()
    descriptors: tuple[Descriptor, ...] = ()
    sign: int = 1
    syntax: str | None = None
    idle: str | None = None


class Track(Protocol):
    """In each generation the engine plans every track, awaits the proposals, assesses the tracks in order, and commits
    what they save. Generation 0 assesses the seeds."""

    @property
    def info(self) -> TrackInfo: ...

    def seeds(self) -> Sequence[Candidate]: ...

    def plan(self, planning: Planning) -> Sequence[Proposal]:
        """One proposal for each slot. Changes no state: with `search.lag` it is called generations ahead."""

    async def assess(self, attempts: Sequence[Attempt], context: Context) -> Assessment:
        """Score the attempts, which are in slot order and include failures and duplicates, and update the archive."""

    async def rescore(self, context: Context) -> Assessment:
        """The scorer has changed since the restored state was saved: forget old scores and score survivors again."""

    def save(self) -> Json:
        """All that `restore` needs. It is written each generation, so it must not grow with the length of the run."""

    def restore(self, state: Json, history: History) -> None:
        """Become the track that saved `state`. May be called more than once."""
