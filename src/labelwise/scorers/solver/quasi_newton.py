"""Limited-memory BFGS for many labels in step: the method for dense or badly scaled rows.

Each label has its own history, step length and stopping time. They share the matrix products, which BLAS does far
faster for a block of labels than one at a time.
"""

from collections import deque
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np
from scipy import sparse

from labelwise.runtime.arrays import Array, Matrix, row_chunks, with_values
from labelwise.runtime.parts import Pieces

_HISTORY = 10
_FULL_WIDTH = 1200
"""Up to this many features the whole second-moment matrix is used; beyond it, its diagonal."""


class Objective(Protocol):
    def __call__(self, W: Array, outputs: Array, /) -> tuple[Array, Array, Array]:
        """For the given outputs at weights W: the summed loss, its gradient and its mean second derivative."""


@dataclass(frozen=True)
class LogLoss:
    """The data's part of the objective. `signs` is rows x labels: -1 for a positive, 1 for a negative, 0 if unknown."""

    X: Matrix
    signs: Array
    weights: Array

    def __call__(self, W: Array, labels: Array) -> tuple[Array, Array, Array]:
        loss, slope, gradient = np.zeros(len(labels)), np.zeros(len(labels)), np.zeros(W.shape)
        # Chunks that fit in the cache; slicing sparse rows copies them, so those go whole.
        chunks = [slice(None)] if sparse.issparse(self.X) else row_chunks(len(self.signs), len(labels), 16_384)
        signs = self.signs if len(labels) == self.signs.shape[1] else self.signs.take(labels, axis=1)
        W = W.astype(self.X.dtype)
        for rows in chunks:
            X = self.X if sparse.issparse(self.X) else self.X[rows]
            sign, weights = signs[rows].astype(W.dtype), self.weights[rows].astype(W.dtype)
            margin = (X @ W[:-1] + W[-1]) * sign
            odds = np.exp(np.minimum(margin, 40)) * np.abs(sign)
            right = 1 / (1 + odds)
            loss += weights @ (np.maximum(margin - 40, 0) - np.log(right))
            wrong = odds * right
            slope += weights @ (wrong * right)
            residual = wrong * sign * weights[:, None]
            gradient[:-1] += X.T @ residual
            gradient[-1] += residual.sum(0)
        return loss, gradient, slope / max(self.weights.sum(), 1e-300)


@dataclass(frozen=True)
class Curvature:
    """The Hessian as it would be if the sigmoid had one slope on all rows: the first guess of every BFGS step.

    It takes out the features' means, scales and, when they are few, correlations. `basis` turns the penalty and the
    rows' second moments into the diagonal matrices `penalty` and `spread`.
    """

    means: Array
    basis: Array | None
    penalty: Array
    spread: Array

    @classmethod
    def of(cls, pieces: Pieces[tuple[Matrix, Array]]) -> "Curvature":
        """Each piece is some rows and their weights."""
        sums = pieces.each(lambda piece: (piece[1].sum(), piece[1] @ piece[0], sparse.issparse(piece[0])))
        total = max(sum(own[0] for own in sums), 1e-300)
        means: Array = np.sum([own[1] for own in sums], axis=0) / total
        if any(own[2] for own in sums) or len(means) > _FULL_WIDTH:
            spread = np.append(np.maximum(sum(pieces.each(_squares)) - total * means**2, 0), total)
            return cls(means, None, np.append(np.ones(len(means)), 1 + means @ means), spread)
        moments = np.zeros((len(means) + 1,) * 2)
        moments[:-1, :-1], moments[-1, -1] = np.sum(pieces.each(partial(_centred_moments, means)), axis=0), total
        # In centred coordinates the true intercept is b - means . w, and it is that which is penalised.
        intercept = np.append(-means, 1)
        penalty = np.diag(np.append(np.ones(len(means)), 0)) + np.outer(intercept, intercept)
        scale = 1 / np.sqrt(np.diag(moments + penalty))
        sizes, axes = np.linalg.eigh((moments + penalty) * np.outer(scale, scale))
        whiten = scale[:, None] * axes / np.sqrt(np.maximum(sizes, 1e-14))
        shares, axes = np.linalg.eigh(whiten.T @ penalty @ whiten)
        shares = shares.clip(1e-15, 1)
        return cls(means, whiten @ axes, shares, 1 - shares)

    def solve(self, gradient: Array, strength: Array) -> Array:
        """(penalty + strength * moments)^-1 gradient, with one strength per label."""
        centred = gradient - np.outer(np.append(self.means, 0), gradient[-1])
        diagonal = self.penalty[:, None] + np.outer(self.spread, strength)
        step: Array = centred / diagonal if self.basis is None else self.basis @ (self.basis.T @ centred / diagonal)
        step[-1] -= self.means @ step[:-1]
        return step


def _squares(piece: tuple[Matrix, Array]) -> Array:
    X = piece[0].astype(float, copy=False)
    return np.asarray(piece[1] @ (with_values(X, X.data**2) if sparse.issparse(X) else X**2))


def _centred_moments(means: Array, piece: tuple[Matrix, Array]) -> Array:
    (X, weights), moments = piece, np.zeros((len(means), len(means)))
    for rows in row_chunks(len(X), len(means), 500_000):
        centred = (X[rows] - means) * np.sqrt(weights[rows])[:, None]
        moments += centred.T @ centred
    return moments


def minimise(
    objective: Objective, curvature: Curvature, start: Array, C: float, tol: float, max_iter: int, noise: float
) -> tuple[Array, int, str]:
    """The weights, the evaluations made, and why it stopped: "converged", "rounding" or "max_iter".

    `noise` is the relative rounding error of the objective's value.
    """

    def evaluate(W: Array, labels: Array) -> tuple[Array, Array, Array]:
        loss, gradient, slope = objective(W, labels)
        return C * loss + _dot(W, W) / 2, C * gradient + W, C * slope

    length: Array
    result, active = start.astype(float), np.arange(start.shape[1])
    W, length, ending = result.copy(), np.ones(len(active)), "converged"
    value, gradient, strength = evaluate(W, active)
    history: deque[tuple[Array, Array, Array]] = deque(maxlen=_HISTORY)
    for evaluations in range(1, max_iter + 1):
        direction = -_inverse_hessian_times(gradient, history, curvature, strength)
        descent = _dot(gradient, direction)
        # The penalty makes the objective 1-strongly convex, so |gradient|^2 / 2 is a duality gap. With huge
        # features rounding keeps that from closing; the label is then done once no step could change its value.
        gap = _dot(gradient, gradient) / 2
        unproven, movable = gap > tol * (value - gap), np.abs(descent) > noise * value
        going, ending = unproven & movable, "rounding" if (unproven & ~movable).any() else ending
        if not going.any() or evaluations == max_iter:
            return result, evaluations, "max_iter" if going.any() else ending
        if not going.all():
            value, strength, length, descent = (a[going] for a in (value, strength, length, descent))
            active = active[going]
            W, gradient, direction = W[:, going], gradient[:, going], direction[:, going]
            history = deque(((s[:, going], y[:, going], rho[going]) for s, y, rho in history), _HISTORY)

        move = direction * length
        new_value, new_gradient, new_strength = evaluate(W + move, active)
        better = new_value <= value + 1e-4 * length * descent + 1000 * noise * value
        # A refused step still shows the curvature along it, so it joins the history too.
        change = new_gradient - gradient
        bend = _dot(move, change)  # At least |move|^2 but for rounding; a pair that rounding has spoilt is ignored.
        history.append((move, change, 1 / np.where(bend > _dot(move, move) / 2 + 1e-200, bend, np.inf)))
        W, gradient = np.where(better, W + move, W), np.where(better, new_gradient, gradient)
        value, strength = np.where(better, new_value, value), np.where(better, new_strength, strength)
        length = np.where(better, np.minimum(4 * length, 1), length / 2)
        result[:, active] = W
    return result, 0, "max_iter"


def _inverse_hessian_times(
    gradient: Array, history: deque[tuple[Array, Array, Array]], curvature: Curvature, strength: Array
) -> Array:
    """The two-loop recursion, for every label at once."""
    q, shares = gradient.copy(), []
    for s, y, rho in reversed(history):
        shares.append(rho * _dot(s, q))
        q -= y * shares[-1]
    r = curvature.solve(q, strength)
    if history:
        _, y, rho = history[-1]
        r /= np.where(rho > 0, np.maximum(rho * _dot(y, curvature.solve(y, strength)), 1e-3), 1)
    for (s, y, rho), share in zip(history, reversed(shares), strict=True):
        r += s * (share - rho * _dot(y, r))
    return r


def _dot(a: Array, b: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->j", a, b))
