"""Small trials on a large table, and the limit on a model's size."""

import io
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import labelwise as lw
from labelwise.errors import InputError
from labelwise.models.search.roster import _after_small_trials
from labelwise.outputs.scores import Scores
from labelwise.outputs.targets import as_targets
from labelwise.scorers.base import Cost, Method, Trial
from tests.scorers.test_scorers import training_of


class Erring(Method):
    """Its scores are the truth and these errors. It notes the work that it is given."""

    small_work = 0.1

    def __init__(self, name, errors):
        self.name, self.errors, self.works = name, errors, []

    def applies(self, training):
        return True

    def cost(self, training):
        return Cost()

    def trials(self, training):
        self.works.append(training.work)
        return [Trial(name=self.name, scores=Scores(training.truth + self.errors), finish=lambda: None)]


def test_only_a_scorer_that_adds_to_the_blend_goes_on_from_its_small_trial():
    common, other, third = np.random.default_rng(0).normal(size=(3, 20_000, 1))
    training = training_of(np.zeros((20_000, 1)), as_targets(np.zeros(20_000)))
    training = replace(training, judged=np.arange(20_000))
    sure = Erring("sure", common).trials(training)
    alike, different = Erring("alike", common + third / 2), Erring("different", 2 * other)
    dropped, kept = _after_small_trials([alike, different], training, sure)
    assert (alike.works, dropped.trials) == ([0.1], ())
    assert "The alike was left out: in a small trial" in dropped.note
    assert different.works[1] > different.works[0]
    assert kept.trials[0].name == "different"


def waves(n, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 4))
    return X, np.column_stack([np.sin(2 * X[:, 0]) * X[:, 1], X[:, 2] > 0.5]) + rng.normal(scale=0.3, size=(n, 2))


def size_of(model):
    lw.save(model, file := io.BytesIO())
    return len(file.getvalue())


@pytest.mark.parametrize(
    ("model", "outputs"),
    [(lw.MultitargetRegressor("mae"), lambda Y: Y), (lw.MultilabelClassifier("f1"), lambda Y: Y > 0.3)],
    ids=["targets", "labels"],
)
def test_a_blend_is_pruned_to_max_size_and_the_cost_stated_is_that_on_new_rows(model, outputs):
    (X, Y), (new_X, new_Y) = waves(600, 0), waves(3000, 1)
    model.set_params(max_size=0.12).fit(X, outputs(Y))
    assert 0.04e6 < size_of(model) <= 0.12e6
    (chosen,) = (candidate for candidate in model.candidates_ if candidate.chosen)
    assert f"to {chosen.loss:.4f}" in model.notes_[-1]
    assert chosen.loss < 1.2 * model.candidates_[0].loss
    assert -model.score(new_X, outputs(new_Y)) == pytest.approx(chosen.loss, rel=0.15)


def test_a_size_that_not_even_the_linear_scorer_meets_is_refused():
    with pytest.raises(InputError, match=r"max_size=0\.01 is too small"):
        lw.MultitargetRegressor(effort="fast", max_size=0.01).fit(*waves(100, 0))


def test_max_size_leaves_room_for_a_guarantee():
    X, Y = waves(12_000, 0)
    rows = pl.DataFrame({"x": X[:, 2], "y": Y[:, 1], "w": np.arange(12_000) % 3})
    options = {"targets": "y", "weight": "w", "effort": "fast", "guarantee": "coverage>=0.9"}
    model = lw.fit(rows, max_size=0.25, **options)
    assert size_of(model) <= 0.25e6
    assert "the guarantee's record of the rows" in model.notes_[-1]
    np.testing.assert_array_equal(model.predict_quantiles(rows, 0.1), model.estimator.predict_quantiles(rows, 0.1))
    with pytest.raises(InputError, match="--max-size"):
        lw.fit(rows, max_size=0.99 * size_of(model) / 1e6, **options)
