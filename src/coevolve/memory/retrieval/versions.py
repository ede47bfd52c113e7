"""The versions of a statement: the notes that gave the same matter another value, before it or after.

Where the rules or a model are sure, the beliefs say so. Most updates are not worded so plainly, and for those the
evidence is weighed. That only orders them, newest first: both are shown, and neither is called past.
"""

import re
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coevolve.memory.indexing.beliefs import StatementId
from coevolve.memory.indexing.claims import SURE_ENOUGH
from coevolve.memory.indexing.passages import Span
from coevolve.memory.retrieval.search import LEAST, Ranking, Search, best_of
from coevolve.memory.retrieval.succession import CHANGE, Evidence, evidence_on, log_odds
from coevolve.memory.words import terms

_FIRST_PERSON = re.compile(r"\b(i|my|me|we|our)\b", re.IGNORECASE)
# Unsure versions are looked for among this many of the statements that are nearest to the question.
POOL = 64
# Of those, this many are weighed: the most like the statement and the question. A chain has at most so many steps.
CANDIDATES, STEPS = 6, 8
# In log-odds. An outdated answer misleads, and a needless line costs few tokens, so doubt favours the later statement.
# Mistakes add up along a chain, so each further step needs more.
FIRST_STEP, FURTHER_STEP = -1.5, -0.5
# Two versions of one matter bear each other out. A near miss of the best match stands in for it if it has a likelier
# version: one of this many passages, with this share of the best score.
ANCHORS, NEAR_MISS = 3, 0.7


class Chain(NamedTuple):
    """The versions, oldest first, and the log-odds of the first link that was found."""

    versions: list[StatementId]
    odds: float


class StatementVersions:
    """For one question. They depend on no setting of retrieval, so each chain is worked out once."""

    def __init__(self, search: Search) -> None:
        self._search, self._beliefs, self._index = search, search.beliefs, search.index
        self._asked = frozenset(search.question.terms)
        self._chains: dict[int, Chain] = {}

    def of(self, ranking: Ranking) -> list[StatementId]:
        """Those of the statement that best answers the question, oldest first, with that one among them."""
        chain, least = self._chain_of(ranking[0][0]), NEAR_MISS * ranking[0][1]
        if chain.odds >= FURTHER_STEP or len(self._search.quoted):
            return chain.versions
        others = (self._chain_of(passage) for passage, score in ranking[1:ANCHORS] if score >= least)
        return next((other for other in others if other.odds >= FURTHER_STEP), chain).versions

    def _chain_of(self, passage: int) -> Chain:
        if passage not in self._chains:
            spans = self._index.spans(passage)
            nearest = int(self._search.nearness[spans.start : spans.stop].argmax())
            self._chains[passage] = self._chain(StatementId(passage, nearest))
        return self._chains[passage]

    def candidates(self, statement: StatementId, *, later: bool) -> dict[StatementId, Evidence]:
        """The statements that may be its next version, or the one before it."""
        index, age, own = self._index, self._beliefs.age, self._row(statement)
        owners, rows = self._pool
        other = index.position.values[owners] != index.position.values[statement.passage]
        wanted = np.flatnonzero(other & ((age[owners] > age[statement.passage]) == later))
        vectors = index.span_vectors.values
        promise = vectors[rows[wanted]] @ vectors[own] + self._search.nearness[rows[wanted]]
        found = {}
        for place in wanted[np.argsort(-promise, kind="stable")[:CANDIDATES]].tolist():
            each = StatementId(int(owners[place]), int(rows[place] - index.first_span.values[owners[place]]))
            pair = (statement, each) if later else (each, statement)
            if self._may_replace(*pair):
                found[each] = evidence_on(self._row(pair[0]), self._row(pair[1]), self._search)
        return found

    def _chain(self, statement: StatementId) -> Chain:
        chain, links = [statement], []
        for later in (True, False):
            for step in range(STEPS):
                end = chain[-1 if later else 0]
                sure = self._successor(end) if later else self._predecessor(end)
                found, odds = (sure, np.inf) if sure else self._likeliest(end, later=later)
                least = FIRST_STEP if later and not step else FURTHER_STEP
                if found is None or odds < least or any(found.passage == each.passage for each in chain):
                    break
                chain.insert(len(chain) if later else 0, found)
                links.append(odds)
        return Chain(chain, links[0] if links else -np.inf)

    def _successor(self, statement: StatementId) -> StatementId | None:
        found = self._beliefs.replaced.get(statement)
        bears = found and self._search.allowed[found.by.passage] and (found.whole or found.terms & self._asked)
        return found.by if found and bears else None

    def _predecessor(self, statement: StatementId) -> StatementId | None:
        earlier = [each for each in self._beliefs.predecessors.get(statement.passage, ()) if self._successor(each)]
        allowed = [each for each in earlier if self._search.allowed[each.passage]]
        return max(allowed, key=lambda each: self._beliefs.age[each.passage], default=None)

    def _likeliest(self, statement: StatementId, *, later: bool) -> tuple[StatementId | None, float]:
        if self._beliefs.settings["on_conflict"] != "latest_wins" or not self._index.passage(statement.passage).is_note:
            return None, -np.inf
        odds = [(each, log_odds(evidence)) for each, evidence in self.candidates(statement, later=later).items()]
        return max(odds, key=lambda pair: pair[1], default=(None, -np.inf))

    def _may_replace(self, earlier: StatementId, later: StatementId) -> bool:
        """Two people can update a matter that they share, by saying that it changed, but not each other's own."""
        old, new = self._index.passage(earlier.passage), self._index.passage(later.passage)
        if not (old.is_note and new.is_note) or old.place != new.place or self._beliefs.coexist(earlier, later.passage):
            return False
        before, after = old.spans[earlier.span], new.spans[later.span]
        if before.asks or before.text == after.text or _is_supposed(after) or self._differ_in_subject(before, after):
            return False
        is_personal = _FIRST_PERSON.search(f"{before.text} {after.text}")
        is_shared = not (is_personal or self._search.question.authors) and CHANGE.search(after.text)
        return old.source.author == new.source.author or bool(is_shared)

    def _differ_in_subject(self, before: Span, after: Span) -> bool:
        """ "Ben lives in Oslo" says nothing of Ana. But where the question is who, the subject is the value."""
        ours, theirs = _subject_names(before), _subject_names(after)
        both_answer = self._search.question.asks_who and self._asked.intersection(terms(before.text), terms(after.text))
        if both_answer or not (ours and theirs) or _mentions(after, ours):
            return False
        return not (_mentions(before, theirs) and CHANGE.search(after.text))

    @cached_property
    def _pool(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The passage and the row of each statement in the pool."""
        index, search = self._index, self._search
        owners = np.repeat(np.arange(len(index)), np.diff(index.first_span.values, append=len(index.span_asks)))
        rows = best_of(search.nearness * (search.allowed[owners] & ~index.span_asks.values), POOL, LEAST)
        return owners[rows], rows

    def _row(self, statement: StatementId) -> int:
        return self._index.spans(statement.passage)[statement.span]


def _subject_names(span: Span) -> set[str]:
    """The terms of the names in its first subject, as far as its own words give them."""
    subject = next((fact.subject for fact in span.facts if fact.kind == "stated"), "")
    return set(terms(" ".join(word for word in subject.split() if word[0].isupper() and word in span.text)))


def _mentions(span: Span, names: set[str]) -> bool:
    return not names.isdisjoint(terms(" ".join([span.text, *span.names])))


def _is_supposed(span: Span) -> bool:
    """As in "Write a story where I live in Mordor"."""
    stated = [fact for fact in span.facts if fact.kind == "stated"]
    return bool(stated) and all(fact.modality and fact.confidence < SURE_ENOUGH for fact in stated)
