"""Passages: the runs of sentences, rows and code that are ranked. A short source is one passage."""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from zlib import crc32

from coevolve.embeddings.embedder import Embedder
from coevolve.embeddings.split import split
from coevolve.memory.facts import MACHINES, Fact, Reading, Sense, Sentence, Source
from coevolve.memory.indexing.parts import GAP, Part, TextBlock
from coevolve.memory.words import STOP_WORDS, name_key

# A longer subject or object is a description, which no other fact is likely to repeat.
NAME_WORDS = 5
# Code, and whatever else has no sentences, is shown in pieces of at most this many tokens.
PIECE_TOKENS = 96
# A shorter paragraph says too little to be found alone, so the next one joins it.
SHORTEST_PASSAGE = 24
NOTE_TOKENS = 64


@dataclass(frozen=True, slots=True)
class Span:
    """The least that is shown: a sentence, a row of a table or a piece of code.

    `names` are keys, as `name_key` makes them. `header` is that of a row's table.
    """

    text: str
    tokens: int
    names: tuple[str, ...] = ()
    senses: tuple[Sense, ...] = ()
    facts: tuple[Fact, ...] = ()
    request: bool = False
    opens_line: bool = False
    is_sentence: bool = True
    header: str = ""

    @property
    def asks(self) -> bool:
        return self.is_sentence and self.text.rstrip("\"')”’!").endswith("?")

    @property
    def labelled(self) -> str:
        return f"{self.header}\n{self.text}" if self.header else self.text


@dataclass(frozen=True, slots=True)
class Passage:
    """`source` is without its text. `origins` are the ids of the stored sources that the passage comes from: its own
    source's, or those of the experiences behind a distilled unit. `whole` says that it is all of its source."""

    source: Source
    spans: tuple[Span, ...]
    origins: tuple[str, ...]
    whole: bool = True
    headings: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return " ".join(span.text for span in self.spans)

    @property
    def place(self) -> str:
        """Its title and headings: "setup.md > Install > Linux"."""
        return " > ".join(dict.fromkeys(filter(None, [" ".join(self.source.title.split()), *self.headings])))

    @property
    def labelled(self) -> str:
        """The text after its place, its author and the headers of its tables, as it is embedded."""
        headers = dict.fromkeys(span.header for span in self.spans)
        return ": ".join(filter(None, [self.place, self.source.author, *headers, self.text]))

    @property
    def by_person(self) -> bool:
        return bool(self.source.author) and self.source.author not in MACHINES

    @property
    def is_note(self) -> bool:
        """Something that a person said, or a short source: what a later one may replace. A document is neither."""
        is_short = self.whole and sum(span.tokens for span in self.spans) <= NOTE_TOKENS
        return self.by_person or (is_short and not self.source.author)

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

    def key(self, span: int) -> int:
        """Stands for a span wherever its words must not be kept, because its source may be forgotten."""
        return fingerprint(f"{self.source.id} {self.spans[span].text}")


def fingerprint(text: str) -> int:
    """The same for texts that differ only in case and spacing."""
    return crc32("".join(text.casefold().split()).encode())


def keys_of(*names: str) -> tuple[str, ...]:
    """The distinct keys of these names, without those such as "it" that name nothing."""
    return tuple(key for key in dict.fromkeys(map(name_key, names)) if not STOP_WORDS.issuperset(key.split()))


def passages_of(part: Part, reading: Reading, embedder: Embedder) -> list[Passage]:
    """A passage is a paragraph with the lists, tables and code that follow it, as far as the embedder can take them."""
    runs: list[tuple[tuple[str, ...], list[Span]]] = []
    used = 0
    for block, spans in _spans(part, reading, embedder):
        is_paragraph = block.kind == "prose" and not block.lead
        ends = not runs or runs[-1][0] != block.headings or (is_paragraph and used >= SHORTEST_PASSAGE)
        for number, span in enumerate(spans):
            if (ends and not number) or used + span.tokens > embedder.max_tokens:
                runs.append((block.headings, []))
                used = 0
            runs[-1][1].append(span if number else replace(span, opens_line=True))
            used += span.tokens
    source, whole = replace(part.source, text=""), len(runs) == part.count == 1
    return [Passage(source, tuple(spans), (source.id,), whole, headings) for headings, spans in runs]


def spans_of(text: str, embedder: Embedder) -> list[Span]:
    """The text on one line, in pieces that the embedder can take."""
    pieces = (piece.strip() for piece in embedder.split(" ".join(text.split())))
    return [Span(piece, embedder.count_tokens(piece)) for piece in pieces if piece]


def _spans(part: Part, reading: Reading, embedder: Embedder) -> Iterator[tuple[TextBlock, list[Span]]]:
    facts = defaultdict(list)
    for fact in reading.facts:
        facts[fact.sentence].append(fact)
    waiting, text, start = deque(enumerate(reading.sentences)), part.prose.text, 0
    for block in part.blocks:
        if block.kind != "prose":
            yield block, list(_pieces(block, embedder))
            continue
        end = start + len(block.text)
        groups: list[tuple[int, list[Sentence], list[Fact]]] = []
        while waiting and waiting[0][1].start < end:
            number, sentence = waiting.popleft()
            # The parser may end a sentence inside a word, such as a name with a dot in it.
            if not groups or text[sentence.start - 1].isspace():
                groups.append((sentence.start if groups else start, [], []))
            groups[-1][1].append(sentence)
            groups[-1][2].extend(facts[number])
        groups = groups or [(start, [], [])]
        spans: list[Span] = []
        for (first, sentences, own), last in zip(groups, [*(group[0] for group in groups[1:]), end], strict=True):
            spans += _sentence(("" if spans else block.lead) + text[first:last], sentences, own, embedder)
        indent = block.lead[: len(block.lead) - len(block.lead.lstrip())]
        yield block, [replace(span, text=indent + span.text) for span in spans[:1]] + spans[1:]
        start = end + len(GAP)


def _sentence(text: str, sentences: list[Sentence], facts: list[Fact], embedder: Embedder) -> list[Span]:
    """Several spans only if it is too long for the embedder. The first has all that was read."""
    spans = spans_of(text, embedder)
    ends = [part for fact in facts for part in (fact.subject, fact.object) if len(part.split()) <= NAME_WORDS]
    names = keys_of(*(name for sentence in sentences for name in sentence.entities), *ends)
    senses = tuple(sense for sentence in sentences for sense in sentence.senses)
    request = any(sentence.request for sentence in sentences)
    return [replace(s, names=names, senses=senses, facts=tuple(facts), request=request) for s in spans[:1]] + spans[1:]


def _pieces(block: TextBlock, embedder: Embedder) -> Iterator[Span]:
    """With their lines and indentation. Each piece of code has a fence of its own, so that any can be shown alone."""
    for piece in filter(str.strip, split(block.text, min(PIECE_TOKENS, embedder.max_tokens), embedder.count_tokens)):
        text = piece.strip("\n").rstrip()
        if block.kind == "code":
            fence = block.lead[: len(block.lead) - len(block.lead.lstrip(block.lead[0]))]
            text = f"{block.lead}\n{text}\n{fence}"
        yield Span(
            text,
            embedder.count_tokens(text),
            opens_line=True,
            is_sentence=False,
            header=block.lead if block.kind == "row" else "",
        )
