"""The verdict where the goal is a higher score."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from coevolve.core.conclusion import Verdict
from coevolve.programs.function.audit.measuring import Measurer, Pair
from coevolve.programs.function.audit.rule import Evidence, Ruling, without_gain
from coevolve.programs.goals import scales
from coevolve.search.intervals import FEWEST
from coevolve.search.verdict import compared, shown_worse


class ScoreRule:
    """A task with no fresh inputs is run again on its own, under new random seeds."""

    trials = 0

    async def decide(self, evidence: Evidence, measurer: Measurer) -> Ruling:
        if ruling := without_gain(evidence, measurer):
            return ruling
        pairs = [pair for pair in evidence.fresh if pair.start_passed]
        if not pairs:
            return Ruling(_first_allowed(evidence))
        cases = [pair.case for pair in pairs]
        where = f"On {len(cases)} fresh cases"
        if evidence.closed:
            for lap in range(1, FEWEST):
                pairs += await measurer.pairs(cases, lap=lap)
            where = f"The task has no inputs but its own {len(cases)}, which were run {FEWEST} more times. There"
        if lost := sum(pair.start_passed and not pair.after.ok for pair in pairs):
            reason = f"The champion fails {lost} of {len(pairs)} runs on the task's own cases, where the seed does not."
            return Ruling(Verdict(kind="no_gain_shown", reason=reason, cases=len(cases)), keep_start=True)
        verdict = higher(pairs)
        return Ruling(replace(verdict, reason=f"{where} {verdict.reason}", cases=len(cases)), shown_worse(verdict))


def higher(pairs: Sequence[Pair]) -> Verdict:
    """Both the mean gain and the mean of the gains as shares must be above zero, so no large instance decides alone."""
    scored = [(pair.before, pair) for pair in pairs if pair.before and pair.before.ok and pair.after.ok]
    old = [before.metrics["score"] for before, _ in scored]
    new = [pair.after.metrics["score"] for _, pair in scored]
    verdict = compared("score", old, new, groups=[pair.batch for _, pair in scored])
    share = fmean((after - before) / unit for before, after, unit in zip(old, new, scales(old), strict=True))
    reason = f"the mean score went from {fmean(old):.6g} to {fmean(new):.6g}, by {share:+.2%} a case."
    if verdict.kind == "improved" and share > 0:
        return replace(verdict, reason=reason)
    finding = "That is worse beyond chance." if shown_worse(verdict) else "That shows no gain beyond chance."
    return replace(verdict, kind="no_gain_shown", reason=f"{reason} {finding}")


def _first_allowed(evidence: Evidence) -> Verdict:
    mean = fmean(pair.after.metrics["score"] for pair in evidence.fresh if pair.after.ok)
    reason = f"The seed gave no allowed output to compare with. The champion's mean score is {mean:.6g}."
    return Verdict(kind="improved", reason=reason, measure="score", cases=len(evidence.fresh), after=mean)
