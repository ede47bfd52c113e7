"""The verdict's rule, for every kind of task: a gain is claimed only if its paired interval lies above zero."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from coevolve.core.conclusion import Verdict
from coevolve.search.intervals import Interval, paired_interval


def compared(
    measure: str, old: Sequence[float], new: Sequence[float], *, sign: int = 1, groups: Sequence[str] = ()
) -> Verdict:
    """From each case's pair of values. With a `sign` of -1, less is better. Cases of one group may move together."""
    groups = groups or [str(at) for at in range(len(old))]
    gain = paired_interval(sign * np.array(old), sign * np.array(new), groups)
    return verdict_on(gain, measure, cases=len(old), before=fmean(old), after=fmean(new))


def verdict_on(gain: Interval, measure: str, *, cases: int, before: float, after: float) -> Verdict:
    """The reason is left for the caller to give."""
    return Verdict(
        kind="improved" if gain.low is not None and gain.low > 0 else "no_gain_shown",
        reason="",
        measure=measure,
        cases=cases,
        before=before,
        after=after,
        gain=gain.mean,
        low=gain.low,
        high=gain.high,
    )


def shown_worse(gain: Interval | Verdict) -> bool:
    return gain.high is not None and gain.high < 0
