"""Choose between the two methods, and follow a path of C with warm starts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from labelwise.outputs.labels import Labels
from labelwise.runtime.arrays import Array, Matrix, canonical, dense, filled_share
from labelwise.runtime.parts import Whole
from labelwise.scorers.solver.dual import DualAscent, SparseRows
from labelwise.scorers.solver.dual_kernels import LANES
from labelwise.scorers.solver.quasi_newton import Curvature, LogLoss, minimise

_DUAL_STIFFNESS = 2000
"""Dual ascent needs more passes as C times the squared row length grows. Past this it is not tried."""
_DUAL_PASSES = 150
"""After this many passes the quasi-Newton method takes over from where dual ascent got to."""
_SINGLE_PASSES = 40
_DENSE_SHARE = 0.3


@dataclass(frozen=True)
class Solution:
    weights: Array
    """(features + 1) x labels; the last row holds the intercepts."""
    n_iter: int
    converged: bool


class Problem:
    """Rows and their weights, prepared once for every block of labels. A row of weight 0 is left out."""

    def __init__(self, X: Matrix, weights: Array, *, tol: float, max_iter: int, seed: int) -> None:
        if filled_share(X) > _DENSE_SHARE:
            self.X, self.sparse_rows = dense(X), None
        else:
            self.X = canonical(X)
            self.sparse_rows = SparseRows.of(self.X)
        self.weights, self.tol, self.max_iter, self.seed = weights, tol, max_iter, seed

    def reweighted(self, weights: Array) -> "Problem":
        """The same rows with other weights, such as a fold's, at no cost in memory."""
        other = Problem.__new__(Problem)
        other.__dict__ = {name: value for name, value in vars(self).items() if name != "_quasi_newton"}
        other.weights = weights
        return other

    def path(self, labels: Labels, Cs: Sequence[float]) -> Iterator[Solution]:
        """Solve one block of labels for each C in turn, each from the last one's answer."""
        dual, W = None, None
        for C in Cs:
            passes, converged = 0, False
            if self.sparse_rows is not None and self._suits_dual_ascent(self.sparse_rows, C):
                dual = dual or DualAscent(self.sparse_rows, labels, self.weights, self.seed)
                W, passes, converged = dual.solve(C, self.tol, min(self.max_iter, _DUAL_PASSES))
            if W is None:
                W = self._base_rates(labels)
            if not converged and passes < self.max_iter:
                W, more, converged = self._by_quasi_newton(labels, W, C, self.max_iter - passes)
                passes += more
            yield Solution(W, passes, converged)

    def _by_quasi_newton(self, labels: Labels, W: Array, C: float, budget: int) -> tuple[Array, int, bool]:
        """Single precision is three times as fast, and enough for well-scaled rows. Double finishes the others."""
        X, kept, curvature = self._quasi_newton
        signs, weights, passes, ending = label_signs(labels)[kept], self.weights[kept], 0, "max_iter"
        if X.dtype == np.float32:
            rough = LogLoss(X, signs, weights)
            W, passes, ending = minimise(rough, curvature, W, C, self.tol, min(budget, _SINGLE_PASSES), 1e-10)
        if ending == "converged" or passes == budget:
            return W, passes, ending == "converged"
        exact = LogLoss(self.X[kept].astype(float, copy=False), signs, weights)
        W, more, ending = minimise(exact, curvature, W, C, self.tol, budget - passes, 1e-15)
        return W, passes + more, ending != "max_iter"

    def _suits_dual_ascent(self, rows: SparseRows, C: float) -> bool:
        # The kernels work in float32, which cannot certify a smaller gap than this.
        stiffness = C * float(np.mean(rows.lengths * self.weights, dtype=float))
        return self.tol >= 1e-6 and stiffness <= _DUAL_STIFFNESS

    def _base_rates(self, labels: Labels) -> Array:
        W = np.zeros((self.X.shape[1] + 1, labels.n_labels))
        on, unknown = self.weights @ labels.positive, self.weights @ labels.unknown
        W[-1] = np.log((on + 1) / (np.maximum(self.weights.sum() - unknown - on, 0) + 1))
        return W

    @cached_property
    def _quasi_newton(self) -> tuple[Matrix, Array | slice, Curvature]:
        kept = slice(None) if self.weights.all() else np.flatnonzero(self.weights)
        X = self.X if isinstance(kept, slice) else self.X[kept]
        single = self.tol >= 1e-6 and max(X.max(), -X.min()) < 100
        return X.astype(np.float32 if single else float, copy=False), kept, Curvature.of(Whole((X, self.weights[kept])))


def label_signs(labels: Labels) -> Array:
    signs = np.ones((len(labels), labels.n_labels), np.int8)
    signs[labels.positive.nonzero()] = -1
    signs[labels.unknown.nonzero()] = 0
    return signs


def label_blocks(labels: Labels) -> list[Labels]:
    """Blocks of a fixed width, so that no result depends on the number of threads."""
    positive, unknown = labels.positive.tocsc(), labels.unknown.tocsc()
    spans = [slice(start, start + LANES) for start in range(0, labels.n_labels, LANES)]
    return [Labels(positive[:, span], unknown[:, span], labels.names[span]) for span in spans]


def solve_block(problem: Problem, labels: Labels, Cs: Sequence[float]) -> list[Solution]:
    return list(problem.path(labels, Cs))
