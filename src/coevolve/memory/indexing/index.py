"""The passages of a memory, laid out for search. It only grows."""

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from coevolve.embeddings.backend import Vectors
from coevolve.memory.dates import find_dates
from coevolve.memory.indexing.column import Column
from coevolve.memory.indexing.passages import Passage
from coevolve.memory.words import content_words, name_key, stem, terms

Embed: TypeAlias = Callable[[Sequence[tuple[str, str]]], Vectors]
"""Gives a vector for each pair of a source's id and a text from that source."""

NONE = -1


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

    def add(self, key: object, passage: int, times: int = 1) -> None:
        self._lists[key].extend([passage] * times)


class Index:
    """Columns have a row for each passage, in the order of storing, unless their names say span, word or date."""

    def __init__(self, dimension: int) -> None:
        self.passages: list[Passage] = []
        self.terms, self.authors = Postings(), Postings()
        self.names, self.subjects = Postings(), Postings()
        self.synsets, self.senses, self.sensed = Postings(), Postings(), Postings()
        self.vectors, self.length, self.tokens = Column(np.float32, dimension), Column(np.float32), Column(np.float32)
        self.section, self.place, self.before = Column(np.int32), Column(np.int32), Column(np.int32)
        self.day, self.detail, self.first_span = Column(np.int32), Column(np.float32), Column(np.int32)
        self.span_vectors, self.span_asks = Column(np.float32, dimension), Column(np.bool_)
        self.word_terms: list[str] = []
        self.word_vectors = Column(np.float32, dimension)
        self.dates = Column(np.int32, 3)
        """A passage, and the first and last day of a period that it speaks of."""
        self._sections: dict[tuple[str, str], tuple[int, int, int]] = {}
        self._embedded_terms: set[str] = set()

    def __len__(self) -> int:
        return len(self.passages)

    def rarity(self, name: str) -> float:
        """From 1 for a name in a single passage, to nearly 0 for one that is in all."""
        return math.log((len(self) + 1) / max(1, self.names.count(name))) / math.log(len(self) + 1)

    def add(self, passages: Sequence[Passage], embed: Embed, *, interpret: bool = True) -> None:
        """Without `interpret`, only what plain keyword and dense search need is embedded."""
        self.vectors.extend(embed([(passage.origins[0], passage.labelled) for passage in passages]))
        if interpret:
            self._embed_parts(passages, embed)
        for passage in passages:
            number = len(self.passages)
            self.passages.append(passage)
            self._add_words(number, passage)
            self._add_names(number, passage)
            self._add_place(number, passage)
            self._add_time(number, passage)

    def _embed_parts(self, passages: Sequence[Passage], embed: Embed) -> None:
        self.span_vectors.extend(embed([(p.origins[0], span.text) for p in passages for span in p.spans]))
        fresh: dict[str, tuple[str, str]] = {}
        for passage in passages:
            text = passage.text
            for word in content_words(text):
                # A word that is only ever capitalised is a name, and a name has no near words.
                if stem(word) not in self._embedded_terms and word.isalpha() and word in text:
                    fresh.setdefault(stem(word), (passage.origins[0], word))
        self.word_vectors.extend(embed(list(fresh.values())))
        self.word_terms += fresh
        self._embedded_terms.update(fresh)

    def _add_words(self, number: int, passage: Passage) -> None:
        counts = Counter(terms(passage.labelled))
        self.length.extend(counts.total())
        self.tokens.extend(sum(span.tokens for span in passage.spans))
        implied = terms(" ".join(f"{fact.subject} {fact.relation} {fact.object}" for fact in passage.facts))
        for term, times in (counts | Counter(set(implied))).items():
            self.terms.add(term, number, times)
        for term, synset in {(stem(s.word.casefold()), s.synset) for span in passage.spans for s in span.senses}:
            self.sensed.add(term, number)
            self.senses.add((term, synset), number)
            self.synsets.add(synset, number)

    def _add_names(self, number: int, passage: Passage) -> None:
        if author := name_key(passage.source.author):
            for key in {author, author.split()[0]}:
                self.authors.add(key, number)
        names = {name for span in passage.spans for name in span.names}
        for name in names.union(passage.titles):
            self.names.add(name, number)
        for name in passage.subjects:
            self.subjects.add(name, number)
        capitals = {word.casefold() for span in passage.spans for word in span.text.split()[1:] if word.istitle()}
        proper = sum(
            name not in self.authors and any(c.startswith(name.split()[0]) for c in capitals) for name in names
        )
        self.detail.extend((min(proper, 2) / 2 + (not passage.spans[-1].asks)) / 2)

    def _add_place(self, number: int, passage: Passage) -> None:
        source = passage.source
        key = ("section", source.section) if source.section else ("source", source.id)
        section, before, place = self._sections.get(key, (len(self._sections), NONE, 0))
        self._sections[key] = section, number, place + 1
        self.section.extend(section)
        self.before.extend(before)
        self.place.extend(place)
        self.first_span.extend(len(self.span_asks))
        self.span_asks.extend([span.asks for span in passage.spans])

    def _add_time(self, number: int, passage: Passage) -> None:
        today = passage.source.time.date() if passage.source.time else None
        self.day.extend(today.toordinal() if today else NONE)
        periods = {mention.period for mention in find_dates(passage.text, today)}
        self.dates.extend([(number, period.first.toordinal(), period.last.toordinal()) for period in periods])
