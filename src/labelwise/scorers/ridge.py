"""Linear scorers for real targets: plain ridge, and one that heavy tails do not pull about."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from labelwise.errors import require
from labelwise.features.encoder import Features
from labelwise.outputs.scores import Scores
from labelwise.runtime import progress
from labelwise.runtime.arrays import Array, Matrix
from labelwise.runtime.parts import Whole
from labelwise.runtime.products import Factor
from labelwise.runtime.stored import stored
from labelwise.scorers.base import Cost, Method, Trial
from labelwise.scorers.grid import search_grid
from labelwise.scorers.held_out import Fold, Job, held_out_scores
from labelwise.scorers.solver.curvature import Curvature
from labelwise.scorers.solver.quasi_newton import Evaluation, minimise
from labelwise.scorers.training import N_FOLDS, Training

_CS = tuple(10 ** (half / 2) for half in range(-6, 15))
_FIRST_CS = tuple(C for C in _CS if 0.3 < C < 11)
_C_FOR_FEW_ROWS = (100.0,)
_TOL = 1e-4
_PASSES = 60
_HEAVY_TAIL = 2.0
"""The robust fit is tried if a target's mean squared error is over this many times its mean error size, squared."""


@stored("scorer.ridge")
@dataclass(frozen=True)
class RidgeScorer:
    weights: Array
    """(features + 1) x targets; the last row holds the intercepts."""

    def __post_init__(self) -> None:
        require(self.weights.ndim == 2 and np.isfinite(self.weights).all(), "a finite matrix of weights")

    def scores(self, features: Features) -> Scores:
        return Scores(self._slopes.applied_to(features.matrix) + self.weights[-1])

    @cached_property
    def _slopes(self) -> Factor:
        return Factor(self.weights[:-1])


@dataclass(frozen=True)
class SmoothError:
    """Half the squared error, bending to a straight line past each target's knee (the pseudo-Huber loss)."""

    X: Matrix
    Y: Array
    """NaN leaves a row out for that target."""
    knees: Array
    """For each target, the size of error at which it bends. Infinity gives the plain squared error."""
    row_weights: Array

    def __call__(self, W: Array, targets: Array) -> Evaluation:
        errors = self.X @ W[:-1] + W[-1] - self.Y[:, targets]
        known = ~np.isnan(errors)
        errors[~known] = 0
        damping = _damping(errors, self.knees[targets])
        counts = self.row_weights[:, None]
        slopes = counts * errors / damping
        return Evaluation(
            value=(counts * errors**2 / (1 + damping)).sum(0),
            gradient=np.vstack([self.X.T @ slopes, slopes.sum(0)]),
            mean_curvature=(counts * known / damping**3).sum(0) / counts.sum(),
        )


def _damping(errors: Array, knees: Array) -> Array:
    """About 1 for an error under its knee, and beyond that the error's size in knees."""
    return np.asarray(np.sqrt(1 + (errors / knees) ** 2))


class Ridge(Method):
    """The baseline for targets: plain ridge regression, and a robust one too if the errors have heavy tails."""

    name = "ridge regression"
    baseline = True
    tried_when_fast = True

    def applies(self, training: Training) -> bool:
        return not training.has_labels

    def cost(self, training: Training) -> Cost:
        return Cost()

    def trials(self, training: Training) -> list[Trial]:
        X = training.features.matrix.astype(float)
        curvature = Curvature.of(Whole((X, training.row_weights)))
        no_knees = np.full(training.n_outputs, np.inf)
        squared = SmoothError(X, training.outputs.values(), no_knees, training.row_weights)
        plain = _tuned_trial("ridge", training, squared, curvature)
        sizes = np.abs(np.nan_to_num(plain.scores.values - training.truth))
        heavy_tailed = (sizes**2).mean(0) > _HEAVY_TAIL * sizes.mean(0) ** 2
        if training.has_few_rows or not heavy_tailed.any():
            return [plain]
        knees = np.array([np.median(column[column > 0]) if column.any() else 1.0 for column in sizes.T])
        return [plain, _tuned_trial("robust ridge", training, replace(squared, knees=knees), curvature)]


def _tuned_trial(name: str, training: Training, objective: SmoothError, curvature: Curvature) -> Trial:
    """The trial for the C of least held-out error. In each fold, a C starts from the weights of the one before."""
    zeros = np.zeros((objective.X.shape[1] + 1, training.n_outputs))
    latest_weights: dict[int, Array] = {}
    scores: dict[float, Array] = {}

    def error_at(C: float) -> float:
        def jobs_for(fold: Fold) -> list[Job[RidgeScorer]]:
            start = latest_weights.get(fold.number, zeros)
            return [lambda: [_train(_on_rows(objective, fold.trains), curvature, start, C)]]

        progress.step(f"Trying {name} regression, C = {C:.3g}")
        held_out = held_out_scores(training, jobs_for, folds_at_once=N_FOLDS, keep_scorers=True)
        latest_weights.update({number: scorer.weights for number, (scorer,) in held_out.scorers.items()})
        (scores[C],) = held_out.scores
        errors = np.nan_to_num(scores[C] - training.truth)
        return float((errors**2 / (1 + _damping(errors, objective.knees))).mean())

    first = _C_FOR_FEW_ROWS if training.has_few_rows else _FIRST_CS
    best = search_grid(_CS, first, lambda Cs: [error_at(C) for C in Cs])[0]
    finish = partial(_train, objective, curvature, zeros, best)
    return Trial(name=name, settings=f"C={best:.3g}", scores=Scores(scores[best]), finish=finish)


def _on_rows(objective: SmoothError, rows: Array) -> SmoothError:
    """The objective with the targets unknown in all but the marked rows, which saves a copy of the features."""
    return replace(objective, Y=np.where(rows[:, None], objective.Y, np.nan))


def _train(objective: SmoothError, curvature: Curvature, start: Array, C: float) -> RidgeScorer:
    return RidgeScorer(minimise(objective, curvature, start, C=C, tol=_TOL, max_iter=_PASSES, noise=1e-13).weights)
