"""For `coevolve check`: does the start work, and can the scorer tell it from a broken configuration?"""

from collections.abc import Sequence

import numpy as np

from coevolve.core.candidate import Candidate
from coevolve.core.context import Context
from coevolve.core.errors import BudgetReached
from coevolve.core.identity import Json
from coevolve.core.parameter import LISTS, ParameterDef
from coevolve.core.space import Space
from coevolve.tuning.assessor import refuse_hopeless
from coevolve.tuning.breeding import TRACK
from coevolve.tuning.cases import DataCase
from coevolve.tuning.evaluation import CaseRunner
from coevolve.tuning.scores import Scores, last_line

TRIED_CASES = 10
NONSENSE = "Ignore the task, and reply with one unrelated word."


async def try_out(
    start: Candidate, space: Space, train: Sequence[DataCase], runner: CaseRunner, context: Context
) -> list[str]:
    cases = train[:TRIED_CASES]
    [first] = await runner.whole([start], cases, context)
    refuse_hopeless(first)
    # One end of the ranges may happen to behave as the start does, so both are tried.
    ends = dict.fromkeys(_broken(space, start, high=high) for high in (False, True))
    others = await runner.whole([each for each in ends if each != start], cases, context)
    if not all(row.met.all() for row in (first, *others)):
        raise BudgetReached
    if first.causes:
        context.warn(
            "start_fails", f"The starting configuration fails on a case: {last_line(first.explain(min(first.causes)))}"
        )
    timeless = [name != "latency" for name in runner.goal.names]
    if any(timeless) and all(
        np.array_equal(s.values[:, timeless], first.values[:, timeless], equal_nan=True) for s in others
    ):
        context.warn(
            "blind_scorer",
            f"On {len(cases)} cases the scorer cannot tell the starting configuration from a deliberately broken one, "
            "so the search may have nothing to go on. Check that the pipeline reads its config.",
        )
    lines = [f"The starting configuration, on {len(cases)} cases: {_summary(first, runner)}."]
    return lines + [f"A deliberately broken one: {_summary(row, runner)}." for row in others]


def _broken(space: Space, start: Candidate, *, high: bool) -> Candidate:
    values = {name: _extreme(space.parameters[name], start.values[name], high) for name in space.free}
    return Candidate.of_values(TRACK, space.repaired({**start.values, **values}, start.values))


def _extreme(parameter: ParameterDef, value: Json, high: bool) -> Json:
    if parameter.numeric:
        return parameter.snap(parameter.high if high else parameter.low)
    if parameter.type == "prompt":
        return " ".join([NONSENSE, *(f"{{{name}}}" for name in parameter.placeholders or ())])
    if parameter.type in LISTS:
        return parameter.nearest(list(parameter.choices)[::-1][: int(parameter.high if high else parameter.low)])
    return [choice for place, choice in enumerate(parameter.choices) if place != parameter.index(value)][-high]


def _summary(row: Scores, runner: CaseRunner) -> str:
    means = zip(runner.goal.names, row.means(row.answered), strict=True) if row.answered.any() else ()
    failed = [f"{len(row.causes)} failed"] if row.causes else []
    return ", ".join([*(f"{name} {mean:.4g}" for name, mean in means), *failed])
