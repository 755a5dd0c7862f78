"""The quasi-Newton method on rows that no one machine holds. Its objective is a sum, so each part adds its share."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np
from scipy import sparse

from labelwise.outputs.labels import Labels
from labelwise.runtime import progress
from labelwise.runtime.arrays import Array, Matrix
from labelwise.runtime.parts import Parts
from labelwise.scorers.solver.curvature import Curvature
from labelwise.scorers.solver.problem import label_signs
from labelwise.scorers.solver.quasi_newton import Ending, Evaluation, LogLoss, minimise
from labelwise.scorers.solver.solution import Solution
from labelwise.scorers.training import WeightedPart

_WEIGHTS_AT_ONCE = 4_000_000
"""The method keeps some twenty copies of the weights, so with many features the labels take turns."""
_Arrays: TypeAlias = tuple[Matrix, Matrix, Matrix, Array]
"""A partition's features, positive labels, unknown labels and row weights."""


class PartitionedProblem:
    def __init__(self, parts: Parts[WeightedPart], n_labels: int, *, tol: float, max_iter: int) -> None:
        self.parts = parts.map(_as_arrays).kept()
        self.curvature = Curvature.of(self.parts.map(_features_and_weights))
        self.W = np.zeros((len(self.curvature.means) + 1, n_labels))
        """The last answer, from which the next starts."""
        self.tol = tol
        self.max_iter = max_iter
        self.passes = 0

    def solve(self, C: float) -> Solution:
        n_weights, n_labels = self.W.shape
        block_width = max(1, _WEIGHTS_AT_ONCE // n_weights)
        n_iter = 0
        converged = True
        for first_label in range(0, n_labels, block_width):
            block = slice(first_label, first_label + block_width)
            objective = partial(self._objective, C, first_label)
            found = minimise(
                objective, self.curvature, self.W[:, block], C=C, tol=self.tol, max_iter=self.max_iter, noise=1e-15
            )
            self.W[:, block] = found.weights
            n_iter = max(n_iter, found.n_evaluations)
            converged = converged and found.ending is not Ending.MAX_ITER
        return Solution(self.W.copy(), n_iter, converged)

    def path(self, Cs: Sequence[float]) -> Iterator[Solution]:
        return map(self.solve, Cs)

    def _objective(self, C: float, first_label: int, W: Array, labels: Array) -> Evaluation:
        """The log loss over all partitions. `labels` are counted from `first_label`."""
        self.passes += 1
        progress.step(f"Pass {self.passes} over {len(self.parts)} partitions, C = {C:g}")
        loss, gradient, curvature, weight = self.parts.total(partial(_sums, W, labels + first_label))
        return Evaluation(loss, gradient, mean_curvature=curvature / max(weight, 1e-300))


def _as_arrays(part: WeightedPart) -> _Arrays:
    """Dask must see arrays to know when to spill them. One memory layout keeps the sums the same wherever they run."""
    X, labels, weights = part
    return X if sparse.issparse(X) else np.ascontiguousarray(X), labels.positive, labels.unknown, weights


def _features_and_weights(part: _Arrays) -> tuple[Matrix, Array]:
    X, _, _, weights = part
    return X, weights


def _sums(W: Array, labels: Array, part: _Arrays) -> tuple[Array, Array, Array, float]:
    """Over one partition's rows, the sums of the log loss, its gradient, its second derivative and the weights."""
    X, positive, unknown, weights = part
    signs = label_signs(Labels(positive[:, labels], unknown[:, labels], names=("",) * len(labels)))
    found = LogLoss(X.astype(float, copy=False), signs, weights)(W.copy(), np.arange(len(labels)))
    return found.value, found.gradient, found.mean_curvature * weights.sum(), weights.sum()
