"""A DSPy metric in any of its usual forms."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import dspy
import numpy as np

from coevolve.core.errors import InputError

# How many arguments a metric may take, most first: example, prediction, trace, pred_name, pred_trace.
ARITIES = (5, 3, 2)


class Rating(NamedTuple):
    score: float
    feedback: str


class Metric:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        fitting = [count for count in ARITIES if callable(function) and _takes(function, count)]
        if not fitting:
            raise InputError("The metric must be a function of (example, prediction), and optionally of a trace.")
        names = inspect.signature(function).parameters
        # Later arguments that have defaults and other names are the metric's own options.
        self._per_predictor = 5 in fitting and (fitting == [5] or "pred_name" in names)
        self._arity = 5 if self._per_predictor else fitting[-1]

    def rate(self, example: dspy.Example, prediction: Any) -> Rating:
        """With no trace, since many metrics give just a pass or a fail when they get one."""
        return _rating(self.function(example, prediction, *[None] * (self._arity - 2)))

    def feedback_on(self, example: dspy.Example, prediction: Any, trace: Sequence[Any], name: str, step: Any) -> str:
        """On one step of the trace, by the predictor `name`. Empty for a metric that knows no predictors."""
        return _rating(self.function(example, prediction, trace, name, [step])).feedback if self._per_predictor else ""


def _takes(function: Callable[..., Any], count: int) -> bool:
    try:
        inspect.signature(function).bind(*range(count))
    except (TypeError, ValueError):
        return False
    return True


def _rating(value: Any) -> Rating:
    fields = value if isinstance(value, Mapping | dspy.Example) else {"score": value}
    score = fields.get("score")
    if not isinstance(score, Real | np.bool_):
        raise InputError(f"The metric returned {value!r}. Return a number, or dspy.Prediction(score=, feedback=).")
    return Rating(float(score), str(fields.get("feedback") or ""))
