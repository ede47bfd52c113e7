"""A surrogate of a score: Bayesian regression on main effects and pairwise interactions, chosen by evidence."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coevolve.core.identity import Json
from coevolve.search.intervals import Array

Levels = NDArray[np.intp]

# What a term must add to the log evidence. There are many pairs, and many places for a step, so one fits by chance more
# often.
MAIN_COST, COSTS = 2.0, {"pair": 4.0, "surface": 4.0, "step": 6.0}
# The prior variances of a coefficient that are tried, as multiples of the noise's.
PRIOR_VARIANCES = 10.0 ** np.arange(-1.0, 5.5, 0.5)
# A fit is never taken to leave less than this share of the variance, so that no term is spent on a rounding.
NOISE_FLOOR = 2e-4
COSINES, SURFACE_COSINES, SWEEP = 8, 4, 9
MOST_CHOICES_IN_A_PAIR, ALL_PAIRS_UP_TO, MOST_TERMS = 5, 8, 16


class Term(NamedTuple):
    """One basis of one parameter, or the product of two parameters' bases."""

    names: tuple[str, ...]
    basis: str


@dataclass(frozen=True)
class Factor:
    """A parameter's distinct values are its levels. `levels` has each configuration's, `bases` have a row for each
    level, and `sweep` are levels from one end of its range to the other."""

    levels: Levels
    bases: dict[str, Array]
    sweep: Levels

    @classmethod
    def of(cls, values: Sequence[Json], scores: Array) -> "Factor | None":
        """None for a parameter that never varied, or whose values are no numbers and never repeated."""
        numbers = sorted({value for value in values if type(value) in (int, float)})
        if len(numbers) > 2 and all(value is None or type(value) in (int, float) for value in values):
            return cls._numeric(values, numbers, scores)
        counts = Counter(map(repr, values))
        repeated = [value for value, count in counts.items() if count > 1]
        if len(counts) < 2 or not repeated:
            return None
        levels = np.array([repeated.index(each) if each in repeated else len(repeated) for each in map(repr, values)])
        count = int(levels.max()) + 1
        indicators = 2 * (np.eye(count) - 1 / count)
        bases = {"choice": indicators} | ({"pair": indicators} if count <= MOST_CHOICES_IN_A_PAIR else {})
        return cls(levels, bases, np.arange(count))

    @classmethod
    def _numeric(cls, values: Sequence[Json], numbers: Sequence[float], scores: Array) -> "Factor":
        """The last level is that of a parameter which is not used. Cosines run over a mean of value and rank, so that
        they can follow a logarithmic scale."""
        place = {number: at for at, number in enumerate(numbers)}
        levels = np.array([place.get(value, len(numbers)) for value in values])
        scaled = (np.array(numbers, float) - numbers[0]) / (numbers[-1] - numbers[0])
        position, line = (scaled + np.linspace(0, 1, len(numbers))) / 2, 2 * scaled[:, None] - 1
        orders = np.arange(1, min(COSINES, len(numbers) - 1) + 1)
        parabola = np.hstack([line, 1.5 * line**2 - 0.5])
        curve = np.cos(np.pi * position[:, None] * orders) / orders
        step = np.where(np.arange(len(numbers)) > _best_split(levels, scores, len(numbers)), 1.0, -1.0)[:, None]
        used = {"line": line, "parabola": parabola, "curve": curve, "step": step}
        used |= {"pair": parabola, "surface": curve[:, :SURFACE_COSINES]}
        bases = {name: np.vstack([basis, np.zeros(basis.shape[1])]) for name, basis in used.items()}
        sweep = np.abs(position[:, None] - np.linspace(0, 1, SWEEP)).argmin(axis=0)
        if None in values:
            bases["unused"] = np.eye(len(numbers) + 1)[:, -1:]
        return cls(levels, bases, sweep)


def _best_split(levels: Levels, scores: Array, count: int) -> int:
    """The level, of the first `count`, after which one step explains the most variance: a regression stump."""
    used = levels < count
    below = np.cumsum(np.bincount(levels[used]))[:-1]
    sums = np.cumsum(np.bincount(levels[used], scores[used] - scores[used].mean()))[:-1]
    return int((sums**2 / (below * (used.sum() - below))).argmax())


class Regression:
    """Scores by configuration. A score's `weight` is its precision, relative to the others'. Its `share` is how much
    of an independent observation it is."""

    def __init__(self, factors: dict[str, Factor], scores: Array, weights: Array, shares: Array) -> None:
        self.count = float(shares.sum())
        self.factors, self.observed = factors, scores
        self._weights = weights * shares / np.average(weights, weights=shares)
        self.scores = self._centred(scores[:, None])[:, 0]
        self._columns: dict[Term, Array] = {}
        self._fits: dict[frozenset[Term], Fit] = {}

    def best_fit(self, start: Collection[Term] = (), *, without: str = "") -> "Fit":
        """Add or drop one term at a time while the evidence rises. No term has the parameter `without`."""
        current = self._fit(frozenset(term for term in start if without not in term.names))
        while True:
            chosen = frozenset(current.terms)
            steps = [term for term in self._terms(chosen, without) if len(chosen) < MOST_TERMS or term in chosen]
            best = max((self._fit(chosen ^ {term}) for term in steps), key=lambda fit: fit.evidence, default=current)
            if best.evidence <= current.evidence:
                return current
            current = best

    def design(self, term: Term, levels: dict[str, Levels]) -> Array:
        first, *other = (self.factors[name].bases[term.basis][levels[name]] for name in term.names)
        return (first[:, :, None] * other[0][:, None, :]).reshape(len(first), -1) if other else first

    def columns(self, term: Term) -> Array:
        if term not in self._columns:
            levels = {name: self.factors[name].levels for name in term.names}
            self._columns[term] = self._centred(self.design(term, levels))
        return self._columns[term]

    def centred_within(self, groups: Levels, values: Array) -> Array:
        means = np.bincount(groups, self._weights * values) / np.bincount(groups, self._weights)
        centred: Array = (values - means[groups]) * np.sqrt(self._weights)
        return centred

    def _centred(self, table: Array) -> Array:
        centred: Array = (table - np.average(table, axis=0, weights=self._weights)) * np.sqrt(self._weights)[:, None]
        return centred

    def _fit(self, terms: frozenset[Term]) -> "Fit":
        if terms not in self._fits:
            self._fits[terms] = Fit(self, sorted(terms))
        return self._fits[terms]

    def _terms(self, chosen: Collection[Term], without: str) -> Iterator[Term]:
        """Among many parameters, only those that are in the fit already may interact. A pair that does may do
        so by a finer surface."""
        factors = {name: factor for name, factor in self.factors.items() if name != without}
        for name, factor in factors.items():
            yield from (Term((name,), basis) for basis in factor.bases if basis not in ("pair", "surface"))
        fitted = {name for term in chosen for name in term.names} if len(factors) > ALL_PAIRS_UP_TO else factors
        paired = [name for name, factor in factors.items() if name in fitted and "pair" in factor.bases]
        yield from (Term(pair, "pair") for pair in combinations(paired, 2))
        for pair in sorted({term.names for term in chosen if len(term.names) == 2}):
            if all("surface" in factors[name].bases for name in pair):
                yield Term(pair, "surface")


class Fit:
    """`evidence` is the log marginal likelihood under the likeliest prior variance, less the terms' costs."""

    def __init__(self, regression: Regression, terms: Sequence[Term]) -> None:
        self.regression, self.terms = regression, terms
        scores = regression.scores
        design = np.hstack([np.empty((len(scores), 0)), *map(regression.columns, terms)])
        eigenvalues, self._axes = np.linalg.eigh(design.T @ design)
        projected, total = self._axes.T @ (design.T @ scores), float(scores @ scores)
        precisions = np.maximum(eigenvalues, 0) + 1 / PRIOR_VARIANCES[:, None]
        residuals = np.maximum(total - (projected**2 / precisions).sum(axis=1), 0) + NOISE_FLOOR * total
        evidences = -np.log(precisions * PRIOR_VARIANCES[:, None]).sum(axis=1) - (regression.count - 1) * np.log(
            residuals
        )
        best = int(evidences.argmax())
        cost = sum(COSTS.get(term.basis, MAIN_COST) for term in terms)
        self.evidence = float(evidences[best]) / 2 - cost
        self.explained = max(0.0, 1 - float(residuals[best]) / total)
        self._mean = projected / precisions[best]
        self._deviations = np.sqrt(residuals[best] / (regression.count - 1) / precisions[best])

    @cached_property
    def names(self) -> list[str]:
        return [name for name in self.regression.factors if any(name in term.names for term in self.terms)]

    def contradicted(self, name: str, others: Collection[str]) -> bool:
        """Whether configurations that agree in `others` show under half of the effect that the fit gives `name`.

        Children inherit most values, so an idle parameter can mark a family that the surrogate misfits. This is the
        slope of the scores on the fit with a fixed effect for each such group, which no misfit in `others` can bend.
        """
        regression = self.regression
        levels = {other: regression.factors[other].levels for other in self.names}
        fitted = np.hstack([regression.design(term, levels) for term in self.terms]) @ self._axes @ self._mean
        keys = np.array([levels[other] for other in others if other != name] or [np.zeros(len(fitted), int)])
        groups = np.unique(keys, axis=1, return_inverse=True)[1].ravel()
        expected, seen = (regression.centred_within(groups, each) for each in (fitted, regression.observed))
        spare, variation = len(groups) - int(groups.max()) - 2, float(expected @ expected)
        if spare < 1 or variation <= NOISE_FLOOR**2 * float(regression.scores @ regression.scores):
            return False
        slope = float(expected @ seen) / variation
        error = np.sqrt(((seen - slope * expected) ** 2).sum() / spare / variation)
        return bool(slope + 2 * error < 0.5)

    def swings(self, name: str, rng: np.random.Generator, *, draws: int = 200, settings: int = 32) -> Array:
        """For each draw from the posterior, how far the score moves as this parameter goes through its range: the
        mean over random settings of the others."""
        factors, sweep = self.regression.factors, self.regression.factors[name].sweep
        levels = {
            other: np.repeat(rng.permutation(np.resize(factors[other].sweep, settings)), len(sweep))
            for other in self.names
        }
        levels[name] = np.tile(sweep, settings)
        design = np.hstack([self.regression.design(term, levels) for term in self.terms])
        coefficients = self._mean + self._deviations * rng.standard_normal((draws, len(self._mean)))
        predicted = (design @ self._axes @ coefficients.T).reshape(settings, len(sweep), draws)
        swings: Array = np.ptp(predicted, axis=1).mean(axis=0)
        return swings
