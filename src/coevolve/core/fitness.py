"""The one meaning of "better" that selection, prompts, stopping and the report share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from coevolve.core.candidate import Candidate


@dataclass(frozen=True, slots=True)
class Objective:
    name: str
    direction: Literal["max", "min"] = "max"

    @property
    def sign(self) -> int:
        """Multiply a value by this, and higher is better."""
        return 1 if self.direction == "max" else -1


@dataclass(frozen=True, slots=True)
class Fitness:
    """A candidate's results on one panel. Fitnesses on different panels are never compared.

    `score` is higher for better, and None for a failure, whose cause is then `status`. `objectives` are in the user's
    own units. `ties` break equal scores, higher first: a negated size makes the smaller candidate win.
    """

    panel: str
    score: float | None
    objectives: Mapping[str, float] = field(default_factory=dict)
    ties: tuple[float, ...] = ()
    status: str = "ok"

    @property
    def valid(self) -> bool:
        return self.score is not None

    @property
    def key(self) -> tuple[bool, float, tuple[float, ...]]:
        """Sorts worst first. A failure is below every valid score, however negative."""
        return (self.valid, self.score or 0.0, self.ties)


@dataclass(frozen=True, slots=True)
class Descriptor:
    """A named axis of a MAP-Elites grid. `edges` are the fixed borders between its bins, in rising order."""

    name: str
    edges: tuple[float, ...]


@dataclass(frozen=True, slots=True)
class Scored:
    """A candidate that has met a whole panel. `descriptors` follow the order of its track's."""

    candidate: Candidate
    fitness: Fitness
    descriptors: tuple[float, ...] = ()


class Archive(Protocol):
    def survivors(self, standings: Sequence[Scored]) -> list[Scored]:
        """Who survives of these standings on one panel, best first. The best always does; the earlier wins a tie."""
