"""The island model: who lives where, migration, and the best that a run has seen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from coevolve.core.fitness import Objective, Scored
from coevolve.core.identity import Json
from coevolve.search.archives import Archive, Nsga2, best_first, front

# The front is saved with every generation, so it is thinned to this many.
FRONT_SIZE = 100


@dataclass(frozen=True)
class Population:
    """Each island keeps its members by `archive`, best first. Every `migration_interval` generations, unless that is
    0, each island's best is copied to the next in a ring.

    `front` begins with the champion, and with several `objectives` holds all that nothing so far dominates. It is
    kept apart from the islands, so the best is never lost even with no elites. The `protected` stay scored whether
    or not the archive keeps them.
    """

    archive: Archive
    island_count: int = 1
    migration_interval: int = 0
    objectives: tuple[Objective, ...] = ()
    islands: Sequence[Sequence[Scored]] = ()
    front: Sequence[Scored] = ()
    protected: Sequence[Scored] = ()

    @property
    def best(self) -> Scored | None:
        return self.front[0] if self.front else None

    @cached_property
    def members(self) -> list[Scored]:
        """The champion and those who breed, best first."""
        residents = [member for island in self.islands for member in island]
        return best_first([*self.front[:1], *residents])[: len(residents)]

    @cached_property
    def everyone(self) -> list[Scored]:
        """The members, the whole front and the protected, best first."""
        return best_first([*self.front, *(member for island in self.islands for member in island), *self.protected])

    def on(self, island: int) -> Sequence[Scored]:
        """Who breeds there. An island that is still empty draws on all."""
        return (self.islands[island] if self.islands else ()) or self.members

    def founded(self, seeds: Sequence[Scored]) -> "Population":
        """Every island begins with these."""
        islands = [self.archive.survivors(seeds)] * self.island_count
        return replace(self, islands=islands, front=self._front(seeds), protected=())

    def joined(self, children: Sequence[Scored], homes: Mapping[str, int]) -> "Population":
        """A child lives on the island that `homes` gives for its id, or else where it was born."""
        born: list[list[Scored]] = [[] for _ in range(self.island_count)]
        for child in children:
            born[homes.get(child.candidate.id, child.candidate.origin.island) % self.island_count].append(child)
        islands = [self.archive.survivors(members, new) for members, new in zip(self.islands, born, strict=True)]
        return replace(self, islands=islands, front=self._front([*self.front, *children]))

    def migrated(self, generation: int) -> "Population":
        """As it stands at the end of this generation."""
        old = self.islands
        if len(old) <= 1 or not self.migration_interval or generation % self.migration_interval:
            return self
        return replace(self, islands=[self.archive.survivors([*own, *old[at - 1][:1]]) for at, own in enumerate(old)])

    def revised(self, scored: Mapping[str, Scored]) -> "Population":
        """The same members in the order of their new scores, which are by id. Those not given keep their old ones."""

        def anew(members: Sequence[Scored]) -> list[Scored]:
            return best_first([scored.get(member.candidate.id, member) for member in members])

        if all(scored.get(member.candidate.id, member) is member for member in self.everyone):
            return self
        islands = [anew(island) for island in self.islands]
        return replace(self, islands=islands, front=self._front(anew(self.everyone)), protected=anew(self.protected))

    def save(self) -> dict[str, Json]:
        return {
            "islands": [[member.candidate.id for member in island] for island in self.islands],
            "front": [member.candidate.id for member in self.front],
        }

    def restored(self, state: Json, members: Mapping[str, Scored]) -> "Population":
        """On as many islands as are asked for now: surplus islands merge, and new ones begin as copies."""
        saved = [[members[member] for member in island] for island in state["islands"]]
        islands = []
        for number in range(self.island_count):
            sources = saved[number :: self.island_count] or [saved[number % len(saved)]]
            islands.append(best_first([member for source in sources for member in source]))
        return replace(self, islands=islands, front=best_first([members[member] for member in state["front"]]))

    def _front(self, contenders: Sequence[Scored]) -> list[Scored]:
        champion = best_first(contenders)[:1]
        if len(self.objectives) <= 1:
            return champion
        return Nsga2(FRONT_SIZE, self.objectives).survivors([*champion, *front(contenders, self.objectives)])
