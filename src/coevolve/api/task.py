"""The keys that every kind of task has, and what a kind is given to build its job."""

from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from coevolve.core.execution import Sandbox
from coevolve.core.job import Job
from coevolve.core.settings import Settings
from coevolve.core.usage import Budget
from coevolve.core.workers import Workers
from coevolve.models.roles import Roles, RolesSpec


@dataclass(frozen=True)
class Workshop:
    """Relative paths in a task start at `folder`. `seeds` are nested configurations from an earlier run. `recorded` is
    a mapping kept in the run database: what a kind puts there while it builds is there again on a resume. What is
    pushed on `cleanup` is closed when the run ends."""

    folder: Path
    settings: Settings
    budget: Budget
    roles: Roles
    workers: Workers
    sandbox: Sandbox
    seeds: Sequence[Mapping[str, Any]]
    recorded: dict[str, Any]
    cleanup: AsyncExitStack


class Task(BaseModel):
    models: RolesSpec = RolesSpec()
    search: dict[str, Any] = {}
    budget: Budget = Budget()
    templates: Path | None = None

    def _search_defaults(self) -> Mapping[str, Any]:
        """Settings in which this kind differs from the engine's defaults."""
        return {}

    async def _build(self, workshop: Workshop) -> Job:
        raise TypeError("Build one of the kinds of task.")
