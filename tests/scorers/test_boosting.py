from dataclasses import replace

import lightgbm
import numpy as np
import pytest

from labelwise.errors import LabelwiseError
from labelwise.scorers.boosting.fitting import boosted, from_lightgbm
from labelwise.scorers.boosting.trees import CATEGORY, NUMBER, NUMBER_OR_ZERO

SETTINGS = {"num_leaves": 12, "min_data_in_leaf": 5, "min_data_per_group": 5, "num_threads": 1, "verbosity": -1}
CODES = 3


def rows(n=700):
    """The columns: one with no gap, two whose gaps act as opposite ends, and codes that need three words of bits."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 4)) * (rng.random((n, 4)) < 0.8)
    X[:, CODES] = rng.choice([0, 1, 2, 31, 32, 40, 70], n)
    X[:, 1:][rng.random((n, 3)) < 0.2] = np.nan
    y = X[:, 0] + np.nan_to_num(X[:, 1], nan=3) + np.nan_to_num(X[:, 2], nan=-3) + 2 * np.isin(X[:, CODES], [0, 32, 70])
    return X, y


def awkward_rows(X, trees, dtype):
    """Rows with values at the thresholds and just beside them, and with gaps, infinities and codes never seen."""
    rng = np.random.default_rng(1)
    X = X.astype(dtype)
    odd = [np.nan, 0, 1e-36, -1e-36, np.inf, -np.inf, -0.5, -1, 32.5, 5, 1000]
    for feature in range(X.shape[1]):
        ties = trees.thresholds[trees.features == feature].astype(dtype)
        values = np.concatenate([ties, np.nextafter(ties, dtype(9)), np.nextafter(ties, dtype(-9)), np.repeat(odd, 9)])
        X[:, feature] = np.where(rng.random(len(X)) < 0.6, rng.choice(values, len(X)), X[:, feature])
    return X


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("settings", "kind"), [({}, NUMBER), ({"zero_as_missing": True}, NUMBER_OR_ZERO), ({"use_missing": False}, NUMBER)]
)
def test_gaps_categories_and_ties_go_where_lightgbm_sends_them(settings, kind, dtype):
    X, y = rows()
    booster = lightgbm.train(SETTINGS | settings, lightgbm.Dataset(X, y, categorical_feature=[CODES]), 25)
    trees = from_lightgbm(booster.model_to_string())
    assert set(trees.kinds) == {kind, CATEGORY}
    new = awkward_rows(X, trees, dtype)
    np.testing.assert_allclose(trees.margins(new), booster.predict(new, num_threads=1), rtol=0, atol=1e-12)
    in_fives = [trees.margins(new[start : start + 5]) for start in range(0, len(new), 5)]
    assert np.array_equal(np.concatenate(in_fives), trees.margins(new))


def test_a_run_of_trees_in_single_precision_answers_as_lightgbms():
    X, y = rows()
    booster = lightgbm.train(SETTINGS, lightgbm.Dataset(X, y, categorical_feature=[CODES]), 25)
    trees = from_lightgbm(booster.model_to_string())
    new = awkward_rows(X, trees, np.float32)
    expected = booster.predict(new, start_iteration=3, num_iteration=9, num_threads=1)
    np.testing.assert_allclose(trees.in_single_precision().only(3, 12).margins(new), expected, rtol=0, atol=1e-6)


def test_a_tree_with_no_split_gives_the_weighted_mean():
    trees = boosted(np.ones((4, 1)), np.array([0, 0, 0, 4]), {}, n_rounds=3, seed=0, weights=np.array([1, 1, 1, 5]))
    assert trees.margins(np.zeros((2, 1))) == pytest.approx([2.5, 2.5])


def test_training_is_silent_and_repeats_with_its_seed(capfd):
    X, y = rows()
    settings = {"bagging_fraction": 0.5, "bagging_freq": 1}
    first, again, other = (boosted(X, y, settings, n_rounds=5, seed=seed, categories=[CODES]) for seed in (0, 0, 1))
    assert np.array_equal(first.margins(X), again.margins(X))
    assert not np.array_equal(first.margins(X), other.margins(X))
    assert capfd.readouterr() == ("", "")


def test_trees_for_several_classes_are_refused():
    X, y = rows()
    with pytest.raises(LabelwiseError, match="one output"):
        boosted(X, (y > 0).astype(int), {"objective": "multiclass", "num_class": 2}, n_rounds=1, seed=0)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("features", 4),
        ("features", -1),
        ("children", 0),
        ("children", 11),
        ("children", ~12),
        ("split_starts", 1),
        ("category_starts", 1),
        ("kinds", 3),
        ("leaves", np.nan),
    ],
)
def test_arrays_that_would_lead_the_kernel_astray_are_refused(field, value):
    trees = boosted(*rows(), SETTINGS, n_rounds=2, seed=0)
    damaged = getattr(trees, field).copy()
    damaged[0] = value
    with pytest.raises(LabelwiseError):
        replace(trees, **{field: damaged})
