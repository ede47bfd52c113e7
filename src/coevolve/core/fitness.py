"""The one meaning of "better" that selection, prompts, stopping and the report share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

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
    `case_scores` follow the panel's cases, higher for better, and `passed` is the share of them that it did not fail.
    `summary` says in a sentence how it does, for a model or a reader.
    """

    panel: str
    score: float | None
    objectives: Mapping[str, float] = field(default_factory=dict)
    ties: tuple[float, ...] = ()
    status: str = "ok"
    case_scores: Sequence[float] = ()
    passed: float = 1.0
    summary: str = ""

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
    """A candidate that has met a whole panel. `descriptors` follow the order of its track's. `evaluation` is what its
    assessor derived the fitness from, such as its trials."""

    candidate: Candidate
    fitness: Fitness
    descriptors: tuple[float, ...] = ()
    evaluation: Any = field(default=None, compare=False, repr=False)

    @property
    def summary(self) -> str:
        return self.fitness.summary
