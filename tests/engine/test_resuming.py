"""Rules 4 and 5: nothing is paid for twice, and a run is the same however it is scheduled or broken."""

import asyncio
from dataclasses import replace

import pytest

from coevolve.core.errors import InputError, Outage
from coevolve.core.settings import Settings
from coevolve.core.usage import Budget
from tests.support.climb import Climb, Stepper
from tests.support.engine import evolve_job, record, run_job

SETTINGS = Settings(max_generations=8)
BUDGETS = [Budget(), Budget(calls=27), Budget(tokens=1700), Budget(trials=41)]


@pytest.mark.parametrize("budget", BUDGETS, ids=range(4))
@pytest.mark.parametrize("lag", [0, 1, 3])
def test_a_run_is_the_same_at_any_concurrency(tmp_path, lag, budget):
    for concurrency in (1, 3, 16):
        run_job(Climb(), tmp_path / str(concurrency), replace(SETTINGS, lag=lag, concurrency=concurrency), budget)
    assert record(tmp_path / "1") == record(tmp_path / "3") == record(tmp_path / "16")


def test_another_seed_is_another_run(tmp_path):
    for seed in (1, 2):
        run_job(Climb(), tmp_path / str(seed), replace(SETTINGS, seed=seed))
    assert record(tmp_path / "1") != record(tmp_path / "2")


@pytest.mark.parametrize("budget", BUDGETS, ids=range(4))
@pytest.mark.parametrize("lag", [0, 2])
@pytest.mark.parametrize("every", [2, 5, 11])
@pytest.mark.slow
def test_outages_change_nothing_and_no_work_is_bought_twice(tmp_path, every, lag, budget):
    settings = replace(SETTINGS, lag=lag)
    run_job(Climb(), tmp_path / "whole", settings, budget)
    answered, outages = [], 0
    while True:
        try:
            run_job(Climb(Stepper(fails_from=every, answered=answered)), tmp_path / "broken", settings, budget)
            break
        except Outage:
            outages += 1
    assert outages
    assert record(tmp_path / "broken") == record(tmp_path / "whole")
    assert len(answered) == len(set(answered))


@pytest.mark.parametrize("lag", [0, 2])
def test_cancelling_at_any_moment_changes_nothing(tmp_path, lag):
    settings = replace(SETTINGS, lag=lag)
    run_job(Climb(), tmp_path / "whole", settings)

    async def broken():
        for step in range(1, 1000):
            task = asyncio.create_task(evolve_job(Climb(), tmp_path / "broken", settings))
            for _ in range(7 * step):
                await asyncio.sleep(0)
            if not task.cancel():
                return step
            await asyncio.wait([task])
        return 0

    assert asyncio.run(broken()) > 2
    assert record(tmp_path / "broken") == record(tmp_path / "whole")


def test_a_finished_run_repeats_no_work(tmp_path):
    run_job(Climb(), tmp_path, SETTINGS)
    before, again = record(tmp_path), Climb()
    run_job(again, tmp_path, SETTINGS)
    assert (again.played, again.model.asked, record(tmp_path)) == ([], [], before)


def test_a_new_stop_rule_just_continues(tmp_path):
    run_job(Climb(), tmp_path / "whole", SETTINGS)
    run_job(Climb(), tmp_path / "parts", replace(SETTINGS, max_generations=3))
    run_job(Climb(), tmp_path / "parts", SETTINGS)
    assert record(tmp_path / "parts")["generations"] == record(tmp_path / "whole")["generations"]


def test_a_changed_scorer_scores_the_survivors_again(tmp_path):
    before = run_job(Climb(), tmp_path, SETTINGS).latest("number")
    after = run_job(Climb(height=lambda x: -x, scorer="v2"), tmp_path, SETTINGS).latest("number")
    assert after.population == before.population[::-1]
    assert after.best_fitness < 0 < before.best_fitness


@pytest.mark.parametrize(("job", "seed", "name"), [(Climb(anchor="v2"), 0, "anchor"), (Climb(), 1, "search.seed")])
def test_what_cannot_be_compared_is_refused_by_name(tmp_path, job, seed, name):
    run_job(Climb(), tmp_path, SETTINGS)
    before = record(tmp_path)
    with pytest.raises(InputError, match=f"a different {name},"):
        run_job(job, tmp_path, replace(SETTINGS, seed=seed))
    assert record(tmp_path) == before


def test_no_meeting_is_played_twice_and_every_attempt_is_kept(tmp_path):
    job = Climb()
    reader = run_job(job, tmp_path, SETTINGS)
    assert len(job.played) == len(set(job.played))
    counts = dict(reader.query("SELECT status, count(*) FROM attempts GROUP BY 1"))
    assert counts["duplicate"] and sum(counts.values()) == 1 + 4 * 8
