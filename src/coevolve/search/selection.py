"""Who becomes a parent."""

from collections.abc import Sequence
from random import Random

from coevolve.core.fitness import Objective, Scored
from coevolve.core.settings import SelectionStrategy
from coevolve.search.archives import best_first
from coevolve.search.pareto import crowded_order, point


class Selection:
    """Draws parents from a population that is not empty. A failure is drawn only where all have failed.

    - tournament: the best of `tournament_size` members drawn with replacement.
    - roulette: in proportion to the score above the worst, so negative scores work; the worst keeps a small chance.
    - rank: the best of n has n shares, and the worst has one.
    - elitism: evenly among the `elite_count` best.
    - nsga2: the better of two, by front and then by crowding distance.
    """

    def __init__(
        self,
        population: Sequence[Scored],
        strategy: SelectionStrategy = SelectionStrategy.TOURNAMENT,
        *,
        tournament_size: int = 3,
        elite_count: int = 2,
        objectives: Sequence[Objective] = (),
    ) -> None:
        ordered = best_first(population)
        self.members = [standing for standing in ordered if standing.fitness.valid] or ordered
        count = len(self.members)
        if strategy == SelectionStrategy.NSGA2 and objectives and ordered[0].fitness.valid:
            points = [point(standing.fitness.objectives, objectives) for standing in self.members]
            self.members = [self.members[i] for i in crowded_order(points)]
        match strategy:
            case SelectionStrategy.ROULETTE:
                scores = [standing.fitness.score or 0.0 for standing in self.members]
                floor = (scores[0] - scores[-1]) / count or 1.0
                self.weights = [score - scores[-1] + floor for score in scores]
            case SelectionStrategy.RANK:
                self.weights = [float(count - place) for place in range(count)]
            case SelectionStrategy.ELITISM:
                self.weights = [float(place < max(elite_count, 1)) for place in range(count)]
            case _:
                # The chance that a member is the best of `size` draws.
                size = 2 if strategy == SelectionStrategy.NSGA2 else tournament_size
                self.weights = [(1 - i / count) ** size - (1 - (i + 1) / count) ** size for i in range(count)]

    def draw(self, rng: Random, *, besides: Scored | None = None) -> Scored:
        """One parent, other than `besides` where another can be drawn."""
        weights = [0.0 if m is besides else weight for m, weight in zip(self.members, self.weights, strict=True)]
        return rng.choices(self.members, weights if any(weights) else self.weights)[0]
