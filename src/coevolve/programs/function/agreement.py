"""Ranking with no anchor: the examples first, and then how far programs and checks agree with one another."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np

from coevolve.core.fitness import Fitness
from coevolve.programs.cases import Case, Rows
from coevolve.programs.goals import Correct

ROUNDS = 8  # Trust has settled well before this many.
SHARPNESS = 2  # Squaring makes a program that passes most checks a much better witness than one that passes some.
DOUBT = 0.01  # Keeps a little weight on every program, so that a set in which all fail can still be ranked.


def agreement(passes: Sequence[Sequence[bool]], outputs: Sequence[Sequence[Hashable | None]]) -> list[float]:
    """How far to believe each program, from 0 to 1, given the checks that it passes and what it returned for each.

    Wrong programs go wrong in many ways and right ones in one. So a check is trusted as far as believed programs pass
    it, and a program is believed as far as it passes trusted checks and returns what believed programs return. None
    is no output, and agrees with nothing.
    """
    passed = np.array(passes, dtype=float)
    if not passed.size:
        return [0.0] * len(passes)
    alike = np.zeros((len(passes), len(passes)))
    for column in zip(*outputs, strict=True):
        numbers: dict[Hashable, int] = {}
        kinds = np.array([-1 if output is None else numbers.setdefault(output, len(numbers)) for output in column])
        alike += (kinds[:, None] == kinds) & (kinds >= 0)
    alike /= passed.shape[1]
    belief = np.ones(len(passes))
    for _ in range(ROUNDS):
        weights = (belief / (belief.max() or 1.0)) ** SHARPNESS + DOUBT
        weights /= weights.sum()
        trust = weights @ passed
        belief = np.sqrt((passed @ trust / (trust.sum() or 1.0)) * (alike @ weights))
    return [round(float(value), 9) for value in belief]


class Agreement(Correct):
    """Goal "correct" with no anchor. Agreement is worth less than one example, so it only orders programs that pass
    equally many."""

    objectives = ("passed", "agreement")

    def fitnesses(self, rows: Rows, cases: Sequence[Case]) -> dict[str, Fitness]:
        fitnesses = super().fitnesses(rows, cases)
        examples = [case for case in cases if case.answered]
        others = [case for case in cases if not case.answered]
        right = {name: sum(row[case.id].ok for case in examples) for name, row in rows.items()}
        beliefs = self._beliefs(rows, others, right)
        for name, fitness in fitnesses.items():
            if fitness.score is not None:
                fitnesses[name] = replace(
                    fitness,
                    score=(right[name] + beliefs[name] / 2) / (len(examples) + 1 / 2),
                    objectives={"passed": right[name] / len(examples) if examples else 1.0, "agreement": beliefs[name]},
                    summary=f"It passes {right[name]} of {len(examples)} examples, and "
                    f"{sum(rows[name][case.id].ok for case in others)} of {len(others)} checks that may be wrong.",
                )
        return fitnesses

    def _beliefs(self, rows: Rows, cases: Sequence[Case], right: Mapping[str, int]) -> dict[str, float]:
        """Only the programs that pass the most examples are witnesses. The rest go by the checks that they pass."""
        if not cases:
            return dict.fromkeys(rows, 1.0)
        beliefs = {name: fmean(row[case.id].ok for case in cases) for name, row in rows.items()}
        witnesses = [name for name in rows if right[name] == max(right.values())]
        passes = [[rows[name][case.id].ok for case in cases] for name in witnesses]
        outputs = [[rows[name][case.id].detail for case in cases] for name in witnesses]
        return beliefs | dict(zip(witnesses, agreement(passes, outputs), strict=True))

    def exposure(self, shortfalls: Sequence[float]) -> float:
        """A check that rejects a good program now and then may have found a fault. One that nearly always rejects it
        is more likely wrong itself."""
        return max(shortfalls) * (1 - fmean(shortfalls))
