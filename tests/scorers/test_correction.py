"""The correction of each label by the others."""

import numpy as np
import pytest
from scipy import optimize, special

from labelwise.scorers.correction import fitted_correction


def log_loss(logits, truth):
    return np.nanmean(np.logaddexp(0, (1 - 2 * truth) * logits))


def test_a_label_with_a_poor_score_gains_from_one_that_goes_with_it():
    rng = np.random.default_rng(0)
    cause = rng.normal(size=(4000, 1))
    truth = (rng.random((4000, 2)) < special.expit(cause)).astype(float)
    logits = np.hstack([cause, 0 * cause])
    correction, _ = fitted_correction(logits[:2000], truth[:2000], seed=0)
    found = correction.applied(logits[2000:])
    assert log_loss(found, truth[2000:]) == pytest.approx(log_loss(cause[2000:], truth[2000:]), rel=0.01)
    assert log_loss(logits[2000:], truth[2000:]) > 1.05 * log_loss(found, truth[2000:])


def test_its_one_step_is_near_the_penalised_optimum_on_the_known_rows():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(500, 3))
    truth = (rng.random((500, 3)) < special.expit(logits + 0.3)).astype(float)
    truth[::2, 0] = np.nan
    correction, _ = fitted_correction(logits, truth, seed=0)
    places = (special.expit(logits) - correction.means) @ correction.axes
    cues = np.column_stack([places, np.ones(500), logits[:, 0] - correction.middles[0]])[1::2]

    def objective(w):
        return 250 * log_loss(logits[1::2, 0] + cues @ w, truth[1::2, 0]) + w**2 @ [2, 2, 2, 30, 30] / 2

    np.testing.assert_allclose(correction.coefficients[0], optimize.minimize(objective, np.zeros(5)).x, atol=0.02)


def test_a_rows_own_labels_have_no_part_in_its_correction():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(100, 4))
    truth = (rng.random((100, 4)) < 0.5).astype(float)
    flipped = np.vstack([1 - truth[:1], truth[1:]])
    before, after = (fitted_correction(logits, each, seed=0).logits for each in (truth, flipped))
    np.testing.assert_allclose(before[0], after[0], atol=1e-6)
    assert np.abs(before[-1] - after[-1]).max() > 1e-3
