"""The keys that every kind of task has, and what a kind is given to build its job."""

from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, PlainValidator, ValidationError

from coevolve.api.settings import checked_budget, checked_search
from coevolve.api.validation import explain
from coevolve.core.execution import Sandbox
from coevolve.core.settings import Settings
from coevolve.core.usage import Budget
from coevolve.core.workers import Workers
from coevolve.engine.job import Job
from coevolve.models.roles import Roles, RolesSpec

TUNING_ONLY = (
    *("search.mutation_rate", "search.method", "search.racing"),
    *("models.judge", "models.answer", "models.embedding"),
)


@dataclass(frozen=True)
class Resources:
    """Relative paths in a task start at `folder`. `seeds` are nested configurations from an earlier run. `recorded` is
    a mapping kept in the run database: what a kind puts there while it builds is there again on a resume. What is
    pushed on `cleanup` is closed when the run ends.

    With `remote`, the workers are on other machines, where a copy of `folder` is the working folder and can be
    imported from. `out` is the run's folder, and None while a task is only being checked. Without
    `searching`, configurations are only scored, so nothing that proposes them is needed.
    """

    folder: Path
    settings: Settings
    budget: Budget
    roles: Roles
    workers: Workers
    sandbox: Sandbox
    seeds: Sequence[Mapping[str, Any]]
    recorded: dict[str, Any]
    cleanup: AsyncExitStack
    remote: bool = False
    out: Path | None = None
    searching: bool = True


class DaskSpec(BaseModel):
    """A Dask scheduler whose workers run the trials."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    address: str = Field(min_length=1, description="The scheduler, such as tcp://10.0.0.5:8786.")
    wait: float = Field(600, gt=0, description="Seconds to wait while it has no worker, before the run stops.")


class Task(BaseModel):
    """Bad keys and values raise InputError."""

    model_config = ConfigDict(extra="forbid", arbitrary_types_allowed=True, defer_build=True)

    models: RolesSpec = Field(RolesSpec(), description="The models, by role.")
    search: Annotated[dict[str, Any], PlainValidator(checked_search, json_schema_input_type=Settings)] = Field(
        {}, description="The engine's settings."
    )
    budget: Annotated[Budget, PlainValidator(checked_budget, json_schema_input_type=Budget)] = Field(
        Budget(), description="Hard caps on the whole run."
    )
    templates: Path | None = Field(None, description="A folder of Jinja files that replace the built-in prompts.")
    dask: DaskSpec | None = Field(None, description="Run trials on a Dask cluster.")

    def __init__(self, /, **keys: Any) -> None:
        try:
            super().__init__(**keys)
        except ValidationError as error:
            raise explain(error, type(self), keys) from None

    def _search_defaults(self) -> Mapping[str, Any]:
        """Settings in which this kind differs from the engine's defaults."""
        return {}

    def _ignored_keys(self) -> Sequence[str]:
        """Dotted keys that this kind accepts, and that change nothing in it."""
        return ()

    async def _build(self, resources: Resources) -> Job:
        raise TypeError("Task only holds the keys that all kinds share. Make a ProgramTask, TuneTask or MemoryTask.")
