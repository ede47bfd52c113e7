"""Configurations with no parent: drawn at random, or listed one by one."""

from collections.abc import Iterator, Mapping
from itertools import combinations, permutations, product
from random import Random

from coevolve.core.identity import Json
from coevolve.core.parameter import LISTS, ParameterDef
from coevolve.core.space import Space, Values


def drawn(parameter: ParameterDef, unit: float, rng: Random) -> Json:
    """The value at `unit`, from 0 to below 1, of a parameter that is not a prompt. For a list that sets the length."""
    if parameter.numeric:
        return parameter.from_unit(unit)
    if parameter.type in LISTS:
        length = int(parameter.low + unit * (parameter.high - parameter.low + 1))
        return parameter.nearest(rng.sample(list(parameter.choices), length))
    return parameter.choices[int(unit * len(parameter.choices))]


def strata(count: int, rng: Random) -> list[float]:
    """One number from each of `count` equal parts of 0 to 1, in a random order."""
    return [(part + rng.random()) / count for part in rng.sample(range(count), count)]


def drawable(space: Space) -> list[str]:
    return [name for name in space.free if space.parameters[name].type != "prompt"]


def spread_out(space: Space, start: Values, count: int, rng: Random) -> list[dict[str, Json]]:
    """A Latin hypercube of allowed configurations. What is held, and every prompt, stays as in `start`."""
    units: Mapping[str, list[float]] = {name: strata(count, rng) for name in drawable(space)}
    return [
        space.repaired({**start, **{name: drawn(space.parameters[name], units[name][i], rng) for name in units}}, start)
        for i in range(count)
    ]


def every(space: Space, start: Values) -> Iterator[dict[str, Json]]:
    """Each allowed configuration of a finite space, some more than once where parameters are inactive."""
    for values in product(*(_values(space.parameters[name]) for name in space.free)):
        config = space.canonical({**start, **dict(zip(space.free, values, strict=True))})
        if all(constraint.holds(config) for constraint in space.constraints):
            yield config


def _values(parameter: ParameterDef) -> list[Json]:
    if parameter.numeric:
        return [parameter.snap(parameter.low + step * parameter.stride) for step in range(parameter.steps + 1)]
    if parameter.type in LISTS:
        arrange = combinations if parameter.type == "subset" else permutations
        lengths = range(int(parameter.low), int(parameter.high) + 1)
        return [list(items) for length in lengths for items in arrange(parameter.choices, length)]
    return list(parameter.choices)
