"""What storing costs under one configuration, whether the work is done now or found in a cache."""

import time
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from coevolve.core.chat import Reply, Request
from coevolve.core.usage import Usage
from coevolve.embeddings.backend import Vectors
from coevolve.embeddings.embedder import Embedder
from coevolve.memory.indexing.parts import Part
from coevolve.memory.stages import Ask
from coevolve.memory.storage.cache import StageCache, Version

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Expense:
    """`dollars` is None where a model's price is not known."""

    seconds: float = 0.0
    dollars: float | None = 0.0

    def __add__(self, other: "Expense") -> "Expense":
        dollars = None if self.dollars is None or other.dollars is None else self.dollars + other.dollars
        return Expense(self.seconds + other.seconds, dollars)

    def __truediv__(self, shares: int) -> "Expense":
        return Expense(self.seconds / shares, self.dollars and self.dollars / shares)


class StoringMeter:
    """A stage cache that notes in `costs` what each result cost when it was made, and charges that on every use.

    Seconds are those of the processor, and the latency of replies. Time spent on other trials is left out.
    """

    def __init__(self, cache: StageCache, costs: dict[Hashable, Expense]) -> None:
        self._cache, self._costs = cache, costs
        self._charged: dict[Hashable, Expense] = {}
        self._other, self._running, self._since = Expense(), Expense(), time.thread_time()

    @property
    def total(self) -> Expense:
        self._other += self._lap()
        return sum(self._charged.values(), self._other)

    def metered(self, ask: Ask) -> Ask:
        async def asking(request: Request) -> Reply:
            before = self._lap()
            reply = await ask(request)
            self._running, self._since = before + Expense(reply.seconds, reply.usage.dollars), time.thread_time()
            return reply

        return asking

    def fetch(self, version: Version, kind: type[T], parts: Sequence[Part]) -> dict[Part, T]:
        found = self._cache.fetch(version, kind, parts)
        self._charge((version, part) for part in found)
        self._other += self._lap()
        return found

    def keep(self, version: Version, kind: type[T], results: dict[Part, T]) -> None:
        self._cache.keep(version, kind, results)
        self._record([(version, part) for part in results], Expense())

    def embed(self, embedder: Embedder, texts: Mapping[Part, Sequence[str]]) -> list[Vectors]:
        self._other += self._lap()
        before, vectors = embedder.spent, self._cache.embed(embedder, texts)
        self._record([(embedder.key, text) for own in texts.values() for text in own], paid_since(before, embedder))
        return vectors

    def embed_words(self, embedder: Embedder, words: Mapping[str, int]) -> Vectors:
        self._other += self._lap()
        before, vectors = embedder.spent, self._cache.embed_words(embedder, words)
        self._record([(embedder.key, word) for word in words], paid_since(before, embedder))
        return vectors

    def _record(self, keys: Sequence[Hashable], paid: Expense) -> None:
        """What was spent since the last lap is shared among the keys that are new."""
        new, spent = [key for key in dict.fromkeys(keys) if key not in self._costs], self._lap() + paid
        self._costs.update(dict.fromkeys(new, spent / (len(new) or 1)))
        self._charge(keys)

    def _charge(self, keys: Iterable[Hashable]) -> None:
        self._charged.update((key, self._costs.get(key, Expense())) for key in keys)

    def _lap(self) -> Expense:
        now = time.thread_time()
        lap = self._running + Expense(now - self._since)
        self._running, self._since = Expense(), now
        return lap


def paid_since(before: Usage, embedder: Embedder) -> Expense:
    """What a served embedder was paid since it had spent `before`."""
    after = embedder.spent
    if after.calls == before.calls:
        return Expense()
    return Expense(dollars=None if after.dollars is None or before.dollars is None else after.dollars - before.dollars)
