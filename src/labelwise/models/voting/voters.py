"""Train one voter on its part of the rows."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.validation import has_fit_parameter

from labelwise.models.estimator import LabelEstimator
from labelwise.models.logistic import MultilabelLogistic
from labelwise.models.per_label import PerLabel, fit_joint
from labelwise.models.voting import trees
from labelwise.models.voting.splits import Split
from labelwise.outputs.labels import Labels
from labelwise.runtime import progress
from labelwise.runtime.arrays import Array
from labelwise.scorers.handed_weights import weight_arguments
from labelwise.scorers.wrapped import fit_on_rows, fit_or_constant, seeded


class GivenRows(NamedTuple):
    """Rows, with all that the user said of each."""

    X: Any
    labels: Labels
    weights: Array | None = None
    groups: Array | None = None


def fit_voter(estimator: Any, given: GivenRows, split: Split, voter: int) -> Any:
    """A copy of `estimator`, fitted on the rows that `split` gives voter number `voter`."""
    progress.step(f"Training voter {voter + 1} of {len(split)}")
    rows = split.rows(voter)
    repeats = np.bincount(rows)
    has_repeats = repeats.max() > 1
    weights = None if given.weights is None else given.weights[rows]
    if has_repeats and _takes_weights_as_repeats(estimator) and not given.labels.unknown.nnz:
        rows = np.flatnonzero(repeats)  # Weights train a third faster than repeats.
        weights = repeats[rows] if given.weights is None else repeats[rows] * given.weights[rows]
    groups = None
    if isinstance(estimator, LabelEstimator) and has_fit_parameter(estimator, "groups"):
        if given.groups is not None:
            groups = given.groups[rows]
        elif has_repeats:  # A row's repeats must share a fold, or it would be judged by a model that has seen it.
            groups = rows
    labels = given.labels.rows(rows)
    seed = _seed_of(voter, split.seed)
    return fit_on_rows(estimator, given.X, rows, lambda X: _fit(estimator, GivenRows(X, labels, weights, groups), seed))


def fit_shard(estimator: Any, seed: int, shard: tuple[Any, Labels], number: int) -> Any:
    """A copy of `estimator`, fitted on a whole shard; None if the shard has under two rows."""
    X, labels = shard
    if len(labels) < 2:
        return None
    return _fit(estimator, GivenRows(X, labels), _seed_of(number, seed))


def _seed_of(voter: int, seed: int) -> int:
    return (seed + 1 + voter) % 2**32


def _takes_weights_as_repeats(estimator: Any) -> bool:
    """Whether a row of weight 2 trains it just as two copies of the row would. For many learners it does not."""
    return isinstance(estimator, MultilabelLogistic) or trees.counts_no_rows(estimator)


def _fit(estimator: Any, rows: GivenRows, seed: int) -> Any:
    """Fit a copy on one voter's rows, with the labels in a form that it takes."""
    X, labels, weights, groups = rows
    if isinstance(estimator, LabelEstimator):
        grouping = {} if groups is None else {"groups": groups}
        return seeded(estimator, seed).fit(X, labels, **weight_arguments(estimator, weights), **grouping)
    if labels.classes is not None:
        classes = labels.classes.astype(str) if labels.classes.dtype == object else labels.classes
        return fit_or_constant(estimator, X, classes[labels.positive.indices], seed, weights)
    if labels.unknown.nnz:
        return PerLabel(estimator, random_state=seed).fit(X, labels, weights)
    Y = labels.positive.astype(np.int64).toarray()
    try:
        return fit_or_constant(estimator, X, Y if Y.shape[1] > 1 else Y[:, 0], seed, weights)
    except ValueError:  # It may be a learner of one output.
        return fit_joint(estimator, X, Y, seed, weights)
