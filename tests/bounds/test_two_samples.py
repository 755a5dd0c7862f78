from itertools import product

import numpy as np
import pytest
from scipy import stats

from labelwise.bounds.two_samples import Tally, changed_events


def is_changed(before, after, delta, may_fall=True):
    tallies = (Tally(rows, np.array([count])) for count, rows in (before, after))
    return bool(changed_events(*tallies, np.array([may_fall]), np.zeros(1), delta))


def test_it_is_fishers_exact_test_with_half_of_delta_for_each_side():
    for first, second in product(range(21), range(14)):
        table = [[first, 20 - first], [second, 13 - second]]
        sides = [stats.fisher_exact(table, alternative=side).pvalue for side in ("less", "greater")]
        assert is_changed((first, 20), (second, 13), 0.1) == (min(sides) <= 0.05)
        assert is_changed((first, 20), (second, 13), 0.1, may_fall=False) == (sides[0] <= 0.1)


@pytest.mark.parametrize("rate", [0.02, 0.5])
def test_many_events_share_delta(rate):
    rng = np.random.default_rng(0)
    alarms = [
        changed_events(*(Tally(n, rng.binomial(n, rate, 30)) for n in (900, 400)), np.ones(30, bool), np.zeros(30), 0.2)
        for _ in range(1000)
    ]
    assert 0.03 < np.mean(list(map(bool, alarms))) <= 0.2


def test_a_sample_of_no_rows_shows_nothing():
    assert not is_changed((5, 10), (0, 0), 0.9)
