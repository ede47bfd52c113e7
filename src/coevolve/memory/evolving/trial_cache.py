"""Memories built for trials, and kept by the settings that each part depends on.

A change to retrieval builds nothing. One to storage merges the facts again, one to weighting or encode indexes them
again, and only one to wsd or decomposition has that stage read the sources again.
"""

from collections import OrderedDict
from dataclasses import dataclass, field
from functools import cache, cached_property

from coevolve.core.identity import content_id
from coevolve.memory.encode.encoder import Encoder
from coevolve.memory.evolving.questions import KnowledgeBase, QuestionCase
from coevolve.memory.indexing.beliefs import Beliefs
from coevolve.memory.indexing.index import Index
from coevolve.memory.interpreter import LANGUAGE, Interpreter
from coevolve.memory.retrieval.packing import Packed
from coevolve.memory.retrieval.question import Question
from coevolve.memory.retrieval.retriever import Retriever
from coevolve.memory.storage.cache import InMemoryCache

# About 400 MB of indexes, and as much of signals. The indexes used longest ago make room.
KEPT_PASSAGES, KEPT_SIGNALS = 40_000, 3_000_000
KEPT_STORAGE_SETTINGS = 4
# What a retriever holds however small its index, in passages' worth of signals.
RETRIEVER_OVERHEAD = 300


@dataclass
class CachedIndex:
    """One knowledge base under one reading of it."""

    index: Index
    questions: dict[tuple[object, ...], Question] = field(default_factory=dict)
    held: OrderedDict[str, tuple[Beliefs, dict[tuple[object, ...], Retriever]]] = field(default_factory=OrderedDict)

    @property
    def signals(self) -> int:
        return (len(self.index) + RETRIEVER_OVERHEAD) * sum(len(retrievers) for _, retrievers in self.held.values())


@dataclass
class TrialCache:
    stage_cache: InMemoryCache = field(default_factory=InMemoryCache)
    built: OrderedDict[tuple[str, str], CachedIndex] = field(default_factory=OrderedDict)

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
        self._storage = content_id(self._config["storage"])

    async def retriever(self, case: QuestionCase) -> Retriever:
        built, asked = await self._built(case.base), (case.query, case.today)
        if asked not in built.questions:
            built.questions[asked] = await self._interpreter.question(case.query, built.index, case.today)
        if self._storage not in built.held:
            built.held[self._storage] = Beliefs(built.index, self._config["storage"]), {}
            if len(built.held) > KEPT_STORAGE_SETTINGS:
                built.held.popitem(last=False)
        built.held.move_to_end(self._storage)
        beliefs, retrievers = built.held[self._storage]
        if asked not in retrievers:
            retrievers[asked] = Retriever(built.questions[asked], beliefs, self._interpreter.embedder)
        return retrievers[asked]

    async def retrieve(self, case: QuestionCase) -> Packed:
        return (await self.retriever(case)).retrieve(self._config["retrieval"])

    async def _built(self, base: KnowledgeBase) -> CachedIndex:
        interpreter, kept = self._interpreter, self._trial_cache.built
        key = base.id, self._reading_key + (self._encoding_key if base.has_experience else "")
        if key not in kept:
            readings = await interpreter.read(base.sources, LANGUAGE.background(), {})
            index = Index(interpreter.embedder.dimension)
            index.add(await interpreter.passages(base.sources, readings, interpreter.clusters()), interpreter.embed)
            self._trial_cache.make_room()
            kept.setdefault(key, CachedIndex(index))
        kept.move_to_end(key)
        return kept[key]

    @cached_property
    def _reading_key(self) -> str:
        return content_id(self._interpreter.reading_version, self._interpreter.embedder.key)

    @cached_property
    def _encoding_key(self) -> str:
        settings, version = self._config["encode"], self._interpreter.version(Encoder(self._interpreter.templates))
        abstracting = settings["enable_abstractions"] and "abstraction" in settings["encoding_strategies"]
        return content_id(version, abstracting and settings["min_abstraction_units"])
