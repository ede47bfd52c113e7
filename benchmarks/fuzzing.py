"""Inputs that owe nothing to the product's own mutation: a plain fuzzer, and Hypothesis."""

import string
from collections.abc import Iterator, Sequence
from random import Random
from typing import Any

import hypothesis
from hypothesis import strategies as st


def fuzzed(seeds: Sequence[tuple[Any, ...]], rng: Random) -> Iterator[tuple[Any, ...]]:
    """Endless argument lists, each a few random changes away from a seed."""
    while True:
        args = list(rng.choice(seeds))
        for _ in range(rng.choice((1, 1, 2, 3, 6))):
            at = rng.randrange(len(args))
            args[at] = _changed(args[at], rng.choice(seeds)[at], rng)
        yield tuple(args)


def _changed(value: Any, other: Any, rng: Random) -> Any:
    """`other` is a value that stands in the same place of another seed."""
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return rng.choice((value + rng.randint(-2, 2), -value, value // 2, rng.randint(-3, 12), rng.randint(-200, 200)))
    if isinstance(value, float):
        return rng.choice((value + rng.uniform(-1, 1), -value, value / 2, float(rng.randint(-5, 5)), round(value, 1)))
    if isinstance(value, str):
        spare = [*(other if isinstance(other, str) else ""), rng.choice(string.printable[:95]), *value.swapcase()[:2]]
        return "".join(_rearranged(list(value), spare, rng))
    if isinstance(value, list | tuple):
        items, spare = list(value), [*value, *(other if isinstance(other, list | tuple) else ())]
        if items and rng.random() < 0.5:
            at = rng.randrange(len(items))
            items[at] = _changed(items[at], rng.choice(spare), rng)
            return type(value)(items)
        return type(value)(_rearranged(items, spare, rng))
    if isinstance(value, dict):
        spare = [*value.items(), *(other.items() if isinstance(other, dict) else ())]
        return dict(_rearranged(list(value.items()), spare, rng))
    return other


def _rearranged(items: list[Any], spare: list[Any], rng: Random) -> list[Any]:
    low, high = sorted(rng.randint(0, len(items)) for _ in range(2))
    new = [rng.choice(spare)] if spare else []
    return rng.choice(
        (
            items[:low] + new + items[low:],
            items[:low] + new + items[low + 1 :],
            items[:low] + items[high:],
            items[low : low + rng.randint(0, 4)],
            items[:high] + items[low:],
            rng.sample(items, len(items)),
        )
    )


def from_hypothesis(seeds: Sequence[tuple[Any, ...]], count: int, seed: int) -> list[tuple[Any, ...]]:
    """Up to `count` argument lists of the seeds' types."""
    drawn = []

    @hypothesis.seed(seed)
    @hypothesis.settings(max_examples=count, database=None, deadline=None, suppress_health_check=hypothesis.HealthCheck)
    @hypothesis.given(st.tuples(*map(_strategy, zip(*seeds, strict=False))))
    def draw(args: tuple[Any, ...]) -> None:
        drawn.append(args)

    draw()
    return drawn


def _strategy(values: Sequence[Any]) -> st.SearchStrategy[Any]:
    """What a tester would write for these values: their alphabet too, and numbers that a reference can work through."""
    options = []
    for kind in dict.fromkeys(map(type, values)):
        own = [value for value in values if type(value) is kind]
        if kind is int:
            bound = max(1000, *(2 * abs(value) for value in own))
            options += [st.integers(-20, 20), st.integers(-bound, bound)]
        elif kind is float:
            options.append(st.floats(-1e6, 1e6))
        elif kind is str:
            options += [st.text(string.printable), st.text("".join(sorted(set("".join(own)))))]
        elif kind in (list, tuple):
            options.append(st.lists(_strategy([item for value in own for item in value]), max_size=20).map(kind))
        elif kind is dict:
            keys, items = [key for value in own for key in value], [item for value in own for item in value.values()]
            options.append(st.dictionaries(_strategy(keys), _strategy(items), max_size=10))
        else:
            options.append(st.booleans() if kind is bool else st.sampled_from(own))
    return st.one_of(options) if options else st.integers(-20, 20)
