"""Fit a copy of another library's estimator to one output, and read a score from whatever methods it has."""

from collections.abc import Callable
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
from labelwise.runtime.seeds import derived_seed
from labelwise.runtime.stored import stored
from labelwise.scorers.handed_weights import weight_arguments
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


def _offers(estimator: object, method: str) -> bool:
    """Whether it has this method. Estimators share no type that says so, and it may depend on their settings."""
    return hasattr(estimator, method)


def check_estimator(estimator: Any, argument: str) -> None:
    """Refuse all but an instance that can be cloned, fitted and asked to predict. The error calls it `argument`."""
    if isinstance(estimator, type) or not all(_offers(estimator, name) for name in ("fit", "predict", "get_params")):
        raise InputError(f"{argument} is {estimator!r}. Give an instance of a scikit-learn estimator.")


def seeded(estimator: Any, seed: int) -> Any:
    """A fresh copy, with a seed derived from `seed` wherever the user left a random_state unset."""
    copy = clone(estimator)
    unset = [name for name, value in copy.get_params().items() if name.endswith("random_state") and value is None]
    return copy.set_params(**dict.fromkeys(unset, derived_seed(seed, "wrapped learner")))


def fit_or_constant(estimator: Any, X: Any, y: Array, seed: int, weights: Array | None = None) -> Any:
    """A fitted copy. Many learners refuse labels that never vary, and then the constant stands in."""
    options = weight_arguments(estimator, weights)
    varies = (y != y[:1]).any()
    if varies:
        return seeded(estimator, seed).fit(X, y, **options)
    try:
        fitted = seeded(estimator, seed).fit(X, y, **options)
    except InputError:
        raise
    except ValueError:
        return Constant(y[:1])
    gives_scores = _offers(fitted, "predict_proba") or _offers(fitted, "decision_function")
    return Constant(y[:1], fitted) if gives_scores else fitted


def fit_output(estimator: Any, X: Any, y: Array, seed: int, weights: Array | None = None) -> Any:
    """A copy that is fitted to one output, on the rows where `y` is not NaN and the weight is not 0."""
    known = np.flatnonzero(~np.isnan(y) if weights is None else ~np.isnan(y) & (weights > 0))
    if len(known) == 0:
        return Constant(np.zeros(1))
    takes_reals = _offers(estimator, "__sklearn_tags__") and is_regressor(estimator)
    values = y[known].astype(float if takes_reals else int)
    weights = None if weights is None else weights[known]
    if len(known) == len(y):
        return fit_or_constant(estimator, X, values, seed, weights)
    return fit_on_rows(estimator, X, known, lambda rows: fit_or_constant(estimator, rows, values, seed, weights))


def output_scores(fitted: Any, X: Any) -> Array:
    """One output's probability of 1, or its value, by the best method that the estimator has."""
    if isinstance(fitted, OnKernelColumns):
        return output_scores(fitted.fitted, kernel_columns(X, fitted.columns))
    if _offers(fitted, "predict_proba"):
        return np.asarray(np.asarray(fitted.predict_proba(X)) @ (np.asarray(fitted.classes_) == 1), float)
    if _offers(fitted, "decision_function"):
        return np.asarray(special.expit(fitted.decision_function(X)))
    return np.asarray(fitted.predict(X), float).reshape(-1)


@stored("scorer.wrapped")
@dataclass(frozen=True)
class WrappedScorer:
    fitted: tuple[Any, ...]
    """One estimator for each output."""
    takes_sparse: bool

    def scores(self, features: Features) -> Scores:
        X = as_taken(features.matrix, self.takes_sparse)
        return Scores(np.column_stack([output_scores(each, X) for each in self.fitted]))


def as_taken(X: Matrix, takes_sparse: bool) -> Matrix:
    """`X` in a form that an estimator takes. Several libraries know only SciPy's older class, with 32-bit indices."""
    if not (takes_sparse and sparse.issparse(X)):
        return dense(X)
    return sparse.csr_matrix((X.data, X.indices.astype(np.int32), X.indptr.astype(np.int32)), shape=X.shape)
