"""What a run is after: objectives with directions, and how they make one score."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from coevolve.core.errors import InputError, did_you_mean
from coevolve.core.fitness import Objective
from coevolve.core.trial import Trial
from coevolve.search.intervals import Array

MISSING = "missing_metric"
COSTS = ("latency", "cost")
UNPRICED = "unpriced_calls"
"""The metric of a trial that asked a model of unknown price. Its cost is then unknown, not 0."""
EFFICIENCY = "context_efficiency"
CORRELATION = "correlation_with_human"
"""Spearman's correlation, over the cases, between the metrics `rating` and `human`."""


@dataclass(frozen=True)
class Objectives:
    """The first objective picks the champion. With `weights`, the weighted mean of the objectives does, each divided by
    its scale, and a minimised one counting against."""

    objectives: tuple[Objective, ...]
    weights: Mapping[str, float] = field(default_factory=dict)
    scales: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        objectives: Mapping[str, str] | Sequence[str],
        *,
        weights: Mapping[str, float] | Literal["equal"] | None = None,
        scales: Mapping[str, float] | None = None,
    ) -> "Objectives":
        """From a task's keys. In a plain list of names, latency and cost are minimised. Raises InputError."""
        if not isinstance(objectives, Mapping):
            objectives = {name: usual_direction(name) for name in objectives}
        if not objectives:
            raise InputError("objectives is empty. Name one, such as {recall: max}.", key=("objectives",))
        for name, direction in objectives.items():
            if direction not in ("max", "min"):
                raise InputError(f"objectives.{name} is {direction}. Write max or min.", key=("objectives", name))
        shares = dict.fromkeys(objectives, 1.0) if weights == "equal" else weights
        _check_numbers("weights", shares or {}, list(objectives))
        _check_numbers("scales", scales or {}, list(objectives))
        if shares is not None and not any(shares.values()):
            raise InputError("weights has no weight above 0. Raise one, or leave weights out.", key=("weights",))
        if scales and not shares:
            raise InputError("scales means nothing without weights. Add weights, or remove it.", key=("scales",))
        listed = tuple(Objective(name, "max" if way == "max" else "min") for name, way in objectives.items())
        return cls(listed, dict(shares or {}), dict(scales or {}))

    @property
    def names(self) -> list[str]:
        return [objective.name for objective in self.objectives]

    @property
    def measure(self) -> str:
        """What the score is called."""
        return "weighted score" if self.weights else self.objectives[0].name

    @property
    def sign(self) -> int:
        """The score times this is in the measure's own units."""
        return 1 if self.weights else self.objectives[0].sign

    @property
    def pareto(self) -> bool:
        """Whether the search spreads out over a front, rather than climbing one score."""
        return len(self.objectives) > 1 and not self.weights

    @property
    def separable(self) -> bool:
        """Whether a case's value stands by itself, so that a few cases say something about all."""
        return CORRELATION not in self.names

    @property
    def coefficients(self) -> Array:
        """The objectives' values times these, summed, are the score."""
        shares = self.weights or {self.objectives[0].name: 1.0}
        total = sum(shares.values())
        return np.array(
            [o.sign * shares.get(o.name, 0.0) / total / self.scales.get(o.name, 1.0) for o in self.objectives]
        )

    @property
    def signs(self) -> Array:
        return np.array([float(objective.sign) for objective in self.objectives])

    def worst(self, table: Array) -> Array:
        """The worst value of each objective among these rows."""
        worst: Array = (table * self.signs).min(axis=0) * self.signs
        return worst

    def scaled_by(self, start: Array) -> "Objectives":
        """With a scale for each weighted objective that states none, from the start's values by case and objective.

        A maximised share, from 0 to 1, has the scale 1. Anything else is measured in units of the start's mean size.
        """
        found = {}
        for objective, values in zip(self.objectives, start.T, strict=True):
            share = objective.sign > 0 and values.min() >= 0 and values.max() <= 1
            if objective.name in self.weights:
                found[objective.name] = 1.0 if share else float(f"{np.abs(values).mean():.3g}") or 1.0
        return replace(self, scales={**found, **self.scales})

    def read(self, trial: Trial) -> list[float | None]:
        """A trial's value for each objective. None where it has none."""
        values = [metric(trial, objective.name) for objective in self.objectives]
        if "score" in trial.metrics and trial.metrics.keys() <= {"score", UNPRICED, *COSTS}:
            # A bare number stands for the first objective that is not measured, or else for the only one.
            place = values.index(None) if None in values else 0
            if values[place] is None or (len(values) == 1 and self.objectives[0].name not in trial.metrics):
                values[place] = trial.metrics["score"]
        return values

    def lacking(self, trial: Trial) -> str | None:
        """Which objective a trial has no value for, and what to do about it."""
        if None not in (values := self.read(trial)):
            return None
        name = self.names[values.index(None)]
        if name == "cost":
            return "The cost is not known. Give the model a price, or report dollars with run.report."
        hint = did_you_mean(name, trial.metrics) if trial.metrics else "Return a number under that name."
        return f"The result has no number for the objective {name}. {hint}"


def usual_direction(name: str) -> str:
    return "min" if name in COSTS else "max"


def metric(trial: Trial, name: str) -> float | None:
    """A metric that the scorer gave, or a standard one that follows from the trial."""
    metrics = trial.metrics
    if name in metrics:
        return metrics[name]
    if name == "latency":
        return trial.seconds
    if name == "cost":
        return None if UNPRICED in metrics else trial.usage.dollars
    if name == CORRELATION:
        return metrics.get("rating") if "human" in metrics else None
    if name == EFFICIENCY:
        quality = metrics.get("quality", metrics.get("recall"))
        tokens = metrics.get("context_tokens", metrics.get("tokens"))
        if quality is not None and tokens is not None:
            return 1000 * quality / tokens if tokens > 0 else 0.0
    return None


def _check_numbers(key: str, numbers: Mapping[str, float], names: Sequence[str]) -> None:
    for name, value in numbers.items():
        if name not in names:
            raise InputError(f"{key} names {name}, which is no objective. {did_you_mean(name, names)}", key=(key, name))
        if not math.isfinite(value) or value < 0 or (value == 0 and key == "scales"):
            raise InputError(
                f"{key}.{name} is {value:g}. Give a positive number: the objective's direction sets its sign.",
                key=(key, name),
            )
