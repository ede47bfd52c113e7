"""A memory task: the knowledge memory's stages evolve, each alone or all end to end, beside plain RAG."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from coevolve.api.kinds.tune import Cases, TuningKeys
from coevolve.api.task import Resources
from coevolve.core.errors import InputError
from coevolve.engine.job import Job
from coevolve.tuning.judge.component import refuse_own_judge

if TYPE_CHECKING:
    from coevolve.memory.evolving.scorers import Stages


class PlainRagSpec(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    method: Literal["fusion", "bm25", "dense"] = Field("fusion", description="How chunks are ranked.")
    top_k: int = Field(10, ge=1, description="The most chunks in a context.")
    token_budget: int = Field(1024, ge=1, description="The most tokens in a context.")


class MemoryTask(TuningKeys):
    """With no `cases`, it runs on the shipped suite. docs/memory-tasks.md describes every key."""

    cases: Cases = Field(None, description="A file of cases, or the cases themselves. Left out, the shipped suite.")
    knowledge_bases: dict[str, Cases] = Field({}, description="Sources that cases share, by name: files or lists.")
    config: dict[str, Any] | Path = Field(
        {}, description="The values to start from and to hold, nested, or a run's folder or config.json."
    )
    baseline: PlainRagSpec = Field(PlainRagSpec(), description="The plain RAG that the champion is compared with.")

    async def _build(self, resources: Resources) -> Job:
        refuse_own_judge([name.partition(".")[0] for name in self.evolve or ()])
        if resources.remote:
            raise InputError(
                "A memory task runs in one process, where its trials share the cached stages. Remove dask.",
                key=("dask",),
            )
        # The memory's packages are an extra, which a task file's schema must not need.
        from coevolve.api.kinds.memory_job import memory_job

        return memory_job(self, await self._stages(resources), resources)

    async def _stages(self, resources: Resources) -> "Stages":
        from coevolve.embeddings.evolution import EmbeddingRun
        from coevolve.embeddings.factory import chat_address
        from coevolve.memory.evolving.scorers import Stages

        spec = resources.roles.spec
        embedding = await asyncio.to_thread(
            EmbeddingRun.open,
            spec.embedding,
            folder=resources.folder,
            state=self.state,
            recorded=resources.recorded,
            chat=chat_address(spec.default),
        )
        return Stages(embedding, resources.roles.chat("default"), self._templates(resources))
