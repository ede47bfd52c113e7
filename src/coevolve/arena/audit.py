"""The verdict: the champion against the start, on fresh cases."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from coevolve.arena.cases import Case, distinct, smallest_first
from coevolve.arena.fresh import Well
from coevolve.arena.goals import Fast, scales
from coevolve.arena.programs.ladder import failed_cases
from coevolve.arena.referee import Row
from coevolve.arena.ring import Ring
from coevolve.core.candidate import Candidate
from coevolve.core.conclusion import Verdict
from coevolve.core.context import Context
from coevolve.core.trial import Meeting, Trial
from coevolve.search.intervals import FEWEST, paired_interval

RACES, LAPS = 16, FEWEST


@dataclass(frozen=True)
class Finding:
    """`failures` are fresh cases that the champion fails, smallest first. It is `unsafe` where it was meant to keep
    the start's behaviour and did not: the start is then the better program to keep."""

    verdict: Verdict
    cases: Sequence[Case] = ()
    failures: Sequence[tuple[Case, Trial]] = ()
    unsafe: bool = False


@dataclass(frozen=True)
class Audit:
    """`size` is how many cases to use at most. `known` are inputs that the run has had at hand, in the codec's text."""

    ring: Ring
    champion: Candidate
    size: int
    known: frozenset[str]
    context: Context

    async def run(self) -> Finding:
        ring = self.ring
        if not ring.referee.anchor.decides:
            return _unverified(
                "There is no anchor, so programs were ranked by the examples and by their agreement with evolved "
                "checks. Nothing trusted has judged the champion on other inputs."
            )
        cases = await self._cases()
        closed = len(cases) < FEWEST
        if closed and ring.problem.goal == "correct":
            return _unverified(
                "The anchor admits too few inputs that the search had not used, so none are left to audit on."
            )
        cases = list(ring.panel.home) if closed else cases
        rows = await self._rows(cases, races=False)
        if rows is None:
            return _unverified("The budget could not cover the audit. Raise budget.trials and run again.")
        before, after = rows
        failures = [(case, after[case.id]) for case in failed_cases(cases, after)]
        broken = [case for case, _ in failures if before and before[case.id].ok]
        if ring.problem.goal == "correct":
            verdict = self._correctness(cases, before, after)
        elif failures and (broken or len(failures) == len(cases)):
            kept = " The seed is kept. If such inputs cannot occur, refuse them in the anchor's valid." * bool(broken)
            reason = f"The champion {self.champion.id[:8]} fails {len(failures)} of {len(cases)} fresh cases.{kept}"
            verdict = Verdict(kind="no_gain_shown", reason=reason, measure="share of cases passed", cases=len(cases))
        else:
            verdict = await self._gain([case for case in cases if after[case.id].ok], before, after, closed=closed)
        return Finding(verdict, cases, failures, unsafe=ring.problem.goal != "correct" and bool(broken))

    async def _cases(self) -> list[Case]:
        """Like the user's own for a score. Where being right is at stake, also near all that has broken a program."""
        ring, problem, panel = self.ring, self.ring.problem, self.ring.panel
        well = Well(ring.registry, "audit", self.known)
        if problem.goal == "score":
            cases = await well.drawn(problem.evaluator, self.size)
            return self._unused(cases if len(cases) >= FEWEST else [*cases, *await well.varied(panel.home, self.size)])
        share = min(self.size // 3, RACES) if problem.goal == "fast" else self.size // 3
        cases = await well.drawn(problem.evaluator, share)
        for name in panel.suites:
            cases += await well.drawn(self.context.history.candidate(name), share // len(panel.suites))
        evolved = [case for suite in panel.suites.values() for case in suite]
        if problem.goal == "fast":
            best = ring.ladder.members[0].row
            slowest = sorted(panel.cases, key=lambda case: -best[case.id].metrics.get("seed_seconds", 0.0))
            cases += await well.varied(slowest[:4], share)
        small = smallest_first(panel.home)[: max(8, len(panel.home) // 2)] if problem.goal == "fast" else panel.home
        groups = [group for group in ([exhibit.case for exhibit in panel.hall], small, evolved) if group]
        for number, parents in enumerate(groups):
            cases += await well.varied(parents, max(0, self.size - len(cases)) // (len(groups) - number))
        return self._unused(cases)

    def _unused(self, cases: Sequence[Case]) -> list[Case]:
        """The start has met every panel, so a case that neither it nor a champion has met was on none."""
        ring, history = self.ring, self.context.history
        witnesses = {
            self.champion,
            *ring.problem.programs[:1],
            *(history.candidate(r.program) for r in ring.chronicle.reigns),
        }
        meetings = [Meeting(program, case.id) for program in witnesses for case in cases]
        used = {meeting.opponent for meeting in history.recorded(ring.referee.scorer, meetings)}
        return distinct(case for case in cases if case.id not in used)[: self.size]

    async def _rows(self, cases: Sequence[Case], *, races: bool, lap: int = 0) -> tuple[Row | None, Row] | None:
        """The start's row, if there is a start, and the champion's. None if the budget is short."""
        referee = self.ring.referee.apart(f"audit {'race ' * races}{lap}", races=races, first_repeat=1000 * (lap + 1))
        start = None if races else self.ring.problem.start
        programs = list(dict.fromkeys([self.champion, *([start] if start else [])]))
        rows = await referee.meet(programs, cases, self.context)
        return (rows[start.id] if start else None, rows[self.champion.id]) if len(rows) == len(programs) else None

    def _correctness(self, cases: Sequence[Case], before: Row | None, after: Row) -> Verdict:
        old = [float(bool(before and before[case.id].ok)) for case in cases]
        new = [float(after[case.id].ok) for case in cases]
        verdict = compared("share of cases passed", old, new)
        passes = f"passes {sum(new):.0f} of {len(cases)} fresh cases"
        if self.champion == self.ring.problem.start:
            return replace(verdict, reason=f"No program beat the seed, which {passes}.")
        seed = f", and the seed {sum(old):.0f}" if before else ""
        doubt = "" if verdict.kind == "improved" else " That is too little to rule out chance."
        return replace(verdict, reason=f"The champion {passes}{seed}.{doubt}")

    async def _gain(self, cases: Sequence[Case], before: Row | None, after: Row, *, closed: bool) -> Verdict:
        if self.champion == self.ring.problem.start:
            return Verdict(kind="no_gain_shown", reason="No program beat the seed.", cases=len(cases))
        if self.ring.problem.goal == "fast":
            return await self._speed(cases, closed=closed)
        if before is None or not (cases := [case for case in cases if before[case.id].ok]):
            mean = fmean(trial.metrics["score"] for trial in after.values() if trial.ok)
            reason = f"The seed gave no allowed output to compare with. The champion's mean score is {mean:.6g}."
            return Verdict(kind="improved", reason=reason, measure="score", cases=len(after), after=mean)
        pairs = [(before[case.id], after[case.id]) for case in cases]
        for lap in range(1, FEWEST if closed else 0):
            if (rows := await self._rows(cases, races=False, lap=lap)) and rows[0]:
                pairs += [(rows[0][case.id], rows[1][case.id]) for case in cases]
        scores = [(one.metrics["score"], other.metrics["score"]) for one, other in pairs if one.ok and other.ok]
        return _scores(scores, len(cases), closed=closed)

    async def _speed(self, cases: Sequence[Case], *, closed: bool) -> Verdict:
        raced = smallest_first(cases)[-lap_size(self.size) :]
        laps: list[list[tuple[float, float]]] = []
        for lap in range(LAPS):
            rows = await self._rows(raced, races=True, lap=lap)
            if rows is None or not all("seconds" in trial.metrics for trial in rows[1].values()):
                return _unverified("The audit could not time the champion within the budget and limits.").verdict
            laps.append([(trial.metrics["seed_seconds"], trial.metrics["seconds"]) for trial in rows[1].values()])
        verdict = faster(laps)
        right = f"The champion is right on all {len(cases)} {'known' if closed else 'fresh'} cases"
        return replace(verdict, reason=f"{right}, and on the {len(raced)} largest {verdict.reason}")


def lap_size(size: int) -> int:
    """How many of an audit's cases are raced. All the laps together take no more trials than it has cases."""
    return min(RACES, size // LAPS)


def faster(laps: Sequence[Sequence[tuple[float, float]]]) -> Verdict:
    """Each lap holds the seed's seconds and the champion's, for each case.

    A busy moment slows all the cases of one side of a lap, so a gain must show across laps, and not only across cases.
    """
    old, new = ([pair[side] for lap in laps for pair in lap] for side in (0, 1))
    groups = [str(number) for number, lap in enumerate(laps) for _ in lap]
    verdict = replace(compared("seconds a call", old, new, sign=-1, groups=groups), cases=len(laps[0]))
    ratio = sum(old) / (sum(new) or 1.0)
    reason = f"it runs at {ratio:.3g} times the seed's speed."
    if verdict.kind == "improved" and ratio >= Fast.STEP:
        return replace(verdict, reason=reason)
    return replace(verdict, kind="no_gain_shown", reason=f"{reason} That is within the noise of timing, or slower.")


def _scores(pairs: Sequence[tuple[float, float]], cases: int, *, closed: bool) -> Verdict:
    """Both the mean gain and the mean of the gains as shares must be above zero, so no large instance decides alone."""
    old, new = [before for before, _ in pairs], [after for _, after in pairs]
    verdict = compared("score", old, new)
    shares = [(after - before) / unit for (before, after), unit in zip(pairs, scales(old), strict=True)]
    where = f"On {cases} fresh cases"
    if closed:
        where = f"The task has no inputs but its own {cases}, which were run {len(pairs) // cases} more times. There"
    reason = f"{where} the mean score went from {fmean(old):.6g} to {fmean(new):.6g}, by {fmean(shares):+.2%} a case."
    if verdict.kind == "improved" and fmean(shares) > 0:
        return replace(verdict, reason=reason, cases=cases)
    return replace(verdict, kind="no_gain_shown", reason=f"{reason} That shows no gain beyond chance.", cases=cases)


def compared(
    measure: str, old: Sequence[float], new: Sequence[float], *, sign: int = 1, groups: Sequence[str] = ()
) -> Verdict:
    groups = groups or [str(at) for at in range(len(old))]
    interval = paired_interval(sign * np.array(old), sign * np.array(new), groups)
    return Verdict(
        kind="improved" if interval.low is not None and interval.low > 0 else "no_gain_shown",
        reason="",
        measure=measure,
        cases=len(old),
        before=fmean(old),
        after=fmean(new),
        gain=interval.mean,
        low=interval.low,
        high=interval.high,
    )


def _unverified(reason: str) -> Finding:
    return Finding(Verdict(kind="unverified", reason=reason))
