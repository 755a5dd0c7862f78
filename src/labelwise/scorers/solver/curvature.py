"""A cheap guess at the Hessian of a linear model, from which every quasi-Newton step starts."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from labelwise.runtime.arrays import Array, Matrix, row_chunks, with_values
from labelwise.runtime.parts import Pieces

_FULL_WIDTH = 1200
"""Up to this many features the whole second-moment matrix is used; beyond it, its diagonal."""


@dataclass(frozen=True)
class Curvature:
    """The Hessian as it would be if the loss had one second derivative on all rows.

    It takes out the features' means, scales and, when they are few, correlations. `basis` turns the penalty and the
    rows' second moments into the diagonal matrices `penalty` and `spread`; None stands for the features' own axes.
    """

    means: Array
    basis: Array | None
    penalty: Array
    spread: Array

    @classmethod
    def of(cls, pieces: Pieces[tuple[Matrix, Array]]) -> "Curvature":
        """Each piece is some rows and their weights."""
        summaries = pieces.each(_summary)
        total_weight = max(sum(summary.weight for summary in summaries), 1e-300)
        means: Array = np.sum([summary.column_sums for summary in summaries], axis=0) / total_weight
        n_features = len(means)
        if any(summary.is_sparse for summary in summaries) or n_features > _FULL_WIDTH:
            spreads = np.maximum(sum(pieces.each(_column_squares)) - total_weight * means**2, 0)
            penalties = np.append(np.ones(n_features), 1 + means @ means)
            return cls(means, basis=None, penalty=penalties, spread=np.append(spreads, total_weight))

        moments = np.zeros((n_features + 1, n_features + 1))
        moments[:-1, :-1] = np.sum(pieces.each(partial(_centred_moments, means)), axis=0)
        moments[-1, -1] = total_weight
        # In centred coordinates the true intercept is b - means . w, and it is that which is penalised.
        intercept = np.append(-means, 1)
        penalty = np.diag(np.append(np.ones(n_features), 0)) + np.outer(intercept, intercept)
        whitening = _whitening(moments + penalty)
        # The two whitened matrices add up to the identity, so the same axes make both diagonal.
        penalty_shares, axes = np.linalg.eigh(whitening.T @ penalty @ whitening)
        penalty_shares = penalty_shares.clip(1e-15, 1)
        return cls(means, basis=whitening @ axes, penalty=penalty_shares, spread=1 - penalty_shares)

    def solve(self, gradient: Array, strength: Array) -> Array:
        """(penalty + strength * moments)^-1 gradient, with one strength per label."""
        centred = gradient - np.outer(np.append(self.means, 0), gradient[-1])
        diagonal = self.penalty[:, None] + np.outer(self.spread, strength)
        step: Array = centred / diagonal if self.basis is None else self.basis @ (self.basis.T @ centred / diagonal)
        step[-1] -= self.means @ step[:-1]
        return step


class _Summary(NamedTuple):
    weight: float
    column_sums: Array
    is_sparse: bool


def _summary(piece: tuple[Matrix, Array]) -> _Summary:
    X, weights = piece
    return _Summary(weight=weights.sum(), column_sums=weights @ X, is_sparse=sparse.issparse(X))


def _column_squares(piece: tuple[Matrix, Array]) -> Array:
    """Each column's weighted sum of squares."""
    X, weights = piece
    X = X.astype(float, copy=False)
    return np.asarray(weights @ (with_values(X, X.data**2) if sparse.issparse(X) else X**2))


def _centred_moments(means: Array, piece: tuple[Matrix, Array]) -> Array:
    """Features x features: the weighted sum of each centred row's outer product with itself."""
    X, weights = piece
    moments = np.zeros((len(means), len(means)))
    for rows in row_chunks(len(X), len(means), 500_000):
        centred = (X[rows] - means) * np.sqrt(weights[rows])[:, None]
        moments += centred.T @ centred
    return moments


def _whitening(matrix: Array) -> Array:
    """A matrix B for which B' matrix B is the identity. It scales first, as features differ widely in size."""
    scales = 1 / np.sqrt(np.diag(matrix))
    eigenvalues, axes = np.linalg.eigh(matrix * np.outer(scales, scales))
    return np.asarray(scales[:, None] * axes / np.sqrt(np.maximum(eigenvalues, 1e-14)))
