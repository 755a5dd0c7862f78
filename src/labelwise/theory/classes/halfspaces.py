"""Halfspaces: a linear program says whether a labeling is realisable, and an integer program finds the ERM."""

from dataclasses import dataclass
from math import comb

import numpy as np
from scipy import optimize, sparse

from labelwise.errors import warn
from labelwise.runtime.arrays import Array
from labelwise.theory.classes.boxes import BinaryClass

_MARGIN = 1e-4
"""The integer program sees only halfspaces that keep this far from the points, in units of the points' range."""


@dataclass(frozen=True)
class Halfspace:
    weights: Array
    intercept: float

    def __call__(self, X: Array) -> Array:
        return np.asarray(X @ self.weights + self.intercept > 0, np.int64)


@dataclass(frozen=True)
class Halfspaces(BinaryClass):
    """1 where w . x + b > 0. ERM on noisy labels is NP-hard: after `max_nodes` it warns, and gives the best found."""

    max_nodes: int = 20_000

    def n_labelings(self, distinct: Array) -> int | None:
        """Cover's count, exact for points in general position. Points that share a coordinate seldom are."""
        n = len(distinct)
        if n == 0 or any(len(np.unique(column)) < n for column in distinct.T):
            return None
        return 2 * sum(comb(n - 1, k) for k in range(np.linalg.matrix_rank(distinct - distinct[0]) + 1))

    def _separating(self, X: Array, on: Array) -> Halfspace | None:
        if on.all() or not on.any():
            return Halfspace(np.zeros(X.shape[1]), 1.0 if on.any() else -1.0)
        rows = _scaled(X) * np.where(on, 1, -1)[:, None]
        found = optimize.linprog(np.zeros(rows.shape[1]), -rows, -np.ones(len(X)), bounds=(None, None))
        return _unscaled(X, found.x) if found.success else None

    def _most_gain(self, X: Array, gains: Array) -> Halfspace:
        rows = _scaled(X) * np.sign(gains + 1e-300)[:, None]
        n, width = rows.shape
        # With weights within [-1, 1], giving a point up frees it by as much as any halfspace could need.
        freed = sparse.diags_array(np.abs(rows).sum(1) + _MARGIN)
        found = optimize.milp(
            np.append(np.zeros(width), np.abs(gains)),
            integrality=np.append(np.zeros(width), np.ones(n)),
            bounds=optimize.Bounds(np.append(-np.ones(width), np.zeros(n)), 1),
            constraints=optimize.LinearConstraint(sparse.hstack([rows, freed]), lb=_MARGIN),
            options={"node_limit": self.max_nodes, "mip_rel_gap": 0},
        )
        if not found.success:
            warn(
                f"ERM over halfspaces stopped after {self.max_nodes:,} nodes, and may not be the best. Raise max_nodes."
            )
        if found.x is None:
            return Halfspace(np.zeros(X.shape[1]), float(gains.sum()))
        kept = found.x[width:] < 0.5
        return self._separating(X[kept], gains[kept] >= 0) or _unscaled(X, found.x[:width])


def _frame(X: Array) -> tuple[Array, Array]:
    return X.mean(0), np.where(np.ptp(X, axis=0) > 0, np.ptp(X, axis=0), 1)


def _scaled(X: Array) -> Array:
    centre, size = _frame(X)
    return np.column_stack([(X - centre) / size, np.ones(len(X))])


def _unscaled(X: Array, solution: Array) -> Halfspace:
    centre, size = _frame(X)
    return Halfspace(solution[:-1] / size, float(solution[-1] - solution[:-1] / size @ centre))
