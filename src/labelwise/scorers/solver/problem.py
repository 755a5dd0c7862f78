"""Choose between dual ascent and the quasi-Newton method, and follow a path of C with warm starts."""

import copy
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from labelwise.outputs.labels import Labels
from labelwise.runtime.arrays import Array, Matrix, canonical, dense, filled_share
from labelwise.runtime.parts import Whole
from labelwise.scorers.solver.curvature import Curvature
from labelwise.scorers.solver.dual import DualAscent, SparseRows
from labelwise.scorers.solver.lanes import LANES
from labelwise.scorers.solver.quasi_newton import Ending, LogLoss, minimise
from labelwise.scorers.solver.solution import Solution

_DUAL_STIFFNESS = 2000
"""Dual ascent needs more passes as C times the squared row length grows. Past this it is not tried."""
_DUAL_PASSES = 150
"""After this many passes the quasi-Newton method takes over from where dual ascent got to."""
_SINGLE_PASSES = 40
"""The most passes that the quasi-Newton method makes in single precision."""
_LEAST_SINGLE_TOL = 1e-6
"""Single precision, in which dual ascent works, cannot certify a smaller gap."""
_DENSE_SHARE = 0.3
"""Rows with a greater share of non-zeros are held dense."""


class _QuasiNewtonRows(NamedTuple):
    """The rows whose weight is not 0."""

    numbers: Array | slice
    X: Matrix
    """In single precision if that is safe."""
    curvature: Curvature


class Problem:
    """Rows and their weights, prepared once for every block of labels. A row of weight 0 is left out."""

    def __init__(self, X: Matrix, weights: Array, *, tol: float, max_iter: int, seed: int) -> None:
        is_dense = filled_share(X) > _DENSE_SHARE
        self.X = dense(X) if is_dense else canonical(X)
        self.sparse_rows = None if is_dense else SparseRows.of(self.X)
        self.weights = weights
        self.tol = tol
        self.max_iter = max_iter
        self.seed = seed

    def reweighted(self, weights: Array) -> "Problem":
        """The same rows with other weights, such as a fold's, at no cost in memory."""
        other = copy.copy(self)
        other.weights = weights
        vars(other).pop("_quasi_newton_rows", None)  # It was cached for the old weights.
        return other

    def path(self, labels: Labels, Cs: Sequence[float]) -> Iterator[Solution]:
        """Solve one block of labels for each C in turn, each from the last one's answer."""
        ascent = None
        W = None
        for C in Cs:
            if self.sparse_rows is not None and self._suits_dual_ascent(self.sparse_rows, C):
                ascent = ascent or DualAscent(self.sparse_rows, labels, self.weights, self.seed)
                solution = ascent.solve(C, self.tol, min(self.max_iter, _DUAL_PASSES))
            else:
                solution = Solution(self._base_rate_weights(labels) if W is None else W, n_iter=0, converged=False)
            if not solution.converged and solution.n_iter < self.max_iter:
                solution = self._continued_by_quasi_newton(labels, solution, C)
            W = solution.weights
            yield solution

    def _continued_by_quasi_newton(self, labels: Labels, start: Solution, C: float) -> Solution:
        """Single precision is three times as fast, and enough for well-scaled rows. Double finishes the others."""
        rows = self._quasi_newton_rows
        signs = label_signs(labels)[rows.numbers]
        weights = self.weights[rows.numbers]
        descend = partial(minimise, curvature=rows.curvature, C=C, tol=self.tol)
        W = start.weights
        passes = start.n_iter
        if rows.X.dtype == np.float32:
            allowed = min(self.max_iter - passes, _SINGLE_PASSES)
            rough = descend(LogLoss(rows.X, signs, weights), start=W, max_iter=allowed, noise=1e-10)
            W = rough.weights
            passes += rough.n_evaluations
            if rough.ending is Ending.CONVERGED or passes == self.max_iter:
                return Solution(W, passes, converged=rough.ending is Ending.CONVERGED)
        X = self.X[rows.numbers].astype(float, copy=False)
        exact = descend(LogLoss(X, signs, weights), start=W, max_iter=self.max_iter - passes, noise=1e-15)
        return Solution(exact.weights, passes + exact.n_evaluations, converged=exact.ending is not Ending.MAX_ITER)

    def _suits_dual_ascent(self, rows: SparseRows, C: float) -> bool:
        stiffness = C * float(np.mean(rows.lengths * self.weights, dtype=float))
        return self.tol >= _LEAST_SINGLE_TOL and stiffness <= _DUAL_STIFFNESS

    def _base_rate_weights(self, labels: Labels) -> Array:
        """Weights of 0, with each label's log odds as its intercept."""
        positives = self.weights @ labels.positive
        negatives = np.maximum(self.weights.sum() - self.weights @ labels.unknown - positives, 0)
        W = np.zeros((self.X.shape[1] + 1, labels.n_labels))
        W[-1] = np.log((positives + 1) / (negatives + 1))
        return W

    @cached_property
    def _quasi_newton_rows(self) -> _QuasiNewtonRows:
        numbers = slice(None) if self.weights.all() else np.flatnonzero(self.weights)
        X = self.X if self.weights.all() else self.X[numbers]  # Even a whole slice of sparse rows is a copy.
        single_is_safe = self.tol >= _LEAST_SINGLE_TOL and max(X.max(), -X.min()) < 100
        curvature = Curvature.of(Whole((X, self.weights[numbers])))
        return _QuasiNewtonRows(numbers, X.astype(np.float32 if single_is_safe else float, copy=False), curvature)


def label_signs(labels: Labels) -> Array:
    """Rows x labels: -1 for a positive, 1 for a negative, 0 if unknown."""
    signs = np.ones((len(labels), labels.n_labels), np.int8)
    signs[labels.positive.nonzero()] = -1
    signs[labels.unknown.nonzero()] = 0
    return signs


def label_blocks(labels: Labels) -> list[Labels]:
    """Blocks of a fixed width, so that no result depends on the number of threads."""
    positive = labels.positive.tocsc()
    unknown = labels.unknown.tocsc()
    spans = [slice(start, start + LANES) for start in range(0, labels.n_labels, LANES)]
    return [Labels(positive[:, span], unknown[:, span], labels.names[span]) for span in spans]


def solve_block(problem: Problem, labels: Labels, Cs: Sequence[float]) -> list[Solution]:
    """`Problem.path` as a task, whose result can come back from a worker."""
    return list(problem.path(labels, Cs))
