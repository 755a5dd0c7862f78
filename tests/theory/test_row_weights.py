import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB

from labelwise import CoverAndSelect, RegressionRestriction, Restriction
from labelwise.errors import InputError
from labelwise.theory import ERM, CantorClass, Constants, ImproperRule, OneInclusion, Thresholds


def test_erm_has_the_least_weighted_loss_of_any_threshold():
    rng = np.random.default_rng(0)
    points = np.arange(12)
    for _ in range(10):
        y = rng.integers(2, size=12)
        weights = rng.integers(6, size=12) * 1000
        least = min(np.average((points >= cut) != y, weights=weights) for cut in range(13))
        assert -ERM(Thresholds()).fit(points, y, weights).score(points, y, weights) == pytest.approx(least)


@pytest.mark.parametrize(
    ("weights", "message"),
    [([1, 0.5], r"row 1: the weight is 0\.5.*whole numbers"), ([9e6, 9e6 + 1], "copies of rows")],
)
def test_erm_refuses_weights_that_it_cannot_make_copies_for(weights, message):
    with pytest.raises(InputError, match=message):
        ERM(Thresholds()).fit([1, 2], [0, 1], weights)


def test_learners_that_need_no_noise_leave_out_rows_of_weight_zero():
    assert OneInclusion(Thresholds()).fit([1, 2, 5], [1, 0, 1], [0, 0.5, 3]).predict([1]).tolist() == [0]
    hypotheses = CantorClass(4, 2)
    X = np.arange(hypotheses.n_points)[:, None]
    y = hypotheses.hypothesis([0, 1])(X)
    assert ImproperRule(hypotheses).fit(X, y).hypothesis_ is not None
    assert ImproperRule(hypotheses).fit(X, y, np.isin(y, ["*", "$"])).hypothesis_ is None


def test_the_weighted_loss_selects_from_a_cover():
    X = [[9], [2], [5], [4], [4], [4]]
    y = [0, 0, 0, 0, 0, 1]
    model = CoverAndSelect(ERM(Thresholds()), Thresholds(), n_cover=2)
    assert model.fit(X[1:], y[1:]).predict([[4]]).tolist() == [0]
    assert model.fit(X, y, [0, 1, 1, 1, 1, 2.5]).predict([[4]]).tolist() == [1]
    assert model.losses_.min() == pytest.approx(2 / 4.5)

    hypotheses = Constants([(0.25, 0.0), (0.75, 1.0)])
    regressor = RegressionRestriction(ERM(hypotheses), hypotheses, n_cover=1)
    assert regressor.fit(X[:4], [0.5, 0.2, 0.2, 0.8]).predict([[0]]).tolist() == [0.25]
    assert regressor.fit(X[:4], [0.5, 0.2, 0.2, 0.8], [1, 1, 1, 5]).predict([[0]]).tolist() == [0.75]


def test_a_restriction_hands_its_weights_on():
    X = np.array([[0], [1], [0], [1], [0], [1], [7]])
    y = [0, 0, 0, 0, 1, 1, 0]
    model = Restriction(GaussianNB(), n_labels=2)
    assert model.fit(X, y, [1, 1, 1, 1, 3, 3, 0]).predict([[0]]).tolist() == [1]
    assert model.fit(X, y, [1, 1, 1, 1, 1, 1, 0]).predict([[0]]).tolist() == [0]
