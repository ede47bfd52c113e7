"""How far apart two programs of any language are."""

import re
from functools import lru_cache

from coevolve.core.candidate import Candidate

TOKEN = re.compile(r"[^\W\d]\w*|\d[\w.]*|\S")


def distance(first: Candidate, second: Candidate) -> float:
    """How many runs of three tokens only one of them has. Those that differ in more than a number count twice."""
    one, other = (_shingles(each.normalised or each.text) for each in (first, second))
    return sum(len(own ^ theirs) for own, theirs in zip(one, other, strict=True))


@lru_cache(maxsize=32)
def _shingles(text: str) -> list[frozenset[tuple[str, str, str]]]:
    tokens = TOKEN.findall(text)
    shapes = ["0" if token[0].isdigit() else token for token in tokens]
    return [frozenset(zip(each, each[1:], each[2:], strict=False)) for each in (tokens, shapes)]
