"""One logistic model, shared by all labels, that turns scores into probabilities."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from labelwise.errors import require
from labelwise.outputs.labels import Labels
from labelwise.outputs.scores import Scores
from labelwise.runtime.arrays import Array
from labelwise.runtime.seeds import coins
from labelwise.runtime.stored import stored
from labelwise.scorers.training import FEW_ROWS

_SAMPLED_CELLS = 100_000
_UNCHANGED = np.array([1.0, 0, 0, 0, 0, 0])
"""The coefficients that leave the scores as they are."""
_PULL = 2.0
"""How strongly the coefficients are drawn toward those."""
_LEAST_PROBABILITY = 1e-7


class _Cues(NamedTuple):
    """What the model reads of a cell, which is one label of one row.

    The row's top score and total let labels compete: with one label a row, a lone 0.4 is nearly certain.
    """

    log_odds: Array
    score: Array
    row_top: Array
    row_log_total: Array
    base_log_odds: Array

    @staticmethod
    def of(scores: Array, *, row_top: Array, row_total: Array, base_log_odds: Array) -> "_Cues":
        """The small constants keep the logarithms finite."""
        return _Cues(
            log_odds=np.log((scores + 0.001) / (1.001 - scores)),
            score=scores,
            row_top=row_top,
            row_log_total=np.log(row_total + 0.1),
            base_log_odds=base_log_odds,
        )


@stored("scorer.calibration")
@dataclass(frozen=True)
class Calibration:
    coefficients: Array
    """One for each of the `_Cues`, and then the intercept."""
    base_logits: Array
    """Each label's log odds in the training rows."""
    left_out: float = 0.0
    """The mean number of a row's true labels that lay beyond its shortlist."""

    def __post_init__(self) -> None:
        require(self.coefficients.shape == _UNCHANGED.shape and self.base_logits.ndim == 1, "six coefficients")
        require(0 <= self.left_out < np.inf, "a number of labels beyond the shortlist")

    @classmethod
    def fit(cls, scores: Array, truth: Array, base_rates: Array, seed: int) -> "Calibration":
        """`scores` must be out of fold. `truth` has NaN where a label is not known. Both are rows x labels."""
        base_logits = special.logit(base_rates).astype(np.float32)
        return cls(_fitted_coefficients(scores, truth, base_logits, seed), base_logits)

    @classmethod
    def fit_shortlist(cls, scores: Scores, labels: Labels, base_rates: Array, seed: int) -> "Calibration":
        """`scores` must be out of fold, and `labels` are those of the same rows."""
        base_logits = special.logit(base_rates).astype(np.float32)
        on = scores.cells_of(labels.positive)
        truth = np.where(scores.cells_of(labels.unknown), np.nan, on)
        coefficients = _fitted_coefficients(scores.values, truth, scores.by_label(base_logits), seed)
        return cls(coefficients, base_logits, left_out=float(labels.positive.nnz - on.sum()) / len(labels))

    def of(self, scores: Scores) -> Scores:
        """The scores, of either form, with probabilities as their values."""
        values = self._probabilities(scores.values, scores.by_label(self.base_logits))
        shortlist = None if scores.shortlist is None else replace(scores.shortlist, left_out=self.left_out)
        return Scores(values, scores.weights, shortlist)

    def __call__(self, scores: Array) -> Array:
        """The probabilities for these scores, rows x labels."""
        return self._probabilities(scores, self.base_logits)

    def _probabilities(self, scores: Array, base_log_odds: Array) -> Array:
        """None is quite 0 or 1."""
        scores = scores.clip(0, 1).astype(np.float32)
        cues = _Cues.of(
            scores,
            row_top=scores.max(1, keepdims=True),
            row_total=scores.sum(1, keepdims=True),
            base_log_odds=base_log_odds,
        )
        *slopes, intercept = self.coefficients.astype(np.float32)
        logits = np.full(scores.shape, intercept)
        for slope, cue in zip(slopes, cues, strict=True):
            logits += slope * cue
        probabilities = 1 / (1 + np.exp(-logits.clip(-30, 30)))
        return np.asarray(probabilities.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY))


def _fitted_coefficients(scores: Array, truth: Array, base_log_odds: Array, seed: int) -> Array:
    """`truth` has the shape of `scores`, with NaN where a label is not known. `base_log_odds` broadcasts to it."""
    if len(scores) < FEW_ROWS:
        return _UNCHANGED
    scores = scores.clip(0, 1)
    cells, weights = informative_cells(scores, truth, seed)
    rows, places = np.divmod(cells, scores.shape[1])
    cues = _Cues.of(
        scores[rows, places],
        row_top=scores.max(1)[rows],
        row_total=scores.sum(1)[rows],
        base_log_odds=np.broadcast_to(base_log_odds, scores.shape)[rows, places],
    )
    design = np.column_stack([*cues, np.ones(len(cells))])
    return _best_coefficients(design, truth[rows, places], weights)


def informative_cells(scores: Array, truth: Array, seed: int) -> tuple[Array, Array]:
    """The flat positions of a sample of the known cells, and the weights that undo the sample's bias.

    Most cells are sure negatives, and few of those are needed.
    """
    interest = np.where(np.isnan(truth), 0, np.maximum(truth, scores) + 0.02).ravel()
    if interest.size > _SAMPLED_CELLS:
        chances = np.minimum(interest * (_SAMPLED_CELLS / max(interest.sum(), 1)), 1)
    else:
        chances = interest > 0
    cells = np.flatnonzero(coins(seed, "calibration").random(len(chances), np.float32) < chances)
    return cells, 1 / chances[cells]


def _best_coefficients(design: Array, truth: Array, weights: Array) -> Array:
    """Those of weighted logistic regression, shrunk toward `_UNCHANGED`. The usual solvers shrink only toward 0."""

    def value_and_gradient(coefficients: Array) -> tuple[float, Array]:
        logits = design @ coefficients
        change = coefficients - _UNCHANGED
        log_losses = np.logaddexp(0, (1 - 2 * truth) * logits)
        residuals = special.expit(logits) - truth
        return weights @ log_losses + _PULL / 2 * change @ change, (weights * residuals) @ design + _PULL * change

    def hessian(coefficients: Array) -> Array:
        p = special.expit(design @ coefficients)
        curvatures = weights * p * (1 - p)
        return np.asarray((design.T * curvatures) @ design + _PULL * np.eye(len(coefficients)))

    found = optimize.minimize(value_and_gradient, _UNCHANGED, jac=True, hess=hessian, method="trust-exact")
    return np.asarray(found.x)
