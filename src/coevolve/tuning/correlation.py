"""Rank correlation as a mean over cases, so that it can be compared pair by pair."""

import numpy as np

from coevolve.search.intervals import Array


def correlation_parts(one: Array, other: Array) -> Array:
    """Each pair's part in Spearman's correlation: their mean is the correlation, and their spread is its error."""
    x, y = _standard_ranks(one), _standard_ranks(other)
    parts: Array = x * y - float((x * y).mean()) * ((x**2 + y**2) / 2 - 1)
    return parts


def _standard_ranks(values: Array) -> Array:
    _, place, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks: Array = (np.cumsum(counts) - counts / 2)[place]
    return (ranks - float(ranks.mean())) / (float(ranks.std()) or 1.0)
