"""For `coevolve check`: how the seed does on the user's cases, and whether those can tell it from broken programs."""

from itertools import islice

from coevolve.arena.audit.trivial import trivial_programs
from coevolve.arena.edits.operators import mutants
from coevolve.arena.goals import Goal, Mark
from coevolve.arena.ring import Ring
from coevolve.core.context import Context
from coevolve.core.identity import stream

MUTANTS = 12
VARIANTS = 40


async def check(ring: Ring, context: Context) -> list[str]:
    problem, scout = ring.problem, ring.registry.scout
    lines = [f"Cases from the seed evaluator and the examples: {len(scout.home)}."]
    ring.registry.warn(context)
    near = await scout.near(scout.home, stream(0, "check"), VARIANTS)
    lines.append(f"Variants of those that the anchor admits: {len(near)} of up to {VARIANTS}.")
    seed = await _marks(ring, {})
    if problem.start:
        lines.append(f"The seed program: {seed['seed'].summary}")
    broken = await trivial_programs(ring.referee, ring.goal, scout.home)
    marks = await _marks(ring, broken)
    for name in broken:
        lines.append(f"A broken program that {name}: {marks[name].summary}")
        if _no_worse(marks[name], marks.get("seed"), ring.goal):
            context.warn(
                "blind_scorer",
                f"A broken program that {name} does as well as the seed on the task's own cases, so the search may "
                "reward nonsense. Add cases with other answers, and check that the anchor judges the output.",
            )
    if problem.start and not ring.goal.scored and seed["seed"].passed == 1:
        lines.append(await _mutants(ring, problem.start.text))
    return lines


async def _marks(ring: Ring, sources: dict[str, str]) -> dict[str, Mark]:
    """The seed's and these programs', on the user's cases."""
    cases, start = ring.registry.scout.home, ring.problem.start
    texts = {**({start.id: start.text} if start else {}), **sources}
    rows = {
        name: dict(zip([case.id for case in cases], await ring.referee.trials(text, cases), strict=True))
        for name, text in texts.items()
    }
    marks = ring.goal.marks(rows, cases) if rows else {}
    return {"seed" if start and name == start.id else name: mark for name, mark in marks.items()}


def _no_worse(broken: Mark, seed: Mark | None, goal: Goal) -> bool:
    if broken.score is None or broken.passed < 1:
        return False
    return not goal.scored or (seed is not None and seed.score is not None and broken.score >= seed.score)


async def _mutants(ring: Ring, seed: str) -> str:
    scout = ring.registry.scout
    referee = ring.referee.apart("check", races=False).within(scout.limits)
    made = list(islice(mutants(seed, stream(0, "check")), MUTANTS))
    caught = [not all(trial.ok for trial in await referee.trials(each.source, scout.home, patience=1)) for each in made]
    return f"Small faults put into the seed that those cases catch: {sum(caught)} of {len(made)}."
