"""What the engine tells whoever is watching."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from coevolve.core.generation import Step, TrackInfo
from coevolve.core.usage import Budget


@dataclass(frozen=True, slots=True)
class Started:
    """`resumed_at` is the last committed generation, or None for a new run."""

    tracks: Sequence[TrackInfo]
    lead: str
    max_generations: int
    budget: Budget
    resumed_at: int | None


@dataclass(frozen=True, slots=True)
class Committed:
    """`steps` are those of the tracks that are not idle, and always the leading track's, which is `lead`."""

    generation: int
    steps: Sequence[Step]
    lead: Step


@dataclass(frozen=True, slots=True)
class Notice:
    message: str
    warning: bool = False


@dataclass(frozen=True, slots=True)
class Stopped:
    """The search is over, and the verdict is next."""

    reason: str


Event: TypeAlias = Started | Committed | Notice | Stopped
Listener: TypeAlias = Callable[[Event], bool | None]
"""Returning True for `Committed` ends the search there. The verdict still follows."""
