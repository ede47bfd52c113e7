"""Which parameters mattered."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Sequence
from math import fsum, isqrt
from statistics import fmean

from coevolve.core.fitness import Scored
from coevolve.core.identity import Json

# With fewer scored configurations, any parameter seems to explain everything.
ENOUGH = 8
MOST_BINS = 6


def importance(standings: Sequence[Scored]) -> list[tuple[str, float]]:
    """The share of the variance in score that each parameter explains by itself, largest first.

    This is omega squared over bins of the parameter's values, so chance alone gives about 0. Parameters that the
    search moved together share the credit. The standings are valid, and on one panel.
    """
    scores = [each.fitness.score or 0.0 for each in standings]
    if len(scores) < ENOUGH or len(set(scores)) == 1:
        return []
    names = dict.fromkeys(name for each in standings for name in each.candidate.values)
    shares = [(name, _explained(_bins([s.candidate.values.get(name) for s in standings]), scores)) for name in names]
    return sorted(((name, share) for name, share in shares if share is not None), key=lambda pair: -pair[1])


def _bins(values: Sequence[Json]) -> list[Hashable]:
    numbers = sorted(value for value in values if type(value) in (int, float))
    count = min(MOST_BINS, isqrt(len(values)))
    if len(set(numbers)) <= count:
        return [repr(value) for value in values]
    edges = [numbers[len(numbers) * step // count] for step in range(1, count)]
    return [bisect_left(edges, value) if type(value) in (int, float) else None for value in values]


def _explained(bins: Sequence[Hashable], scores: Sequence[float]) -> float | None:
    """None for a parameter that never varied, or never repeated."""
    groups: dict[Hashable, list[float]] = defaultdict(list)
    for key, score in zip(bins, scores, strict=True):
        groups[key].append(score)
    if not 1 < len(groups) < len(scores):
        return None
    mean = fmean(scores)
    total = fsum((score - mean) * (score - mean) for score in scores)
    between = fsum(len(group) * (fmean(group) - mean) * (fmean(group) - mean) for group in groups.values())
    noise = (total - between) / (len(scores) - len(groups))
    return max(0.0, (between - (len(groups) - 1) * noise) / (total + noise)) if total else None
