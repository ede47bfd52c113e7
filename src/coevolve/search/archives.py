"""Who survives. Each archive is a pure rule over candidates that were scored on one panel."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Protocol

from coevolve.core.candidate import Candidate
from coevolve.core.fitness import Descriptor, Objective, Scored
from coevolve.search.pareto import point, ranks, thinned


class Archive(Protocol):
    def survivors(self, members: Sequence[Scored], children: Sequence[Scored] = ()) -> list[Scored]:
        """Who survives of an island's members and their children, best first. The earlier wins a tie."""


def best_first(scored: Sequence[Scored]) -> list[Scored]:
    """Each candidate once, failures last. The earlier wins a tie."""
    if len(panels := {each.fitness.panel for each in scored}) > 1:
        raise ValueError(f"Fitnesses on different panels cannot be ranked together: {sorted(panels)}")
    distinct: dict[str, Scored] = {}
    for each in scored:
        distinct.setdefault(each.candidate.id, each)
    return sorted(distinct.values(), key=lambda each: each.fitness.key, reverse=True)


def front(scored: Sequence[Scored], objectives: Sequence[Objective]) -> list[Scored]:
    """The valid candidates that no other dominates, best first. Of several with equal objectives, the first."""
    distinct: dict[tuple[float, ...], Scored] = {}
    for each in best_first(scored):
        if each.fitness.valid:
            distinct.setdefault(point(each.fitness.objectives, objectives), each)
    return [each for each, rank in zip(distinct.values(), ranks(list(distinct)), strict=True) if rank == 0]


def cell(descriptors: Sequence[Descriptor], scored: Scored) -> tuple[int, ...]:
    """The bin on each axis of a grid. A value on an edge belongs to the bin above it."""
    pairs = zip(descriptors, scored.descriptors, strict=True)
    return tuple(bisect_right(descriptor.edges, value) for descriptor, value in pairs)


@dataclass(frozen=True, slots=True)
class Elitist:
    """The `size` best: a (mu + lambda) archive. With a number of `elites` it is generational instead: only so many
    members are safe, valid children take the other places, and older members fill any that are left."""

    size: int
    elites: int | None = None

    def survivors(self, members: Sequence[Scored], children: Sequence[Scored] = ()) -> list[Scored]:
        safe = best_first(members)[: self.elites]
        kept = best_first([*safe, *(child for child in children if child.fitness.valid)])[: self.size]
        taken = {each.candidate for each in kept}
        others = [each for each in best_first([*members, *children]) if each.candidate not in taken]
        return best_first([*kept, *others[: self.size - len(kept)]])


@dataclass(frozen=True, slots=True)
class MapElites:
    """The `depth` best of each cell of a fixed grid, and of those the `size` best. The `pinned` candidate always
    stays. Any other failure holds no cell, and survives only if all failed."""

    descriptors: tuple[Descriptor, ...]
    depth: int = 1
    size: int | None = None
    pinned: Candidate | None = None

    def survivors(self, members: Sequence[Scored], children: Sequence[Scored] = ()) -> list[Scored]:
        ordered = best_first([*members, *children])
        held: Counter[tuple[int, ...]] = Counter()
        elites = []
        for each in ordered:
            if each.fitness.valid and held[place := cell(self.descriptors, each)] < self.depth:
                held[place] += 1
                elites.append(each.candidate)
        kept = {*elites[: self.size], self.pinned}
        return [each for each in ordered if each.candidate in kept] or ordered[:1]


@dataclass(frozen=True, slots=True)
class Specialists:
    """Up to `size`: the `elites`, then the best on each case, then the best in each cell of the grid, then the best of
    each pattern of case scores, then the rest. Failures stay only where all have failed."""

    size: int
    elites: int
    descriptors: tuple[Descriptor, ...] = ()

    def survivors(self, members: Sequence[Scored], children: Sequence[Scored] = ()) -> list[Scored]:
        ordered = best_first([*members, *children])
        valid = [each for each in ordered if each.fitness.valid] or ordered
        if len(valid) <= self.size:
            return valid
        patterns = [tuple(each.fitness.case_scores) for each in valid]
        specialists = sorted({column.index(max(column)) for column in zip(*patterns, strict=True)})
        priority = [
            *range(max(1, self.elites)),
            *specialists[: self.size // 2],
            *_first_of_each([cell(self.descriptors, each) for each in valid]),
            *_first_of_each(patterns),
            *range(self.size),
        ]
        return [valid[at] for at in sorted(list(dict.fromkeys(priority))[: self.size])]


@dataclass(frozen=True, slots=True)
class Nsga2:
    """Whole fronts while they fit in `size`, then the least crowded of the next. Failures fill what room is left."""

    size: int
    objectives: tuple[Objective, ...]

    def survivors(self, members: Sequence[Scored], children: Sequence[Scored] = ()) -> list[Scored]:
        ordered = best_first([*members, *children])
        points = [point(each.fitness.objectives, self.objectives) for each in ordered if each.fitness.valid]
        if len(points) <= self.size:
            return ordered[: self.size]
        fronts = [0, *ranks(points)[1:]]  # The best by score always survives.
        last = sorted(fronts)[self.size - 1]
        kept = [i for i, rank in enumerate(fronts) if rank < last]
        border = [i for i, rank in enumerate(fronts) if rank == last]
        chosen = thinned([points[i] for i in border], self.size - len(kept), keep=0 if last == 0 else None)
        return [ordered[i] for i in sorted(kept + [border[j] for j in chosen])]


def _first_of_each(keys: Sequence[Hashable]) -> list[int]:
    """Where each distinct key first occurs."""
    firsts: dict[Hashable, int] = {}
    for at, key in enumerate(keys):
        firsts.setdefault(key, at)
    return list(firsts.values())
