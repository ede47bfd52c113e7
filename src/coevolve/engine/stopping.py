"""When the search ends, and why."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from coevolve.core.settings import Settings
from coevolve.engine.job import Job

StopReason: TypeAlias = Literal["target", "budget", "exhausted", "converged", "generations", "callback"]


@dataclass
class EarlyStopping:
    """Small gains add up: `stale` counts the generations since they last came to the threshold."""

    stale: int = 0
    gained: float = 0.0
    exhausted: bool = False
    pending: bool = False

    def observe(self, gain: float, threshold: float) -> None:
        self.gained += max(gain, 0.0)
        self.stale += 1
        if self.gained > 0 and self.gained >= threshold - 1e-12:
            self.stale, self.gained = 0, 0.0


def stop_reason(
    job: Job, settings: Settings, stopping: EarlyStopping, planned: int, *, spent: bool
) -> StopReason | None:
    """Why no generation should follow number `planned`, or None to go on."""
    if settings.target is not None and job.reached(settings.target):
        return "target"
    if spent:
        return "budget"
    if stopping.exhausted:
        return "exhausted"
    if settings.patience is not None and stopping.stale >= settings.patience and not stopping.pending:
        return "converged"
    return "generations" if planned >= settings.max_generations else None
