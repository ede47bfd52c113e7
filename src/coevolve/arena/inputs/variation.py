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

from coevolve.arena.inputs.constants import Constants
from coevolve.arena.inputs.literals import Args, literal, ordered, parts, size
from coevolve.arena.inputs.numbers import vary_number
from coevolve.arena.inputs.palette import Palette, Reach
from coevolve.arena.inputs.sequences import rearrange, splice
from coevolve.arena.inputs.small import draw_small, tie_to_length
from coevolve.arena.inputs.strings import vary_text

FOREIGN: tuple[Any, ...] = (True, False, None, 0, -1, 2.5, 1.0, "", "a", "1", [], [1], (), {})
CROSSOVER_SHARE = 0.15
FOREIGN_SHARE = 0.06
AFRESH_SHARE = 0.06  # For each argument up to four: the more there are, the less often mutation makes them coincide.
TIED_SHARE = 0.1
SMALL = 20
TRIES = 4  # For each input wanted: a domain as small as two booleans must not be searched for ever.
DEFAULT_REACH = Reach()


def variants(
    parents: Sequence[Args], constants: Constants, rng: Random, count: int, *, reach: Reach = DEFAULT_REACH
) -> list[Args]:
    """Up to `count` distinct inputs, none of them a parent. They have yet to pass the anchor's `valid`."""
    parents = [parent for parent in parents if parent]
    if not parents:
        return []
    palette = Palette.of(parents, constants, rng, reach)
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
            child = draw_small(child, palette)
        else:
            if rng.random() < CROSSOVER_SHARE:
                child = cross(child, rng.choice(parents), rng)
            for _ in range(rng.choice((1, 1, 1, 1, 2, 2, 3, 4))):
                changed = mutate(child, palette)
                child = changed if size(changed) <= max(reach.size, sizes[at]) else child
            if rng.random() < TIED_SHARE:
                child = tie_to_length(child, rng)
        if (text := literal(child)) not in known:
            known.add(text)
            made.append(child)
    return made


def mutate(args: Args, palette: Palette) -> Args:
    """The input with one argument changed, or with all those of one type changed alike."""
    rng = palette.rng
    nearby = [part for part in islice(parts(args), 30) if isinstance(part, int | float | str)]
    palette = replace(palette, nearby=nearby)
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
            result[index] = vary(args[index], replace(palette, rng=Random(seed)))
    else:
        result[at] = vary(args[at], palette)
    return tuple(result)


def cross(first: Args, second: Args, rng: Random) -> Args:
    """Each argument from either parent, or spliced from both."""
    if len(first) != len(second):
        return first
    return tuple(_cross(a, b, rng) for a, b in zip(first, second, strict=True))


def vary(value: Any, palette: Palette) -> Any:
    """A value near this one, and nearly always of its type."""
    if palette.reach.foreign and palette.rng.random() < FOREIGN_SHARE:
        return _foreign(value, palette.rng)
    match value:
        case np.ndarray() | np.generic():
            return _vary_array(value, palette)
        case bool():
            return not value
        case int() | float():
            return vary_number(value, palette)
        case complex():
            return complex(vary_number(value.real, palette), vary_number(value.imag, palette))
        case Fraction():
            above, below = (int(vary_number(part, palette)) for part in value.as_integer_ratio())
            return Fraction(above, below or 1)
        case Decimal():
            return Decimal(repr(vary_number(float(value) if value.is_finite() else 0.0, palette)))
        case str():
            return vary_text(value, palette)
        case bytes() | bytearray():
            return type(value)(vary_text(value.decode("latin-1"), palette).encode("latin-1", "replace"))
        case tuple() if value and palette.records:
            return _vary_some(value, palette)
        case list() | tuple() | deque():
            return type(value)(_vary_items(list(value), palette))
        case set() | frozenset():
            return type(value)(filter(_hashable, _vary_items(ordered(value), palette)))
        case dict():
            return _vary_mapping(value, palette)
    return palette.rng.choice(palette.nearby or [value])


def _cross(first: Any, second: Any, rng: Random) -> Any:
    if type(first) is type(second) and rng.random() < 0.6:
        if isinstance(first, str):
            return "".join(splice(first, second, rng))
        if isinstance(first, list):
            return splice(first, second, rng)
        if isinstance(first, dict):
            return dict(splice(list(first.items()), list(second.items()), rng))
    return rng.choice((first, second))


def _vary_some(items: Sequence[Any], palette: Palette) -> Any:
    at = palette.rng.randrange(len(items))
    return type(items)([*items[:at], vary(items[at], palette), *items[at + 1 :]])  # type: ignore[call-arg]


def _vary_items(items: Sequence[Any], palette: Palette) -> list[Any]:
    rng = palette.rng
    roll = rng.random() if items else 1.0
    if roll < 0.3:
        return list(_vary_some(items, palette))
    if roll < 0.38:
        return [vary(item, palette) if rng.random() < 0.6 else item for item in items]
    if roll < 0.48:
        seed = rng.getrandbits(64)
        return [vary(item, replace(palette, rng=Random(seed))) for item in items]
    kin = list(items) or list(palette.like(items)) or [0]
    # A new collection is as long as its items leave room for.
    room = max(4, palette.reach.size // size(kin[0]))
    palette = replace(palette, reach=replace(palette.reach, size=room))
    foreign = palette.reach.foreign and rng.random() < 0.2
    native = replace(palette, reach=replace(palette.reach, size=min(room, 16), foreign=foreign))
    if type(kin[0]) in (int, float) and rng.random() < 0.4:
        # Numbers from one narrow range collide, tie and cancel, which independent mutations seldom do.
        span = rng.choice((2, 5, 10, 100))
        low, kind = rng.choice((0, 1, -span)), type(kin[0])
        return rearrange(items, lambda: kind(rng.randint(2 * low, 2 * span) / 2), palette)
    return rearrange(items, lambda: vary(rng.choice(kin), native), palette)


def _vary_mapping(mapping: dict[Any, Any], palette: Palette) -> dict[Any, Any]:
    rng = palette.rng
    pairs = list(mapping.items())
    kin = pairs or list(palette.like(mapping).items()) or [("a", 0)]
    if pairs and rng.random() < 0.6:
        at = rng.randrange(len(pairs))
        key, item = pairs[at]
        pairs[at] = (vary(key, palette), item) if rng.random() < 0.35 else (key, vary(item, palette))
    else:
        pairs = rearrange(pairs, lambda: (vary(rng.choice(kin)[0], palette), rng.choice(kin)[1]), palette)
    return {key: item for key, item in pairs if _hashable(key)}


def _vary_array(array: Any, palette: Palette) -> Any:
    """An array keeps its element type and its number of dimensions."""
    native = replace(palette, reach=replace(palette.reach, foreign=False))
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
