"""Boosting as a scorer of the search."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import sparse

from labelwise.features.encoder import Encoder, Features
from labelwise.features.schema import Schema
from labelwise.outputs.labels import as_labels
from labelwise.outputs.targets import as_targets
from labelwise.runtime.parts import Whole
from labelwise.scorers.boosting.method import Boosting, FineBoosting
from labelwise.scorers.training import squared_error
from labelwise.tables.inputs import as_table
from tests.scorers.test_scorers import training_of

X, NEW_X = np.random.default_rng(0).normal(size=(2, 1000, 3)).astype(np.float32)


def step(rows):
    return (rows[:, 0] > 0.3) * (1.0 + (rows[:, 1] > 0))


def on_new_rows(trial):
    return trial.finish().scores(Features(NEW_X, 3)).values


def test_held_out_scores_do_not_beat_the_noise_and_new_rows_get_the_signal():
    noise = np.random.default_rng(1).normal(size=1000)
    training = training_of(X, as_targets(step(X) + noise))
    (trial,) = Boosting().trials(training)
    assert squared_error(trial.scores.values, training.truth) > noise.var()
    assert np.mean((on_new_rows(trial)[:, 0] - step(NEW_X)) ** 2) < 0.15 * step(NEW_X).var()


def test_a_trend_is_followed_past_the_training_rows():
    (trial,) = Boosting().trials(training_of(X, as_targets(3 * X[:, 2] + step(X))))
    far = np.float32([[1, 1, -8], [1, 1, 8]])
    np.testing.assert_allclose(trial.finish().scores(Features(far, 3)).values[:, 0], [-22, 26], atol=0.7)


def test_a_skewed_count_gets_its_mean_and_nothing_negative():
    def rates(rows):
        return np.exp(2 * step(rows) - 3)

    training = replace(training_of(X, as_targets(np.random.default_rng(1).poisson(rates(X)))), floors=np.zeros(1))
    (trial,) = FineBoosting().trials(training)
    found = on_new_rows(trial)[:, 0]
    assert trial.finish().outputs[0].link == "log"
    assert found.min() > 0
    assert found.mean() == pytest.approx(rates(NEW_X).mean(), rel=0.15)


def test_unknown_labels_are_left_out_and_one_that_is_too_rare_gets_its_rate():
    Y = np.column_stack([step(X) > 0, np.arange(1000) < 2]).astype(float)
    Y[::2, 0] = np.nan
    found = on_new_rows(Boosting().trials(training_of(X, as_labels(Y)))[0])
    assert np.abs(found[:, 0] - (step(NEW_X) > 0)).mean() < 0.05
    np.testing.assert_allclose(found[:, 1], 0.002)


def test_with_one_part_held_out_its_rows_are_learned_from_in_the_end():
    training = training_of(X, as_targets(step(X)))
    training = replace(training, judged=np.flatnonzero(training.folds == 0))
    only_held_out = np.where(training.folds == 0, 5.0, 0.0)
    (trial,) = Boosting().trials(replace(training, outputs=as_targets(step(X) + only_held_out)))
    assert on_new_rows(trial).mean() == pytest.approx(step(NEW_X).mean() + only_held_out.mean() / 2, abs=0.1)


def test_a_category_of_many_levels_neither_hides_the_numbers_nor_goes_unused():
    rng = np.random.default_rng(0)
    shop = rng.integers(300, size=3000)
    rows = pl.DataFrame({"x": rng.normal(size=3000), "z": rng.normal(size=3000), "shop": [f"s{k}" for k in shop]})
    table = as_table(rows.cast({"shop": pl.Categorical}))
    features = Encoder.fit(Whole(table), Schema.fit(table), for_targets=True).transform(table)
    Y = np.column_stack([np.sign(rows["x"] * rows["z"] + 0.2), shop % 2 * 2 - 1])
    training = replace(training_of(np.zeros((3000, 1)), as_targets(Y)), features=features)
    coarse, fine = (
        (method.trials(training)[0].scores.values - training.truth) ** 2 for method in (Boosting(), FineBoosting())
    )
    assert coarse[:, 0].mean() < 0.12
    assert fine[:, 1].mean() < 0.2 * coarse[:, 1].mean()


def test_sparse_rows_give_the_trees_of_dense_ones():
    training = training_of(X, as_targets(step(X)))
    (trial,) = Boosting().trials(replace(training, features=Features(sparse.csr_array(X), 3)))
    np.testing.assert_allclose(on_new_rows(trial), on_new_rows(Boosting().trials(training)[0]), atol=1e-2)
