"""What a pipeline returned, or raised, as plain data."""

import math
import reprlib
import traceback
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from decimal import Decimal
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from coevolve.core.text import clipped
from coevolve.core.trial import FREE, OK
from coevolve.core.usage import Usage
from coevolve.tuning.service_errors import ServiceFault, service_fault
from coevolve.tuning.trace import ModuleCall

LONGEST_FEEDBACK = 4000
# Sums and squares of larger numbers overflow.
LARGEST = 1e100
FORMS = 'Return a number, a mapping of metrics such as {"recall": 0.5}, or {"answer": text} to be judged.'


@dataclass(frozen=True, slots=True)
class PipelineOutcome:
    """`unusable` names the numbers that were not finite or too large, which `metrics` leaves out. `service` says
    whether an error came from a service that the pipeline calls."""

    status: str = OK
    metrics: Mapping[str, float] = field(default_factory=dict)
    feedback: str = ""
    answer: str | None = None
    context: str = ""
    unusable: tuple[str, ...] = ()
    usage: Usage = FREE
    seconds: float = 0.0
    service: ServiceFault = ""
    output: str = ""
    trace: tuple[ModuleCall, ...] = ()


def returned(result: Any) -> PipelineOutcome:
    """A number is the metric "score", a text is an answer, and a pair is either of those with side information."""
    side: Any = None
    if isinstance(result, tuple) and len(result) == 2:
        result, side = result
    if isinstance(result, str):
        result = {"answer": result}
    elif _is_number(result):
        result = {"score": result}
    if not isinstance(result, Mapping):
        return PipelineOutcome("bad_result", feedback=f"The pipeline returned {reprlib.repr(result)}. {FORMS}")
    numbers = {str(name): _float(value) for name, value in result.items() if name != "answer" and _is_number(value)}
    feedback = "\n".join(filter(None, map(_text, (result.get("feedback"), side))))
    return PipelineOutcome(
        metrics={name: value for name, value in numbers.items() if abs(value) <= LARGEST},
        feedback=clipped(feedback, LONGEST_FEEDBACK),
        answer=_text(result["answer"]) if "answer" in result else None,
        context=_text(result.get("context")),
        unusable=tuple(name for name, value in numbers.items() if not abs(value) <= LARGEST),
        output="" if "output" in numbers else _text(result.get("output")),
        trace=() if "trace" in numbers else _trace(result.get("trace")),
    )


def raised(error: BaseException) -> PipelineOutcome:
    """With the traceback from the user's own code on."""
    story = traceback.TracebackException.from_exception(error)
    while story.stack and Path(story.stack[0].filename).parent == Path(__file__).parent:
        del story.stack[0]
    feedback = clipped("".join(story.format()).strip(), LONGEST_FEEDBACK)
    return PipelineOutcome("error", feedback=feedback, service=service_fault(error))


def _trace(value: Any) -> tuple[ModuleCall, ...]:
    """A list of mappings with some of ModuleCall's keys is so many calls. Anything else is the text of one."""
    keys = {each.name for each in fields(ModuleCall)}
    if isinstance(value, list | tuple) and all(isinstance(each, Mapping) and each.keys() <= keys for each in value):
        return tuple(ModuleCall(**{key: _text(text) for key, text in each.items()}) for each in value)
    return (ModuleCall(output=text),) if (text := _text(value)) else ()


def _is_number(value: Any) -> bool:
    return isinstance(value, Real | Decimal | np.bool_)


def _float(value: Any) -> float:
    try:
        return float(value)
    except (OverflowError, ValueError):
        return math.inf


def _text(value: Any) -> str:
    if isinstance(value, Mapping):
        return "\n".join(f"{name}: {_text(each)}" for name, each in value.items())
    if isinstance(value, list | tuple):
        return "\n".join(map(_text, value))
    return "" if value is None else str(value)
