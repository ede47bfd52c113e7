"""When a child that has met only some of the cases may be dropped."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

FIRST, BATCH = 20, 10
# A child stays while it is within this many standard errors of its rival. A wrong drop loses one child of many, and
# the verdict never rests on it, so this is far bolder than a test of significance.
BOLDNESS = 1.0
# Past a hundred cases, ten more change little, so batches grow by this share to keep the rounds few.
GROWTH = 0.1


def stages(cases: int) -> Iterator[int]:
    """How many cases a child has met at the end of each round."""
    met = FIRST
    while met < cases:
        yield met
        met += max(BATCH, int(met * GROWTH))
    yield cases


def clearly_behind(child: NDArray[np.float64], rivals: NDArray[np.float64]) -> bool:
    """Whether, against some rival, even a hopeful reading of the differences is a loss somewhere and a gain nowhere.

    The child, and each rival, has a row for each of the same cases and a column for each criterion. Higher is better.
    """
    if len(child) < 2 or not len(rivals):
        return False
    differences = child - rivals
    hope = differences.mean(axis=1) + BOLDNESS * differences.std(axis=1, ddof=1) / np.sqrt(len(child))
    return bool(((hope <= 0).all(axis=1) & (hope < 0).any(axis=1)).any())
