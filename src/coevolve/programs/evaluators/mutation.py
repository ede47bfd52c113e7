"""The built-in operator for evaluators: vary the parents' inputs, and write the best of old and new as a list."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

from coevolve.core.candidate import Attempt, Candidate, Origin
from coevolve.core.context import Context
from coevolve.core.generation import Proposal
from coevolve.programs.assessor import ProgramAssessor
from coevolve.programs.cases import Case, distinct, smallest_first
from coevolve.programs.evaluators.assessor import EvaluatorAssessor
from coevolve.programs.evaluators.coverage import cover
from coevolve.programs.evaluators.draws import Draws
from coevolve.programs.harness import InputSpace, Tracer, Traits
from coevolve.programs.matrix import TrialMatrix
from coevolve.programs.problem import EVALUATOR, Problem, candidate_of
from coevolve.search.parts import Operator, Slot

WITNESSES = 2  # Cases kept for each program that is exposed: more would be the same fault again.


@dataclass(frozen=True)
class SuiteMutation(Operator):
    """Fills `slots` in a generation. While an evolving champion has a known fault to mend, more of them are little
    use, so it fills one."""

    draws: Draws
    assessor: EvaluatorAssessor
    programs: ProgramAssessor
    slots: int
    crossover_rate: float
    programs_evolve: bool

    def count(self) -> int:
        targets = self.assessor.targets
        mending = targets and targets[0].fitness.passed < 1 and self.programs_evolve and self.programs.goal.repairs
        return min(self.slots, 1) if mending else self.slots

    def propose(self, slots: Sequence[Slot]) -> Iterator[Proposal]:
        problem, panel = self.draws.problem, self.programs.panel
        best = [each.candidate for each in self.assessor.targets]
        kin = [*panel.home, *(entry.case for entry in panel.hall)]
        for slot in slots:
            if not slot.parents.members:
                continue
            parents = [slot.parents.draw(slot.rng)]
            if slot.rng.random() < self.crossover_rate:
                parents.append(slot.parents.draw(slot.rng))
            yield SuiteSearch(
                problem=problem,
                inputs=self.draws.inputs,
                matrix=self.programs.matrix,
                tracer=self.assessor.tracer,
                parents=list(dict.fromkeys(parent.candidate for parent in parents)),
                cases=distinct(case for parent in parents for case in parent.evaluation.cases)[
                    -4 * problem.max_cases :
                ],
                kin=slot.rng.sample(kin, min(len(kin), problem.max_cases // 2 + 1)),
                targets=[*best[:1], *problem.opponents],
                rivals=[*problem.baselines, *best[1:]] if problem.goal.scored else [],
                rng=slot.rng,
            )


@dataclass(frozen=True, kw_only=True)
class SuiteSearch:
    """One slot's work. `cases` are those of the `parents`, and `kin` are more cases to vary. The child tries to expose
    `targets`, of which the champion is first; `rivals` only show what score can be reached."""

    problem: Problem
    inputs: InputSpace
    matrix: TrialMatrix
    tracer: Tracer
    parents: Sequence[Candidate]
    cases: Sequence[Case]
    kin: Sequence[Case]
    targets: Sequence[Candidate]
    rivals: Sequence[Candidate]
    rng: Random

    async def __call__(self, context: Context) -> Attempt:
        problem, inputs = self.problem, self.inputs
        origin = Origin("inputs" if len(self.parents) == 1 else "crossover", tuple(each.id for each in self.parents))
        home = {case.args for case in inputs.home}
        known = distinct([*self.cases, *self.kin])
        besides = home.union(case.args for case in known)
        new = await inputs.near(known, self.rng, problem.goal.sample_sizes.variants, besides=besides)
        pool = [*(case for case in self.cases if case.args not in home), *new]
        if problem.goal.scored:
            chosen = await self._exposing(pool, context, problem.max_cases) or pool
        else:
            traits = await self.tracer.traits([*self.tracer.home, *pool])
            pool = self._affordable(pool, traits)
            chosen = await self._exposing(pool, context, WITNESSES)
            rest = [case for case in pool if case not in chosen]
            chosen += cover(rest, traits, [*self.tracer.home, *chosen], problem.max_cases - len(chosen))
        chosen = smallest_first(sorted(chosen[: problem.max_cases], key=lambda case: case.args))
        source = inputs.listing(chosen, self.parents[0].text) if chosen else self.parents[0].text
        return Attempt.made(candidate_of(EVALUATOR, source, generation=context.generation, origin=origin))

    def _affordable(self, pool: Sequence[Case], traits: dict[str, Traits]) -> list[Case]:
        """Each case on which the champion may hang can cost a whole time limit, so only the smallest is tried."""
        hanging = smallest_first(case for case in pool if traits[case.id].hangs)
        return [case for case in pool if not traits[case.id].hangs] + hanging[:1]

    async def _exposing(self, pool: Sequence[Case], context: Context, each: int) -> list[Case]:
        """For every target, the `each` cases on which it falls shortest. The smaller wins a tie."""
        if not pool:
            return []
        rows = await self.matrix.rows(list(dict.fromkeys([*self.targets, *self.rivals])), pool, context)
        shortfalls = self.problem.goal.shortfalls(rows, pool)
        worst = [
            sorted((-gap, len(case.args), at) for at, (case, gap) in enumerate(zip(pool, gaps, strict=True)) if gap)
            for gaps in (shortfalls[target.id] for target in self.targets if target.id in rows)
        ]
        return distinct(pool[row[place][2]] for place in range(each) for row in worst if place < len(row))
