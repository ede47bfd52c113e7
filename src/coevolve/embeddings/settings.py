"""The priority chain: where `max_tokens`, its ceiling and the dimension come from."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

from coevolve.core.errors import InputError
from coevolve.embeddings.backend import Report
from coevolve.embeddings.identity import ModelIdentity
from coevolve.embeddings.state import State
from coevolve.models.embedding_spec import MIN_TOKENS, EmbeddingSpec

Source: TypeAlias = Literal["evolved", "setting", "environment", "detected", "measured", "fallback"]
Warn: TypeAlias = Callable[[str], None]

STEPS = (32, 64, 128, 256, 512, 1024, 2048, 4096, 8192)


@dataclass(frozen=True, slots=True)
class Value:
    value: int
    source: Source
    reason: str


@dataclass(frozen=True, slots=True)
class Resolved:
    max_tokens: Value
    ceiling: Value
    dimension: Value


UNASKED = "the model could not be asked"
FALLBACK_LENGTH = Value(512, "fallback", "the model reports no length")
FALLBACK_DIMENSION = Value(768, "fallback", UNASKED)


def token_steps(ceiling: int) -> tuple[int, ...]:
    """The values that `embedding.max_tokens` may take under this ceiling, which is the last of them."""
    return (*(step for step in STEPS if step < ceiling), ceiling)


def chosen_length(spec: EmbeddingSpec) -> Value | None:
    return _chosen("max_tokens", spec.max_tokens, MIN_TOKENS)


def chosen_dimension(spec: EmbeddingSpec) -> Value | None:
    return _chosen("dimension", spec.dimension, 1)


def _chosen(name: str, setting: int | None, least: int) -> Value | None:
    if setting is not None:
        return Value(setting, "setting", f"the setting {name}")
    for variable in (f"COEVOLVE_EMBEDDING_{name.upper()}", f"MEMEVOLVE_EMBEDDING_{name.upper()}"):
        text = os.environ.get(variable, "").strip()
        if not text:
            continue
        if not re.fullmatch(r"[0-9]{1,9}", text) or int(text) < least:
            raise InputError(
                f"{variable} is {text!r}, but it must be a whole number of {least} or more. Correct it, or unset it."
            )
        return Value(int(text), "environment", variable)
    return None


def claimed_ceiling(chosen: Value | None, report: Report, warn: Warn) -> Value:
    """The ceiling before any probe."""
    if chosen is None:
        return Value(report.length, "detected", report.where) if report.length else FALLBACK_LENGTH
    if report.length and chosen.value > report.length:
        warn(
            f"{chosen.reason} asks for {chosen.value} tokens, above the {report.length} that the model reports "
            f"({report.where}). It is honoured as far as the model is seen to read."
        )
    return chosen


def evolved_length(state: State | None, model: ModelIdentity, ceiling: int, warn: Warn) -> Value | None:
    """The state's `max_tokens`, if it was evolved for this model and fits."""
    if state is None or state.max_tokens is None:
        return None
    reset = f"{state.origin}: the evolved max_tokens of {state.max_tokens} is reset to {ceiling}, because"
    if state.model is None:
        warn(f"{reset} the state does not say which model it was evolved for. Run the task again to evolve it.")
    elif not state.model.matches(model):
        now = f"{model.name} now gives other vectors" if state.model.name == model.name else f"it is now {model.name}"
        warn(f"{reset} the model has changed: it was {state.model.name}, and {now}. Run the task again to evolve it.")
    elif state.max_tokens > ceiling:
        warn(f"{reset} the ceiling has dropped below it. Raise the model's limit, or run the task again.")
    else:
        return Value(state.max_tokens, "evolved", state.origin)
    return None
