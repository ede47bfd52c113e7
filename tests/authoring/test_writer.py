import json
from collections import Counter
from dataclasses import replace
from random import Random

import pytest

from coevolve.authoring.author import Author
from coevolve.authoring.writer import Writer
from coevolve.core.candidate import Attempt, Origin
from coevolve.core.usage import Usage
from coevolve.search.parts import Credit
from tests.support.scripted import Scripted


def attempt(name, dollars=1.0, unusable=()):
    made = Attempt.failed(Origin("model", model=name), "")
    return replace(made, usage=Usage(calls=1, tokens=10, dollars=dollars), unusable=unusable)


def played(writer, arms, generations=30):
    """Each arm is (chance of a gain, its size, dollars). Gives each model's share of the last half of the attempts."""
    rng, chosen = Random(0), []
    for _ in range(generations):
        names = [writer.choose(rng).name for _ in range(8)]
        gains = [arms[name][1] if rng.random() < arms[name][0] else None for name in names]
        writer.age()
        writer.credit([Credit(attempt(n, arms[n][2]), gain=gain) for n, gain in zip(names, gains, strict=True)])
        chosen += names
    return {name: count / (len(chosen) / 2) for name, count in Counter(chosen[len(chosen) // 2 :]).items()}


def pair(*names):
    return Writer(Author(), [Scripted(name=name) for name in names or "ab"])


@pytest.mark.parametrize(
    "arms",
    [
        {"a": (0.1, 0.1, 1), "b": (0.6, 0.1, 1)},
        {"a": (0.4, 0.01, 1), "b": (0.4, 0.2, 1)},
        {"a": (0.5, 0.1, 10), "b": (0.3, 0.1, 1)},
        {"a": (0.1, 0.1, None), "b": (0.6, 0.1, 1)},
    ],
    ids=["more often", "by more", "for less", "unpriced"],
)
def test_calls_shift_toward_the_model_that_gains_most_for_its_cost(arms):
    assert 0.75 < played(pair(), arms)["b"] < 1


def test_calls_shift_back_when_the_better_model_stops_gaining():
    writer = pair()
    played(writer, {"a": (0.1, 0.1, 1), "b": (0.7, 0.1, 1)})
    assert played(writer, {"a": (0.5, 0.1, 1), "b": (0, 0, 1)})["a"] > 0.75


def test_state_follows_names_when_the_list_is_reordered_or_grows():
    writer, reordered, grown = pair(), pair("b", "a"), pair("c", "b", "a")
    played(writer, {"a": (0.3, 0.1, 1), "b": (0.4, 0.1, 1)})
    for other in (reordered, grown):
        other.restore(json.loads(json.dumps(writer.save())), None)
    assert all(writer.choose(Random(n)).name == reordered.choose(Random(n)).name for n in range(50))
    assert grown.choose(Random(0)).name == "c"


def test_unusable_replies_are_counted_by_cause():
    writer = pair("a")
    writer.credit(
        [Credit(attempt("a", unusable=("syntax", "cut_off")), gain=0.5), Credit(attempt("a", None, ("syntax",)))]
    )
    assert writer.table("").rows == [["a", 2, 1, 2, 20, None, "2 syntax, 1 cut_off"]]


def test_a_gain_that_is_known_late_is_a_win_and_no_new_attempt():
    writer = pair("a")
    writer.credit([Credit(attempt("a"), cause="unscored")])
    writer.credit([Credit(attempt("a"), gain=0.5, late=True)])
    assert writer.table("").rows[0][:4] == ["a", 1, 1, 1]
