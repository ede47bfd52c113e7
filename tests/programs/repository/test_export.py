"""An exported test asserts in the plainest form that still tells the two sides apart."""

import pytest

from coevolve.programs.repository.comparison import Difference
from coevolve.programs.repository.export import test_file
from coevolve.programs.repository.guests.describing import describe
from coevolve.programs.repository.script import Script
from coevolve.programs.repository.worker import Observation


class Price:
    def __init__(self, amount, note=""):
        self.amount, self.note = amount, note

    def __repr__(self):
        return f"Price({self.amount!r})"


def passes(text, value):
    names = {"make": lambda: value}
    exec(text, names)
    try:
        names["test_it"]()
    except AssertionError:
        return False
    return True


@pytest.mark.parametrize(
    ("old", "new", "form"),
    [
        (1, 2, "assert make() == 1"),
        (1, 1.0, "assert repr(make()) == '1'"),
        (Price(1), Price(2), "assert repr(make()) == 'Price(1)'"),
        (Price("a) b=c"), None, "assert _describe(make())"),
        (Price(1, "net"), Price(1, "gross"), "assert _describe(make())"),
    ],
    ids=["plain data", "equal data of another type", "a repr", "a repr whose end is unclear", "beyond the repr"],
)
def test_the_assertion_is_plain_and_tells_the_sides_apart(old, new, form):
    sides = (Observation(("None", describe(value)), ["object"]) for value in (old, new))
    text = test_file([("test_it", Script.parse("make()"), Difference(1, "make()", *sides))], "Tests.")
    assert form in text
    assert ("def _describe" in text) == ("_describe" in form)
    assert (passes(text, old), passes(text, new)) == (True, False)
