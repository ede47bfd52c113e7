"""Cases toward the limits of what the anchor admits, far larger than the search can afford."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import log
from typing import Any

from coevolve.core.candidate import Candidate
from coevolve.mutators.inputs.constants import harvest
from coevolve.programs.cases import Case, smallest_first
from coevolve.programs.function.audit.enlarging import WAYS, extent
from coevolve.programs.function.audit.measuring import Pair
from coevolve.programs.function.grading import ANCHOR_FAULT
from coevolve.programs.function.harness import FunctionHarness
from coevolve.programs.function.input_mutator import InputMutator
from coevolve.programs.goals import Goal
from coevolve.sandbox import codec

# The third is just past Python's limit on recursion. The bounds that the anchor names are tried as well.
SIZES = (32, 200, 1200, 5000, 20_000)
LONGEST = 100_000  # Items of a collection. An integer may be as large as the anchor names.
MOST_SERIES, MOST_BOUNDS = 12, 4
VARIED_UP_TO = 1200  # Work inside built-ins is dear beyond this and is not counted, so one series goes on per argument.
COMPARED = 3  # Of the champion's failures, the smallest that the start is run on.
# Lines that the reference may run, for one input and for all: about a second each, and enough for a quadratic loop
# over 1,200 items. Counting lines, not seconds, makes every run reach the same sizes.
STEPS, ALL_STEPS = 6_000_000, 10_000_000
REFERENCE_SECONDS = 2.0
SECONDS = 0.5  # For a program, where running out of time is not held against it.
_TOO_DEAR = ("timeout", "memory", "steps", "output", "skipped", ANCHOR_FAULT)


@dataclass
class _Series:
    """One input with the arguments at `places` made ever larger. At the last `size` the reference ran `steps` lines,
    which were growing as the size to the `power`."""

    parent: Case
    places: tuple[int, ...]
    way: Callable[[Any, int], Any]
    size: int
    steps: int = 0
    power: float = 1.0

    def at(self, size: int) -> str | None:
        """The input in the codec's text, unless the way does not suit."""
        values = list(self.parent.values)
        for place in self.places:
            if size > LONGEST and type(values[place]) is not int:
                return None
            values[place] = self.way(values[place], size)
        return None if any(values[place] is None for place in self.places) else codec.dumps(tuple(values))

    def forecast(self, size: int) -> float:
        return float(self.steps * (size / self.size) ** self.power)

    def reach(self, size: int, steps: int) -> None:
        if self.steps and steps:
            self.power = min(4.0, max(0.0, log(steps / self.steps) / log(size / self.size)))
        self.size, self.steps = size, steps


async def large_cases(mutator: InputMutator) -> list[Case]:
    """Enlarge the user's cases step by step, for as long as the reference can afford to answer."""
    anchor = mutator.anchor
    cases: list[Case] = []
    growing, left = _series(mutator.home), float(ALL_STEPS)
    for size in _sizes(mutator):
        if size > VARIED_UP_TO:
            growing = _furthest(growing)
        due: dict[str, _Series] = {}
        for series in growing:
            cost = series.forecast(size)
            if series.size < size and cost <= min(STEPS, left) and (args := series.at(size)) and args not in due:
                due[args], left = series, left - cost
        dearest = max((series.forecast(size) for series in due.values()), default=0)
        steps = int(min(STEPS, max(4 * dearest, 10 * (mutator.limits.steps or STEPS))))
        limits = replace(anchor.problem.limits, steps=steps, seconds=REFERENCE_SECONDS)
        admissions = await anchor.admit(list(due), limits=limits, patience=1)
        for series, admission in zip(due.values(), admissions, strict=True):
            ran = admission.run.steps if admission.run else 0
            left -= max(0.0, ran - series.forecast(size))
            if admission.case and mutator.fair(admission.case):
                cases.append(admission.case)
                series.reach(size, ran)
            elif admission.faulty or admission.case:
                growing.remove(series)
    return cases


async def large_pairs(harness: FunctionHarness, goal: Goal, champion: Candidate, cases: Sequence[Case]) -> list[Pair]:
    """The cases that the champion passes, where the start is not run and is taken to pass, and its smallest failures.

    An input that is merely too dear is left out, unless speed is the goal and the start needs under half the limit.
    """
    harness, start, limits = harness.untimed(), harness.problem.start, harness.problem.limits
    if not goal.timed:
        limits = replace(limits, seconds=min(limits.seconds, SECONDS))
    after = await harness.within(limits).trials(champion.text, cases, patience=1)
    pairs = [Pair(case, trial if start else None, trial) for case, trial in zip(cases, after, strict=True) if trial.ok]
    failed = {case: trial for case, trial in zip(cases, after, strict=True) if trial.status not in ("ok", "skipped")}
    smallest = smallest_first(failed)[:COMPARED]
    halved = harness.within(replace(limits, seconds=limits.seconds / 2))
    before = await halved.trials(start.text, smallest, patience=1) if start else [None] * len(smallest)
    pairs += [Pair(case, trial, failed[case]) for case, trial in zip(smallest, before, strict=True)]
    return [pair for pair in pairs if pair.after.status not in _TOO_DEAR or (goal.timed and pair.start_passed)]


def _furthest(growing: Sequence[_Series]) -> list[_Series]:
    """For each choice of arguments, the first of the series that have grown most."""
    kept: dict[tuple[int, ...], _Series] = {}
    for series in sorted(growing, key=lambda series: -series.size):
        kept.setdefault(series.places, series)
    return list(kept.values())


def _sizes(mutator: InputMutator) -> list[int]:
    """Ascending, but a bound is followed by the size below it, for a series that the bound itself refuses."""
    anchor = mutator.anchor
    named = harvest(anchor.file.source).numbers if anchor.file and "valid" in anchor.parts else ()
    bounds = sorted({int(abs(number)) for number in named if SIZES[0] < abs(number) < 2**64})[-MOST_BOUNDS:]
    return [each for size in sorted({*SIZES, *bounds}) for each in ((size, size - 1) if size in bounds else (size,))]


def _series(home: Sequence[Case]) -> list[_Series]:
    """From the largest of the user's cases and a middling one: each argument alone, and all of one type together."""
    answered = smallest_first(case for case in home if case.raises is None)
    parents = dict.fromkeys([*answered[-1:], *answered[len(answered) // 2 :][:1]])
    found = [
        _Series(parent, places, way, max(extent(parent.values[place]) for place in places))
        for parent in parents
        for way in WAYS
        for places in _places(parent.values)
    ]
    return [series for series in found if series.at(1)][:MOST_SERIES]


def _places(values: Sequence[Any]) -> Iterator[tuple[int, ...]]:
    places = [at for at, value in enumerate(values) if extent(value)]
    twins = (tuple(at for at in places if type(values[at]) is type(values[place])) for place in places)
    yield from dict.fromkeys([*((place,) for place in places), *twins])
