"""The verdict where the goal is to be faster."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from coevolve.core.conclusion import Verdict
from coevolve.programs.cases import Case, smallest_first
from coevolve.programs.function.audit.enlarging import repetitive
from coevolve.programs.function.audit.measuring import Measurer
from coevolve.programs.function.audit.rule import Evidence, Ruling, without_gain
from coevolve.programs.function.timing import Timing
from coevolve.programs.goals import Fast
from coevolve.search.intervals import FEWEST
from coevolve.search.verdict import compared, shown_worse

RACES, LAPS, ENLARGED = 16, FEWEST, 2
# The sandbox takes about 0.15 ms for any call. A case that takes this long has room to show a gain.
TELLING_SECONDS = 1e-3

Laps = Sequence[Sequence[tuple[Timing, Timing]]]
"""For each lap and each case in it, the seed's timing and the champion's."""


@dataclass(frozen=True)
class SpeedRule:
    """A gain is one for a first call, loading included. `size` is the audit's."""

    size: int

    @property
    def trials(self) -> int:
        return LAPS * lap_size(self.size)

    async def decide(self, evidence: Evidence, measurer: Measurer) -> Ruling:
        if ruling := without_gain(evidence, measurer):
            return ruling
        own, others = self._raced(evidence)
        own_fresh = any(pair.case in own for pair in evidence.fresh)
        enlarged = await _enlarged(evidence, measurer, [*own[-1:], *others[-1:]])
        others = [*others, *enlarged][len(enlarged) :]
        laps = []
        for lap in range(LAPS):
            if (timings := await measurer.timings([*own, *others], lap)) is None:
                return Ruling(Verdict(kind="unverified", reason="The audit could not time the champion in the limits."))
            laps.append(timings)
        ruling = speed_ruling(laps, own=len(own), known=0 if own_fresh else len(own))
        right = sum(pair.after.ok for pair in evidence.fresh)
        share = "all " if right == len(evidence.fresh) else f"{right} of "
        cases = f"{share}{len(evidence.fresh)} {'known' if evidence.closed else 'fresh'} cases"
        raced = f"On {ruling.verdict.cases} of the largest"
        if enlarged:
            raced = f"Those are too quick to time. On {ruling.verdict.cases} that include inputs made larger,"
        reason = f"The champion is right on {cases}. {raced} {ruling.verdict.reason}"
        return replace(ruling, verdict=replace(ruling.verdict, reason=reason))

    def _raced(self, evidence: Evidence) -> tuple[list[Case], list[Case]]:
        """The largest of the user's own cases, fresh ones if there are any, and the largest of the other fresh."""
        count = lap_size(self.size)
        fresh = smallest_first(pair.case for pair in evidence.fresh if pair.after.ok)
        own = [case for case in fresh if case.id in evidence.own]
        own = own or smallest_first(case for case in evidence.passed if case.id in evidence.own)
        own = own[-max(1, count // 4) :]
        return own, [case for case in fresh if case not in own][-max(1, count - len(own)) :]


async def _enlarged(evidence: Evidence, measurer: Measurer, largest: Sequence[Case]) -> list[Case]:
    """If even the `largest` are too quick to tell, the smallest large cases that are not and flatter no cache."""
    if any([await measurer.start_seconds(case) >= TELLING_SECONDS for case in largest]):
        return []
    found: list[Case] = []
    for case in smallest_first(evidence.large):
        if len(found) < ENLARGED and not any(map(repetitive, case.values)):
            found += [case] if await measurer.start_seconds(case) >= TELLING_SECONDS else []
    return found


def lap_size(size: int) -> int:
    """How many of an audit's cases are raced. All the laps together take no more trials than it has cases."""
    return min(RACES, size // LAPS)


def speed_ruling(laps: Laps, *, own: int, known: int = 0) -> Ruling:
    """The first `own` cases of each lap are the user's. Variants repeat their items far more than those may, which
    flatters a cache, so where the user's take long enough to tell, the gain must show on them too. The first
    `known` were seen by the search, so they can only count against a gain."""
    first = faster([[(old.first, new.first) for old, new in lap[known:]] for lap in laps])
    if first.kind != "improved":
        again = faster([[(old.again, new.again) for old, new in lap[known:]] for lap in laps])
        if again.kind == "improved":
            reason = f"{first.reason} Once loaded, it repeats a call at {_ratio(again):.3g} times the seed's speed."
            first = replace(first, reason=reason, caveat="it is faster only for repeated calls")
        return Ruling(first, keep_start=shown_worse(first))
    telling = [at for at in range(own) if min(max(each.first for each in lap[at]) for lap in laps) >= TELLING_SECONDS]
    if telling:
        usual = faster([[(lap[at][0].first, lap[at][1].first) for at in telling] for lap in laps])
        if _ratio(usual) < Fast.STEP:
            reason = f"{first.reason} But on cases like the task's own it runs at {_ratio(usual):.3g} times that speed."
            caveat = "it is faster only on inputs unlike the task's own"
            return Ruling(replace(first, kind="no_gain_shown", reason=reason, caveat=caveat), shown_worse(usual))
    return Ruling(first)


def faster(laps: Sequence[Sequence[tuple[float, float]]]) -> Verdict:
    """Each lap holds the seed's seconds and the champion's, for each case.

    A busy moment slows many cases of a lap, so a gain must show across laps, and not only across cases.
    """
    old, new = ([pair[side] for lap in laps for pair in lap] for side in (0, 1))
    groups = [str(number) for number, lap in enumerate(laps) for _ in lap]
    verdict = replace(compared("seconds a call", old, new, sign=-1, groups=groups), cases=len(laps[0]))
    reason = f"a first call, with loading, runs at {_ratio(verdict):.3g} times the seed's speed."
    if verdict.kind == "improved" and _ratio(verdict) >= Fast.STEP:
        return replace(verdict, reason=reason)
    finding = "That is slower beyond chance." if shown_worse(verdict) else "That is within the noise of timing."
    return replace(verdict, kind="no_gain_shown", reason=f"{reason} {finding}")


def _ratio(verdict: Verdict) -> float:
    return (verdict.before or 0.0) / (verdict.after or 1.0)
