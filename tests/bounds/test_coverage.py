"""Each bound against a known true risk. A correct one fails at most 131 times in 2,000 at delta = 0.05."""

import numpy as np
import pytest
from scipy import stats

from labelwise.bounds.betting import ratio_at_most, ratio_upper
from labelwise.bounds.binomial import clopper_pearson_upper
from labelwise.bounds.terms import Terms

RUNS, ALLOWED = 2000, 131


@pytest.mark.parametrize(("n", "risk"), [(5, 0.5), (30, 0.01), (30, 0.99), (200, 0.1)])
def test_clopper_pearson_fails_no_more_often_than_delta(n, risk):
    ones = np.random.default_rng(0).binomial(n, risk, RUNS)
    assert sum(clopper_pearson_upper(k, n, 0.05) < risk for k in ones) <= ALLOWED


def test_clopper_pearson_inverts_the_binomial_tail():
    assert stats.binom.cdf(7, 50, clopper_pearson_upper(7, 50, 0.05)) == pytest.approx(0.05)


@pytest.mark.parametrize(
    ("n", "values", "chances"),
    [
        (5, [0, 1], [0.5, 0.5]),
        (100, [0, 1], [0.97, 0.03]),
        (30, [0, 0.9, 1], [0.02, 0.1, 0.88]),
        (100, [0.01, 1], [0.98, 0.02]),
        (300, [0, 0.3, 0.5, 1], [0.5, 0.2, 0.2, 0.1]),
    ],
)
def test_betting_fails_no_more_often_than_delta_even_on_sorted_rows(n, values, chances):
    samples = np.random.default_rng(0).choice(values, (RUNS, n), p=chances)
    samples[::2].sort(axis=1)
    uppers = np.array([Terms.of_mean(sample).upper_bound(0.05) for sample in samples])
    assert (uppers < np.dot(values, chances)).sum() <= ALLOWED
    assert (uppers >= samples.mean(1) - 1e-12).all()


@pytest.mark.parametrize("n", [10, 200])
def test_ratio_bound_fails_no_more_often_than_delta(n):
    errors, wholes, chances = np.array([0, 0, 1, 8]), np.array([0, 4, 3, 8]), [0.3, 0.4, 0.27, 0.03]
    draws = np.random.default_rng(0).choice(4, (RUNS, n), p=chances)
    risk = errors @ chances / (wholes @ chances)
    assert sum(ratio_upper(errors[draw], wholes[draw], 8, 0.05) < risk for draw in draws) <= ALLOWED


@pytest.mark.parametrize(("labels", "share"), [(1, 0.65), (20, 0.15)])
def test_margin_is_well_under_hoeffdings(labels, share):
    samples = np.random.default_rng(0).binomial(labels, 0.1, (300, 1000)) / labels
    margin = np.mean([Terms.of_mean(sample).upper_bound(0.05) - sample.mean() for sample in samples])
    assert margin <= share * np.sqrt(np.log(20) / 2000)


@pytest.mark.parametrize(("n", "risk"), [(10, 0.5), (60, 0.05), (203, 0.2)])
def test_the_exact_chance_of_failing_on_sorted_coins_is_at_most_delta(n, risk):
    ones = np.arange(n + 1)
    fails = [Terms.of_mean((np.arange(n) < count) * 1.0).upper_bound(0.05) < risk for count in ones]
    assert 0 < stats.binom.pmf(ones, n, risk) @ fails <= 0.05


def test_the_bound_is_where_the_best_of_all_stakes_reaches_one_over_delta():
    values = np.random.default_rng(0).beta(1, 4, 80)
    upper = Terms.of_mean(values).upper_bound(0.05)
    stakes = np.linspace(0, 1, 20_001)[:, None]
    assert (1 + stakes * (upper - values) / (1 - upper)).prod(1).max() == pytest.approx(20, rel=1e-4)
    assert Terms.of_mean(np.sort(values)).upper_bound(0.05) == upper


def test_the_single_test_passes_just_the_levels_above_the_bound():
    rng = np.random.default_rng(0)
    wholes = rng.integers(1, 6, 200)
    parts = rng.binomial(wholes, 0.2)
    upper = ratio_upper(parts, wholes, 5, 0.05)
    assert [ratio_at_most(parts, wholes, 5, upper + step, 0.05) for step in (-1e-6, 0)] == [False, True]
