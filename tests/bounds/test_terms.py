"""The bounds on a ratio of sums, against a search over all stakes, and the choice among the bounds."""

import numpy as np
import pytest
from scipy import stats

from labelwise.bounds.binomial import clopper_pearson_upper
from labelwise.bounds.terms import Terms

STAKES = np.linspace(0, 1, 20_001)[:, None]


def ratios(share_of_delta=1.0):
    rng = np.random.default_rng(0)
    denominators = rng.integers(0, 6, 120)
    return Terms(rng.binomial(denominators, 0.2), denominators, largest=5, share_of_delta=share_of_delta)


def coins(share_of_delta=1.0):
    return Terms(np.arange(50) < 7, np.arange(50) < 40, zero_one=True, share_of_delta=share_of_delta)


def test_the_bound_on_a_ratio_is_where_the_best_of_all_stakes_reaches_one_over_delta():
    terms = ratios()
    upper = terms.upper_bound(0.05)
    gains = (upper * terms.denominators - terms.numerators) / (5 * (1 - upper))
    assert (1 + STAKES * gains).prod(1).max() == pytest.approx(20, rel=1e-4)


def test_zeros_and_ones_get_the_binomial_bound_on_the_draws_that_count():
    assert stats.binom.cdf(7, 40, coins().upper_bound(0.05)) == pytest.approx(0.05)


def test_the_worst_rows_give_a_bound_of_one():
    assert Terms.of_mean(np.ones(9)).upper_bound(0.05) == 1
    assert clopper_pearson_upper(9, 9, 0.05) == 1


@pytest.mark.parametrize("make", [ratios, coins])
def test_a_share_of_delta_is_a_smaller_delta(make):
    assert make(share_of_delta=0.1).upper_bound(0.05) == pytest.approx(make().upper_bound(0.005))


@pytest.mark.parametrize("make", [ratios, coins])
@pytest.mark.parametrize("share_of_delta", [1, 0.1])
def test_just_the_levels_from_the_bound_up_pass(make, share_of_delta):
    terms = make(share_of_delta)
    upper = terms.upper_bound(0.05)
    assert [terms.is_at_most(level, 0.05) for level in (upper - 1e-6, upper, 1)] == [False, True, True]


def test_draws_that_are_left_out_have_no_part():
    terms = Terms(np.array([1, 0, 2, 0]), np.array([2, 2, 4, 0]), largest=4)
    assert (terms.observed, terms.counted_share) == (3 / 8, 3 / 4)
    kept = terms.only(np.array([True, True, False, True]))
    assert (kept.observed, kept.counted_share) == (1 / 4, 2 / 4)
    assert Terms.of_mean(np.array([0.5])).counted_share == 1


def test_a_group_is_one_draw_with_the_mean_of_its_rows():
    by_group = Terms.of_mean(np.array([1, 0, 0, 0, 1]), zero_one=True).by_group(np.array([0, 0, 0, 0, 1]))
    assert (len(by_group), by_group.observed, by_group.zero_one) == (2, (1 / 4 + 1) / 2, False)
