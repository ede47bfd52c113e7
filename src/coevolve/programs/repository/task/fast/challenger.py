"""The built-in operator that tries to break the best rewrites, with thousands of inputs aimed at what they changed."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from coevolve.core.candidate import Attempt, Candidate, Origin
from coevolve.core.context import Context, History
from coevolve.core.fitness import Scored
from coevolve.core.generation import Proposal
from coevolve.core.identity import Json
from coevolve.programs.cases import Case
from coevolve.programs.evaluators.mutation import SuiteMutation
from coevolve.programs.problem import EVALUATOR, candidate_of
from coevolve.programs.repository.script import Script
from coevolve.programs.repository.task.anchor import Anchor
from coevolve.programs.repository.task.attack import attack
from coevolve.programs.repository.task.evaluators import listing
from coevolve.programs.repository.task.splicing import spliced
from coevolve.programs.repository.task.threads import in_thread
from coevolve.search.parts import Credit, Operator, Slot

INPUTS, FINDINGS = 1000, 2
REMEMBERED = 32


class Challenger(Operator):
    """It searches once for each of the best rewrites, and proposes what it finds, with cases that run the changed
    lines. Before there is a rewrite, the usual `mutation` has one turn, to cover more of the original."""

    def __init__(self, anchor: Anchor, mutation: SuiteMutation) -> None:
        self._anchor, self._mutation = anchor, mutation
        self._challenged: list[str] = []
        self._aims: dict[str, list[str]] = {}

    def count(self) -> int:
        return min(1, self._mutation.slots)

    def propose(self, slots: Sequence[Slot]) -> Iterator[Proposal]:
        best = [each for each in self._mutation.assessor.targets if each.fitness.score and each.fitness.score > 1]
        programs = [each.candidate for each in best if each.candidate.id not in self._challenged]
        for slot in slots:
            if programs and slot.parents.members:
                yield partial(self._challenge, programs, slot.parents.members)
            elif slot.planning.generation == 1:
                yield from self._mutation.propose([slot])

    def credit(self, credits: Sequence[Credit]) -> None:
        for credit in credits:
            if credit.attempt.candidate:
                self._challenged += self._aims.pop(credit.attempt.candidate.id, [])
        self._challenged = self._challenged[-REMEMBERED:]

    def save(self) -> dict[str, Json]:
        return {"challenged": self._challenged}

    def restore(self, state: Mapping[str, Json], history: History) -> None:
        self._challenged = list(state.get("challenged", ()))

    def forget(self) -> None:
        self._challenged = []

    async def _challenge(self, programs: Sequence[Candidate], parents: Sequence[Scored], context: Context) -> Attempt:
        home = set(self._anchor.subject.survey.scripts)
        known = [case for each in parents for case in each.evaluation.cases if case.args not in home]
        breaking, covering = list[str](), list[str]()
        for program in programs:
            key = ["challenge", self._anchor.subject.survey.key, program.id]
            found = await context.remember(key, partial(self._search, program, known))
            breaking, covering = [*breaking, *found["breaking"]], [*covering, *found["covering"]]
        texts = list(dict.fromkeys([*breaking, *covering]))[: self._mutation.draws.problem.max_cases]
        origin = Origin("differential", (parents[0].candidate.id,))
        source = listing(map(Case, texts)) if texts else parents[0].candidate.text
        child = candidate_of(EVALUATOR, source, generation=context.generation, origin=origin)
        self._aims[child.id] = [program.id for program in programs]
        return Attempt.made(child)

    async def _search(self, program: Candidate, known: Sequence[Case]) -> Json:
        source = spliced(self._anchor.subject.target, program.text)
        extra, seed = [Script.parse(case.args) for case in known], int(program.id[:8], 16)
        found = await in_thread(attack, self._anchor, source, extra, seed=seed, inputs=INPUTS, most=FINDINGS)
        return {
            "breaking": [each.script.text for each in found.findings],
            "covering": [each.text for each in found.covering],
        }
