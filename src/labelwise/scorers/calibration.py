"""One logistic model, shared by all labels, that turns scores into probabilities."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from labelwise.errors import require
from labelwise.runtime.arrays import Array
from labelwise.runtime.seeds import coins
from labelwise.runtime.stored import stored
from labelwise.scorers.training import FEW_ROWS

_CELLS = 100_000
_PULL = 2.0
"""How strongly the coefficients are drawn to those that leave the scores as they are."""
_UNCHANGED = np.array([1.0, 0, 0, 0, 0, 0])
_EDGE = 1e-7


@stored("scorer.calibration")
@dataclass(frozen=True)
class Calibration:
    coefficients: Array
    base_logits: Array
    """Each label's log odds in the training rows."""

    def __post_init__(self) -> None:
        require(self.coefficients.shape == _UNCHANGED.shape and self.base_logits.ndim == 1, "six coefficients")

    @classmethod
    def fit(cls, scores: Array, truth: Array, base_rates: Array, seed: int) -> "Calibration":
        """`scores` must be out of fold. `truth` has NaN where a label is not known."""
        base_logits = special.logit(base_rates).astype(np.float32)
        if len(scores) < FEW_ROWS:
            return cls(_UNCHANGED, base_logits)
        scores = scores.clip(0, 1)
        cells, weights = _informative_cells(scores, truth, seed)
        rows, labels = np.divmod(cells, scores.shape[1])
        top, total = _context(scores)
        cues = _cues(scores[rows, labels], top[rows], total[rows], base_logits[labels])
        design = np.column_stack([*cues, np.ones(len(cells))])
        return cls(_newton(design, truth[rows, labels], weights), base_logits)

    def __call__(self, scores: Array) -> Array:
        scores, coefficients = scores.clip(0, 1).astype(np.float32), self.coefficients.astype(np.float32)
        top, total = _context(scores)
        logits = np.full(scores.shape, coefficients[-1])
        for coefficient, cue in zip(
            coefficients, _cues(scores, top[:, None], total[:, None], self.base_logits), strict=False
        ):
            logits += coefficient * cue
        return np.asarray((1 / (1 + np.exp(-logits.clip(-30, 30)))).clip(_EDGE, 1 - _EDGE))


def _context(scores: Array) -> tuple[Array, Array]:
    """A row's top score and total let labels compete: with one label a row, a lone 0.4 is nearly certain."""
    return scores.max(1), np.log(scores.sum(1) + 0.1)


def _cues(scores: Array, top: Array, total: Array, base_logits: Array) -> tuple[Array, ...]:
    return np.log((scores + 0.001) / (1.001 - scores)), scores, top, total, base_logits


def _informative_cells(scores: Array, truth: Array, seed: int) -> tuple[Array, Array]:
    """A sample of cells with weights that undo its bias. Most cells are sure negatives, and few of those are needed."""
    interest = np.where(np.isnan(truth), 0, np.maximum(truth, scores) + 0.02).ravel()
    chance = np.minimum(interest * (_CELLS / max(interest.sum(), 1)), 1) if interest.size > _CELLS else interest > 0
    cells = np.flatnonzero(coins(seed, "calibration").random(len(chance), np.float32) < chance)
    return cells, 1 / chance[cells]


def _newton(design: Array, truth: Array, weights: Array) -> Array:
    """Logistic regression that shrinks toward `_UNCHANGED`, which the solver, shrinking toward zero, cannot do."""

    def objective(coefficients: Array) -> float:
        loss = weights @ np.logaddexp(0, (1 - 2 * truth) * (design @ coefficients))
        return float(loss + _PULL / 2 * np.sum((coefficients - _UNCHANGED) ** 2))

    coefficients, value = _UNCHANGED, objective(_UNCHANGED)
    for _ in range(30):
        p = special.expit(design @ coefficients)
        gradient = (weights * (p - truth)) @ design + _PULL * (coefficients - _UNCHANGED)
        hessian = design.T @ (design * (weights * p * (1 - p))[:, None]) + _PULL * np.eye(len(gradient))
        step = np.linalg.solve(hessian, gradient)
        if gradient @ step < 1e-6 * value + 1e-9:
            break
        while (lower := objective(coefficients - step)) > value:
            step /= 2
        coefficients, value = coefficients - step, lower
    return coefficients
