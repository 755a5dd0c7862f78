"""Limited-memory BFGS for many labels in step: the method for dense or badly scaled rows.

Each label has its own history, step length and stopping time. They share the matrix products, which BLAS does far
faster for a block of labels than one at a time.
"""

from collections import deque
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple, Protocol

import numpy as np
from scipy import sparse

from labelwise.runtime.arrays import Array, Matrix, row_chunks
from labelwise.scorers.solver.curvature import Curvature

_HISTORY = 10
_MOST_LOG_ODDS = 40
"""Beyond this the log loss is a straight line, and is computed as one so that nothing overflows."""


class Evaluation(NamedTuple):
    """An objective at some weights. The last axis of each field is the outputs."""

    value: Array
    gradient: Array
    mean_curvature: Array
    """The second derivative of a row's loss in its score, averaged over the rows."""


class Objective(Protocol):
    def __call__(self, W: Array, outputs: Array, /) -> Evaluation:
        """The loss summed over the rows, with no penalty. `W` has one column for each of the numbered `outputs`."""


@dataclass(frozen=True)
class LogLoss:
    """The objective of logistic regression."""

    X: Matrix
    signs: Array
    """Rows x labels: -1 for a positive, 1 for a negative, 0 if unknown."""
    weights: Array
    """Each row's weight."""

    def __call__(self, W: Array, labels: Array) -> Evaluation:
        loss = np.zeros(len(labels))
        curvature = np.zeros(len(labels))
        gradient = np.zeros(W.shape)
        # Chunks that fit in the cache; slicing sparse rows copies them, so those go whole.
        chunks = [slice(None)] if sparse.issparse(self.X) else row_chunks(len(self.signs), len(labels), 16_384)
        all_signs = self.signs if len(labels) == self.signs.shape[1] else self.signs.take(labels, axis=1)
        W = W.astype(self.X.dtype)
        for rows in chunks:
            X = self.X if sparse.issparse(self.X) else self.X[rows]
            signs = all_signs[rows].astype(W.dtype)
            weights = self.weights[rows].astype(W.dtype)
            log_odds_wrong = (X @ W[:-1] + W[-1]) * signs
            odds_wrong = np.exp(np.minimum(log_odds_wrong, _MOST_LOG_ODDS)) * np.abs(signs)
            p_right = 1 / (1 + odds_wrong)
            p_wrong = odds_wrong * p_right
            loss += weights @ (np.maximum(log_odds_wrong - _MOST_LOG_ODDS, 0) - np.log(p_right))
            curvature += weights @ (p_wrong * p_right)
            residuals = p_wrong * signs * weights[:, None]
            gradient[:-1] += X.T @ residuals
            gradient[-1] += residuals.sum(0)
        return Evaluation(loss, gradient, mean_curvature=curvature / max(self.weights.sum(), 1e-300))


class Ending(Enum):
    CONVERGED = auto()
    ROUNDING = auto()
    """The gap is still open for some label, but no step could change its objective by more than rounding does."""
    MAX_ITER = auto()


class Minimum(NamedTuple):
    weights: Array
    n_evaluations: int
    ending: Ending


class _Step(NamedTuple):
    """An entry of the history. Nocedal and Wright call these s, y and rho."""

    move: Array
    gradient_change: Array
    inverse_bend: Array
    """Per label, 1 / (move . gradient_change); 0 if the step is to be ignored."""


def minimise(
    objective: Objective, curvature: Curvature, start: Array, *, C: float, tol: float, max_iter: int, noise: float
) -> Minimum:
    """For each column w of the weights, the least of `C * objective + |w|^2 / 2`, to within a relative `tol`.

    `noise` is the relative rounding error of the objective's value.
    """

    def penalised(W: Array, labels: Array) -> Evaluation:
        loss = objective(W, labels)
        return Evaluation(C * loss.value + _dot(W, W) / 2, C * loss.gradient + W, C * loss.mean_curvature)

    result = start.astype(float)
    ending = Ending.CONVERGED
    # From here on, the arrays have columns only for the labels that are still active.
    active = np.arange(start.shape[1])
    W = result.copy()
    here = penalised(W, active)
    step_length: Array = np.ones(len(active))
    history: deque[_Step] = deque(maxlen=_HISTORY)
    for n_evaluations in range(1, max_iter + 1):
        direction = -_inverse_hessian_times(here.gradient, history, curvature, here.mean_curvature)
        slope = _dot(here.gradient, direction)
        # The penalty makes the objective 1-strongly convex, so |gradient|^2 / 2 is a duality gap. With huge
        # features rounding keeps that from closing; the label is then done once no step could change its value.
        gap = _dot(here.gradient, here.gradient) / 2
        unproven = gap > tol * (here.value - gap)
        movable = np.abs(slope) > noise * here.value
        if (unproven & ~movable).any():
            ending = Ending.ROUNDING
        going = unproven & movable
        if not going.any():
            return Minimum(result, n_evaluations, ending)
        if n_evaluations == max_iter:
            break
        if not going.all():
            active, W, direction, slope, step_length = _only(going, active, W, direction, slope, step_length)
            here = Evaluation(*_only(going, *here))
            history = deque((_Step(*_only(going, *step)) for step in history), _HISTORY)

        move = direction * step_length
        there = penalised(W + move, active)
        # A refused step still shows the curvature along it, so it joins the history too.
        history.append(_step(move, there.gradient - here.gradient))
        accepted = there.value <= here.value + 1e-4 * step_length * slope + 1000 * noise * here.value
        W = np.where(accepted, W + move, W)
        here = Evaluation(*(np.where(accepted, new, old) for new, old in zip(there, here, strict=True)))
        step_length = np.where(accepted, np.minimum(4 * step_length, 1), step_length / 2)
        result[:, active] = W
    return Minimum(result, max_iter, Ending.MAX_ITER)


def _only(labels: Array, *arrays: Array) -> list[Array]:
    """Each array with only the marked labels, which are its last axis."""
    return [array[..., labels] for array in arrays]


def _step(move: Array, gradient_change: Array) -> _Step:
    bend = _dot(move, gradient_change)
    # The penalty makes the bend at least |move|^2. Where it is far less, rounding has spoilt it.
    sound = bend > _dot(move, move) / 2 + 1e-200
    return _Step(move, gradient_change, inverse_bend=1 / np.where(sound, bend, np.inf))


def _inverse_hessian_times(gradient: Array, history: deque[_Step], curvature: Curvature, strength: Array) -> Array:
    """The two-loop recursion of L-BFGS, for every label at once. `curvature` at `strength` is its first guess."""
    remainder = gradient.copy()
    shares = []
    for step in reversed(history):
        share = step.inverse_bend * _dot(step.move, remainder)
        remainder -= step.gradient_change * share
        shares.append(share)
    product = curvature.solve(remainder, strength)
    if history:  # The guess is scaled to agree with the last step.
        last = history[-1]
        scale = last.inverse_bend * _dot(last.gradient_change, curvature.solve(last.gradient_change, strength))
        product /= np.where(last.inverse_bend > 0, np.maximum(scale, 1e-3), 1)
    for step, share in zip(history, reversed(shares), strict=True):
        product += step.move * (share - step.inverse_bend * _dot(step.gradient_change, product))
    return product


def _dot(a: Array, b: Array) -> Array:
    """The dot product of each column of `a` with the same column of `b`."""
    return np.asarray(np.einsum("ij,ij->j", a, b))
