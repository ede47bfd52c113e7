"""Mutation and crossover of whole inputs. No input is ever changed in place."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from itertools import accumulate, islice
from random import Random
from typing import Any

import numpy as np

from coevolve.mutators.inputs.constants import Constants
from coevolve.mutators.inputs.literals import Args, literal, ordered, parts, size
from coevolve.mutators.inputs.numbers import vary_number
from coevolve.mutators.inputs.sequences import rearrange, splice
from coevolve.mutators.inputs.small import draw_small, tie_to_length
from coevolve.mutators.inputs.strings import vary_text
from coevolve.mutators.inputs.value_pool import SizeBounds, ValuePool

FOREIGN: tuple[Any, ...] = (True, False, None, 0, -1, 2.5, 1.0, "", "a", "1", [], [1], (), {})
CROSSOVER_SHARE = 0.15
FOREIGN_SHARE = 0.06
AFRESH_SHARE = 0.06  # For each argument up to four: the more there are, the less often mutation makes them coincide.
TIED_SHARE = 0.1
SMALL = 20
TRIES = 4  # For each input wanted: a domain as small as two booleans must not be searched for ever.
DEFAULT_REACH = SizeBounds()


def variants(
    parents: Sequence[Args], constants: Constants, rng: Random, count: int, *, reach: SizeBounds = DEFAULT_REACH
) -> list[Args]:
    """Up to `count` distinct inputs, none of them a parent. They have yet to pass the anchor's `valid`."""
    parents = [parent for parent in parents if parent]
    if not parents:
        return []
    pool = ValuePool.of(parents, constants, rng, reach)
    known = {literal(parent) for parent in parents}
    sizes = [size(parent) for parent in parents]
    # A small input is quicker to vary, to run and to read, and any fault has a small witness near one.
    weights = list(accumulate(1 / (SMALL + each) for each in sizes))
    made: list[Args] = []
    for _ in range(count * TRIES):
        if len(made) == count:
            break
        [at] = rng.choices(range(len(parents)), cum_weights=weights)
        child = parents[at]
        if reach.afresh and rng.random() < AFRESH_SHARE * min(len(child), 4):
            child = draw_small(child, pool)
        else:
            if rng.random() < CROSSOVER_SHARE:
                child = cross(child, rng.choice(parents), rng)
            for _ in range(rng.choice((1, 1, 1, 1, 2, 2, 3, 4))):
                changed = mutate(child, pool)
                child = changed if size(changed) <= max(reach.size, sizes[at]) else child
            if rng.random() < TIED_SHARE:
                child = tie_to_length(child, rng)
        if (text := literal(child)) not in known:
            known.add(text)
            made.append(child)
    return made


def mutate(args: Args, pool: ValuePool) -> Args:
    """The input with one argument changed, or with all those of one type changed alike."""
    rng = pool.rng
    nearby = [part for part in islice(parts(args), 30) if isinstance(part, int | float | str)]
    pool = replace(pool, nearby=nearby)
    at = rng.randrange(len(args))
    twins = [index for index, other in enumerate(args) if type(other) is type(args[at])]
    result = list(args)
    roll = rng.random() if len(twins) > 1 else 1.0
    if roll < 0.08:
        result[at] = args[rng.choice(twins)]
    elif roll < 0.12:
        other = rng.choice(twins)
        result[at], result[other] = args[other], args[at]
    elif roll < 0.3:
        # One stream for all keeps what ties the arguments together, such as equal lengths or shared items.
        seed = rng.getrandbits(64)
        for index in twins:
            result[index] = vary(args[index], replace(pool, rng=Random(seed)))
    else:
        result[at] = vary(args[at], pool)
    return tuple(result)


def cross(first: Args, second: Args, rng: Random) -> Args:
    """Each argument from either parent, or spliced from both."""
    if len(first) != len(second):
        return first
    return tuple(_cross(a, b, rng) for a, b in zip(first, second, strict=True))


def vary(value: Any, pool: ValuePool) -> Any:
    """A value near this one, and nearly always of its type."""
    if pool.reach.foreign and pool.rng.random() < FOREIGN_SHARE:
        return _foreign(value, pool.rng)
    match value:
        case np.ndarray() | np.generic():
            return _vary_array(value, pool)
        case bool():
            return not value
        case int() | float():
            return vary_number(value, pool)
        case complex():
            return complex(vary_number(value.real, pool), vary_number(value.imag, pool))
        case Fraction():
            above, below = (int(vary_number(part, pool)) for part in value.as_integer_ratio())
            return Fraction(above, below or 1)
        case Decimal():
            return Decimal(repr(vary_number(float(value) if value.is_finite() else 0.0, pool)))
        case str():
            return vary_text(value, pool)
        case bytes() | bytearray():
            return type(value)(vary_text(value.decode("latin-1"), pool).encode("latin-1", "replace"))
        case tuple() if value and pool.records:
            return _vary_some(value, pool)
        case list() | tuple() | deque():
            return type(value)(_vary_items(list(value), pool))
        case set() | frozenset():
            return type(value)(filter(_hashable, _vary_items(ordered(value), pool)))
        case dict():
            return _vary_mapping(value, pool)
    return pool.rng.choice(pool.nearby or [value])


def _cross(first: Any, second: Any, rng: Random) -> Any:
    if type(first) is type(second) and rng.random() < 0.6:
        if isinstance(first, str):
            return "".join(splice(first, second, rng))
        if isinstance(first, list):
            return splice(first, second, rng)
        if isinstance(first, dict):
            return dict(splice(list(first.items()), list(second.items()), rng))
    return rng.choice((first, second))


def _vary_some(items: Sequence[Any], pool: ValuePool) -> Any:
    at = pool.rng.randrange(len(items))
    return type(items)([*items[:at], vary(items[at], pool), *items[at + 1 :]])  # type: ignore[call-arg]


def _vary_items(items: Sequence[Any], pool: ValuePool) -> list[Any]:
    rng = pool.rng
    roll = rng.random() if items else 1.0
    if roll < 0.3:
        return list(_vary_some(items, pool))
    if roll < 0.38:
        return [vary(item, pool) if rng.random() < 0.6 else item for item in items]
    if roll < 0.48:
        seed = rng.getrandbits(64)
        return [vary(item, replace(pool, rng=Random(seed))) for item in items]
    kin = list(items) or list(pool.like(items)) or [0]
    # A new collection is as long as its items leave room for.
    room = max(4, pool.reach.size // size(kin[0]))
    pool = replace(pool, reach=replace(pool.reach, size=room))
    foreign = pool.reach.foreign and rng.random() < 0.2
    native = replace(pool, reach=replace(pool.reach, size=min(room, 16), foreign=foreign))
    if type(kin[0]) in (int, float) and rng.random() < 0.4:
        # Numbers from one narrow range collide, tie and cancel, which independent mutations seldom do.
        span = rng.choice((2, 5, 10, 100))
        low, kind = rng.choice((0, 1, -span)), type(kin[0])
        return rearrange(items, lambda: kind(rng.randint(2 * low, 2 * span) / 2), pool)
    return rearrange(items, lambda: vary(rng.choice(kin), native), pool)


def _vary_mapping(mapping: dict[Any, Any], pool: ValuePool) -> dict[Any, Any]:
    rng = pool.rng
    pairs = list(mapping.items())
    kin = pairs or list(pool.like(mapping).items()) or [("a", 0)]
    if pairs and rng.random() < 0.6:
        at = rng.randrange(len(pairs))
        key, item = pairs[at]
        pairs[at] = (vary(key, pool), item) if rng.random() < 0.35 else (key, vary(item, pool))
    else:
        pairs = rearrange(pairs, lambda: (vary(rng.choice(kin)[0], pool), rng.choice(kin)[1]), pool)
    return {key: item for key, item in pairs if _hashable(key)}


def _vary_array(array: Any, pool: ValuePool) -> Any:
    """An array keeps its element type and its number of dimensions."""
    native = replace(pool, reach=replace(pool.reach, foreign=False))
    try:
        with np.errstate(all="raise"):
            changed = np.array(vary(array.tolist(), native), dtype=array.dtype)
    except (ValueError, TypeError, ArithmeticError):
        return array
    if changed.ndim != array.ndim:
        return array
    return changed if isinstance(array, np.ndarray) else changed[()]


def _foreign(value: Any, rng: Random) -> Any:
    """The same meaning in another type, where there is one: that is what a loose test of type lets through."""
    if rng.random() < 0.6:
        if type(value) is int and abs(value) < 2**53:
            return rng.choice((float(value), value + 0.5, value + 0.5, bool(value), str(value)))
        if type(value) is float and math.isfinite(value):
            return int(value)
        if type(value) is list:
            return tuple(value)
    return rng.choice(FOREIGN)


def _hashable(value: Any) -> bool:
    try:
        hash(value)
    except TypeError:
        return False
    return True
