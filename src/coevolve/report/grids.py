"""A track's MAP-Elites grid, as rows and columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from coevolve.core.fitness import Descriptor, Scored
from coevolve.core.generation import TrackInfo
from coevolve.report.candidates import fitness_of
from coevolve.report.words import number
from coevolve.search.archives import cell as cell_of


@dataclass(frozen=True)
class GridCell:
    """`shade` runs from 0 for the grid's worst elite to 1 for its best."""

    candidate: str
    fitness: float | None
    shade: float


@dataclass(frozen=True)
class Grid:
    across: str
    down: str
    columns: Sequence[str]
    rows: Sequence[tuple[str, Sequence[GridCell | None]]]


def grid(info: TrackInfo, population: Sequence[Scored]) -> Grid | None:
    """Over the first two descriptors, with the best of each cell. `population` is best first."""
    placed = [each for each in population if each.fitness.valid and len(each.descriptors) == len(info.descriptors)]
    if not info.descriptors or not placed:
        return None
    scores = [each.fitness.score or 0.0 for each in placed]
    low, span = min(scores), max(scores) - min(scores)
    cells: dict[tuple[int, ...], GridCell] = {}
    for standing, score in zip(placed, scores, strict=True):
        cell = GridCell(standing.candidate.id, fitness_of(info, standing), (score - low) / span if span else 1.0)
        cells.setdefault((*cell_of(info.descriptors, standing), 0)[:2], cell)
    across, down = (*info.descriptors, Descriptor("", ()))[:2]
    columns = _labels(across)
    rows = [(label, [cells.get((x, y)) for x in range(len(columns))]) for y, label in enumerate(_labels(down))]
    return Grid(across.name, down.name, columns, rows[::-1])


def _labels(descriptor: Descriptor) -> list[str]:
    edges = [number(edge) for edge in descriptor.edges]
    return [f"< {edges[0]}", *(f"{a} to {b}" for a, b in pairwise(edges)), f"≥ {edges[-1]}"] if edges else [""]
