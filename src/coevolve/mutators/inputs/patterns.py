"""Random strings that a regular expression matches, or nearly: look-arounds and anchors are not honoured."""

import re
import string
import warnings
from functools import lru_cache
from random import Random
from re import _parser  # type: ignore[attr-defined]
from typing import Any

LONGEST = 400
_CATEGORIES = {
    "CATEGORY_DIGIT": string.digits * 3 + "٣５",
    "CATEGORY_SPACE": "    \t\n\r\x0b\xa0",
    "CATEGORY_WORD": string.ascii_letters + string.digits + "___é中",
}
_ANY = string.ascii_lowercase + string.digits + string.punctuation + "AZ   é"


def is_pattern(text: str, flags: int = 0) -> bool:
    """Whether it parses, and has some syntax of a regular expression."""
    return bool(re.search(r"\\[dwsDWS.]|\[.+\]|\(\?|\w\|\w|[.)][*+?]", text)) and _parsed(text, flags) is not None


def sample(pattern: str, rng: Random, flags: int = 0) -> str:
    return _written(_parsed(pattern, flags) or (), rng, {})


@lru_cache(maxsize=256)
def _parsed(pattern: str, flags: int) -> Any:
    is_laid_out = "\n " in pattern
    try:
        with warnings.catch_warnings(action="ignore"):
            return _parser.parse(pattern, (flags & re.VERBOSE) | (re.VERBOSE if is_laid_out and not flags else 0))
    except (re.error, RecursionError, OverflowError, ValueError):
        return None


def _written(items: Any, rng: Random, groups: dict[int, str]) -> str:
    return "".join([_item(operation.name, argument, rng, groups) for operation, argument in items])[:LONGEST]


def _item(operation: str, argument: Any, rng: Random, groups: dict[int, str]) -> str:
    match operation:
        case "LITERAL":
            return chr(argument)
        case "ANY" | "NOT_LITERAL":
            return rng.choice(_ANY)
        case "IN":
            return _member(argument, rng)
        case "BRANCH":
            return _written(rng.choice(argument[1]), rng, groups)
        case "SUBPATTERN":
            groups[argument[0]] = text = _written(argument[3], rng, groups)
            return text
        case "ATOMIC_GROUP":
            return _written(argument, rng, groups)
        case "GROUPREF":
            return groups.get(argument, "")
        case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
            least, most, inner = argument
            at_limit = most < LONGEST and rng.random() < 0.15
            count = most if at_limit else min(most, least + rng.choice((0, 0, 1, 1, 2, 3)), LONGEST)
            return "".join([_written(inner, rng, groups) for _ in range(count)])
    return ""


def _member(choices: Any, rng: Random) -> str:
    operation, argument = rng.choice(choices)
    if choices[0][0].name == "NEGATE":
        return rng.choice(_ANY)
    if operation.name == "RANGE":
        code = rng.choice((*argument, rng.randint(*argument), rng.randint(*argument)))
        return chr(code) if not 0xD800 <= code < 0xE000 else "a"
    return chr(argument) if operation.name == "LITERAL" else rng.choice(_CATEGORIES.get(argument.name, _ANY))
