"""The spread that is learned around given means, against the true quantiles of made-up noise."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse, stats

from labelwise.errors import ModelFileError
from labelwise.features.encoder import Features
from labelwise.losses.names import as_target_loss
from labelwise.models.search.folds import in_folds
from labelwise.models.search.options import Effort, SearchOptions
from labelwise.outputs.targets import as_targets
from labelwise.scorers.spread.curves import Shape, Trend
from labelwise.scorers.spread.fitting import learned_spread
from labelwise.scorers.spread.model import moved_to

BAND = np.array([0.05, 0.95])


def learned(X, Y, means=None, *, effort="balanced", level=None, **given):
    """The spread and the held-out quantiles, and the truth that goes with those. The means are 0 if not given."""
    targets = as_targets(Y)
    means = np.zeros(targets.matrix.shape) if means is None else means.reshape(targets.matrix.shape)
    options = SearchOptions(effort=Effort.named(effort))
    training = in_folds(Features(X, X.shape[1]), targets, as_target_loss("l2"), options, **given)
    return *learned_spread(training, means[training.judged], level), training.truth


def quantiles_at(spread, X, levels=BAND, means=None):
    """Levels x rows, of the only target."""
    X = X if sparse.issparse(X) else np.array(X, float)
    means = np.zeros(X.shape[0]) if means is None else np.array(means, float)
    return spread.quantiles(X, means[:, None], np.array(levels))[:, :, 0]


@pytest.mark.parametrize("effort", ["fast", "balanced"])
def test_the_width_follows_a_feature_that_the_mean_does_not(effort):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, size=(2500, 3))
    spread, *_ = learned(X, rng.normal(size=2500) * np.where(np.abs(X[:, 0]) > 0.5, 4, 1), effort=effort)
    new = rng.uniform(-1, 1, size=(2000, 3))
    low, high = stats.norm.cdf(quantiles_at(spread, new) / np.where(np.abs(new[:, 0]) > 0.5, 4, 1))
    for rows in (np.abs(new[:, 0]) > 0.5, np.abs(new[:, 0]) <= 0.5):
        assert (high - low)[rows].mean() == pytest.approx(0.9, abs=0.06)


def test_the_skew_follows_the_row():
    rng = np.random.default_rng(0)
    X = rng.choice([-1.0, 1.0], size=(4000, 1))
    spread, *_ = learned(X, X[:, 0] * (rng.exponential(size=4000) - 1))
    true = stats.expon.ppf([0.1, 0.5, 0.9]) - 1
    found = quantiles_at(spread, [[1], [-1]], [0.1, 0.5, 0.9])
    np.testing.assert_allclose(found, np.column_stack([true, -true[::-1]]), atol=0.2)


def test_few_rows_get_no_trees_and_a_width_that_follows_the_mean():
    rng = np.random.default_rng(0)
    means = rng.uniform(1, 10, 150)
    spread, *_ = learned(np.zeros((150, 1)), means * rng.normal(1, 0.2, 150), means)
    narrow, wide = np.ptp(quantiles_at(spread, [[0], [0]], means=[2, 9]), axis=0)
    assert spread.targets[0].anchors == ()
    assert wide > 2 * narrow > 0


def test_very_many_targets_get_no_trees():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(300, 1))
    spread, *_ = learned(X, X * rng.normal(size=(300, 100)))
    assert not any(target.anchors for target in spread.targets)


def test_a_telling_word_is_found_among_many():
    rng = np.random.default_rng(0)
    X = sparse.csr_array(rng.random((1500, 400)) < np.where(np.arange(400) == 333, 0.3, 0.02), dtype=np.float32)
    spread, *_ = learned(X, rng.normal(size=1500) * (1 + 4 * X[:, [333]].toarray()[:, 0]), effort="fast")
    with_word, without = np.ptp(quantiles_at(spread, sparse.eye_array(400, format="csr")[[333, 0]]), axis=0)
    assert with_word > 3 * without


def test_means_that_leave_one_row_out_do_not_give_its_error_away():
    y = np.random.default_rng(0).normal(size=1000)
    spread, *_ = learned(np.zeros((1000, 1)), y, means=(y.sum() - y) / 999)
    np.testing.assert_allclose(quantiles_at(spread, [[0]], means=[y.mean()])[:, 0], stats.norm.ppf(BAND), atol=0.25)


@pytest.mark.parametrize("alike", ["groups", "copies"])
def test_held_out_quantiles_learn_nothing_from_their_own_group_or_copies(alike):
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(1000, 5))
    y = rng.normal(size=1000)
    if alike == "groups":
        groups = np.arange(4000) // 4
        _, held_out, truth = learned(X[groups], y[groups], level=0.5, groups=groups)
    else:
        _, held_out, truth = learned(X, y, level=0.5, weights=np.where(np.arange(1000) < 400, 100.0, 1))
    assert np.abs(truth - held_out).mean() > 0.99 * np.abs(truth).mean()


def test_a_weight_acts_like_copies():
    y = np.tile([0.0, 1.0], 100)
    for weights, median in ((1 + y, 1), (2 - y, 0)):
        spread, *_ = learned(np.zeros((200, 1)), y, weights=weights)
        assert quantiles_at(spread, [[0]], [0.4, 0.6]) == pytest.approx(median, abs=0.02)


def test_rows_where_the_target_is_constant_do_not_narrow_the_others():
    rng = np.random.default_rng(0)
    varies = rng.random(3000) < 0.2
    spread, *_ = learned(varies[:, None] * 1.0, varies * rng.normal(size=3000))
    constant, varying = np.ptp(quantiles_at(spread, [[0], [1]]), axis=0)
    assert varying == pytest.approx(np.ptp(stats.norm.ppf(BAND)), rel=0.15)
    assert constant < 0.05 * varying


def test_a_constant_target_has_no_width_and_unknown_values_are_left_out():
    rng = np.random.default_rng(0)
    Y = np.column_stack([np.zeros(1000), np.where(np.arange(1000) % 2, np.nan, rng.normal(size=1000))])
    spread, held_out, _ = learned(rng.uniform(size=(1000, 1)), Y, level=0.9)
    quantiles = spread.quantiles(np.full((1, 1), 0.5), np.zeros((1, 2)), BAND)[:, 0]
    assert np.isfinite(held_out).all()
    assert not quantiles[:, 0].any()
    np.testing.assert_allclose(quantiles[:, 1], stats.norm.ppf(BAND), atol=0.3)


def test_a_target_that_no_judged_row_has_gets_the_spread_of_its_values():
    X = np.zeros((20_000, 1))
    options = SearchOptions(effort=Effort.named("fast"))
    training = in_folds(Features(X, 1), as_targets(np.tile([-2.0, 2.0], 10_000)), as_target_loss("l2"), options)
    training.outputs.matrix[training.judged] = np.nan
    spread, _ = learned_spread(training, np.zeros((len(training.judged), 1)))
    np.testing.assert_allclose(quantiles_at(spread, [[0]])[:, 0], [-2, 2], atol=0.05)


def test_a_shape_has_its_samples_quantiles_and_tails_beyond_them():
    sample = np.random.default_rng(0).gamma(2, size=500)
    shape = Shape.fit(sample, np.ones(500))
    levels = np.array([0.05, 0.3, 0.5, 0.9])
    np.testing.assert_allclose(shape.quantiles(levels), np.quantile(sample, levels, method="weibull"), rtol=0.03)
    lowest, highest = shape.quantiles(np.array([1e-4, 1 - 1e-4]))
    assert lowest < sample.min() < sample.max() < highest


def test_a_trend_is_flat_where_chance_explains_the_bins():
    rng = np.random.default_rng(0)
    trends = [Trend.fit(rng.normal(size=100), rng.normal(size=100)) for _ in range(50)]
    assert np.mean([np.ptp(trend.sizes) for trend in trends]) < 0.08


def test_stored_parts_that_would_give_crossing_quantiles_are_refused():
    shape = Shape.fit(np.arange(9.0), np.ones(9))
    with pytest.raises(ModelFileError, match="rise"):
        replace(shape, values=shape.values[::-1])
    with pytest.raises(ModelFileError, match="sizes"):
        Trend(np.zeros(1), -np.ones(1))


def test_moving_one_quantile_to_an_answer_narrows_no_range_and_leaves_the_far_tail():
    levels = np.array([0.001, 0.3, 0.8, 0.9, 0.999])
    quantiles = np.tile(stats.norm.ppf(levels)[:, None, None], (1, 1, 2))
    answers = quantiles[2] + [5, -5]
    moved = moved_to(answers, quantiles, levels, asked=0.8, estimates=quantiles[2])
    np.testing.assert_array_equal(moved[2], answers)
    assert (np.diff(moved, axis=0) >= np.diff(quantiles, axis=0) - 1e-12).all()
    np.testing.assert_allclose([moved[0, 0, 0], moved[-1, 0, 1]], stats.norm.ppf([0.001, 0.999]), atol=0.03)
