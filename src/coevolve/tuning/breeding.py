"""How a generation's configurations are proposed, by evolution or at random."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from functools import cached_property
from random import Random
from typing import TypeAlias

from coevolve.core.candidate import Attempt, Candidate, Origin
from coevolve.core.context import Context
from coevolve.core.settings import SelectionStrategy, Settings
from coevolve.core.space import Space, Values
from coevolve.core.track import Planning, Proposal
from coevolve.search.crossover import cross
from coevolve.search.mutation import changed, mutable, touched
from coevolve.search.population import Population
from coevolve.search.sampling import drawable, every, spread_out
from coevolve.search.selection import Selection

TRACK = "config"
# How often a slot breeds again when its child was already tried, before it takes any configuration that is left.
CROSSINGS, TRIES = 5, 20
# A space up to this size is listed, so that the search knows when it has tried everything.
LISTED = 2000

Child: TypeAlias = tuple[Values, Origin]
Writing: TypeAlias = Callable[[Context], Awaitable[Attempt]]
Rewrite: TypeAlias = Callable[[Candidate, Values, str, Origin, Planning, Random], Writing]
"""Given the parent, the child's other values, the prompt's name and the origin, plans a model's rewrite."""


class Breeder:
    def __init__(self, space: Space, start: Values, settings: Settings, rewrite: Rewrite | None) -> None:
        self._space, self._start, self._settings, self._rewrite = space, start, settings, rewrite

    @cached_property
    def _listed(self) -> list[Candidate]:
        configs = every(self._space, self._start) if self._space.size <= LISTED else ()
        return list(dict.fromkeys(Candidate.of_values(TRACK, values) for values in configs))

    def exhausted(self, tried: Callable[[str], bool]) -> bool:
        return bool(self._listed) and all(tried(each.id) for each in self._listed)

    def founders(self, count: int, rng: Random) -> list[Candidate]:
        """Configurations spread over the whole space, to stand beside the seeds."""
        drawn = spread_out(self._space, self._start, max(count, 0), rng)
        return [Candidate.of_values(TRACK, values, origin=Origin("random")) for values in drawn]

    def brood(self, population: Population, planning: Planning, *, at_random: bool) -> list[Proposal]:
        """One proposal for each member of each island, or fewer where the space has no more."""
        taken: set[str] = set()
        proposals: list[Proposal] = []
        size = self._settings.population_size
        for island in range(len(population.islands)):
            parents = None if at_random else self._selection(population, island)
            for slot in range(island * size, (island + 1) * size):
                if proposal := self._fill(parents, island, planning, planning.stream(slot), taken):
                    proposals.append(proposal)
        return proposals

    def _selection(self, population: Population, island: int) -> Selection:
        settings = self._settings
        return Selection(
            population.islands[island],
            settings.selection or (SelectionStrategy.NSGA2 if population.pareto else SelectionStrategy.TOURNAMENT),
            tournament_size=settings.tournament_size,
            elite_count=settings.elite_count,
            objectives=population.objectives,
        )

    def _fill(
        self, parents: Selection | None, island: int, planning: Planning, rng: Random, taken: set[str]
    ) -> Proposal | None:
        duplicate = None
        for option in self._options(parents, island, planning, rng):
            if callable(option):
                return option
            values, origin = option
            child = Candidate.of_values(TRACK, values, generation=planning.generation, origin=origin)
            if child.id not in taken and not planning.history.tried(child.id):
                taken.add(child.id)
                return Attempt.made(child)
            duplicate = duplicate or Attempt.made(child)
        return None if self._listed else duplicate

    def _options(
        self, parents: Selection | None, island: int, planning: Planning, rng: Random
    ) -> Iterator[Writing | Child]:
        """What a slot tries, in turn, until something is new. Parents too alike to cross are mutated."""
        if parents and rng.random() < self._settings.crossover_rate and len(parents.members) > 1:
            yield from (self._crossed(parents, island, rng) for _ in range(CROSSINGS))
        if parents:
            yield from (self._mutated(parents.draw(rng).candidate, island, planning, rng) for _ in range(TRIES))
        anywhere = Origin("random", island=island)
        for _ in range(TRIES if drawable(self._space) else 0):
            yield spread_out(self._space, self._start, 1, rng)[0], anywhere
        yield from ((each.values, anywhere) for each in self._listed)

    def _crossed(self, parents: Selection, island: int, rng: Random) -> Child:
        first = parents.draw(rng)
        one, other = first.candidate, parents.draw(rng, besides=first).candidate
        return cross(self._space, one.values, other.values, rng), Origin("crossover", (one.id, other.id), island=island)

    def _mutated(self, parent: Candidate, island: int, planning: Planning, rng: Random) -> Writing | Child:
        space, free = self._space, mutable(self._space, parent.values)
        names: Sequence[str] = touched(free, self._settings.mutation_rate, rng) if free else []
        values = changed(space, parent.values, [name for name in names if space.parameters[name].type != "prompt"], rng)
        prompts = [name for name in mutable(space, values) if name in names and space.parameters[name].type == "prompt"]
        if prompts and self._rewrite:
            origin = Origin("rewrite", (parent.id,), island=island)
            return self._rewrite(parent, values, rng.choice(prompts), origin, planning, rng)
        return values, Origin("mutation", (parent.id,), island=island)
