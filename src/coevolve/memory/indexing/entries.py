"""Entries: what the index needs of a passage, as plain data that a file gives back without any text being read."""

import math
from collections import Counter
from dataclasses import dataclass
from datetime import UTC
from typing import NamedTuple

from coevolve.embeddings.backend import Vectors
from coevolve.memory.dates import find_dates
from coevolve.memory.facts import MACHINES
from coevolve.memory.indexing.claims import Claim, claim_of
from coevolve.memory.indexing.parts import Part
from coevolve.memory.indexing.passages import Passage, fingerprint
from coevolve.memory.sources import all_labels
from coevolve.memory.words import content_words, name_key, stem, terms

NONE = -1


class IndexEntry(NamedTuple):
    """`terms` has each term as often as it occurs, and once if only a fact holds it. `words` are those that can have
    near words. Both are joined by spaces. `proper` are the names that are capitalised, and `senses` pairs of a term and
    a synset. `quotes` are the fingerprints of texts that ask for just this passage.

    `replaces` and `keeps` are a model's ruling: the keys of the earlier spans that it does and does not outdate.
    """

    terms: str
    words: str
    length: int
    tokens: int
    author: str
    by_machine: bool
    names: list[str]
    subjects: list[str]
    proper: list[str]
    senses: list[tuple[str, str]]
    labels: list[str]
    quotes: list[int]
    section: str
    written: float
    day: int
    dates: list[tuple[int, int]]
    asks: list[bool]
    keys: list[int]
    claims: list[Claim]
    replaces: list[int]
    keeps: list[int]


@dataclass(frozen=True, slots=True)
class Indexed:
    """A part, ready for the index. A passage may be its JSON, which is read when it is first shown.

    `vectors` has, for each passage in turn, its own row and then one for each span.
    """

    position: int
    entries: list[IndexEntry]
    passages: list[Passage] | list[str]
    vectors: Vectors


def texts_to_embed(passages: list[Passage]) -> list[str]:
    return [text for passage in passages for text in (passage.labelled, *(span.labelled for span in passage.spans))]


def entry_of(passage: Passage, part: Part) -> IndexEntry:
    source, spans, text = passage.source, passage.spans, passage.text
    counts = Counter(terms(passage.labelled))
    implied = terms(" ".join(f"{fact.subject} {fact.relation} {fact.object}" for fact in passage.facts))
    names = sorted({name for span in spans for name in span.names})
    capitals = {word.casefold() for span in spans for word in span.text.split()[1:] if word.istitle()}
    today = source.time.date() if source.time else None
    periods = dict.fromkeys(mention.period for mention in find_dates(text, today))
    return IndexEntry(
        terms=" ".join((counts | Counter(dict.fromkeys(implied, 1))).elements()),
        # A word that is only ever capitalised is a name, and a name has no near words.
        words=" ".join(word for word in dict.fromkeys(content_words(text)) if word.isalpha() and word in text),
        length=counts.total(),
        tokens=sum(span.tokens for span in spans),
        author=name_key(source.author),
        by_machine=source.author in MACHINES,
        names=sorted({*names, *passage.titles}),
        subjects=list(passage.subjects),
        proper=[name for name in names if any(word.startswith(name.split()[0]) for word in capitals)],
        senses=sorted({(stem(sense.word.casefold()), sense.synset) for span in spans for sense in span.senses}),
        labels=list(all_labels(source)),
        quotes=sorted({fingerprint(text), *([fingerprint(part.source.text)] if part.count == 1 else [])}),
        section=_section(passage, part),
        written=source.time.replace(tzinfo=source.time.tzinfo or UTC).timestamp() if source.time else -math.inf,
        day=today.toordinal() if today else NONE,
        dates=[(period.first.toordinal(), period.last.toordinal()) for period in periods],
        asks=[span.asks for span in spans],
        keys=[passage.key(number) for number in range(len(spans))],
        claims=[claim_of(fact, number, source) for number, span in enumerate(spans) for fact in span.facts],
        replaces=[],
        keeps=[],
    )


def _section(passage: Passage, part: Part) -> str:
    """Neighbours are the turns of a thread, or the passages under one heading of a part, which is read at one go."""
    if passage.source.section and part.count == 1:
        return f"section {passage.source.section}"
    return f"source {fingerprint(' '.join(passage.headings))} {part.number} {passage.source.id}"
