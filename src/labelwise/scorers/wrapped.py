"""A user's own scikit-learn estimator as a scorer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse, special
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.utils import get_tags

from labelwise.errors import InputError
from labelwise.features.encoder import Features
from labelwise.outputs.scores import Scores
from labelwise.runtime.arrays import Array, Matrix, dense
from labelwise.runtime.parallel import run_tasks
from labelwise.runtime.seeds import derived_seed
from labelwise.runtime.stored import stored
from labelwise.scorers.base import Cost
from labelwise.scorers.held_out import RefittedMethod
from labelwise.scorers.training import Training, TrainingRows
from labelwise.tables.inputs import count_rows, take_rows


@stored("scorer.constant")
@dataclass(frozen=True)
class Constant:
    """The answer of a learner whose labels never varied: its own if it could be fitted, or else that label."""

    label: Array
    """One row of the labels."""
    fitted: Any = None

    def predict(self, X: Any) -> Array:
        """Only `predict` is offered, as libraries disagree on the shape of one class's probabilities."""
        return self.label.repeat(count_rows(X), axis=0) if self.fitted is None else np.asarray(self.fitted.predict(X))


@stored("scorer.on_kernel_columns")
@dataclass(frozen=True)
class OnKernelColumns:
    """A learner of a precomputed kernel that was fitted on some of the rows, and so reads only their columns."""

    fitted: Any
    columns: Array

    def predict(self, X: Any) -> Array:
        return np.asarray(self.fitted.predict(kernel_columns(X, self.columns)))


def kernel_columns(X: Any, columns: Array) -> Matrix:
    """Of a precomputed kernel, rows x training rows, the columns for some of the training rows."""
    return (X.tocsr() if sparse.issparse(X) else np.asarray(X))[:, columns]


def fit_on_rows(estimator: Any, X: Any, rows: Array, fit: Callable[[Any], Any]) -> Any:
    """Call `fit` on some rows of `X`. If `estimator` takes a precomputed kernel, it gets only those rows' columns."""
    if isinstance(estimator, BaseEstimator) and get_tags(estimator).input_tags.pairwise:
        return OnKernelColumns(fit(kernel_columns(take_rows(X, rows), rows)), rows)
    return fit(take_rows(X, rows))


def check_estimator(estimator: Any, argument: str) -> None:
    if isinstance(estimator, type) or not all(hasattr(estimator, name) for name in ("fit", "predict", "get_params")):
        raise InputError(f"{argument} is {estimator!r}. Give an instance of a scikit-learn estimator.")


def seeded(estimator: Any, seed: int) -> Any:
    """A fresh copy, with a seed derived from `seed` wherever the user left a random_state unset."""
    copy = clone(estimator)
    unset = [name for name, value in copy.get_params().items() if name.endswith("random_state") and value is None]
    return copy.set_params(**dict.fromkeys(unset, derived_seed(seed, "wrapped learner")))


def fit_or_constant(estimator: Any, X: Any, y: Array, seed: int, **options: Any) -> Any:
    """A fitted copy. Many learners refuse labels that never vary, and then the constant stands in."""
    varies = (y != y[:1]).any()
    if varies:
        return seeded(estimator, seed).fit(X, y, **options)
    try:
        fitted = seeded(estimator, seed).fit(X, y, **options)
    except InputError:
        raise
    except ValueError:
        return Constant(y[:1])
    gives_scores = any(hasattr(fitted, method) for method in ("predict_proba", "decision_function"))
    return Constant(y[:1], fitted) if gives_scores else fitted


def fit_output(estimator: Any, X: Any, y: Array, seed: int) -> Any:
    """Fit one output on the rows where it is known."""
    known = np.flatnonzero(~np.isnan(y))
    if len(known) == 0:
        return Constant(np.zeros(1))
    takes_reals = hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator)
    values = y[known].astype(float if takes_reals else int)
    if len(known) == len(y):
        return fit_or_constant(estimator, X, values, seed)
    return fit_on_rows(estimator, X, known, lambda rows: fit_or_constant(estimator, rows, values, seed))


def output_scores(fitted: Any, X: Any) -> Array:
    """One output's probability of 1, or its value, by the best method that the estimator has."""
    if isinstance(fitted, OnKernelColumns):
        return output_scores(fitted.fitted, kernel_columns(X, fitted.columns))
    if hasattr(fitted, "predict_proba"):
        return np.asarray(np.asarray(fitted.predict_proba(X)) @ (np.asarray(fitted.classes_) == 1), float)
    if hasattr(fitted, "decision_function"):
        return np.asarray(special.expit(fitted.decision_function(X)))
    return np.asarray(fitted.predict(X), float).reshape(-1)


@stored("scorer.wrapped")
@dataclass(frozen=True)
class WrappedScorer:
    fitted: tuple[Any, ...]
    """One estimator for each output."""
    takes_sparse: bool

    def scores(self, features: Features) -> Scores:
        X = _as_taken(features.matrix, self.takes_sparse)
        return Scores(np.column_stack([output_scores(each, X) for each in self.fitted]))


class UsersEstimator(RefittedMethod):
    """One copy of the estimator for each output. The user asked for it, so no effort is too small."""

    tried_when_fast = True

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator
        self.name = f"estimator {self.candidate_name}"

    @property
    def candidate_name(self) -> str:
        return type(self.estimator).__name__

    def applies(self, training: Training) -> bool:
        return True

    def cost(self, training: Training) -> Cost:
        if self._takes_sparse:
            return Cost()
        return Cost(n_bytes=16 * len(training) * training.features.matrix.shape[1])

    def fit(self, rows: TrainingRows) -> WrappedScorer:
        X = _as_taken(rows.features.matrix, self._takes_sparse)
        columns = (rows.outputs.columns(np.array([output])).values()[:, 0] for output in range(rows.n_outputs))
        tasks = ((self.estimator, X, y, rows.seed) for y in columns)
        return WrappedScorer(tuple(run_tasks(fit_output, tasks, rows.n_jobs)), self._takes_sparse)

    @property
    def _takes_sparse(self) -> bool:
        return bool(get_tags(self.estimator).input_tags.sparse)


def check_estimators(estimators: Sequence[Any] | None) -> list[Any]:
    """The argument `estimators` as a list, each of which has been checked."""
    if estimators is not None and not isinstance(estimators, list | tuple):
        raise InputError(f"estimators is a {type(estimators).__name__}. Give a list of scikit-learn estimators.")
    for at, estimator in enumerate(estimators or ()):
        check_estimator(estimator, f"estimators[{at}]")
    return list(estimators or ())


def _as_taken(X: Matrix, takes_sparse: bool) -> Matrix:
    """Several libraries take only SciPy's older matrix class, with 32-bit indices."""
    if not (takes_sparse and sparse.issparse(X)):
        return dense(X)
    return sparse.csr_matrix((X.data, X.indices.astype(np.int32), X.indptr.astype(np.int32)), shape=X.shape)
