"""Who becomes a parent, and who is shown beside it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from statistics import median
from typing import Literal, NamedTuple, TypeAlias

from coevolve.core.fitness import Objective, Scored
from coevolve.core.settings import SelectionStrategy, Settings
from coevolve.search.archives import best_first
from coevolve.search.pareto import crowded_order, point

Intent: TypeAlias = Literal["refine", "diverge", "develop"]
"""To improve a leader, to try another approach than its own, or to improve the head of a protected line."""


class Start(NamedTuple):
    parent: Scored
    intent: Intent


@dataclass(frozen=True, slots=True)
class Parents:
    """Those who may be drawn, each with its weight. A share of the draws is by lexicase instead."""

    members: Sequence[Scored]
    weights: Sequence[float]
    lexicase_share: float = 0.0

    def draw(self, rng: Random, *, besides: Scored | None = None) -> Scored:
        """One parent, other than `besides` where another can be drawn. There must be a member."""
        if self.lexicase_share and rng.random() < self.lexicase_share:
            return lexicase([each for each in self.members if each is not besides] or self.members, rng)
        weights = [0.0 if each is besides else weight for each, weight in zip(self.members, self.weights, strict=True)]
        return rng.choices(self.members, weights if any(weights) else self.weights)[0]


@dataclass(frozen=True, slots=True)
class Selection:
    """How parents are drawn. A failure is drawn only where all have failed.

    - tournament: the best of `tournament_size` members drawn with replacement.
    - roulette: in proportion to the score above the worst, so negative scores work; the worst keeps a small chance.
    - rank: the best of n has n shares, and the worst has one.
    - elitism: evenly among the `elite_count` best.
    - nsga2: the better of two, by front on the `objectives` and then by crowding distance.
    """

    strategy: SelectionStrategy = SelectionStrategy.TOURNAMENT
    tournament_size: int = 3
    elite_count: int = 2
    objectives: Sequence[Objective] = ()
    lexicase_share: float = 0.0

    @classmethod
    def of(
        cls,
        settings: Settings,
        *,
        default: SelectionStrategy = SelectionStrategy.TOURNAMENT,
        objectives: Sequence[Objective] = (),
        lexicase_share: float = 0.0,
    ) -> "Selection":
        """As `search.selection` says. Where it names no strategy, `default` and `lexicase_share` hold."""
        share = 0.0 if settings.selection else lexicase_share
        return cls(settings.selection or default, settings.tournament_size, settings.elite_count, objectives, share)

    def among(self, population: Sequence[Scored]) -> Parents:
        ordered = best_first(population)
        members = [each for each in ordered if each.fitness.valid] or ordered
        if not members:
            return Parents((), ())
        if self.strategy == SelectionStrategy.NSGA2 and self.objectives and members[0].fitness.valid:
            points = [point(each.fitness.objectives, self.objectives) for each in members]
            members = [members[at] for at in crowded_order(points)]
        return Parents(members, self._weights(members), self.lexicase_share)

    def _weights(self, members: Sequence[Scored]) -> list[float]:
        count = len(members)
        match self.strategy:
            case SelectionStrategy.ROULETTE:
                scores = [each.fitness.score or 0.0 for each in members]
                floor = (scores[0] - scores[-1]) / count or 1.0
                return [score - scores[-1] + floor for score in scores]
            case SelectionStrategy.RANK:
                return [float(count - rank) for rank in range(count)]
            case SelectionStrategy.ELITISM:
                return [float(rank < max(self.elite_count, 1)) for rank in range(count)]
        # The chance that a member is the best of `size` draws.
        size = 2 if self.strategy == SelectionStrategy.NSGA2 else self.tournament_size
        return [(1 - rank / count) ** size - (1 - (rank + 1) / count) ** size for rank in range(count)]


def lexicase(members: Sequence[Scored], rng: Random) -> Scored:
    """Epsilon-lexicase selection: take the cases in a random order, and keep those who are best on each, or within the
    median absolute deviation of the best. Of any left at the end, the better of two is taken."""
    left = list(members)
    count = len(left[0].fitness.case_scores)
    for case in rng.sample(range(count), count):
        scores = [each.fitness.case_scores[case] for each in left]
        if min(scores) < max(scores):
            middle = median(scores)
            epsilon = median(abs(score - middle) for score in scores) if len(set(scores)) > 2 else 0.0
            left = [each for each, score in zip(left, scores, strict=True) if score >= max(scores) - epsilon]
        if len(left) == 1:
            break
    return left[min(rng.randrange(len(left)), rng.randrange(len(left)))]


def diverse(members: Sequence[Scored], first: Scored, count: int) -> list[Scored]:
    """Up to `count` valid others than `first`: the best, and then by farthest-point sampling on their case scores."""
    left = [each for each in members if each is not first and each.fitness.valid]
    taken = [first, *left[:1]]
    del left[:1]
    while left and len(taken) <= count:
        gaps = [min(math.dist(each.fitness.case_scores, other.fitness.case_scores) for other in taken) for each in left]
        taken.append(left.pop(gaps.index(max(gaps))))
    return taken[1 : count + 1]
