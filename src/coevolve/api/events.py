"""What a user's callback is told of a run."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np

from coevolve.api.result import EvolutionResult
from coevolve.core.errors import InputError
from coevolve.core.generation import GenerationStats
from coevolve.engine.events import Committed, Event, Notice, Started


@dataclass(frozen=True, kw_only=True)
class RunStarted:
    """`resumed_at` is the last generation of an earlier run in this folder, and None for a new run."""

    folder: Path
    resumed_at: int | None


@dataclass(frozen=True, kw_only=True)
class GenerationFinished:
    """Sent once the generation is stored. `stats` are the leading track's, and `tracks` has each working track's."""

    generation: int
    stats: GenerationStats
    tracks: Mapping[str, GenerationStats]


@dataclass(frozen=True, kw_only=True)
class WarningRaised:
    message: str


@dataclass(frozen=True, kw_only=True)
class RunFinished:
    """Sent after the verdict, and after `best/` and the report are written."""

    result: EvolutionResult


Callback: TypeAlias = Callable[[RunStarted | GenerationFinished | WarningRaised | RunFinished], object]


class CallbackListener:
    """Passes the engine's events on. Once the callback has returned True, the search ends with that generation."""

    def __init__(self, callback: Callback | None) -> None:
        if callback is not None and (not callable(callback) or inspect.iscoroutinefunction(callback)):
            raise InputError(f"callback is {callback!r}. Give one plain function that takes an event.")
        self._callback = callback or (lambda event: None)
        self._stopping = False

    def hear(self, event: Event, folder: Path) -> bool:
        answer = None
        match event:
            case Started():
                answer = self._callback(RunStarted(folder=folder, resumed_at=event.resumed_at))
            case Committed():
                tracks = {step.stats.track: step.stats for step in event.steps}
                finished = GenerationFinished(generation=event.generation, stats=event.lead.stats, tracks=tracks)
                answer = self._callback(finished)
            case Notice(warning=True):
                answer = self._callback(WarningRaised(message=event.message))
        # Not any true value: a lambda that logs may pass on whatever its logger returns.
        self._stopping |= answer is True or answer is np.True_
        return self._stopping

    def finish(self, result: EvolutionResult) -> None:
        self._callback(RunFinished(result=result))
