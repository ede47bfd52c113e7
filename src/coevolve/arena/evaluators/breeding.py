"""The built-in operator for evaluators: vary the parents' inputs, and write the best of old and new as a list."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from random import Random

from coevolve.arena.cases import Case, distinct, smallest_first
from coevolve.arena.evaluators.traits import Survey, Traits, cover
from coevolve.arena.goals import Goal
from coevolve.arena.inputs.literals import Args, imports, literal
from coevolve.arena.problem import EVALUATOR, candidate_of, definition
from coevolve.arena.referee import Referee
from coevolve.core.candidate import Attempt, Candidate, Origin
from coevolve.core.context import Context

VARIANTS = {"correct": 64, "fast": 24, "score": 24}
WITNESSES = 2  # Cases kept for each program that is exposed: more would be the same fault again.


@dataclass(frozen=True, kw_only=True)
class Brood:
    """One slot's work. `cases` are those of the `parents`, and `kin` are more cases to vary. The child tries to expose
    `targets`, of which the champion is first; `rivals` only show what score can be reached."""

    referee: Referee
    goal: Goal
    survey: Survey
    parents: Sequence[Candidate]
    cases: Sequence[Case]
    kin: Sequence[Case]
    targets: Sequence[Candidate]
    rivals: Sequence[Candidate]
    generation: int
    rng: Random

    async def __call__(self, context: Context) -> Attempt:
        problem, scout = self.referee.problem, self.survey.scout
        origin = Origin("inputs" if len(self.parents) == 1 else "crossover", tuple(each.id for each in self.parents))
        home = {case.args for case in scout.home}
        known = distinct([*self.cases, *self.kin])
        new = await scout.near(known, self.rng, VARIANTS[problem.goal], besides=home.union(c.args for c in known))
        pool = [*(case for case in self.cases if case.args not in home), *new]
        if problem.goal == "score":
            chosen = await self._exposing(pool, context, problem.max_cases) or pool
        else:
            traits = await self.survey.traits([*self.survey.home, *pool])
            pool = self._affordable(pool, traits)
            chosen = await self._exposing(pool, context, WITNESSES)
            rest = [case for case in pool if case not in chosen]
            chosen += cover(rest, traits, [*self.survey.home, *chosen], problem.max_cases - len(chosen))
        inputs = [case.values for case in smallest_first(sorted(chosen[: problem.max_cases], key=lambda c: c.args))]
        source = listing(inputs, self.parents[0].text) if inputs else self.parents[0].text
        return Attempt.made(candidate_of(EVALUATOR, source, generation=self.generation, origin=origin))

    def _affordable(self, pool: Sequence[Case], traits: dict[str, Traits]) -> list[Case]:
        """Each case on which the champion may hang can cost a whole time limit, so only the smallest is tried."""
        hanging = smallest_first(case for case in pool if traits[case.id].hangs)
        return [case for case in pool if not traits[case.id].hangs] + hanging[:1]

    async def _exposing(self, pool: Sequence[Case], context: Context, each: int) -> list[Case]:
        """For every target, the `each` cases on which it falls shortest. The smaller wins a tie."""
        if not pool:
            return []
        rows = await self.referee.meet(list(dict.fromkeys([*self.targets, *self.rivals])), pool, context)
        shortfalls = self.goal.shortfalls(rows, pool)
        worst = [
            sorted((-gap, len(case.args), at) for at, (case, gap) in enumerate(zip(pool, gaps, strict=True)) if gap)
            for gaps in (shortfalls[target.id] for target in self.targets if target.id in rows)
        ]
        return distinct(pool[row[place][2]] for place in range(each) for row in worst if place < len(row))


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
