"""A question, read against what an index holds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from coevolve.embeddings.backend import Vectors
from coevolve.embeddings.embedder import Embedder
from coevolve.memory.dates import find_dates
from coevolve.memory.facts import Period, Sense
from coevolve.memory.indexing.column import Scores
from coevolve.memory.indexing.index import Index
from coevolve.memory.words import content_words, stem, words

_WORD = re.compile(r"[^\W_]+")
_ASKS_WHEN = re.compile(r"^\W*when\b|\bwhen\W*$|\bhow long\b|\b(what|which) (year|month|week|date|day)\b", re.I)
LONGEST_NAME = 9
# Each word costs a row of scores over the whole index. A pasted page is searched by its rarest words.
MOST_WORDS = 48


@dataclass(frozen=True, slots=True, kw_only=True)
class Question:
    """`synsets` and `word_vectors` follow `terms`. `authors` and `names` are the index's keys, in order of mention.

    `personal` is the vector of the question as its author would have put it, with "I" for the author's name.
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


def read_question(
    text: str, senses: Sequence[Sense], index: Index, embedder: Embedder, today: date | None = None
) -> Question:
    """`today` is the day of asking, without which a date such as "last week" is only words."""
    dates = find_dates(text, today)
    spellings = {stem(word): word for word in content_words(text)}
    # A month that no passage names would only draw in its near words, which are the other months.
    dated = {stem(word) for mention in dates for word in words(text[mention.start : mention.end])}
    spellings = {term: word for term, word in spellings.items() if term in index.terms or term not in dated}
    terms = sorted(spellings, key=lambda term: index.terms.count(term) or len(index))[:MOST_WORDS]
    synsets = {stem(sense.word.casefold()): sense.synset for sense in senses}
    authors = _mentions(text, index, authors=True)
    vectors = embedder.embed([text, _in_first_person(text, authors), *(spellings[term] for term in terms)])
    return Question(
        terms=tuple(terms),
        synsets=tuple(synsets.get(term) for term in terms),
        word_vectors=vectors[2:],
        vector=vectors[0],
        personal=vectors[1],
        authors=authors,
        names=_mentions(text, index, authors=False),
        periods=tuple(mention.period for mention in dates),
        asks_when=bool(_ASKS_WHEN.search(text)),
    )


def _mentions(text: str, index: Index, *, authors: bool) -> tuple[str, ...]:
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
