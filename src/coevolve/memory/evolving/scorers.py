"""What a tuning job calls: the memory on questions, plain RAG on the same, and one language stage on its own cases."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TypeVar

from coevolve.authoring.templating import Templates
from coevolve.core.chat import Model, identity_of
from coevolve.core.context import Context
from coevolve.core.identity import content_id
from coevolve.core.trial import FREE, Trial
from coevolve.core.usage import Usage
from coevolve.embeddings.embedder import Embedder
from coevolve.embeddings.evolution import EmbeddingRun
from coevolve.memory.evolving.grading import Grader
from coevolve.memory.evolving.metering import Expense, paid_since
from coevolve.memory.evolving.questions import QuestionCase
from coevolve.memory.evolving.trial_cache import TrialCache, TrialMemory, shared_trial_cache
from coevolve.memory.facts import Source
from coevolve.memory.indexing.parts import Part
from coevolve.memory.interpreter import LANGUAGE, READING_REVISION, Interpreter
from coevolve.memory.retrieval.packing import Packed
from coevolve.memory.retrieval.plain import Method, PlainRag
from coevolve.memory.stages import Stage, StageMetric
from coevolve.models.roles import typical_usage
from coevolve.tuning.cases import DataCase
from coevolve.tuning.goal import UNPRICED
from coevolve.tuning.scorer import Config

T = TypeVar("T")

# Raise it when the same readings would now give other contexts, or the same contexts other metrics.
RETRIEVAL_REVISION = 2
FREE_BATCH = 128
# For estimates: the calls that the stages make for one case, and the tokens that each reads and writes.
STAGE_CALLS, STAGE_READS, STAGE_WRITES = 4, 400, 100


@dataclass(frozen=True)
class Stages:
    """What a run gives the stages. `models` are those of the role `default`."""

    embedding: EmbeddingRun
    models: Sequence[Model]
    templates: Templates
    _own: TrialCache = field(default_factory=TrialCache)

    @property
    def trial_cache(self) -> TrialCache:
        return self._own if self.models else shared_trial_cache()

    @property
    def fingerprint(self) -> dict[str, str]:
        revisions = LANGUAGE.wsd.revision, LANGUAGE.decomposition.revision, READING_REVISION, RETRIEVAL_REVISION
        return {
            "memory": content_id(revisions, self.templates.fingerprint("encode", "abstraction", "conflicts")),
            "embedding model": self.embedding.fingerprint,
            "default model": content_id([identity_of(model) for model in self.models]),
        }

    @property
    def cost(self) -> Usage:
        if not self.models:
            return FREE
        return typical_usage(self.models[0], read=STAGE_READS, written=STAGE_WRITES) * STAGE_CALLS

    def interpreter(self, config: Config, context: Context) -> Interpreter:
        """Equal requests share one reply across the run, so no configuration pays for what another has."""
        return Interpreter(
            config=config,
            embedder=self.embedding.embedder_for(config),
            chat={model.name: partial(context.ask, model, shared_as="memory") for model in self.models},
            stage_cache=self.trial_cache.stage_cache,
            templates=self.templates,
            warn=lambda message: context.warn(f"memory_{content_id(message)}", message),
        )


@dataclass(frozen=True, kw_only=True)
class MemoryScorer:
    """Stores each case's knowledge base, and retrieves for its question. `questions` are by the case's id."""

    stages: Stages
    grader: Grader
    questions: Mapping[str, QuestionCase]

    @property
    def fingerprint(self) -> Mapping[str, str]:
        bases = content_id(sorted({question.base.id for question in self.questions.values()}))
        return {**self.stages.fingerprint, **self.grader.fingerprint, "knowledge_bases": bases}

    @property
    def cost(self) -> Usage:
        return self.stages.cost + self.grader.cost

    @property
    def batch_size(self) -> int:
        return FREE_BATCH if self.cost == FREE else 1

    async def score(self, config: Config, cases: Sequence[DataCase], repeat: int, context: Context) -> Sequence[Trial]:
        interpreter = self.stages.interpreter(config, context)
        memory = TrialMemory(interpreter, self.stages.trial_cache)

        async def retrieve(question: QuestionCase) -> tuple[Packed, Expense]:
            storing, retriever = (await memory.stored(question.base)).cost, await memory.retriever(question)
            packed, searching = _timed(lambda: retriever.retrieve(config["retrieval"]))
            return packed, searching + storing / self._asked_of[question.base.id]

        return _charged(await self._graded(retrieve, cases, repeat, context), interpreter.embedder)

    async def _graded(
        self,
        retrieve: Callable[[QuestionCase], Awaitable[tuple[Packed, Expense]]],
        cases: Sequence[DataCase],
        repeat: int,
        context: Context,
    ) -> list[Trial]:
        """A trial's cost and latency are what a user would meet: its share of storing, its search and its answer."""
        trials = []
        for case in cases:
            packed, cost = await retrieve(self.questions[case.id])
            trial, answering = await self.grader.grade(case, self.questions[case.id], packed, repeat, context)
            cost += answering
            priced = {UNPRICED: 1.0} if cost.dollars is None else {"cost": cost.dollars}
            trials.append(replace(trial, metrics={**trial.metrics, **priced}, seconds=cost.seconds))
        await asyncio.sleep(0)  # With no chat model nothing else waits, and only a wait lets Ctrl-C in.
        return trials

    @cached_property
    def _asked_of(self) -> Counter[str]:
        """How many questions share the cost of storing each knowledge base."""
        return Counter(question.base.id for question in self.questions.values())


@dataclass(frozen=True, kw_only=True)
class PlainScorer(MemoryScorer):
    """Plain RAG with the same embedder, answerer and judge. Of a configuration it reads only the embedder's part."""

    method: Method
    top_k: int
    token_budget: int
    _indexes: dict[tuple[str, str], tuple[PlainRag, Expense]] = field(default_factory=dict)

    @property
    def fingerprint(self) -> Mapping[str, str]:
        return {**super().fingerprint, "baseline": content_id(self.method, self.top_k, self.token_budget)}

    @property
    def cost(self) -> Usage:
        return self.grader.cost

    async def score(self, config: Config, cases: Sequence[DataCase], repeat: int, context: Context) -> Sequence[Trial]:
        embedder = self.stages.embedding.embedder_for(config)

        async def retrieve(question: QuestionCase) -> tuple[Packed, Expense]:
            if (key := (question.base.id, embedder.key)) not in self._indexes:
                before = embedder.spent
                rag, storing = _timed(lambda: PlainRag(question.base.sources, embedder))
                self._indexes[key] = rag, storing + paid_since(before, embedder)
            rag, storing = self._indexes[key]
            search = partial(rag.retrieve, method=self.method, top_k=self.top_k, token_budget=self.token_budget)
            packed, searching = _timed(lambda: search(question.query))
            return packed, searching + storing / self._asked_of[question.base.id]

        return _charged(await self._graded(retrieve, cases, repeat, context), embedder)


@dataclass(frozen=True, kw_only=True)
class StageScorer:
    stages: Stages
    metric: StageMetric
    component: str

    @property
    def fingerprint(self) -> Mapping[str, str]:
        return self.stages.fingerprint

    @property
    def cost(self) -> Usage:
        return self.stages.cost

    @property
    def batch_size(self) -> int:
        return 1 if self.stages.models else FREE_BATCH

    async def score(self, config: Config, cases: Sequence[DataCase], repeat: int, context: Context) -> Sequence[Trial]:
        interpreter, trials = self.stages.interpreter(config, context), []

        async def results(stage: Stage[T], sources: Sequence[Source]) -> list[T]:
            return await interpreter.results(stage, [Part.whole(source) for source in sources])

        for case in cases:
            metrics = await self.metric.score(case.fields, config, interpreter.tools(self.component), results)
            feedback = metrics.pop("feedback", "")
            trials.append(Trial(metrics=metrics, feedback=feedback))
        await asyncio.sleep(0)
        return _charged(trials, interpreter.embedder)


def _timed(work: Callable[[], T]) -> tuple[T, Expense]:
    started = time.thread_time()
    return work(), Expense(time.thread_time() - started)


def _charged(trials: list[Trial], embedder: Embedder) -> list[Trial]:
    """What a served embedder was paid for a batch goes on its first trial."""
    return [replace(trials[0], usage=embedder.spent), *trials[1:]] if trials else []
