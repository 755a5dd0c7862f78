"""Matrices of rows x labels in both their forms: an array, or CSR where a model gives each row only a shortlist.

On two boolean matrices of one form, `a * b` is "both", `a + b` is "either" and `a > b` is "a but not b". Those keep a
sparse matrix sparse, and `~a` does not.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from labelwise.runtime.arrays import Array, Matrix, dense, entry_rows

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


def ranked(values: Array, count: int) -> Array:
    """The columns of each row's `count` largest values, largest first."""
    count = min(count, values.shape[1])
    # One integer holds a value's order and, to break ties, its column; integers sort several times as fast as indices.
    bits = values.astype(np.float32).view(np.int32).astype(np.int64)
    # A float is a sign and a magnitude. The largest value gets the least key.
    keys = (np.where(bits < 0, bits & _MAGNITUDE_BITS, -bits) << 32) | np.arange(values.shape[1])
    if values.shape[1] > 2 * count:
        keys = np.partition(keys, count - 1, axis=1)[:, :count]
    return np.asarray(np.sort(keys, axis=1)[:, :count] & _COLUMN_BITS)


def top_entries(matrix: Matrix, count: int) -> Ranked:
    """Each row's `count` largest values. A sparse row that stores fewer ends in `NO_LABEL`, with the value 0."""
    if not sparse.issparse(matrix):
        indices = ranked(matrix, count)
        return Ranked(indices, np.take_along_axis(matrix, indices, axis=1))
    count = min(count, matrix.shape[1])
    stored = stored_entries(matrix, least_width=count)
    places = ranked(np.where(stored.indices == NO_LABEL, -np.inf, stored.values), count)
    return Ranked(*(np.take_along_axis(part, places, axis=1) for part in stored))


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
