"""New cases near known ones: varied, then put to the anchor under limits tight enough to try many."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf, isfinite
from random import Random

from coevolve.core.execution import Call, Execution, Limits, Outcome
from coevolve.mutators.inputs.constants import Constants, harvest
from coevolve.mutators.inputs.literals import parts, size
from coevolve.mutators.inputs.value_pool import SizeBounds
from coevolve.mutators.inputs.variation import variants
from coevolve.programs.cases import Case, smallest_first
from coevolve.programs.function.anchor import Anchor
from coevolve.programs.function.calls import NotLoaded, run_calls
from coevolve.sandbox import codec

STEPS = 20_000  # A few milliseconds of traced code: enough for a quadratic loop over a hundred items.
SECONDS = 0.1  # For work that no step count sees, such as a huge power.
MEMORY_MB = 256
MOST_STEPS = 200_000
SAMPLE = 6
HEADROOM = 4  # A new input may cost this many times the dearest of the user's own.
ROUNDS = 3  # Of variation, where the anchor admits under half of the variants.
BOLD_SHARE = 0.3  # How often numbers may grow without bound, which is when the reference is apt to be killed.


@dataclass(frozen=True)
class InputMutator:
    """`home` are the user's own cases, which show what inputs are like. The dearest took the reference `steps` lines
    (None where that was too many to count)."""

    anchor: Anchor
    home: tuple[Case, ...]
    steps: int | None

    @classmethod
    async def of(cls, anchor: Anchor, home: Sequence[Case]) -> "InputMutator":
        """Where the user's own cases do not fit the tight limits, scouting goes by the task's."""
        problem = anchor.problem
        largest = [case.args for case in smallest_first(home)[-SAMPLE:]]

        async def runs(limits: Limits) -> list[Outcome]:
            found = await anchor.reference(largest, limits, patience=1)
            if problem.start and not anchor.seed_is_reference:
                own = await program_runs(anchor, problem.start.text, largest, limits)
                # A seed that is to be mended may loop for ever, which says nothing of what a case should cost.
                found += [run for run in own if not problem.goal.repairs or not run.killed]
            return found

        counted = await runs(replace(problem.limits, steps=MOST_STEPS, seconds=SECONDS + MOST_STEPS / 1e6))
        mutator = cls(anchor, tuple(home), max((run.steps for run in counted), default=0))
        if any(run.killed for run in counted) or any(run.killed for run in await runs(mutator.limits)):
            return replace(mutator, steps=None)
        return mutator

    @cached_property
    def constants(self) -> Constants:
        return harvest(*self.anchor.sources, *(program.text for program in self.anchor.problem.programs))

    @cached_property
    def limits(self) -> Limits:
        limits = self.anchor.problem.limits
        if self.steps is None:
            return replace(limits, seconds=limits.seconds / 2)
        steps = max(STEPS * (10 if self.anchor.problem.goal.timed else 1), HEADROOM * self.steps)
        seconds = min(limits.seconds, SECONDS + steps / 1e6)
        return replace(limits, steps=steps, seconds=seconds, memory_mb=min(limits.memory_mb, MEMORY_MB))

    @cached_property
    def _reach(self) -> SizeBounds:
        numbers = [part for case in self.home for part in parts(case.values) if type(part) in (int, float)]
        largest = max((abs(number) for number in numbers if type(number) is int or isfinite(number)), default=0)
        longest = max(size(case.values) for case in self.home)
        room = self.anchor.problem.goal.sample_sizes.items
        magnitude = max(10_000, 10 * largest, *(2 * abs(number) for number in self.constants.numbers))
        return SizeBounds(
            size=max(room, 2 * longest),
            magnitude=magnitude,
            real=magnitude,
            foreign=self.anchor.checks_types,
            afresh=not self.anchor.problem.goal.scored,  # A tiny instance says nothing of a heuristic.
        )

    async def near(
        self, parents: Sequence[Case], rng: Random, count: int, *, besides: Collection[str] = ()
    ) -> list[Case]:
        """Up to `count` variants that the anchor admits. `besides` are inputs to leave out, in the codec's text."""
        reach = self._reach
        if rng.random() < BOLD_SHARE:
            reach = replace(reach, magnitude=inf)
        # An optional parameter that a parent leaves out varies from its default.
        originals = [case.values for case in parents]
        originals += [full for args in originals if len(full := self.anchor.completed(args)) > len(args)]
        found: dict[str, Case] = {}
        for _ in range(ROUNDS):
            made = variants(originals, self.constants, rng, count, reach=reach)
            inputs = [text for args in made if (text := codec.dumps(args)) not in besides and text not in found]
            admissions = await self.anchor.admit(inputs, limits=self.limits, patience=1)
            found |= {each.case.args: each.case for each in admissions if each.case and self.fair(each.case)}
            if 2 * len(found) >= count or len(made) < count:
                break
        return list(found.values())[:count]

    def fair(self, case: Case) -> bool:
        """An exception is the right answer only if the anchor raises it on purpose, or a user's case expects it.

        The seed's own callers see any exception that it raises on an input which `valid` admits.
        """
        if self.anchor.strict and "valid" in self.anchor.parts and case.raises != "RecursionError":
            return True
        expected = (known.raises for known in self.home)
        return case.raises is None or case.raises in self.anchor.deliberate or case.raises in expected


async def program_runs(
    anchor: Anchor, source: str, inputs: Sequence[str], limits: Limits, *, trace: bool = False
) -> list[Outcome]:
    """How a program's calls go, unjudged. Nothing, if it does not load."""
    problem = anchor.problem
    execution = Execution(source, limits=limits, files=problem.files, trace=trace)
    try:
        return await run_calls(anchor.sandbox, execution, [Call(problem.function, args) for args in inputs], patience=1)
    except NotLoaded:
        return []
