"""What kind of input this is, in words: "0:unsorted", "1.any:negative". Inputs with other words find other faults."""

import math
import re
from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations, pairwise
from typing import Any

import numpy as np

from coevolve.mutators.inputs.literals import Args, literal, ordered

LENGTHS = (1, 2, 3, 6, 12, 30, 100, 1000)
MAGNITUDES = (1e-4, 1, 2, 3, 10, 100, 2000, 2**31, 2**53, 1e100)
DEPTH = 3
SAMPLE = 24  # Items described of a long collection, half from each end.
_PATTERNS = {
    "double space": re.compile("  "),
    "padded number": re.compile(r"(?<![0-9])0[0-9]"),
    "several words": re.compile(r"\w\s+\w"),
}


def shapes(args: Args) -> set[str]:
    """The words for each argument, and for how pairs of arguments relate."""
    words = {f"{at}{word}" for at, value in enumerate(args) for word in shape(value)}
    for (i, first), (j, second) in combinations(enumerate(args[:6]), 2):
        words.update(f"{i}~{j}:{word}" for word in _relations(first, second))
    return words


def shape(value: Any, depth: int = DEPTH) -> frozenset[str]:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, str):
        return _text(value)
    if isinstance(value, int | float):
        return _number(value)
    words = {f":{type(value).__name__}"}
    if isinstance(value, dict):
        words.update(f".keys{word}" for word in _items(list(value), depth))
        words.update(f".values{word}" for word in _items(list(value.values()), depth))
    elif isinstance(value, set | frozenset):
        words.update(_items(ordered(value), depth))
    elif isinstance(value, list | tuple | bytes | bytearray):
        words.update(_items(list(value), depth))
    return frozenset(words)


def kind_of_answer(value: Any, args: Args) -> str:
    """One of a few classes. A kind of input is worth trying once for each class of answer that it can have."""
    if value is None or isinstance(value, bool):
        return str(value)
    if isinstance(value, int | float):
        return "zero" if value == 0 else "negative" if value < 0 else "some"
    if isinstance(value, str | bytes | list | tuple | set | dict):
        return "empty" if not value else "unchanged" if any(_equal(value, given) for given in args) else "some"
    return "some"


@lru_cache(maxsize=4096, typed=True)
def _number(value: int | float) -> frozenset[str]:
    if isinstance(value, bool):
        return frozenset({":bool", f":{value}"})
    words = [type(value).__name__, "zero" if value == 0 else "negative" if value < 0 else "positive"]
    if value:
        words.append(f"magnitude {bisect_right(MAGNITUDES, abs(value))}")
    if isinstance(value, int):
        words.append("odd" if value % 2 else "even")
        if value > 3 and math.isqrt(value) ** 2 == value:
            words.append("square")
    else:
        fraction = abs(value) % 1 if math.isfinite(value) else None
        words.append("whole" if fraction == 0 else "half" if fraction == 0.5 else "fraction")
        words.append(f"{words[1]} {words[-1]}")
    return frozenset(f":{word}" for word in words)


@lru_cache(maxsize=4096)
def _text(text: str) -> frozenset[str]:
    classes = {_class(character) for character in set(text)}
    words = {":str", *_order(text), *(f":has {name}" for name in classes)}
    words.update(f":{name}" for name, pattern in _PATTERNS.items() if pattern.search(text))
    if text:
        words.update((f":starts {_class(text[0])}", f":ends {_class(text[-1])}"))
    if {"lower", "upper"} <= classes:
        words.add(":mixed case")
    return frozenset(words)


def _class(character: str) -> str:
    if not character.isascii():
        return "beyond ascii"
    if character.isalnum():
        return "digit" if character.isdigit() else "upper" if character.isupper() else "lower"
    return "space" if character == " " else "other space" if character.isspace() else "punctuation"


def _items(items: list[Any], depth: int) -> set[str]:
    words = _order(items)
    if items and depth:
        sample = items if len(items) <= SAMPLE else items[: SAMPLE // 2] + items[-SAMPLE // 2 :]
        each = [shape(item, depth - 1) for item in sample]
        words.update(f".any{word}" for word in frozenset.union(*each))
        if len(items) > 1:
            words.update(f".all{word}" for word in frozenset.intersection(*each) if "magnitude" not in word)
        if len(set(map(type, items))) > 1:
            words.add(":mixed types")
    return words


def _order(items: Sequence[Any]) -> set[str]:
    words = {f"length {bisect_right(LENGTHS, len(items))}"}
    if len(items) > 1:
        words.add("odd length" if len(items) % 2 else "even length")
        texts = items if isinstance(items, str) else [x if type(x) in (int, str) else literal(x) for x in items]
        distinct = len(set(texts))
        words.add("all equal" if distinct == 1 else "distinct" if distinct == len(items) else "repeats")
        if distinct > 1:
            words.update(_trend(items))
            if any(a == b for a, b in pairwise(texts)):
                words.add("equal neighbours")
            if texts[0] == texts[-1]:
                words.add("palindrome" if texts == texts[::-1] else "equal ends")
    return {f":{word}" for word in words}


def _trend(items: Sequence[Any]) -> list[str]:
    try:
        rising, falling = all(a <= b for a, b in pairwise(items)), all(a >= b for a, b in pairwise(items))
        if rising or falling or isinstance(items, str):
            return ["rising" if rising else "falling" if falling else "unsorted"]
        ends = {"first": items[0], "last": items[-1]}
        extremes = {"least": min(items), "greatest": max(items)}
        found = [f"{name} {end}" for name, extreme in extremes.items() for end, item in ends.items() if item == extreme]
        return ["unsorted", *found, *(f"{name} tied" for name, extreme in extremes.items() if items.count(extreme) > 1)]
    except (TypeError, ValueError):
        return []


def _relations(first: Any, second: Any) -> list[str]:
    numbers = [isinstance(value, int | float) for value in (first, second)]
    sized = [isinstance(value, str | list | tuple) for value in (first, second)]
    if all(numbers):
        divides = type(first) is type(second) is int and first and second and not (first % second and second % first)
        return [_compare(first, second), *(["divides"] if divides else [])]
    if all(sized):
        shared = sum(any(_equal(a, b) for b in second[:SAMPLE]) for a in first[:SAMPLE])
        overlap = "disjoint" if not shared else "contained" if shared == len(first[:SAMPLE]) else "overlapping"
        return ["same"] if _equal(first, second) else [f"length {_compare(len(first), len(second))}", overlap]
    if any(sized):
        items, other = (first, second) if sized[0] else (second, first)
        member = ["member"] if any(_equal(item, other) for item in items) else []
        return member + ([f"length {_compare(len(items), other)}"] if type(other) is int else [])
    return []


def _compare(first: float, second: float) -> str:
    return "less" if first < second else "greater" if first > second else "equal"


def _equal(first: Any, second: Any) -> bool:
    try:
        return bool(first == second)
    except (ValueError, ArithmeticError):
        return False
