import numpy as np
import pytest
from scipy import stats

from coevolve.search.intervals import Interval, paired_interval


def interval(differences, groups=None):
    names = [str(name) for name in (range(len(differences)) if groups is None else groups)]
    return paired_interval(np.zeros(len(differences)), np.asarray(differences, dtype=float), names)


def sign_flip_p(differences):
    return stats.permutation_test((differences,), np.mean, permutation_type="samples", n_resamples=np.inf).pvalue


@pytest.mark.parametrize("count", [6, 9, 11])
def test_the_ends_are_where_scipys_exact_sign_flip_test_starts_to_reject(count):
    differences = np.random.default_rng(count).normal(1, 2, count)
    found = interval(differences)
    for end, outward in ((found.low, -1e-7), (found.high, 1e-7)):
        assert sign_flip_p(differences - (end + outward)) <= 0.05 < sign_flip_p(differences - (end - outward))


def test_on_many_normal_differences_it_is_scipys_t_interval():
    differences = np.random.default_rng(0).normal(1, 2, 200)
    found = interval(differences)
    assert (found.low, found.high) == pytest.approx(stats.ttest_1samp(differences, 0).confidence_interval(), abs=0.02)


@pytest.mark.parametrize(
    ("draw", "least"),
    [
        (lambda rng: rng.normal(size=10), 0.92),
        (lambda rng: rng.standard_t(2, size=16), 0.92),
        (lambda rng: rng.choice([-1, 0, 1], size=12, p=[0.1, 0.8, 0.1]), 0.95),
    ],
    ids=["normal", "heavy tails", "right or wrong"],
)
def test_it_covers_the_true_mean_95_times_in_100(draw, least):
    """Of 400 draws, the share that is covered has a standard error of 0.011."""
    rng = np.random.default_rng(0)
    assert np.mean([found.low <= 0 <= found.high for found in (interval(draw(rng)) for _ in range(400))]) >= least


def test_it_keeps_its_coverage_when_the_cases_of_a_group_move_together():
    rng, groups = np.random.default_rng(0), np.repeat(range(8), 4)
    found = [interval(rng.normal(size=8)[groups], groups) for _ in range(150)]
    assert np.mean([each.low <= 0 <= each.high for each in found]) >= 0.9


def test_five_cases_give_no_interval_and_six_gains_exclude_zero():
    assert interval([1] * 5) == Interval(1.0)
    assert interval([1] * 6).low > 0


def test_rounding_is_no_gain():
    assert paired_interval(np.full(9, 0.3), np.full(9, 0.1 + 0.2), list("abcdefghi")) == Interval(0.0, 0.0, 0.0)
