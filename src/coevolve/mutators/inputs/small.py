"""Small inputs drawn afresh, with all arguments at once.

A fault that needs several things to coincide, such as a doubled separator in a text of exactly the limit's length, is
many mutations away from any parent. Among a few characters and a few small numbers, such coincidences are common.
"""

from collections import deque
from collections.abc import Sized
from random import Random
from typing import Any

from coevolve.mutators.inputs.literals import Args, ordered, parts
from coevolve.mutators.inputs.value_pool import ValuePool

LONGEST = 8
TIED_SHARE = 0.4
TOKEN = 2  # A string of up to this many characters may be a separator or a mode, which `valid` is apt to insist on.
KEPT_SHARE, TOKEN_KEPT_SHARE = 0.1, 0.8


def draw_small(args: Args, pool: ValuePool) -> Args:
    """An input with the types of this one. Its strings share a few characters, separators among them."""
    rng = pool.rng
    texts = [part for part in parts(args) if isinstance(part, str) and part]
    tokens = [text for text in args if isinstance(text, str) and 0 < len(text) <= TOKEN]
    marks = [text for text in pool.constants.strings if len(text) <= TOKEN] or [" "]
    alphabet = [rng.choice(rng.choice(texts or ["ab"])) for _ in range(rng.randint(1, 2))]
    alphabet += tokens or rng.choices(marks, k=rng.randint(1, 2))
    drawn = tuple(value if _is_kept(value, args, rng) else _small(value, alphabet, pool) for value in args)
    return tie_to_length(drawn, rng) if rng.random() < TIED_SHARE else drawn


def tie_to_length(args: Args, rng: Random) -> Args:
    """The input with an integer argument set to the length of another argument, or one off: limits turn there."""
    lengths = [len(value) for value in args if isinstance(value, Sized) and getattr(value, "shape", None) != ()]
    integers = [at for at, value in enumerate(args) if type(value) is int]
    if not lengths or not integers:
        return args
    at = rng.choice(integers)
    length = rng.choice((max(lengths), rng.choice(lengths)))
    return *args[:at], length + rng.choice((0, 0, 0, -1, 1)), *args[at + 1 :]


def _is_kept(value: Any, args: Args, rng: Random) -> bool:
    is_token = isinstance(value, str) and len(value) <= TOKEN
    return len(args) > 1 and rng.random() < (TOKEN_KEPT_SHARE if is_token else KEPT_SHARE)


def _small(value: Any, alphabet: list[str], pool: ValuePool, longest: int = LONGEST) -> Any:
    rng = pool.rng

    def inner(item: Any) -> Any:
        return _small(item, alphabet, pool, max(2, longest // 2))

    def some(items: list[Any]) -> list[Any]:
        return rng.choices(items, k=max(rng.randint(0, longest), rng.randint(0, longest // 2))) if items else []

    match value:
        case bool():
            return rng.random() < 0.5
        case int():
            return rng.randint(-2 if value < 0 or rng.random() < 0.2 else 0, longest)
        case float():
            return rng.randint(-4 if value < 0 or rng.random() < 0.2 else 0, longest) / 2
        case str():
            return "".join(some(alphabet))
        case bytes() | bytearray():
            return type(value)(some(list(value[:2] + value[-1:])))
        case tuple() if pool.records:
            return tuple(map(inner, value))
        case list() | tuple() | deque():
            return type(value)(map(inner, some(list(value))))
        case set() | frozenset():
            return type(value)(map(inner, some(ordered(value))))
        case dict():
            return {inner(key): inner(item) for key, item in some(list(value.items()))}
    return value
