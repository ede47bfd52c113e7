"""The words of a text that have a sense to choose."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from coevolve.memory.language.wordnet import Pos, WordSense, wordnet

if TYPE_CHECKING:
    from spacy.tokens import Doc, Span, Token

PARTS_OF_SPEECH: dict[str, Pos] = {"NOUN": "noun", "VERB": "verb", "ADJ": "adj", "ADV": "adv"}
# These mean little by themselves, and have dozens of senses each.
LIGHT_VERBS = frozenset({"be", "have", "do", "get", "go", "make", "take", "let"})


@dataclass(frozen=True, slots=True)
class Target:
    """`span` is one word, or several that WordNet lists as one. `senses` is never empty."""

    span: "Span"
    senses: tuple[WordSense, ...]

    @property
    def word(self) -> tuple[str, Pos]:
        return self.senses[0].lemma, self.senses[0].address[0]


def targets_in(doc: "Doc") -> list[Target]:
    """In order. Names, and words that WordNet lacks, have no sense."""
    found: list[Target] = []
    for token in doc:
        if target := _target(token):
            while found and found[-1].span.end > target.span.start:
                found.pop()
            found.append(target)
    return found


def _target(token: "Token") -> Target | None:
    pos = PARTS_OF_SPEECH.get(token.pos_)
    if pos is None or (pos in ("adj", "adv") and token.is_stop):
        return None
    doc, lemma, senses_of = token.doc, token.lemma_.lower(), wordnet().senses
    span = doc[token.i : token.i + 1]
    before = doc[token.i - 1] if token.i else token
    if pos == "noun" and before.dep_ in ("compound", "amod") and before.head == token:
        compound = senses_of(f"{before.lower_} {lemma}", pos)
        if compound:
            return Target(doc[before.i : token.i + 1], compound)
    for particle in token.rights:
        if particle.dep_ == "prt" and (phrasal := senses_of(f"{lemma} {particle.lower_}", pos)):
            return Target(span, phrasal)
    senses = () if lemma in LIGHT_VERBS else senses_of(lemma, pos) or senses_of(token.lower_, pos)
    return Target(span, senses) if senses else None
