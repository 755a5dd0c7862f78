"""Each scorer against an independent answer."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, sparse
from scipy.spatial.distance import cdist
from sklearn.linear_model import Ridge
from sklearn.tree import ExtraTreeRegressor

from labelwise.decisions.label_sets import rows_by_set
from labelwise.errors import LabelwiseError
from labelwise.features.encoder import Features
from labelwise.losses.names import as_loss
from labelwise.models.search.folds import in_folds
from labelwise.models.search.options import Effort, SearchOptions
from labelwise.outputs.labels import as_labels
from labelwise.outputs.scores import Scores
from labelwise.outputs.targets import as_targets
from labelwise.scorers import keywords
from labelwise.scorers.base import Trial
from labelwise.scorers.blend import blended
from labelwise.scorers.boosting.method import Boosting
from labelwise.scorers.distances import Anchors
from labelwise.scorers.forest import Forest
from labelwise.scorers.forest_trees import PackedTrees
from labelwise.scorers.grid import search_grid
from labelwise.scorers.kernel import GaussianKernel, LaplaceKernel
from labelwise.scorers.leave_out import exact_ridge, landmark_ridge, penalty_errors
from labelwise.scorers.ridge import Ridge as RidgeMethod
from labelwise.scorers.solver.elastic_net import RIDGE_SHARE
from labelwise.scorers.training import squared_error


def training_of(X, outputs, groups=None, work=1.0, weights=None):
    features = Features(X.astype(np.float32), X.shape[1])
    options = SearchOptions(effort=Effort(judged_rows=10_000, work=work))
    return in_folds(features, outputs, as_loss("l2"), options, groups=groups, weights=weights)


@pytest.mark.parametrize(
    ("form", "manhattan", "metric"),
    [(np.array, True, "cityblock"), (np.array, False, "sqeuclidean"), (sparse.csr_array, False, "sqeuclidean")],
)
def test_distances_are_scipys(form, manhattan, metric):
    X = np.random.default_rng(0).normal(size=(30, 9)).clip(0)
    found = Anchors(form(X[:11]), manhattan).distances(form(X))
    np.testing.assert_allclose(found, cdist(X, X[:11], metric), atol=1e-4)


@pytest.mark.parametrize("landmarks", [40, 12])
@pytest.mark.parametrize("blocks", [None, np.arange(40) % 4])
def test_the_closed_form_equals_fitting_again_without_the_row(landmarks, blocks):
    rng = np.random.default_rng(0)
    X, Y, weights = rng.normal(size=(40, 3)), rng.normal(size=(40, 2)), rng.integers(4, size=40)
    known = weights > 0
    K = 1 + np.exp(-cdist(X, X[:landmarks]))

    def refitted(row):
        others = np.arange(40) != row if blocks is None else blocks != blocks[row]
        rest = np.repeat(np.arange(40), weights * others)
        return K[row] @ np.linalg.solve(K[rest].T @ K[rest] + 0.3 * K[:landmarks], K[rest].T @ Y[rest])

    if landmarks == 40:
        fit = exact_ridge(K, Y, weights=weights, penalty=0.3, blocks=blocks)
    else:
        fit = landmark_ridge(K[:landmarks], K.__getitem__, Y, weights=weights, penalty=0.3, blocks=blocks)
    rows = rng.permutation(np.flatnonzero(known | (blocks is None)))
    np.testing.assert_allclose(fit.held_out(rows, slice(None)), [refitted(row) for row in rows], atol=1e-3)
    if landmarks == 40:
        whole = exact_ridge(K, Y, weights=weights + 1, penalty=0.3, blocks=blocks)
        whole = whole.held_out(np.arange(40), slice(None))
        (error,) = penalty_errors(K, Y, weights + 1, np.array([0.3]), blocks)
        assert error == pytest.approx(np.sum((weights + 1) @ (whole - Y) ** 2))


def test_with_landmarks_the_rarest_label_sets_keep_their_frequencies():
    X = np.random.default_rng(0).normal(size=(500, 5))
    labels = as_labels(X > [0, 0, 1, 2, 2])
    sets = rows_by_set(labels)
    (trial,) = LaplaceKernel().trials(replace(training_of(X, labels, work=1e-4), sets=sets))
    weights = trial.finish().scores(Features(X, 5)).weights
    is_constant = np.ptp(weights, axis=0) == 0
    frequencies = sets.sum(0) / 500
    assert 0.02 < frequencies[is_constant].sum() <= 0.04
    np.testing.assert_allclose(weights[0, is_constant], frequencies[is_constant], rtol=1e-6)
    np.testing.assert_allclose(weights.mean(0), frequencies, atol=0.01)


def test_landmarks_take_over_when_the_rows_are_too_many_for_the_effort():
    X = np.random.default_rng(0).normal(size=(500, 2))
    (trial,) = GaussianKernel().trials(training_of(X, as_targets(np.sin(X)), work=1e-4))
    assert "landmarks" in trial.settings
    assert np.abs(trial.finish().scores(Features(X / 2, 2)).values - np.sin(X / 2)).max() < 0.05


@pytest.mark.parametrize("weights", [None, np.arange(100) % 4 + 1.0])
def test_stored_trees_answer_as_scikit_learns(monkeypatch, weights):
    grown, fit = [], ExtraTreeRegressor.fit
    monkeypatch.setattr(ExtraTreeRegressor, "fit", lambda tree, *a, **k: grown.append(fit(tree, *a, **k)) or tree)
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(300, 3)).astype(np.float32), rng.normal(size=(100, 2))
    (trial,) = Forest().trials(training_of(X[:100].round(), as_targets(Y), work=1e-3, weights=weights))
    found = trial.finish().scores(Features(X, 3)).values
    np.testing.assert_allclose(found, np.mean([tree.predict(X) for tree in grown], axis=0), atol=1e-7)


@pytest.mark.parametrize(
    "change",
    [{"members": [0, 2]}, {"members": [-1, 1]}, {"leaf_sizes": [2, 0]}, {"thresholds": []}, {"features": [-1, -1, 0]}],
    ids=str,
)
def test_packed_trees_that_would_lead_a_row_astray_are_refused(change):
    parts = {"features": [0, -1, -1], "thresholds": [0.5], "leaf_sizes": [1, 1], "members": [0, 1]}
    stump = PackedTrees(**{name: np.array(part) for name, part in parts.items()}, row_weights=np.ones(2))
    assert stump.weights(np.array([[0.5], [0.6]])).toarray().tolist() == [[1, 0], [0, 1]]
    with pytest.raises(LabelwiseError):
        replace(stump, **{name: np.array(part) for name, part in change.items()}).weights(np.zeros((1, 1)))


@pytest.mark.parametrize("method", [RidgeMethod(), LaplaceKernel(), Boosting()])
def test_rows_that_disagree_count_by_their_weights(method):
    X = np.random.default_rng(0).normal(size=(300, 1)).repeat(2, axis=0)
    is_heavy = np.arange(600) % 2
    training = training_of(X, as_targets(X[:, 0] * (2 * is_heavy - 1)), np.arange(600) // 2, weights=1.0 + 2 * is_heavy)
    found = method.trials(training)[0].finish().scores(Features(np.float32([[-1], [1]]), 1)).values
    np.testing.assert_allclose(found, [[-0.5], [0.5]], atol=0.08)


@pytest.mark.parametrize("method", [Forest(), RidgeMethod(), LaplaceKernel()])
def test_held_out_scores_know_nothing_of_a_rows_own_group(method):
    rng, groups = np.random.default_rng(0), np.arange(300) // 3
    X, noise = rng.normal(size=(100, 60))[groups], rng.normal(size=(100, 1))[groups]
    training = training_of(X, as_targets(noise), groups)
    assert squared_error(method.trials(training)[0].scores.values, training.truth) > 0.8 * noise.var()


def test_ridge_is_scikit_learns_and_leaves_unknown_targets_out():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 5))
    Y = X @ rng.normal(size=(5, 2)) + rng.normal(size=(80, 2))
    Y[:30, 1] = np.nan
    trial = RidgeMethod().trials(training_of(X, as_targets(Y)))[0]
    ridge = Ridge(1 / float(trial.settings.removeprefix("C=")), fit_intercept=False)
    expected = ridge.fit(np.column_stack([X, np.ones(80)])[30:], Y[30:, 1]).coef_
    np.testing.assert_allclose(trial.finish().weights[:, 1], expected, atol=0.01)


def test_the_sparse_scorer_reaches_the_elastic_nets_optimum():
    rng = np.random.default_rng(0)
    X = (rng.random((300, 20)) < 0.2).astype(np.float32)
    y = (3 * X[:, 0] - 2 * X[:, 1] - 1 + rng.logistic(size=300) > 0).astype(float)
    y[:40] = np.nan

    def objective(w, intercept):
        loss = np.logaddexp(0, (1 - 2 * y[40:]) * (X[40:] @ w + intercept)).sum()
        return loss + 3 * (np.abs(w).sum() + RIDGE_SHARE / 2 * w @ w)

    def split(v):
        return objective(v[:20] - v[20:40], v[40]) + 3 * (v[:40].sum() - np.abs(v[:20] - v[20:40]).sum())

    least = optimize.minimize(split, np.zeros(41), bounds=[(0, None)] * 40 + [(None, None)]).fun
    ours = keywords.fit_block(sparse.csc_array(X), as_labels(y[:, None]), np.ones(len(y)), (8.0, 3.0), 1e-9)[-1]
    assert objective(ours.weights.toarray()[:, 0], ours.intercepts[0]) == pytest.approx(least, rel=1e-4)
    assert ours.weights.nnz < 10


def test_a_blend_weighs_independent_errors_by_their_inverse_variance():
    rng = np.random.default_rng(0)
    training = training_of(np.zeros((4000, 1)), as_targets(np.zeros((4000, 2))))
    trials = [
        Trial(name=str(size), scores=Scores(rng.normal(scale=size, size=(4000, 2))), finish=lambda: None)
        for size in (1, 2, 30)
    ]
    np.testing.assert_allclose(blended(training, trials).finish().shares, [[0.8, 0.8], [0.2, 0.2]], atol=0.03)


@pytest.mark.parametrize("best", [0, 4, 9])
def test_a_grid_search_grows_until_its_best_is_inside(best):
    assert search_grid(range(10), [3, 4, 5], lambda settings: [1 + abs(each - best) for each in settings])[0] == best
