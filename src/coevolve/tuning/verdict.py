"""Whether the champion is better than the start, on cases that the search never used."""

from collections.abc import Sequence
from dataclasses import replace

from coevolve.core.conclusion import Verdict
from coevolve.core.context import Context
from coevolve.core.identity import content_id
from coevolve.search.intervals import FEWEST
from coevolve.search.verdict import verdict_on
from coevolve.tuning.cases import DataCase
from coevolve.tuning.comparison import Comparison
from coevolve.tuning.scorer import UNSCORED
from coevolve.tuning.scores import UNSCORED_SHARE, last_line

# With fewer cases than this, a gain of half a deviation is missed more often than one time in five.
FEW = 34


def verdict_of(comparison: Comparison, kind_of_case: str, looks: int = 1) -> Verdict:
    """`kind_of_case` is "held-out" or "test". `looks` counts the verdicts that these cases have given in this run."""
    verdict = _judged(comparison, kind_of_case)
    remarks, caveat = [verdict.reason], ""
    if comparison.distinct < comparison.count:
        remarks.append(f"Copies count as one: there were {comparison.count} rows.")
    if unmet := int((~(comparison.before.met & comparison.after.met)).sum()) * (verdict.gain is not None):
        remarks.append(f"The budget did not cover {unmet} more.")
    if looks > 1:
        remarks.append(
            f"This is look {looks} at the {kind_of_case} cases, and the interval allows for just one: each is another "
            "chance for luck."
        )
        caveat = f"this is look {looks} at these cases" if verdict.kind == "improved" else ""
    if comparison.worse:
        remarks.append("The champion did worse there, so best/ holds the starting configuration.")
    return replace(verdict, reason=" ".join(remarks), caveat=caveat)


def _judged(comparison: Comparison, kind_of_case: str) -> Verdict:
    measure, count = comparison.goal.measure, comparison.distinct
    if obstacle := _obstacle(comparison, kind_of_case):
        return Verdict(kind="unverified", reason=obstacle, measure=measure, cases=count)
    change, cases = comparison.overall, f"{count} {kind_of_case} case{'s' * (count != 1)}"
    gain = change.gain
    moved = f"On {cases}, {measure} went from {change.before:.4g} to {change.after:.4g}"
    verdict = verdict_on(gain, measure, cases=count, before=change.before, after=change.after)
    if comparison.before.candidate == comparison.after.candidate:
        reason = "No configuration beat the starting one on the training cases."
        return replace(verdict, kind="no_gain_shown", reason=reason)
    if gain.low is None or gain.high is None:
        reason = f"{moved}, but that is too few cases to tell: it takes {FEWEST} at the very least."
        return replace(verdict, kind="unverified", reason=reason)
    if comparison.failed_by(comparison.after):
        verdict = replace(verdict, kind="no_gain_shown")
    interval = f"a gain of {gain.mean:.3g} (95% interval {gain.low:.3g} to {gain.high:.3g})"
    return replace(verdict, reason=" ".join([f"{moved}: {interval}.", *_remarks(comparison, gain.low)]))


def _obstacle(comparison: Comparison, kind_of_case: str) -> str | None:
    before, after = comparison.before, comparison.after
    total = len(before.cases)
    if not total:
        return (
            "No case was held out that is not a copy of a training case, so there are too few cases to tell a real "
            "gain from one that only fits the training cases. Give about 200 cases, in more than one group, and "
            "leave holdout above 0."
        )
    if (before.met & after.met).sum() < min(total, FEWEST):
        return f"The budget ran out before the {kind_of_case} cases were scored. Raise it and run again."
    unscored = {place for row in (before, after) for place, cause in row.causes.items() if cause == UNSCORED}
    if len(unscored) > 2 * UNSCORED_SHARE * total:
        return f"Only {total - len(unscored)} of {total} {kind_of_case} cases were judged. Try a stronger judge."
    if not comparison.count:
        return f"No {kind_of_case} case could be scored: {last_line(after.explain(min(after.causes)))}"
    return None


def _remarks(comparison: Comparison, low: float) -> list[str]:
    remarks = []
    if low <= 0 and not comparison.worse:
        few = ", and these are too few cases to tell any but a large gain" if comparison.distinct < FEW else ""
        remarks.append(f"That could be luck{few}.")
    if broken := comparison.failed_by(comparison.after):
        remarks.append(
            f"The champion fails on {len(broken)} that the start answers, so no gain is claimed: "
            f"{last_line(comparison.after.explain(broken[0]))}"
        )
    if mended := comparison.failed_by(comparison.before):
        remarks.append(f"The start fails on {len(mended)}, which count as the worst value seen.")
    if low > 0 and (groups := len(set(comparison.groups))) < FEWEST:
        remarks.append(f"They come from {groups} group{'s' * (groups != 1)}, and other groups may differ more.")
    return remarks


async def count_look(occasion: str, cases: Sequence[DataCase], context: Context) -> int:
    """Which look at these cases this occasion is, from 1. Asking again for the same occasion counts nothing."""

    async def claim() -> str:
        return occasion

    which, number = content_id([case.id for case in cases]), 1
    while await context.remember(["look", which, number], claim) != occasion:
        number += 1
    return number
