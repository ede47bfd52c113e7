"""What a budget will buy: worked out before anything is spent, and again from what has been."""

from dataclasses import dataclass, replace
from math import inf

from coevolve.core.errors import InputError
from coevolve.core.settings import Settings
from coevolve.core.usage import Budget, Usage
from coevolve.engine.budget import UNITS
from coevolve.engine.job import Estimate

# A run's likely cost is told again once it is this many times what was last told, or as much below.
DRIFT = 1.5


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
    usage = fixed + _scaled(estimate.generation, generations)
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


def repriced(estimate: Estimate, tried: Usage, budget: Budget) -> Estimate:
    """With each trial at the mean cost of those that were `tried`, where they called a model."""
    if not (tried.trials and tried.calls) or estimate.replies_reused:
        return estimate
    if estimate.resized:
        pairs = ((getattr(budget, name), getattr(tried, name)) for name in UNITS)
        bought = [cap / cost * tried.trials for cap, cost in pairs if cap is not None and cost]
        estimate = estimate.resized(min(bought, default=inf))

    def cost(part: Usage) -> Usage:
        return _scaled(tried, part.trials / tried.trials)

    generation = cost(estimate.generation) + estimate.writing * estimate.proposals
    return replace(estimate, seeds=cost(estimate.seeds), generation=generation, verdict=cost(estimate.verdict))


class CostProjection:
    """What the search will have cost when it ends, at the rate seen since this process first committed."""

    def __init__(self, settings: Settings, budget: Budget) -> None:
        self._last_generation, self._budget = settings.max_generations, budget
        self._first: tuple[int, Usage] | None = None
        self._told = 0.0

    def update(self, generation: int, spent: Usage) -> str | None:
        """A sentence for the user, the first time and whenever the figure has drifted."""
        since, before = self._first = self._first or (generation, spent)
        if generation == since or spent.dollars is None or spent.dollars == before.dollars:
            return None
        rates = {n: ((getattr(spent, n) or 0) - (getattr(before, n) or 0)) / (generation - since) for n in UNITS}
        left, until = float(self._last_generation - generation), f"generation {self._last_generation}"
        for name, rate in rates.items():
            cap = getattr(self._budget, name)
            if cap is not None and rate and (covered := (cap - (getattr(spent, name) or 0)) / rate) < left:
                left, until = covered, f"generation {generation + int(covered)}, where budget.{name} ends it"
        total = spent.dollars + left * rates["dollars"]
        if left < 1 or total < 0.01 or self._told / DRIFT < total < self._told * DRIFT:
            return None
        self._told = total
        return f"At the rate so far, the search will have cost about ${total:,.2f} by {until}."


def _scaled(usage: Usage, factor: float) -> Usage:
    return Usage(
        calls=round(usage.calls * factor),
        trials=round(usage.trials * factor),
        tokens=None if usage.tokens is None else round(usage.tokens * factor),
        dollars=None if usage.dollars is None else usage.dollars * factor,
    )
