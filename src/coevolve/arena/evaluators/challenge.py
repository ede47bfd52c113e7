"""An evaluator's score: what it exposes in the best programs, shared with those that expose the same."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import log2

from coevolve.arena.cases import Case
from coevolve.arena.evaluators.suites import Suite
from coevolve.arena.evaluators.traits import Traits, worth
from coevolve.arena.goals import Goal, Rows
from coevolve.core.candidate import Candidate
from coevolve.core.fitness import Descriptor, Fitness, Scored
from coevolve.core.identity import content_id

AXES = (Descriptor("cases", (2, 4, 8, 16, 32)), Descriptor("coverage", (0.5, 0.7, 0.85, 0.95, 1.0)))
# Small enough that exposing the champion, however widely shared, counts for more than any traits.
TRAITS_SHARE = 0.01
# Of the score, for each doubling of the cases' length.
CHARGE = 0.0005


@dataclass(frozen=True, slots=True)
class Challenger:
    """An evaluator that has met the targets. `strength` is its score before sharing, by which progress is told."""

    standing: Scored
    suite: Suite
    strength: float = 0.0
    summary: str = ""

    @property
    def candidate(self) -> Candidate:
        return self.standing.candidate


@dataclass(frozen=True, kw_only=True)
class Challenge:
    """`weights` are the targets', by id, with the champion first. `rows` cover `cases`, which are all the suites'.

    `traits` cover `home`, and the cases of every evolved evaluator.
    """

    goal: Goal
    weights: Mapping[str, float]
    rows: Rows
    cases: Sequence[Case]
    home: Sequence[Case]
    traits: Mapping[str, Traits]
    rewards_traits: bool

    def rank(self, suites: Mapping[Candidate, Suite]) -> list[Challenger]:
        """Best first. The earlier wins a tie."""
        panel = content_id(list(self.weights), sorted(evaluator.id for evaluator in suites))
        shortfalls = {
            name: dict(zip(self.cases, gaps, strict=True))
            for name, gaps in self.goal.shortfalls(self.rows, self.cases).items()
        }
        exposed = {
            evaluator: {t: self.goal.exposure([shortfalls[t][case] for case in suite.cases]) for t in self.weights}
            for evaluator, suite in suites.items()
            if suite.cases and not self._rejects_everything(suite)
        }
        columns = {target: [found[target] for found in exposed.values()] for target in self.weights}
        sharers = {target: sum(column) / max(column) if any(column) else 1.0 for target, column in columns.items()}
        ranked = [
            self._challenger(evaluator, suite, panel, exposed[evaluator], sharers)
            if evaluator in exposed
            else _failure(evaluator, suite, panel)
            for evaluator, suite in suites.items()
        ]
        return sorted(ranked, key=lambda each: each.standing.fitness.key, reverse=True)

    def _rejects_everything(self, suite: Suite) -> bool:
        """With no anchor to hold a check to, one that no program ever passes is taken to be wrong."""
        checked = [row[case.id] for row in self.rows.values() for case in suite.cases if case.check]
        return any(trial.status == "wrong" for trial in checked) and not any(trial.ok for trial in checked)

    def _challenger(
        self, evaluator: Candidate, suite: Suite, panel: str, exposed: Mapping[str, float], sharers: Mapping[str, float]
    ) -> Challenger:
        total = sum(self.weights.values()) or 1.0
        alone = sum(weight * exposed[target] for target, weight in self.weights.items()) / total
        shared = sum(weight * exposed[target] / sharers[target] for target, weight in self.weights.items()) / total
        novelty, coverage = self._novelty(suite.cases), self._coverage(suite.cases)
        length = sum(len(case.args) for case in suite.cases)
        score = (shared + TRAITS_SHARE * novelty) * (1 - CHARGE * log2(length))
        fitness = Fitness(panel, score, {"exposure": alone, "novelty": novelty}, (-length,))
        hit = sum(map(bool, exposed.values()))
        summary = (
            f"Its {len(suite.cases)} cases expose {hit} of the {len(exposed)} best programs, with a mean shortfall of "
            f"{alone:.3g}, where 1 is a wrong answer."
        )
        return Challenger(Scored(evaluator, fitness, (len(suite.cases), coverage)), suite, alone + novelty, summary)

    def _novelty(self, cases: Sequence[Case]) -> float:
        """The share of the traits' worth that these cases add to the user's own."""
        if not self.rewards_traits:
            return 0.0
        own = [self.traits[case.id] for case in self.home]
        added = [self.traits[case.id] for case in cases if case not in self.home and case.id in self.traits]
        return 1 - worth(own) / (worth([*own, *added]) or 1)

    def _coverage(self, cases: Sequence[Case]) -> float:
        reached = frozenset().union(*(traits.lines for traits in self.traits.values()))
        own = frozenset().union(*(self.traits[case.id].lines for case in cases if case.id in self.traits))
        return len(own) / len(reached) if reached else 0.0


def _failure(evaluator: Candidate, suite: Suite, panel: str) -> Challenger:
    status = "rejects_everything" if suite.trial.ok else suite.trial.status
    summary = "Its check rejects every output." if suite.trial.ok else suite.trial.feedback
    return Challenger(Scored(evaluator, Fitness(panel, None, status=status), (0, 0.0)), suite, summary=summary)
