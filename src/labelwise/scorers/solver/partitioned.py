"""The quasi-Newton method on rows that no one machine holds. Its objective is a sum, so each part adds its share."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from labelwise.outputs.labels import Labels
from labelwise.runtime import progress
from labelwise.runtime.arrays import Array, Matrix
from labelwise.runtime.parts import Parts
from labelwise.scorers.solver.problem import Solution, label_signs
from labelwise.scorers.solver.quasi_newton import Curvature, LogLoss, minimise

_WEIGHTS_AT_ONCE = 4_000_000
"""The method keeps some twenty copies of the weights, so with many features the labels take turns."""
Part = tuple[Matrix, Labels, Array]
"""Rows, their labels and their weights."""


class PartitionedProblem:
    def __init__(self, parts: Parts[Part], n_labels: int, *, tol: float, max_iter: int) -> None:
        self.parts = parts.map(_plain).kept()
        self.curvature = Curvature.of(self.parts.map(lambda part: (part[0], part[3])))
        self.W = np.zeros((len(self.curvature.means) + 1, n_labels))
        self.tol, self.max_iter, self.passes = tol, max_iter, 0

    def solve(self, C: float) -> Solution:
        """It starts from the last answer."""
        width, endings, most = max(1, _WEIGHTS_AT_ONCE // len(self.W)), list[str](), 0
        for start in range(0, self.W.shape[1], width):
            objective, block = partial(self._objective, C, start), slice(start, start + width)
            self.W[:, block], n, ending = minimise(
                objective, self.curvature, self.W[:, block], C, self.tol, self.max_iter, 1e-15
            )
            endings, most = [*endings, ending], max(most, n)
        return Solution(self.W.copy(), most, "max_iter" not in endings)

    def path(self, Cs: Sequence[float]) -> Iterator[Solution]:
        return map(self.solve, Cs)

    def _objective(self, C: float, start: int, W: Array, labels: Array) -> tuple[Array, Array, Array]:
        self.passes += 1
        progress.step(f"Pass {self.passes} over {len(self.parts)} partitions, C = {C:g}")
        loss, gradient, slope, weight = self.parts.total(partial(_share, W, labels + start))
        return loss, gradient, slope / max(weight, 1e-300)


def _plain(part: Part) -> tuple[Any, ...]:
    """Dask must see arrays to know when to spill them. One memory layout keeps the sums the same wherever they run."""
    X, labels, weights = part
    return X if sparse.issparse(X) else np.ascontiguousarray(X), labels.positive, labels.unknown, weights


def _share(W: Array, labels: Array, part: tuple[Any, ...]) -> tuple[Any, ...]:
    X, positive, unknown, weights = part
    signs = label_signs(Labels(positive[:, labels], unknown[:, labels], ("",) * len(labels)))
    loss, gradient, slope = LogLoss(X.astype(float, copy=False), signs, weights)(W.copy(), np.arange(len(labels)))
    return loss, gradient, slope * weights.sum(), weights.sum()
