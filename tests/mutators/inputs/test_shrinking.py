import asyncio

import numpy as np
import pytest

from coevolve.mutators.inputs.literals import literal
from coevolve.mutators.inputs.shrinking import complexity, shrink


def shrunk(args, fails, **options):
    async def first_failing(inputs):
        return next((at for at, each in enumerate(inputs) if fails(*each)), None)

    return asyncio.run(shrink(args, first_failing, **options))


@pytest.mark.parametrize(
    ("args", "fails", "smallest"),
    [
        (([*range(150), -40, *range(150)],), lambda xs: any(x < 0 for x in xs), ([-1],)),
        ((98_765,), lambda n: n >= 100, (100,)),
        ((-1234.5678,), lambda x: x > 0.5 or x < -0.5, (1.0,)),
        (("Some Words, and  more",), lambda s: "  " in s, ("  ",)),
        (("xyzzy",), lambda s: len(s) > 2, ("aaa",)),
        (({"one": [5, 6], "two": [7, 0, 8]},), lambda d: any(0 in v for v in d.values()), ({"": [0]},)),
        (({4, 50, 600},), lambda xs: len(xs) > 1, ({0, 1},)),
        (([5, 6, 7, 8], [5, 6, 9, 8]), lambda a, b: len(a) == len(b) and a != b, ([0], [1])),
        (([31, 977, 52], 977), lambda xs, x: x in xs, ([0], 0)),
        ((np.array([3, 9, 4]),), lambda xs: (xs > 5).any(), (np.array([6]),)),
    ],
)
def test_a_shrunk_input_still_fails_and_is_the_smallest(args, fails, smallest):
    found = shrunk(args, fails)
    assert fails(*found)
    assert literal(found) == literal(smallest)
    assert complexity(found) < complexity(args)


def test_an_input_that_alone_fails_is_kept():
    assert shrunk(([3, 4], "x"), lambda *args: args == ([3, 4], "x")) == ([3, 4], "x")


def test_shrinking_stops_after_its_rounds():
    assert len(shrunk(([0] * 64,), lambda xs: len(xs) > 0, rounds=2)[0]) == 16
