"""Which way of searching a run takes."""

from typing import Literal, TypeAlias

from coevolve.core.errors import InputError
from coevolve.core.settings import Settings
from coevolve.core.space import Space
from coevolve.core.usage import Budget
from coevolve.search.distribution import TYPES
from coevolve.search.sampling import drawable
from coevolve.tuning.goal import Goal

Method: TypeAlias = Literal["evolution", "distribution", "random"]

# A task that sets any of these has asked for evolution.
EVOLUTION_SETTINGS = (
    "elite_count",
    "mutation_rate",
    "crossover_rate",
    "selection",
    "tournament_size",
    "racing",
    "islands",
)
# The distribution method pays off where few configurations could meet every case, and there are cases to sample from.
FEW_CONFIGURATIONS, ENOUGH_CASES = 100, 30


def choose_method(space: Space, goal: Goal, cases: int, settings: Settings, budget: Budget) -> Method:
    """Raises InputError where the method asked for cannot search this task."""
    key = ("search", "method")
    if settings.method == "distribution" and (obstacle := distribution_obstacle(space, goal)):
        raise InputError(f"search.method is distribution, which cannot {obstacle}. Use evolution.", key=key)
    if settings.method == "random" and len(drawable(space)) < len(space.free):
        raise InputError("search.method is random, which cannot write a prompt. Use evolution.", key=key)
    if settings.method != "auto":
        return settings.method
    if budget.trials is None or cases < ENOUGH_CASES or distribution_obstacle(space, goal):
        return "evolution"
    affordable = budget.trials / (cases * settings.repeats)
    bred = any(getattr(settings, name) != getattr(Settings, name) for name in EVOLUTION_SETTINGS) or any(
        component.mutation or component.crossover for component in space.components.values()
    )
    return (
        "distribution"
        if affordable <= FEW_CONFIGURATIONS and space.size > 10 * affordable and not bred
        else "evolution"
    )


def distribution_obstacle(space: Space, goal: Goal) -> str | None:
    if unfit := [name for name in space.free if space.parameters[name].type not in TYPES]:
        return f"search {unfit[0]}, of type {space.parameters[unfit[0]].type}"
    if goal.pareto:
        return "spread over several objectives that have no weights"
    return None if goal.separable else "measure a correlation on a few cases"
