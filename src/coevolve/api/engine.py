"""The front door."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Never

from coevolve.api import log
from coevolve.api.assembly import RunRequest
from coevolve.api.configs import EvolvableConfig
from coevolve.api.evaluating import ConfigSource, evaluation_of
from coevolve.api.events import Callback, CallbackListener
from coevolve.api.result import EvolutionResult
from coevolve.api.run_folder import fresh_folder
from coevolve.api.running import execute
from coevolve.api.settings import checked_search, merged
from coevolve.api.task import Task
from coevolve.api.task_file import TaskSource, load_task
from coevolve.core.blocking import wait_for
from coevolve.core.errors import InputError
from coevolve.core.settings import Method, SelectionStrategy
from coevolve.engine.events import Event
from coevolve.tuning.evaluating import Evaluation

Place = str | os.PathLike[str]
Seeds = Iterable[EvolvableConfig | Mapping[str, Any]]


class AsInTheTask:
    def __repr__(self) -> str:
        return "<as in the task>"


# A setting's default is the task's to give, and None is a value of some.
UNSET: Any = AsInTheTask()


class EvolutionEngine:
    """Runs tasks. The settings are the keys under `search` in a task file, and win over the task's own.

    Progress goes to the "coevolve" logger, at level INFO.
    """

    def __init__(
        self,
        *,
        seed: int = UNSET,
        population_size: int = UNSET,
        elite_count: int = UNSET,
        mutation_rate: float = UNSET,
        crossover_rate: float = UNSET,
        selection: SelectionStrategy | str | None = UNSET,
        tournament_size: int = UNSET,
        method: Method = UNSET,
        racing: bool = UNSET,
        max_generations: int = UNSET,
        patience: int | None = UNSET,
        convergence_threshold: float = UNSET,
        target: float | None = UNSET,
        repeats: int = UNSET,
        concurrency: int = UNSET,
        width: int | None = UNSET,
        lag: int = UNSET,
        islands: int = UNSET,
        migration_interval: int = UNSET,
        **unknown: Never,
    ) -> None:
        named = {name: value for name, value in locals().items() if name not in ("self", "unknown")}
        self._settings = checked_search({name: value for name, value in named.items() if value is not UNSET} | unknown)
        # The task may still supply the population, so elites are held against it only if it is given here.
        merged({"population_size": max(1, self._settings.get("elite_count", 1))}, self._settings)

    def run(
        self, task: Task | Place, *, out: Place | None = None, seeds: Seeds = (), callback: Callback | None = None
    ) -> EvolutionResult:
        """Run a task, or the task in a folder, into the folder `out`: by default a new one under ./runs.

        The same `out` resumes. `seeds` are configurations for the first population, and are scored again. `callback`
        is given each event; if it returns True, the search ends and the verdict follows.
        Raises InputError for bad input, and Outage for a stop that can be resumed. Works inside a notebook.
        """
        return wait_for(self.evolve(task, out=out, seeds=seeds, callback=callback))

    async def evolve(
        self, task: Task | Place, *, out: Place | None = None, seeds: Seeds = (), callback: Callback | None = None
    ) -> EvolutionResult:
        """The async form of `run`. Cancelling it leaves a run that can be resumed."""
        listener, request = CallbackListener(callback), prepare(task, self._settings, seeds=seeds)
        folder = (fresh_folder(request.source.folder.name) if out is None else Path(out)).absolute()

        def listen(event: Event) -> bool:
            log.to_logging(event)
            return listener.hear(event, folder)

        await execute(request, folder, listen)
        result = EvolutionResult(folder)
        listener.finish(result)
        return result

    def evaluate(self, task: Task | Place, config: ConfigSource, *, against: ConfigSource | None = None) -> Evaluation:
        """Score a configuration on a tuning task's cases, beside `against` or else the task's baseline, if any.

        Each is a mapping, a result, a run folder or a JSON file. Raises InputError and Outage, and writes nothing.
        """
        return wait_for(evaluation_of(prepare(task, self._settings), config, against))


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
