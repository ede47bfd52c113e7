"""A generation in rounds: each child is proposed from the latest results, and rules 4 and 5 still hold."""

from dataclasses import replace

import pytest

from coevolve.api.settings import merged
from coevolve.core.errors import Outage
from coevolve.core.settings import Settings
from coevolve.core.usage import Budget
from coevolve.engine.deadline import Deadline
from tests.support.climb import SLOTS, Climb, Stepper
from tests.support.engine import record, run_job

SETTINGS = Settings(max_generations=4)


def built_on_a_sibling(reader):
    return reader.query(
        "SELECT count(*) FROM candidates child, json_each(child.parents_json) link, candidates parent "
        "WHERE parent.id = link.value AND parent.generation = child.generation"
    )[0][0]


@pytest.mark.parametrize(
    ("keys", "in_rounds"),
    [
        ({}, True),
        ({"population_size": 4}, True),
        ({"width": SLOTS}, False),
        ({"lag": 1}, False),
        ({"tournament_size": Settings.tournament_size}, False),
        ({"tournament_size": Settings.tournament_size, "width": 2}, True),
    ],
)
def test_the_keys_that_were_set_decide_whether_children_build_on_their_siblings(tmp_path, keys, in_rounds):
    reader = run_job(Climb(width=1), tmp_path, merged({"max_generations": 4}, keys))
    assert bool(built_on_a_sibling(reader)) == in_rounds
    assert reader.query("SELECT count(*) FROM attempts WHERE generation > 0")[0][0] == 4 * SLOTS


@pytest.mark.parametrize("budget", [Budget(), Budget(calls=14), Budget(trials=23)], ids=range(3))
@pytest.mark.parametrize("width", [1, 2])
def test_outages_and_concurrency_change_nothing_and_no_call_is_bought_twice(tmp_path, width, budget):
    run_job(Climb(width=width), tmp_path / "whole", replace(SETTINGS, concurrency=1), budget)
    answered, outages = [], 0
    while True:
        try:
            run_job(Climb(Stepper(fails_from=4, answered=answered), width=width), tmp_path / "broken", SETTINGS, budget)
            break
        except Outage:
            outages += 1
    assert outages
    assert record(tmp_path / "broken") == record(tmp_path / "whole")
    assert len(answered) == len(set(answered))


def test_no_round_is_bought_once_the_target_is_reached(tmp_path):
    reader = run_job(Climb(width=1), tmp_path, replace(SETTINGS, target=-100.0, max_generations=1))
    assert reader.query("SELECT count(*) FROM attempts WHERE generation > 0")[0][0] <= 1


@pytest.mark.parametrize(("minutes", "widened"), [(100, False), (0.25, True)])
def test_a_budget_in_minutes_widens_the_rounds_only_where_time_is_short(tmp_path, monkeypatch, minutes, widened):
    job = Climb(width=1)
    monkeypatch.setattr(Deadline, "elapsed", property(lambda self: float(len(job.model.answered))))
    run_job(job, tmp_path, SETTINGS, Budget(minutes=minutes))
    assert (job.model.most_at_once > 1) == widened
