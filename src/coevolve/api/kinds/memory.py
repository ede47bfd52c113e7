"""A memory task: the knowledge memory's stages evolve, each alone or all end to end, beside plain RAG."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from coevolve.api.files.cases import read_cases
from coevolve.api.kinds.tune import Cases, TuningKeys
from coevolve.api.task import Resources
from coevolve.core.errors import InputError
from coevolve.engine.job import Job
from coevolve.tuning.judge.component import refuse_own_judge

if TYPE_CHECKING:
    from coevolve.memory.evolving.questions import KnowledgeBase
    from coevolve.memory.evolving.scorers import Stages


class PlainRagSpec(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    method: Literal["fusion", "bm25", "dense"] = Field("fusion", description="How chunks are ranked.")
    top_k: int = Field(10, ge=1, description="The most chunks in a context.")
    token_budget: int = Field(1024, ge=1, description="The most tokens in a context.")


class MemoryTask(TuningKeys):
    """With no `cases`, it runs on the shipped suite. docs/memory-tasks.md describes every key."""

    cases: Cases = Field(None, description="A file of cases, or the cases themselves. Left out, the shipped suite.")
    knowledge_bases: dict[str, Cases] = Field(
        {}, description="Sources that cases share, by name: files, folders or lists."
    )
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
        from coevolve.memory.config import read_config
        from coevolve.memory.evolving.goals import grader_for, question_goal, require_known
        from coevolve.memory.evolving.job import MemoryJob, MemoryPlan, components_named

        task = self if self.cases is not None else self._with_shipped_cases(resources)
        plan = await MemoryPlan.of(
            await task._stages(resources),
            task._split(resources),
            task._knowledge_bases(resources.folder),
            stated=read_config(resources.folder / task.config if isinstance(task.config, Path) else task.config),
            evolve=task.evolve,
            constraints=task.constraints,
        )
        if plan.stage:
            goal, grader = task._goal(plan.space), None
            require_known(goal, list(plan.space.components[plan.stage].metrics))
        else:
            goal = question_goal(
                task.objectives, components_named(task.evolve), weights=task.weights, scales=task.scales
            )
            judging = task._judging(plan.space, resources)
            grader = grader_for(goal, judging, resources.roles.chat("answer"), task._templates(resources))
        return MemoryJob(
            plan,
            goal=goal,
            grader=grader,
            plain=task.baseline.model_dump(),
            settings=resources.settings,
            budget=resources.budget,
            seeds=resources.seeds,
            rewriter=task._rewriter(plan.split, resources),
        )

    def _with_shipped_cases(self, resources: Resources) -> Self:
        from coevolve.memory.evolving.job import components_named
        from coevolve.memory.evolving.suites import EDITION, shipped_files

        # A run that has a split on record but no edition began before there was a second.
        edition = resources.recorded.setdefault("suite_edition", 1 if "split" in resources.recorded else EDITION)
        files, bases = shipped_files(components_named(self.evolve), edition)
        cases = [case for file in files for case in read_cases(file)]
        return self.model_copy(update={"cases": cases, "knowledge_bases": bases | self.knowledge_bases})

    def _knowledge_bases(self, folder: Path) -> dict[str, "KnowledgeBase"]:
        from coevolve.api.files.sources import read_sources
        from coevolve.memory.evolving.questions import KnowledgeBase

        bases = {}
        for name, given in self.knowledge_bases.items():
            try:
                if isinstance(given, str | Path):
                    path = folder / given
                    is_documents = path.is_dir() or path.suffix.lower() == ".md"
                    given = read_sources(path, home=folder, titled=False) if is_documents else read_cases(path)
                bases[name] = KnowledgeBase.of(given, f"knowledge_bases.{name}")
            except InputError as error:
                raise InputError(str(error), key=("knowledge_bases", name)) from None
        return bases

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
