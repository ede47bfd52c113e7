"""Mutation of everything but prompts, which only a model can rewrite."""

from collections.abc import Callable, Sequence
from random import Random

from coevolve.core.identity import Json
from coevolve.core.parameter import LISTS, ParameterDef
from coevolve.core.space import MutationStrategy, Space, Values

# The deviation of a Gaussian step, as a share of the range.
DEVIATION = 0.1
# Where both are allowed, steps refine and the occasional leap escapes a plateau.
UNIFORM_SHARE = 0.2
# A draw can land on the old value, as when it leaves the range at the end where the value lies.
TRIES = 30


def touched(names: Sequence[str], rate: float, rng: Random) -> list[str]:
    """Each name with probability `rate`, and at least one."""
    return [name for name in names if rng.random() < rate] or [rng.choice(names)]


def mutable(space: Space, values: Values) -> list[str]:
    """The free parameters that matter under these values."""
    inactive = space.inactive(values)
    return [name for name in space.free if name not in inactive]


def changed(space: Space, parent: Values, names: Sequence[str], rng: Random) -> dict[str, Json]:
    """The parent with each of these parameters mutated, as far as the constraints allow."""
    moves = {name: mutated(space.parameters[name], parent[name], space.mutations(name), rng) for name in names}
    return space.repaired({**parent, **moves}, parent)


def mutated(parameter: ParameterDef, value: Json, strategies: MutationStrategy, rng: Random) -> Json:
    """Another allowed value, by one of the strategies that suit the parameter."""
    if parameter.numeric:
        leaps = MutationStrategy.GAUSSIAN_NUMERIC not in strategies or (
            MutationStrategy.UNIFORM_NUMERIC in strategies and rng.random() < UNIFORM_SHARE
        )
        if leaps:
            return _other(value, lambda: parameter.from_unit(rng.random()))
        return _other(value, lambda: _stepped(parameter, value, rng))
    if parameter.type in LISTS:
        return _other(value, lambda: parameter.nearest(_edited(parameter, value, strategies, rng)))
    place = parameter.index(value)
    return rng.choice([choice for other, choice in enumerate(parameter.choices) if other != place])


def _other(value: Json, draw: Callable[[], Json]) -> Json:
    return next((new for new in (draw() for _ in range(TRIES)) if new != value), value)


def _stepped(parameter: ParameterDef, value: float, rng: Random) -> float:
    """A step that rounds to nothing becomes one stride, in its own direction, so whole numbers move without drift."""
    step = rng.gauss(0, DEVIATION)
    moved = parameter.from_unit(parameter.to_unit(value) + step)
    if moved == value and parameter.stride:
        return parameter.snap(value + (parameter.stride if step > 0 else -parameter.stride))
    return moved


def _edited(parameter: ParameterDef, value: Sequence[Json], strategies: MutationStrategy, rng: Random) -> list[Json]:
    """Two items swapped, or one added, removed or replaced. Where the edit asked for cannot be made, another is."""
    items = list(value)
    taken = set(map(parameter.index, items))
    spare = [choice for place, choice in enumerate(parameter.choices) if place not in taken]
    possible = {"add": spare and len(items) < parameter.high, "remove": len(items) > parameter.low}
    members = [edit for edit, can in {**possible, "replace": spare and items}.items() if can]
    swaps = ["swap"] if len(items) > 1 and parameter.type != "subset" else []
    asked = members * (MutationStrategy.CATEGORICAL in strategies) + swaps * (MutationStrategy.SWAP in strategies)
    match rng.choice(asked or members or swaps):
        case "swap":
            one, other = rng.sample(range(len(items)), 2)
            items[one], items[other] = items[other], items[one]
        case "add":
            items.insert(rng.randint(0, len(items)), rng.choice(spare))
        case "remove":
            del items[rng.randrange(len(items))]
        case _:
            items[rng.randrange(len(items))] = rng.choice(spare)
    return items
