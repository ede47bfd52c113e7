"""Bayesian optimisation: the configurations with the highest expected improvement under a Gaussian process."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random

import numpy as np

from coevolve.core.identity import Json
from coevolve.core.space import Space, Values
from coevolve.search.blas import one_blas_thread
from coevolve.search.gaussian_process import GaussianProcess
from coevolve.search.intervals import Array

# Expected improvement is maximised by random steps from the best points so far: so many in each of so many rounds.
POINTS, ROUNDS, LEADERS = 150, 4, 5
SHORTEST_STEP, LONGEST_STEP = 0.003, 0.4
# A number with at most this many values is kept to them while the search goes on, and not only at its end.
COARSE = 100
# Far from all that was measured, the model expects a score at this quantile of those seen.
POOR = 0.2


@dataclass(frozen=True, slots=True)
class Measurement:
    """A configuration's score, which is None for a failure, and the standard `error` of that score."""

    values: Values
    score: float | None
    error: float = 0.0


class Encoding:
    """Configurations as rows: a number by its place on its scale, and a choice by its index."""

    def __init__(self, space: Space, start: Values) -> None:
        self._space, self._start = space, start
        self._parameters = {name: space.parameters[name] for name in space.free}
        self.nominal = np.array([not each.numeric for each in self._parameters.values()])
        self._counts = np.array([len(each.choices) or 1 for each in self._parameters.values()])
        self._grids = {
            column: np.array([each.to_unit(each.low + step * each.stride) for step in range(each.steps + 1)])
            for column, each in enumerate(self._parameters.values())
            if each.numeric and each.size <= COARSE
        }

    def row(self, values: Values) -> list[float]:
        return [
            each.to_unit(values[name]) if each.numeric else each.index(values[name]) or 0
            for name, each in self._parameters.items()
        ]

    def values(self, row: Array, allowed: Values) -> dict[str, Json]:
        """Drawn back towards the `allowed` configuration, where the row breaks a constraint."""
        free = {
            name: each.from_unit(float(unit)) if each.numeric else each.choices[int(unit)]
            for (name, each), unit in zip(self._parameters.items(), row, strict=True)
        }
        return self._space.repaired({**self._start, **free}, allowed)

    def steps_from(self, rows: Array, rng: np.random.Generator) -> Array:
        """Each row with a few of its columns moved, by a step of any size between the shortest and the longest."""
        sizes = np.exp(rng.uniform(math.log(SHORTEST_STEP), math.log(LONGEST_STEP), (len(rows), 1)))
        numbers = np.clip(rows + sizes * rng.normal(size=rows.shape), 0, 1)
        moved = np.where(self.nominal, rng.integers(self._counts, size=rows.shape), numbers)
        chances = rng.random(rows.shape) * np.where(self.nominal, 2, 1)
        chosen = chances <= np.maximum(rng.random((len(rows), 1)), chances.min(axis=1, keepdims=True))
        return self._on_grids(np.where(chosen, moved, rows))

    def anywhere(self, count: int, rng: np.random.Generator) -> Array:
        units = rng.random((count, len(self.nominal)))
        return self._on_grids(np.where(self.nominal, np.floor(units * self._counts), units))

    def _on_grids(self, rows: Array) -> Array:
        for column, grid in self._grids.items():
            rows[:, column] = grid[np.abs(rows[:, column, None] - grid).argmin(axis=1)]
        return rows


def promising(
    encoding: Encoding, measured: Sequence[Measurement], is_new: Callable[[Values], bool], rng: Random
) -> Iterator[dict[str, Json]]:
    """New configurations, until none is found. Each takes those before it to have scored as predicted (the kriging
    believer), so that a batch spreads out."""
    values, errors = _warped(measured)
    points = np.array([encoding.row(each.values) for each in measured], dtype=float)
    with one_blas_thread():
        model = GaussianProcess.fitted(points, encoding.nominal, values, errors)
    generator, best = np.random.default_rng(rng.getrandbits(64)), measured[int(values.argmax())].values
    while True:
        options = (encoding.values(row, best) for row in _by_expected_improvement(model, encoding, generator))
        if (found := next(filter(is_new, options), None)) is None:
            return
        yield found
        point = np.array([encoding.row(found)], dtype=float)
        model = replace(
            model,
            points=np.vstack([model.points, point]),
            values=np.append(model.values, model.predict(point)[0]),
            errors=np.append(model.errors, 0.0),
        )


def _warped(measured: Sequence[Measurement]) -> tuple[Array, Array]:
    """Scores and their variances for the model. The logarithm keeps a few terrible scores from flattening the rest, a
    failure counts as the worst, and 0 is a poor score, so that the unknown is not taken to be good."""
    scores = np.array([np.nan if each.score is None else each.score for each in measured])
    if np.isnan(scores).all():
        return np.zeros(len(scores)), np.zeros(len(scores))
    regrets = np.nanmax(scores) - scores
    regrets[np.isnan(scores)] = np.nanmax(regrets) or 1.0
    knee = float(np.median(regrets)) or float(regrets.max()) or 1.0
    values = -np.log1p(regrets / knee)
    errors = np.array([each.error for each in measured]) / (knee + regrets)
    scale = float(values.std()) or 1.0
    return (values - np.quantile(values, POOR)) / scale, (errors / scale) ** 2


@one_blas_thread()
def _by_expected_improvement(model: GaussianProcess, encoding: Encoding, rng: np.random.Generator) -> Array:
    """Rows, the most promising first."""
    believed = model.predict(model.points)[0]
    leaders = model.points[np.argsort(-believed, kind="stable")[:LEADERS]]
    rows, hopes = np.empty((0, model.points.shape[1])), np.empty(0)
    for number in range(ROUNDS):
        new = encoding.steps_from(leaders[rng.integers(len(leaders), size=POINTS)], rng)
        if number == 0:
            new = np.vstack([new, encoding.anywhere(POINTS, rng)])
        mean, deviation = model.predict(new)
        rows, hopes = np.vstack([rows, new]), np.append(hopes, _expected_improvement(mean - believed.max(), deviation))
        order = np.argsort(-hopes, kind="stable")
        leaders = rows[order[:LEADERS]]
    return rows[order]


def _expected_improvement(lead: Array, deviation: Array) -> Array:
    z = lead / deviation
    below = np.array([math.erfc(-each / math.sqrt(2)) / 2 for each in z.tolist()])
    improvement: Array = deviation * (z * below + np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi))
    return improvement
