import json
import re
from random import Random

import pytest

from coevolve import CalibrateTask, EvolutionEngine, InputError
from coevolve.tuning.judge.component import scoring_component
from coevolve.tuning.judge.rubric import WEIGHTS, load_rubric
from tests.support.command import coevolve
from tests.support.scripted import Scripted, block, verdict


def rated(count=40):
    """People care for accuracy alone. The answer spells out the marks, so that a stand-in judge can read them."""
    rng = Random(0)
    marks = [{name: round(rng.random(), 2) for name in WEIGHTS} for _ in range(count)]
    return [{"answer": json.dumps(each), "human_rating": 1 + 4 * each["factual_accuracy"]} for each in marks]


def marks_in(request):
    return json.loads(re.search("<answer>(.*)</answer>", request.turns[0])[1])


def calibrate(folder, generations=8, **keys):
    result = EvolutionEngine(max_generations=generations, population_size=4).run(CalibrateTask(**keys), out=folder)
    return result, load_rubric(folder / "best" / "judge.json", folder)


def test_the_standard_component_has_the_stated_ranges():
    component = scoring_component()
    ranges = {name: (each.min, each.max) for name, each in component.parameters.items() if each.numeric}
    wide = dict.fromkeys(["factual_weight", "completeness_weight", "relevance_weight"], (0.1, 0.5))
    assert (ranges, component.crossover) == (wide | {"coherence_weight": (0.1, 0.3)}, "blend")


def test_weights_move_toward_what_people_value_and_each_verdict_is_bought_once(tmp_path):
    judge = Scripted(lambda request: verdict(**marks_in(request)))
    result, rubric = calibrate(tmp_path, cases=rated(), models={"judge": judge})
    assert rubric.shares["factual_accuracy"] > 0.4
    assert result.evidence.after > result.evidence.before
    assert len(judge.requests) == 40


def test_the_judges_prompt_evolves_on_its_disagreements(tmp_path):
    def judge(request):
        return verdict(marks_in(request)["factual_accuracy" if "Facts first." in request.system else "coherence"])

    writer = Scripted(block("Facts first.", "text"))
    models = {"judge": Scripted(judge), "prompt": writer}
    result, rubric = calibrate(tmp_path, 1, cases=rated(20), evolve=["prompt"], models=models)
    assert (rubric.prompt, result.evidence.measure) == ("Facts first.", "correlation_with_human")
    assert "people gave" in writer.requests[0].turns[0]


def test_examples_come_from_training_cases_and_no_case_is_shown_its_own_rating(tmp_path):
    cases = [case | {"is_holdout": number >= 8} for number, case in enumerate(rated(14))]
    judge = Scripted(
        lambda request: verdict(marks_in(request)["factual_accuracy" if "Rating:" in request.system else "coherence"])
    )
    _, rubric = calibrate(tmp_path, 2, cases=cases, evolve=["examples"], models={"judge": judge})
    assert rubric.examples
    for request in judge.requests:
        assert not any(case["answer"] in request.system for case in cases[8:])
        assert json.dumps(marks_in(request)) not in request.system
        assert "human_rating" not in request.turns[0]


@pytest.mark.parametrize(
    ("cases", "keys", "message"),
    [
        (rated(9), {}, r"Set models\.judge, or give each case the marks"),
        ([{"marks": WEIGHTS, "human_rating": "good"}], {}, 'human_rating "good"'),
        ([{"marks": WEIGHTS | {"relevance": 4}, "human_rating": 1}], {}, r"4 for marks\.relevance"),
        ([{"marks": WEIGHTS, "human_rating": 1}], {}, "no ranking"),
        ([{"human_rating": 1}], {"models": {"judge": Scripted()}}, "has no answer"),
        (rated(9), {"models": {"judge": Scripted()}, "evolve": ["prompt"]}, r"Set models\.prompt"),
    ],
)
def test_what_cannot_be_calibrated_is_refused_by_name(tmp_path, cases, keys, message):
    with pytest.raises(InputError, match=message):
        calibrate(tmp_path, cases=cases, **keys)


def test_the_starter_runs_with_no_model(tmp_path):
    coevolve("init", "calibrate", tmp_path / "task")
    summary = json.loads(coevolve("run", tmp_path / "task", "--out", tmp_path / "run", "--json").stdout)
    assert (summary["verdict"], summary["usage"]["calls"]) == ("improved", 0)
