"""`check --try` and `doctor` call each model once, and forecasts use what was seen."""

import asyncio

import pytest

from coevolve import InputError, TuneTask
from coevolve.api.checking import check
from coevolve.api.engine import prepare
from coevolve.core.settings import Settings
from coevolve.core.usage import Budget, Usage
from coevolve.engine.forecast import CostProjection
from tests.support.chat_server import Fail, Say, chat_server
from tests.support.command import coevolve
from tests.support.three_tracks import write_task
from tests.tuning.test_runs import CASES, X, near

PRICE = {"input": 1, "output": 10}
PROMPT = {"p": {"type": "prompt", "default": "Answer."}}


def checked(pipeline, parameters, models, *, calling=True, **keys):
    components = {"c": {"parameters": parameters}}
    task = TuneTask(pipeline=pipeline, cases=CASES[:8], components=components, models=models, processes=False, **keys)
    return asyncio.run(check(prepare(task, {}), run_pipeline=calling))


def test_each_model_is_called_once_and_only_when_asked():
    with chat_server(["OK"]) as server:
        models = {"default": server.spec(), "prompt": server.spec(), "judge": server.spec("anthropic", "other")}
        checked(near, {"x": X}, models, calling=False)
        assert not server.calls
        seen = checked(near, {"x": X}, models).seen
    assert [call.body["model"] for call in server.calls] == ["stand-in", "other"]
    assert seen[1].startswith("anthropic:other answered")


def test_a_budget_too_small_for_one_call_is_named():
    with chat_server(["OK"]) as server, pytest.raises(InputError, match="lower the model's max_tokens"):
        checked(near, {"x": X}, {"default": server.spec(max_tokens=5000)}, budget={"tokens": 1000})


def test_the_forecast_allows_for_the_thinking_that_the_call_showed():
    def dollars(written):
        with chat_server([Say("OK", usage=(10, written))]) as server:
            models = {"prompt": server.spec(price=PRICE)}
            return checked(lambda config, case: len(config["c"]["p"]), PROMPT, models).forecast.usage.dollars

    assert dollars(12_000) > 10 * dollars(2)


def test_the_forecast_prices_trials_as_those_that_were_tried():
    def pipeline(config, case, run):
        return sum(len(run.ask(f"{config} {case} {step}")) for step in range(2))

    with chat_server([Say("OK", usage=(5000, 2))]) as server:
        usage = checked(pipeline, {"x": X}, {"answer": server.spec(price=PRICE)}).forecast.usage
    assert (usage.calls, usage.dollars) == (2 * usage.trials, pytest.approx(usage.calls * 0.00502))


def test_a_run_tells_its_likely_cost_and_again_when_that_drifts():
    projection = CostProjection(Settings(max_generations=10), Budget(dollars=20))
    said = [projection.update(at, Usage(dollars=spent)) for at, spent in enumerate([1, 1.5, 2, 13])]
    assert (said[0], said[2]) == (None, None)
    assert "$6.00 by generation 10" in said[1]
    assert "$20.00 by generation 4, where budget.dollars ends it" in said[3]


def test_doctor_reports_each_model_of_a_task_and_fails_if_one_does(tmp_path):
    with chat_server(lambda call: "OK" if call.body["model"] == "right" else Fail(404)) as server:
        write_task(tmp_path, [server.spec(model="wrong"), server.spec(model="right")])
        shown = " ".join(coevolve("doctor", ".", cwd=tmp_path, status=2).stdout.split())
    assert "failed coevolve.yaml:1: openai:wrong was refused" in shown
    assert "ok openai:right answered" in shown
    assert len(server.calls) == 2
