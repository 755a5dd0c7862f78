"""Matrices of rows x labels in both their forms: an array, or CSR where a model gives each row only a shortlist.

On two boolean matrices of one form, `a * b` is "both", `a + b` is "either" and `a > b` is "a but not b". Those keep a
sparse matrix sparse, and `~a` does not.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from labelwise.runtime.arrays import Array, Matrix, dense, entry_rows, with_values

_MAGNITUDE_BITS = 0x7FFFFFFF
_COLUMN_BITS = 0xFFFFFFFF
NO_LABEL = -1
"""It fills the places of a ranking that a row has no label for."""


class Ranked(NamedTuple):
    """Each row's likeliest labels. Both are rows x places, the best first."""

    indices: Array
    values: Array


def in_form_of(other: Matrix, matrix: Matrix) -> Matrix:
    """The matrix as CSR if `other` is sparse, and otherwise as an array."""
    return sparse.csr_array(matrix) if sparse.issparse(other) else dense(matrix)


def without(matrix: Matrix, marks: Matrix) -> Matrix:
    """The matrix with 0 wherever `marks` is true. Both have one form."""
    return matrix > marks if matrix.dtype == bool else matrix - matrix * marks


def row_counts(marks: Matrix) -> Array:
    """How many cells of each row are true."""
    return np.asarray(marks.count_nonzero(1) if sparse.issparse(marks) else np.count_nonzero(marks, axis=1))


def row_shares(matrix: Matrix) -> Matrix:
    """A CSR matrix of positive entries, with each row scaled to sum to 1."""
    return with_values(matrix, matrix.data / matrix.sum(1)[entry_rows(matrix)])


def mapped(matrix: Matrix, function: Callable[[Array], Array]) -> Matrix:
    """The function of each cell. It must give 0 for 0."""
    return with_values(matrix, function(matrix.data)) if sparse.issparse(matrix) else function(matrix)


def scored_where(scores: Matrix, test: Callable[[Array], Array]) -> Matrix:
    """Whether each cell has a score that passes the test. A label beyond the shortlist has none, and never passes."""
    if not sparse.issparse(scores):
        return test(scores)
    passed = np.flatnonzero(test(scores.data))
    row_starts = np.searchsorted(passed, scores.indptr).astype(scores.indptr.dtype)
    return sparse.csr_array((np.ones(len(passed), bool), scores.indices[passed], row_starts), scores.shape)


def repeated(row: Array, n_rows: int, like: Matrix) -> Matrix:
    """A matrix in the form of `like`, each of whose rows is this one."""
    return in_form_of(like, row[None, :])[np.zeros(n_rows, int)]


def with_columns(marks: Matrix, columns: Array, values: Array) -> Matrix:
    """A copy of a boolean matrix with other values, rows x `columns`, in those columns."""
    if not sparse.issparse(marks):
        changed = marks.copy()
        changed[:, columns] = values
        return changed
    others = with_values(marks, marks.data & ~np.isin(marks.indices, columns))
    return others + placed(np.broadcast_to(columns, values.shape), values.astype(bool), marks.shape[1])


def with_rows(marks: Matrix, rows: Array, labels: Array) -> Matrix:
    """A copy of a boolean matrix in which those rows have just these labels, `rows` x places."""
    if not sparse.issparse(marks):
        changed = marks.copy()
        changed[rows] = False
        changed[rows[:, None], labels] = True
        return changed
    others = with_values(marks, marks.data & ~np.isin(entry_rows(marks), rows))
    cells = rows.repeat(labels.shape[1]), labels.ravel()
    return others + sparse.csr_array((np.ones(labels.size, bool), cells), marks.shape)


def cells_at(matrix: Matrix, labels: Array) -> Array:
    """Each row's cells for its `labels`, rows x places. `NO_LABEL` gives 0."""
    if labels.size == 0:
        return np.zeros(labels.shape, matrix.dtype)
    columns = labels.copy()  # SciPy fails on an index that has come out of a pickle.
    cells = dense(matrix[np.arange(len(labels))[:, None], columns])
    return np.asarray(cells * (labels != NO_LABEL))


def placed(labels: Array, values: Array, n_labels: int) -> Matrix:
    """A CSR matrix that has these values for these labels, both rows x places. It stores no zero."""
    kept = (values != 0) & (labels != NO_LABEL)
    row_starts = np.append(0, np.cumsum(kept.sum(1)))
    matrix = sparse.csr_array((values[kept], labels[kept], row_starts), (len(labels), n_labels))
    matrix.sort_indices()
    return matrix


def ranked(values: Array, count: int) -> Array:
    """The columns of each row's `count` largest values, largest first."""
    count = min(count, values.shape[1])
    # One integer holds a value's order and, to break ties, its column; integers sort several times as fast as indices.
    bits = values.astype(np.float32, copy=False).view(np.int32).astype(np.int64)
    # A float is a sign and a magnitude. The largest value gets the least key.
    keys = (np.where(bits < 0, bits & _MAGNITUDE_BITS, -bits) << 32) | np.arange(values.shape[1])
    if values.shape[1] > 2 * count:
        keys = np.partition(keys, count - 1, axis=1)[:, :count]
    keys.sort(axis=1)
    return np.asarray(keys[:, :count] & _COLUMN_BITS)


def places_of(values: Array) -> Array:
    """Each value's place in its row, from 0 for the largest. Of equal ones, the earlier comes first."""
    return np.argsort(np.argsort(-values, kind="stable"), kind="stable")


def top_entries(matrix: Matrix, count: int) -> Ranked:
    """Each row's `count` largest values; of equal ones, that of the earlier label comes first.

    A sparse row that stores fewer ends in `NO_LABEL`, with the value 0.
    """
    if not sparse.issparse(matrix):
        indices = _exactly_ranked(matrix, count)
        return Ranked(indices, np.take_along_axis(matrix, indices, axis=1))
    count = min(count, matrix.shape[1])
    stored = stored_entries(matrix, least_width=count)
    places = _exactly_ranked(np.where(stored.indices == NO_LABEL, -np.inf, stored.values), count)
    return Ranked(*(np.take_along_axis(part, places, axis=1) for part in stored))


def _exactly_ranked(values: Array, count: int) -> Array:
    """As `ranked`, which compares in single precision, but with its ties settled in the values' full precision."""
    if values.dtype != np.float64:
        return ranked(values, count)
    order = ranked(values, count + 1)
    rounded = np.take_along_axis(values, order, axis=1).astype(np.float32)
    tied = np.flatnonzero((rounded[:, 1:] == rounded[:, :-1]).any(1))
    tied = tied[(values[tied] != values[tied].astype(np.float32)).any(1)]
    order[tied] = np.argsort(-values[tied], axis=1, kind="stable")[:, : count + 1]
    return order[:, :count]


def stored_entries(matrix: Matrix, least_width: int = 1) -> Ranked:
    """What each row of a CSR matrix stores, in its order there. Shorter rows end in `NO_LABEL`, with the value 0."""
    rows = entry_rows(matrix)
    places = np.arange(matrix.nnz) - matrix.indptr[rows]
    shape = matrix.shape[0], max(int(places.max(initial=0)) + 1, least_width)
    indices = np.full(shape, NO_LABEL, np.int64)
    values = np.zeros(shape, matrix.dtype)
    indices[rows, places] = matrix.indices
    values[rows, places] = matrix.data
    return Ranked(indices, values)
