"""The front door."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from coevolve.api import log
from coevolve.api.assembly import RunRequest
from coevolve.api.configs import EvolvableConfig
from coevolve.api.result import EvolutionResult
from coevolve.api.run_folder import fresh_folder
from coevolve.api.running import execute
from coevolve.api.settings import checked_search, merged
from coevolve.api.task import Task
from coevolve.api.task_file import TaskSource, load_task
from coevolve.core.blocking import wait_for
from coevolve.core.errors import InputError

Place = str | os.PathLike[str]
Seeds = Iterable[EvolvableConfig | Mapping[str, Any]]


class EvolutionEngine:
    """Runs tasks. The settings are the keys under `search` in a task file, and win over the task's own.

    Progress goes to the "coevolve" logger, at level INFO.
    """

    def __init__(self, **settings: Any) -> None:
        self._settings = checked_search(settings)
        # The task may still supply the population, so elites are held against it only if it is given here.
        merged({"population_size": max(1, self._settings.get("elite_count", 1))}, self._settings)

    def run(self, task: Task | Place, *, out: Place | None = None, seeds: Seeds = ()) -> EvolutionResult:
        """Run a task, or the task in a folder, into the folder `out`: by default a new one under ./runs.

        The same `out` resumes. `seeds` are configurations for the first population, and are scored again.
        Raises InputError for bad input, and Outage for a stop that can be resumed. Works inside a notebook.
        """
        return wait_for(self.evolve(task, out=out, seeds=seeds))

    async def evolve(self, task: Task | Place, *, out: Place | None = None, seeds: Seeds = ()) -> EvolutionResult:
        """The async form of `run`. Cancelling it leaves a run that can be resumed."""
        request = prepare(task, self._settings, seeds=seeds)
        folder = fresh_folder(request.source.folder.name) if out is None else Path(out)
        await execute(request, folder, log.to_logging)
        return EvolutionResult(folder)


def prepare(
    task: Task | Place, settings: Mapping[str, Any], *, seeds: Seeds = (), changes: Sequence[str] = ()
) -> RunRequest:
    if isinstance(task, str | os.PathLike):
        task, source = load_task(task, changes)
    elif isinstance(task, Task):
        source = TaskSource()
    else:
        raise InputError(f"The task is a {type(task).__name__}. Give a task folder, or a task such as a TuneTask.")
    if isinstance(seeds, str | os.PathLike | Mapping | EvolvableConfig):
        raise InputError("seeds is a list of configurations. For a candidates file, give load_candidate_configs(path).")
    return RunRequest(
        task, source, settings, [each.config if isinstance(each, EvolvableConfig) else each for each in seeds]
    )
