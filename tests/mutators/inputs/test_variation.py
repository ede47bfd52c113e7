"""Each mutator reaches the inputs that it exists to reach."""

import copy
import math
from collections import deque
from decimal import Decimal
from fractions import Fraction
from random import Random

import numpy as np
import pytest

from coevolve.mutators.inputs.constants import Constants, harvest
from coevolve.mutators.inputs.literals import literal, size
from coevolve.mutators.inputs.small import tie_to_length
from coevolve.mutators.inputs.value_pool import SizeBounds
from coevolve.mutators.inputs.variation import cross, variants
from tests.support import truncator
from tests.support.functions import loaded

MUTATION = SizeBounds(foreign=False, afresh=False)
CONSTANTS = Constants((86_413,), ("needle",))


def made(*parents, reach=MUTATION, constants=CONSTANTS, count=1000):
    return variants(parents, constants, Random(0), count, reach=reach)


TARGETS = {
    "two words": {
        "empty": lambda s: s == "",
        "a leading space": lambda s: s == " two words",
        "a tab or a line break": lambda s: "\t" in s or "\n" in s,
        "upper case": lambda s: s == "TWO WORDS",
        "beyond ASCII": lambda s: not s.isascii(),
        "a palindrome": lambda s: len(s) > 12 and s == s[::-1] and len(set(s)) > 4,
        "a string of the source": lambda s: "needle" in s,
    },
    "at 17:45": {
        "another written number": lambda s: s == "at 18:45",
        "a padded number": lambda s: s == "at 17:045",
    },
    37: {
        "zero": lambda n: n == 0,
        "its digits mirrored": lambda n: n == 3773,
        "a neighbour": lambda n: n == 36,
        "the negative": lambda n: n == -37,
        "beyond a double": lambda n: n > 2**53,
        "a number of the source": lambda n: n == 86_413,
        "one beside that": lambda n: n == 86_412,
    },
    3.7: {
        "a half": lambda x: x == 3.5,
        "a near miss": lambda x: 0 < abs(x - 3.7) < 1e-5,
        "a tiny one": lambda x: 0 < x < 1e-8,
    },
}
LISTS = {
    "empty": lambda xs: xs == [],
    "one item": lambda xs: xs == [90],
    "sorted": lambda xs: xs == [10, 30, 50, 70, 90],
    "reversed": lambda xs: xs == [70, 30, 90, 10, 50],
    "all equal": lambda xs: len(xs) > 3 and len(set(xs)) == 1,
    "all negative": lambda xs: xs == [-50, -10, -90, -30, -70],
    "long": lambda xs: len(xs) > 60,
}


def missed(parent, targets):
    values = [value for (value,) in made((parent,), count=2000)]
    return [name for name, holds in targets.items() if not any(map(holds, values))]


@pytest.mark.parametrize("parent", TARGETS)
def test_strings_and_numbers_reach_their_edges(parent):
    assert missed(parent, TARGETS[parent]) == []


def test_lists_reach_their_edges():
    assert missed([50, 10, 90, 30, 70], LISTS) == []


def test_a_mapping_gains_loses_and_changes_entries():
    targets = {
        "fewer": lambda d: d == {"a": 1},
        "more": lambda d: len(d) > 2,
        "another value": lambda d: d == {"a": 1, "b": 0},
    }
    assert missed({"a": 1, "b": 2}, targets) == []


@pytest.mark.parametrize("afresh", [False, True])
@pytest.mark.parametrize(
    "value",
    [True, 5, 2.5, 1j, Fraction(1, 3), Decimal("1.5"), "ab", b"ab", [1], (1, 2), deque([1]), {1}, {1: 2}, np.ones(3)],
    ids=lambda value: type(value).__name__,
)
def test_a_value_varies_within_its_type_and_its_parent_is_untouched(value, afresh):
    before = copy.deepcopy(value)
    found = made((value,), reach=SizeBounds(foreign=False, afresh=afresh), count=30)
    assert {type(new) for (new,) in found} == {type(value)}
    assert len({literal(args) for args in [*found, (before,)]}) == len(found) + 1
    assert literal(value) == literal(before)


def test_other_types_are_tried_only_when_asked_for():
    assert {bool, float, str} <= {type(new) for (new,) in made((5,), reach=SizeBounds(foreign=True))}


def test_pairs_stay_pairs():
    assert {len(pair) for (pairs,) in made(([(1, 2), (3, 4)],), reach=SizeBounds(foreign=False)) for pair in pairs} == {
        2
    }


def test_size_and_magnitude_keep_within_the_reach():
    found = made(([1, 2], 0.5), reach=SizeBounds(size=20, magnitude=500, foreign=False))
    assert max(map(size, found)) <= 20
    assert all(math.isfinite(x) and abs(x) <= 500 for xs, y in found for x in [*xs, y])


def test_arguments_of_one_type_change_alike():
    found = made(([1, 2, 3], [4, 5, 6]))
    assert sum(len(a) == len(b) != 3 for a, b in found) > 40


def test_crossover_takes_arguments_from_both_parents_and_splices_lists():
    children = [cross(([1, 2], "a"), ([8, 9], "b"), Random(seed)) for seed in range(200)]
    assert ([1, 2], "b") in children
    assert any(xs == [1, 9] for xs, _ in children)
    assert any({1j, 4j} <= set(xs) for (xs,) in made(([1j, 2j],), ([3j, 4j],), count=200))


def test_a_limit_is_tried_at_the_length_of_the_text():
    assert {tie_to_length(("x" * 47, 5), Random(seed))[1] for seed in range(30)} == {46, 47, 48}
    assert sum(len(text) == limit > 30 for text, limit in made(("x" * 47, 5))) > 10


def test_small_inputs_are_still_drawn_when_every_parent_is_large():
    parent = (list(range(1000, 1060)), "a long text " * 5, 5000)
    found = made(parent, reach=SizeBounds(foreign=False), count=200)
    assert sum(size(args) < 25 and abs(args[2]) < 10 for args in found) > 15


def test_a_fault_that_needs_four_arguments_to_coincide_is_exposed():
    right, wrong = loaded(truncator.RIGHT, "shorten"), loaded(truncator.WRONG, "shorten")
    found = made(*truncator.INPUTS, reach=SizeBounds(foreign=False), constants=harvest(truncator.RIGHT), count=3000)
    assert sum(right(*args) != wrong(*args) for args in filter(lambda args: len(args[3]) == 1, found)) >= 5


def test_constants_are_those_that_conditions_may_test():
    source = (
        'def f(x):\n    """Doc."""\n    assert x != -7, "no"\n    if x > 2**10 or x == "end":\n        raise E("bad")'
    )
    found = harvest(source, "not ( Python")
    assert {-7, 1024} <= set(found.numbers)
    assert found.strings == ("end",)
