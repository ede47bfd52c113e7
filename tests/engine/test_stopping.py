import pytest

from coevolve.core.errors import InputError
from coevolve.core.settings import Settings
from coevolve.core.usage import Budget
from tests.support.climb import Climb
from tests.support.engine import run_job


def ending(reader):
    return reader.meta("stop_reason"), reader.latest("number").generation


@pytest.mark.parametrize("generations", [0, 1, 5])
def test_the_run_stops_after_its_last_generation(tmp_path, generations):
    assert ending(run_job(Climb(), tmp_path, Settings(max_generations=generations))) == ("generations", generations)


def test_the_run_converges_after_patience_generations_without_a_gain(tmp_path):
    assert ending(run_job(Climb(height=lambda x: 1.0), tmp_path, Settings(patience=3))) == ("converged", 3)


def test_small_gains_add_up_against_the_threshold(tmp_path):
    settings = Settings(patience=5, convergence_threshold=0.008, max_generations=12)
    assert ending(run_job(Climb(height=lambda x: x / 1000), tmp_path / "a", settings))[0] == "generations"
    assert ending(run_job(Climb(height=lambda x: x / 100_000), tmp_path / "b", settings))[0] == "converged"


def test_the_run_stops_at_the_first_generation_that_meets_the_target(tmp_path):
    reader = run_job(Climb(), tmp_path, Settings(target=20))
    *_, before, last = reader.history("number")
    assert reader.meta("stop_reason") == "target"
    assert before.best_fitness < 20 <= last.best_fitness


def test_the_run_stops_when_nothing_is_left_to_try(tmp_path):
    assert ending(run_job(Climb(exhausted_at=2), tmp_path)) == ("exhausted", 2)


def test_a_budget_in_minutes_stops_the_search_and_still_gives_a_verdict(tmp_path):
    reader = run_job(Climb(), tmp_path, budget=Budget(minutes=0))
    assert ending(reader) == ("budget", 0)
    assert reader.conclusion().verdict.kind == "improved"


def test_a_budget_too_small_for_the_seeds_is_refused_before_anything_is_spent(tmp_path):
    job = Climb()
    with pytest.raises(InputError, match=r"budget\.trials is 3, but scoring the seeds and reaching a verdict takes 4"):
        run_job(job, tmp_path, budget=Budget(trials=3))
    assert not job.played


def test_a_track_that_only_fails_is_reported(tmp_path):
    reader = run_job(Climb(height=lambda x: None if x else 0.0), tmp_path, Settings(max_generations=6))
    assert "gave no valid offspring" in reader.warnings()["no_valid_offspring:number"]


def test_flat_scores_are_reported_and_a_healthy_run_is_not(tmp_path):
    settings = Settings(max_generations=40, patience=None)
    assert list(run_job(Climb(height=lambda x: 1.0), tmp_path / "flat", settings).warnings()) == ["flat_scores:number"]
    assert not run_job(Climb(), tmp_path / "healthy", settings).warnings()
