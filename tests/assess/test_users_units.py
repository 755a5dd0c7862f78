"""rmse, mae and quantiles are measured in the user's units, whatever the model was trained for."""

import numpy as np
import polars as pl
import pytest
from scipy import integrate, stats
from sklearn import metrics

import labelwise as lw
from labelwise.assess.answers import TargetAnswers
from labelwise.assess.clipping import clip_level
from labelwise.assess.target_diagnosis import diagnose_targets
from labelwise.losses.names import as_loss

SCALES = np.array([1e5, 2e4])
MEASURES = {
    "rmse": lambda truth, chosen: metrics.mean_squared_error(truth, chosen) ** 0.5,
    "mae": metrics.mean_absolute_error,
    "quantile:0.9": lambda truth, chosen: metrics.mean_pinball_loss(truth, chosen, alpha=0.9),
}


class Column:
    """Another library's regressor: it answers with one column of its input."""

    def __init__(self, at=0):
        self.at = at

    def predict(self, X):
        return X[:, self.at]


def prices(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 2))
    return X, (X + rng.exponential(size=(n_rows, 2))) * SCALES


@pytest.fixture(scope="module")
def trained_for_l2():
    return lw.MultitargetRegressor("l2", effort="fast").fit(*prices(300, seed=0))


@pytest.mark.parametrize("loss", MEASURES)
def test_a_standardised_model_is_certified_in_the_users_units(trained_for_l2, loss):
    X, Y = prices(300, seed=1)
    plain = MEASURES[loss](Y, trained_for_l2.predict(X))
    assert lw.certify(trained_for_l2, X, Y, loss=loss, clip=1e9).risk == pytest.approx(plain)
    certificate = lw.certify(trained_for_l2, X, Y, loss=loss)
    assert 0.9 * plain < certificate.risk < certificate.upper < 1.3 * plain
    assert "deviations" not in str(certificate)
    assert "e+" not in str(certificate)


def test_evaluate_gives_every_loss_in_its_own_units_beside_its_best_constant(trained_for_l2, cli, tmp_path):
    X, Y = prices(200, seed=1)
    lw.save(trained_for_l2, tmp_path / "model.lw")
    pl.DataFrame(np.hstack([X, Y]), ["a", "b", *trained_for_l2.label_names_]).write_csv(tmp_path / "rows.csv")
    found = cli.json("evaluate", tmp_path / "model.lw", tmp_path / "rows.csv", "--loss", "quantile:0.9")
    constant = np.tile(np.sort(Y, 0)[179], (200, 1))
    assert found["constant_losses"]["quantile:0.9"] == pytest.approx(MEASURES["quantile:0.9"](Y, constant))
    assert found["losses"]["rmse"] == pytest.approx(MEASURES["rmse"](Y, trained_for_l2.predict(X)))
    assert found["constant_losses"]["rmse"] == pytest.approx(Y.var(0).mean() ** 0.5)
    assert found["constant_losses"]["mae"] == pytest.approx(np.abs(Y - np.median(Y, 0)).mean())
    assert found["losses"]["l2"] < 1
    assert "rmse and quantile:0.9 are measured with errors in the targets' own units" in found["loss_notes"][1]


@pytest.mark.parametrize(("loss", "error", "level"), [("quantile:0.9", -10, 18), ("quantile:0.9", 10, 2)])
def test_a_quantiles_clip_follows_the_side_of_the_errors(loss, error, level):
    answers = TargetAnswers(np.zeros((1, 1)), np.zeros((1, 1)), ("y",), np.array([5.0]), np.full((100, 1), error))
    assert clip_level(answers, as_loss(loss), None) == pytest.approx(level)


def test_the_clip_of_a_far_quantile_leaves_room_for_the_rows_beyond_it():
    errors = np.where(np.arange(1000) < 5, -100.0, 1.0)[:, None]
    answers = TargetAnswers(errors, errors, ("y",), np.ones(1), errors)
    assert clip_level(answers, as_loss("quantile:0.995"), None) > 100


@pytest.mark.parametrize("scale", [1e-20, 1e5])
def test_the_clip_of_rmse_is_the_size_of_an_error(scale):
    errors = np.full((100, 1), scale)
    answers = TargetAnswers(errors, errors, ("y",), np.ones(1), errors)
    assert clip_level(answers, as_loss("rmse"), None) / scale == pytest.approx(2**0.5)


@pytest.mark.parametrize(
    ("loss", "cost", "root"),
    [
        ("rmse", lambda y: min(abs(y - 1), 3) ** 2, 2),
        ("mae", lambda y: min(abs(y - 1), 3), 1),
        ("quantile:0.9", lambda y: min(max(0.9 * (y - 1), 0.1 * (1 - y)), 3), 1),
    ],
)
def test_the_bound_on_skewed_targets_fails_no_more_often_than_delta(loss, cost, root):
    true_risk = integrate.quad(lambda y: cost(y) * stats.lognorm.pdf(y, 1), 0, 200, points=[1, 4])[0] ** (1 / root)
    samples = np.random.default_rng(0).lognormal(size=(150, 200))
    found = [lw.certify(Column(), np.ones((200, 1)), y, loss=loss, clip=3, delta=0.3) for y in samples]
    assert np.mean([each.risk for each in found]) == pytest.approx(true_risk, rel=0.03)
    assert 0 < np.mean([each.upper < true_risk for each in found]) <= 0.3


@pytest.mark.parametrize("sizes", [(1.0, 1.0), (1.0, 1.4), (0.0, 0.3)])
def test_the_interval_for_a_difference_of_rmse_misses_no_more_often_than_delta(sizes):
    rng = np.random.default_rng(0)
    true_difference = (sizes[0] - sizes[1]) / 3**0.5
    samples = rng.uniform(-1, 1, (50, 400, 2)) * sizes
    found = [lw.compare(Column(0), Column(1), X, np.zeros(400), "rmse", delta=0.2, clip=1.5) for X in samples]
    assert np.mean([each.difference for each in found]) == pytest.approx(true_difference, abs=0.01)
    assert np.mean([each.lower <= true_difference <= each.upper for each in found]) >= 0.8
    assert np.median([each.upper for each in found]) < (0 if true_difference else 0.1)


@pytest.mark.parametrize("loss", MEASURES)
def test_a_diagnosis_shares_out_the_loss_that_was_asked_for(loss):
    X, Y = prices(200, seed=0)
    chosen = (X + 1.5) * SCALES
    answers = TargetAnswers(Y, chosen, ("a", "b"), SCALES, None)
    records = diagnose_targets(answers, as_loss(loss), features=[(), ()], independent=np.arange(200), delta=0.05)
    losses = np.array([MEASURES[loss](Y[:, k], chosen[:, k]) for k in range(2)])
    parts = losses**2 if loss == "rmse" else losses
    constant = {"rmse": Y[:, 0].mean(), "mae": np.median(Y[:, 0]), "quantile:0.9": np.sort(Y[:, 0])[179]}[loss]
    assert [record.loss_share for record in records] == pytest.approx(parts / parts.sum())
    assert records[0].gain == pytest.approx(1 - losses[0] / MEASURES[loss](Y[:, 0], np.full(200, constant)))


def test_a_learning_curve_is_in_the_users_units(cli, tmp_path):
    X, Y = prices(130, seed=0)
    pl.DataFrame({"x": X[:, 0], "y": Y[:, 0]}).write_csv(tmp_path / "rows.csv")
    found = cli.json("plan", tmp_path / "rows.csv", "--targets", "y", "--loss", "rmse", "--out", tmp_path / "curve.svg")
    assert found["curve"][-1]["loss"] == pytest.approx(1e5, rel=0.5)
    assert found["loss_notes"] == ["rmse counts errors in the targets' own units."]


def test_a_margin_is_not_planned_for_a_loss_with_no_limit(cli):
    assert "depends on the model's clip" in cli.error("plan", "--margin", "500", "--loss", "rmse")
