"""A distribution over the label sets seen in training, for each new row."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from labelwise.errors import require
from labelwise.outputs.labels import Labels
from labelwise.outputs.matrices import ranked
from labelwise.outputs.scores import Scores
from labelwise.runtime.arrays import Array, Matrix, dense
from labelwise.runtime.seeds import coins
from labelwise.runtime.stored import stored

_MOST_SETS = 2500
_PRIOR_SHARE = 0.05
"""How much of the sets' frequencies is added to a scorer's weights, so that no set is ruled out."""
_LEAST_CHANCE = 1e-30
"""A set of rows with next to no weight must not round to a chance of 0."""
_STEP_FROM_FREQUENCIES = 0.7
_STEP_FROM_WEIGHTS = 0.4


@stored("rule.seen_sets")
@dataclass(frozen=True)
class SeenSets:
    members: Matrix
    """Sets x labels, boolean CSR, the commonest set first."""
    counts: Array
    """How many training rows have each set; or with weights, their total weight."""

    def __post_init__(self) -> None:
        require(self.counts.shape == self.members.shape[:1] and (self.counts > 0).all(), "one count per label set")

    def likeliest(self, scores: Scores, count: int) -> tuple[Array, Array]:
        """The numbers of each row's `count` likeliest sets, and their log weights up to a constant.

        The scorers' weights, or else the sets' frequencies, are tilted one step toward the labels' probabilities.
        """
        members = self.members.astype(np.float32)
        frequencies = (self.counts / self.counts.sum()).astype(np.float32)
        if scores.weights is None:
            chances = frequencies[None, :]
            step = _STEP_FROM_FREQUENCIES
        else:
            chances = dense(scores.weights).astype(np.float32).clip(0) + _PRIOR_SHARE * frequencies
            chances /= chances.sum(1, keepdims=True)
            step = _STEP_FROM_WEIGHTS
        label_tilts = _logit(scores.values) - _logit(chances @ members)
        log_weights = np.log(np.maximum(chances, _LEAST_CHANCE)) + (step * label_tilts.clip(-3, 3)) @ members.T
        numbers = np.ascontiguousarray(ranked(np.ascontiguousarray(log_weights), count))
        return numbers, np.take_along_axis(log_weights, numbers, axis=1).astype(float)


def seen_sets(labels: Labels, weights: Array | None = None) -> SeenSets | None:
    """The commonest label sets among the fully known rows; None if there is no such row."""
    marks = rows_by_set(labels, weights)
    if marks is None:
        return None
    by_set = marks.tocsc()
    first_rows = by_set.indices[by_set.indptr[:-1]]
    counts = np.diff(by_set.indptr).astype(np.int64) if weights is None else weights @ marks
    return SeenSets(members=labels.positive[first_rows], counts=counts)


def rows_by_set(labels: Labels, weights: Array | None = None) -> Matrix | None:
    """Rows x the commonest label sets, the commonest first, as 0/1 CSR: which row has which.

    A row with an unknown label or a weight of 0 has none. None if every row is such.
    """
    weights = np.ones(len(labels)) if weights is None else weights
    known_rows = np.flatnonzero((np.diff(labels.unknown.indptr) == 0) & (weights > 0))
    if len(known_rows) == 0:
        return None
    # A set's key is the sum of its labels' random numbers, so rows with equal keys have equal sets.
    label_keys = coins(0, "label set keys").integers(2**63, size=labels.n_labels, dtype=np.uint64)
    keys = labels.positive[known_rows] @ label_keys
    set_of_row = np.unique_inverse(keys).inverse_indices
    counts = np.bincount(set_of_row, weights[known_rows])
    commonest = np.argsort(-counts, kind="stable")[:_MOST_SETS]
    ones = np.ones(len(known_rows), np.float32)
    marks = sparse.csr_array((ones, (known_rows, set_of_row)), shape=(len(labels), len(counts)))
    return marks[:, commonest]


def _logit(p: Array) -> Array:
    p = p.astype(np.float32).clip(1e-5, 1 - 1e-5)
    return np.asarray(np.log(p / (1 - p)))
