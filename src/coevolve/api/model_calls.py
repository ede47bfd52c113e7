"""For `coevolve doctor`: one tiny call to each model that a task names, with none of the task's code run."""

import asyncio
from collections.abc import Awaitable
from pathlib import Path

from coevolve.api.task import Task
from coevolve.api.task_file import TaskSource, load_task
from coevolve.core.errors import CoevolveError
from coevolve.embeddings.factory import chat_address, open_embedder
from coevolve.models.embedding_spec import EmbeddingSpec
from coevolve.models.probe import RETRIES, probe
from coevolve.models.roles import Roles


async def call_each_model(folder: Path) -> list[str | CoevolveError]:
    """For each, what was seen or what went wrong."""
    task, source = load_task(folder)
    with source.locating():
        roles = Roles(task.models, concurrency=1, budget=task.budget, folder=source.folder)
    calls = [probe(model, lambda model, request: model.complete(request)) for model in roles.specified()]
    if (embedding := task.models.embedding) and embedding.served:
        calls.append(asyncio.to_thread(_embed, embedding, task, source.folder))
    try:
        return await asyncio.gather(*(_outcome(call, source) for call in calls))
    finally:
        await roles.aclose()


async def _outcome(call: Awaitable[str], source: TaskSource) -> str | CoevolveError:
    try:
        with source.locating():
            return await call
    except CoevolveError as error:
        return error


def _embed(spec: EmbeddingSpec, task: Task, folder: Path) -> str:
    impatient = spec.model_copy(update={"retries": min(spec.retries, RETRIES)})
    settings = open_embedder(impatient, folder=folder, chat=chat_address(task.models.default)).settings
    return f"{spec.name} embeds up to {settings.ceiling.value:,} tokens in {settings.dimension.value:,} dimensions."
