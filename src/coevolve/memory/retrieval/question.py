"""A question, read against what an index holds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal

import numpy as np

from coevolve.embeddings.backend import Vectors
from coevolve.embeddings.embedder import Embedder
from coevolve.memory.dates import find_dates
from coevolve.memory.facts import Period, Sense
from coevolve.memory.indexing.arrays import Scores
from coevolve.memory.indexing.index import PassageIndex
from coevolve.memory.indexing.passages import fingerprint
from coevolve.memory.words import content_words, name_key, stem, words

_WORD = re.compile(r"[^\W_]+")
_ASKS_WHEN = re.compile(r"^\W*when\b|\bwhen\W*$|\bhow long\b|\b(what|which) (year|month|week|date|day)\b", re.I)
_ASKS_WHO = re.compile(r"\W*who(se|m)?\b", re.I)
_FIRST_PERSON = re.compile(r"\b(i|me|my|mine|myself|we|our|us)\b", re.I)
_SAID_BY_YOU = re.compile(
    r"\b(did you|you('ve|'d| have| had)? (\w+ly )?(\w+[^e\s]ed|said|told|gave|wrote|made|sent|came up))\b"
    r"|\byour (\w+ )?(advice|answer|suggestion|recommendation|list|reply)s?\b|\bwe (discussed|talked about)\b"
    r"|\b(previous|earlier|last) (chat|conversation)\b",
    re.I,
)
_PAST = re.compile(r"\b(did|was|were|had)\b", re.I)
_FORMER = re.compile(
    r"\b(before|previous(ly)?|former(ly)?|original(ly)?|earlier|at first|in the past|use[d]? to|(?<!how )old)\b", re.I
)
LONGEST_NAME = 9
# Each word costs a row of scores over the whole index. A pasted page is searched by its rarest words.
MOST_WORDS = 48
_UNRELATED_SENTENCES = ("The tide turns at noon.", "I forgot my umbrella.", "Copper conducts heat.", "She sang alto.")
_unrelated: dict[str, float] = {}


@dataclass(frozen=True, slots=True, kw_only=True)
class Question:
    """`synsets` and `word_vectors` follow `terms`. `authors` and `names` are the index's keys, in order of mention.

    `personal` is the vector of the question as its author would have put it, with "I" for the author's name.
    `about` is the time that it asks about: "former" is what has since been replaced, and "past" any other past.
    `asks_machine` says that it asks what an assistant said, and `is_personal` that it has "I" in it. `quotes` are
    its fingerprints, whole and by paragraph.
    `strange_names` says that it names something of which nothing is stored. `unrelated` is the embedding model's
    cosine for sentences that have nothing in common.
    """

    terms: tuple[str, ...]
    synsets: tuple[str | None, ...]
    word_vectors: Vectors
    vector: Scores
    personal: Scores
    authors: tuple[str, ...]
    names: tuple[str, ...]
    periods: tuple[Period, ...]
    asks_when: bool
    asks_who: bool
    about: Literal["now", "past", "former"]
    asks_machine: bool
    is_personal: bool
    quotes: tuple[int, ...]
    strange_names: bool
    unrelated: float

    def above_unrelated(self, cosine: float) -> float:
        """On a scale where unrelated sentences have 0 and equal ones 1, whatever the embedding model."""
        return float((cosine - self.unrelated) / (1 - self.unrelated or 1))


def read_question(
    text: str,
    senses: Sequence[Sense],
    index: PassageIndex,
    embedder: Embedder,
    *,
    today: date | None = None,
    asker: str = "",
) -> Question:
    """`today` is the day of asking, without which a date such as "last week" is only words. `asker` is who "I" is."""
    dates = find_dates(text, today)
    spellings = {stem(word): word for word in content_words(text)}
    # A month that no passage names would only draw in its near words, which are the other months.
    dated = {stem(word) for mention in dates for word in words(text[mention.start : mention.end])}
    spellings = {term: word for term, word in spellings.items() if term in index.terms or term not in dated}
    terms = sorted(spellings, key=lambda term: index.terms.count(term) or len(index))[:MOST_WORDS]
    synsets = {stem(sense.word.casefold()): sense.synset for sense in senses}
    authors = _mentions(text, index, authors=True)
    vectors = embedder.embed_queries([text, _in_first_person(text, authors), *(spellings[term] for term in terms)])
    is_past = bool(_PAST.search(text)) or "used to" in text or text.rstrip(" ?").endswith(("before", "previously"))
    capitalised = {
        stem(key) for word in _WORD.findall(text)[1:] if word.istitle() for key in content_words(word)
    } - dated
    return Question(
        terms=tuple(terms),
        synsets=tuple(synsets.get(term) for term in terms),
        word_vectors=vectors[2:],
        vector=vectors[0],
        personal=vectors[1],
        authors=tuple(dict.fromkeys([name_key(asker)] * bool(asker and _FIRST_PERSON.search(text)) + [*authors])),
        names=_mentions(text, index, authors=False),
        periods=tuple(mention.period for mention in dates),
        asks_when=bool(_ASKS_WHEN.search(text)),
        asks_who=bool(_ASKS_WHO.match(text)),
        about="former" if is_past and _FORMER.search(text) else "past" if is_past or dates else "now",
        asks_machine=bool(_SAID_BY_YOU.search(text)),
        is_personal=bool(_FIRST_PERSON.search(text)),
        quotes=tuple(map(fingerprint, [text, *text.split("\n\n")])),
        strange_names=any(term not in index.terms for term in capitalised),
        unrelated=_unrelated_cosine(embedder),
    )


def _unrelated_cosine(embedder: Embedder) -> float:
    if embedder.key not in _unrelated:
        vectors = embedder.embed(_UNRELATED_SENTENCES)
        _unrelated[embedder.key] = float((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)].mean())
    return _unrelated[embedder.key]


def _mentions(text: str, index: PassageIndex, *, authors: bool) -> tuple[str, ...]:
    """The longest known names. Where the question has capitals past its first word, a name starts with one."""
    spelt = [(key, not word[0].islower()) for word in _WORD.findall(text) for key in words(word)]
    careful = not authors and any(capital and not key.isdigit() and key != "i" for key, capital in spelt[1:])
    known, keys = index.authors if authors else index.names, [key for key, _ in spelt]
    found, reached = [], 0
    for start, (_, capital) in enumerate(spelt):
        ends = range(min(len(keys), start + LONGEST_NAME), max(start, reached), -1) if capital or not careful else ()
        if end := next((end for end in ends if " ".join(keys[start:end]) in known), None):
            found.append(" ".join(keys[start:end]))
            reached = end
    return tuple(dict.fromkeys(found))


def _in_first_person(text: str, authors: Sequence[str]) -> str:
    """People seldom say their own names: to match what they said, the name must go."""
    for author in authors:
        name = r"\W+".join(map(re.escape, author.split()))
        text = re.sub(rf"\b{name}(['’]s)?\b", lambda match: "my" if match[1] else "I", text, flags=re.IGNORECASE)
    return text
