"""What a budget will buy, worked out before anything is spent."""

from dataclasses import dataclass
from math import inf

from coevolve.core.errors import InputError
from coevolve.core.job import Estimate
from coevolve.core.settings import Settings
from coevolve.core.usage import Budget, Usage
from coevolve.engine.purse import UNITS


@dataclass(frozen=True, slots=True)
class Forecast:
    """`cap` names the cap that would end the search before its last generation, if one would."""

    generations: float
    proposals: int
    usage: Usage
    cap: str | None

    def describe(self) -> str:
        if self.cap is None:
            return f"Up to {self.generations:.0f} generations, with about {self.proposals} proposals."
        return f"budget.{self.cap} covers the seeds, the verdict and about {self.proposals} proposals."


def forecast(estimate: Estimate, settings: Settings, budget: Budget) -> Forecast:
    """Raises InputError where the calls or trials allowed cannot cover the seeds and the verdict."""
    fixed = estimate.seeds + estimate.verdict
    generations, cap = float(settings.max_generations), None
    for name in UNITS:
        allowed, needed, each = (getattr(part, name) for part in (budget, fixed, estimate.generation))
        if allowed is None:
            continue
        if name in ("calls", "trials") and allowed < needed:
            raise InputError(
                f"budget.{name} is {allowed}, but scoring the seeds and reaching a verdict takes {needed}. "
                f"Raise it above {needed}, or use fewer cases.",
                key=("budget", name),
            )
        if (fit := max(allowed - (needed or 0), 0) / each if each else inf) < generations:
            generations, cap = fit, name
    each = estimate.generation
    usage = fixed + Usage(
        calls=round(each.calls * generations),
        trials=round(each.trials * generations),
        tokens=None if each.tokens is None else round(each.tokens * generations),
        dollars=None if each.dollars is None else each.dollars * generations,
    )
    return Forecast(generations, int(generations * estimate.proposals), usage, cap)
