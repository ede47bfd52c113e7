"""Variation that any sequence allows, whatever it holds: lists, tuples and the characters of a string."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from random import Random
from typing import Any, TypeVar

from coevolve.mutators.inputs.value_pool import ValuePool

T = TypeVar("T")


def rearrange(items: Sequence[T], fresh: Callable[[], T], pool: ValuePool) -> list[T]:
    """The items with one structural change. `fresh` makes an item that could be among them."""
    rng, result = pool.rng, list(items)
    if not result:
        return [fresh() for _ in range(rng.choice((1, 1, 2, pool.length())))]
    start = rng.randrange(len(result))
    stop = rng.randint(start + 1, len(result))
    anywhere = rng.choice((0, len(result), rng.randint(0, len(result))))
    match rng.randrange(14):
        case 0 | 1:
            result.insert(anywhere, fresh())
        case 2:
            del result[rng.choice((0, -1, start))]
        case 3:
            result = rng.choice(([], result[start : start + 1], result[:2], result[start:stop], result[start:stop]))
        case 4:
            result.insert(rng.choice((start, anywhere)), result[start])
        case 5:
            result[anywhere:anywhere] = result[start:stop]
        case 6:
            other = rng.randrange(len(result))
            result[start], result[other] = result[other], result[start]
        case 7:
            result = _reorder(result, rng)
        case 8:
            result += result[:: -1 if rng.random() < 0.8 else 1][rng.randint(0, 1) :]
        case 9:
            result = [fresh() for _ in range(pool.length())]
        case 10:
            few = [rng.choice((fresh(), rng.choice(result))) for _ in range(rng.randint(1, 3))]
            result = [rng.choice(few) for _ in range(pool.length())]
        case 11:
            result += [fresh() for _ in range(pool.length())]
        case 12:
            result[start] = rng.choice(result)
        case _:
            result[rng.choice((0, -1, start))] = fresh()
    return result


def splice(first: Sequence[T], second: Sequence[T], rng: Random) -> list[T]:
    """The head of one and the tail of the other, or the two in turns."""
    if rng.random() < 0.2:
        return [item for pair in zip(first, second, strict=False) for item in pair]
    return [*first[: rng.randint(0, len(first))], *second[rng.randint(0, len(second)) :]]


def _reorder(items: list[Any], rng: Random) -> list[Any]:
    match rng.randrange(5):
        case 0:
            return items[::-1]
        case 1:
            turn = rng.randrange(len(items))
            return items[turn:] + items[:turn]
        case 2 | 3:
            with suppress(TypeError, ValueError):
                return sorted(items, reverse=rng.random() < 0.4)
    return rng.sample(items, len(items))
