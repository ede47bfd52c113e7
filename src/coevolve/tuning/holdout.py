"""Each generation's best on the held-out cases. What is seen here goes to the report, and never to the search."""

from collections.abc import Sequence
from dataclasses import replace

from coevolve.core.candidate import Candidate
from coevolve.core.context import Context
from coevolve.core.fitness import Scored
from coevolve.core.generation import Assessment
from coevolve.search.parts import Observer
from coevolve.tuning.assessor import ConfigAssessor
from coevolve.tuning.cases import DataCase
from coevolve.tuning.evaluation import CaseRunner
from coevolve.tuning.panel import TrainingPanel
from coevolve.tuning.scores import Scores

# For scores larger than 1, the gap is this share of the score.
OVERFITTING_GAP = 0.10
SPARING_SHARE = 0.01


class Holdout(Observer):
    """Where it is `sparing`, a figure may take only a small share of the trials that are left."""

    def __init__(
        self, runner: CaseRunner, cases: Sequence[DataCase], assessor: ConfigAssessor, *, sparing: bool
    ) -> None:
        self._share = SPARING_SHARE if sparing else 1.0
        self._runner, self._cases, self._assessor = runner, cases, assessor
        self._latest: Scores | None = None

    async def observe(self, assessment: Assessment, children: Sequence[Scored], context: Context) -> Assessment:
        champion, panel = assessment.population[0], self._assessor.panel
        score = await self._score(champion.candidate, panel, context)
        if champion.candidate != self._assessor.start:
            warn_of_gap(champion, score, panel, f"{len(self._cases)} held out", context)
        return replace(assessment, holdout=score)

    async def _score(self, candidate: Candidate, panel: TrainingPanel, context: Context) -> float | None:
        """On the cases that it answers. None where there are none, or the budget does not cover them all."""
        if self._latest is None or self._latest.candidate != candidate:
            self._latest = self._runner.blank(candidate, self._cases)
        row = self._latest
        due = int((~row.met).sum()) * self._runner.repeats
        if due > self._share * context.trials_left:
            # The verdict measures for itself, so a figure for the report is not worth the last of the budget.
            return None
        complete = await self._runner.fill([(row, range(len(self._cases)))], context)
        return float(row.means(row.answered) @ panel.coefficients) if complete and row.answered.any() else None


def warn_of_gap(champion: Scored, unseen: float | None, panel: TrainingPanel, cases: str, context: Context) -> None:
    """`unseen` is the champion's score on `cases`, which are named like "20 held out". A window on the training cases
    is too small to tell by."""
    if panel.window:
        return
    trained, goal = champion.fitness.score, panel.goal
    if trained is not None and unseen is not None and trained - unseen > OVERFITTING_GAP * max(1, abs(trained)):
        context.warn(
            "overfitting",
            f"Possible overfitting: the best of generation {context.generation} has {goal.measure} "
            f"{goal.sign * trained:.3g} on the training cases, but {goal.sign * unseen:.3g} on the "
            f"{cases}. Trust the verdict over the training score; more cases narrow the gap.",
        )
