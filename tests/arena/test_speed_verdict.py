from coevolve.arena.audit import faster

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
