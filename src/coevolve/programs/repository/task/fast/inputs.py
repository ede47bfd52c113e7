"""Where the cases of goal `fast` come from: recorded calls, evaluators' scripts, and variants of both."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random

from coevolve.core.candidate import Candidate
from coevolve.core.execution import Sandbox
from coevolve.core.trial import Trial
from coevolve.programs.cases import Case, Suite
from coevolve.programs.harness import Traits
from coevolve.programs.problem import Problem
from coevolve.programs.repository.comparison import kind_of
from coevolve.programs.repository.script import Script
from coevolve.programs.repository.task.anchor import Anchor, case_of, failure
from coevolve.programs.repository.task.evaluators import draw, listing
from coevolve.programs.repository.task.fast.harness import TESTS, TIMING
from coevolve.programs.repository.task.splicing import spliced
from coevolve.programs.repository.task.threads import in_thread
from coevolve.programs.repository.variation import ScriptMutator, watching_arguments

WATCHED_SHARE = 0.15
TRACED_HOME = 60


@dataclass(frozen=True)
class ScriptInputs:
    """Fits `InputSpace`. `first` are the cases of the seed evaluator."""

    anchor: Anchor
    sandbox: Sandbox
    problem: Problem
    first: Suite
    anchored: bool = True

    @cached_property
    def home(self) -> tuple[Case, ...]:
        return (TESTS, TIMING, *self.first.cases)

    async def draw(self, evaluator: Candidate, seed: int) -> Suite:
        if evaluator == self.problem.evaluator:
            return self.first
        return await draw(evaluator.text, seed, self.anchor, self.sandbox, most=self.problem.max_cases)

    async def near(
        self, parents: Sequence[Case], rng: Random, count: int, *, besides: Collection[str] = ()
    ) -> list[Case]:
        scripts = [Script.parse(case.args) for case in parents if case not in (TESTS, TIMING)]
        return await in_thread(self._near, scripts, rng, count, besides) if scripts and count else []

    async def shrink(self, source: str, case: Case, trial: Trial) -> tuple[Case, Trial]:
        version = spliced(self.anchor.subject.target, source)
        if found := await in_thread(self.anchor.shrink, version, Script.parse(case.args)):
            trial = failure(found[1])
            case = case_of(found[0], trial.detail["wanted"])
        return case, trial

    async def readmit(self, cases: Sequence[Case]) -> list[Case | None]:
        refusals = await in_thread(self.anchor.refusals, [Script.parse(case.args) for case in cases])
        return [None if refusal else case for case, refusal in zip(cases, refusals, strict=True)]

    def listing(self, cases: Iterable[Case], parent: str) -> str:
        return listing(cases)

    def tracer(self, champion: Candidate | None, *, probing: bool) -> "OriginalTracer":
        return OriginalTracer(self.anchor, self.first.cases[:TRACED_HOME])

    def _near(self, parents: Sequence[Script], rng: Random, count: int, besides: Collection[str]) -> list[Case]:
        subject = self.anchor.subject
        mutator, seen = ScriptMutator(subject.recording, subject.focus, rng), self.anchor.observe(parents)
        found: dict[str, Script] = {}
        for at in rng.choices(range(len(parents)), k=count):
            child = mutator.vary(parents[at], seen[at].types)
            child = watching_arguments(child) if rng.random() < WATCHED_SHARE else child
            if child.text not in besides:
                found[child.text] = child
        scripts = list(found.values())
        return [case_of(each) for each, why in zip(scripts, self.anchor.refusals(scripts), strict=True) if not why]


@dataclass(frozen=True)
class OriginalTracer:
    """Fits `Tracer`. The traits are the branches of the original, which every rewrite must account for. Those of a
    rewrite steer the `Challenger`."""

    anchor: Anchor
    home: Sequence[Case]

    async def traits(self, cases: Sequence[Case]) -> dict[str, Traits]:
        observations = await in_thread(self.anchor.observe, [Script.parse(case.args) for case in cases])
        traits = {}
        for case, seen in zip(cases, observations, strict=True):
            words = {*(f"a{arc}" for arc in seen.arcs), *(f"k{kind_of(each)}" for each in seen.outcomes)}
            traits[case.id] = Traits(frozenset(words), frozenset(self.anchor.lines(seen)), hangs=not seen.finished)
        return traits
