from coevolve.programs.function.audit.speed import faster, speed_ruling
from coevolve.programs.function.timing import Timing

SECONDS = [0.001 * case for case in range(1, 17)]


def laps(*ratios):
    return [[(seconds * ratio, seconds) for seconds in SECONDS] for ratio in ratios]


def test_a_busy_moment_that_slows_the_seed_on_every_case_is_no_gain():
    verdict = faster(laps(3.0, 1.01, 0.99, 1.02, 0.98, 1.0))
    assert verdict.before / verdict.after > 1.3
    assert verdict.kind == "no_gain_shown"


def test_a_gain_in_every_lap_counts_however_much_the_laps_differ():
    verdict = faster(laps(1.1, 2.0, 1.3, 1.5, 1.2, 1.4))
    assert (verdict.kind, verdict.cases) == ("improved", 16)
    assert "1.42 times" in verdict.reason


def test_a_steady_gain_below_one_step_is_no_gain():
    assert faster(laps(*[1.1] * 6)).kind == "no_gain_shown"


def timings(own_ratio):
    """Four of the user's own cases, and twelve variants on which the champion is ten times as fast."""
    lap = [(Timing(0.01, 0.01), Timing(0.01 / ratio, 0.01)) for ratio in [own_ratio] * 4 + [10] * 12]
    return [lap] * 6


def test_a_gain_only_on_variants_unlike_the_users_cases_is_named_and_not_claimed():
    assert speed_ruling(timings(2), own=4).verdict.kind == "improved"
    ruling = speed_ruling(timings(0.8), own=4)
    assert (ruling.verdict.kind, ruling.keep_start) == ("no_gain_shown", True)
    assert "unlike the task's own" in ruling.verdict.caveat


def test_answers_stored_for_the_cases_that_the_search_saw_are_no_gain():
    lap = [(Timing(0.01, 0.01), Timing(seconds, 0.01)) for seconds in [1e-4] * 4 + [0.01] * 12]
    assert speed_ruling([lap] * 6, own=4, known=4).verdict.kind == "no_gain_shown"
