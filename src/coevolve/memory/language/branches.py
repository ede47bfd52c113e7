"""A branch is one reading of an ambiguous word. Its weight mixes its own confidence with four kinds of support."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from coevolve.memory.stages import Settings

SIGNALS = ("recency", "memory", "belief", "commonsense")


class Branch(NamedTuple):
    """Each kind of support is in log-odds against the rival branches, and 0 where there is nothing to go by."""

    reading: str
    confidence: float
    recency: float = 0.0
    memory: float = 0.0
    belief: float = 0.0
    commonsense: float = 0.0


def weights(rivals: Sequence[Branch], settings: Settings) -> list[float]:
    """They sum to 1. Each kind of support divides its share among the rivals, starting from their own confidence: so
    where it has nothing to go by, it changes nothing."""
    own = _shares([branch.confidence for branch in rivals])
    mixed = [share * (1 - sum(settings[f"{signal}_weight"] for signal in SIGNALS)) for share in own]
    for signal in SIGNALS:
        odds = [getattr(branch, signal) for branch in rivals]
        votes = _shares([share * math.exp(each - max(odds)) for share, each in zip(own, odds, strict=True)])
        mixed = [so_far + settings[f"{signal}_weight"] * vote for so_far, vote in zip(mixed, votes, strict=True)]
    return mixed


def heaviest(rivals: Sequence[Branch], settings: Settings) -> tuple[str, float]:
    """The reading and its weight. The earlier wins a tie."""
    if len(rivals) == 1:
        return rivals[0].reading, 1.0
    weight, branch = max(zip(weights(rivals, settings), rivals, strict=True), key=lambda pair: pair[0])
    return branch.reading, weight


def _shares(values: Sequence[float]) -> list[float]:
    total = sum(values)
    return [value / total if total else 1 / len(values) for value in values]
