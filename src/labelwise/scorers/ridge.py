"""Linear scorers for real targets: plain ridge, and one that heavy tails do not pull about."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from labelwise.errors import require
from labelwise.features.encoder import Features
from labelwise.outputs.scores import Scores
from labelwise.runtime import progress
from labelwise.runtime.arrays import Array, Matrix
from labelwise.runtime.parallel import run_tasks
from labelwise.runtime.parts import Whole
from labelwise.runtime.stored import stored
from labelwise.scorers.base import FEW_ROWS, Training, Trial, walk
from labelwise.scorers.solver.quasi_newton import Curvature, minimise

_CS = tuple(10 ** (half / 2) for half in range(-6, 15))
_TOL, _PASSES = 1e-4, 60
_TAIL = 2.0
"""The robust fit is tried if errors have this many times the ratio of mean square to squared mean of a constant."""


@stored("scorer.ridge")
@dataclass(frozen=True)
class RidgeScorer:
    weights: Array
    """(features + 1) x targets; the last row holds the intercepts."""

    def __post_init__(self) -> None:
        require(self.weights.ndim == 2 and np.isfinite(self.weights).all(), "a finite matrix of weights")

    def scores(self, features: Features) -> Scores:
        return Scores(features.matrix @ self.weights[:-1] + self.weights[-1])


@dataclass(frozen=True)
class SmoothError:
    """Half the squared error, bending to a straight line past each target's knee (the pseudo-Huber loss)."""

    X: Matrix
    Y: Array
    """NaN leaves a row out for that target."""
    knees: Array

    def __call__(self, W: Array, targets: Array) -> tuple[Array, Array, Array]:
        errors = self.X @ W[:-1] + W[-1] - self.Y[:, targets]
        known = ~np.isnan(errors)
        errors[~known] = 0
        root = np.sqrt(1 + (errors / self.knees[targets]) ** 2)
        pull = errors / root
        return (errors**2 / (1 + root)).sum(0), np.vstack([self.X.T @ pull, pull.sum(0)]), (known / root**3).mean(0)


def ridge_trials(training: Training) -> list[Trial]:
    X, Y = training.features.matrix.astype(float), training.outputs.values()
    everything = Curvature.of(Whole((X, np.ones(len(Y)))))
    plain = _path(training, X, Y, everything, np.full(training.n_outputs, np.inf), "ridge")
    errors = np.abs(np.nan_to_num(plain.scores.values - training.truth))
    if len(training) < FEW_ROWS or not ((errors**2).mean(0) > _TAIL * errors.mean(0) ** 2).any():
        return [plain]
    knees = np.array([np.median(column[column > 0]) if column.any() else 1.0 for column in errors.T])
    return [plain, _path(training, X, Y, everything, knees, "robust ridge")]


def _path(training: Training, X: Matrix, Y: Array, curvature: Curvature, knees: Array, name: str) -> Trial:
    start = np.zeros((X.shape[1] + 1, Y.shape[1]))
    latest = dict.fromkeys(training.held_out, start)
    scores: dict[float, Array] = {}

    def error_at(C: float) -> float:
        progress.step(f"Trying {name} regression, C = {C:.3g}")
        hidden = (np.where((training.folds == fold)[:, None], np.nan, Y) for fold in latest)
        tasks = (
            (SmoothError(X, part, knees), curvature, W, C) for part, W in zip(hidden, latest.values(), strict=True)
        )
        latest.update(list(zip(latest, run_tasks(_solve, tasks, training.n_jobs), strict=True)))
        scores[C] = np.empty(training.truth.shape)
        for fold, at in training.held_out.items():
            scores[C][at] = X[training.judged[at]] @ latest[fold][:-1] + latest[fold][-1]
        errors = np.nan_to_num(scores[C] - training.truth)
        return float((errors**2 / (1 + np.sqrt(1 + (errors / knees) ** 2))).mean())

    def errors_at(Cs: Sequence[float]) -> list[float]:
        return [error_at(C) for C in Cs]

    best = walk(_CS, _CS[5:9] if len(training) >= FEW_ROWS else _CS[10:11], errors_at)[0]
    return Trial(
        f"{name} (C={best:.3g})",
        Scores(scores[best]),
        lambda: RidgeScorer(_solve(SmoothError(X, Y, knees), curvature, start, best)),
    )


def _solve(objective: SmoothError, curvature: Curvature, start: Array, C: float) -> Array:
    return minimise(objective, curvature, start, C, _TOL, _PASSES, 1e-13)[0]
