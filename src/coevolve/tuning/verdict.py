"""Whether the champion is better than the start, on cases that the search never used."""

from typing import Literal

from coevolve.core.conclusion import Verdict
from coevolve.search.intervals import FEWEST
from coevolve.tuning.comparison import Comparison
from coevolve.tuning.founding import last_line
from coevolve.tuning.scorer import UNSCORED
from coevolve.tuning.sheet import UNSCORED_SHARE

# With fewer cases than this, a gain of half a deviation is missed more often than one time in five.
FEW = 34


def verdict_of(comparison: Comparison, kind_of_case: str) -> Verdict:
    """`kind_of_case` is "held-out" or "test"."""
    measure, count = comparison.goal.measure, comparison.count
    if obstacle := _obstacle(comparison, kind_of_case):
        return Verdict(kind="unverified", reason=obstacle, measure=measure, cases=count)
    change, cases = comparison.overall, f"{count} {kind_of_case} case{'s' * (count != 1)}"
    gain = change.gain
    moved = f"On {cases}, {measure} went from {change.before:.4g} to {change.after:.4g}"
    improved = gain.low is not None and gain.low > 0 and not comparison.failed_by(comparison.after)
    kind: Literal["improved", "no_gain_shown", "unverified"]
    if comparison.before.candidate == comparison.after.candidate:
        kind, reason = "no_gain_shown", "No configuration beat the starting one on the training cases."
    elif gain.low is None or gain.high is None:
        kind, reason = "unverified", f"{moved}, but that is too few cases to tell: it takes {FEWEST} at the very least."
    else:
        kind = "improved" if improved else "no_gain_shown"
        interval = f"a gain of {gain.mean:.3g} (95% interval {gain.low:.3g} to {gain.high:.3g})"
        reason = " ".join([f"{moved}: {interval}.", *_remarks(comparison, gain.low, gain.high)])
    return Verdict(
        kind=kind,
        reason=reason,
        measure=measure,
        cases=count,
        before=change.before,
        after=change.after,
        gain=gain.mean,
        low=gain.low,
        high=gain.high,
    )


def _obstacle(comparison: Comparison, kind_of_case: str) -> str | None:
    before, after = comparison.before, comparison.after
    total = len(before.cases)
    if not total:
        return (
            "No case was held out, so there are too few cases to tell a real gain from one that only fits the training "
            "cases. Give about 200 cases, in more than one group, and leave holdout above 0."
        )
    if not (before.met.all() and after.met.all()):
        return f"The budget ran out before the {kind_of_case} cases were scored. Raise it and run again."
    unscored = {place for sheet in (before, after) for place, cause in sheet.causes.items() if cause == UNSCORED}
    if len(unscored) > 2 * UNSCORED_SHARE * total:
        return f"Only {total - len(unscored)} of {total} {kind_of_case} cases were judged. Try a stronger judge."
    if not comparison.count:
        return f"No {kind_of_case} case could be scored: {last_line(after.explain(min(after.causes)))}"
    return None


def _remarks(comparison: Comparison, low: float, high: float) -> list[str]:
    remarks = []
    if high < 0:
        remarks.append("The champion is worse there, so keep the starting configuration.")
    elif low <= 0:
        few = ", and these are too few cases to tell any but a large gain" if comparison.count < FEW else ""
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
