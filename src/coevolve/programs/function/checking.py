"""For `coevolve check`: how the seed does on the user's cases, and whether those can tell it from broken programs."""

from itertools import islice

from coevolve.core.context import Context
from coevolve.core.fitness import Fitness
from coevolve.core.identity import stream
from coevolve.mutators.code.operators import mutants
from coevolve.programs.function.audit.trivial import trivial_programs
from coevolve.programs.function.input_space import FunctionInputs
from coevolve.programs.goals import Goal

MUTANTS = 12
VARIANTS = 40


async def check(inputs: FunctionInputs, context: Context) -> list[str]:
    problem, mutator = inputs.harness.problem, inputs.mutator
    lines = [f"Cases from the seed evaluator and the examples: {len(mutator.home)}."]
    near = await mutator.near(mutator.home, stream(0, "check"), VARIANTS)
    lines.append(f"Variants of those that the anchor admits: {len(near)} of up to {VARIANTS}.")
    seed = await _fitnesses(inputs, {})
    if problem.start:
        lines.append(f"The seed program: {seed['seed'].summary}")
    broken = await trivial_programs(inputs.harness, problem.goal, mutator.home)
    fitnesses = await _fitnesses(inputs, broken)
    for name in broken:
        lines.append(f"A broken program that {name}: {fitnesses[name].summary}")
        if _no_worse(fitnesses[name], fitnesses.get("seed"), problem.goal):
            context.warn(
                "blind_scorer",
                f"A broken program that {name} does as well as the seed on the task's own cases, so the search may "
                "reward nonsense. Add cases with other answers, and check that the anchor judges the output.",
            )
    if problem.start and not problem.goal.scored and seed["seed"].passed == 1:
        lines.append(await _mutants(inputs, problem.start.text))
    return lines


async def _fitnesses(inputs: FunctionInputs, sources: dict[str, str]) -> dict[str, Fitness]:
    """The seed's and these programs', on the user's cases."""
    cases, start = inputs.mutator.home, inputs.harness.problem.start
    texts = {**({start.id: start.text} if start else {}), **sources}
    rows = {
        name: dict(zip([case.id for case in cases], await inputs.harness.trials(text, cases), strict=True))
        for name, text in texts.items()
    }
    fitnesses = inputs.harness.problem.goal.fitnesses(rows, cases) if rows else {}
    return {"seed" if start and name == start.id else name: fitness for name, fitness in fitnesses.items()}


def _no_worse(broken: Fitness, seed: Fitness | None, goal: Goal) -> bool:
    if broken.score is None or broken.passed < 1:
        return False
    return not goal.scored or (seed is not None and seed.score is not None and broken.score >= seed.score)


async def _mutants(inputs: FunctionInputs, seed: str) -> str:
    mutator = inputs.mutator
    harness = inputs.harness.untimed().within(mutator.limits)
    made = list(islice(mutants(seed, stream(0, "check")), MUTANTS))
    caught = [
        not all(trial.ok for trial in await harness.trials(each.source, mutator.home, patience=1)) for each in made
    ]
    return f"Small faults put into the seed that those cases catch: {sum(caught)} of {len(made)}."
