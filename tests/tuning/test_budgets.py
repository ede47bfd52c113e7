import asyncio
import threading

import pytest

from coevolve import EvolutionEngine, InputError, TuneTask
from coevolve.api.checking import check
from coevolve.api.engine import prepare
from coevolve.engine import deadline
from tests.support.engine import record
from tests.support.scripted import block
from tests.tuning.test_runs import X, run

HUNDRED = [{"n": n} for n in range(100)]
SIX = dict.fromkeys("abcdef", X)
PROMPT = {"p": {"type": "prompt", "default": "Answer."}}


def paid(config, case, run):
    run.report(calls=1, tokens=50, dollars=0.01)
    return -sum(abs(value - 0.7) for value in config["c"].values())


def capped(out, cap, **search):
    return run(out, paid, cases=HUNDRED, parameters=SIX, budget=cap, search={"max_generations": 50} | search)


@pytest.mark.parametrize("method", ["auto", "evolution"])
@pytest.mark.slow
def test_the_same_spend_buys_the_same_result_under_every_kind_of_cap(tmp_path, method):
    by_trials = capped(tmp_path / "trials", {"trials": 600}, method=method)
    assert by_trials.verdict == "improved"
    for name, limit in {"dollars": 6, "calls": 600, "tokens": 30_000}.items():
        result = capped(tmp_path / name, {name: limit}, method=method)
        assert (result.best_config.config, result.evidence) == (by_trials.best_config.config, by_trials.evidence)
        assert result.usage.trials <= 600


def test_a_cap_on_dollars_gives_the_same_run_at_any_concurrency(tmp_path):
    for concurrency in (1, 8):
        capped(tmp_path / str(concurrency), {"dollars": 4}, concurrency=concurrency)
    assert record(tmp_path / "1") == record(tmp_path / "8")


def test_a_cap_on_the_calls_of_the_tasks_model_leaves_enough_for_the_verdict(tmp_path):
    def asking(config, case, run):
        run.ask(f"{config} {case}")
        return -sum(abs(value - 0.7) for value in config["c"].values())

    keys = {"models": {"answer": lambda messages: "Yes."}, "budget": {"calls": 400}, "search": {"max_generations": 50}}
    result = run(tmp_path, asking, cases=HUNDRED, parameters=SIX, **keys)
    assert (result.verdict, result.evidence.cases) == ("improved", 20)


def test_configurations_that_share_replies_are_searched_when_no_call_is_left(tmp_path):
    def asking(config, case, run):
        run.ask(str(case))
        return config["c"]["x"]

    keys = {"models": {"answer": lambda messages: "Yes."}, "budget": {"calls": 140}}
    result = run(tmp_path, asking, cases=HUNDRED, search={"method": "evolution"}, **keys)
    assert (result.verdict, result.generations_run) == ("improved", 5)


@pytest.mark.parametrize(("trials", "lag", "rewrites"), [(8, 0, 0), (19, 0, 2), (19, 2, 2)])
def test_no_rewrite_is_bought_that_cannot_be_scored(tmp_path, trials, lag, rewrites):
    asked = []

    def model(messages):
        asked.append(messages)
        return block("Answer" + " well" * len(asked), "text")

    keys = {"models": {"prompt": model}, "budget": {"trials": trials}, "search": {"lag": lag, "concurrency": 1}}
    result = run(tmp_path, lambda c, case: len(c["c"]["p"]), cases=HUNDRED[:6], parameters=PROMPT, **keys)
    assert (len(asked), result.stop_reason) == (rewrites, "budget")


@pytest.fixture
def little_grace(monkeypatch):
    monkeypatch.setattr(deadline, "GRACE_SECONDS", 1.0)


def test_a_model_that_hangs_is_abandoned_at_the_cap_and_the_verdict_still_comes(tmp_path, little_grace):
    async def model(messages):
        await asyncio.Event().wait()

    keys = {"models": {"prompt": model}, "budget": {"minutes": 0.01}}
    result = run(tmp_path, lambda config, case: 1, parameters=PROMPT, **keys)
    assert (result.stop_reason, result.verdict) == ("budget", "no_gain_shown")


def test_a_pipeline_that_hangs_on_the_seeds_is_abandoned_at_the_cap(tmp_path, little_grace):
    over = threading.Event()
    with pytest.raises(InputError, match="budget ran out before the seeds"):
        run(tmp_path, lambda config, case: over.wait(), budget={"minutes": 0.001})
    over.set()


@pytest.mark.parametrize(("budget", "most"), [({"trials": 8}, 0), ({"trials": 19}, 90), ({"calls": 7}, 7), ({}, 90)])
def test_the_forecast_bounds_the_calls_of_a_model_whose_every_reply_is_unusable(tmp_path, budget, most):
    task = TuneTask(
        pipeline=lambda config, case: 1,
        cases=HUNDRED[:6],
        components={"c": {"parameters": {"p": {"type": "prompt", "default": "Answer {n}."}}}},
        models={"prompt": lambda messages: block("Answer {something_else}.", "text")},
        budget=budget,
        search={"max_generations": 3},
        processes=False,
    )
    assert asyncio.run(check(prepare(task, {}), run_pipeline=False)).forecast.most_calls == most
    assert 0.5 * most <= EvolutionEngine().run(task, out=tmp_path).usage.calls <= most
