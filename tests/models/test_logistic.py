import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from labelwise import MultilabelLogistic
from labelwise.errors import InputError

pytestmark = pytest.mark.filterwarnings(
    "error",
    "ignore:.C. was deprecated",  # The peer's, from scikit-learn 1.10.
    "ignore:MultilabelLogistic takes X as it is",  # Some of these rows are badly scaled on purpose.
)


def rows(kind, n=300):
    rng = np.random.default_rng(0)
    X = normalize(rng.random((n, 60)) * (rng.random((n, 60)) < 0.1)) if "sparse" in kind else rng.normal(size=(n, 12))
    Y = (X @ rng.normal(size=(X.shape[1], 35)) + rng.logistic(size=(n, 35)) > 1).astype(float)
    if "unscaled" in kind:
        X = X * np.logspace(-2, 4, X.shape[1]) + (0 if "sparse" in kind else 500)
    return X, Y


def objective(X, y, w, C, weights):
    return w @ w / 2 + C * weights @ np.logaddexp(0, (1 - 2 * y) * (X @ w[:-1] + w[-1]))


def excess(model, X, Y, weights):
    """Over Newton's method on each label's known rows, with the intercept as a column."""
    ours = best = 0
    for y, coef, intercept in zip(Y.T, model.coef_, model.intercept_, strict=True):
        known = ~np.isnan(y)
        peer = LogisticRegression(C=model.C, fit_intercept=False, solver="newton-cholesky", tol=1e-10)
        peer.fit(np.column_stack([X, np.ones(len(X))])[known], y[known], weights[known])
        ours += objective(X[known], y[known], np.append(coef, intercept), model.C, weights[known])
        best += objective(X[known], y[known], peer.coef_[0], model.C, weights[known])
    return ours / best - 1


@pytest.mark.parametrize("C", [0.01, 1, 100])
@pytest.mark.parametrize("kind", ["sparse", "dense", "sparse unscaled", "dense unscaled"])
def test_objective_is_within_tol_with_weights_and_unknown_labels(kind, C):
    X, Y = rows(kind)
    rng = np.random.default_rng(1)
    weights = rng.integers(0, 4, len(X)) / 2
    Y[rng.random(Y.shape) < 0.2] = np.nan
    model = MultilabelLogistic(C, max_iter=3000).fit(sparse.csr_array(X) if "sparse" in kind else X, Y, weights)
    assert -1e-8 < excess(model, X, Y, weights) < 1.1e-5


@pytest.mark.parametrize("kind", ["sparse", "dense"])
def test_a_path_reaches_each_optimum_in_fewer_passes(kind):
    X, Y = rows(kind)
    Cs = [1, 1.2, 1.5, 2, 0.5]
    path = MultilabelLogistic().path(X, Y, Cs)
    assert [model.C for model in path] == Cs
    assert max(excess(model, X, Y, np.ones(len(X))) for model in path) < 1.1e-5
    assert sum(model.n_iter_ for model in path[1:4]) < sum(MultilabelLogistic(C).fit(X, Y).n_iter_ for C in Cs[1:4])


@pytest.mark.parametrize("kind", ["sparse", "dense"])
def test_stopping_early_warns(kind):
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        MultilabelLogistic(10, max_iter=2).fit(*rows(kind))


@pytest.mark.parametrize("kind", ["sparse", "dense"])
def test_a_label_that_is_never_known_gets_no_weights(kind):
    X, Y = rows(kind)
    Y[:, 3] = np.nan
    assert MultilabelLogistic().fit(X, Y).predict_proba(X)[:, 3] == pytest.approx(0.5)


def test_sparse_labels_are_never_made_dense_whole(monkeypatch):
    X, Y = rows("sparse")
    expected = MultilabelLogistic().fit(X, Y).coef_
    for kind in (sparse.csr_array, sparse.csc_array):
        monkeypatch.setattr(kind, "toarray", lambda *_: pytest.fail("made dense"))
    np.testing.assert_array_equal(MultilabelLogistic().fit(sparse.csr_array(X), sparse.csr_array(Y)).coef_, expected)


def test_indices_out_of_range_never_reach_a_kernel():
    X, Y = rows("sparse")
    X = sparse.csr_array(X)
    X.indices[5] = 10**6
    with pytest.raises(InputError, match="indices"):
        MultilabelLogistic().fit(X, Y)
