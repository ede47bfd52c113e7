import asyncio

import pytest

from coevolve.core.chat import Request
from coevolve.core.settings import Settings
from coevolve.core.usage import Budget, Usage
from coevolve.engine.events import Notice
from tests.support.climb import CASES, Climb, Stepper
from tests.support.engine import lent_context, run_job

CAPS = [{"calls": 13}, {"tokens": 1000}, {"dollars": 0.1}, {"trials": 26}]


@pytest.mark.parametrize("lag", [0, 2])
@pytest.mark.parametrize("cap", CAPS, ids=str)
def test_a_cap_is_never_passed_and_is_nearly_used(tmp_path, cap, lag):
    reader = run_job(Climb(), tmp_path, Settings(lag=lag), Budget(**cap))
    [(name, limit)] = cap.items()
    assert reader.meta("stop_reason") == "budget"
    assert 0.85 * limit <= getattr(reader.usage(), name) <= limit


def test_a_generation_cut_short_keeps_its_results_and_ranks_no_partial_score(tmp_path):
    reader = run_job(Climb(), tmp_path, budget=Budget(trials=8))
    met = {c.id: ({t.opponent for t in reader.trials(c)} >= set(CASES), s) for c, s in reader.candidates("number")}
    assert sum(whole for whole, _ in met.values()) == 2
    assert all(whole == (standing is not None) for whole, standing in met.values())
    assert reader.conclusion().verdict.kind == "improved"


def test_a_tight_budget_is_announced_with_the_proposals_that_fit(tmp_path):
    events = []
    run_job(Climb(), tmp_path, budget=Budget(trials=10), listen=events.append)
    assert Notice("budget.trials covers the seeds, the verdict and about 2 proposals.", warning=True) in events


def test_unknown_usage_stays_unknown_and_is_budgeted_at_its_ceiling(tmp_path):
    silent = Stepper(usage=Usage(calls=1, tokens=None, dollars=None))
    usage = run_job(Climb(silent), tmp_path, budget=Budget(tokens=1000)).usage()
    assert (usage.calls, usage.tokens, usage.dollars) == (10, None, None)


def test_a_cap_holds_over_resumes(tmp_path):
    run_job(Climb(), tmp_path, budget=Budget(calls=9))
    again = Stepper()
    run_job(Climb(again), tmp_path, budget=Budget(calls=9))
    assert not again.asked
    assert run_job(Climb(again), tmp_path, budget=Budget(calls=20)).usage().calls == 20
    assert len(again.asked) == 11


def test_calls_at_once_stay_within_the_concurrency(tmp_path):
    model = Stepper()
    run_job(Climb(model), tmp_path, Settings(concurrency=3, lag=2, max_generations=6))
    assert model.most_at_once == 3


def test_five_repeats_of_a_request_are_five_calls_and_then_none(tmp_path):
    async def five(model):
        with lent_context(tmp_path) as context:
            return await context.gather([lambda part: part.ask(model, Request(("same",)))] * 5)

    first, second = Stepper(), Stepper()
    assert asyncio.run(five(first)) == asyncio.run(five(second))
    assert (len(first.asked), len(second.asked)) == (5, 0)
