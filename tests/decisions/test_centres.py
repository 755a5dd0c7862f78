from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, sparse

from labelwise.decisions.centres import Centre, centres, overall_centre
from labelwise.outputs.scores import Scores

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


def test_a_centre_stretches_shifts_and_then_goes_its_share_of_the_way():
    points = np.array([[10, np.nan], [20, np.nan], [90, 5]])
    scores = Scores(np.array([[2.0, 2.0]]), weights=sparse.csr_array([[0.7, 0.3, 0]]))
    moved = Centre(1, shift=np.array([1.0, -1.0]), stretch=np.array([0.5, 1.0]))
    assert moved.decide(scores).tolist() == [[4, 3]]
    # No weighted point knows the second target, so it stays.
    np.testing.assert_allclose(replace(moved, share=0.25, points=points).decide(scores), [[5.5, 3]], atol=1e-6)


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        (Centre(2, np.zeros(2)), "mean"),
        (Centre(1, np.array([0, 1])), "mean + median of the errors"),
        (Centre(1.5, np.zeros(2), share=0.5, points=POINTS), "mean, 50% toward the local l1.5 centre"),
        (Centre(1, np.zeros(2), levels=np.ones(2)), "mean, moved to suit the loss"),
    ],
)
def test_a_centre_says_what_it_does(rule, words):
    assert rule.describe() == words


def test_the_overall_centre_leaves_gaps_out_and_is_zero_for_a_target_with_only_gaps():
    points = np.array([[1, np.nan], [2, np.nan], [50, np.nan], [np.nan, np.nan]])
    np.testing.assert_allclose(overall_centre(points, 1), [2, 0], atol=1e-6)


def test_the_minimax_centre_of_equal_points_is_that_point():
    weights = sparse.csr_array([[0.2, 0.3]])
    np.testing.assert_allclose(centres(weights, np.array([[3.0, -8.0]] * 2), np.inf), [[3, -8]])
