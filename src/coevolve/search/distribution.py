"""A distribution over configurations that learns from rough scores.

Many samples that each meet a few cases say more about every parameter than a few that meet them all: no one score can
be trusted, but the slope across all of them can. This is a natural evolution strategy with mirrored samples.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from coevolve.core.identity import Json
from coevolve.core.parameter import ParameterDef
from coevolve.core.space import Space, Values
from coevolve.search.sampling import strata

TYPES = ("float", "int", "bool", "choice")
# The first deviation, as a share of the range, and the updates after which it has halved. Wide samples differ by more
# than the noise, and narrow ones find the top.
DEVIATION, HALVED_AFTER = 0.3, 12
# How far one update moves a number, in deviations, and a choice, in log odds, for a perfect correlation with the score.
NUMBER_RATE, CHOICE_RATE = 1.0, 0.35
# No choice falls further behind than this, in log odds, so one that had bad luck is still drawn now and then.
LONGEST_ODDS = 4.0


@dataclass(frozen=True)
class Distribution:
    """`centres` are the numbers' places on their scales, from 0 to 1. `odds` are the choices' log odds."""

    centres: Mapping[str, float]
    odds: Mapping[str, Sequence[float]]
    updates: int = 0

    @classmethod
    def around(cls, space: Space, start: Values) -> "Distribution":
        free = {name: space.parameters[name] for name in space.free}
        centres = {name: each.to_unit(start[name]) for name, each in free.items() if each.numeric}
        return cls(centres, {name: [0.0] * len(each.choices) for name, each in free.items() if not each.numeric})

    def favourite(self, space: Space, start: Values) -> dict[str, Json]:
        """The likeliest configuration. A choice that nothing has told apart stays as in `start`."""
        values = {name: space.parameters[name].from_unit(centre) for name, centre in self.centres.items()}
        for name, odds in self.odds.items():
            if max(odds) > min(odds):
                values[name] = space.parameters[name].choices[int(np.argmax(odds))]
        return space.repaired({**start, **values}, start)

    def sample(self, space: Space, start: Values, count: int, rng: Random) -> list[dict[str, Json]]:
        """Numbers come in pairs on opposite sides of the centre, and each choice as near to its share as can be."""
        columns: dict[str, list[Json]] = {}
        for name in space.free:
            parameter = space.parameters[name]
            if parameter.numeric:
                steps = [rng.gauss(0, self._deviation(parameter, name)) for _ in range(math.ceil(count / 2))]
                columns[name] = [parameter.from_unit(self.centres[name] + way * s) for s in steps for way in (1, -1)]
            else:
                shares = np.cumsum(np.exp(self.odds[name]))
                places = np.searchsorted(shares / shares[-1], strata(count, rng))
                columns[name] = [parameter.choices[place] for place in places]
        favourite = self.favourite(space, start)
        return [space.repaired({**start, **{n: c[i] for n, c in columns.items()}}, favourite) for i in range(count)]

    def updated(self, space: Space, samples: Sequence[Values], scores: Sequence[float | None]) -> "Distribution":
        """Scores are on the same cases, and None for a failure. Samples that all tie teach nothing."""
        merit = _standardised(scores)
        if not merit.any():
            return self
        inactive = [space.inactive(sample) for sample in samples]
        centres, odds = dict(self.centres), dict(self.odds)
        for name in space.free:
            parameter, active = space.parameters[name], [i for i, off in enumerate(inactive) if name not in off]
            if not active:
                continue
            pull = (merit[active] - merit[active].mean()) / len(samples)
            if parameter.numeric:
                step = float(pull @ np.array([parameter.to_unit(samples[i][name]) for i in active]))
                centres[name] = min(max(centres[name] + NUMBER_RATE * step, 0.0), 1.0)
            else:
                count, picks = len(parameter.choices), [parameter.index(samples[i][name]) or 0 for i in active]
                moved = np.add(odds[name], CHOICE_RATE * count * np.bincount(picks, pull, count))
                odds[name] = np.maximum(moved - moved.max(), -LONGEST_ODDS).tolist()
        return Distribution(centres, odds, self.updates + 1)

    def _deviation(self, parameter: ParameterDef, name: str) -> float:
        """Never so narrow that a whole number stops trying its neighbours."""
        value = parameter.from_unit(self.centres[name])
        neighbour = parameter.to_unit(value + parameter.stride) - parameter.to_unit(value)
        return max(DEVIATION / (1 + self.updates / HALVED_AFTER), neighbour / 2)


def _standardised(scores: Sequence[float | None]) -> np.ndarray[tuple[int], np.dtype[np.float64]]:
    """With mean 0 and deviation 1, or all 0. A failure stands below the worst valid score."""
    valid = [score for score in scores if score is not None] or [0.0]
    floor = min(valid) - (float(np.std(valid)) or 1.0)
    values = np.array([floor if score is None else score for score in scores] or [0.0])
    alike = np.ptp(values) <= 1e-12 * np.abs(values).max()
    return np.zeros(len(values)) if alike else (values - values.mean()) / values.std()
