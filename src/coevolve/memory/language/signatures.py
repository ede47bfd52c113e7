"""The words that WordNet associates with a meaning: those of its own gloss, and of its neighbours' glosses."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache

from coevolve.memory.language.wordnet import ANTONYM, Address, wordnet
from coevolve.memory.words import STOP_WORDS, stem, terms, words

# A hub such as "person" has hundreds of neighbours, which say nothing of one another.
HUB_LINKS = 60


@dataclass(frozen=True, slots=True)
class SenseSignature:
    """Terms with weights: high for a rare term, and lower in a long signature, which meets any text more often."""

    weights: Mapping[str, float]

    def overlap(self, context: Mapping[str, float]) -> float:
        weights = self.weights
        return math.fsum(weights[term] * context[term] for term in weights.keys() & context.keys())


@dataclass(frozen=True, slots=True)
class Signatures:
    """`near` is of the meanings one link away, and `wide` of those two links away."""

    own: SenseSignature
    near: SenseSignature
    wide: SenseSignature


@lru_cache(maxsize=1 << 14)
def signatures(address: Address, lemma: str) -> Signatures:
    """The lemma itself is left out: it stands in the text whichever sense is meant."""
    near = _neighbours(address)
    wide = {far for one in near if len(wordnet().synset(one).links) < HUB_LINKS for far in _neighbours(one)}
    own, near_counts, wide_counts = (
        _counts([address], lemma),
        _counts(near, lemma),
        _counts(wide - near - {address}, lemma),
    )
    return Signatures(
        SenseSignature({term: rarity(term) / math.sqrt(len(own) + 3) for term in own}),
        SenseSignature({term: rarity(term) / math.sqrt(len(near_counts) + 10) for term in near_counts}),
        SenseSignature(
            {term: rarity(term) * math.log1p(n) / math.log(len(wide_counts) + 10) for term, n in wide_counts.items()}
        ),
    )


def _neighbours(address: Address) -> set[Address]:
    return {link.address for link in wordnet().synset(address).links if link.symbol != ANTONYM}


def _counts(addresses: Iterable[Address], lemma: str) -> Counter[str]:
    counts = Counter(term for address in addresses for term in _gloss_terms(address))
    for term in terms(lemma):
        del counts[term]
    return counts


@lru_cache(maxsize=1 << 17)
def _gloss_terms(address: Address) -> tuple[str, ...]:
    synset = wordnet().synset(address)
    return tuple(set(terms(" ".join([*synset.words, synset.definition, *synset.examples]))))


def rarity(term: str) -> float:
    """The inverse frequency of a term in WordNet's glosses."""
    known, unseen = _rarities()
    return known.get(term, unseen)


@cache
def _rarities() -> tuple[dict[str, float], float]:
    glosses = list(wordnet().glosses())
    counts: Counter[str] = Counter()
    for word, count in Counter(re.findall("[a-z]+", " ".join(glosses).lower())).items():
        if word not in STOP_WORDS:
            counts[stem(word)] += count
    return {term: math.log(len(glosses) / (1 + count)) for term, count in counts.items()}, math.log(len(glosses))


@lru_cache(maxsize=1 << 15)
def collocates(address: Address) -> tuple[frozenset[str], frozenset[str]]:
    """The words just before, and just after, this meaning's words in WordNet's examples."""
    synset = wordnet().synset(address)
    heads = {word.lower().split()[0] for word in synset.words}
    forms = {stem(form) for head in heads for form in (head, *wordnet().irregular_forms(head))}
    before, after = set[str](), set[str]()
    for example in map(words, synset.examples):
        if (place := next((n for n, word in enumerate(example) if stem(word) in forms), None)) is not None:
            before.update(example[:place][-1:])
            after.update(example[place + 1 : place + 2])
    return frozenset(before), frozenset(after)
