from random import Random
from statistics import fmean, stdev

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coevolve import CrossoverStrategy, EvolvableComponent, MutationStrategy, ParameterDef
from coevolve.core.space import Space
from coevolve.search.crossover import cross
from coevolve.search.distribution import Distribution
from coevolve.search.mutation import changed, mutated, touched
from coevolve.search.sampling import spread_out

PARAMETERS = {
    "size": ParameterDef(type="int", min=2, max=512, default=64, log=True),
    "overlap": ParameterDef(type="int", min=0, max=400, default=8),
    "a": ParameterDef(type="float", min=0, max=1, default=0.2),
    "b": ParameterDef(type="float", min=0, max=1, default=0.2, step=0.05),
    "kind": ParameterDef(type="choice", choices=["plain", "fancy"]),
    "flair": ParameterDef(type="float", min=-1, max=1, default=0.0, when={"kind": "fancy"}),
    "on": ParameterDef(type="bool", default=True),
}
ORDER = {"order": ParameterDef(type="list", choices=list("wxyz"))}
FLAGS = [None, MutationStrategy.UNIFORM_NUMERIC | MutationStrategy.CATEGORICAL | MutationStrategy.SWAP]


def space_of(parameters=PARAMETERS | ORDER, **more):
    constraints = ["overlap < size", "a + b <= 1"] if "size" in parameters else []
    return Space({"c": EvolvableComponent(parameters=parameters, constraints=constraints, **more)})


def assert_allowed(values):
    assert 0 <= values["c.overlap"] < values["c.size"] <= 512
    assert type(values["c.size"]) is type(values["c.overlap"]) is int
    assert min(values["c.a"], values["c.b"]) >= 0
    assert values["c.a"] + values["c.b"] <= 1 + 1e-9
    assert values["c.kind"] == "fancy" or values["c.flair"] == 0
    assert sorted(values.get("c.order", "wxyz")) == list("wxyz")


@given(st.integers(), st.sampled_from(CrossoverStrategy), st.sampled_from(FLAGS))
def test_bounds_and_constraints_hold_after_every_operator(seed, crossover, mutation):
    space, rng = space_of(crossover=crossover, mutation=mutation), Random(seed)
    members = spread_out(space, space.defaults, 4, rng)
    for _ in range(10):
        members.append(cross(space, *rng.sample(members, 2), rng))
        members.append(changed(space, rng.choice(members), touched(space.free, 0.5, rng), rng))
    for values in members:
        assert_allowed(values)


@given(st.integers())
def test_the_distribution_draws_only_what_is_allowed_as_it_moves(seed):
    space, rng = space_of(PARAMETERS), Random(seed)
    distribution = Distribution.around(space, space.defaults)
    for _ in range(4):
        samples = distribution.sample(space, space.defaults, 6, rng)
        distribution = distribution.updated(space, samples, [each["c.overlap"] + each["c.a"] for each in samples])
        for values in (*samples, distribution.favourite(space, space.defaults)):
            assert_allowed(values)


@given(st.dictionaries(st.sampled_from([f"c.{name}" for name in PARAMETERS]), st.floats() | st.integers() | st.text()))
def test_any_imported_values_become_an_allowed_configuration(values):
    assert_allowed(space_of().adopt(values))


@given(st.integers(), st.sampled_from([*PARAMETERS, *ORDER]))
def test_a_mutation_always_changes_the_value(seed, name):
    space, rng = space_of(), Random(seed)
    parameter, value = space.parameters[f"c.{name}"], space.defaults[f"c.{name}"]
    for _ in range(5):
        before, value = value, mutated(parameter, value, space.mutations(f"c.{name}"), rng)
        assert value != before


@pytest.mark.parametrize("kind", ["int", "float"])
def test_a_gaussian_step_is_a_tenth_of_the_range_and_does_not_drift(kind):
    parameter, rng = space_of({"n": ParameterDef(type=kind, min=0, max=100)}).parameters["c.n"], Random(0)
    values = [mutated(parameter, 50, MutationStrategy.GAUSSIAN_NUMERIC, rng) for _ in range(10_000)]
    assert fmean(values) == pytest.approx(50, abs=0.3)
    assert stdev(values) == pytest.approx(10, abs=0.5)


def children(strategy):
    space = space_of({name: ParameterDef(type="float", min=-5, max=5) for name in "abc"}, crossover=strategy)
    first, second, rng = dict.fromkeys(space.free, 0.0), dict.fromkeys(space.free, 1.0), Random(0)
    return {tuple(cross(space, first, second, rng).values()) for _ in range(200)}


def test_each_crossover_mixes_in_its_own_way():
    assert children(CrossoverStrategy.SINGLE_POINT) == {(0, 1, 1), (0, 0, 1)}
    assert children(CrossoverStrategy.UNIFORM) >= {(0, 1, 0), (1, 0, 1), (1, 1, 0)}
    blended = [value for child in children(CrossoverStrategy.BLEND) for value in child]
    assert -0.5 <= min(blended) < 0 < 1 < max(blended) <= 1.5
