"""Distances from many rows to a fixed set of anchor rows."""

from functools import cached_property

import numpy as np
from scipy import sparse

from labelwise.errors import require
from labelwise.runtime.arrays import Array, Matrix, canonical, dense, squared_lengths
from labelwise.runtime.compiling import kernel


class Anchors:
    def __init__(self, rows: Matrix, manhattan: bool) -> None:
        self.rows, self.manhattan = rows, manhattan

    def distances(self, X: Matrix) -> Array:
        """Rows x anchors: Manhattan distances, or else squared Euclidean ones."""
        require(X.shape[1] == self.rows.shape[1], "anchors as wide as the features")
        if not sparse.issparse(self.rows):
            return _dense_distances(np.ascontiguousarray(dense(X), np.float32), self._dense, self.manhattan)
        X = canonical(X)
        products = _sparse_products(*_parts(X), *self._by_column, self.rows.shape[0])
        products *= -2
        products += squared_lengths(X)[:, None] + squared_lengths(self.rows)
        return np.maximum(products, 0, out=products)

    @cached_property
    def _dense(self) -> Array:
        return np.ascontiguousarray(self.rows.T, np.float32)

    @cached_property
    def _by_column(self) -> tuple[Array, Array, Array]:
        return _parts(self.rows.tocsc())


def _parts(matrix: Matrix) -> tuple[Array, Array, Array]:
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data.astype(np.float32)


@kernel
def _dense_distances(X: Array, anchors: Array, manhattan: bool) -> Array:
    """`anchors` is features x anchors, so that the inner loop vectorises; eight rows share each pass over it."""
    result = np.zeros((len(X), anchors.shape[1]), np.float32)
    for first in range(0, len(X), 8):
        for feature in range(X.shape[1]):
            others = anchors[feature]
            for row in range(first, min(first + 8, len(X))):
                own, sums = X[row, feature], result[row]
                if manhattan:
                    for at in range(len(others)):
                        sums[at] += abs(own - others[at])
                else:
                    for at in range(len(others)):
                        sums[at] += (own - others[at]) * (own - others[at])
    return result


@kernel
def _sparse_products(
    indptr: Array, indices: Array, values: Array, starts: Array, anchors: Array, others: Array, n_anchors: int
) -> Array:
    """SciPy would build a sparse result, which takes several times as long when nearly all of it is filled."""
    result = np.zeros((len(indptr) - 1, n_anchors), np.float32)
    for row in range(len(result)):
        sums = result[row]
        for entry in range(indptr[row], indptr[row + 1]):
            own = values[entry]
            for at in range(starts[indices[entry]], starts[indices[entry] + 1]):
                sums[np.uint32(anchors[at])] += own * others[at]
    return result
