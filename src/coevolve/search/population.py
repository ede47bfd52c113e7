"""The members that breed, on their islands, and the best that a run has seen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from coevolve.core.fitness import Objective, Scored
from coevolve.core.settings import Settings
from coevolve.search.archives import Elitist, Nsga2, best_first, front

# The front is saved with every generation, so it is thinned to this many.
FRONT_SIZE = 100


@dataclass(frozen=True)
class Population:
    """`front` holds what nothing so far dominates, and begins with the champion. It is kept apart from the islands, so
    the best is never lost even with no elites. With `pareto`, members survive by NSGA-II rather than by score."""

    settings: Settings
    objectives: tuple[Objective, ...]
    pareto: bool
    islands: Sequence[Sequence[Scored]] = ()
    front: Sequence[Scored] = ()

    @property
    def members(self) -> list[Scored]:
        """The champion and those who breed, best first."""
        everyone = best_first([*self.front[:1], *(member for island in self.islands for member in island)])
        return everyone[: self.settings.population_size * len(self.islands)]

    @property
    def everyone(self) -> list[Scored]:
        return best_first([*self.front, *(member for island in self.islands for member in island)])

    def founded(self, standings: Sequence[Scored]) -> "Population":
        """Every island begins with these."""
        return self._with([self._survivors(standings)] * self.settings.islands, standings)

    def joined(self, children: Sequence[Scored], generation: int) -> "Population":
        """The next generation. A child lives where it was born, and now and then an island's best visits the next."""
        islands = [
            self._next(members, [child for child in children if child.candidate.origin.island == number])
            for number, members in enumerate(self.islands)
        ]
        interval = self.settings.migration_interval
        if len(islands) > 1 and interval and generation % interval == 0:
            islands = [self._survivors([*members, islands[number - 1][0]]) for number, members in enumerate(islands)]
        return self._with(islands, [*self.front, *children])

    def revised(self, revise: Callable[[Scored], Scored]) -> "Population":
        """The same members with new fitnesses, on as many islands as the settings now ask for."""
        islands = [
            self._survivors([revise(member) for member in self.islands[number % len(self.islands)]])
            for number in range(self.settings.islands)
        ]
        return self._with(islands, [revise(member) for member in self.everyone])

    def _next(self, members: Sequence[Scored], children: Sequence[Scored]) -> list[Scored]:
        """The elites stay, the best valid children take the other places, and older members fill any that are left."""
        if self.pareto:
            return self._survivors([*members, *children])
        size, elites = self.settings.population_size, self.settings.elite_count
        kept = self._survivors([*members[:elites], *(child for child in children if child.fitness.valid)])
        others = [each for each in best_first([*members, *children]) if each not in kept]
        return best_first([*kept, *others[: size - len(kept)]])

    def _survivors(self, standings: Sequence[Scored]) -> list[Scored]:
        size = self.settings.population_size
        return (Nsga2(size, self.objectives) if self.pareto else Elitist(size)).survivors(standings)

    def _with(self, islands: Sequence[Sequence[Scored]], contenders: Sequence[Scored]) -> "Population":
        best = best_first(contenders)[:1]
        if len(self.objectives) > 1:
            best = Nsga2(FRONT_SIZE, self.objectives).survivors([*best, *front(contenders, self.objectives)])
        return Population(self.settings, self.objectives, self.pareto, islands, best)
