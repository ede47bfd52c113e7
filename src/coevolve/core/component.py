"""A named group of parameters, and the ways in which it may change."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Flag, StrEnum, auto

from coevolve.core.parameter import ParameterDef


class MutationStrategy(Flag):
    """Combine them with `|`. Where several suit a parameter, one is drawn for each mutation."""

    GAUSSIAN_NUMERIC = auto()
    UNIFORM_NUMERIC = auto()
    CATEGORICAL = auto()
    LLM_PROMPT = auto()
    SWAP = auto()


class CrossoverStrategy(StrEnum):
    UNIFORM = "uniform"
    SINGLE_POINT = "single_point"
    BLEND = "blend"


SUITED = {
    "float": MutationStrategy.GAUSSIAN_NUMERIC | MutationStrategy.UNIFORM_NUMERIC,
    "int": MutationStrategy.GAUSSIAN_NUMERIC | MutationStrategy.UNIFORM_NUMERIC,
    "bool": MutationStrategy.CATEGORICAL,
    "choice": MutationStrategy.CATEGORICAL,
    "subset": MutationStrategy.CATEGORICAL,
    "list": MutationStrategy.CATEGORICAL | MutationStrategy.SWAP,
    "examples": MutationStrategy.CATEGORICAL | MutationStrategy.SWAP,
    "prompt": MutationStrategy.LLM_PROMPT,
}


@dataclass(frozen=True, kw_only=True)
class EvolvableComponent:
    """Parameters by name. A parameter that no flag of `mutation` suits mutates in every way that suits its type.

    `constraints` are inequalities such as "overlap < size"; a parameter of another component is named with a dot.
    `metrics` are what the component is judged by, such as {"recall": "max"}: a task that states no objectives takes
    those of the components that it frees.
    """

    parameters: Mapping[str, ParameterDef]
    mutation: MutationStrategy | None = None
    crossover: CrossoverStrategy | None = None
    constraints: Sequence[str] = ()
    metrics: Mapping[str, str] | Sequence[str] = ()
    description: str = ""
