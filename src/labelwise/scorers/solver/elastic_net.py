"""Logistic regression for one label under an elastic-net penalty, which sets most weights to exactly 0.

The objective is the sum of the rows' log losses, each times its row's weight, + penalty * (|w|_1 + RIDGE_SHARE / 2 *
|w|^2). The intercept is the last entry of w, and is not penalised.
"""

from typing import NamedTuple

import numpy as np

from labelwise.runtime.arrays import Array, Matrix
from labelwise.runtime.compiling import kernel

RIDGE_SHARE = 0.05
_NEWTON_STEPS = 20
_SWEEPS = 4


class Columns(NamedTuple):
    """A CSC matrix, in the types that the kernels are compiled for."""

    starts: Array
    rows: Array
    values: Array

    @staticmethod
    def of(X: Matrix) -> "Columns":
        return Columns(X.indptr.astype(np.int64), X.indices.astype(np.uint32), X.data.astype(np.float32))


class _RowState(NamedTuple):
    """One number per row, in arrays that the kernels update in place."""

    logits: Array
    moves: Array
    """How the step that is being tried changes the logits."""
    curvatures: Array
    """p (1 - p), the log loss's second derivative, times the row's weight; 0 where the label is not known."""
    residuals: Array
    """y - p, times the row's weight; 0 where the label is not known."""


@kernel
def elastic_net_path(X: Columns, columns: Array, y: Array, row_weights: Array, penalties: Array, tol: float) -> Array:
    """Penalties x (columns + 1): the weights on the given columns of X, and the intercept. NaN in `y` is left out.

    Each penalty starts from the one before. Each proximal Newton step is halved until it gains.
    """
    n_rows = len(y)
    n_weights = len(columns) + 1
    path = np.zeros((len(penalties), n_weights))
    weights = np.zeros(n_weights)
    proposed = np.zeros(n_weights)
    state = _RowState(np.zeros(n_rows), np.zeros(n_rows), np.zeros(n_rows), np.zeros(n_rows))
    weights[-1] = _base_log_odds(y, row_weights)
    state.logits[:] = weights[-1]
    loss = _evaluate_step(state, 0.0, y, row_weights)
    for at in range(len(penalties)):
        penalty = penalties[at]
        for _ in range(_NEWTON_STEPS):
            objective = loss + penalty * _penalised_size(weights)
            for j in range(n_weights):
                proposed[j] = weights[j]
            _propose_step(X, columns, penalty, proposed, state)
            length = 1.0
            loss = _evaluate_step(state, length, y, row_weights)
            while loss + penalty * _penalised_size(proposed) > objective and length > 1e-3:
                length /= 2
                for j in range(n_weights):
                    proposed[j] = (proposed[j] + weights[j]) / 2
                loss = _evaluate_step(state, length, y, row_weights)
            for row in range(n_rows):
                state.logits[row] += length * state.moves[row]
            weights, proposed = proposed, weights
            gain = objective - loss - penalty * _penalised_size(weights)
            if gain <= tol * (objective + 1):
                break
        for j in range(n_weights):
            path[at, j] = weights[j]
    return path


@kernel
def _base_log_odds(y: Array, row_weights: Array) -> float:
    """The log odds of the label, with half a row added to each side."""
    positives = negatives = 0.5
    for row in range(len(y)):
        if y[row] == 1:
            positives += row_weights[row]
        elif y[row] == 0:
            negatives += row_weights[row]
    return float(np.log(positives / negatives))


@kernel
def _propose_step(X: Columns, columns: Array, penalty: float, weights: Array, state: _RowState) -> None:
    """Move `weights` toward the least of the objective's quadratic model, by a few sweeps of coordinate descent.

    It sets `state.moves`, and leaves in `state.residuals` what the model expects of them after the step.
    """
    starts, rows, values = X
    _, moves, curvatures, residuals = state
    column_curvatures = np.zeros(len(columns))
    intercept_curvature = np.sum(curvatures) + 1e-9
    moves[:] = 0
    for sweep in range(_SWEEPS):
        for j in range(len(columns)):
            if sweep > 0 and weights[j] == 0:
                continue
            first = starts[columns[j]]
            last = starts[columns[j] + 1]
            pull = 0.0
            for entry in range(first, last):
                pull += values[entry] * residuals[rows[entry]]
            if weights[j] == 0 and abs(pull) <= penalty:
                continue
            if sweep == 0:
                for entry in range(first, last):
                    column_curvatures[j] += values[entry] ** 2 * curvatures[rows[entry]]
            pull_from_zero = pull + column_curvatures[j] * weights[j]
            soft_thresholded = np.sign(pull_from_zero) * max(abs(pull_from_zero) - penalty, 0)
            change = soft_thresholded / (column_curvatures[j] + RIDGE_SHARE * penalty) - weights[j]
            weights[j] += change
            for entry in range(first, last):
                moves[rows[entry]] += change * values[entry]
                residuals[rows[entry]] -= change * values[entry] * curvatures[rows[entry]]
        change = min(max(np.sum(residuals) / intercept_curvature, -2.0), 2.0)
        weights[-1] += change
        for row in range(len(moves)):
            moves[row] += change
            residuals[row] -= change * curvatures[row]


@kernel
def _penalised_size(weights: Array) -> float:
    """|w|_1 + RIDGE_SHARE / 2 * |w|^2, without the intercept."""
    total = 0.0
    for j in range(len(weights) - 1):
        total += abs(weights[j]) + RIDGE_SHARE / 2 * weights[j] ** 2
    return total


@kernel
def _evaluate_step(state: _RowState, length: float, y: Array, row_weights: Array) -> float:
    """Set the curvatures and residuals to those at `logits + length * moves`, and return the log loss there."""
    logits, moves, curvatures, residuals = state
    loss = 0.0
    likelihood = 1.0
    for row in range(len(y)):
        if np.isnan(y[row]):
            continue
        logit = min(max(logits[row] + length * moves[row], -25.0), 25.0)
        p = 1 / (1 + np.exp(-logit))
        weight = row_weights[row]
        curvatures[row] = weight * p * (1 - p)
        residuals[row] = weight * (y[row] - p)
        chance_of_truth = 1 - abs(y[row] - p)
        if weight == 1:
            likelihood *= chance_of_truth
        else:
            loss -= weight * np.log(chance_of_truth)
        if likelihood < 1e-200:  # One logarithm serves many rows.
            loss -= np.log(likelihood)
            likelihood = 1.0
    return float(loss - np.log(likelihood))
