"""An evaluator's meeting with the anchor: the gate that it must pass, and the cases that it yields."""

from collections.abc import Sequence
from dataclasses import replace

from coevolve.core.execution import Call, Execution
from coevolve.core.trial import Trial
from coevolve.programs.cases import Case, Suite, distinct, shown
from coevolve.programs.function.anchor import Admission, Anchor
from coevolve.programs.function.calls import NotLoaded, ending, run_calls
from coevolve.programs.function.grading import objections
from coevolve.programs.function.harness import FunctionHarness
from coevolve.programs.function.input_mutator import InputMutator
from coevolve.programs.problem import ANCHOR
from coevolve.sandbox import codec

MOST_SEED_CASES = 500
_DRIVER = "def _coevolve_checks():\n    return callable(globals().get('check'))\n"


class Refused(Exception):
    """The evaluator may not be used. `cause` is a short fixed word."""

    def __init__(self, cause: str, message: str) -> None:
        super().__init__(message)
        self.cause = cause


async def yielded(anchor: Anchor, source: str, seed: int, most: int) -> tuple[list[str], bool]:
    """The distinct inputs that the evaluator yields, in the codec's text, and whether it has a `check`."""
    problem = anchor.problem
    limits = replace(problem.limits, seconds=max(problem.limits.seconds, 5.0), steps=None, items=most)
    execution = Execution(source, limits=limits, name="evaluator", driver=_DRIVER, files=problem.files, seed=seed)
    calls = [Call("cases", rng=seed), Call("cases", rng=seed), Call("_coevolve_checks")]
    try:
        first, second, checks = await run_calls(anchor.sandbox, execution, calls, patience=1)
    except NotLoaded as error:
        raise Refused("load", f"It does not load: {error}") from None
    if not first.ok:
        raise Refused(first.status, f"cases(rng) ended with {ending(first)}\n{first.traceback[-1200:]}".strip())
    if not isinstance(first.value, list | tuple) or not first.value:
        raise Refused("no_cases", "cases(rng) yields nothing. Yield a tuple of arguments for each case.")
    for args in first.value[:most]:
        if type(args) is not tuple:
            raise Refused(
                "not_tuples",
                f"cases(rng) yields {shown(args)}, but a case is a tuple of the function's arguments. "
                "For one argument, write `yield (value,)`.",
            )
    if not second.ok or codec.dumps(first.value) != codec.dumps(second.value):
        raise Refused("unstable", "cases(rng) gives other cases for the same seed. Draw every random value from rng.")
    return list(dict.fromkeys(map(codec.dumps, first.value[:most]))), checks.value is True


async def examine(harness: FunctionHarness, mutator: InputMutator, source: str, seed: int, *, most: int) -> Suite:
    """Put an evolved evaluator through the gate."""
    anchor = harness.anchor
    try:
        inputs, checks = await yielded(anchor, source, seed, most)
        # Close to a program's own limit, whether a case passes would depend on the machine's mood.
        limits = replace(anchor.problem.limits, seconds=anchor.problem.limits.seconds / 2, steps=None)
        admissions = [_fairly(mutator, each) for each in await anchor.admit(inputs, limits=limits)]
        cases = [each.case for each in admissions if each.case]
        dropped = refusals(anchor, inputs, admissions)
        if 2 * len(cases) <= len(inputs):
            raise Refused("invalid_inputs", f"{dropped} Yield only inputs that the description allows.")
        return await _checked(harness, source, cases, checks, dropped)
    except Refused as refusal:
        return Suite(Trial(refusal.cause, feedback=str(refusal)))


async def examine_seed(harness: FunctionHarness, seed: int) -> Suite:
    """The user's own evaluator, which keeps whatever cases the anchor admits. Raises Refused."""
    anchor = harness.anchor
    source = anchor.problem.evaluator.text
    inputs, checks = await yielded(anchor, source, seed, MOST_SEED_CASES + 1)
    inputs, surplus = inputs[:MOST_SEED_CASES], inputs[MOST_SEED_CASES:]
    admissions = await anchor.admit(inputs)
    for args, each in zip(inputs, admissions, strict=True):
        if each.faulty:
            raise Refused(ANCHOR, f"On {Case(args).call(anchor.problem.function)}, {each.refusal}.")
    cases = [each.case for each in admissions if each.case]
    dropped = refusals(anchor, inputs, admissions)
    if not cases:
        raise Refused("invalid_inputs", dropped)
    if all(case.raises and case.raises not in anchor.deliberate for case in cases):
        first = next(each for each in admissions if each.case)
        why = ending(first.run) if first.run else cases[0].raises
        call = cases[0].call(anchor.problem.function)
        raise Refused(ANCHOR, f"The reference raises on every case, such as {call}: {why}.")
    if surplus:
        dropped = f"{dropped} Only the first {MOST_SEED_CASES} are used, so yield those that matter most first.".strip()
    return await _checked(harness, source, cases, checks, dropped)


def refusals(anchor: Anchor, inputs: Sequence[str], admissions: Sequence[Admission]) -> str:
    """A sentence on the inputs that were not admitted, or nothing."""
    refused = [(args, each.refusal) for args, each in zip(inputs, admissions, strict=True) if not each.case]
    if not refused:
        return ""
    reasons = "; ".join(f"{Case(args).call(anchor.problem.function)}: {why}" for args, why in refused[:3])
    return f"{len(refused)} of its {len(inputs)} inputs cannot be asked, such as {reasons}."


def _fairly(mutator: InputMutator, admission: Admission) -> Admission:
    if admission.case and not mutator.fair(admission.case):
        return Admission(None, f"it is outside the reference's domain ({admission.case.raises})")
    return admission


async def _checked(harness: FunctionHarness, source: str, cases: Sequence[Case], checks: bool, dropped: str) -> Suite:
    anchor = harness.anchor
    if checks:
        await _require_sound(harness, source, cases)
    if not anchor.decides:
        examples = {example.args: example for example in anchor.problem.examples}
        cases = [examples.get(case.args) or replace(case, check=source if checks else "") for case in cases]
    return Suite.of(distinct(cases), checks=checks, dropped=dropped)


async def _require_sound(harness: FunctionHarness, source: str, cases: Sequence[Case]) -> None:
    """A check must accept every output that is known to be right. Where `score` judges, none is known, so it must
    only accept some output of the seed's that the anchor allows."""
    anchor, function = harness.anchor, harness.problem.function
    known = [case for case in distinct([*anchor.problem.examples, *cases]) if case.expected is not None]
    said = await objections(anchor, source, [(case, case.answer) for case in known])
    for case, objection in zip(known, said, strict=True):
        if objection:
            raise Refused(
                "rejects_right_output",
                f"Its check rejects {case.wanted()}, the right output of {case.call(function)}: {objection}",
            )
    if anchor.scores and not known and anchor.problem.start:
        said = await objections(anchor, source, await harness.accepted(anchor.problem.start.text, cases))
        if said and all(said):
            raise Refused("rejects_everything", f"Its check rejects every output that the anchor allows: {said[0]}")
