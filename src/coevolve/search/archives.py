"""Who survives. Each archive is a pure rule over standings on one panel; see `core.fitness.Archive`."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

from coevolve.core.fitness import Descriptor, Objective, Scored
from coevolve.search.pareto import point, ranks, thinned


def best_first(standings: Sequence[Scored]) -> list[Scored]:
    """Each candidate once, failures last. The earlier wins a tie."""
    if len(panels := {standing.fitness.panel for standing in standings}) > 1:
        raise ValueError(f"Fitnesses on different panels cannot be ranked together: {sorted(panels)}")
    distinct: dict[str, Scored] = {}
    for standing in standings:
        distinct.setdefault(standing.candidate.id, standing)
    return sorted(distinct.values(), key=lambda standing: standing.fitness.key, reverse=True)


def front(standings: Sequence[Scored], objectives: Sequence[Objective]) -> list[Scored]:
    """The valid standings that no other dominates, best first. Of several with equal objectives, the first."""
    distinct: dict[tuple[float, ...], Scored] = {}
    for standing in best_first(standings):
        if standing.fitness.valid:
            distinct.setdefault(point(standing.fitness.objectives, objectives), standing)
    return [standing for standing, rank in zip(distinct.values(), ranks(list(distinct)), strict=True) if rank == 0]


@dataclass(frozen=True, slots=True)
class Elitist:
    """The `size` best."""

    size: int

    def survivors(self, standings: Sequence[Scored]) -> list[Scored]:
        return best_first(standings)[: self.size]


@dataclass(frozen=True, slots=True)
class MapElites:
    """The `depth` best of each cell of a fixed grid. A failure holds no cell, and survives only if all failed."""

    descriptors: tuple[Descriptor, ...]
    depth: int = 1

    def cell(self, standing: Scored) -> tuple[int, ...]:
        """The bin on each axis. A value on an edge belongs to the bin above it."""
        pairs = zip(self.descriptors, standing.descriptors, strict=True)
        return tuple(bisect_right(descriptor.edges, value) for descriptor, value in pairs)

    def survivors(self, standings: Sequence[Scored]) -> list[Scored]:
        ordered = best_first(standings)
        held: dict[tuple[int, ...], int] = {}
        kept = []
        for standing in (s for s in ordered if s.fitness.valid):
            cell = self.cell(standing)
            held[cell] = held.get(cell, 0) + 1
            if held[cell] <= self.depth:
                kept.append(standing)
        return kept or ordered[:1]


@dataclass(frozen=True, slots=True)
class Nsga2:
    """Whole fronts while they fit in `size`, then the least crowded of the next. Failures fill what room is left."""

    size: int
    objectives: tuple[Objective, ...]

    def survivors(self, standings: Sequence[Scored]) -> list[Scored]:
        ordered = best_first(standings)
        points = [point(s.fitness.objectives, self.objectives) for s in ordered if s.fitness.valid]
        if len(points) <= self.size:
            return ordered[: self.size]
        fronts = [0, *ranks(points)[1:]]  # The best by score always survives.
        last = sorted(fronts)[self.size - 1]
        kept = [i for i, rank in enumerate(fronts) if rank < last]
        border = [i for i, rank in enumerate(fronts) if rank == last]
        chosen = thinned([points[i] for i in border], self.size - len(kept), keep=0 if last == 0 else None)
        return [ordered[i] for i in sorted(kept + [border[j] for j in chosen])]
