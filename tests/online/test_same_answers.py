"""Seeded streams give their recorded answers, so that a change to any step of learning is noticed."""

import numpy as np
import pytest

from labelwise.losses.names import as_loss
from labelwise.online import BanditClassifier, OnlineClassifier, progressive
from labelwise.online.policies import Shortlist

N_ROWS, N_LABELS = 400, 7
FULL = {
    "hamming": (5, 732, 0.915858),
    "subset": (11, 815, 0.915858),
    "f1": (46, 1100, 0.915858),
    "costs:6,1": (61, 1515, 0.915858),
}
"""By loss: the labels chosen in the first 20 rows and in all, and the last row's first probability."""
BANDIT = {
    "hamming": (443, 139.703),
    "subset": (457, 107.733),
    "f1": (1666, 100.738),
    "costs:6,1": (2373, 172.359),
}
"""By loss: the labels chosen in all, and the sum of the decisions' probabilities."""


def stream():
    """Measurements with gaps and a stray value, rare terms, and a label that comes late."""
    rng = np.random.default_rng(0)
    X = np.hstack([rng.normal(size=(N_ROWS, 5)), rng.random((N_ROWS, 10)) < 0.1])
    Y = X @ rng.normal(size=(15, N_LABELS)) + rng.normal(size=(N_ROWS, N_LABELS)) > 1.5
    X[::13, 1] = np.nan
    X[40, 2] = 999_999_999
    Y[:100, -1] = False
    return X, Y.astype(int)


def after_full_feedback(loss):
    X, Y = stream()
    model = OnlineClassifier(loss)
    answers = progressive(model, X, Y)
    return int(answers[:20].sum()), int(answers.sum()), float(model.predict_proba_one(X[-1])[0])


def after_bandit_feedback(loss):
    """Every third answer is called exactly right, so that the shortlist fills and its sets are replaced."""
    X, Y = stream()
    bandit = BanditClassifier(N_LABELS, loss, candidates=Y[:3])
    bandit._begin()
    sets = np.unique(Y[:3], axis=0) > 0
    bandit.shortlist_ = Shortlist.of(sets, np.ones(len(sets)), bandit.loss_)
    bandit.base_rates_ = None  # As in a checkpoint from before there were any.
    decisions = []
    for x, y in zip(X, Y, strict=True):
        decision = bandit.choose(x)
        bandit.observe(decision, as_loss(loss)([y], [decision.labels])[0] if decision.id % 3 else 0)
        decisions.append(decision)
    return int(sum(each.labels.sum() for each in decisions)), sum(each.probability for each in decisions)


@pytest.mark.filterwarnings("ignore:.*far outside the training range")
@pytest.mark.parametrize("loss", FULL)
def test_full_feedback_gives_the_recorded_answers(loss):
    assert after_full_feedback(loss) == pytest.approx(FULL[loss], rel=1e-3)


@pytest.mark.parametrize("loss", BANDIT)
def test_a_bandit_with_no_base_rates_gives_the_recorded_answers(loss):
    assert after_bandit_feedback(loss) == pytest.approx(BANDIT[loss], rel=1e-4)
