"""Gaussian process regression over numbers and choices, with a Matérn 5/2 kernel and a length scale for each column."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from coevolve.search.intervals import Array

# Adam's steps on the log posterior of the hyperparameters. It starts at the prior, so a fit depends on its data alone.
STEPS, RATE = 20, 0.25
# Log-normal priors, as the median and the deviation of the logarithm. A length scale's median is multiplied by the root
# of the number of columns, as distances are (Hvarfner et al., 2024).
LENGTH, AMPLITUDE, NOISE = (0.25, 0.8), (1.5, 1.0), (0.003, 2.0)
JITTER = 1e-6


@dataclass(frozen=True)
class GaussianProcess:
    """`points` has a row for each observation. A column holds a number from 0 to 1, or where `nominal` is set the
    index of a choice. `values` are on a scale of about 1, with 0 expected far from any point. `errors` are the
    variances that they are known to have, and `noise` a variance that all share."""

    points: Array
    nominal: NDArray[np.bool_]
    values: Array
    errors: Array
    lengths: Array
    amplitude: float
    noise: float

    @classmethod
    def fitted(cls, points: Array, nominal: NDArray[np.bool_], values: Array, errors: Array) -> "GaussianProcess":
        """With the hyperparameters that are likeliest after these observations."""
        columns = points.shape[1]
        priors = np.array([(LENGTH[0] * columns**0.5, LENGTH[1])] * columns + [AMPLITUDE, NOISE])
        centre, spread = np.log(priors[:, 0]), priors[:, 1]
        gaps = _squared_gaps(points, points, nominal)
        logs, momentum, scale = centre.copy(), np.zeros(len(centre)), np.zeros(len(centre))
        for step in range(1, STEPS + 1):
            slope = _likelihood_slope(np.exp(logs), gaps, values, errors) - (logs - centre) / spread**2
            momentum += 0.3 * (slope - momentum)
            scale += 0.1 * (slope**2 - scale)
            logs += RATE * momentum / (1 - 0.7**step) / (np.sqrt(scale / (1 - 0.9**step)) + 1e-9)
        *lengths, amplitude, noise = np.exp(logs)
        return cls(points, nominal, values, errors, np.array(lengths), amplitude, noise)

    def predict(self, points: Array) -> tuple[Array, Array]:
        """The mean and the deviation at each point, without noise."""
        near = self._covariance(points)
        variance = self.amplitude - ((near @ self._precision) * near).sum(axis=1)
        return near @ (self._precision @ self.values), np.sqrt(np.maximum(variance, 1e-12))

    def _covariance(self, points: Array) -> Array:
        return self.amplitude * _matern(_squared_gaps(points, self.points, self.nominal) @ self.lengths**-2)[0]

    @cached_property
    def _precision(self) -> Array:
        covariance = self._covariance(self.points) + np.diag(self.errors + self.noise + JITTER)
        return np.asarray(np.linalg.inv(covariance), dtype=np.float64)


def _squared_gaps(points: Array, others: Array, nominal: NDArray[np.bool_]) -> Array:
    """By point, other point and column. Two different choices are half a range apart."""
    gaps = (points[:, None, :] - others[None, :, :]) ** 2
    gaps[..., nominal] = np.minimum(gaps[..., nominal], 0.25)
    return gaps


def _matern(squared: Array) -> tuple[Array, Array]:
    """The correlation at these squared distances, and minus twice its derivative by them."""
    distance = np.sqrt(5 * squared)
    decay = np.exp(-distance)
    return (1 + distance + distance**2 / 3) * decay, 5 / 3 * (1 + distance) * decay


def _likelihood_slope(hyperparameters: Array, gaps: Array, values: Array, errors: Array) -> Array:
    """Of the log marginal likelihood, by the logarithm of each length scale, the amplitude and the noise."""
    lengths, (amplitude, noise) = hyperparameters[:-2], hyperparameters[-2:]
    correlation, falling = _matern(gaps @ lengths**-2)
    precision = np.linalg.inv(amplitude * correlation + np.diag(errors + noise + JITTER))
    weights = precision @ values
    misfit = (np.outer(weights, weights) - precision) / 2
    by_length = amplitude * np.tensordot(misfit * falling, gaps, 2) / lengths**2
    return np.array([*by_length, amplitude * (misfit * correlation).sum(), noise * np.trace(misfit)])
