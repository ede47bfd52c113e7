"""What a tuning job is likely to cost, by its method."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import inf

from coevolve.core.settings import Settings
from coevolve.core.usage import Budget, Usage
from coevolve.engine.budget import UNITS
from coevolve.engine.job import Estimate
from coevolve.tuning.baseline import Baseline
from coevolve.tuning.evaluation import CaseRunner
from coevolve.tuning.evidence import MOST_FAILURES
from coevolve.tuning.minibatch import SCHEDULES, Share
from coevolve.tuning.race import FIRST
from coevolve.tuning.reflection.operator import CARRIED, TOGETHER
from coevolve.tuning.reflection.sizes import Sizes
from coevolve.tuning.reruns import Reruns
from coevolve.tuning.rewriter import ALLOWANCE, Rewriter
from coevolve.tuning.scorer import Scorer
from coevolve.tuning.split import Split

# The share of children that finish a race.
FINISHING = 0.3


@dataclass(frozen=True)
class Costs:
    """The `rewriter` has so many `prompts` to rewrite, and the user gave so many `starters`."""

    runner: CaseRunner
    split: Split
    settings: Settings
    budget: Budget
    rewriter: Rewriter | None
    prompts: int
    starters: int
    baseline: Baseline | None
    reruns: Reruns | None

    @cached_property
    def sizes(self) -> Sizes:
        return Sizes(len(self.split.train), len(self.split.unseen), 3 if self.baseline else 2, self.runner.repeats)

    def estimate(self, method: str) -> Estimate:
        settings, train = self.settings, len(self.split.train)
        if self.reruns:
            return replace(self._without_cases(inf), resized=self._without_cases)
        if method == "reflective":
            return replace(self._reflective(self._likely_trials), resized=self._reflective)
        first = min(FIRST, train) if settings.racing and self.runner.goal.separable else train
        estimate = self._raced(first, train, len(self.split.unseen), rewrites=1)
        if schedule := SCHEDULES.get(method):
            generation = self._case(self.runner.scorer) * Share.of(1, inf, train, settings, schedule).meetings
            proposals = schedule.samples(settings)
            return replace(estimate, generation=generation, proposals=proposals, most_trials=self._most(proposals))
        return estimate

    @property
    def _likely_trials(self) -> float:
        """How many the budget buys at the scorer's guess of a trial's price."""
        trial = self.runner.scorer.cost + Usage(trials=1)
        pairs = ((getattr(self.budget, name), getattr(trial, name)) for name in UNITS)
        return min((cap / price for cap, price in pairs if cap is not None and price), default=inf)

    def _without_cases(self, trials: float) -> Estimate:
        """The verdict grows once the pipeline is known to be noisy."""
        assert self.reruns
        estimate = self._raced(1, 1, self.reruns.count, rewrites=1)
        return replace(estimate, seeds=estimate.seeds + self._case(self.runner.scorer))

    def _reflective(self, trials: float) -> Estimate:
        """At worst, the selection set makes a whole lap after a round."""
        selection, capped = self.sizes.selection(trials), self.budget.trials is not None or self.budget.caps_calls
        rewrites = min(TOGETHER, self.prompts) if capped else 1
        estimate = self._raced(min(MOST_FAILURES, selection), selection, self.sizes.verdict(trials), rewrites=rewrites)
        return replace(estimate, most_trials=self._most(estimate.proposals * (1 + CARRIED * capped)))

    def _raced(self, first: int, panel: int, unseen: int, *, rewrites: int) -> Estimate:
        """A child meets `first` cases before it can be dropped, and `panel` to get a score."""
        case, repeats = self._case(self.runner.scorer), self.runner.repeats
        proposals = self.settings.population_size * self.settings.islands
        writing = self.rewriter.typical() * rewrites if self.rewriter else Usage()
        verdict = case * (2 * unseen)
        if self.baseline:
            verdict += self._case(self.baseline.scorer or self.runner.scorer) * (unseen or panel)
        return Estimate(
            seeds=case * (panel * self.starters),
            generation=case * round(proposals * (first + FINISHING * (panel - first))) + writing * proposals,
            proposals=proposals,
            verdict=verdict,
            writing=writing,
            trials_to_screen=first * repeats,
            trials_to_score=panel * repeats,
            most_trials=self._most(proposals),
            most_tries=1 + ALLOWANCE.repairs,
        )

    def _case(self, scorer: Scorer) -> Usage:
        return (scorer.cost + Usage(trials=1)) * self.runner.repeats

    def _most(self, candidates: int) -> int:
        return self.runner.repeats * ((candidates + 1) * len(self.split.train) + len(self.split.holdout))
