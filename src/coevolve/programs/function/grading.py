"""From what a program returned to a trial. Its process has ended by then, and only plain data is left."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from coevolve.core.execution import Call, Execution, Outcome
from coevolve.core.identity import content_id
from coevolve.core.trial import Trial
from coevolve.mutators.comparison import differing_effect, same
from coevolve.programs.cases import Case, abbreviated, shown, with_effects
from coevolve.programs.function.anchor import Anchor, as_number, finite
from coevolve.programs.function.calls import NotLoaded, ending, run_calls
from coevolve.programs.harness import DESCRIBED
from coevolve.sandbox import codec

PASSED = Trial()
WRONG, NOT_ALLOWED, NO_SCORE, ANCHOR_FAULT = "wrong", "not_allowed", "no_score", "anchor"
_LINE = re.compile(r'program(?:\.py)?>?", line (\d+)')
_CHECK = """
from coevolve.sandbox.observation import invoke as _coevolve_invoke

def _coevolve_check(*args):
    return _coevolve_invoke(check, args) is not False
"""


async def judge(
    anchor: Anchor, cases: Sequence[Case], outcomes: Sequence[Outcome], *, seed: int = 0, pooled: bool = False
) -> list[Trial]:
    """A trial for each outcome. The anchor is called once for all that need it, and not at all if none does."""
    trials = [_at_sight(anchor, case, outcome) for case, outcome in zip(cases, outcomes, strict=True)]
    asked = [at for at, trial in enumerate(trials) if trial is None]
    calls = [_question(anchor, cases[at], outcomes[at]) for at in asked]
    replies = await anchor.call(calls, seed=seed, resident=pooled)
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
    return [
        abbreviated(ending(each)) if not each.ok else None if each.value else "it returned False" for each in outcomes
    ]


def matches(case: Case, outcome: Outcome) -> bool:
    """Whether the outcome is the case's answer by the default comparison."""
    if case.raises or not outcome.ok:
        return outcome.exception == case.raises and not _wrong_effect(case, outcome)
    right = same(outcome.value, case.answer, case.loose, case.strict, case.tolerances)
    return right and not _wrong_effect(case, outcome)


def reworded(function: str, cases: Sequence[Case], row: Mapping[str, Trial]) -> str:
    """A sentence on the errors that a program raises rightly, but in other words than the seed. Or nothing."""
    changed = [case for case in cases if case.message and case.id in row and row[case.id].ok and row[case.id].feedback]
    if not changed:
        return ""
    case = min(changed, key=lambda each: len(each.args))
    return (
        f"An error's text changed in {len(changed)} of the cases: {case.call(function)} now says "
        f"{row[case.id].feedback!r}, where the seed says {abbreviated(case.message)!r}."
    )


def _wrong_effect(case: Case, outcome: Outcome) -> str:
    if case.expected_effects is None:
        return ""
    return differing_effect(outcome.effects, case.expected_effects, case.values, case.tolerances)


def _told(case: Case, outcome: Outcome) -> str:
    """What the program did, as far as the case compares it."""
    result = shown(outcome.value) if outcome.ok else abbreviated(ending(outcome))
    if lines := _LINE.findall(outcome.traceback):
        result += f" (line {lines[-1]})"
    if case.expected_effects is None:
        return result
    effects = {name: effect for name, effect in outcome.effects.items() if case.strict or name == "after"}
    result = with_effects(result, effects, raised=not outcome.ok)
    match _wrong_effect(case, outcome):
        case "shared":
            return f"{result}, but a mutable part of it is not a copy: it is in the arguments, or in the result twice"
        case "after" if outcome.ok and "after" not in effects:
            return f"{result}, and leaves the arguments unchanged"
        case "form" if outcome.status == "raised" and not effects.get("form"):
            return f"{result} at the call"
    return result


def _at_sight(anchor: Anchor, case: Case, outcome: Outcome) -> Trial | None:
    """The trial, unless the anchor must be asked."""
    if not outcome.ok:
        if outcome.status != "raised" or not matches(case, outcome):
            return Trial(outcome.status, feedback=_told(case, outcome))
        return Trial(feedback=abbreviated(outcome.message)) if case.message not in ("", outcome.message) else PASSED
    if anchor.scores:
        return None
    if not case.answered:
        return PASSED
    if "same" not in anchor.parts:
        if matches(case, outcome):
            return PASSED
    elif case.raises is None and not _wrong_effect(case, outcome):
        return PASSED if codec.dumps(outcome.value) == case.expected else None
    return Trial(WRONG, feedback=_told(case, outcome))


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
        return Trial(NOT_ALLOWED, feedback=f"{shown(outcome.value)}, which is refused: {abbreviated(ending(reply))}")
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
