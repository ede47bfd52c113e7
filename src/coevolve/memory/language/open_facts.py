"""A fact whose pronouns are still open, and the sentence that it is drawn from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

from coevolve.memory.dates import DateMention, find_dates
from coevolve.memory.facts import Fact, Period, Source

if TYPE_CHECKING:
    from spacy.tokens import Span, Token

SPEAKER = frozenset({"i", "me", "my", "myself", "we", "us", "our"})
HEARER = frozenset({"you", "your"})
OTHERS = frozenset({"he", "him", "his", "she", "her", "it", "its", "they", "them", "their"})
OWNERS = {"my": "I", "our": "we", "your": "you", "his": "he", "her": "she", "its": "it", "their": "they"}


@dataclass(frozen=True, slots=True)
class Pronoun:
    """`start` is its offset in the source."""

    text: str
    start: int
    possessive: bool


Phrase: TypeAlias = tuple[str | Pronoun, ...]
Words: TypeAlias = Sequence["Token | str"]


@dataclass(frozen=True, slots=True)
class OpenFact:
    """`fact` is as it was written. `subject` and `object` are the same words, with each pronoun apart."""

    fact: Fact
    subject: Phrase
    object: Phrase

    @property
    def pronouns(self) -> list[Pronoun]:
        return [piece for piece in (*self.subject, *self.object) if isinstance(piece, Pronoun)]

    def settled(self, referents: Mapping[int, str]) -> Fact:
        """The fact with the pronouns at these offsets replaced."""
        if not any(pronoun.start in referents for pronoun in self.pronouns):
            return self.fact
        return replace(self.fact, subject=spelt(self.subject, referents), object=spelt(self.object, referents))


def spelt(phrase: Phrase, referents: Mapping[int, str] | None = None) -> str:
    def piece_text(piece: str | Pronoun) -> str:
        if isinstance(piece, str):
            return piece
        if referents and piece.start in referents:
            return referents[piece.start] + ("'s" if piece.possessive else "")
        return piece.text

    return "".join(map(piece_text, phrase))


@dataclass(frozen=True)
class ParsedSentence:
    """The sentence with this index in a source."""

    span: "Span"
    index: int
    source: Source

    @cached_property
    def is_question(self) -> bool:
        return self.span.text.rstrip(" \n\t\"'”’)!").endswith("?")

    @cached_property
    def is_request(self) -> bool:
        """An imperative: its main verb is bare, and has no subject."""
        root = self.span.root
        return root.tag_ == "VB" and not any(each.dep_.startswith(("nsubj", "expl")) for each in root.children)

    @cached_property
    def dates(self) -> list[DateMention]:
        return find_dates(self.span.text, self.source.time.date() if self.source.time else None)

    def date_at(self, token: "Token") -> Period | None:
        offset = token.idx - self.span.start_char
        return next((date.period for date in self.dates if date.start <= offset < date.end), None)

    def is_named_speaker(self, token: "Token") -> bool:
        return bool(self.source.author) and token.pos_ == "PRON" and token.lower_ in SPEAKER

    def claim(self, subject: Words, relation: str, rest: Words = (), **fields: Any) -> OpenFact:
        first, last = self.phrase(subject), self.phrase(rest)
        fact = Fact(subject=spelt(first), relation=relation, object=spelt(last), sentence=self.index, **fields)
        return OpenFact(fact, first, last)

    def phrase(self, words: Words) -> Phrase:
        """Spaced as in the text, with the author's name for "I"."""
        pieces: list[str | Pronoun] = []
        previous: Token | str | None = None
        kept = trimmed(words)
        for word in kept:
            if previous is not None and not _touches(previous, word):
                pieces.append(" ")
            pieces.append(word if isinstance(word, str) else self._piece(word, alone=len(kept) == 1))
            previous = word
        return _joined(pieces)

    def _piece(self, token: "Token", *, alone: bool) -> str | Pronoun:
        """A possessive that stands alone stands for its owner."""
        possessive = token.tag_ == "PRP$" and not alone
        word = OWNERS.get(token.lower_, token.lower_) if alone and token.tag_ == "PRP$" else token.lower_
        if self.is_named_speaker(token):
            return self.source.author + ("'s" if possessive else "")
        if token.pos_ == "PRON" and token.lower_ in OTHERS | HEARER:
            return Pronoun(word, token.idx, possessive)
        opens = token.pos_ in ("DET", "PRON") and token.is_sent_start and not token.ent_type_ and word != "i"
        return word if opens or word != token.lower_ else token.text


def trimmed(words: Words) -> list["Token | str"]:
    """Without spaces, and without the punctuation that joined these words to the rest of their sentence."""

    def loose(word: "Token | str") -> bool:
        return (
            not isinstance(word, str) and word.is_punct and not (word.is_bracket or word.is_quote or word.text == "%")
        )

    kept = [word for word in words if (word if isinstance(word, str) else not word.is_space)]
    while kept and loose(kept[-1]):
        kept.pop()
    while kept and loose(kept[0]):
        kept.pop(0)
    return kept


def _touches(left: "Token | str", right: "Token | str") -> bool:
    if isinstance(right, str):
        return False
    if right.text in (",", "'s", "’s"):
        return True
    return not isinstance(left, str) and left.i + 1 == right.i and not left.whitespace_


def _joined(pieces: Iterable[str | Pronoun]) -> Phrase:
    joined: list[str | Pronoun] = []
    for piece in pieces:
        if isinstance(piece, str) and joined and isinstance(joined[-1], str):
            joined[-1] += piece
        else:
            joined.append(piece)
    return tuple(joined)
