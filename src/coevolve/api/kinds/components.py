"""Components as a task gives them: mappings from a file, or the classes themselves from Python."""

from functools import reduce
from operator import or_
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from coevolve.core.parameter import ParameterType
from coevolve.core.space import CrossoverStrategy, EvolvableComponent, MutationStrategy, ParameterDef

Direction: TypeAlias = Literal["max", "min"]
Mutation: TypeAlias = Literal["gaussian_numeric", "uniform_numeric", "categorical", "llm_prompt", "swap"]


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _lowered(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


def _keys_of(value: Any) -> Any:
    """An instance is checked as its keys would be. A component with nothing under it has no keys."""
    return vars(value) if isinstance(value, ParameterDef | EvolvableComponent) else {} if value is None else value


def _flag_names(value: Any) -> Any:
    return [str(flag.name) for flag in value] if isinstance(value, MutationStrategy) else _listed(value)


def _flag_name(value: Any) -> Any:
    return _lowered(value.name if isinstance(value, MutationStrategy) else value)


Names: TypeAlias = Annotated[list[str], BeforeValidator(_listed)]


class ParameterSpec(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    type: ParameterType
    default: Any = Field(None, description="The starting value. Left out, the middle of the range or the first choice.")
    min: float | None = Field(None, description="The lowest number, or the shortest list.")
    max: float | None = Field(None, description="The highest number, or the longest list.")
    log: bool = Field(False, description="Search a number on a log scale.")
    step: float | None = Field(None, description="Keep a number to multiples of this above min.")
    choices: list[Any] = Field([], description="The values of a choice, or the items of a list or a subset.")
    fields: Names = Field([], description="The fields of a case that an example shows.")
    placeholders: Names | None = Field(None, description="What a prompt must keep. Left out, each {name} in it.")
    max_chars: int | None = Field(None, description="The longest that a prompt may grow.")
    when: dict[str, Any] = Field({}, description="The values of other parameters under which this one matters.")
    capped_by: str | None = Field(None, description="A model's capability, such as embedding.max_tokens.")
    description: str = ""


class ComponentSpec(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    parameters: dict[str, Annotated[ParameterSpec, BeforeValidator(_keys_of)]] = {}
    mutation: Annotated[list[Annotated[Mutation, BeforeValidator(_flag_name)]] | None, BeforeValidator(_flag_names)] = (
        Field(None, description="The kinds of mutation to use. Left out, all that suit each parameter.")
    )
    crossover: Annotated[CrossoverStrategy | None, BeforeValidator(_lowered)] = None
    constraints: Names = Field([], description="Inequalities between its parameters, such as overlap < size.")
    metrics: dict[str, Direction] | Names = Field([], description="Its objectives, where the task states none.")
    description: str = ""

    def component(self) -> EvolvableComponent:
        return EvolvableComponent(
            parameters={name: ParameterDef(**dict(each)) for name, each in self.parameters.items()},
            mutation=reduce(or_, (MutationStrategy[name.upper()] for name in self.mutation)) if self.mutation else None,
            crossover=self.crossover,
            constraints=self.constraints,
            metrics=self.metrics,
            description=self.description,
        )


Components: TypeAlias = dict[str, Annotated[ComponentSpec, BeforeValidator(_keys_of)]]
