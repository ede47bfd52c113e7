"""Making a counter-example as small as it can be while it still fails."""

import math
from collections.abc import Awaitable, Callable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, TypeAlias

import numpy as np

from coevolve.mutators.inputs.literals import Args, literal, ordered, parts, size

FirstFailing: TypeAlias = Callable[[Sequence[Args]], Awaitable[int | None]]
"""The index of the first input that is valid and still fails, or None."""

BATCH = 48
ROUNDS = 24  # Each round is a few executions. Halving takes a list of 300 items down to three in about ten.


async def shrink(args: Args, first_failing: FirstFailing, *, rounds: int = ROUNDS) -> Args:
    """The simplest failing input found in at most `rounds` calls of `first_failing`."""
    tried = {literal(args)}
    for _ in range(rounds):
        batch = list(islice(_untried(args, tried), BATCH))
        if not batch:
            break
        found = await first_failing(batch)
        if found is not None:
            args = batch[found]
            tried.difference_update(map(literal, batch[found + 1 :]))
    return args


def complexity(args: Args) -> tuple[int, float, int]:
    """What shrinking lowers: the size, then the numbers' distance from 0, then the length when written."""
    numbers = [part for part in parts(args) if isinstance(part, int) or (type(part) is float and math.isfinite(part))]
    return size(args), sum(math.log2(1 + abs(number)) for number in numbers), len(literal(args))


def simpler(args: Args) -> Iterator[Args]:
    """Inputs of the same types that are one step simpler, the boldest steps first."""
    return chain(_each(args, _shorter), _together(args), _each(args, _plainer))


def _each(args: Args, step: Callable[[Any], Iterator[Any]]) -> Iterator[Args]:
    for at, value in enumerate(args):
        yield from ((*args[:at], smaller, *args[at + 1 :]) for smaller in _within(value, step))


def _untried(args: Args, tried: set[str]) -> Iterator[Args]:
    for candidate in simpler(args):
        if (text := literal(candidate)) not in tried:
            tried.add(text)
            yield candidate


def _within(value: Any, step: Callable[[Any], Iterator[Any]]) -> Iterator[Any]:
    """The value with the step taken on itself, then on each thing inside it."""
    if isinstance(value, np.ndarray):
        yield from _arrays(value, _within(value.tolist(), step))
        return
    yield from step(value)
    if isinstance(value, dict):
        for key, item in value.items():
            yield from ({**value, key: smaller} for smaller in _within(item, step))
            for smaller in _within(key, step):
                if smaller not in value:
                    yield {smaller if other == key else other: held for other, held in value.items()}
    elif isinstance(value, list | tuple | set | frozenset):
        items = _items(value)
        for at, item in enumerate(items):
            yield from (type(value)([*items[:at], smaller, *items[at + 1 :]]) for smaller in _within(item, step))


def _arrays(array: Any, nested: Iterator[Any]) -> Iterator[Any]:
    for items in nested:
        try:
            smaller = np.array(items, dtype=array.dtype)
        except (ValueError, OverflowError):
            continue
        if smaller.ndim == array.ndim:
            yield smaller


def _items(value: Any) -> Any:
    if isinstance(value, dict):
        return list(value.items())
    return ordered(value) if isinstance(value, set | frozenset) else value


def _cuts(length: int) -> Iterator[tuple[int, int]]:
    width = length
    while width:
        yield from ((start, start + width) for start in range(0, length, width))
        width //= 2


def _shorter(value: Any) -> Iterator[Any]:
    if isinstance(value, str | bytes | bytearray | list | tuple | set | frozenset | dict):
        items = _items(value)
        yield from (type(value)(items[:start] + items[stop:]) for start, stop in _cuts(len(items)))


def _together(args: Args) -> Iterator[Args]:
    """Steps that keep a relation between parts: equal lengths, and the order and ties among integers."""
    lengths = [len(value) if isinstance(value, list | str) else 0 for value in args]
    for length in sorted({n for n in lengths if n and lengths.count(n) > 1}):
        for start, stop in _cuts(length):
            yield tuple(v[:start] + v[stop:] if n == length else v for v, n in zip(args, lengths, strict=True))
    integers = sorted({part for part in parts(args) if type(part) is int})
    if len(integers) > 1:
        weight = sum(map(abs, integers))
        ranks = ({number: rank + first for rank, number in enumerate(integers)} for first in (0, 1))
        shifts = ({n: n - integers[0] for n in integers}, {n: n // 2 for n in integers})
        yield from (_renumber(args, new) for new in chain(ranks, shifts) if sum(map(abs, new.values())) < weight)
    repeated = [part for part in parts(args) if type(part) is int]
    for number in integers:
        if repeated.count(number) > 1:
            yield from (_renumber(args, {number: smaller}) for smaller in islice(_plainer(number), 4))


def _renumber(value: Any, new: dict[int, int]) -> Any:
    if isinstance(value, list | tuple | set | frozenset):
        return type(value)(_renumber(item, new) for item in value)
    if isinstance(value, dict):
        return {_renumber(key, new): _renumber(item, new) for key, item in value.items()}
    return new.get(value, value) if type(value) is int else value


def _plainer(value: Any) -> Iterator[Any]:
    if value is True:
        yield False
    elif type(value) is int and value:
        sign, magnitude = (1 if value > 0 else -1), abs(value)
        halves = (magnitude - (magnitude >> shift) for shift in range(1, min(magnitude.bit_length(), 12)))
        nearer = (0, 1, 2, math.isqrt(magnitude), magnitude // 10, *halves, magnitude - 1)
        yield from (sign * number for number in dict.fromkeys(nearer) if number < magnitude)
        if value < 0:
            yield magnitude
    elif type(value) is float and value:
        plain = (0.0, 1.0, abs(value), float(f"{value:.1g}"), round(value, 0), round(value, 1), round(value, 3))
        rank = (len(repr(value)), abs(value))
        yield from (number for number in plain if not math.isfinite(value) or (len(repr(number)), abs(number)) < rank)
    elif isinstance(value, str):
        for character in dict.fromkeys(value):
            plainest = "0" if character.isdigit() else "A" if character.isupper() else "a"
            options = (plainest, chr(ord(plainest) + 1)) if character.isalnum() else ()
            yield from (value.replace(character, other) for other in options if other < character)
