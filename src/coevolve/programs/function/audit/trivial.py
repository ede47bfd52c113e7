"""Programs that do no work. Cases that one of them passes cannot show that any other program works."""

from collections.abc import Sequence

from coevolve.core.trial import Trial
from coevolve.mutators.inputs.literals import imports, literal
from coevolve.programs.cases import Case
from coevolve.programs.function.audit.measuring import Pair
from coevolve.programs.function.calls import NotLoaded
from coevolve.programs.function.harness import FunctionHarness
from coevolve.programs.goals import Goal

DOES_NOTHING = "does nothing"
FIRST = 8  # Cases that nearly always expose a trivial program, which saves running the rest.


async def trivial_programs(harness: FunctionHarness, goal: Goal, cases: Sequence[Case]) -> dict[str, str]:
    """Sources, by what they do. One answer for all is no fault with a single case, and for a score it is a fair start,
    as is handing the input back."""
    head = f"def {harness.problem.function}(*args):\n    return"
    programs = {DOES_NOTHING: f"{head} None\n"}
    if goal.scored or len(cases) < 2:
        return programs
    programs["returns its first argument"] = f"{head} args[0]\n"
    if start := harness.problem.start:
        try:
            [first] = await harness.outcomes(start.text, cases[:1])
        except NotLoaded:
            return programs
        programs["always gives one answer"] = "\n".join([*imports([first.value]), f"{head} {literal(first.value)}\n"])
    return programs


async def unexposed(harness: FunctionHarness, goal: Goal, pairs: Sequence[Pair]) -> str | None:
    """What a trivial program does that is no worse on any case than the start and the champion, if there is one."""
    harness = harness.untimed()
    for name, source in (await trivial_programs(harness, goal, [pair.case for pair in pairs])).items():
        if await _holds(harness, source, pairs[:FIRST]) and await _holds(harness, source, pairs[FIRST:]):
            return name
    return None


async def _holds(harness: FunctionHarness, source: str, pairs: Sequence[Pair]) -> bool:
    trials = await harness.trials(source, [pair.case for pair in pairs], patience=1)
    return all(trial.ok and _scores_as_well(trial, pair) for trial, pair in zip(trials, pairs, strict=True))


def _scores_as_well(trial: Trial, pair: Pair) -> bool:
    others = [each.metrics["score"] for each in (pair.before, pair.after) if each and "score" in each.metrics]
    return all(trial.metrics.get("score", other) >= other for other in others)
