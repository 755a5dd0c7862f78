"""Distances from many rows to a fixed set of anchor rows."""

from functools import cached_property

import numpy as np
from scipy import sparse

from labelwise.errors import require
from labelwise.runtime.arrays import Array, Matrix, canonical, dense, squared_lengths
from labelwise.runtime.compiling import kernel


class Anchors:
    """The anchor rows, in the layouts that the kernels read. Sparse ones give only Euclidean distances."""

    def __init__(self, rows: Matrix, manhattan: bool) -> None:
        self.rows = rows
        self.manhattan = manhattan

    def distances(self, X: Matrix) -> Array:
        """Rows x anchors: Manhattan distances, or else squared Euclidean ones."""
        require(X.shape[1] == self.rows.shape[1], "anchors as wide as the features")
        if not sparse.issparse(self.rows):
            return _dense_distances(np.ascontiguousarray(dense(X), np.float32), self._dense, self.manhattan)
        X = canonical(X)
        # |x - a|^2 = |x|^2 + |a|^2 - 2 x.a, worked out in one array.
        squares = _sparse_products(_compressed_arrays(X), self._by_column, self.rows.shape[0])
        squares *= -2
        squares += squared_lengths(X)[:, None] + squared_lengths(self.rows)
        return np.maximum(squares, 0, out=squares)

    @cached_property
    def _dense(self) -> Array:
        return np.ascontiguousarray(self.rows.T, np.float32)

    @cached_property
    def _by_column(self) -> tuple[Array, Array, Array]:
        return _compressed_arrays(self.rows.tocsc())


def _compressed_arrays(matrix: Matrix) -> tuple[Array, Array, Array]:
    """A CSR or CSC matrix's pointers, indices and values, in the types that the kernel is compiled for."""
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data.astype(np.float32)


@kernel
def _dense_distances(X: Array, anchors: Array, manhattan: bool) -> Array:
    """`anchors` is features x anchors, so that the inner loop vectorises; eight rows share each pass over it."""
    result = np.zeros((len(X), anchors.shape[1]), np.float32)
    for first in range(0, len(X), 8):
        for feature in range(X.shape[1]):
            anchor_values = anchors[feature]
            for row in range(first, min(first + 8, len(X))):
                value = X[row, feature]
                distances = result[row]
                if manhattan:
                    for anchor in range(len(anchor_values)):
                        distances[anchor] += abs(value - anchor_values[anchor])
                else:
                    for anchor in range(len(anchor_values)):
                        difference = value - anchor_values[anchor]
                        distances[anchor] += difference * difference
    return result


@kernel
def _sparse_products(rows: tuple[Array, Array, Array], anchors: tuple[Array, Array, Array], n_anchors: int) -> Array:
    """Rows x anchors: the dot products of CSR rows with CSC anchors.

    SciPy would build a sparse result, which takes several times as long when nearly all of it is filled.
    """
    row_starts, columns, values = rows
    column_starts, anchor_numbers, anchor_values = anchors
    result = np.zeros((len(row_starts) - 1, n_anchors), np.float32)
    for row in range(len(result)):
        products = result[row]
        for entry in range(row_starts[row], row_starts[row + 1]):
            value = values[entry]
            column = columns[entry]
            for at in range(column_starts[column], column_starts[column + 1]):
                products[np.uint32(anchor_numbers[at])] += value * anchor_values[at]
    return result
