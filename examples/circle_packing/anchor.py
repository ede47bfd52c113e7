"""Floats become exact fractions, so no overlap is small enough to pass."""

from fractions import Fraction
from itertools import combinations


def valid(n):
    return n == 26


def score(circles, n):
    exact = [tuple(Fraction(float(number)) for number in circle) for circle in circles]
    assert len(exact) == n, f"there are {len(exact)} circles"
    for i, (x, y, r) in enumerate(exact):
        assert 0 <= r <= min(x, y, 1 - x, 1 - y), f"circle {i} is not inside the square"
    for (i, (x, y, r)), (j, (u, v, s)) in combinations(enumerate(exact), 2):
        assert (x - u) ** 2 + (y - v) ** 2 >= (r + s) ** 2, f"circles {i} and {j} overlap"
    return float(sum(r for _, _, r in exact))
