"""Tuning problems that are cheap to evaluate. They need only numpy, so that peers can load them too."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, Protocol

from benchmarks.landscapes.retrieval import Retrieval
from benchmarks.landscapes.synthetic import Categorical, Noisy

NAMES = ("retrieval", "noisy", "categorical")


class Landscape(Protocol):
    """`parameters` are written as in a task file. The training cases are numbered from 0 to below `cases`."""

    parameters: Mapping[str, Mapping[str, Any]]
    cases: int

    def score(self, values: Mapping[str, Any], case: int) -> float:
        """One evaluation, on a training case."""

    def held_out(self, values: Mapping[str, Any]) -> float:
        """The mean score on cases that no search sees."""


@cache
def landscape(name: str, data: Path, seed: int) -> Landscape:
    return Retrieval(data, seed) if name == "retrieval" else {"noisy": Noisy, "categorical": Categorical}[name](seed)


def midpoint(problem: Landscape) -> dict[str, Any]:
    """The middle of each range, and the first of each list of choices."""
    return {
        name: each["choices"][0] if each["type"] == "choice" else (each["min"] + each["max"]) / 2
        for name, each in problem.parameters.items()
    }
