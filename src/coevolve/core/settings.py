"""The engine's settings: the keys under `search` in a task file."""

from dataclasses import dataclass
from enum import StrEnum
from math import inf, isfinite
from typing import Any, Literal, TypeAlias

from coevolve.core.errors import InputError


class SelectionStrategy(StrEnum):
    TOURNAMENT = "tournament"
    ROULETTE = "roulette"
    RANK = "rank"
    ELITISM = "elitism"
    NSGA2 = "nsga2"


Method: TypeAlias = Literal["auto", "reflective", "evolution", "distribution", "bayesian", "random"]

RANGES: dict[str, tuple[float, float]] = {
    "population_size": (1, inf),
    "elite_count": (0, inf),
    "mutation_rate": (0, 1),
    "crossover_rate": (0, 1),
    "tournament_size": (1, inf),
    "max_generations": (0, inf),
    "patience": (1, inf),
    "convergence_threshold": (0, inf),
    "repeats": (1, inf),
    "concurrency": (1, inf),
    "width": (1, inf),
    "lag": (0, inf),
    "islands": (1, inf),
    "migration_interval": (0, inf),
}
# Whoever sets one of these, even to its default, has asked for the generational algorithm.
GENERATIONAL_KEYS = frozenset({"elite_count", "mutation_rate", "crossover_rate", "selection", "tournament_size"})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """A `patience` of None never converges, and a `migration_interval` of 0 never migrates. A `width` of None leaves
    it to each track. `given` is no key: it names the keys that the task or its user set."""

    seed: int = 0
    population_size: int = 10
    elite_count: int = 2
    mutation_rate: float = 0.2
    crossover_rate: float = 0.3
    selection: SelectionStrategy | None = None
    tournament_size: int = 3
    method: Method = "auto"
    racing: bool = True
    max_generations: int = 50
    patience: int | None = 10
    convergence_threshold: float = 0.01
    target: float | None = None
    repeats: int = 1
    concurrency: int = 8
    width: int | None = None
    lag: int = 0
    islands: int = 1
    migration_interval: int = 5
    given: frozenset[str] = frozenset()

    @property
    def generational(self) -> bool:
        """Whether a whole generation is bred from one population, and not each child from the latest results."""
        return self.lag > 0 or bool(self.given & GENERATIONAL_KEYS)

    def by_key(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "given"}

    def __post_init__(self) -> None:
        for name, (low, high) in RANGES.items():
            value = getattr(self, name)
            if value is not None and not low <= value <= high:
                allowed = f"{low} or more" if high == inf else f"from {low} to {high}"
                raise InputError(f"search.{name} is {value}, but it must be {allowed}.", key=("search", name))
        if self.target is not None and not isfinite(self.target):
            raise InputError(f"search.target is {self.target}. Give a finite number.", key=("search", "target"))
        if self.elite_count > self.population_size:
            raise InputError(
                f"search.elite_count is {self.elite_count}, above population_size {self.population_size}. "
                "Lower elite_count or raise population_size.",
                key=("search", "elite_count"),
            )
