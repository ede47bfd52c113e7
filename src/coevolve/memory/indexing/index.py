"""The passages of one scope, laid out for search. It only grows."""

import math
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from coevolve.embeddings.backend import Vectors
from coevolve.memory.indexing.arrays import GrowingArray
from coevolve.memory.indexing.claims import Claim
from coevolve.memory.indexing.entries import NONE, Indexed, IndexEntry
from coevolve.memory.indexing.passages import Passage, Span
from coevolve.memory.words import stem

EmbedWords: TypeAlias = Callable[[Mapping[str, int]], Vectors]
"""Gives a vector for each word. With each comes the position of a source that holds it."""

# A conversation that never ends has many subjects, so it counts as a new section after this many passages.
LONGEST_SECTION = 64


@cache
def passage_json() -> TypeAdapter[Passage]:
    return TypeAdapter(Passage)


class Postings:
    """The passages that hold each key, in rising order. A passage is listed as often as it holds the key."""

    def __init__(self) -> None:
        self._lists: defaultdict[Any, array[int]] = defaultdict(partial(array, "i"))

    def __contains__(self, key: object) -> bool:
        return key in self._lists

    def __getitem__(self, key: object) -> NDArray[np.int32]:
        return np.array(self._lists.get(key, ()), np.int32)

    def count(self, key: object) -> int:
        return len(self._lists.get(key, ()))

    def add(self, keys: Iterable[object], passage: int) -> None:
        lists = self._lists
        for key in keys:
            lists[key].append(passage)


class PassageIndex:
    """Columns have a row for each passage, in the order of indexing, unless their names say span or word."""

    def __init__(self, dimension: int) -> None:
        self.terms, self.authors, self.labels = Postings(), Postings(), Postings()
        self.names, self.subjects = Postings(), Postings()
        self.synsets, self.senses, self.sensed = Postings(), Postings(), Postings()
        self.vectors, self.length, self.tokens = (
            GrowingArray(np.float32, dimension),
            GrowingArray(np.float32),
            GrowingArray(np.float32),
        )
        self.section, self.place, self.before = GrowingArray(np.int32), GrowingArray(np.int32), GrowingArray(np.int32)
        self.position, self.written, self.day = GrowingArray(np.int64), GrowingArray(np.float64), GrowingArray(np.int32)
        self.by_machine, self.spoken = GrowingArray(np.bool_), GrowingArray(np.bool_)
        """`spoken` marks the turns of a conversation: passages with both an author and a section."""
        self.detail, self.first_span = GrowingArray(np.float32), GrowingArray(np.int32)
        self.span_vectors, self.span_asks = GrowingArray(np.float32, dimension), GrowingArray(np.bool_)
        self.span_keys = GrowingArray(np.int64)
        self.word_terms: list[str] = []
        self.word_vectors = GrowingArray(np.float32, dimension)
        self.dates = GrowingArray(np.int32, 3)
        """A passage, and the first and last day of a period that it speaks of."""
        self.quotes = GrowingArray(np.int64, 2)
        """A passage, and the fingerprint of a text that asks for just that passage."""
        self.claims: list[list[Claim]] = []
        self.size = 0
        """How many facts it holds. A passage with no fact counts as one."""
        self.rulings: dict[int, tuple[list[int], list[int]]] = {}
        """By passage, the keys of the spans that a model said it replaces, and of those that it keeps."""
        self._passages: list[Passage | str] = []
        self._sections: dict[str, tuple[int, int, int]] = {}
        self._words: set[str] = set()

    def __len__(self) -> int:
        return len(self._passages)

    def passage(self, number: int) -> Passage:
        found = self._passages[number]
        if isinstance(found, str):
            found = self._passages[number] = passage_json().validate_json(found)
        return found

    def spans(self, number: int) -> range:
        """The rows of a passage's spans."""
        first = self.first_span.values
        return range(first[number], first[number + 1] if number + 1 < len(first) else len(self.span_asks))

    def owner(self, span: int) -> int:
        """The passage of the span in this row."""
        return int(np.searchsorted(self.first_span.values, span, side="right")) - 1

    def span(self, row: int) -> Span:
        number = self.owner(row)
        return self.passage(number).spans[row - self.spans(number).start]

    def rarity(self, name: str) -> float:
        """From 1 for a name in a single passage, to nearly 0 for one that is in all."""
        return math.log((len(self) + 1) / max(1, self.names.count(name))) / math.log(len(self) + 1)

    def add(self, parts: Sequence[Indexed], embed: EmbedWords) -> None:
        entries = [entry for part in parts for entry in part.entries]
        if not entries:
            return
        numbered = list(enumerate(entries, len(self)))
        positions = [part.position for part in parts for _ in part.entries]
        self._passages += [passage for part in parts for passage in part.passages]
        self.position.extend(positions)
        self._add_vectors(entries, np.concatenate([part.vectors for part in parts]))
        self._add_words(entries, positions, embed)
        self._add_keys(numbered)
        self._add_columns(entries)
        self.dates.extend([(number, *period) for number, entry in numbered for period in entry.dates])
        self.quotes.extend([(number, quote) for number, entry in numbered for quote in entry.quotes])
        sections, places, earlier = zip(*(self._follow(number, entry) for number, entry in numbered), strict=True)
        self.section.extend(sections)
        self.place.extend(places)
        self.before.extend(earlier)

    def _add_vectors(self, entries: Sequence[IndexEntry], vectors: Vectors) -> None:
        counts = np.array([len(entry.asks) for entry in entries])
        starts = np.cumsum(counts) - counts
        own = np.zeros(len(vectors), np.bool_)
        own[starts + np.arange(len(entries))] = True
        self.first_span.extend(starts + len(self.span_vectors))
        self.vectors.extend(vectors[own])
        self.span_vectors.extend(vectors[~own])

    def _add_words(self, entries: Sequence[IndexEntry], positions: Sequence[int], embed: EmbedWords) -> None:
        """One word stands for all of its stem."""
        fresh = {}
        for entry, position in zip(entries, positions, strict=True):
            for word in entry.words.split():
                if (term := stem(word)) not in self._words:
                    self._words.add(term)
                    self.word_terms.append(term)
                    fresh[word] = position
        self.word_vectors.extend(embed(fresh))

    def _add_keys(self, numbered: Sequence[tuple[int, IndexEntry]]) -> None:
        detail = []
        for number, entry in numbered:
            self.terms.add(entry.terms.split(), number)
            self.names.add(entry.names, number)
            self.subjects.add(entry.subjects, number)
            self.labels.add(entry.labels, number)
            if entry.author:
                self.authors.add({entry.author, entry.author.split()[0]}, number)
            for term, synset in entry.senses:
                self.sensed.add([term], number)
                self.senses.add([(term, synset)], number)
                self.synsets.add([synset], number)
            if entry.replaces or entry.keeps:
                self.rulings[number] = entry.replaces, entry.keeps
            proper = sum(name not in self.authors for name in entry.proper)
            detail.append((min(proper, 2) / 2 + (not entry.asks[-1])) / 2)
        self.detail.extend(detail)

    def _add_columns(self, entries: Sequence[IndexEntry]) -> None:
        self.length.extend([entry.length for entry in entries])
        self.tokens.extend([entry.tokens for entry in entries])
        self.written.extend([entry.written for entry in entries])
        self.day.extend([entry.day for entry in entries])
        self.by_machine.extend([entry.by_machine for entry in entries])
        self.spoken.extend([bool(entry.author) and entry.section.startswith("section") for entry in entries])
        self.span_asks.extend([asks for entry in entries for asks in entry.asks])
        self.span_keys.extend([key for entry in entries for key in entry.keys])
        self.claims += [entry.claims for entry in entries]
        self.size += sum(len(entry.claims) or 1 for entry in entries)

    def _follow(self, number: int, entry: IndexEntry) -> tuple[int, int, int]:
        """The passage's section, which is known by its first passage, its place there, and the passage before it."""
        section, place, before = self._sections.get(entry.section, (number, 0, NONE))
        if place and not place % LONGEST_SECTION:
            section = number
        self._sections[entry.section] = section, place + 1, number
        return section, place, before
