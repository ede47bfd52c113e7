"""The fixed matcher: whether two short statements mean the same. No parameter changes it, so nothing can evolve to
please it.

Embeddings hardly tell a statement from its denial, or one name from another. So two statements must first agree in
polarity, certainty, time, numbers and names, and only then does likeness of words or of vectors count.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from coevolve.embeddings.embedder import Embedder
from coevolve.memory.dates import describe
from coevolve.memory.facts import Fact
from coevolve.memory.language.inflection import base_form
from coevolve.memory.language.lexicon import words_of
from coevolve.memory.language.wordnet import wordnet
from coevolve.memory.words import STOP_WORDS, stem, words

SPARE_WORDS, NEAR_VECTORS = 0.25, 0.7
COMMON_SENSES = 2

DENIAL = re.compile(r"(?:n['’]t|\b(?:not|never|no|cannot|nobody|nothing))\b(?! only)", re.IGNORECASE)
DOUBT = re.compile(r"\b(?:might|may|could|would|maybe|perhaps|possibly|probably|reportedly|[Ii]f)\b|\?\s*$")
FORMER = re.compile(r"\bused to\b|\b(?:previously|formerly|earlier|once|beforehand)\b|\bbefore\W*$", re.IGNORECASE)
BOUND = re.compile(r"\b(?:more than|less than|fewer than|at least|at most)\b")
PAST_STATE = re.compile(r"\b(?:was|were|had|has been|have been)(?:n['’]t)?\b")
MARKERS = STOP_WORDS | words_of(
    "never cannot previously formerly earlier beforehand may maybe perhaps possibly probably reportedly longer"
)
NUMBERS = {word: str(n) for n, word in enumerate(words("one two three four five six seven eight nine ten"), 1)}


@dataclass(frozen=True, slots=True)
class _Statement:
    """`words` are those that carry meaning, by their stems."""

    words: dict[str, str]
    denied: bool
    doubted: bool
    former: bool
    past_state: bool
    numbers: frozenset[str]
    names: tuple[str, ...]
    passive: bool


def worded(fact: Fact, *, time: bool = False) -> str:
    when = describe(fact.time) if time and fact.time and str(fact.time.last.year) not in fact.object else ""
    return " ".join(filter(None, [fact.subject, fact.modality, "not" * fact.negated, fact.relation, fact.object, when]))


def matched(found: Sequence[Sequence[str]], expected: Sequence[str], embedder: Embedder) -> dict[int, int]:
    """The most pairs that can be made one to one, from places in `expected` to places in `found`, each of which is
    one statement in any number of wordings."""
    fixed = embedder.with_max_tokens(embedder.ceiling)
    return _one_to_one(
        [
            [place for place, wordings in enumerate(found) if any(_same(each, text, fixed) for each in wordings)]
            for text in expected
        ]
    )


def _same(found_text: str, expected_text: str, embedder: Embedder) -> bool:
    """One may say a little more than the other. Where each has words that the other lacks, those must mean alike."""
    found, expected = _statement(found_text), _statement(expected_text)
    if not (found.words and expected.words and _agree(found, expected)):
        return False
    extra, missing = _unshared(found, expected), _unshared(expected, found)
    if not (extra and missing):
        return max(len(extra) / len(found.words), len(missing) / len(expected.words)) <= SPARE_WORDS
    one, other = embedder.embed([" ".join(extra), " ".join(missing)])
    return bool(one @ other >= NEAR_VECTORS)


def _one_to_one(options: Sequence[Sequence[int]]) -> dict[int, int]:
    holders: dict[int, int] = {}

    def place(wanted: int, tried: set[int]) -> bool:
        for option in options[wanted]:
            if option not in tried:
                tried.add(option)
                if option not in holders or place(holders[option], tried):
                    holders[option] = wanted
                    return True
        return False

    for wanted in range(len(options)):
        place(wanted, set())
    return {wanted: option for option, wanted in holders.items()}


def _agree(found: _Statement, expected: _Statement) -> bool:
    if (found.denied, found.doubted, found.numbers) != (expected.denied, expected.doubted, expected.numbers):
        return False
    if found.former != expected.former and not (expected if found.former else found).past_state:
        return False
    if not all(name in found.words for name in expected.names):
        return False
    order = [word for word in found.words if word in expected.names]
    return found.passive != expected.passive or order == list(expected.names)


def _unshared(these: _Statement, those: _Statement) -> list[str]:
    return [word for word in these.words.values() if _synonyms(word).isdisjoint(those.words)]


@lru_cache(maxsize=1 << 14)
def _statement(text: str) -> _Statement:
    denials, content = len(DENIAL.findall(text)), {}
    for word in words(re.sub(r"\bused to\b", "", text)):
        if word not in MARKERS:
            if word.startswith("un") and wordnet().senses(word, "adj") and wordnet().senses(word[2:], "adj"):
                denials, word = denials + 1, word[2:]
            content[_root(word)] = word
    # The first word has a capital anyway, so it is a name only if it is no ordinary word.
    capitalised = [
        match[0].lower()
        for match in re.finditer(r"\b[A-Z][a-z]+\b", text)
        if match.start()
        or not any(sense.count for sense in wordnet().senses(base_form(match[0].lower(), "NOUN") or ""))
    ]
    return _Statement(
        content,
        denied=denials % 2 == 1,
        doubted=bool(DOUBT.search(text)),
        former=bool(FORMER.search(text)),
        past_state=bool(PAST_STATE.search(text)),
        numbers=frozenset([*filter(str.isdigit, content), *BOUND.findall(text.lower())]),
        names=tuple(dict.fromkeys(_root(name) for name in capitalised if _root(name) in content)),
        passive=" by " in text,
    )


def _root(word: str) -> str:
    return NUMBERS.get(word) or stem(base_form(word) or base_form(word, "NOUN") or word)


@lru_cache(maxsize=1 << 14)
def _synonyms(word: str) -> frozenset[str]:
    lemma = base_form(word) or base_form(word, "NOUN") or word
    common = (sense.address for sense in wordnet().senses(lemma) if sense.rank <= COMMON_SENSES)
    return frozenset(
        {_root(word), *(_root(each.lower()) for address in common for each in wordnet().synset(address).words)}
    )
