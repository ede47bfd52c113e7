"""The surviving programs on one panel: how they rank, who stays, and who becomes a parent."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from random import Random
from statistics import fmean, median

from coevolve.arena.briefs import Entry
from coevolve.arena.cases import Case
from coevolve.arena.edits.operators import distance
from coevolve.arena.goals import Goal, Mark, Rows
from coevolve.arena.judging import DESCRIBED
from coevolve.arena.panel import Panel
from coevolve.arena.problem import Problem
from coevolve.arena.referee import Row
from coevolve.core.candidate import Candidate
from coevolve.core.fitness import Descriptor, Fitness, Scored
from coevolve.core.settings import SelectionStrategy, Settings
from coevolve.search.selection import Selection

SIZE = Descriptor("size", (100, 200, 400, 800, 1600, 3200, 6400))
# How much better a program does on the larger half of the inputs than on the smaller.
LEAN = Descriptor("lean to large inputs", (-0.3, -0.1, -0.01, 0.01, 0.1, 0.3))


@dataclass(frozen=True, slots=True)
class Ranked:
    """A program that has met the whole panel."""

    standing: Scored
    mark: Mark
    row: Row

    @property
    def candidate(self) -> Candidate:
        return self.standing.candidate

    @property
    def entry(self) -> Entry:
        return Entry(self.candidate, self.mark.summary)


@dataclass(frozen=True)
class Ladder:
    """`members` are best first, and `islands` name them by id. `rows` are theirs, and the start's."""

    members: Sequence[Ranked] = ()
    islands: Sequence[Sequence[str]] = ()
    rows: Rows | None = None

    @property
    def champion(self) -> Ranked | None:
        return self.members[0] if self.members else None

    @cached_property
    def _residents(self) -> list[list[Ranked]]:
        return [[each for each in self.members if each.candidate.id in island] for island in self.islands]

    def on(self, island: int) -> Sequence[Ranked]:
        """The island's members, best first. One that is still empty draws on all."""
        return (self._residents[island] if island < len(self.islands) else ()) or self.members


def axes(problem: Problem) -> tuple[Descriptor, ...]:
    """The task's own descriptors, made up to two with size and behaviour."""
    return (*(SIZE, LEAN)[: max(0, 2 - len(problem.descriptors))], *problem.descriptors)


def rank(problem: Problem, goal: Goal, panel: Panel, programs: Iterable[Candidate], rows: Rows) -> list[Ranked]:
    """Those of the programs that have a row, best first. The smaller edit wins a tie, and then the earlier."""
    marks = goal.marks(rows, panel.cases)
    by_size = sorted(range(len(panel.cases)), key=lambda at: len(panel.cases[at].args))
    ranked = []
    for program in dict.fromkeys(programs):
        if mark := marks.get(program.id):
            ties = (mark.passed, -_edit_size(problem.start, program))
            fitness = Fitness(panel.id, mark.score, mark.objectives, ties, mark.status)
            place = tuple(_measure(axis, program, mark, rows[program.id], by_size) for axis in axes(problem))
            ranked.append(Ranked(Scored(program, fitness, place), mark, rows[program.id]))
    return sorted(ranked, key=lambda each: each.standing.fitness.key, reverse=True)


def survivors(ranked: Sequence[Ranked], size: int, elites: int, grid: Sequence[Descriptor]) -> list[Ranked]:
    """Up to `size` of those ranked: the elites, then the best on each case, then the best in each cell of the grid,
    then the best of each behaviour, then the rest. Failures stay only where all have failed."""
    valid = [each for each in ranked if each.mark.score is not None] or list(ranked)
    if len(valid) <= size:
        return valid
    columns = zip(*(each.mark.qualities for each in valid), strict=True)
    specialists = sorted({column.index(max(column)) for column in columns})
    cells = [tuple(map(bisect_right, (axis.edges for axis in grid), each.standing.descriptors)) for each in valid]
    behaviours = [tuple(each.mark.qualities) for each in valid]
    order = [*range(max(1, elites)), *specialists[: size // 2], *_firsts(cells), *_firsts(behaviours), *range(size)]
    return [valid[at] for at in sorted(list(dict.fromkeys(order))[:size])]


def draw_parent(members: Sequence[Ranked], settings: Settings, rng: Random) -> Ranked:
    """By `search.selection`. Where none is named, by lexicase half of the time, and else by tournament."""
    if settings.selection is None and rng.random() < 0.5:
        return lexicase(members, rng)
    by_id = {each.candidate.id: each for each in members}
    selection = Selection(
        [each.standing for each in members],
        settings.selection or SelectionStrategy.TOURNAMENT,
        tournament_size=settings.tournament_size,
        elite_count=settings.elite_count,
    )
    return by_id[selection.draw(rng).candidate.id]


def lexicase(members: Sequence[Ranked], rng: Random) -> Ranked:
    """Take the cases in a random order, and keep those that are best on each, or within the usual spread of it."""
    left = list(members)
    count = len(left[0].mark.qualities)
    for at in rng.sample(range(count), count):
        qualities = [each.mark.qualities[at] for each in left]
        if min(qualities) < max(qualities):
            middle = median(qualities)
            slack = median(abs(quality - middle) for quality in qualities) if len(set(qualities)) > 2 else 0.0
            left = [each for each, quality in zip(left, qualities, strict=True) if quality >= max(qualities) - slack]
        if len(left) == 1:
            break
    return left[min(rng.randrange(len(left)), rng.randrange(len(left)))]


def diverse(members: Sequence[Ranked], first: Ranked, count: int) -> list[Ranked]:
    """Up to `count` valid others: the best, and then each the farthest in behaviour from those before."""
    left = [each for each in members if each is not first and each.mark.score is not None]
    taken = [first, *left[:1]]
    del left[:1]
    while left and len(taken) <= count:
        gaps = [min(math.dist(each.mark.qualities, other.mark.qualities) for other in taken) for each in left]
        taken.append(left.pop(gaps.index(max(gaps))))
    return taken[1 : count + 1]


def failed_cases(cases: Sequence[Case], row: Row) -> list[Case]:
    """Smallest first."""
    return sorted((case for case in cases if not row[case.id].ok), key=lambda case: len(case.args))


def _firsts(keys: Sequence[object]) -> list[int]:
    places: Mapping[object, int] = {key: at for at, key in reversed(list(enumerate(keys)))}
    return sorted(places.values())


@lru_cache(maxsize=1024)
def _edit_size(start: Candidate | None, program: Candidate) -> int:
    text = program.normalised or ""
    return len(text) if start is None else distance(start.normalised or "", text)


def _measure(axis: Descriptor, program: Candidate, mark: Mark, row: Row, by_size: Sequence[int]) -> float:
    if axis is SIZE:
        return len(program.normalised or "")
    if axis is LEAN:
        half = len(by_size) // 2
        if mark.score is None or not half:
            return 0.0
        return fmean(mark.qualities[at] for at in by_size[-half:]) - fmean(mark.qualities[at] for at in by_size[:half])
    values = [trial.metrics[name] for trial in row.values() if (name := DESCRIBED + axis.name) in trial.metrics]
    return fmean(values) if values else 0.0
