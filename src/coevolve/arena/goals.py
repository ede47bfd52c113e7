"""What makes one program better than another. Each goal is pure arithmetic on rows of trials, all on the same cases."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import log, trunc
from statistics import fmean, median
from typing import NamedTuple, Protocol, TypeAlias

from coevolve.arena.cases import Case
from coevolve.arena.referee import NOT_LOADED, Row
from coevolve.core.trial import Trial

Rows: TypeAlias = Mapping[str, Row]
"""Rows by program id."""

FAILED = -1e9  # Stands for a failed case among a mark's qualities, which only ever order programs.


@dataclass(frozen=True, slots=True, kw_only=True)
class Mark:
    """A program's result. `score` is None for a failure, whose cause is `status`. `passed` is a share of the cases,
    and `qualities` holds a number for each, higher for better."""

    score: float | None
    passed: float
    qualities: Sequence[float]
    summary: str
    status: str = "ok"
    objectives: Mapping[str, float] = field(default_factory=dict)


class SampleSizes(NamedTuple):
    """How many cases the audit and the yardstick use. Being right is cheap to test and faults are rare. Instances to
    score or time are dear, and each tells more."""

    audit: int
    yardstick: int


class Goal(Protocol):
    @property
    def objectives(self) -> tuple[str, ...]:
        """The first is what `search.target` is compared with."""

    @property
    def scored(self) -> bool:
        """Whether outputs are better or worse by degrees, and not just right or wrong."""

    @property
    def timed(self) -> bool:
        """Whether programs are compared by the time that they take."""

    @property
    def repairs(self) -> bool:
        """Whether the seed is taken to be wrong, so that passing more cases is the gain."""

    @property
    def sample_sizes(self) -> SampleSizes: ...

    def marks(self, rows: Rows, cases: Sequence[Case]) -> dict[str, Mark]: ...

    def shortfalls(self, rows: Rows, cases: Sequence[Case]) -> dict[str, list[float]]:
        """How far each program falls short on each case: 0 for not at all, and 1 for a failure."""

    def exposure(self, shortfalls: Sequence[float]) -> float:
        """What a set of cases exposes in one program, from 0 to 1."""

    def gain(self, new: float, old: float) -> float:
        """The step from one score to another, on a scale where 1 is large."""


class Correct:
    """The share of cases passed. A program is a failure only if it never gave an answer."""

    objectives: tuple[str, ...] = ("passed",)
    scored, timed, repairs = False, False, True
    sample_sizes = SampleSizes(audit=300, yardstick=48)

    def marks(self, rows: Rows, cases: Sequence[Case]) -> dict[str, Mark]:
        return {name: self._mark([row[case.id] for case in cases]) for name, row in rows.items()}

    def _mark(self, trials: Sequence[Trial]) -> Mark:
        qualities = [float(trial.ok) for trial in trials]
        if not any(map(answered, trials)):
            return failure(trials, qualities)
        share, summary = fmean(qualities), f"It passes {sum(qualities):.0f} of {len(trials)} cases."
        return Mark(score=share, passed=share, qualities=qualities, summary=summary, objectives={"passed": share})

    def shortfalls(self, rows: Rows, cases: Sequence[Case]) -> dict[str, list[float]]:
        return {name: [float(not row[case.id].ok) for case in cases] for name, row in rows.items()}

    def exposure(self, shortfalls: Sequence[float]) -> float:
        """One counter-example says as much as ten of the same fault, and leaves room to look for others."""
        return max(shortfalls)

    def gain(self, new: float, old: float) -> float:
        return new - old


class Fast:
    """The seed's time over the program's, on all the cases. A program that is wrong anywhere is a failure."""

    objectives = ("speedup",)
    scored, timed, repairs = False, True, False
    sample_sizes = SampleSizes(audit=200, yardstick=8)
    # Laps of one program differ by about a tenth on a busy machine. The score moves in whole steps of this ratio, so
    # that noise leaves a tie, which the smaller edit wins.
    STEP = 1.15
    # Below the first, a call's time is mostly the sandbox's own. Above the second, a slower case only costs more.
    MEASURABLE_SECONDS, SLOW_SECONDS = 1e-4, 0.02

    def marks(self, rows: Rows, cases: Sequence[Case]) -> dict[str, Mark]:
        return {name: self._mark([row[case.id] for case in cases]) for name, row in rows.items()}

    def _mark(self, trials: Sequence[Trial]) -> Mark:
        qualities = [self._steps(speedup([trial])) if trial.ok else FAILED for trial in trials]
        if not all(trial.ok for trial in trials):
            return failure(trials, qualities)
        ratio = speedup(trials)
        summary = f"It is right on all {len(trials)} cases, and runs at {ratio:.2f} times the seed's speed."
        score = self.STEP ** self._steps(ratio)
        return Mark(score=score, passed=1.0, qualities=qualities, summary=summary, objectives={"speedup": ratio})

    def _steps(self, ratio: float) -> int:
        return trunc(log(ratio, self.STEP))

    def shortfalls(self, rows: Rows, cases: Sequence[Case]) -> dict[str, list[float]]:
        return {name: [self._shortfall(row[case.id]) for case in cases] for name, row in rows.items()}

    def _shortfall(self, trial: Trial) -> float:
        """A slow case is worth at most half of a wrong one, by whole doublings of its time."""
        if not trial.ok:
            return 1.0
        seconds = min(max(trial.metrics.get("seconds", 0.0), self.MEASURABLE_SECONDS), self.SLOW_SECONDS)
        most = trunc(log(self.SLOW_SECONDS / self.MEASURABLE_SECONDS, 2))
        return trunc(log(seconds / self.MEASURABLE_SECONDS, 2)) / most / 2

    def exposure(self, shortfalls: Sequence[float]) -> float:
        return max(shortfalls)

    def gain(self, new: float, old: float) -> float:
        return log(new / old, 10)


@dataclass(frozen=True, slots=True)
class Score:
    """The mean gain over the start, each case's as a share of the start's own score there, so that a large instance
    counts no more than a small one. Where the start has no score, the best known stands in."""

    start: str | None
    objectives = ("score", "gain")
    scored, timed, repairs = True, False, False
    sample_sizes = SampleSizes(audit=60, yardstick=16)

    def marks(self, rows: Rows, cases: Sequence[Case]) -> dict[str, Mark]:
        start = rows.get(self.start or "", {})
        bases = [
            start[case.id].metrics["score"] if case.id in start and start[case.id].ok else best_known(rows, case) or 0.0
            for case in cases
        ]
        units = scales(bases)
        return {name: self._mark([row[case.id] for case in cases], bases, units) for name, row in rows.items()}

    def _mark(self, trials: Sequence[Trial], bases: Sequence[float], units: Sequence[float]) -> Mark:
        qualities = [
            bounded((trial.metrics["score"] - base) / unit) if trial.ok else FAILED
            for trial, base, unit in zip(trials, bases, units, strict=True)
        ]
        if not all(trial.ok for trial in trials):
            return failure(trials, qualities)
        gain, mean = fmean(qualities), sum(trial.metrics["score"] / len(trials) for trial in trials)
        against = "the seed" if self.start else "the best known"
        summary = f"Its mean score on {len(trials)} cases is {mean:.6g}: {gain:+.2%} a case against {against}."
        objectives = {"score": mean, "gain": gain}
        return Mark(score=gain, passed=1.0, qualities=qualities, summary=summary, objectives=objectives)

    def shortfalls(self, rows: Rows, cases: Sequence[Case]) -> dict[str, list[float]]:
        bests = [best_known(rows, case) for case in cases]
        return {
            name: [self._shortfall(row[case.id], best) for case, best in zip(cases, bests, strict=True)]
            for name, row in rows.items()
        }

    def _shortfall(self, trial: Trial, best: float | None) -> float:
        """An instance that nothing is known to solve exposes nothing: it may only be too large for the limits."""
        if best is None:
            return 0.0
        if not trial.ok:
            return 1.0
        score = trial.metrics["score"]
        return min(1.0, (best - score) / max(abs(best), abs(score))) if score < best else 0.0

    def exposure(self, shortfalls: Sequence[float]) -> float:
        return fmean(shortfalls)

    def gain(self, new: float, old: float) -> float:
        return (new - old) / max(1.0, abs(old))


def answered(trial: Trial) -> bool:
    return trial.status in ("ok", "wrong", "not_allowed")


def failure(trials: Sequence[Trial], qualities: Sequence[float]) -> Mark:
    causes = Counter(trial.status for trial in trials if not trial.ok and trial.status != "skipped")
    status = causes.most_common(1)[0][0] if causes else "skipped"
    failed = sum(not trial.ok for trial in trials)
    summary = "It does not load." if status == NOT_LOADED else f"It fails {failed} of {len(trials)} cases."
    return Mark(score=None, passed=1 - failed / len(trials), qualities=qualities, summary=summary, status=status)


def speedup(trials: Sequence[Trial]) -> float:
    timed = [trial.metrics for trial in trials if "seconds" in trial.metrics]
    own, seeds = (sum(metrics[name] for metrics in timed) for name in ("seconds", "seed_seconds"))
    return seeds / own if own and seeds else 1.0


def best_known(rows: Rows, case: Case) -> float | None:
    scores = [row[case.id].metrics["score"] for row in rows.values() if row[case.id].ok]
    return max(scores if case.best is None else [*scores, case.best], default=None)


def scales(bases: Sequence[float]) -> list[float]:
    """What a gain on each case is divided by. A base near zero would make any change look vast, so there is a floor."""
    typical = median(map(abs, bases))
    return [max(abs(base), typical / 10 if typical else 1.0) for base in bases]


def bounded(gain: float) -> float:
    return max(FAILED / 2, min(gain, -FAILED / 2))
