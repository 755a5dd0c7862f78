import numpy as np
import pytest
from scipy import optimize, sparse

from labelwise.decisions.centres import centres

RNG = np.random.default_rng(0)
POINTS, WEIGHTS = RNG.exponential(size=(30, 3)), RNG.dirichlet(np.ones(30))


@pytest.mark.parametrize("p", [0.5, 1, 1.5, 2, 4])
def test_each_targets_centre_is_the_least_on_a_fine_grid(p):
    points = POINTS.copy()
    points[:9, 0] = np.nan
    for column, found in zip(points.T, centres(sparse.csr_array(WEIGHTS[None]), points, p)[0], strict=True):
        tried = np.concatenate([[found], column[9:], np.linspace(0, 5, 2000)])
        losses = np.nan_to_num(np.abs(tried[:, None] - column) ** p) @ WEIGHTS
        assert losses[0] <= losses.min() + 1e-7


def test_the_minimax_centre_is_within_one_percent_of_the_linear_programs():
    sides = np.hstack([np.tile(np.eye(3), (30, 1)), np.zeros((90, 30))])
    slack = np.hstack([np.zeros((90, 3)), np.eye(30).repeat(3, axis=0)])
    limits = np.concatenate([POINTS.ravel(), -POINTS.ravel()])
    least = optimize.linprog(np.append(np.zeros(3), WEIGHTS), np.vstack([sides - slack, -sides - slack]), limits).fun
    found = centres(sparse.csr_array(WEIGHTS[None]), POINTS, np.inf)[0]
    assert WEIGHTS @ np.abs(POINTS - found).max(1) <= 1.01 * least


def test_levels_give_the_weighted_quantiles():
    levels = np.array([0.1, 0.5, 0.9])
    expected = [np.quantile(POINTS[:, k], levels[k], weights=WEIGHTS, method="inverted_cdf") for k in range(3)]
    np.testing.assert_allclose(centres(sparse.csr_array(WEIGHTS[None]), POINTS, 1, levels)[0], expected, atol=1e-7)
