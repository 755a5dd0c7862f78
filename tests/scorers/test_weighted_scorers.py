"""The parts of the search that read row weights. Each must make of a weight what it makes of so many copies."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from labelwise.decisions import constants
from labelwise.decisions.constants import best_constant, best_values
from labelwise.decisions.label_sets import seen_sets
from labelwise.decisions.recipes import Recipe
from labelwise.decisions.rules import Threshold
from labelwise.features.encoder import Features
from labelwise.losses.names import as_loss, as_target_loss
from labelwise.models.search.labels import LabelJudge
from labelwise.outputs.labels import as_labels
from labelwise.outputs.scores import Scores
from labelwise.runtime.weighted import weighted_median
from labelwise.scorers import keywords, linear
from labelwise.scorers.base import Trial
from labelwise.scorers.linear import Logistic
from labelwise.scorers.second_stage.facts import LabelFacts
from labelwise.scorers.training import Training
from labelwise.scorers.tree.growing import TreeRows
from labelwise.scorers.users_estimator import UsersEstimator

RNG = np.random.default_rng(0)
X = (RNG.random((150, 120)) < 0.1).astype(np.float32)
Y = (RNG.random((150, 4)) < 0.15 + 0.7 * X[:, :4]).astype(float)
COPIES = RNG.integers(1, 3, size=150) + 9 * (Y[:, 0] * Y[:, 1]).astype(int)
WEIGHTS = COPIES.astype(float)
REPEATED = np.repeat(np.arange(150), COPIES)


def training_on(rows, weights=None):
    """A row's copies share its fold."""
    judged = np.arange(len(rows)) if weights is None else REPEATED
    return Training(
        features=Features(X[rows, :8], 8),
        outputs=as_labels(Y[rows]),
        groups=None,
        weights=weights,
        work=1,
        seed=0,
        n_jobs=1,
        folds=rows % 5,
        judged=judged,
        n_compared=len(judged),
    )


@pytest.mark.parametrize(
    "method", [Logistic(), UsersEstimator(LogisticRegression(solver="newton-cholesky"))], ids=["logistic", "user's"]
)
def test_a_methods_scores_in_and_out_of_fold(method, monkeypatch):
    monkeypatch.setattr(linear, "_TOL", 1e-7)
    weighted = method.trials(training_on(np.arange(150), WEIGHTS))[0]
    copied = method.trials(training_on(REPEATED))[0]
    features = Features(X[:, :8], 8)
    np.testing.assert_allclose(weighted.scores.values, copied.scores.values, atol=2e-3)
    np.testing.assert_allclose(
        weighted.finish().scores(features).values, copied.finish().scores(features).values, atol=2e-3
    )


def test_keywords_and_their_screening():
    def fitted(rows, weights):
        (scorer,) = keywords.fit_block(sparse.csc_array(X[rows]), as_labels(Y[rows]), weights, (1.0,), 1e-9)
        return np.vstack([scorer.weights.toarray(), scorer.intercepts])

    np.testing.assert_allclose(fitted(np.arange(150), WEIGHTS), fitted(REPEATED, np.ones(len(REPEATED))), atol=0.02)


def test_the_second_stages_facts():
    weighted = TreeRows.of(X[:, :30], as_labels(Y), WEIGHTS)
    copied = TreeRows.of(X[REPEATED, :30], as_labels(Y[REPEATED]))
    assert weighted.usual_length == copied.usual_length
    ours = LabelFacts.of(weighted.X, weighted.weighted_positive)
    theirs = LabelFacts.of(copied.X, copied.positive)
    np.testing.assert_array_equal(ours.support, theirs.support)
    np.testing.assert_allclose(ours.companions.toarray(), theirs.companions.toarray(), atol=1e-6)
    np.testing.assert_allclose(ours.centroids.toarray(), theirs.centroids.toarray(), atol=1e-5)


@pytest.mark.parametrize(("values", "weights"), [([1, 2, 9], [1, 1, 2]), ([5, 1, 2], [1, 3, 1]), ([4], [2])])
def test_the_median(values, weights):
    assert weighted_median(np.array(values), np.array(weights)) == np.median(np.repeat(values, weights))


def test_the_seen_sets():
    weighted = seen_sets(as_labels(Y), WEIGHTS)
    copied = seen_sets(as_labels(Y[REPEATED]))
    np.testing.assert_array_equal(weighted.counts, copied.counts)
    np.testing.assert_array_equal(weighted.members.toarray(), copied.members.toarray())


@pytest.mark.parametrize("on_shortlist", [False, True])
@pytest.mark.parametrize("name", ["hamming", "subset", "f1", "micro_f1", "precision@2"])
def test_the_best_constant(name, on_shortlist):
    def best(rows, weights=None):
        labels = as_labels(Y[rows])
        return best_constant(as_loss(name), labels, None, on_shortlist=on_shortlist, weights=weights)

    heavier = 1 + 30 * (Y[:, 0] * Y[:, 1]).astype(int)
    weighted = best(np.arange(150), heavier.astype(float))
    np.testing.assert_allclose(weighted, best(np.repeat(np.arange(150), heavier)))
    assert not np.allclose(weighted, best(np.arange(150)))


def lopsided(truth, chosen):
    return np.maximum(4 * (truth - chosen), chosen - truth).mean(1) / 20


@pytest.mark.parametrize(("loss", "level"), [("l1", 0.5), ("quantile:0.9", 0.9), (lopsided, 0.8)])
@pytest.mark.parametrize("sampled_rows", [5000, 400])
def test_the_best_values_are_weighted_quantiles(loss, level, sampled_rows, monkeypatch):
    monkeypatch.setattr(constants, "_SAMPLED_ROWS", sampled_rows)
    truth = np.linspace(0, 1, 1000)[:, None]
    assert best_values(as_target_loss(loss), truth).item() == pytest.approx(level, abs=0.01)
    assert best_values(as_target_loss(loss), truth, truth[:, 0]).item() == pytest.approx(level**0.5, abs=0.01)
    assert best_values(as_target_loss("l2"), truth, truth[:, 0]).item() == pytest.approx(2 / 3, abs=0.01)


def test_a_tuned_rule_is_never_judged_on_a_copy_of_a_row_that_tuned_it():
    judged = np.repeat(np.arange(150), np.where(np.arange(150) == 70, 100, 1))
    training = replace(training_on(np.arange(150), WEIGHTS), judged=judged, n_compared=len(judged))
    tuned_on = []

    def make(evidence):
        tuned_on.append(set(evidence.scores.values[:, 0].tolist()))
        return Threshold(np.array([0.5]))

    scores = np.random.default_rng(1).random(Y.shape)[judged]
    judge = LabelJudge(training, as_loss("hamming"), [Recipe(make, tuned=True)])
    judge.try_every_rule(Trial(name="random", scores=Scores(scores), finish=None))
    everything, second, first = tuned_on
    assert first | second == everything
    assert not first & second
