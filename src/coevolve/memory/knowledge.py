"""One scope of a memory's file, indexed in this process."""

import asyncio
import gc
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from itertools import groupby
from typing import Any

import numpy as np

from coevolve.memory.facts import Reading
from coevolve.memory.indexer import Indexer
from coevolve.memory.indexing.beliefs import Beliefs
from coevolve.memory.indexing.parts import PART_CHARACTERS, Part, parts_of
from coevolve.memory.interpreter import BATCH, Interpreter
from coevolve.memory.retrieval.retriever import Retriever
from coevolve.memory.sources import labels_of
from coevolve.memory.storage.file import MemoryFile
from coevolve.memory.words import terms

# No question waits for a source with more unread parts than this. It has the few read that hold most of its words.
LONG_SOURCE, READ_FOR_A_QUESTION = 8, 2
# One step reads about this much text, or loads this many stored parts.
STEP_CHARACTERS, STEP_STORED = 2 * PART_CHARACTERS, 4096
# After opening, a new source is read against this many of the latest stored ones.
BACKGROUND_SOURCES = 200


@contextmanager
def _collector_paused() -> Iterator[None]:
    """An index is millions of objects that all stay. Looking for garbage among them would take a third of the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class Knowledge:
    """It follows the file as sources are added, by any process, a short step at a time. What the file lacks, or holds
    in an outdated version, is worked out and saved. A removal outdates it: make another."""

    def __init__(self, file: MemoryFile, scope: str, interpreter: Interpreter) -> None:
        self.removals = file.removals(scope)
        self.unread = 0
        """The characters that are still to be read, as of the last `look`."""
        self._file, self._scope, self._interpreter = file, scope, interpreter
        self._indexer, self._versions = Indexer(interpreter), interpreter.entry_versions
        self.index = self._indexer.index
        self._position = 0
        self._waiting: deque[tuple[int, int] | Part] = deque()
        """Stored parts, by position and number, and unread ones."""
        self._deferred: dict[Part, frozenset[str] | None] = {}
        """The unread parts of long sources, with their terms once a question has needed them."""
        self._unnoted: deque[int] = deque(maxlen=BACKGROUND_SOURCES)
        self._distilled = 0
        self._beliefs: tuple[object, Beliefs] | None = None

    async def retriever(self, text: str, today: date | None, asker: str, where: Mapping[str, Any]) -> Retriever | None:
        """It is good until the next step. None if the scope is empty."""
        while await self.step(long_sources=False):
            pass
        if self._deferred:
            await self._read_for(text)
            self._interpreter.warn(
                "A long source is not yet read to its end, so only its parts that hold a question's words are "
                "searched. If no add is at work on it, add it again."
            )
        if not len(self.index):
            return None
        allowed = np.ones(len(self.index), np.bool_)
        for name, value in where.items():
            holders = [self.index.labels[label] for label in labels_of(name, value)]
            allowed &= np.isin(np.arange(len(allowed)), np.concatenate([[], *holders]))
        question = await self._interpreter.question(text, self.index, today=today, asker=asker)
        return Retriever(question, self.beliefs(), self._interpreter.embedder, allowed)

    @_collector_paused()
    def beliefs(self) -> Beliefs:
        state = len(self.index), self._file.told_again(self._scope)
        if self._beliefs is None or self._beliefs[0] != state:
            self._beliefs = state, Beliefs(self.index, self._interpreter.config["storage"], state[1])
        return self._beliefs[1]

    def look(self) -> None:
        """Find the sources that have come since the last look."""
        rows = self._file.derived.stored(self._scope, self._position, self._versions)
        by_source = {position: list(own) for position, own in groupby(rows, key=lambda row: row.position)}
        incomplete = self._file.at([position for position, own in by_source.items() if own[0].parts != len(own)])
        for position, own in by_source.items():
            stored = [row.part for row in own if row.parts]
            self._waiting += [(position, number) for number in stored]
            if position in incomplete:
                unread = [part for part in parts_of(incomplete[position], position) if part.number not in stored]
                self.unread += sum(part.size for part in unread)
                if len(unread) > LONG_SOURCE:
                    self._deferred |= dict.fromkeys(unread)
                else:
                    self._waiting += unread
            self._position = position

    async def step(self, *, long_sources: bool) -> bool:
        """Take in some of what `look` found. False when there was nothing to do."""
        waiting = self._waiting
        if waiting and isinstance(waiting[0], tuple):
            stored: list[tuple[int, int]] = []
            while waiting and len(stored) < STEP_STORED and isinstance(first := waiting[0], tuple):
                stored.append(first)
                waiting.popleft()
            self._load(stored)
        elif waiting:
            parts = self._one_step_of([each for each, _ in zip(waiting, range(BATCH), strict=False)])
            for _ in parts:
                waiting.popleft()
            await self._read(parts)
        elif long_sources and self._deferred:
            await self._read(self._one_step_of(list(self._deferred)[:BATCH]))
        else:
            return False
        storage = self._interpreter.config["storage"]
        if self.index.size > storage["capacity"]:
            self._interpreter.warn(
                f"The memory holds more than its storage.capacity of {storage['capacity']:,} facts, so the "
                f"{storage['forget_first'].replace('_', ' ')} are not recalled. Their sources stay in the file."
            )
        await asyncio.sleep(0)  # With no chat model nothing else waits, and only a wait can be cancelled.
        return True

    async def _read_for(self, question: str) -> None:
        """Of the deferred parts, read those that hold most of the question's words, the rarer words counting more."""
        asked, shared = set(terms(question)), {}
        for part, known in self._deferred.items():
            own = known or frozenset(terms(" ".join(f"{' '.join(b.headings)} {b.text}" for b in part.blocks)))
            self._deferred[part], shared[part] = own, own & asked
        holders = {term: sum(term in own for own in shared.values()) for term in asked}
        promise = {part: sum(1 / holders[term] for term in own) for part, own in shared.items() if own}
        await self._read(sorted(promise, key=lambda part: -promise[part])[:READ_FOR_A_QUESTION])

    def _one_step_of(self, queue: Sequence[tuple[int, int] | Part]) -> list[Part]:
        """A model's request for experiences is not cut short, since `encode.batch_size` says how long it is."""
        parts: list[Part] = []
        size = 0
        for part in queue:
            if not isinstance(part, Part) or size >= STEP_CHARACTERS:
                break
            parts.append(part)
            size += 0 if part.source.experience and self._interpreter.chat else part.size
        return parts

    @_collector_paused()
    def _load(self, wanted: Sequence[tuple[int, int]]) -> set[tuple[int, int]]:
        found = self._file.derived.load(wanted, self._versions, self._interpreter.embedder.dimension)
        self._indexer.add([found[key] for key in wanted if key in found])
        self._unnoted += [position for position, _ in found]
        return set(found)

    async def _read(self, parts: Sequence[Part]) -> None:
        self.unread -= sum(part.size for part in parts)
        for part in parts:
            self._deferred.pop(part, None)
        done = self._load([(part.position, part.number) for part in parts])  # By another process.
        if not (parts := [part for part in parts if (part.position, part.number) not in done]):
            return
        await self._recall_background(parts)
        made = dict(zip(parts, await self._indexer.read(parts), strict=True))
        derived, interpreter = self._file.derived, self._interpreter
        derived.keep(interpreter.reading_version, Reading, {part: reading for part, (reading, _) in made.items()})
        derived.save({part: indexed for part, (_, indexed) in made.items()}, self._versions, interpreter.embedder)

    async def _recall_background(self, parts: Sequence[Part]) -> None:
        """Loading a stored part leaves out all that only the reading of later ones needs."""
        sources = self._file.at(self._unnoted)
        for position, reading in self._file.derived.readings(sources)[-BACKGROUND_SOURCES:]:
            self._indexer.background.note(sources[position], reading)
        self._unnoted.clear()
        if experiences := [part.position for part in parts if part.source.experience and not part.number]:
            earlier = self._file.experiences(self._scope, before=experiences[0])
            await self._indexer.distil([Part.whole(source, n) for n, source in earlier.items() if n > self._distilled])
            self._distilled = max(self._distilled, *experiences)
