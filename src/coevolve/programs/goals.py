"""What makes one program better than another. Each goal is pure arithmetic on rows of trials, all on the same cases."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import log, trunc
from statistics import fmean, median
from typing import NamedTuple

from coevolve.core.fitness import Fitness
from coevolve.core.trial import Trial
from coevolve.programs.cases import Case, Row, Rows
from coevolve.programs.harness import NOT_LOADED

FAILED = -1e9  # Stands for a failed case among a fitness's case scores, which only ever order programs.


WEAKNESSES_SHOWN = 3


class SampleSizes(NamedTuple):
    """How many cases the audit and the validation set use, a mutation of an evaluator tries, and the hall of fame
    keeps, and how many `items` a new input may have. Being right is cheap to test, faults are rare, and
    counter-examples shrink to a few values. Instances to score or time are dear, and each tells more."""

    audit: int
    validation: int
    variants: int
    hall: int
    items: int


class Goal:
    """The defaults are those of a goal that neither scores, times nor repairs, and whose failures alone fall short."""

    name: str
    """As a task file and the templates call it."""
    objectives: tuple[str, ...]
    """The first is what `search.target` is compared with."""
    sample_sizes: SampleSizes
    scored = False
    """Whether outputs are better or worse by degrees, and not just right or wrong."""
    timed = False
    """Whether programs are compared by the time that they take."""
    repairs = False
    """Whether the seed is taken to be wrong, so that passing more cases is the gain."""

    def fitnesses(self, rows: Rows, cases: Sequence[Case]) -> dict[str, Fitness]:
        """By program id. The caller fills in the panel and the ties."""
        return {program: self.fitness([row[case.id] for case in cases]) for program, row in rows.items()}

    def fitness(self, trials: Sequence[Trial]) -> Fitness:
        """By default, the share of cases passed. A program is then a failure only if it never gave an answer."""
        passes = [float(trial.ok) for trial in trials]
        if not any(map(answered, trials)):
            return failure(trials, passes)
        share, summary = fmean(passes), f"It passes {sum(passes):.0f} of {len(trials)} cases."
        return Fitness("", share, {"passed": share}, case_scores=passes, passed=share, summary=summary)

    def shortfalls(self, rows: Rows, cases: Sequence[Case]) -> dict[str, list[float]]:
        """How far each program falls short on each case: 0 for not at all, and 1 for a failure."""
        return {program: [float(not row[case.id].ok) for case in cases] for program, row in rows.items()}

    def exposure(self, shortfalls: Sequence[float]) -> float:
        """What a set of cases exposes in one program, from 0 to 1. By default one counter-example says as much as ten
        of the same fault, which leaves room to look for others."""
        return max(shortfalls)

    def gain(self, new: float, old: float) -> float:
        """The step from one score to another, on a scale where 1 is large."""
        return (new - old) / max(1.0, abs(old))

    def weaknesses(self, row: Row, rows: Rows, cases: Sequence[Case], show: Callable[[Case], str]) -> list[str]:
        """Where a program that fails no case does worst, a line each. `rows` are those of its company."""
        return []


class Correct(Goal):
    """The share of cases passed."""

    name, repairs = "correct", True
    objectives: tuple[str, ...] = ("passed",)
    sample_sizes = SampleSizes(audit=300, validation=48, variants=64, hall=64, items=300)


class Fast(Goal):
    """The seed's time over the program's, on all the cases. A program that is wrong anywhere is a failure."""

    name, timed, objectives = "fast", True, ("speedup",)
    sample_sizes = SampleSizes(audit=200, validation=8, variants=24, hall=64, items=1000)
    # Laps of one program differ by about a tenth on a busy machine. The score moves in whole steps of this ratio, so
    # that noise leaves a tie, which the smaller edit wins.
    STEP = 1.15
    # Below the first, a call's time is mostly the sandbox's own. Above the second, a slower case only costs more.
    MEASURABLE_SECONDS, SLOW_SECONDS = 1e-4, 0.02

    def fitness(self, trials: Sequence[Trial]) -> Fitness:
        case_scores = [self._steps(speedup([trial])) if trial.ok else FAILED for trial in trials]
        if not all(trial.ok for trial in trials):
            return failure(trials, case_scores)
        ratio = speedup(trials)
        summary = f"It is right on all {len(trials)} cases, and runs at {ratio:.2f} times the seed's speed."
        score = self.STEP ** self._steps(ratio)
        return Fitness("", score, {"speedup": ratio}, case_scores=case_scores, summary=summary)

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

    def gain(self, new: float, old: float) -> float:
        return log(new / old, 10)

    def weaknesses(self, row: Row, rows: Rows, cases: Sequence[Case], show: Callable[[Case], str]) -> list[str]:
        seconds = {case: row[case.id].metrics.get("seconds", 0.0) for case in cases}
        return [f"{show(case)}: takes {1000 * seconds[case]:.2g} ms" for case in _largest(seconds)]


@dataclass
class Score(Goal):
    """The mean gain over the start, each case's as a share of the start's own score there, so that a large instance
    counts no more than a small one. Where the start has no score, the best known stands in."""

    start: str | None
    name, scored, objectives = "score", True, ("score", "gain")
    sample_sizes = SampleSizes(audit=60, validation=16, variants=24, hall=16, items=60)

    def fitnesses(self, rows: Rows, cases: Sequence[Case]) -> dict[str, Fitness]:
        start = rows.get(self.start or "", {})
        bases = [
            start[case.id].metrics["score"] if case.id in start and start[case.id].ok else best_known(rows, case) or 0.0
            for case in cases
        ]
        units = scales(bases)
        return {name: self._against([row[case.id] for case in cases], bases, units) for name, row in rows.items()}

    def _against(self, trials: Sequence[Trial], bases: Sequence[float], units: Sequence[float]) -> Fitness:
        case_scores = [
            bounded((trial.metrics["score"] - base) / unit) if trial.ok else FAILED
            for trial, base, unit in zip(trials, bases, units, strict=True)
        ]
        if not all(trial.ok for trial in trials):
            return failure(trials, case_scores)
        gain, mean = fmean(case_scores), sum(trial.metrics["score"] / len(trials) for trial in trials)
        against = "the seed" if self.start else "the best known"
        summary = f"Its mean score on {len(trials)} cases is {mean:.6g}: {gain:+.2%} a case against {against}."
        objectives = {"score": mean, "gain": gain}
        return Fitness("", gain, objectives, case_scores=case_scores, summary=summary)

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

    def weaknesses(self, row: Row, rows: Rows, cases: Sequence[Case], show: Callable[[Case], str]) -> list[str]:
        bests = {case: best_known(rows, case) for case in cases}
        shortfalls = {case: self._shortfall(row[case.id], bests[case]) for case in cases}
        return [
            f"{show(case)}: scores {row[case.id].metrics['score']:.6g}, and the best known is {bests[case]:.6g}"
            for case in _largest(shortfalls)
            if shortfalls[case]
        ]


def goal_named(name: str, start: str | None) -> Goal:
    """`start` is the id of the program that gains are measured from."""
    return next(goal for goal in (Correct(), Fast(), Score(start)) if goal.name == name)


def _largest(measure: Mapping[Case, float]) -> list[Case]:
    return sorted(measure, key=lambda case: -measure[case])[:WEAKNESSES_SHOWN]


def answered(trial: Trial) -> bool:
    return trial.status in ("ok", "wrong", "not_allowed")


def failure(trials: Sequence[Trial], case_scores: Sequence[float]) -> Fitness:
    causes = Counter(trial.status for trial in trials if not trial.ok and trial.status != "skipped")
    status = causes.most_common(1)[0][0] if causes else "skipped"
    failed = sum(not trial.ok for trial in trials)
    summary = "It does not load." if status == NOT_LOADED else f"It fails {failed} of {len(trials)} cases."
    return Fitness("", None, status=status, case_scores=case_scores, passed=1 - failed / len(trials), summary=summary)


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
