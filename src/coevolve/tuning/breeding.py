"""The operators of random search and of the genetic algorithm."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from random import Random
from typing import TypeAlias

from coevolve.core.candidate import Attempt, Candidate, Origin
from coevolve.core.context import History
from coevolve.core.generation import Proposal
from coevolve.core.identity import Json
from coevolve.core.settings import Settings
from coevolve.core.space import Space, Values
from coevolve.search.crossover import cross
from coevolve.search.mutation import changed, mutable, touched
from coevolve.search.parts import Credit, Operator, Slot
from coevolve.search.sampling import drawable, every, spread_out
from coevolve.tuning.evidence import Evidence
from coevolve.tuning.rewriter import Rewriter

TRACK = "config"
# How often a slot breeds again when its child was already tried, before it takes any configuration that is left.
CROSSINGS, TRIES = 5, 20
# A space up to this size is listed, so that the search knows when it has tried everything.
LISTED = 2000

Child: TypeAlias = tuple[Values, Origin]


class RandomSearch(Operator):
    """A configuration drawn at random for each member of each island, or fewer where the space has no more."""

    def __init__(self, space: Space, start: Values, settings: Settings) -> None:
        self._space, self._start, self._settings = space, start, settings

    def founders(self, count: int, rng: Random) -> list[Candidate]:
        """Configurations spread over the whole space, to stand beside the seeds."""
        drawn = spread_out(self._space, self._start, max(count, 0), rng)
        return [Candidate.of_values(TRACK, values, origin=Origin("random")) for values in drawn]

    def count(self) -> int:
        return self._settings.population_size * self._settings.islands

    def propose(self, slots: Sequence[Slot]) -> Iterator[Proposal]:
        taken: set[str] = set()
        for slot in slots:
            if proposal := self._first_new(slot, taken, self._options(slot)):
                yield proposal

    def exhausted(self, tried: Callable[[str], bool]) -> bool:
        return bool(self._listed) and all(tried(each.id) for each in self._listed)

    @cached_property
    def _listed(self) -> list[Candidate]:
        configs = every(self._space, self._start) if self._space.size <= LISTED else ()
        return list(dict.fromkeys(Candidate.of_values(TRACK, values) for values in configs))

    def _first_new(self, slot: Slot, taken: set[str], options: Iterator[Proposal | Child]) -> Proposal | None:
        duplicate = None
        for option in options:
            if not isinstance(option, tuple):
                return option
            values, origin = option
            child = Candidate.of_values(TRACK, values, generation=slot.planning.generation, origin=origin)
            if child.id not in taken and not slot.planning.history.tried(child.id):
                taken.add(child.id)
                return Attempt.made(child)
            duplicate = duplicate or Attempt.made(child)
        return None if self._listed else duplicate

    def _options(self, slot: Slot) -> Iterator[Proposal | Child]:
        """What a slot tries, in turn, until something is new."""
        anywhere = Origin("random", island=slot.island)
        for _ in range(TRIES if drawable(self._space) else 0):
            yield spread_out(self._space, self._start, 1, slot.rng)[0], anywhere
        yield from ((each.values, anywhere) for each in self._listed)


class Breeder(RandomSearch):
    """Crossover and mutation, where a prompt is mutated by the `rewriter`. Parents too alike to cross are mutated, and
    a slot that breeds nothing new falls back to random search."""

    def __init__(self, space: Space, start: Values, settings: Settings, rewriter: Rewriter | None) -> None:
        super().__init__(space, start, settings)
        self._rewriter = rewriter

    def paid(self) -> bool:
        return self._rewriter is not None

    def age(self) -> None:
        if self._rewriter:
            self._rewriter.age()

    def credit(self, credits: Sequence[Credit]) -> None:
        if self._rewriter:
            self._rewriter.credit(credits)

    def save(self) -> dict[str, Json]:
        return self._rewriter.save() if self._rewriter else {}

    def restore(self, state: Mapping[str, Json], history: History) -> None:
        if self._rewriter:
            self._rewriter.restore(state, history)

    def _options(self, slot: Slot) -> Iterator[Proposal | Child]:
        if slot.rng.random() < self._settings.crossover_rate and len(slot.parents.members) > 1:
            yield from (self._crossed(slot) for _ in range(CROSSINGS))
        yield from (self._mutated(slot) for _ in range(TRIES))
        yield from super()._options(slot)

    def _crossed(self, slot: Slot) -> Child:
        first = slot.parents.draw(slot.rng)
        one, other = first.candidate, slot.parents.draw(slot.rng, besides=first).candidate
        origin = Origin("crossover", (one.id, other.id), island=slot.island)
        return cross(self._space, one.values, other.values, slot.rng), origin

    def _mutated(self, slot: Slot) -> Proposal | Child:
        space, rng = self._space, slot.rng
        parent = slot.parents.draw(rng)
        free = mutable(space, parent.candidate.values)
        names = touched(free, self._settings.mutation_rate, rng) if free else []
        values = changed(space, parent.candidate.values, [name for name in names if name not in space.prompts], rng)
        prompts = [name for name in mutable(space, values) if name in names and name in space.prompts]
        if prompts and self._rewriter:
            origin = Origin("rewrite", (parent.candidate.id,), island=slot.island)
            evidence = Evidence.worst(parent.evaluation, rng)
            return self._rewriter.rewrite(evidence, values, {rng.choice(prompts): []}, space, origin, rng)
        return values, Origin("mutation", (parent.candidate.id,), island=slot.island)
