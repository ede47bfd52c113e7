"""The methods of tuning, each a choice of parts, and which of them a run takes."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from math import inf
from typing import Protocol, TypeAlias

from coevolve.core.candidate import Attempt, Candidate
from coevolve.core.component import MutationStrategy
from coevolve.core.context import Context, History
from coevolve.core.errors import InputError
from coevolve.core.generation import Proposal
from coevolve.core.identity import Json
from coevolve.core.settings import GENERATIONAL_KEYS, Settings
from coevolve.core.space import Space
from coevolve.core.usage import Budget
from coevolve.search.distribution import TYPES
from coevolve.search.parts import Credit, Operator, Slot
from coevolve.search.population import Population
from coevolve.search.sampling import drawable
from coevolve.tuning.goal import Objectives
from coevolve.tuning.minibatch import SCHEDULES
from coevolve.tuning.panel import TrainingPanel
from coevolve.tuning.race import Screened
from coevolve.tuning.reflection.selection_set import Moved
from coevolve.tuning.scores import Scores

Screen: TypeAlias = Callable[
    [Sequence[Attempt], Sequence[Candidate], Population, TrainingPanel, Context], Awaitable[Screened]
]
"""Given a generation's attempts and the children left unfinished before, has those that deserve it meet every case."""


# A task that sets any of these, even to its default, has asked for evolution.
EVOLUTION_KEYS = GENERATIONAL_KEYS | {"racing", "islands"}
# The distribution method pays off where few configurations could meet every case, and there are cases to sample from.
FEW_CONFIGURATIONS, ENOUGH_CASES = 100, 30
# With fewer cases, the Bayesian method does, up to this many configurations.
MODELLED_CONFIGURATIONS = 500
# The reflective method follows one incumbent, which suits prompts. Many other parameters call for a population.
OTHERS_A_PROMPT = 3


class Steering(Protocol):
    """A method that chooses the cases of the panel."""

    async def first_panel(self, start: Candidate, panel: TrainingPanel, context: Context) -> TrainingPanel: ...

    async def advance(self, population: Population, panel: TrainingPanel, context: Context) -> Moved | None:
        """After the seeds, and after each round. None where the panel stays."""


@dataclass(frozen=True)
class Method:
    """With `draws_founders`, the first population is filled up with configurations drawn at random."""

    name: str
    operator: Operator
    screen: Screen
    draws_founders: bool = True
    steering: Steering | None = None


class MethodChoice(Operator):
    """Stands for the operator of the `current` method. Under `auto`, the choice waits for the price of a trial, and a
    resumed run keeps the method that it began with, whatever its budget is now."""

    def __init__(
        self,
        methods: Sequence[Method],
        space: Space,
        goal: Objectives,
        cases: int,
        settings: Settings,
        budget: Budget,
        setup_is_dear: Callable[[Scores, Context], Awaitable[bool]],
    ) -> None:
        self._setup_is_dear = setup_is_dear
        self._methods = {method.name: method for method in methods}
        self._suited = partial(choose_method, space, goal, cases, settings)
        self._first = self.current = self._methods[self._suited(budget.trials)]
        self._trials_to_model = len(space.free) * cases * settings.repeats
        self._resumed = False
        self._may_keep = set(self._methods) if settings.method == "auto" else set()
        if modelling_obstacle(space, goal):
            self._may_keep -= {*SCHEDULES, "bayesian"}
        if reflective_obstacle(space, goal, settings):
            self._may_keep.discard("reflective")

    async def choose(self, start: Scores, context: Context) -> None:
        """Once the start is scored, it is known how many trials a cap on calls, tokens or dollars covers. The
        distribution method spends them on hundreds of configurations, so it gives way where each is dear to set up.
        A Gaussian process learns too little unless the trials would score a configuration for each parameter."""
        if (trials := context.price_trials()) == inf or self._resumed:
            return
        name = self._suited(int(trials))
        if name == "distribution" and "bayesian" in self._may_keep and await self._setup_is_dear(start, context):
            name = "bayesian" if trials > self._trials_to_model else "coarse distribution"
        self.current = self._methods[name]

    def count(self) -> int:
        return self.current.operator.count()

    def paid(self) -> bool:
        return self.current.operator.paid()

    def age(self) -> None:
        self.current.operator.age()

    def propose(self, slots: Sequence[Slot]) -> Iterable[Proposal]:
        return self.current.operator.propose(slots)

    def credit(self, credits: Sequence[Credit]) -> None:
        self.current.operator.credit(credits)

    def exhausted(self, tried: Callable[[str], bool]) -> bool:
        return self.current.operator.exhausted(tried)

    def save(self) -> dict[str, Json]:
        return {"method": self.current.name} | self.current.operator.save()

    def restore(self, state: Mapping[str, Json], history: History) -> None:
        self.current = self._methods[state["method"]] if state["method"] in self._may_keep else self._first
        self.current.operator.restore(state, history)
        self._resumed = True

    def forget(self) -> None:
        self.current.operator.forget()


def choose_method(space: Space, goal: Objectives, cases: int, settings: Settings, trials: int | None) -> str:
    """Raises InputError where the method asked for cannot search this task."""
    key = ("search", "method")
    if settings.method in ("distribution", "bayesian") and (obstacle := modelling_obstacle(space, goal)):
        raise InputError(f"search.method is {settings.method}, which cannot {obstacle}. Use evolution.", key=key)
    if settings.method == "random" and len(drawable(space)) < len(space.free):
        raise InputError("search.method is random, which cannot write a prompt. Use evolution.", key=key)
    if settings.method == "reflective" and (obstacle := reflective_obstacle(space, goal, settings)):
        raise InputError(f"search.method is reflective, which cannot {obstacle}. Use evolution.", key=key)
    if settings.method != "auto":
        return settings.method
    if _suits_reflection(space, goal, settings):
        return "reflective"
    bred = settings.given & EVOLUTION_KEYS or any(
        component.mutation or component.crossover for component in space.components.values()
    )
    if bred or modelling_obstacle(space, goal):
        return "evolution"
    affordable = inf if trials is None else trials / (cases * settings.repeats)
    if cases < ENOUGH_CASES:
        return "bayesian" if cases == 1 or affordable <= MODELLED_CONFIGURATIONS else "evolution"
    return "distribution" if affordable <= FEW_CONFIGURATIONS and space.size > 10 * affordable else "evolution"


def modelling_obstacle(space: Space, goal: Objectives) -> str | None:
    """What keeps the distribution and Bayesian methods from a task."""
    if unfit := [name for name in space.free if space.parameters[name].type not in TYPES]:
        return f"search {unfit[0]}, of type {space.parameters[unfit[0]].type}"
    if goal.pareto:
        return "spread over several objectives that have no weights"
    return None if goal.separable else "measure a correlation on a few cases"


def reflective_obstacle(space: Space, goal: Objectives, settings: Settings) -> str | None:
    if not set(space.prompts) & set(space.free):
        return "search a task that has no prompt for a model to rewrite"
    if goal.pareto:
        return "spread over several objectives that have no weights"
    if settings.lag or settings.islands > 1:
        return "propose ahead with search.lag" if settings.lag else "keep islands"
    return None if goal.separable else "measure a correlation on a few cases"


def _suits_reflection(space: Space, goal: Objectives, settings: Settings) -> bool:
    prompts = len(set(space.prompts) & set(space.free))
    bred = settings.given & EVOLUTION_KEYS or any(
        component.crossover or component.mutation not in (None, MutationStrategy.LLM_PROMPT)
        for component in space.components.values()
    )
    few_others = len(space.free) - prompts <= OTHERS_A_PROMPT * prompts
    return few_others and not bred and not reflective_obstacle(space, goal, settings)
