"""Where the cases of a Python function come from: evaluators that yield arguments, and variants of those."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from random import Random

from coevolve.core.candidate import Candidate
from coevolve.core.errors import InputError
from coevolve.core.trial import Trial
from coevolve.mutators.inputs.literals import Args, imports, literal
from coevolve.mutators.inputs.shrinking import shrink
from coevolve.programs.cases import Case, Suite, distinct
from coevolve.programs.function.evaluator_gate import Refused, examine, examine_seed
from coevolve.programs.function.harness import FunctionHarness
from coevolve.programs.function.input_mutator import InputMutator
from coevolve.programs.function.problem import definition
from coevolve.programs.function.tracing import FunctionTracer
from coevolve.programs.problem import ANCHOR
from coevolve.sandbox import codec

# A failure of another kind is slow to reproduce, and each step of shrinking would take a whole time limit.
QUICK = frozenset({"wrong", "raised", "not_allowed", "no_score", "unsendable", "exit"})


@dataclass(frozen=True)
class FunctionInputs:
    """Fits `InputSpace`."""

    harness: FunctionHarness
    mutator: InputMutator

    @classmethod
    async def open(cls, harness: FunctionHarness, seed: int, *, evaluator_name: str) -> tuple["FunctionInputs", Suite]:
        """With the seed evaluator's first draw. Raises InputError if that cannot be used."""
        try:
            first = await examine_seed(harness, seed)
        except Refused as refusal:
            if refusal.cause == ANCHOR:
                message = f"{harness.anchor.name} fails on the task's own cases. {refusal} Mend it, or the case."
                raise InputError(message, key=["anchor"]) from None
            raise InputError(f"{evaluator_name} cannot be used. {refusal}", key=["evaluator"]) from None
        mutator = await InputMutator.of(harness.anchor, distinct([*harness.problem.examples, *first.cases]))
        return cls(harness, mutator), first

    @property
    def anchored(self) -> bool:
        return self.harness.anchor.decides

    @property
    def home(self) -> tuple[Case, ...]:
        return self.mutator.home

    async def draw(self, evaluator: Candidate, seed: int) -> Suite:
        problem = self.harness.problem
        if evaluator != problem.evaluator:
            return await examine(self.harness, self.mutator, evaluator.text, seed, most=problem.max_cases)
        try:
            return await examine_seed(self.harness, seed)
        except Refused as refusal:
            return Suite(Trial(refusal.cause, feedback=str(refusal)))

    async def near(
        self, parents: Sequence[Case], rng: Random, count: int, *, besides: Collection[str] = ()
    ) -> list[Case]:
        return await self.mutator.near(parents, rng, count, besides=besides)

    async def shrink(self, source: str, case: Case, trial: Trial) -> tuple[Case, Trial]:
        if trial.status not in QUICK:
            return case, trial
        found, mutator, harness = (case, trial), self.mutator, self.harness.untimed()

        async def first_failing(inputs: Sequence[Args]) -> int | None:
            nonlocal found
            texts = [codec.dumps(args) for args in inputs]
            admissions = await harness.anchor.admit(texts, limits=mutator.limits, patience=1)
            cases = {at: each.case for at, each in enumerate(admissions) if each.case and mutator.fair(each.case)}
            trials = await harness.trials(source, list(cases.values()), patience=1)
            for (at, smaller), result in zip(cases.items(), trials, strict=True):
                if result.status == trial.status:
                    found = smaller, result
                    return at
            return None

        await shrink(case.values, first_failing)
        return found

    async def readmit(self, cases: Sequence[Case]) -> list[Case | None]:
        return [admission.case for admission in await self.harness.anchor.admit([case.args for case in cases])]

    def listing(self, cases: Iterable[Case], parent: str) -> str:
        return listing((case.values for case in cases), parent)

    def tracer(self, champion: Candidate | None, *, probing: bool) -> FunctionTracer:
        return FunctionTracer(self.mutator, champion, probing=probing)


def listing(inputs: Iterable[Args], parent: str = "") -> str:
    """An evaluator that yields these inputs. It keeps the parent's `check`, with whatever that needs."""
    inputs = list(inputs)
    cases = "def cases(rng):\n" + "".join(f"    yield {literal(args)}\n" for args in inputs)
    needed = "".join(f"{line}\n" for line in imports(inputs) if line not in parent or not definition(parent, "check"))
    if needed:
        cases = f"{needed}\n\n{cases}"
    if not definition(parent, "check"):
        return cases
    lines, old = parent.split("\n"), definition(parent, "cases")
    if old is None:
        return f"{parent.rstrip()}\n\n\n{cases}"
    first = min([old.lineno, *(node.lineno for node in old.decorator_list)])
    return "\n".join([*lines[: first - 1], cases.rstrip("\n"), *lines[old.end_lineno :]])
