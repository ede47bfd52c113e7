"""Edits of a program that is right already: one that is faster, or one that answers differently and may score more."""

from collections.abc import Callable, Sequence
from random import Random

from coevolve.mutators.code.hints import Hints, Variant
from coevolve.mutators.code.operators import neighbourhood, shuffled
from coevolve.mutators.code.source import CodeEdit, ParsedSource
from coevolve.programs.cases import Case
from coevolve.programs.function.patching.validation import PatchValidation

_RACED, _VARIED = 150, 30
_STEPS = 1_000_000
_WORTH_A_TRIAL = 0.85  # Of the parent's time. A smaller gain is lost in the noise of measuring it.


async def faster(
    validation: PatchValidation, text: str, cases: Sequence[Case], rng: Random, is_new: Callable[[str], bool]
) -> Variant | None:
    """The quickest new edit that keeps the answers. The choice rests on measured time. Raises NotLoaded."""
    runs = [run for run in await validation.trace(text, cases) if run.passed]
    source = ParsedSource(text)
    edits = shuffled(neighbourhood(text, rng, validation.hints([], runs), speed=True), rng)[:_RACED]
    times = await validation.sift("race", source, runs, [CodeEdit("", 1.0, ()), *edits], _STEPS)
    if not isinstance(times, list) or not times or not isinstance(times[0], float):
        return None
    timed = [(seconds, edit) for seconds, edit in zip(times[1:], edits, strict=False) if isinstance(seconds, float)]
    # Of two edits that are about as quick, the likelier one is less apt to be wrong where no case looks.
    for seconds, edit in sorted(timed, key=lambda pair: pair[0] / pair[1].weight ** 0.1):
        if seconds < _WORTH_A_TRIAL * times[0] and is_new(edited := source.apply(edit.splices)):
            return Variant(edited, edit.operator)
    return None


async def different(validation: PatchValidation, text: str, cases: Sequence[Case], rng: Random) -> Variant | None:
    """A random edit that still answers these cases, and changes an answer. Raises NotLoaded."""
    runs = [run for run in await validation.trace(text, cases) if run.outcome.ok]
    hints = Hints(function=validation.function, passing=[run.example for run in runs])
    source, edits = ParsedSource(text), shuffled(neighbourhood(text, rng, hints), rng)[:_VARIED]
    at = await validation.sift("vary", source, runs, edits, _STEPS) if runs else None
    if not isinstance(at, int) or not 0 <= at < len(edits):
        return None
    return Variant(source.apply(edits[at].splices), edits[at].operator)
