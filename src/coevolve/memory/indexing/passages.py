"""Passages: the runs of sentences that are ranked. A short source is one passage."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from coevolve.embeddings.embedder import Embedder
from coevolve.memory.facts import Fact, Reading, Sense, Source
from coevolve.memory.words import STOP_WORDS, name_key

_PARAGRAPH = re.compile(r"\n\s*\n")
# A longer subject or object is a description, which no other fact is likely to repeat.
NAME_WORDS = 5


@dataclass(frozen=True, slots=True)
class Span:
    """A sentence, or a piece of one that is too long for the embedder. `names` are keys, as `name_key` makes them."""

    text: str
    tokens: int
    names: tuple[str, ...] = ()
    senses: tuple[Sense, ...] = ()
    facts: tuple[Fact, ...] = ()

    @property
    def asks(self) -> bool:
        return self.text.rstrip("\"')”’!").endswith("?")


@dataclass(frozen=True, slots=True)
class Passage:
    """`origins` are the ids of the stored sources that it comes from: its own source's, or those of the experiences
    behind a distilled unit. `whole` says that it is all of its source."""

    source: Source
    spans: tuple[Span, ...]
    origins: tuple[str, ...]
    whole: bool = True

    @property
    def text(self) -> str:
        return " ".join(span.text for span in self.spans)

    @property
    def labelled(self) -> str:
        """The text after its title and its author, as it is embedded."""
        return ": ".join(filter(None, [self.source.title, self.source.author, self.text]))

    @property
    def facts(self) -> list[Fact]:
        return [fact for span in self.spans for fact in span.facts]

    @property
    def titles(self) -> tuple[str, ...]:
        """Both "Tulsa, Oklahoma" and "Tulsa" name a source of the first title."""
        return keys_of(self.source.title, self.source.title.partition(",")[0])

    @property
    def subjects(self) -> tuple[str, ...]:
        """What it is about: its title, or else the names in its facts' subjects, or else its first name."""
        names = [name for span in self.spans for name in span.names]
        subjects = " | ".join(name_key(fact.subject) for fact in self.facts if fact.kind == "stated")
        return self.titles or tuple(dict.fromkeys(n for n in names if f" {n} " in f" {subjects} ")) or tuple(names[:1])


def keys_of(*names: str) -> tuple[str, ...]:
    """The distinct keys of these names, without those such as "it" that name nothing."""
    return tuple(key for key in dict.fromkeys(map(name_key, names)) if not STOP_WORDS.issuperset(key.split()))


def passages_of(source: Source, reading: Reading, embedder: Embedder) -> list[Passage]:
    """A passage ends with its paragraph, or where the embedder could take no more."""
    runs: list[list[Span]] = []
    room = 0
    for span, opens_paragraph in _spans(source, reading, embedder):
        if not runs or opens_paragraph or span.tokens > room:
            runs.append([])
            room = embedder.max_tokens
        runs[-1].append(span)
        room -= span.tokens
    return [Passage(source, tuple(run), (source.id,), whole=len(runs) == 1) for run in runs]


def spans_of(text: str, embedder: Embedder) -> list[Span]:
    """The text on one line, in pieces that the embedder can take."""
    pieces = (piece.strip() for piece in embedder.split(" ".join(text.split())))
    return [Span(piece, embedder.count_tokens(piece)) for piece in pieces if piece]


def _spans(source: Source, reading: Reading, embedder: Embedder) -> Iterator[tuple[Span, bool]]:
    facts: list[list[Fact]] = [[] for _ in reading.sentences]
    for fact in reading.facts:
        facts[fact.sentence].append(fact)
    end = 0
    for sentence, own in zip(reading.sentences, facts, strict=True):
        text = source.text[sentence.start : sentence.end]
        gap = source.text[end : sentence.end - len(text.lstrip())]
        ends = [part for fact in own for part in (fact.subject, fact.object) if len(part.split()) <= NAME_WORDS]
        for number, span in enumerate(spans_of(text, embedder)):
            if number == 0:
                span = replace(span, names=keys_of(*sentence.entities, *ends), senses=sentence.senses, facts=tuple(own))
            yield span, number == 0 and bool(_PARAGRAPH.search(gap))
        end = sentence.start + len(text.rstrip())
