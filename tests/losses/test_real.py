import numpy as np
import pytest
from sklearn import metrics

from labelwise.errors import InputError
from labelwise.losses.names import as_loss

TRUTH, CHOSEN = [[1, 2, 7], [np.nan, 3, 5], [np.nan] * 3], [[2, 0, 4], [9, 1, 1], [1, 1, 1]]


@pytest.mark.parametrize(("name", "expected"), [("l1", [2, 3, 0]), ("l2", [14 / 3, 10, 0]), ("linf", [3, 4, 0])])
def test_a_row_is_measured_on_its_known_targets(name, expected):
    assert as_loss(name)(TRUTH, CHOSEN) == pytest.approx(expected)


def test_a_users_function_gets_targets_as_they_are_and_no_gap():
    loss = as_loss(lambda truth, chosen: np.abs(truth - chosen).sum(axis=1))
    assert loss.per_row(np.array([[0.5, np.nan]]), np.array([[0.25, 7.0]])).tolist() == [0.25]


def test_a_power_is_read_from_the_name_and_one_target_is_its_own_mean():
    assert as_loss("l3")([[1.0]], [[3.0]]).tolist() == [8]


@pytest.mark.parametrize("scale", [1, 1e-9])
def test_the_losses_in_users_units_are_those_of_scikit_learn_whatever_the_weights_add_up_to(scale):
    rng = np.random.default_rng(0)
    truth, chosen = rng.normal(size=(2, 50, 3))
    weights = scale * rng.random(50)
    expected = {
        "mae": metrics.mean_absolute_error(truth, chosen, sample_weight=weights),
        "rmse": metrics.mean_squared_error(truth, chosen, sample_weight=weights) ** 0.5,
        "quantile:0.9": metrics.mean_pinball_loss(truth, chosen, sample_weight=weights, alpha=0.9),
    }
    found = {name: as_loss(name).weighted_risk(truth, chosen, np.zeros(50), weights) for name in expected}
    assert found == pytest.approx(expected)


@pytest.mark.parametrize("name", ["quantile:0.9", "Quantile: .25", "quantile:0.00001", "quantile:0.9999999"])
def test_a_quantile_is_found_again_by_its_name(name):
    assert as_loss(as_loss(name).name) == as_loss(name)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("quantile:0.1, 0.9", "predict --quantiles 0.1,0.9"),
        ("quantile:0,9", "decimal point"),
        ("quantile", "needs a level"),
        ("quantile:90", "90th percentile is quantile:0.9"),
        ("quantile:-0.1", "positive number under 1"),
        ("quantile:nan", "positive number under 1"),
        ("pinball", "quantile:Q"),
    ],
)
def test_a_misspelt_quantile_is_told_the_way(name, message):
    with pytest.raises(InputError, match=message):
        as_loss(name)
