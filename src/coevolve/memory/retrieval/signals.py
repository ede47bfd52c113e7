"""The signals of one question: for each weight, a score for every passage. None of them depends on a setting."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from coevolve.memory.indexing.arrays import Scores
from coevolve.memory.indexing.entries import NONE
from coevolve.memory.indexing.index import PassageIndex, Postings
from coevolve.memory.retrieval.question import Question

BM25_SATURATION, BM25_LENGTH = 1.2, 0.75
# Unrelated words have a cosine of up to about this, with the models tried.
UNRELATED_WORDS = 0.4
NEAR_WORDS = 20
# What a word counts for when it is one passage back, two back, or one ahead. A topic is set before it is discussed.
BACK, TWO_BACK, AHEAD = 0.8, 0.6, 0.6
# A second author in a question is mostly the one spoken to.
LATER_AUTHOR = 0.4
# What the wrong role costs a passage: more where the question says whose words it is about, by "I" or "you said".
NAMED_ROLE, ANY_ROLE = 0.6, 0.4
# People tell of a day mostly in the week after it, and sometimes just before.
DAYS_AFTER, DAYS_BEFORE = 7.0, 2.0
SPOKEN_OF = 0.3
# Sentences are compared only in this many of the best passages, which halves the work in a large memory.
POOL = 2000
# In a memory of a few passages, the mean cosine says little about what an unrelated passage scores.
FEW = 20


@dataclass(frozen=True, slots=True, kw_only=True)
class Signals:
    """`by_word` has every signal, by its weight's name. `by_sense` has those that differ when senses must agree.

    `matches` says how well each passage matches each of the question's terms, whose weights are `idf`. `nearness` is
    each span's cosine with the question, `nearest` the highest in each passage, and `cosine` the passage's own.
    """

    by_word: Mapping[str, Scores]
    by_sense: Mapping[str, Scores]
    matches: Scores
    idf: Scores
    nearness: Scores
    nearest: Scores
    cosine: Scores


def signals_of(question: Question, index: PassageIndex) -> Signals:
    counts = term_counts(question.terms, index.terms, len(index))
    idf = inverse_frequency(counts)
    near = _near_words(question, index)
    matches = np.maximum(counts > 0, near)
    cosine = index.vectors.values @ question.vector
    semantic = _above_the_mean(cosine)
    nearness = _nearness(question, index, semantic + scaled(idf @ matches))
    sentence, reply = _sentences(nearness, index)
    meaning = semantic + sentence
    exact = _in_the_same_sense(counts, question, index)
    by_word = _lexical(counts, matches, idf, meaning, index)
    agreeing = np.maximum(exact > 0, np.where(counts > 0, 0, near))
    by_sense = _lexical(exact, agreeing, idf, meaning, index) if (exact != counts).any() else {}
    by_word |= {"semantic_weight": semantic, "sentence_weight": sentence, "reply_weight": reply}
    by_word |= _named(question, index) | _timely(question, index) | _priors(index)
    nearest = np.maximum.reduceat(nearness, index.first_span.values)
    return Signals(
        by_word=by_word, by_sense=by_sense, matches=matches, idf=idf, nearness=nearness, nearest=nearest, cosine=cosine
    )


def scaled(scores: Scores) -> Scores:
    """With a best score of 1."""
    best = scores.max(initial=0)
    return (scores / best if best > 0 else scores).astype(np.float32, copy=False)


def term_counts(terms: tuple[str, ...], postings: Postings, passages: int) -> Scores:
    counts = np.zeros((len(terms), passages), np.float32)
    for row, term in zip(counts, terms, strict=True):
        row += np.bincount(postings[term], minlength=passages)
    return counts


def inverse_frequency(counts: Scores) -> Scores:
    holders = np.maximum(np.count_nonzero(counts, axis=1), 1)
    return np.asarray(np.log1p((counts.shape[1] - holders + 0.5) / (holders + 0.5)), np.float32)


def bm25(counts: Scores, idf: Scores, length: Scores) -> Scores:
    damping = BM25_SATURATION * (1 - BM25_LENGTH + BM25_LENGTH * length / max(length.mean(), 1))
    return np.asarray(idf @ (counts / (counts + damping)), np.float32)


def _near_words(question: Question, index: PassageIndex) -> Scores:
    near = np.zeros((len(question.terms), len(index)), np.float32)
    cosines = (index.word_vectors.values @ question.word_vectors.T).T
    for row, cosine in zip(near, cosines, strict=True):
        related = np.flatnonzero(cosine > UNRELATED_WORDS)
        for word in related[np.argsort(cosine[related], kind="stable")[-NEAR_WORDS:]]:
            row[index.terms[index.word_terms[word]]] = (cosine[word] - UNRELATED_WORDS) / (1 - UNRELATED_WORDS)
    return np.minimum(near, 1)


def _in_the_same_sense(counts: Scores, question: Question, index: PassageIndex) -> Scores:
    """The counts without a word in another sense, and with a synonym in the same one."""
    exact = counts.copy()
    for row, given, term, synset in zip(exact, counts, question.terms, question.synsets, strict=True):
        if synset is not None:
            row[index.sensed[term]] = 0
            row[index.synsets[synset]] = 1
            row[index.senses[term, synset]] = np.maximum(given[index.senses[term, synset]], 1)
    return exact


def _lexical(counts: Scores, matches: Scores, idf: Scores, meaning: Scores, index: PassageIndex) -> dict[str, Scores]:
    before = index.before.values
    later = np.flatnonzero(before != NONE)
    earlier = before[later]
    back, around = np.zeros_like(matches), matches.copy()
    back[:, later] = matches[:, earlier]
    around[:, later] = np.maximum(around[:, later], np.maximum(BACK * back[:, later], TWO_BACK * back[:, earlier]))
    around[:, earlier] = np.maximum(around[:, earlier], AHEAD * matches[:, later])
    own, wide = idf @ matches, idf @ around
    coverage = scaled(own)
    best = np.zeros(len(index), np.float32)
    np.maximum.at(best, index.section.values, scaled(coverage + 0.7 * meaning))
    return {
        "keyword_weight": scaled(bm25(counts, idf, index.length.values)),
        "coverage_weight": coverage,
        "neighbour_weight": ((wide - own) / (own.max() or 1)).astype(np.float32),
        "section_weight": best[index.section.values],
    }


def _above_the_mean(cosines: Scores) -> Scores:
    usual = cosines.sum() / (len(cosines) + FEW)
    return scaled(np.maximum(cosines - max(usual, 0), 0))


def _nearness(question: Question, index: PassageIndex, promise: Scores) -> Scores:
    vectors = index.span_vectors.values
    if len(index) <= POOL:
        return np.asarray(vectors @ question.personal, np.float32)
    pooled = np.zeros(len(index), np.bool_)
    pooled[np.argpartition(-promise, POOL)[:POOL]] = True
    rows = np.flatnonzero(np.repeat(pooled, np.diff(index.first_span.values, append=len(vectors))))
    nearness = np.zeros(len(vectors), np.float32)
    nearness[rows] = vectors[rows] @ question.personal
    return nearness


def _sentences(nearness: Scores, index: PassageIndex) -> tuple[Scores, Scores]:
    """A question in a passage speaks for the passage after it, which holds the answer."""
    asks, starts, before = index.span_asks.values, index.first_span.values, index.before.values
    stated = np.maximum.reduceat(np.where(asks, 0, nearness), starts)
    asked = np.maximum.reduceat(np.where(asks, nearness, 0), starts)
    replied = np.where(before == NONE, 0, asked[before])
    best = np.float32(max(stated.max(), replied.max(), 0) or 1)
    return _above_the_mean(stated), np.maximum(replied, 0).astype(np.float32) / best


def _named(question: Question, index: PassageIndex) -> dict[str, Scores]:
    subject, author = np.zeros((2, len(index)), np.float32)
    for name in question.names:
        subject[index.subjects[name]] += index.rarity(name)
    for place, name in reversed(list(enumerate(question.authors))):
        author[index.authors[name]] = LATER_AUTHOR if place else 1
    stake = np.float32(NAMED_ROLE if question.is_personal or question.asks_machine else ANY_ROLE)
    role = (index.by_machine.values == question.asks_machine) * stake
    return {"subject_weight": np.minimum(subject, 1), "author_weight": author, "role_weight": role - role.max()}


def _timely(question: Question, index: PassageIndex) -> dict[str, Scores]:
    time, dated = np.zeros((2, len(index)), np.float32)
    day, (passage, first, last) = index.day.values, index.dates.values.T
    for period in question.periods:
        start, end = period.first.toordinal(), period.last.toordinal()
        distance = np.maximum(day - end, 0) / DAYS_AFTER + np.maximum(start - day, 0) / DAYS_BEFORE
        match = np.where(day == NONE, 0, np.exp(-np.minimum(distance, 50))).astype(np.float32)
        match[passage[(first <= end) & (last >= start)]] += SPOKEN_OF
        time = np.maximum(time, match)
    dated[passage] = question.asks_when
    return {"time_weight": time, "date_weight": dated}


def _priors(index: PassageIndex) -> dict[str, Scores]:
    """They hold for every question, and have a mean of 0, so that they lift no passage that matches nothing."""
    priors = {
        "detail_weight": index.detail.values,
        "opening_weight": -np.log1p(np.minimum(index.place.values, 20), dtype=np.float32) / 3,
        "brevity_weight": -np.log(index.tokens.values + 10),
    }
    return {name: scores - scores.mean() for name, scores in priors.items()}
