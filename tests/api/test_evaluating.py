import json

import pytest

from coevolve import EvolutionEngine, EvolutionResult, InputError, OutputScore, ProgramTask, TuneTask
from tests.support.command import coevolve
from tests.support.paths import ROOT
from tests.support.scripted import verdict

KNOBS = {"x": {"type": "float", "min": 0, "max": 1, "default": 0.5}, "mode": {"type": "choice", "choices": ["a", "b"]}}
PIPELINE = """
def answer(config, case):
    print("chatter")
    return {"recall": float(case["hardness"] < config["knobs"]["x"]), "feedback": "It missed."}
"""


def threshold(config, case):
    return float(case["hardness"] < config["knobs"]["x"])


def task(pipeline=threshold, count=40, **keys):
    cases = [{"id": f"c{number}", "hardness": number / count} for number in range(count)]
    keys = {"components": {"knobs": {"parameters": KNOBS}}, "cases": cases} | keys
    return TuneTask(pipeline=pipeline, processes=False, **keys)


def at(x):
    return {"knobs": {"x": x}}


evaluate = EvolutionEngine().evaluate


def test_one_configuration_is_scored_on_every_case_and_what_it_leaves_out_is_the_default():
    evaluation = evaluate(task(), {})
    assert (evaluation.score, evaluation.usage.trials, evaluation.evidence, evaluation.worse) == (0.5, 40, None, False)
    assert 0.3 < evaluation.low < 0.4 and 0.6 < evaluation.high < 0.7
    assert [each.case for each in evaluation.results if each.score] == [f"c{number}" for number in range(20)]


@pytest.mark.parametrize(
    ("x", "kind", "worse", "lost"),
    [
        (0.2, "no_gain_shown", True, 12),
        (0.45, "no_gain_shown", False, 2),
        (0.5, "no_gain_shown", False, 0),
        (0.9, "improved", False, 0),
    ],
)
def test_two_are_compared_case_by_case(x, kind, worse, lost):
    evaluation = evaluate(task(), at(x), against=at(0.5))
    assert (evaluation.evidence.kind, evaluation.worse) == (kind, worse)
    assert evaluation.evidence.gain == pytest.approx(x - 0.5)
    assert {own.case for own, _ in evaluation.regressions} == {f"c{number}" for number in range(20 - lost, 20)}


def test_less_is_better_for_a_minimised_objective():
    evaluation = evaluate(task(objectives={"errors": "min"}), at(0.9), against=at(0.5))
    assert (evaluation.score, evaluation.worse, len(evaluation.regressions)) == (0.9, True, 16)


def test_noise_is_seldom_called_worse():
    noisy = task(lambda config, case, run: run.rng.random(), count=12)
    assert sum(EvolutionEngine(seed=seed).evaluate(noisy, at(0.1), against=at(0.2)).worse for seed in range(20)) <= 1


def test_a_few_cases_show_nothing():
    evaluation = evaluate(task(count=3), at(0.0), against=at(1.0))
    assert (evaluation.evidence.kind, evaluation.worse, len(evaluation.regressions)) == ("unverified", False, 3)


def test_failing_a_case_that_the_other_answers_is_worse():
    def pipeline(config, case):
        return 1 / (case["hardness"] - config["knobs"]["x"]) ** 2 > 0

    evaluation = evaluate(task(pipeline), at(0.5), against=at(0.51))
    [(own, other)] = evaluation.regressions
    assert (evaluation.worse, own.case, own.score, other.score) == (True, "c20", None, 1)
    assert "ZeroDivisionError" in own.feedback and "has no score on 1 of 40" in evaluation.warnings[0]


def test_a_value_outside_the_bounds_is_scored_as_it_is():
    evaluation = evaluate(task(lambda config, case: config["knobs"]["x"]), {"knobs.x": 7})
    assert evaluation.score == 7 and "above its max 1" in evaluation.warnings[0]


def test_a_prompt_is_scored_with_no_model_to_rewrite_it():
    components = {"reader": {"parameters": {"prompt": {"type": "prompt", "default": "Read."}}}}
    prompted = task(lambda config, case: len(config["reader"]["prompt"]), components=components)
    assert evaluate(prompted, {"reader": {"prompt": "Read it all."}}, against={}).evidence.gain == 7


def test_the_budget_is_kept():
    evaluation = evaluate(task(budget={"trials": 20}), at(0.9), against=at(0.1))
    assert evaluation.usage.trials <= 20 and "The budget did not cover" in evaluation.warnings[0]


def test_a_run_gives_its_best_with_a_warning_of_the_cases_that_chose_it(tmp_path):
    result = EvolutionEngine(max_generations=1).run(task(), out=tmp_path)
    files = [tmp_path / "best", tmp_path / "best" / "config.json"]
    found = [evaluate(task(), each) for each in (result, tmp_path, *files, json.dumps(result.best_config.config))]
    assert len({each.score for each in found}) == 1 and found[0].score > 0.5
    assert "was tuned on 32 of these cases" in found[1].warnings[0]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"knobs": {"y": 1}}, "knobs.y, which is no parameter"),
        (at("0.5"), "which is not a finite number"),
        ({"knobs.mode": "c"}, "which is not one of"),
        ("missing.json", "does not exist"),
        ("{'a': 1}", "is not JSON"),
        (3, "is a int"),
    ],
)
def test_a_bad_configuration_is_named(config, message):
    with pytest.raises(InputError, match=message):
        evaluate(task(), config)


def test_what_cannot_be_scored_is_refused():
    with pytest.raises(InputError, match="could not be scored on any case: ZeroDivisionError"):
        evaluate(task(lambda config, case: 1 / 0), {})
    with pytest.raises(InputError, match="tune, memory or calibrate"):
        evaluate(ProgramTask(description="Add.", function="add"), {})


def test_results_give_the_judges_scores_and_both_sides_contexts(tmp_path):
    def judge(prompt):
        mark = 1.0 if "A long context" in prompt else 0.5
        return verdict(factual_accuracy=mark, completeness=mark, relevance=mark, coherence=mark, context_use=mark)

    judged = task(
        lambda config, case: {"answer": "Paris", "context": f"A long context for {case['query']}"},
        cases=[{"id": number, "query": f"question {number}"} for number in range(12)],
        baseline=lambda config, case: {"answer": "Lyon", "context": "Little"},
        objectives=["quality"],
        models={"judge": judge},
    )
    EvolutionEngine(max_generations=0, population_size=1).run(judged, out=tmp_path)
    result = EvolutionResult(tmp_path)
    assert result.case_results() == result.baseline.results
    for comparison in (result.baseline, evaluate(judged, {}).baseline):
        assert len(comparison.results) == comparison.cases > 0
        for own, other in zip(comparison.results, comparison.baseline_results, strict=True):
            assert (own.context, other.context) == (f"A long context for question {own.case}", "Little")
            assert isinstance(own.output_score, OutputScore)
            assert (own.output_score.quality, other.output_score.quality, own.output_score.confidence) == (1, 0.5, 0.9)


def test_the_command_exits_1_only_for_worse(tmp_path):
    keys = {"kind": "tune", "pipeline": "pipeline.py:answer", "cases": "cases.json", "objectives": ["recall"]}
    keys |= {"components": {"knobs": {"parameters": KNOBS}}, "baseline": {"config": at(0.95)}, "processes": False}
    (tmp_path / "coevolve.yaml").write_text(json.dumps(keys))
    (tmp_path / "pipeline.py").write_text(PIPELINE)
    (tmp_path / "cases.json").write_text(json.dumps(task().cases))
    (tmp_path / "a.json").write_text(json.dumps(at(0.2)), encoding="utf-16")

    done = coevolve("eval", ".", "--config", "a.json", "--json", status=1, cwd=tmp_path)
    document = json.loads(done.stdout)
    assert (document["score"], document["baseline"]["baseline_quality"], document["worse"]) == (0.2, 0.95, True)
    assert len(document["regressions"]) == 30
    assert "Worse than baseline" in done.stderr and ": 1 → 0  It missed." in done.stderr
    assert "Better than" in coevolve("eval", ".", "--config", "{}", "--against", "a.json", cwd=tmp_path).stdout
    assert "error" in json.loads(coevolve("eval", ".", "--config", "b.json", "--json", status=2, cwd=tmp_path).stdout)
    assert {path.name for path in tmp_path.iterdir()} == {"coevolve.yaml", "pipeline.py", "cases.json", "a.json"}

    done = coevolve("run", ".", "--json", "--set", "search.max_generations=0", cwd=tmp_path)
    assert json.loads(done.stdout)["baseline"]["name"] == "baseline"


def test_a_calibration_is_compared_by_its_correlation_and_no_one_case_is_worse():
    evaluation = evaluate(
        ROOT / "src/coevolve/api/starters/calibrate", {}, against={"scoring": {"factual_weight": 0.5}}
    )
    assert evaluation.evidence.before > evaluation.score and evaluation.regressions == []
