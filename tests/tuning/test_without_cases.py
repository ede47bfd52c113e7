"""Pipelines that take the configuration alone, and the Bayesian method."""

import json
from itertools import count

import pytest

from coevolve import EvolutionEngine, InputError, TuneTask
from coevolve.tuning import invocation
from tests.support.command import coevolve

UNIT = {"type": "float", "min": 0.0, "max": 1.0}
SPACE = {"c": {"parameters": {"x": UNIT, "y": UNIT, "z": UNIT, "kind": {"type": "choice", "choices": list("abc")}}}}


def bowl(config):
    c = config["c"]
    return -((c["x"] - 0.8) ** 2) - (c["y"] - 0.25) ** 2 - (c["z"] - 0.1) ** 2 - 0.2 * (c["kind"] != "b")


def noisy_bowl(config, run):
    return bowl(config) + run.rng.gauss(0, 0.02)


def run(out, pipeline, *, search=None, **keys):
    task = TuneTask(**{"pipeline": pipeline, "components": SPACE, "processes": False, **keys})
    return EvolutionEngine(**search or {}).run(task, out=out)


def test_thirty_evaluations_come_ten_times_nearer_to_the_top_than_random_search(tmp_path):
    ours = run(tmp_path / "ours", bowl, budget={"trials": 30})
    random = run(tmp_path / "random", bowl, budget={"trials": 30}, search={"method": "random"})
    assert ours.usage.trials == 30
    assert bowl(ours.best_config) > bowl(random.best_config) / 10


def test_a_repeatable_pipeline_is_rerun_once_and_its_verdict_says_what_that_shows(tmp_path):
    result = run(tmp_path, bowl, budget={"trials": 20})
    assert (result.verdict, result.evidence.cases, result.evidence.low) == ("improved", 1, None)
    assert "show nothing about luck" in result.evidence.reason
    assert result.evidence.caveat


def test_a_noisy_pipeline_keeps_its_reruns_within_the_budget(tmp_path):
    result = run(tmp_path, noisy_bowl, budget={"trials": 30})
    assert (result.verdict, result.evidence.cases, result.usage.trials) == ("improved", 6, 30)


def test_the_luckiest_of_equal_configurations_is_no_gain(tmp_path):
    result = run(tmp_path, lambda config, run: run.rng.gauss(0, 1), budget={"trials": 30})
    assert result.history[-1].best_fitness > result.history[0].best_fitness
    assert result.verdict == "no_gain_shown"


def test_a_champion_that_was_lucky_once_beside_a_repeatable_start_is_no_gain(tmp_path):
    calls = count()
    result = run(tmp_path, lambda config: float(next(calls) == 4), search={"max_generations": 1})
    assert result.history[-1].best_fitness == 1
    assert result.verdict == "no_gain_shown"


def test_a_resumed_run_ends_as_the_unbroken_one(tmp_path):
    whole = run(tmp_path / "whole", noisy_bowl, budget={"trials": 38})
    run(tmp_path / "parts", noisy_bowl, budget={"trials": 38}, search={"max_generations": 0})
    first = run(tmp_path / "unbroken", noisy_bowl, search={"max_generations": 2})
    run(tmp_path / "resumed", noisy_bowl, search={"max_generations": 1})
    resumed = run(tmp_path / "resumed", noisy_bowl, search={"max_generations": 2})
    assert resumed.best_config.config_id == first.best_config.config_id
    assert run(tmp_path / "parts", noisy_bowl, budget={"trials": 38}).evidence.cases == whole.evidence.cases == 6


def test_failures_and_constraints_are_searched_around(tmp_path):
    sums = []

    def pipeline(config):
        sums.append(config["c"]["x"] + config["c"]["y"])
        return 1 / (config["c"]["z"] < 0.7) * bowl(config)

    result = run(tmp_path, pipeline, constraints=["c.x + c.y <= 1.2"], budget={"trials": 30})
    assert bowl(result.best_config) > -0.05
    assert max(sums) <= 1.2 + 1e-9


def test_a_small_space_is_tried_once_and_the_run_stops(tmp_path):
    space = {"c": {"parameters": {"n": {"type": "int", "min": 1, "max": 12}}}}
    result = run(tmp_path, lambda config: -abs(config["c"]["n"] - 11), components=space)
    assert (result.best_config["c"]["n"], result.stop_reason, result.usage.trials) == (11, "exhausted", 12 + 3)


@pytest.mark.parametrize(
    ("pipeline", "keys", "advice"),
    [
        (lambda config, case: 0, {}, "Add cases"),
        (bowl, {"cases": [{"n": 1}]}, "remove cases"),
        (bowl, {"test": [{"n": 1}]}, "no cases to tune on"),
    ],
)
def test_a_pipeline_that_does_not_fit_the_cases_is_refused(tmp_path, pipeline, keys, advice):
    with pytest.raises(InputError, match=advice):
        run(tmp_path, pipeline, **keys)


def test_a_task_file_needs_no_cases(tmp_path):
    (tmp_path / "f.py").write_text("def f(config):\n    return -abs(config['c']['x'] - 0.9)\n")
    task = {"kind": "tune", "pipeline": "f.py:f", "components": SPACE, "budget": {"trials": 15}}
    (tmp_path / "coevolve.yaml").write_text(json.dumps(task))
    assert json.loads(coevolve("run", tmp_path, "--out", tmp_path / "run", "--json").stdout)["verdict"] == "improved"
    coevolve("eval", tmp_path, "--config", "{}", "--against", tmp_path / "run", status=1)


def configurations_built(out, monkeypatch, seconds, trials, **search):
    """Of a run on 100 cases in which each takes so many seconds to set up."""
    built = set()
    monkeypatch.setattr(invocation, "time", type("Clock", (), {"perf_counter": lambda: seconds * len(built)}))

    def pipeline(config, case):
        built.add(str(config))
        return bowl(config) + case["n"] % 3

    cases, search = [{"n": n} for n in range(100)], {"concurrency": 1, **search}
    return built, run(out, pipeline, cases=cases, holdout=0, budget={"trials": trials}, search=search)


@pytest.mark.parametrize(("seconds", "few"), [(1.0, True), (0.0, False)])
def test_a_pipeline_that_is_slow_to_set_up_gets_few_configurations(tmp_path, monkeypatch, seconds, few):
    built, _ = configurations_built(tmp_path, monkeypatch, seconds, 800)
    assert (len(built) < 40) == few


def test_too_few_trials_for_a_gaussian_process_go_to_a_coarse_distribution_which_resumes(tmp_path, monkeypatch):
    built, whole = configurations_built(tmp_path / "whole", monkeypatch, 1.0, 400)
    assert 40 < len(built) < 90
    assert bowl(whole.best_config) > -0.03
    _, first = configurations_built(tmp_path / "parts", monkeypatch, 1.0, 400, max_generations=2)
    later, _ = configurations_built(tmp_path / "parts", monkeypatch, 0.0, 400)
    assert first.usage.trials < 400
    assert len(later) < 90
    assert "coarse distribution" in (tmp_path / "parts" / "report.html").read_text()
