import json
import time

import pytest

from coevolve import EvolutionEngine, InputError, TuneTask, load_candidate_configs, save_candidate_configs
from tests.support.scripted import block

X = {"type": "float", "min": 0, "max": 1, "default": 0.1}
CASES = [{"id": f"{n:03}", "n": n, "category": "ab"[n % 2], "group": n // 4 * 2 + n % 2} for n in range(60)]


def near(config, case):
    return -abs(config["c"]["x"] - 0.7) - case["n"] / 1000


def run(out, pipeline=near, *, parameters=None, search=None, seeds=(), **keys):
    keys = {"cases": CASES, "processes": False, "components": {"c": {"parameters": parameters or {"x": X}}}} | keys
    engine = EvolutionEngine(**{"max_generations": 5} | (search or {}))
    return engine.run(TuneTask(pipeline=pipeline, **keys), out=out, seeds=seeds)


@pytest.mark.parametrize(
    "search",
    [{"selection": name} for name in ("tournament", "roulette", "rank", "elitism", "nsga2")]
    + [{"method": "random"}, {"method": "distribution", "max_generations": 20}, {"racing": False}, {"islands": 3}]
    + [{"elite_count": 0}, {"mutation_rate": 0}, {"mutation_rate": 1}, {"crossover_rate": 0}, {"crossover_rate": 1}]
    + [{"population_size": 1, "max_generations": 40, "patience": None}, {"lag": 2}],
    ids=str,
)
def test_every_way_of_searching_finds_a_real_gain_among_negative_scores(tmp_path, search):
    result = run(tmp_path, search=search)
    assert result.verdict == "improved"
    assert result.best_config["c"]["x"] == pytest.approx(0.7, abs=0.15)
    assert json.loads((tmp_path / "best/config.json").read_text()) == result.best_config.config


def test_racing_reaches_the_same_champion_with_fewer_trials(tmp_path):
    raced, full = (run(tmp_path / str(racing), search={"racing": racing}) for racing in (True, False))
    assert raced.usage.trials < 0.8 * full.usage.trials
    assert raced.best_config["c"]["x"] == pytest.approx(full.best_config["c"]["x"], abs=0.05)
    assert raced.best_config.evaluation_count >= 48


def test_held_out_cases_keep_groups_and_categories_and_cannot_steer_the_search(tmp_path):
    met = {}

    def noting(config, case):
        met.setdefault(case["n"], set()).add(config["c"]["x"])
        return near(config, case)

    plain = run(tmp_path / "plain", noting, search={"racing": False})
    held = [CASES[n] for n in met if len(met[n]) < max(map(len, met.values()))]
    assert sorted(case["category"] for case in held) == ["a"] * 6 + ["b"] * 6
    assert len({case["group"] for case in held}) == 6
    contrary = run(
        tmp_path / "contrary", lambda c, case: -c["c"]["x"] if case in held else near(c, case), search={"racing": False}
    )
    assert contrary.final_population[0].config == plain.best_config.config
    assert (plain.verdict, contrary.verdict) == ("improved", "no_gain_shown")
    assert any("overfitting" in warning for warning in contrary.warnings)


def test_twenty_equal_candidates_and_a_noisy_metric_claim_no_gain(tmp_path):
    choice = {"x": {"type": "choice", "choices": list(range(20))}}
    result = run(tmp_path, lambda config, case, run: run.rng.gauss(0, 1), parameters=choice)
    assert result.history[-1].best_fitness > 0.15
    assert (result.verdict, result.stop_reason) == ("no_gain_shown", "exhausted")


def test_too_few_cases_to_tell_are_said_to_be_so(tmp_path):
    result = run(tmp_path, cases=CASES[:10])
    assert (result.verdict != "improved", result.evidence.low) == (True, None)


@pytest.mark.parametrize("bad", [float("nan"), float("inf"), {"other": 1}, None, KeyError("lost")], ids=repr)
def test_a_failure_ranks_below_every_valid_result(tmp_path, bad):
    def pipeline(config, case):
        if config["c"]["x"] > 0.5 and isinstance(bad, Exception):
            raise bad
        return bad if config["c"]["x"] > 0.5 else config["c"]["x"] - 100

    assert 0.3 < run(tmp_path, pipeline).best_config["c"]["x"] <= 0.5


def test_a_start_that_fails_everywhere_stops_at_once_and_shows_why(tmp_path):
    with pytest.raises(InputError, match=r"(?s)KeyError: .The case has no missing"):
        run(tmp_path, lambda config, case: case["missing"])


def sleepy(config, case):
    time.sleep(600 * (config["c"]["x"] == "hang"))
    return len(config["c"]["x"])


def test_a_hung_call_is_timed_out_and_the_run_goes_on(tmp_path):
    choices = {"x": {"type": "choice", "choices": ["a", "hang", "abc"]}}
    result = run(tmp_path, sleepy, parameters=choices, cases=CASES[:2], timeout=1, processes=True)
    assert result.best_config["c"]["x"] == "abc"


@pytest.mark.parametrize("keys", [{}, {"weights": "equal"}])
def test_a_large_minimised_objective_never_makes_a_candidate_better(tmp_path, keys):
    table = {"b": {"quality": 0.1, "size": 9000}, "a": {"quality": 0.9, "size": 10}, "c": {"quality": 0.2, "size": 9}}
    parameters, objectives = {"x": {"type": "choice", "choices": list(table)}}, {"quality": "max", "size": "min"}
    result = run(tmp_path, lambda c, case: table[c["c"]["x"]], parameters=parameters, objectives=objectives, **keys)
    assert result.best_config["c"]["x"] == "a"
    assert {each["c"]["x"] for each in result.pareto_frontier} == {"a", "c"}


def test_an_inactive_parameter_makes_no_new_candidate(tmp_path):
    parameters = {"on": {"type": "bool"}, "x": {"type": "int", "min": 1, "max": 3, "when": {"on": True}}}
    result = run(tmp_path, lambda config, case: config["c"]["x"], parameters=parameters)
    assert (result.stop_reason, sum(each.new for each in result.history)) == ("exhausted", 4)


def test_a_later_phase_starts_from_the_candidates_in_a_wider_space_and_holds_the_rest(tmp_path):
    first = run(tmp_path / "first")
    save_candidate_configs(first.candidates(), tmp_path / "phase.json")
    wider = {"c": {"parameters": {"x": X | {"max": 2}}}, "d": {"parameters": {"y": X}}}
    seeds = load_candidate_configs(tmp_path / "phase.json")
    second = run(
        tmp_path / "second", lambda c, case: c["d"]["y"] + c["c"]["x"], components=wider, evolve=["d"], seeds=seeds
    )
    assert second.best_config["c"] == first.best_config["c"]
    assert second.best_config["d"]["y"] > 0.8


def test_a_resume_follows_an_added_choice_and_refuses_edited_cases(tmp_path):
    def pipeline(config, case):
        return config["c"]["x"]

    def best(choices, cases, generations):
        parameters = {"x": {"type": "choice", "choices": choices, "default": 2}}
        return run(tmp_path, pipeline, parameters=parameters, cases=cases, search={"max_generations": generations})

    assert best([1, 2, 3], CASES, 3).best_config["c"]["x"] == 3
    assert best([4, 3, 2, 1], CASES, 9).best_config["c"]["x"] == 4
    with pytest.raises(InputError, match="a different set of cases"):
        best([4, 3, 2, 1], CASES[1:], 15)


def test_a_judged_pipeline_is_not_shown_the_expectation_and_meets_its_baseline(tmp_path):
    cases = [{"query": f"q{n}", "gold_answer": f"answer {n}"} for n in range(40)]

    def pipeline(config, case):
        assert "gold_answer" not in case
        return {"answer": f"answer {case['query'][1:]}", "context": "word " * int(10 + 500 * config["c"]["x"])}

    baseline = {"name": "everything", "config": {"c": {"x": 1.0}}}
    comparison = run(tmp_path, pipeline, cases=cases, objectives=["quality"], baseline=baseline).baseline
    assert (comparison.quality_gain, comparison.is_better) == (0, True)
    assert comparison.efficiency_low > 0.1


def rewritten(tmp_path, rewrite, pipeline, **more):
    cases, requests = (
        [{"query": f"q{n}", "gold_answer": f"the hidden answer number {n}", "is_holdout": n >= 20} for n in range(30)],
        [],
    )

    def model(messages):
        requests.append(str(messages))
        return block(rewrite(len(requests)), "text")

    parameters = {"p": {"type": "prompt", "default": "Please do answer {query} now.", **more}}
    search = {"max_generations": 2, "population_size": 3, "concurrency": 1}
    return run(
        tmp_path, pipeline, parameters=parameters, cases=cases, models={"prompt": model}, search=search
    ), requests


def test_a_rewriter_that_only_appends_meets_the_size_limit(tmp_path):
    result, requests = rewritten(
        tmp_path, lambda n: "Answer {query}." + " More." * 3 * n, lambda c, case: len(c["c"]["p"]), max_chars=60
    )
    assert 30 < len(result.best_config["c"]["p"]) <= 60
    assert len(requests) > 6


def test_the_shorter_prompt_wins_a_tie_and_a_placeholder_must_stay(tmp_path):
    texts = ["Answer.", "Answer {query}.", "Kindly answer the question {query} at some length."]
    result, _ = rewritten(tmp_path, lambda n: texts[n % 3], lambda config, case: 1)
    assert result.best_config["c"]["p"] == "Answer {query}."


def test_pasted_training_answers_are_flagged_and_held_out_ones_are_never_shown(tmp_path):
    def pipeline(config, case):
        return {"score": case["gold_answer"] in config["c"]["p"], "feedback": f"<{case['query']}>"}

    answers = " ".join(f"the hidden answer number {n}." for n in range(30))
    result, requests = rewritten(tmp_path, lambda n: "{query} " + answers, pipeline, max_chars=2000)
    assert "copie" in " ".join(result.warnings)
    shown = {n for n in range(30) if any(f"<q{n}>" in request for request in requests)}
    assert shown
    assert max(shown) < 20


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"cases": []}, "holds no case"),
        ({"cases": [{"id": "a"}, {"id": "a", "n": 1}]}, "1 and 2 both have the id"),
        ({"parameters": {"x": X | {"default": 2}}}, r"c\.x has default 2"),
        ({"constraints": ["c.x >= 2"]}, r"c\.x >= 2"),
        ({"search": {"elite_count": 11, "population_size": 10}}, "elite_count is 11"),
        ({"search": {"population_size": 0}}, "population_size is 0"),
        ({"holdout": 1}, "holdout is 1"),
    ],
)
def test_bad_input_is_refused_by_name_before_anything_is_spent(tmp_path, keys, message):
    calls = []
    with pytest.raises(InputError, match=message):
        run(tmp_path, lambda config, case: calls.append(case), **keys)
    assert not calls
