"""A pipeline with no cases. Its one training case is empty, and its verdict rests on running it again."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from coevolve.core.candidate import Candidate
from coevolve.core.conclusion import Verdict
from coevolve.core.context import Context, History
from coevolve.core.fitness import Scored
from coevolve.core.generation import Assessment
from coevolve.core.identity import Json
from coevolve.search.intervals import FEWEST
from coevolve.search.parts import Observer
from coevolve.search.verdict import verdict_on
from coevolve.tuning.cases import make_cases
from coevolve.tuning.comparison import Comparison
from coevolve.tuning.evaluation import CaseRunner
from coevolve.tuning.scores import Scores, last_line
from coevolve.tuning.split import Split

# The start and the champion each get this share of a cap on trials, within these bounds.
SHARE, MOST = 0.05, 20


def split_without_cases(trials: int | None) -> Split:
    """Empty cases differ only in the seed that each gives the pipeline. The `test` cases are the reruns."""
    reruns = MOST if trials is None else min(max(int(SHARE * trials), FEWEST), MOST)
    train, *test = make_cases([{}] * (1 + reruns))
    return Split([train], test=test, reruns=True)


class Reruns(Observer):
    """Runs the start a second time. Where that changes nothing, one more run of each side is all that a verdict needs,
    and the search keeps the rest of the budget."""

    def __init__(self, runner: CaseRunner, split: Split, start: Candidate) -> None:
        self._runner, self._split, self._start = runner, split, start
        self._noisy: bool | None = None

    @property
    def count(self) -> int:
        """How many runs of each side the verdict is expected to take."""
        return len(self._split.test) if self._noisy else 1

    async def observe(self, assessment: Assessment, children: Sequence[Scored], context: Context) -> Assessment:
        if self._noisy is None:
            [again] = await self._runner.whole([self._start], self._split.test[:1], context)
            self._noisy = not self._repeats(again, context.history)
        return assessment

    async def measure(self, pair: Sequence[Candidate], occasion: str, context: Context) -> list[Scores]:
        """Afresh and in turn: once if each gives just what it gave in the search, and otherwise every rerun."""
        rows = await self._runner.afresh(pair, self._split.test[:1], occasion, context)
        if self._noisy or not all(self._repeats(row, context.history) for row in rows):
            return await self._runner.afresh(pair, self._split.test, occasion, context)
        return rows

    def save(self) -> dict[str, Json]:
        return {"noisy": self._noisy}

    def restore(self, state: Mapping[str, Json], history: History) -> None:
        self._noisy = state.get("noisy")

    def forget(self) -> None:
        self._noisy = None

    def _repeats(self, row: Scores, history: History) -> bool:
        return np.array_equal(row.values, self._runner.recorded(row.candidate, self._split.train, history).values)


def rerun_verdict(comparison: Comparison) -> Verdict:
    """Of what `Reruns.measure` gave."""
    measure, count, repeatable = comparison.goal.measure, comparison.count, len(comparison.after.cases) == 1
    if comparison.before.candidate == comparison.after.candidate:
        return Verdict(kind="no_gain_shown", reason="No configuration beat the starting one.", measure=measure)
    kept = " best/ holds the starting configuration, as the champion did worse." if comparison.worse else ""
    if failed := comparison.failed_by(comparison.after):
        reason = f"Run again, the champion failed: {last_line(comparison.after.explain(failed[0]))}{kept}"
        return Verdict(kind="no_gain_shown", reason=reason, measure=measure, cases=count)
    if count < FEWEST and not repeatable:
        reason = f"Ruling out luck takes {FEWEST} more runs each of the start and the champion. Raise the budget.{kept}"
        return Verdict(kind="unverified", reason=reason, measure=measure, cases=count)
    change = comparison.overall
    verdict = verdict_on(change.gain, measure, cases=count, before=change.before, after=change.after)
    moved = f"{measure} went from {change.before:.6g} to {change.after:.6g}"
    if not repeatable:
        interval = f"a gain of {verdict.gain:.3g} (95% interval {verdict.low:.3g} to {verdict.high:.3g})"
        luck = " That could be luck." if verdict.kind != "improved" and not kept else ""
        return replace(verdict, reason=f"In {count} more runs each, in turn, {moved}: {interval}.{luck}{kept}")
    if change.gain.mean <= 0:
        return replace(verdict, reason=f"Run again, {moved}, which is no gain.{kept}")
    return replace(
        verdict,
        kind="improved",
        reason=f"Run again, {moved}, just as in the search. Identical reruns show nothing about luck: if the pipeline "
        "fixes its data or its random seed, the champion may only suit those. Give it cases, or use run.seed.",
        caveat="on the one measurement that the pipeline always makes",
    )
