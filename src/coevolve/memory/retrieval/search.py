"""Ranking: the weighted signals, and then hops across the graph by shared entities."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from coevolve.memory.components import SIGNAL_WEIGHTS
from coevolve.memory.indexing.arrays import Scores
from coevolve.memory.indexing.beliefs import Beliefs
from coevolve.memory.retrieval.question import Question
from coevolve.memory.retrieval.signals import scaled, signals_of
from coevolve.memory.stages import Settings

Ranking: TypeAlias = list[tuple[int, float]]
"""Passages with their scores, best first. The best direct match scores 1."""

# Enough to fill the largest context, though some will be duplicates or too long.
RANKED = 100
# Below this cosine, a passage that shares no word with the question is about something else.
UNRELATED = 0.2
# What an outdated passage's score is multiplied by, and the least score of one whose very words are asked for.
OUTDATED, QUOTED = 0.4, 0.999
LEAST = 1e-6
# A passage at 0.8 of the best score leads half as strongly: hops from a poor match mostly mislead.
SHARPNESS = 3
# However far a hop lifts a passage, it scores at most this share of the one ranked before it. Otherwise the sentences
# of a guess would crowd out those of the best match.
STEP_DOWN = 0.9
# A name in more passages than this says nothing about any two of them.
HUB = 2000
# A link counts for more where the passage is about the name, and where it matches what is still unanswered.
ABOUT, ANY_LINK, UNANSWERED, MATCH = 0.8, 0.4, 1.4, 0.5

_WEIGHTS = list(SIGNAL_WEIGHTS)
_USED = {
    method: np.array([method in np.atleast_1d(p.when.get("search_method", method)) for p in SIGNAL_WEIGHTS.values()])
    for method in ("hybrid", "keyword", "semantic")
}


class Search:
    """One question put to a memory as it stands. All the work that no setting changes is done once, so a tuning run
    can rank it under thousands of configurations. Only the passages that are `allowed` can be found."""

    def __init__(self, question: Question, beliefs: Beliefs, allowed: NDArray[np.bool_] | None = None) -> None:
        self.question, self.beliefs, self.index = question, beliefs, beliefs.index
        self.allowed = beliefs.kept if allowed is None else beliefs.kept & allowed
        signals = signals_of(question, self.index)
        self.nearness, self.matches, self.idf = signals.nearness, signals.matches, signals.idf
        self.by_word = np.stack([signals.by_word[name] for name in _WEIGHTS]).astype(np.float32, copy=False)
        self._sensed = [_WEIGHTS.index(name) for name in signals.by_sense]
        self._by_sense = np.array(list(signals.by_sense.values()), np.float32).reshape(-1, len(self.index))
        self._worded = signals.by_word["keyword_weight"] > 0
        self._meant = np.maximum(signals.cosine, signals.nearest) > UNRELATED
        near = (signals.by_word["neighbour_weight"] > 0) | (signals.by_word["subject_weight"] > 0)
        related = self._worded | self._meant | (signals.by_word["time_weight"] > UNRELATED)
        self._related = related | (near & related.any())
        passages, quotes = self.index.quotes.values.T
        self.quoted = np.unique(passages[np.isin(quotes, question.quotes) & self.allowed[passages]])
        """The passages whose very words the question is."""
        self._outdated, self._current = self._replacements()
        self._standing = self.allowed.astype(np.float32)
        self._standing[self._outdated] *= OUTDATED
        self._links: dict[tuple[int, ...], tuple[NDArray[np.intp], Scores, Scores]] = {}

    def ranking(self, direct: Scores, settings: Settings) -> Ranking:
        scores = direct.copy()
        ranking = self._hops(direct, scores, settings) if settings["hop_weight"] else []
        rest = best_of(scores, RANKED, max(settings["min_relevance"], LEAST))
        ceiling = np.maximum(direct[rest], ranking[-1][1] if ranking else 1)
        return ranking + list(zip(rest.tolist(), np.minimum(scores[rest], ceiling).tolist(), strict=True))

    def direct(self, settings: Settings) -> Scores:
        """Each passage's score before any hop. What replaced a passage scores at least as that one would have."""
        method = settings["search_method"]
        weights = np.array([settings[name] for name in _WEIGHTS], np.float32) * _USED[method]
        strict = settings["synset_filter_strictness"] * weights[self._sensed]
        weights[self._sensed] -= strict
        scores = weights @ self.by_word + strict @ self._by_sense
        found = self._related if method == "hybrid" else self._meant if method == "semantic" else self._worded
        if method == "keyword" and self._sensed:
            exact = self._by_sense[self._sensed.index(_WEIGHTS.index("keyword_weight"))] > 0
            strictness = settings["synset_filter_strictness"]
            found = (found & (strictness < 1)) | (exact & (strictness > 0))
        scores = np.maximum(scores, LEAST * weights.any()) * found
        np.maximum.at(scores, self._current, scores[self._outdated])
        scores = scaled(scores * self._standing)
        scores[self.quoted] = np.maximum(scores[self.quoted], QUOTED)
        return scores

    def _replacements(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The passages that rank low as outdated, and the one that now holds for each. None do, for a former time."""
        outdated, current = self.beliefs.outdated
        applies = self.allowed[outdated] & self.allowed[current] & (self.question.about != "former")
        if self.question.periods:
            applies &= self.index.day.values[current] <= min(p.first.toordinal() for p in self.question.periods)
        return outdated[applies], current[applies]

    def _hops(self, direct: Scores, scores: Scores, settings: Settings) -> Ranking:
        """Take the best passage out of `scores`, lift those that share an entity with it, and repeat."""
        ranking: Ranking = []
        paths: dict[int, tuple[int, ...]] = {}
        reached_from = np.full(len(scores), -1)
        for _ in range(settings["max_hops"]):
            best = int(scores.argmax())
            score = float(scores[best])
            if score < max(settings["min_relevance"], LEAST):
                break
            is_lifted = score > direct[best]
            ranking.append((best, min(score, STEP_DOWN * ranking[-1][1]) if is_lifted else score))
            scores[best] = -1
            if self.index.spoken.values[best] and not settings["dialogue_hops"]:
                continue
            paths[best] = (*paths.get(int(reached_from[best]), ()), best)
            trust = max(float(direct[best]) ** SHARPNESS, settings["hop_carry"] * min(score, 1) ** SHARPNESS)
            linked, link, unanswered = self._linked(paths[best])
            own, current = direct[linked], scores[linked]
            lifted = own + settings["hop_weight"] * trust * link * (unanswered + MATCH * own)
            better = (lifted > current) & (current >= 0)
            scores[linked[better]] = lifted[better]
            reached_from[linked[better]] = best
        return ranking

    def _linked(self, path: tuple[int, ...]) -> tuple[NDArray[np.intp], Scores, Scores]:
        """The passages that share a new name with the end of this path, how telling that name is, and how well they
        match the words of the question that the path does not."""
        if path not in self._links:
            asked = f" {' | '.join(self.question.names)} "
            behind = {name for passage in path[:-1] for name in self.beliefs.names(passage)}
            shared, about = np.zeros((2, len(self.index)), np.float32)
            fresh = [name for name in self.beliefs.names(path[-1]) - behind if f" {name} " not in asked]
            for name in sorted((n for n in fresh if self.index.names.count(n) <= HUB), key=self.index.rarity):
                shared[self.index.names[name]] = about[self.index.subjects[name]] = self.index.rarity(name)
            link = (shared + ABOUT * about) * self._standing
            linked = np.flatnonzero(link > 0)
            unanswered = self.idf * (1 - self.matches[:, list(path)].max(axis=1))
            match = scaled(unanswered @ self.matches)[linked]
            self._links[path] = linked, link[linked], ANY_LINK + UNANSWERED * match
        return self._links[path]


def best_of(scores: Scores, count: int, least: float) -> NDArray[np.intp]:
    """The places of the highest scores from `least` up, best first, and the earlier first on a tie."""
    found = np.flatnonzero(scores >= least)
    if len(found) > count:
        found = np.sort(found[np.argpartition(scores[found], -count)[-count:]])
    return found[np.argsort(-scores[found], kind="stable")]
