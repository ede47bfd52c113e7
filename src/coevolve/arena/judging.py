"""From what a program returned to a trial. Its process has ended by then, and only plain data is left."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from coevolve.arena.anchor import Anchor, as_number, finite
from coevolve.arena.cases import Case, clipped, shown
from coevolve.arena.comparison import same
from coevolve.arena.running import NotLoaded, ending, run_calls
from coevolve.core.execution import Call, Execution, Outcome
from coevolve.core.identity import content_id
from coevolve.core.trial import Trial
from coevolve.sandbox import codec

PASSED = Trial()
WRONG, NOT_ALLOWED, NO_SCORE, ANCHOR_FAULT = "wrong", "not_allowed", "no_score", "anchor"
DESCRIBED = "descriptor."
_LINE = re.compile(r'program(?:\.py)?>?", line (\d+)')
_CHECK = "def _coevolve_check(output, *args):\n    return check(output, *args) is not False\n"


async def judge(
    anchor: Anchor, cases: Sequence[Case], outcomes: Sequence[Outcome], *, seed: int = 0, pooled: bool = False
) -> list[Trial]:
    """A trial for each outcome. The anchor is called once for all that need it, and not at all if none does."""
    trials = [_at_sight(anchor, case, outcome) for case, outcome in zip(cases, outcomes, strict=True)]
    asked = [at for at, trial in enumerate(trials) if trial is None]
    calls = [_question(anchor, cases[at], outcomes[at]) for at in asked]
    replies = await (anchor.pool.call(calls, seed) if pooled else anchor.call(calls, seed=seed))
    for at, reply in zip(asked, replies, strict=True):
        trials[at] = _ruling(anchor, outcomes[at], reply)
    judged = [trial for trial in trials if trial]
    if not anchor.decides:
        judged = await _checked(anchor, cases, outcomes, judged)
    return await _described(anchor, cases, outcomes, judged) if anchor.problem.descriptors else judged


async def objections(anchor: Anchor, evaluator: str, answers: Sequence[tuple[Case, object]]) -> list[str | None]:
    """What the evaluator's `check` says against each output, or None where it accepts it."""
    limits = replace(anchor.problem.limits, steps=None)
    execution = Execution(evaluator, limits=limits, name="evaluator", driver=_CHECK, files=anchor.problem.files)
    calls = [Call("_coevolve_check", (output, *case.values)) for case, output in answers]
    try:
        outcomes = await run_calls(anchor.sandbox, execution, calls)
    except NotLoaded as error:
        return [str(error)] * len(calls)
    return [clipped(ending(each)) if not each.ok else None if each.value else "it returned False" for each in outcomes]


def _at_sight(anchor: Anchor, case: Case, outcome: Outcome) -> Trial | None:
    """The trial, unless the anchor must be asked."""
    if not outcome.ok:
        if outcome.status == "raised" and outcome.exception == case.raises:
            return PASSED
        lines = _LINE.findall(outcome.traceback)
        return Trial(outcome.status, feedback=clipped(ending(outcome)) + (f" (line {lines[-1]})" if lines else ""))
    if anchor.scores:
        return None
    if not case.answered:
        return PASSED
    if case.raises is None:
        if "same" in anchor.parts:
            return PASSED if codec.dumps(outcome.value) == case.expected else None
        if same(outcome.value, case.answer, case.loose):
            return PASSED
    return Trial(WRONG, feedback=shown(outcome.value))


def _question(anchor: Anchor, case: Case, outcome: Outcome) -> Call:
    if anchor.scores:
        return Call("score", (outcome.value, *case.values))
    return Call("_coevolve_same", (outcome.value, case.answer))


def _ruling(anchor: Anchor, outcome: Outcome, reply: Outcome) -> Trial:
    if reply.killed or reply.status == "skipped":
        return Trial(ANCHOR_FAULT, feedback=f"{shown(outcome.value)}, on which the anchor ended: {ending(reply)}")
    if not anchor.scores:
        return PASSED if reply.ok and reply.value else Trial(WRONG, feedback=shown(outcome.value))
    if (score := finite(reply)) is not None:
        return Trial(metrics={"score": score})
    if reply.status == "raised":
        return Trial(NOT_ALLOWED, feedback=f"{shown(outcome.value)}, which is refused: {clipped(ending(reply))}")
    return Trial(NO_SCORE, feedback=f"{shown(outcome.value)}, whose score {shown(reply.value)} is no finite number")


async def _checked(
    anchor: Anchor, cases: Sequence[Case], outcomes: Sequence[Outcome], trials: Sequence[Trial]
) -> list[Trial]:
    """With no anchor, each evaluator checks its own cases. `detail` tells one output from another."""
    checked = [
        replace(trial, detail=content_id(codec.dumps(outcome.value))) if outcome.ok else trial
        for trial, outcome in zip(trials, outcomes, strict=True)
    ]
    waiting = sorted((case.check, at) for at, case in enumerate(cases) if case.check and outcomes[at].ok)
    for evaluator, group in groupby(waiting, key=lambda pair: pair[0]):
        places = [at for _, at in group]
        said = await objections(anchor, evaluator, [(cases[at], outcomes[at].value) for at in places])
        for at, objection in zip(places, said, strict=True):
            if objection:
                checked[at] = replace(checked[at], status=WRONG, feedback=f"{shown(outcomes[at].value)} ({objection})")
    return checked


async def _described(
    anchor: Anchor, cases: Sequence[Case], outcomes: Sequence[Outcome], trials: Sequence[Trial]
) -> list[Trial]:
    described = list(trials)
    places = [at for at, trial in enumerate(trials) if trial.ok and outcomes[at].ok]
    replies = await anchor.call([Call("describe", (outcomes[at].value, *cases[at].values)) for at in places])
    for at, reply in zip(places, replies, strict=True):
        given = reply.value if isinstance(reply.value, Mapping) else {}
        numbers = {axis.name: as_number(given.get(axis.name)) for axis in anchor.problem.descriptors}
        extra = {DESCRIBED + name: number for name, number in numbers.items() if number is not None}
        described[at] = replace(trials[at], metrics={**trials[at].metrics, **extra})
    return described
