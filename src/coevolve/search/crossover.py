"""A child of two parents, component by component."""

from random import Random

from coevolve.core.identity import Json
from coevolve.core.parameter import ParameterDef
from coevolve.core.space import CrossoverStrategy, Space, Values

# A blend may land this far beyond either parent, as a share of the gap. Less, and blending shrinks a population.
REACH = 0.5


def cross(space: Space, first: Values, second: Values, rng: Random) -> dict[str, Json]:
    """An allowed configuration. A component that names no strategy is crossed uniformly.

    - uniform: each parameter from either parent.
    - single_point: the parameters before a cut, in their declared order, from the first parent and the rest from the
      second. Each gives at least one.
    - blend: each number from between and a little beyond the parents' (BLX-0.5), and anything else from either.
    """
    child = dict(first)
    for title, component in space.components.items():
        names = [name for name in space.free if name.partition(".")[0] == title]
        if component.crossover == CrossoverStrategy.SINGLE_POINT and len(names) > 1:
            child |= {name: second[name] for name in names[rng.randrange(1, len(names)) :]}
            continue
        for name in names:
            if component.crossover == CrossoverStrategy.BLEND and space.parameters[name].numeric:
                child[name] = _blended(space.parameters[name], first[name], second[name], rng)
            elif rng.random() < 0.5:
                child[name] = second[name]
    return space.repaired(child, first)


def _blended(parameter: ParameterDef, one: float, other: float, rng: Random) -> float:
    if one == other:
        return one
    start, end = parameter.to_unit(one), parameter.to_unit(other)
    return parameter.from_unit(start + (end - start) * rng.uniform(-REACH, 1 + REACH))
