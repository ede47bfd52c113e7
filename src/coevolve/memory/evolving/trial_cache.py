"""Memories built for trials, and kept by the settings that each part depends on.

A change to retrieval builds nothing. One to storage merges the facts again, one to weighting or encode indexes them
again, and only one to wsd or decomposition has that stage read the sources again.
"""

from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cache

from coevolve.core.identity import content_id
from coevolve.memory.evolving.metering import Expense, StoringMeter
from coevolve.memory.evolving.questions import KnowledgeBase, QuestionCase
from coevolve.memory.indexer import Indexer
from coevolve.memory.indexing.beliefs import Beliefs
from coevolve.memory.indexing.index import PassageIndex
from coevolve.memory.interpreter import BATCH, Interpreter
from coevolve.memory.retrieval.packing import Packed
from coevolve.memory.retrieval.question import Question
from coevolve.memory.retrieval.retriever import Retriever
from coevolve.memory.storage.cache import InMemoryCache, Version

# About 400 MB of indexes, and as much of signals. The indexes used longest ago make room.
KEPT_PASSAGES, KEPT_SIGNALS = 40_000, 3_000_000
KEPT_STORAGE_SETTINGS = 4
# What a retriever holds however small its index, in passages' worth of signals.
RETRIEVER_OVERHEAD = 300


@dataclass
class CachedIndex:
    """One knowledge base under one reading of it, and what storing it so costs."""

    index: PassageIndex
    cost: Expense
    questions: dict[tuple[object, ...], Question] = field(default_factory=dict)
    held: OrderedDict[str, tuple[Beliefs, dict[tuple[object, ...], Retriever]]] = field(default_factory=OrderedDict)

    @property
    def signals(self) -> int:
        return (len(self.index) + RETRIEVER_OVERHEAD) * sum(len(retrievers) for _, retrievers in self.held.values())


@dataclass
class TrialCache:
    stage_cache: InMemoryCache = field(default_factory=InMemoryCache)
    costs: dict[Hashable, Expense] = field(default_factory=dict)
    built: OrderedDict[tuple[str, Version], CachedIndex] = field(default_factory=OrderedDict)

    def make_room(self) -> None:
        passages = sum(len(built.index) for built in self.built.values())
        signals = sum(built.signals for built in self.built.values())
        while len(self.built) > 1 and (passages > KEPT_PASSAGES or signals > KEPT_SIGNALS):
            _, dropped = self.built.popitem(last=False)
            passages, signals = passages - len(dropped.index), signals - dropped.signals


@cache
def shared_trial_cache() -> TrialCache:
    """For runs with no chat model, whose work depends on its keys alone: a later phase reuses an earlier one's."""
    return TrialCache()


class TrialMemory:
    """The memory under one configuration, for any knowledge base. It retrieves exactly as `Memory` does."""

    def __init__(self, interpreter: Interpreter, trial_cache: TrialCache) -> None:
        self._interpreter, self._trial_cache, self._config = interpreter, trial_cache, interpreter.config
        self._storage, self._versions = content_id(self._config["storage"]), interpreter.entry_versions

    async def retriever(self, case: QuestionCase) -> Retriever:
        built, asked = await self.stored(case.base), (case.query, case.today, case.asker)
        if asked not in built.questions:
            built.questions[asked] = await self._interpreter.question(
                case.query, built.index, today=case.today, asker=case.asker
            )
        if self._storage not in built.held:
            built.held[self._storage] = Beliefs(built.index, self._config["storage"], case.base.told_again), {}
            if len(built.held) > KEPT_STORAGE_SETTINGS:
                built.held.popitem(last=False)
        built.held.move_to_end(self._storage)
        beliefs, retrievers = built.held[self._storage]
        if asked not in retrievers:
            retrievers[asked] = Retriever(built.questions[asked], beliefs, self._interpreter.embedder)
        return retrievers[asked]

    async def retrieve(self, case: QuestionCase) -> Packed:
        return (await self.retriever(case)).retrieve(self._config["retrieval"])

    async def stored(self, base: KnowledgeBase) -> CachedIndex:
        kept = self._trial_cache.built
        key = base.id, self._versions.experience if base.has_experience else self._versions.plain
        if key not in kept:
            meter = StoringMeter(self._trial_cache.stage_cache, self._trial_cache.costs)
            chat = {name: meter.metered(ask) for name, ask in self._interpreter.chat.items()}
            indexer = Indexer(replace(self._interpreter, stage_cache=meter, chat=chat))
            for start in range(0, len(base.parts), BATCH):
                await indexer.read(base.parts[start : start + BATCH])
            self._trial_cache.make_room()
            kept.setdefault(key, CachedIndex(indexer.index, meter.total))
        kept.move_to_end(key)
        return kept[key]
