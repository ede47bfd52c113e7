"""Extended Lesk with a sense-frequency prior: the first opinion on a word's sense.

Each clue is in log-odds, so that clues add up and their softmax is a probability. The constants are the coefficients of
a conditional logit on ten SemCor documents, each with its own sense counts taken out of WordNet's.
"""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from coevolve.memory.language.frames import allows, frame_of
from coevolve.memory.language.signatures import collocates, signatures
from coevolve.memory.language.targets import Target
from coevolve.memory.language.wordnet import Address, WordSense, wordnet
from coevolve.memory.words import terms

if TYPE_CHECKING:
    from spacy.tokens import Span

FREQUENCY, UNSEEN_COUNT, RANK = 0.85, 0.5, -0.1
# A meaning with many links or examples meets more words by chance.
LINKS, EXAMPLES = -0.3, -0.3
OWN_OVERLAP, NEAR_OVERLAP, WIDE_OVERLAP = 0.3, 0.3, 0.18
OWN_TOPIC, NEAR_TOPIC, LINKED_SENSES = 0.08, 0.05, 0.27
FRAME, WORD_BEFORE, WORD_AFTER, NAME_IN_LOWER_CASE = 0.8, 0.4, 0.8, -2.7


class SenseClues(NamedTuple):
    """For one sense of one word: how common it is, and how it fits the words nearby, the passage and the grammar."""

    prior: float
    overlap: float
    topic: float
    grammar: float


class Lesk:
    """The clues within one passage."""

    def __init__(self, passage: "Span", targets: Sequence[Target]) -> None:
        self._words = [token for token in passage if not (token.is_punct or token.is_space)]
        self._places = [token.i for token in self._words]
        self._terms = [terms(token.text) for token in self._words]
        self._topic = topic_of(term for word in self._terms for term in word)
        self._likely: dict[Address, dict[str, float]] = defaultdict(dict)
        for senses in dict.fromkeys(target.senses for target in targets):
            total = sum(sense.count + UNSEEN_COUNT for sense in senses)
            for sense in senses:
                self._likely[sense.address][sense.lemma] = (sense.count + UNSEEN_COUNT) / total
        self._topics: dict[WordSense, float] = {}

    def clues(self, target: Target, window: int) -> list[SenseClues]:
        """For each sense, with `window` words on each side as the context."""
        first, last = (bisect_left(self._places, place) for place in (target.span.start, target.span.end))
        around = [*self._terms[max(0, first - window) : first], *self._terms[last : last + window]]
        nearby = {term: 1.0 for word in around for term in word}
        return [
            SenseClues(_prior(sense), _overlap(sense, nearby), self._topical(sense), _grammar(sense, target.span))
            for sense in target.senses
        ]

    def _topical(self, sense: WordSense) -> float:
        if sense not in self._topics:
            linked = {sense.address, *(link.address for link in wordnet().synset(sense.address).links)}
            # A word of the same family is linked to each sense alike, and is as ambiguous as this one.
            present = math.fsum(
                share
                for address in linked & self._likely.keys()
                for lemma, share in self._likely[address].items()
                if lemma[:4] != sense.lemma[:4]
            )
            self._topics[sense] = topic_fit(sense, self._topic) + LINKED_SENSES * math.log1p(present)
        return self._topics[sense]


def topic_of(found: Iterable[str]) -> dict[str, float]:
    return {term: math.log1p(count) for term, count in Counter(found).items()}


def topic_fit(sense: WordSense, topic: Mapping[str, float]) -> float:
    signature = signatures(sense.address, sense.lemma)
    return OWN_TOPIC * signature.own.overlap(topic) + NEAR_TOPIC * signature.near.overlap(topic)


def _prior(sense: WordSense) -> float:
    synset = wordnet().synset(sense.address)
    return (
        FREQUENCY * math.log(sense.count + UNSEEN_COUNT)
        + RANK * math.log(sense.rank)
        + LINKS * math.log1p(len(synset.links))
        + EXAMPLES * math.log1p(len(synset.examples))
    )


def _overlap(sense: WordSense, nearby: Mapping[str, float]) -> float:
    signature = signatures(sense.address, sense.lemma)
    return (
        OWN_OVERLAP * signature.own.overlap(nearby)
        + NEAR_OVERLAP * signature.near.overlap(nearby)
        + WIDE_OVERLAP * signature.wide.overlap(nearby)
    )


def _grammar(sense: WordSense, span: "Span") -> float:
    doc, (before, after) = span.doc, collocates(sense.address)
    frame = frame_of(span[0]) if sense.address[0] == "verb" else None
    spellings = [w for w in wordnet().synset(sense.address).words if w.lower().replace(" ", "_") == sense.lemma]
    return (
        FRAME * bool(frame and allows(sense, frame))
        + WORD_BEFORE * (span.start > 0 and doc[span.start - 1].lower_ in before)
        + WORD_AFTER * (span.end < len(doc) and doc[span.end].lower_ in after)
        + NAME_IN_LOWER_CASE * (span.text.islower() and not any(map(str.islower, spellings)))
    )
