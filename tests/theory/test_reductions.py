import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import labelwise as lw
from labelwise.errors import InputError
from labelwise.theory import ERM, Constants, FiniteClass, Halfspaces, Product, Rectangles, Thresholds
from labelwise.theory.experiments import batch_settings
from labelwise.theory.experiments.cover import threshold_pairs

ONE_POINT = np.zeros((40, 1))
"""Forty rows, all of the same point."""
SPLIT_VOTE = np.array([[1, 1]] * 4 + [[-1, 1]] * 3 + [[-1, -1]] * 3).repeat(4, axis=0)
"""Two labels for those rows. The likeliest pair is (1, 1), yet the first label alone is more often -1."""


@pytest.mark.parametrize("setting", batch_settings.settings(), ids=lambda setting: setting.name)
def test_excess_risk_is_under_epsilon_as_often_as_promised_and_the_shortcut_fails(setting):
    def share_within_epsilon(learn):
        return np.mean(setting.excess_risks(learn, setting.n_rows, seeds=range(20)) <= setting.epsilon)

    assert share_within_epsilon(setting.algorithm) >= 1 - batch_settings.DELTA
    assert share_within_epsilon(setting.shortcut) < 1 - batch_settings.DELTA


def test_per_label_gives_the_hamming_answer_and_the_cover_the_subset_answer():
    assert lw.PerLabel(ERM(Constants([-1, 1]))).fit(ONE_POINT, SPLIT_VOTE).predict([[0]]).tolist() == [[0, 1]]
    hypotheses = Constants([(a, b) for a in (-1, 1) for b in (-1, 1)])
    model = lw.CoverAndSelect(ERM(hypotheses), hypotheses, loss="subset", n_cover=1).fit(ONE_POINT, SPLIT_VOTE)
    assert model.predict([[0]]).tolist() == [[1, 1]]


@pytest.mark.parametrize("target", [-1, 1])
def test_random_padding_learns_either_constant(target):
    learner = ERM(Constants([(1, 1, 1), (-1, -1, -1)]))
    assert lw.Restriction(learner, n_labels=3, label=1).fit(ONE_POINT, [target] * 40).predict([[0]]) == [target]


@pytest.mark.parametrize("target", [0.0, 1.0])
def test_the_regression_restriction_takes_two_fits_and_makes_no_error(target):
    hypotheses = Constants([(0, 0, 0), (1, 1, 1)])
    model = lw.RegressionRestriction(ERM(hypotheses, loss="l1"), hypotheses, alpha=0.25).fit(ONE_POINT, [target] * 40)
    assert (len(model.cover_), model.predict([[0]]).tolist()) == (2, [target])


@pytest.mark.parametrize(("loss", "chosen"), [("linf", [0.5, 0.5]), ("l1", [0, 0.75])])
@pytest.mark.parametrize("foreign", [False, True])
def test_the_discretised_cover_selects_by_the_loss(loss, chosen, foreign):
    hypotheses = Constants([(0, 0.75), (0.5, 0.5)])
    learner = (
        LinearRegression()
        if foreign
        else lw.PerLabel([ERM(hypotheses.restrict(target), loss="l1") for target in (0, 1)])
    )
    model = lw.CoverAndSelect(learner, hypotheses, loss=loss, alpha=1 / 8).fit(ONE_POINT, np.zeros((40, 2)))
    assert model.predict([[0]]).tolist() == [chosen]


@pytest.mark.parametrize("learner", [DecisionTreeClassifier(), LogisticRegression(C=1e4)])
def test_the_cover_takes_any_learner(learner):
    hypotheses = threshold_pairs()
    points = np.tile(np.arange(8), 6)[:, None]
    truth = hypotheses.table[30]
    model = lw.CoverAndSelect(learner, hypotheses, loss="f1", n_cover=8).fit(points, truth[points[:, 0]])
    assert len(model.cover_) == 81
    np.testing.assert_array_equal(model.predict(points[:8]), truth)


def test_the_cover_may_answer_with_a_class_that_the_sample_lacks():
    hypotheses = FiniteClass([["a", "b"], ["c", "d"]])
    assert lw.CoverAndSelect(ERM(hypotheses), hypotheses, n_cover=1).fit([0, 0, 0], ["c"] * 3).predict(
        [1]
    ).tolist() == ["d"]


@pytest.mark.parametrize(
    ("hypotheses", "size"),
    [
        (Product([Thresholds()] * 2), "10,201"),
        (Product([Halfspaces()] * 2), "98,049,604"),
        (Product([Rectangles()] * 2), "at least"),
    ],
)
def test_a_cover_that_is_too_large_is_refused_with_its_size(hypotheses, size):
    X = np.random.default_rng(0).normal(size=(200, 2))
    with pytest.raises(InputError, match=size):
        lw.CoverAndSelect(ERM(hypotheses), hypotheses, max_cover=100).fit(X, X > 0)


def test_a_loss_that_fails_the_identity_or_pools_rows_is_refused():
    for loss, message in ((lw.losses.Costs(1, 0), "identity of indiscernibles"), ("micro_f1", "pools")):
        with pytest.raises(InputError, match=message):
            lw.CoverAndSelect(ERM(threshold_pairs()), threshold_pairs(), loss=loss).fit(ONE_POINT, SPLIT_VOTE)


def test_per_label_equals_separate_fits_on_the_known_rows(logistic_rows):
    X, Y, _ = logistic_rows()
    gapped = Y.astype(float)
    gapped[:150, 1] = np.nan
    probabilities = lw.PerLabel(LogisticRegression(), n_jobs=2).fit(X, sparse.csr_array(gapped)).predict_proba(X)
    np.testing.assert_allclose(
        probabilities[:, 1], LogisticRegression().fit(X[150:], Y[150:, 1]).predict_proba(X)[:, 1]
    )


def test_per_label_hands_texts_to_a_pipeline():
    model = lw.PerLabel(make_pipeline(CountVectorizer(), LinearSVC()))
    model.fit(["red sky", "blue sky", "red sea"], [{"red", "any"}, {"any"}, {"red", "any"}])
    assert model.predict_labels(["red", "blue"]) == [["any", "red"], ["any"]]
