"""Distances from many rows to a fixed set of anchor rows."""

from functools import cached_property

import numpy as np
from scipy import sparse

from labelwise.errors import require
from labelwise.runtime.arrays import Array, Matrix, dense, squared_lengths
from labelwise.runtime.compiling import kernel
from labelwise.runtime.products import SparseFactor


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
        squares = self._transposed.applied_to(X)
        _products_to_distances(squares, squared_lengths(X).astype(np.float32), self._squared_lengths)
        return squares

    @cached_property
    def _squared_lengths(self) -> Array:
        return squared_lengths(self.rows).astype(np.float32)

    @cached_property
    def _dense(self) -> Array:
        return np.ascontiguousarray(self.rows.T, np.float32)

    @cached_property
    def _transposed(self) -> SparseFactor:
        return SparseFactor(self.rows.T)


@kernel
def _products_to_distances(products: Array, row_squares: Array, anchor_squares: Array) -> None:
    """|x - a|^2 = |x|^2 + |a|^2 - 2 x.a"""
    for row in range(len(products)):
        for anchor in range(len(anchor_squares)):
            square = row_squares[row] + anchor_squares[anchor] - np.float32(2) * products[row, anchor]
            products[row, anchor] = square if square > 0 else np.float32(0)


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
