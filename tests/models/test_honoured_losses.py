"""The model answers for the loss that it was given, where the best answer is known."""

import numpy as np
import pytest
from scipy import special, stats

import labelwise as lw
from labelwise.losses.names import as_loss

COSTS = np.array([[0, 1, 1], [0.1, 0, 0.1], [0.3, 0.05, 0]])


def classes(n, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 2))
    P = special.softmax(X @ [[1, 0, -1], [0, 1, 0]] + [-2, 0, 1], axis=1)
    return X, (rng.random((n, 1)) > P.cumsum(1)).sum(1), P


def by_table(truth, predicted):
    return COSTS[truth.argmax(1), predicted.argmax(1)]


@pytest.mark.parametrize("loss", [lw.losses.Costs([20, 1, 1], [0, 0, 2]), by_table], ids=["costs", "function"])
def test_one_class_per_row_comes_near_the_least_expected_loss(loss, tmp_path):
    (X, y, _), (X_new, _, P) = classes(3000, 0), classes(2000, 1)
    lw.save(lw.MultilabelClassifier(loss, effort="fast").fit(X, y), tmp_path / "m.lw")
    answers = lw.load(tmp_path / "m.lw", loss=by_table).predict(X_new)
    one_hot = np.eye(3, dtype=int)
    expected = P @ np.array([as_loss(loss)(one_hot[[true] * 3], one_hot) for true in range(3)])
    risk, of_likeliest = (expected[np.arange(2000), chosen].mean() for chosen in (answers, P.argmax(1)))
    assert risk < 1.03 * expected.min(1).mean() < 0.9 * of_likeliest


def test_macro_f1_makes_room_for_a_rare_class():
    (X, y, _), (X_new, y_new, _) = classes(3000, 0), classes(20_000, 1)
    models = (lw.MultilabelClassifier(loss, effort="fast").fit(X, y) for loss in ("macro_f1", "error"))
    ours, likeliest = (lw.certify(model, X_new, y_new, loss="macro_f1").risk for model in models)
    assert ours < likeliest - 0.01


def pinball(truth, predicted):
    """The 0.9 quantile of the first target, and the 0.2 quantile of the second."""
    errors, levels = (truth - predicted) / 20, np.array([0.9, 0.2])
    return np.maximum(levels * errors, (levels - 1) * errors).mean(1).clip(0, 1)


def test_each_target_gets_the_quantile_that_its_loss_asks_for():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 2))
    model = lw.MultitargetRegressor(pinball, effort="fast").fit(X, X + rng.normal(size=(1500, 2)))
    assert (model.predict(X) - X).mean(0) == pytest.approx(stats.norm.ppf([0.9, 0.2]), abs=0.12)


def test_the_quantile_follows_a_spread_that_varies(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, size=(1200, 5))
    model = lw.MultitargetRegressor(pinball).fit(X, rng.normal(size=(1200, 2)) * np.where(X[:, :1] > 0, 3, 0.2))
    lw.save(model, tmp_path / "m.lw")
    calm, wild = (lw.load(tmp_path / "m.lw", loss=pinball).predict(side * abs(X)).mean(0) for side in (-1, 1))
    assert wild[0] > 2.5 > 1.3 > calm[0] > 0 > calm[1] > wild[1]


def test_a_loss_with_no_slope_whose_best_answer_is_far_from_the_mean_is_met():
    def missed_markup(truth, predicted):
        return (abs(predicted - 1.2 * truth) > 1).mean(1)

    rng = np.random.default_rng(0)
    X = rng.uniform(10, 30, size=(1000, 1))
    Y = X + rng.normal(scale=0.4, size=X.shape)
    assert missed_markup(Y, lw.MultitargetRegressor(missed_markup, effort="fast").fit(X, Y).predict(X)).mean() < 0.1
