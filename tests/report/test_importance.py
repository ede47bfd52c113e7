import math

import numpy as np
import pytest

from coevolve import EvolutionEngine, TuneTask
from coevolve.report.importance import importance
from coevolve.report.model import report_of
from coevolve.store.reader import Reader

# Each function, with its parameters in the order of how far they move it.
KNOWN = {
    "linear": (lambda p: 0.6 * p["a"] + 0.3 * p["b"] + 0.1 * p["c"], "abc"),
    "peak": (lambda p: -4 * (p["b"] - 0.5) ** 2 + 0.3 * p["d"], "bd"),
    "step": (lambda p: (p["c"] > 0.6) + 0.4 * p["a"], "ca"),
    "product": (lambda p: 4 * (p["a"] - 0.5) * (p["e"] - 0.5) + 4 * p["d"] + 3 * p["e"], "dea"),
}


def named(found):
    return "".join(effect.parameter[-1] for effect in found.effects)


def drawn(count, seed=0):
    rng = np.random.default_rng(seed)
    return [dict(zip("abcde", row, strict=True)) for row in rng.random((count, 5)).tolist()], rng


def searched(function, folder, seed, *, noise=0.0, generations=12):
    def pipeline(config, case, run):
        return function(config["p"]) + case["ease"] + run.rng.gauss(0, noise)

    knob = {"type": "float", "min": 0, "max": 1, "default": 0.2}
    task = TuneTask(
        pipeline=pipeline,
        cases=[{"ease": math.sin(number)} for number in range(30)],
        components={"p": {"parameters": dict.fromkeys("abcde", knob)}},
        processes=False,
    )
    EvolutionEngine(seed=seed, max_generations=generations).run(task, out=folder)
    with Reader.open(folder) as reader:
        return report_of(reader).importances[0]


@pytest.mark.parametrize("name", KNOWN)
def test_known_functions_are_ranked_from_noisy_scores(name):
    (function, order), (configs, rng) = KNOWN[name], drawn(120)
    scores = np.array([function(config) for config in configs]) + rng.normal(0, 0.02, 120)
    found = importance("score", configs, scores, np.ones(120))
    assert named(found) == order
    assert set(found.others) == set("abcde") - set(order)


def test_an_effect_is_in_the_objectives_units():
    configs, _ = drawn(60)
    found = importance("score", configs, np.array([600 * c["a"] + 300 * c["b"] for c in configs]), np.ones(60))
    assert [effect.size for effect in found.effects] == pytest.approx([600, 300], rel=0.06)


def test_a_choice_and_a_parameter_on_a_log_scale_are_ranked():
    rng = np.random.default_rng(0)
    configs = [{"kind": "xyz"[n % 3], "rate": 10 ** rng.uniform(-5, 0), "idle": rng.random()} for n in range(80)]
    scores = np.array([-abs(math.log10(c["rate"]) + 3) + (c["kind"] == "y") for c in configs])
    assert [effect.parameter for effect in importance("", configs, scores, np.ones(80)).effects] == ["rate", "kind"]


@pytest.mark.parametrize("seed", range(8))
def test_noise_gives_no_claim(seed):
    configs, rng = drawn(60, seed)
    assert importance("score", configs, rng.normal(size=60), np.ones(60)).note.startswith("Cannot tell")


def test_parameters_that_moved_together_give_no_claim():
    configs = [config | {"b": config["a"]} for config in drawn(60)[0]]
    assert not importance("score", configs, np.array([config["b"] for config in configs]), np.ones(60)).effects


def test_idle_parameters_that_mark_families_are_not_named():
    """Where the checkerboard is high, `c` mostly is too, but configurations that differ in `c` alone score alike."""
    parents, _ = drawn(100)
    high = [(int(9 * each["a"]) + int(9 * each["b"])) % 2 for each in parents]
    families = [
        (parent | {"c": int(up == (child > 0))}, parent["a"] + parent["b"] + 0.6 * up)
        for parent, up in zip(parents, high, strict=True)
        for child in range(5)
    ]
    configs, scores = zip(*families, strict=True)
    assert set(named(importance("score", configs, np.array(scores), np.ones(500)))) <= {"a", "b"}


def test_few_configurations_give_no_claim():
    configs, _ = drawn(8)
    assert "takes 15" in importance("score", configs, np.array([c["a"] for c in configs]), np.ones(8)).note


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_a_search_of_a_linear_function_ranks_its_parameters(tmp_path, seed):
    assert named(searched(KNOWN["linear"][0], tmp_path, seed)) == "abc"
