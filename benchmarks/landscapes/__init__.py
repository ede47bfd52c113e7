"""Tuning problems that are cheap to evaluate. They need only numpy, so that peers can load them too."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

from benchmarks.landscapes.retrieval import Retrieval
from benchmarks.landscapes.synthetic import Categorical, Noisy
from benchmarks.landscapes.xquad import Xquad

NAMES = ("retrieval", "noisy", "categorical", "xquad")


class Landscape(Protocol):
    """`parameters` are written as in a task file. The training cases are numbered from 0 to below `cases`."""

    parameters: Mapping[str, Mapping[str, Any]]
    cases: int

    def score(self, values: Mapping[str, Any], case: int) -> float:
        """One evaluation, on a training case."""

    def held_out(self, values: Mapping[str, Any]) -> float:
        """The mean score on cases that no search sees."""


def landscape(name: str, data: Path, seed: int) -> Landscape:
    real, made_up = {"retrieval": Retrieval, "xquad": Xquad}, {"noisy": Noisy, "categorical": Categorical}
    return real[name](data, seed) if name in real else made_up[name](seed)


def midpoint(problem: Landscape) -> dict[str, Any]:
    """The middle of each range, and the first of each list of choices."""
    return {name: _middle(each) for name, each in problem.parameters.items()}


def _middle(parameter: Mapping[str, Any]) -> Any:
    if parameter["type"] == "choice":
        return parameter["choices"][0]
    middle = (parameter["min"] + parameter["max"]) / 2
    return round(middle) if parameter["type"] == "int" else middle
