"""What a budget will buy, worked out before anything is spent."""

from dataclasses import dataclass
from math import inf

from coevolve.core.errors import InputError
from coevolve.core.settings import Settings
from coevolve.core.usage import Budget, Usage
from coevolve.engine.budget import UNITS
from coevolve.engine.job import Estimate


@dataclass(frozen=True, slots=True)
class Forecast:
    """`cap` names the cap that would end the search before its last generation, if one would. `most_calls` is the
    worst case, where the job states one, given that each trial makes `calls_a_trial`."""

    generations: float
    proposals: int
    usage: Usage
    cap: str | None
    most_calls: int | None = None
    calls_a_trial: int = 0

    def bound(self) -> str:
        """A sentence on the worst case. Empty where none is known, or there are no calls."""
        if not self.most_calls:
            return ""
        given = f", if each trial makes {self.calls_a_trial}" if self.calls_a_trial else ""
        return f"The run makes at most {self.most_calls:,} model calls{given}."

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
    screened = _screened(estimate, budget)
    if not screened and generations:
        generations, cap = 0.0, "trials"
    each = estimate.generation
    usage = fixed + Usage(
        calls=round(each.calls * generations),
        trials=round(each.trials * generations),
        tokens=None if each.tokens is None else round(each.tokens * generations),
        dollars=None if each.dollars is None else each.dollars * generations,
    )
    proposals = int(generations * estimate.proposals)
    if not estimate.most_trials:
        return Forecast(generations, proposals, usage, cap)
    calls_a_trial = estimate.seeds.calls // estimate.seeds.trials
    trials = fixed.trials + (settings.max_generations + 1) * estimate.most_trials
    # A proposal that is unusable or a duplicate takes no trial, so a cap on trials leaves every round possible.
    written = settings.max_generations * estimate.proposals * estimate.most_tries if screened else 0
    searching = 0 if estimate.replies_reused else min(trials, budget.trials or inf) - fixed.trials
    calls = fixed.calls + searching * calls_a_trial + written * estimate.writing.calls
    most = min(calls, inf if budget.calls is None else budget.calls)
    return Forecast(generations, proposals, usage, cap, int(most), calls_a_trial)


def _screened(estimate: Estimate, budget: Budget) -> float:
    """How many proposals the cap on trials lets start, with enough left for one of them to be scored in full."""
    if budget.trials is None or not estimate.trials_to_score:
        return inf
    left = budget.trials - estimate.seeds.trials - estimate.verdict.trials
    return max(0, 1 + (left - estimate.trials_to_score) // estimate.trials_to_screen)
