"""A distribution over the label sets seen in training, for each new row."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from labelwise.decisions.set_kernels import as_masks, likeliest_sets
from labelwise.errors import require
from labelwise.outputs.labels import Labels
from labelwise.outputs.scores import Scores
from labelwise.runtime.arrays import Array, Matrix, dense, entry_rows
from labelwise.runtime.seeds import coins
from labelwise.runtime.stored import stored

_MOST_SETS = 2500


@stored("rule.seen_sets")
@dataclass(frozen=True)
class SeenSets:
    members: Matrix
    """Sets x labels, boolean CSR, the commonest set first."""
    counts: Array
    """How many training rows have each set; or with weights, their total weight."""

    def __post_init__(self) -> None:
        require(self.counts.shape == self.members.shape[:1] and (self.counts > 0).all(), "one count per label set")
        require(len(self.counts), "at least one label set")

    def likeliest(self, scores: Scores, count: int) -> tuple[Array, Array]:
        """The numbers of each row's `count` likeliest sets, in rising order, and their log weights up to a constant.

        The scorers' weights, or else the sets' frequencies, are tilted one step toward the labels' probabilities.
        """
        n_sets = len(self.counts)
        weights = np.empty((0, n_sets)) if scores.weights is None else dense(scores.weights)
        require(scores.values.shape[1] == self.members.shape[1], "label sets over the model's labels")
        require(weights.shape in ((0, n_sets), (len(scores), n_sets)), "a weight for each label set")
        P = np.ascontiguousarray(scores.values, np.float32)
        weights = np.ascontiguousarray(weights, np.float32)
        return likeliest_sets(P, weights, self._frequencies, self._entries, min(count, n_sets))

    def as_masks(self, order: Array, numbers: Array) -> Array:
        """Each row's sets of these `numbers`, as words whose bits stand for the labels in its `order`."""
        return as_masks(order, numbers, self._starts, self._entries[1], self.members.shape[1])

    @cached_property
    def _frequencies(self) -> Array:
        return np.asarray(self.counts / self.counts.sum(), np.float32)

    @cached_property
    def _starts(self) -> Array:
        return np.asarray(self.members.indptr, np.uint32)

    @cached_property
    def _entries(self) -> tuple[Array, Array]:
        """The set and the label of each member. As they have no sign, a kernel does not test them for one."""
        return entry_rows(self.members).astype(np.uint32), self.members.indices.astype(np.uint32)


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
