"""The search for a repair: every likely edit of a program, and then edits of the most promising of those.

Many edits pass the cases at hand, and most of them only by chance. Of equally good ones the likeliest is taken, and it
is the evaluators' part to show it wrong.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import log
from random import Random

from coevolve.mutators.code.hints import Variant
from coevolve.mutators.code.operators import neighbourhood, shuffled
from coevolve.mutators.code.source import ParsedSource
from coevolve.programs.cases import Case
from coevolve.programs.function.calls import NotLoaded
from coevolve.programs.function.patching.validation import PatchValidation

# What one search may spend, counted in work and not in time so that it repeats. About half a second in all.
_FIRST_EDITS, _FURTHER_EDITS = 1200, 400
_STONES = 3
_STEPS = 600_000
_LONG_FUNCTION = 2000  # Characters. Beyond this, compiling dominates, and fewer edits are tried in proportion.


@dataclass(frozen=True, slots=True)
class _Lead:
    """A program some edits away from the parent. `cost` is how unlikely they are together. `mended` counts the cases
    that the last one mended, and `passed` all that it passes."""

    source: str
    operators: tuple[str, ...] = ()
    cost: float = 0.0
    passed: int = 0
    mended: int = 0
    gained: int = 0

    @property
    def promise(self) -> float:
        """How much it deserves another edit. One that only changed a wrong answer may be half of a repair."""
        progress = 0.1 if not self.mended else 1.0 if self.gained <= 0 else 3.0 * self.gained
        return float(progress * 2.0**-self.cost)


async def repair(
    validation: PatchValidation, source: str, cases: Sequence[Case], rng: Random, is_new: Callable[[str], bool]
) -> Variant | None:
    """The new program that passes most of the cases, if one is found that mends any."""
    leads = await _expand(validation, _Lead(source), cases, rng, _FIRST_EDITS)
    waiting = list(leads)
    for _ in range(_STONES):
        if not waiting or any(lead.passed == len(cases) and is_new(lead.source) for lead in _best_first(leads)):
            break
        waiting = [lead for lead in waiting if lead.passed < len(cases)] or waiting
        stone = waiting.pop(rng.choices(range(len(waiting)), [lead.promise for lead in waiting])[0])
        further = await _expand(validation, stone, cases, rng, _FURTHER_EDITS)
        leads += further
        waiting += [lead for lead in further if lead.gained > 0]
    best = next((lead for lead in _best_first(leads) if lead.mended and is_new(lead.source)), None)
    return Variant(best.source, best.operators[0] if len(best.operators) == 1 else "several") if best else None


def _best_first(leads: Sequence[_Lead]) -> list[_Lead]:
    return sorted(leads, key=lambda lead: (-lead.passed, lead.cost))


async def _expand(
    validation: PatchValidation, lead: _Lead, cases: Sequence[Case], rng: Random, most: int
) -> list[_Lead]:
    try:
        runs = await validation.trace(lead.source, cases)
    except NotLoaded:
        return []
    failing, passing = [run for run in runs if not run.passed], [run for run in runs if run.passed]
    if not failing:
        return []
    source = ParsedSource(lead.source)
    longest = max((len(source.of(node)) for node in source.tree.body), default=0)
    edits = shuffled(neighbourhood(lead.source, rng, validation.hints(failing, passing)), rng)
    edits = edits[: most * _LONG_FUNCTION // max(longest, _LONG_FUNCTION)]
    masks = await validation.sift("mend", source, [*failing, *passing], edits, len(failing), _STEPS)
    found = []
    for edit, mask in zip(edits, masks if isinstance(masks, list) else (), strict=False):
        if isinstance(mask, int):
            passed, mended = mask.bit_count(), (mask & ((1 << len(failing)) - 1)).bit_count()
            operators, cost = (*lead.operators, edit.operator), lead.cost + 1 - log(edit.weight)
            found.append(_Lead(source.apply(edit.splices), operators, cost, passed, mended, passed - len(passing)))
    return found
