"""Intervals for paired differences."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]

TAIL = 0.025
# Five differences all fall on one side once in 32 times by luck, which is more often than TAIL.
FEWEST = 6
# Up to this many units every subset is taken; beyond it, as many subsets as that, at random.
EXACT = 13
# Sums of floats that should cancel miss zero by about this much of their size.
ROUNDING = 1e-12


@dataclass(frozen=True, slots=True)
class Interval:
    """A mean, and its 95% interval. The ends are None where there are too few cases for one."""

    mean: float
    low: float | None = None
    high: float | None = None


def paired_interval(before: Array, after: Array, groups: Sequence[str]) -> Interval:
    """The mean of `after - before`, with the interval of shifts that a sign-flip test would not reject.

    Unlike a t interval it keeps its promise when few cases differ, as with right-or-wrong scores. Cases of one group
    may move together, so with enough groups it is at least as wide as the interval that flips whole groups.
    """
    differences = np.where(np.abs(after - before) <= ROUNDING * np.abs(before), 0.0, after - before)
    mean = float(differences.mean())
    if len(differences) < FEWEST:
        return Interval(mean)
    low, high = _subset_interval(differences, np.ones(len(differences)))
    _, member = np.unique(groups, return_inverse=True)
    if FEWEST <= member.max() + 1 < len(differences):
        by_group = _subset_interval(np.bincount(member, differences).astype(float), np.bincount(member).astype(float))
        low, high = min(low, by_group[0]), max(high, by_group[1])
    noise = ROUNDING * float(np.abs(differences).max())
    return Interval(mean, *(0.0 if abs(end) <= noise else end for end in (low, high)))


def _subset_interval(sums: Array, sizes: Array) -> tuple[float, float]:
    """The means of the subsets of the units cut the line into stretches that each hold the true mean equally often."""
    count = 2 ** min(len(sums), EXACT) - 1
    rng = np.random.default_rng(0)
    totals, weights = np.zeros(count), np.zeros(count)
    for place, (value, size) in enumerate(zip(sums, sizes, strict=True)):
        inside = np.arange(1, count + 1) >> place & 1 if place < EXACT else rng.integers(2, size=count)
        totals += inside * value
        weights += inside * size
    means = np.sort(totals / weights)
    cut = int(TAIL * (count + 1))
    return float(means[cut - 1]), float(means[-cut])
