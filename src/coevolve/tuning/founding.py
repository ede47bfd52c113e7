"""The start's first trials, which settle the panel and stop a run that cannot work."""

import numpy as np

from coevolve.core.candidate import Candidate
from coevolve.core.context import Context
from coevolve.core.errors import InputError
from coevolve.core.space import Space
from coevolve.tuning.examiner import Examiner
from coevolve.tuning.panel import Panel
from coevolve.tuning.sheet import Sheet
from coevolve.tuning.split import Split

# A start that fails this many cases, in an order that is as good as random, is not worth paying for on the rest.
HOPELESS = 50


async def found(
    start: Candidate, examiner: Examiner, space: Space, split: Split, context: Context
) -> tuple[Panel, Sheet] | None:
    """The panel, and the start's sheet. None if the budget ran out first. Raises InputError if the start only fails."""
    cases, first = split.train, split.train[:HOPELESS]
    examiner.retake = 0
    while (earlier := examiner.recorded(start, first, context.history)).met.all() and not earlier.answered.any():
        examiner.retake += 1
    sheet = examiner.blank(start, cases)
    if not await examiner.fill([(sheet, range(len(first)))], context):
        return None
    refuse_hopeless(sheet)
    if not await examiner.fill([(sheet, range(len(cases)))], context):
        return None
    goal = examiner.goal.scaled_by(sheet.table(sheet.answered))
    set_aside = tuple(np.flatnonzero(~sheet.answered).tolist())
    if set_aside:
        context.warn(
            "start_fails",
            f"The starting configuration fails on {len(set_aside)} of {len(cases)} training cases, which are set aside "
            f"until another answers them. Case {cases[set_aside[0]].name}: {last_line(sheet.explain(set_aside[0]))}",
        )
    return Panel(examiner.id, cases, goal, prompts_of(space), set_aside), sheet


def refuse_hopeless(sheet: Sheet) -> None:
    if sheet.causes and not sheet.answered.any():
        place = min(sheet.causes)
        raise InputError(
            f"The starting configuration fails on every case tried ({len(sheet.causes)}), so there is nothing to "
            f"improve on. Case {sheet.cases[place].name}:\n{sheet.explain(place)}",
            key=("pipeline",),
        )


def prompts_of(space: Space) -> list[str]:
    return [name for name, parameter in space.parameters.items() if parameter.type == "prompt"]


def last_line(text: str) -> str:
    """Of a traceback, that is the error itself."""
    return text.strip().rpartition("\n")[2][:300]
