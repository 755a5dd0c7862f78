import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_pinball_loss

import labelwise as lw
from labelwise.errors import InputError


def skewed(n, seed):
    """The noise is exponential, with mean 1 and median ln 2."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(n, 2))
    return X, 2 * X + rng.exponential(size=(n, 2))


@pytest.mark.parametrize("effort", ["fast", "balanced"])
@pytest.mark.parametrize(("loss", "offset"), [("l1", np.log(2)), ("l2", 1)])
def test_the_decision_follows_the_loss(loss, offset, effort):
    X_new = skewed(300, 1)[0]
    predicted = lw.MultitargetRegressor(loss, effort=effort).fit(*skewed(700, 0)).predict(X_new)
    assert (predicted - 2 * X_new).mean() == pytest.approx(offset, abs=0.08)


def test_units_do_not_change_the_model_and_come_back():
    X, Y = skewed(100, 0)
    plain, scaled = (
        lw.MultitargetRegressor("linf", effort="fast").fit(X, Y * k + 5 * k) for k in (1, np.array([1e6, 1e-4]))
    )
    np.testing.assert_allclose(scaled.predict(X) / [1e6, 1e-4], plain.predict(X), rtol=1e-3)


def test_unknown_targets_are_left_out_per_target():
    X = np.random.default_rng(0).uniform(size=(200, 2))
    Y = np.sin(3 * X) + 10
    Y[::2, 0], Y[1::3, 1] = np.nan, np.nan
    model = lw.MultitargetRegressor("l1").fit(X, Y)
    assert model.notes_ == []
    assert np.abs(model.predict(X) - np.sin(3 * X) - 10).mean() < 0.01


def test_targets_are_matched_by_name():
    X, Y = skewed(120, 0)
    frame = pd.DataFrame(Y * [1, 50], columns=["small", "large"])
    model = lw.MultitargetRegressor(effort="fast").fit(X, frame)
    assert model.score(X, frame[["large", "small"]]) == model.score(X, frame) > -1


def test_the_clipped_bound_fails_no_more_often_than_delta():
    model = lw.MultitargetRegressor("l2", effort="fast").fit(*skewed(100, 0))
    X, Y = skewed(200_000, 1)
    clip = lw.certify(model, X[:10], Y[:10]).clip
    risk = np.minimum((((model.predict(X) - Y) / model.units_) ** 2).mean(1), clip).mean()
    certificates = [lw.certify(model, X[start::1000], Y[start::1000]) for start in range(1000)]
    assert {each.clip for each in certificates} == {clip}
    assert sum(each.upper < risk for each in certificates) <= 73
    assert np.mean([each.upper for each in certificates]) < 1.6 * risk


def test_another_librarys_regressor_needs_a_clip():
    model, (X, Y) = LinearRegression().fit(*skewed(100, 0)), skewed(500, 1)
    assert "give certify a clip" in lw.certify(model, X, Y).remedy
    assert lw.certify(model, X, Y, loss="l1", clip=3).upper < 0.85


def test_a_loss_of_the_wrong_kind_is_refused():
    X, Y = skewed(30, 0)
    with pytest.raises(InputError, match="is for labels"):
        lw.MultitargetRegressor("f1").fit(X, Y)
    with pytest.raises(InputError, match="real-valued targets"):
        lw.MultilabelClassifier("l2").fit(X, Y > 1)


def test_the_command_line_fits_predicts_and_evaluates_targets(cli, write, tmp_path):
    def table(name, n, seed):
        return write(name, pd.DataFrame(np.hstack(skewed(n, seed)), columns=["a", "b", "t1", "t2"]).to_csv(index=False))

    fit = cli.json("fit", table("old.csv", 200, 0), "--targets", "t*", "--loss", "l1", "--out", tmp_path / "m.lw")
    assert fit["labels"] == ["t1", "t2"]
    assert fit["losses"]["l1"] < fit["constant_losses"]["l1"]
    assert cli("predict", tmp_path / "m.lw", write("new.csv", "b,a\n0.5,0.5\n")).stdout.startswith("row,t1,t2\n1,1.")
    assert "clipped at" in cli("evaluate", tmp_path / "m.lw", table("test.csv", 100, 1)).stdout
    assert "line 2" in cli.error(
        "fit", write("bad.csv", "a,t\n1,x\n2,3\n3,4\n4,4\n"), "--targets", "t", "--holdout", "0"
    )


def counts(n, seed):
    """The first target is a count that is mostly 0 for a low first feature. The second is often negative."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(n, 2))
    return X, np.column_stack([rng.poisson(30 * X[:, 0] ** 4), X[:, 1] - 0.5 + rng.normal(size=n) / 10])


@pytest.mark.parametrize(("loss", "level"), [("quantile:0.9", 0.9), ("quantile:0.03", 0.03), ("mae", 0.5)])
@pytest.mark.parametrize("n_rows", [12, 400])
def test_the_quantile_that_the_loss_asks_for_is_the_prediction_and_none_cross(loss, level, n_rows):
    model = lw.MultitargetRegressor(loss, effort="fast").fit(*counts(n_rows, 0))
    X = counts(200, 1)[0]
    np.testing.assert_array_equal(model.predict_quantiles(X, level), model.predict(X))
    assert (np.diff(model.predict_quantiles(X, np.linspace(0.001, 0.999, 200)), axis=0) >= 0).all()


def test_a_quantile_loss_is_near_that_of_the_true_quantile(tmp_path):
    def rows(n, seed):
        rng = np.random.default_rng(seed)
        X = rng.uniform(size=(n, 2))
        scales = 0.1 + 3 * X[:, 1] ** 2
        return X, 5 * X[:, 0] + scales * (rng.exponential(size=n) - 1), 5 * X[:, 0] + scales * (np.log(10) - 1)

    model = lw.MultitargetRegressor("quantile:0.9", effort="fast").fit(*rows(2000, 0)[:2])
    X, y, true_quantiles = rows(5000, 1)
    predicted = model.predict(X)
    assert model.rule_.from_spread
    assert mean_pinball_loss(y, predicted, alpha=0.9) < 1.05 * mean_pinball_loss(y, true_quantiles, alpha=0.9)
    lw.save(model, tmp_path / "model.lw")
    loaded = lw.load(tmp_path / "model.lw")
    np.testing.assert_array_equal(loaded.predict_quantiles(X, [0.2, 0.9]), model.predict_quantiles(X, [0.2, 0.9]))


def test_quantiles_have_the_order_of_their_levels_and_the_shape_of_the_predictions():
    X, Y = skewed(50, 0)
    model = lw.MultitargetRegressor(effort="fast").fit(X, Y)
    high, low = model.predict_quantiles(X, [0.9, 0.1])
    assert low.shape == (50, 2)
    assert (low < high).all()
    assert model.fit(X, Y[:, 0]).predict_quantiles(X, [0.1, 0.5, 0.9]).shape == (3, 50)
    for levels in (0, 1, 90, [], [0.5, np.nan], [[0.5]], "median", None):
        with pytest.raises(InputError, match="above 0 and under 1"):
            model.predict_quantiles(X, levels)


def test_only_a_target_that_was_never_negative_is_kept_from_going_below_zero():
    X, Y = counts(300, 0)
    model = lw.MultitargetRegressor(effort="fast").fit(X, Y)
    for answers in (model.predict(X), model.predict_quantiles(X, 0.01)):
        assert answers[:, 0].min() == 0
        assert answers[:, 1].min() < -0.3


def test_a_model_with_no_spread_and_no_floors_answers_as_format_1_did():
    X, Y = counts(300, 0)
    model = lw.MultitargetRegressor(effort="fast").fit(X, Y)
    del model.spread_, model.floors_
    low, high = model.predict_quantiles(X, [0.1, 0.9])
    assert model.predict(X)[:, 0].min() < -1
    np.testing.assert_allclose(np.ptp(high - low, axis=0), 0, atol=1e-9)


def test_a_weight_acts_like_copies_in_the_means_and_the_units():
    X, Y = skewed(40, 0)
    Y = np.column_stack([Y * [1, 1e200], np.full(40, 0.1)])
    Y[::3, 0] = np.nan
    copies = np.arange(40) % 4
    weighted = lw.MultitargetRegressor(effort="fast").fit(X, Y, sample_weight=copies)
    repeated = lw.MultitargetRegressor(effort="fast").fit(X.repeat(copies, 0), Y.repeat(copies, 0))
    np.testing.assert_allclose(weighted.means_, repeated.means_)
    np.testing.assert_allclose(weighted.units_, repeated.units_)
