"""From a task to a job that the engine can run, with all that the job borrows."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coevolve.api.settings import merged
from coevolve.api.task import Resources, Task
from coevolve.api.task_file import TaskSource
from coevolve.core.execution import Sandbox
from coevolve.core.settings import Settings
from coevolve.core.workers import Workers
from coevolve.engine.job import Job
from coevolve.models.roles import Roles
from coevolve.models.spec import ModelSpec
from coevolve.sandbox.pool import LocalSandbox
from coevolve.store.journal import Journal
from coevolve.store.secrets import Secrets
from coevolve.workers.local import LocalWorkers, cores


@dataclass(frozen=True)
class RunRequest:
    """A task as it was asked for. `settings` are the engine's, and win over the task's own."""

    task: Task
    source: TaskSource
    settings: Mapping[str, Any]
    seeds: Sequence[Mapping[str, Any]] = ()

    def ignored_warning(self) -> str | None:
        """Names the keys that were given, but that this kind of task makes no use of."""
        given = {f"search.{name}" for name in {*self.task.search, *self.settings}}
        for name in self.task.model_fields_set:
            section = getattr(self.task, name)
            inner = getattr(section, "model_fields_set", ())
            given |= {name, *(f"{name}.{key}" for key in inner if getattr(section, key))}
        if ignored := [key for key in self.task._ignored_keys() if key in given]:
            return f"This kind of task makes no use of {', '.join(ignored)}. Leave out what it ignores."
        return None


@asynccontextmanager
async def assembled(
    request: RunRequest, journal: Journal, out: Path | None, *, searching: bool = True
) -> AsyncIterator[tuple[Job, Resources]]:
    task, folder = request.task, request.source.folder

    def settings_for(seats: int) -> Settings:
        filling = {"concurrency": max(Settings.concurrency, seats)}
        return merged(filling, task._search_defaults(), task.search, request.settings)

    settings = settings_for(cores())
    workers: Workers
    sandbox: Sandbox
    journal.secrets = Secrets.in_environment(_key_variables(task))
    async with AsyncExitStack() as cleanup:
        cleanup.enter_context(journal.secrets.hidden_in_errors())
        roles = Roles(task.models, concurrency=settings.concurrency, budget=task.budget, folder=folder)
        cleanup.push_async_callback(roles.aclose)
        recorded = journal.meta("recorded") or {}
        roles.mark_revised(recorded.setdefault("model settings", {}))
        if task.dask:
            from coevolve.api.remote_sandbox import RemoteSandbox
            from coevolve.workers.cluster import Cluster

            workers = cluster = await Cluster.connect(task.dask.address, folder, wait=task.dask.wait)
            cleanup.push_async_callback(cluster.close)
            sandbox = await RemoteSandbox.on(cluster)
            settings = settings_for(4 * cluster.threads)
        else:
            workers = processes = LocalWorkers(settings.concurrency)
            cleanup.callback(processes.close)
            sandbox = local = LocalSandbox(hidden=[folder, journal.path.parent], concurrency=settings.concurrency)
            cleanup.callback(local.close)
        resources = Resources(
            folder=folder,
            settings=settings,
            budget=task.budget,
            roles=roles,
            workers=workers,
            sandbox=sandbox,
            seeds=request.seeds,
            recorded=recorded,
            cleanup=cleanup,
            remote=task.dask is not None,
            out=out,
            searching=searching,
        )
        yield await task._build(resources), resources


def _key_variables(task: Task) -> list[str]:
    models = [model for _, role in task.models for model in (role if isinstance(role, list) else [role])]
    named = [name for model in models if (name := getattr(model, "api_key_env", None))]
    return named + [name for model in models if isinstance(model, ModelSpec) for name in model.variables]
