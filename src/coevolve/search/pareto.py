"""Dominance, fronts and crowding. In a point, higher is better on every axis."""

import math
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from coevolve.core.fitness import Objective

Point: TypeAlias = Sequence[float]

# The time to measure a volume grows steeply with its axes.
MEASURED_AXES = 4


def point(values: Mapping[str, float], objectives: Sequence[Objective]) -> tuple[float, ...]:
    return tuple(objective.sign * values[objective.name] for objective in objectives)


def ranks(points: Sequence[Point]) -> list[int]:
    """The front of each point: 0 where nothing dominates it, 1 where only front 0 does, and so on."""
    if not points:
        return []
    if len(points[0]) == 1:
        levels = {value: rank for rank, value in enumerate(sorted({p[0] for p in points}, reverse=True))}
        return [levels[p[0]] for p in points]
    import moocore

    found = moocore.pareto_rank(points, maximise=True)
    return [int(rank) for rank in found - found.min()]


def crowding(points: Sequence[Point]) -> list[float]:
    """The room around each point of one front. The ends of each axis have infinite room, and a repeated point none."""
    first = {tuple(p): i for i, p in reversed(list(enumerate(points)))}
    room = [0.0] * len(points)
    for axis in range(len(points[0]) if points else 0):
        order = sorted((p[axis], i) for p, i in first.items())
        span = order[-1][0] - order[0][0]
        if span > 0 or len(order) == 1:
            room[order[0][1]] = room[order[-1][1]] = math.inf
            for (below, _), (_, i), (above, _) in zip(order, order[1:], order[2:], strict=False):
                room[i] += (above - below) / span
    return room


def thinned(points: Sequence[Point], count: int, *, keep: int | None = None) -> list[int]:
    """The places of `count` points of one front, `keep` among them.

    The most crowded goes first, and the room is then measured anew, so that two close points do not both go.
    """
    left = list(range(len(points)))
    while len(left) > count:
        room = crowding([points[i] for i in left])
        del left[min(range(len(left)), key=lambda j: (left[j] == keep, room[j], -j))]
    return left


def crowded_order(points: Sequence[Point]) -> list[int]:
    """The places of the points in NSGA-II's order: by front, and within it by room."""
    fronts = ranks(points)
    order = []
    for rank in sorted(set(fronts)):
        members = [i for i, front in enumerate(fronts) if front == rank]
        room = crowding([points[i] for i in members])
        order += [members[j] for j in sorted(range(len(members)), key=lambda j: -room[j])]
    return order


def spread(points: Sequence[Point], taken: Sequence[Point], count: int) -> list[int]:
    """The places of up to `count` points, each the farthest from those already taken, with every axis scaled alike."""
    spans = [(max(axis) - min(axis)) or 1.0 for axis in zip(*points, *taken, strict=True)]
    scaled = [[value / span for value, span in zip(p, spans, strict=True)] for p in (*points, *taken)]
    near, chosen = scaled[len(points) :], list[int]()
    while len(chosen) < count and points:
        gaps = [min((math.dist(p, other) for other in near), default=math.inf) for p in scaled[: len(points)]]
        if max(gaps) == 0:
            break
        chosen.append(gaps.index(max(gaps)))
        near.append(scaled[chosen[-1]])
    return chosen


def advance(before: Sequence[Point], after: Sequence[Point]) -> float:
    """How much more `after` dominates than `before`, as a share of the box that holds both."""
    import moocore
    import numpy as np

    points = np.array([*before, *after])[:, :MEASURED_AXES]
    unit = (points - points.min(axis=0)) / np.where(np.ptp(points, axis=0) > 0, np.ptp(points, axis=0), 1.0)
    # The corner lies a little outside the box, so that the ends of a front count too.
    old, new = (moocore.hypervolume(part, ref=-0.1, maximise=True) for part in np.split(unit, [len(before)]))
    return float(new - old)
