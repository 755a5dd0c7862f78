"""Dual coordinate ascent: the method for sparse rows of modest length."""

from dataclasses import dataclass

import numpy as np

from labelwise.outputs.labels import Labels
from labelwise.runtime.arrays import Array, Matrix, squared_lengths
from labelwise.scorers.solver.dual_kernels import LANES, ascend, measure, shuffle

_FIRST_CHECK = 300
"""Measure the gap for the first time once its estimate has fallen to this many times `tol` of its first value."""


@dataclass(frozen=True)
class SparseRows:
    """A CSR matrix in the types that the kernels are compiled for."""

    indptr: Array
    indices: Array
    values: Array
    lengths: Array
    n_features: int

    @classmethod
    def of(cls, X: Matrix) -> "SparseRows":
        """`X` must have checked indices."""
        indptr, indices = np.ascontiguousarray(X.indptr, np.int64), np.ascontiguousarray(X.indices, np.int32)
        values = np.ascontiguousarray(X.data, np.float32)
        return cls(indptr, indices, values, (squared_lengths(X) + 1).astype(np.float32), X.shape[1])


class DualAscent:
    """The state of one block of at most `LANES` labels, kept from one C to the next."""

    def __init__(self, X: SparseRows, labels: Labels, weights: Array, seed: int) -> None:
        self.X, self.weights, self.n_labels = X, weights.astype(np.float32), labels.n_labels
        self.rows = np.flatnonzero(weights > 0).astype(np.int64)
        self.positives = labels.positive.nonzero()
        self.P, self.W = _aligned(len(labels)), _aligned(X.n_features + 1)
        self.P[self.positives] = 1
        self.P[labels.unknown.nonzero()] = np.nan
        self.P[:, labels.n_labels :] = np.nan
        self.state = np.array([seed], np.uint64)
        self.C: float | None = None

    def solve(self, C: float, tol: float, max_iter: int) -> tuple[Array, int, bool]:
        """The weights (features + 1 x labels), the passes made, and whether the gap is within `tol` of the optimum."""
        self._move_to(C)
        X, costs, order = self.X, self.weights * np.float32(C), self.rows.copy()
        passes, converged, check_below = 0, False, np.inf
        while passes < max_iter and not converged:
            shuffle(order, self.state)
            estimate = ascend(X.indptr, X.indices, X.values, X.lengths, costs, order, self.P, self.W)
            passes += 1
            if passes == 1:
                check_below = _FIRST_CHECK * tol * estimate
            # A measurement costs half a pass, so it waits until the free estimate says that it may succeed.
            if estimate <= check_below or passes == max_iter or passes % 16 == 0:
                gap, dual = measure(X.indptr, X.indices, X.values, costs, self.rows, self.P, self.W)
                converged = gap <= tol * dual
                check_below = estimate * tol * max(dual, 0) / max(gap, 1e-30)
        return self.W[:, : self.n_labels].copy(), passes, converged

    def _move_to(self, C: float) -> None:
        """Rescale the state for a new C so that W = C X'(Y - P) still holds and P stays within [0, 1]."""
        if self.C is not None and C > self.C:
            shrink = np.float32(self.C / C)
            self.P *= shrink
            self.P[self.positives] += 1 - shrink
        elif self.C is not None:
            self.W *= np.float32(C / self.C)
        self.C = C


def _aligned(n_rows: int) -> Array:
    """Zeros whose rows begin on a cache line; a row that straddles three lines is slower by a third."""
    buffer = np.zeros(n_rows * LANES + 16, np.float32)
    start = -buffer.ctypes.data % 64 // 4
    return buffer[start : start + n_rows * LANES].reshape(n_rows, LANES)
