"""`compare`, against true risks that are known."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeClassifier

import labelwise as lw
from labelwise.errors import InputError
from labelwise.losses.names import as_loss

DELTA = 0.2
RUNS = 150


@dataclass
class Lookup:
    """A model that has an answer for each kind of row."""

    answers: np.ndarray

    def predict(self, X):
        return self.answers[X[:, 0]]


def world(seed, flips):
    """200 kinds of row, equally likely; and two models that each get some share of the labels wrong."""
    rng = np.random.default_rng(seed)
    truth = rng.random((200, 4)) < 0.4
    first = truth ^ (rng.random(truth.shape) < 0.15)
    return truth, Lookup(first), Lookup(first ^ (rng.random(truth.shape) < flips))


@pytest.mark.parametrize("loss", ["hamming", "subset", "f1", "micro_f1"])
@pytest.mark.parametrize(("n_rows", "flips", "hidden"), [(15, 0.02, 0), (300, 0.1, 0), (300, 0.1, 0.3)])
def test_the_interval_misses_no_more_often_than_delta(loss, n_rows, flips, hidden):
    truth, a, b = world(0, flips)
    true_difference = as_loss(loss).risk(truth, a.answers) - as_loss(loss).risk(truth, b.answers)
    rng = np.random.default_rng(1)
    too_low = too_high = 0
    for _ in range(RUNS):
        X = rng.integers(200, size=(n_rows, 1))
        Y = truth[X[:, 0]].astype(float)
        Y[(b.predict(X) != Y) & (rng.random(Y.shape) < hidden)] = np.nan  # Gaps that hide one model's mistakes.
        found = lw.compare(a, b, X, Y, loss, DELTA)
        too_low += found.upper < true_difference
        too_high += found.lower > true_difference
    assert max(too_low, too_high) <= DELTA / 2 * RUNS


def test_the_interval_holds_for_groups_of_equal_rows():
    truth, a, b = world(0, 0.1)
    true_difference = (a.answers != truth).mean() - (b.answers != truth).mean()
    rng = np.random.default_rng(2)
    groups = np.repeat(np.arange(30), 20)
    misses = 0
    for _ in range(RUNS):
        X = rng.integers(200, size=(30, 1))[groups]
        found = lw.compare(a, b, X, truth[X[:, 0]], "hamming", DELTA, groups=groups)
        misses += not found.lower <= true_difference <= found.upper
    assert found.n == 30
    assert misses <= DELTA * RUNS


def test_the_interval_holds_for_clipped_real_targets():
    rng = np.random.default_rng(3)
    truth = rng.normal(size=(200, 2))
    a, b = (Lookup(truth + rng.standard_t(2, truth.shape) * scale) for scale in (0.3, 0.4))
    a_risk, b_risk = (np.minimum(as_loss("l1")(truth, model.answers), 2).mean() for model in (a, b))
    misses = 0
    for _ in range(RUNS):
        X = rng.integers(200, size=(200, 1))
        found = lw.compare(a, b, X, truth[X[:, 0]], "l1", DELTA, clip=2)
        misses += not found.lower <= a_risk - b_risk <= found.upper
    assert misses <= DELTA * RUNS
    assert "clipped at 2" in str(found)
    assert lw.compare(a, b, X, truth[X[:, 0]], "l1").upper is None


def test_pairing_tells_apart_models_whose_own_bounds_overlap():
    truth, a, b = world(0, 0.03)
    X = np.random.default_rng(4).integers(200, size=(600, 1))
    Y = truth[X[:, 0]]
    assert lw.certify(a, X, Y, loss="f1", delta=0.025).upper > lw.certify(b, X, Y, loss="f1").risk - 0.01
    found = lw.compare(a, b, X, Y, "f1")
    assert found.difference == pytest.approx(as_loss("f1").risk(Y, a.predict(X)) - as_loss("f1").risk(Y, b.predict(X)))
    assert "The better model is a" in str(found)
    assert "The better model is b" in str(lw.compare(b, a, X, Y, "f1"))
    assert "cannot tell" in str(lw.compare(a, a, X, Y, "f1"))
    assert "not a mean over rows" in lw.compare(a, b, X, Y, "macro_f1").reason


@pytest.fixture(scope="module")
def rows():
    X = np.random.default_rng(5).normal(size=(900, 3))
    return X, [{name for name, value in zip("pqr", row, strict=True) if value > 0} for row in X]


def test_models_with_different_labels_are_judged_on_all_of_them(rows):
    X, Y = rows
    without_r = lw.MultilabelLogistic().fit(X[:300], [row - {"r"} for row in Y[:300]])
    without_p = lw.MultilabelLogistic().fit(X[:300], [row - {"p"} for row in Y[:300]])
    found = lw.compare(without_r, without_p, X[300:], Y[300:], "hamming")
    mistakes = sum(len(row ^ set(said)) for row, said in zip(Y[300:], without_r.predict_labels(X[300:]), strict=True))
    assert found.a.loss == pytest.approx(mistakes / (3 * 600))
    assert [change.label for change in found.labels] == ["r", "q", "p"]
    assert (found.labels[0].a, found.labels[-1].b) == (1, 1)
    assert 'Only one of the models has "p", "r"' in str(found)


@pytest.mark.parametrize("swapped", [False, True])
def test_rows_that_trained_either_model_get_no_interval_but_the_others_do(rows, swapped):
    X, Y = rows
    models = [lw.MultilabelLogistic().fit(X[:100], Y[:100]), lw.MultilabelLogistic().fit(X[300:600], Y[300:600])]
    found = lw.compare(*(models[::-1] if swapped else models), X[300:], Y[300:])
    assert (found.lower, found.upper) == (None, None)
    assert "training rows" in found.reason
    fresh = lw.compare(*(models[::-1] if swapped else models), X[600:], Y[600:])
    assert (found.new_rows.n, found.new_rows.upper) == (300, pytest.approx(fresh.upper))


def test_another_librarys_model_is_compared_with_a_note(rows):
    X, _ = rows
    Y = pd.DataFrame(X > 0, columns=list("pqr"))
    ours = lw.MultilabelLogistic().fit(X[:300], Y[:300])
    stump = DecisionTreeClassifier(max_depth=1).fit(X[:300], Y[:300])
    for truth in (Y[300:], Y[300:].to_numpy()):
        found = lw.compare(stump, ours, X[300:], truth)
        assert found.lower > 0
        assert {change.label for change in found.labels} == set("pqr")
        assert "not checked" in str(found)
    with pytest.raises(InputError, match="one kind"):
        lw.compare(ours, LinearRegression().fit(X, Y), X, Y)


def test_regressors_are_compared_in_the_same_units(rows):
    X, _ = rows
    Y = X[:, :2] * [1, 100] + np.random.default_rng(6).normal(size=(900, 2)) * [0.1, 10]
    ours = lw.MultitargetRegressor(effort="fast").fit(X[:300], Y[:300])
    theirs = LinearRegression().fit(X[:300], Y[:300])
    found = lw.compare(theirs, ours, X[300:], Y[300:])
    assert found.lower < 0 < found.upper < 0.05
    assert found.a.loss == pytest.approx(found.b.loss, rel=0.2)
