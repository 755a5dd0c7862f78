"""Dual coordinate ascent: the method for sparse rows of modest length."""

from dataclasses import dataclass

import numpy as np

from labelwise.outputs.labels import Labels
from labelwise.runtime.arrays import Array, Matrix, squared_lengths
from labelwise.scorers.solver.dual_kernels import ascend, measure
from labelwise.scorers.solver.lanes import aligned_zeros, shuffle
from labelwise.scorers.solver.solution import Solution

_FIRST_CHECK = 300
"""Measure the gap for the first time once its estimate has fallen to this many times `tol` of its first value."""


@dataclass(frozen=True)
class SparseRows:
    """A CSR matrix in the types that the kernels are compiled for."""

    indptr: Array
    indices: Array
    values: Array
    lengths: Array
    """Each row's squared length, with 1 added for the intercept."""
    n_features: int

    @classmethod
    def of(cls, X: Matrix) -> "SparseRows":
        """`X` must have checked indices."""
        return cls(
            indptr=np.ascontiguousarray(X.indptr, np.int64),
            indices=np.ascontiguousarray(X.indices, np.int32),
            values=np.ascontiguousarray(X.data, np.float32),
            lengths=(squared_lengths(X) + 1).astype(np.float32),
            n_features=X.shape[1],
        )


class DualAscent:
    """The state of one block of at most `LANES` labels, kept from one C to the next.

    P, rows x labels, holds the dual variables: a probability per cell, or NaN for an unknown label or an unused lane.
    The weights are always W = C X'(Y - P), so both start from P = Y and W = 0.
    """

    def __init__(self, X: SparseRows, labels: Labels, weights: Array, seed: int) -> None:
        self.X = X
        self.weights = weights.astype(np.float32)
        self.n_labels = labels.n_labels
        self.rows = np.flatnonzero(weights > 0).astype(np.int64)
        self.positives = labels.positive.nonzero()
        self.W = aligned_zeros(X.n_features + 1)
        self.P = aligned_zeros(len(labels))
        self.P[self.positives] = 1
        self.P[labels.unknown.nonzero()] = np.nan
        self.P[:, labels.n_labels :] = np.nan
        self.random_state = np.array([seed], np.uint64)
        self.C: float | None = None

    def solve(self, C: float, tol: float, max_iter: int) -> Solution:
        """Make passes over the rows until the duality gap is within a relative `tol`, or `max_iter` are made."""
        self._move_to(C)
        X = self.X
        costs = self.weights * np.float32(C)
        order = self.rows.copy()
        passes = 0
        converged = False
        measure_below = np.inf
        while passes < max_iter and not converged:
            shuffle(order, self.random_state)
            estimated_gap = ascend(X.indptr, X.indices, X.values, X.lengths, costs, order, P=self.P, W=self.W)
            passes += 1
            if passes == 1:
                measure_below = _FIRST_CHECK * tol * estimated_gap
            # A measurement costs half a pass, so it waits until the free estimate says that it may succeed.
            if estimated_gap <= measure_below or passes == max_iter or passes % 16 == 0:
                gap, dual = measure(X.indptr, X.indices, X.values, costs, self.rows, P=self.P, W=self.W)
                converged = gap <= tol * dual
                measure_below = estimated_gap * tol * max(dual, 0) / max(gap, 1e-30)
        return Solution(self.W[:, : self.n_labels].copy(), passes, converged)

    def _move_to(self, C: float) -> None:
        """Rescale the state for a new C so that W = C X'(Y - P) still holds and P stays within [0, 1]."""
        if self.C is not None and C > self.C:
            shrink = np.float32(self.C / C)
            self.P *= shrink
            self.P[self.positives] += 1 - shrink
        elif self.C is not None:
            self.W *= np.float32(C / self.C)
        self.C = C
