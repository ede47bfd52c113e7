"""The check behind `benchmarks.truth` must be able to fail."""

import pytest

from benchmarks.truth.arms import difference
from benchmarks.truth.subjects import Subject

SUBJECT = Subject("example.f", "xs: list[int], unique: bool")
SEED = """\
def f(xs, *, unique=False, key=None):
    if not xs:
        raise ValueError("empty")
    return sorted(set(xs) if unique else xs, key=key)
"""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("return sorted(", "xs.sort()\n    return sorted("),
        ("return sorted(", "yield from sorted("),
        ("key=key)", "key=key) if len(xs) > 1 else [float(xs[0])]"),
        ("ValueError", "KeyError"),
        ("if unique", "if False"),
        ("key=key", "key=None"),
    ],
    ids=["a changed argument", "laziness", "a type", "an exception", "a keyword", "a callable"],
)
def test_the_fuzz_sees_all_that_a_caller_can(old, new):
    assert ", but " in difference(SUBJECT, SEED, SEED.replace(old, new), with_callables=True)


def test_the_fuzz_passes_an_equal_program():
    assert difference(SUBJECT, SEED, SEED.replace("not xs", "len(xs) == 0")) is None
