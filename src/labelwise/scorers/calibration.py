"""One logistic model, shared by all labels, that turns scores into probabilities."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from labelwise.errors import require
from labelwise.outputs.labels import Labels
from labelwise.outputs.matrices import places_of
from labelwise.outputs.scores import Scores
from labelwise.runtime.arrays import Array, clipped
from labelwise.runtime.seeds import coins
from labelwise.runtime.stored import stored
from labelwise.scorers.correction import Correction
from labelwise.scorers.training import FEW_ROWS

_SAMPLED_CELLS = 100_000
_UNCHANGED = np.array([1.0, 0, 0, 0, 0, 0])
"""The coefficients that leave the scores as they are."""
_PULL = 2.0
"""How strongly the coefficients are drawn toward those."""
_LEAST_PROBABILITY = 1e-7


def _cues(scores: Scores, base_logits: Array) -> list[Array]:
    """What the model reads of a cell, which is one label of one row. Each cue broadcasts against the scores' values.

    The first is the log odds. The row's top score and total let labels compete: with one label a row, a lone 0.4 is
    nearly certain. The small constants keep the logarithms finite.
    """
    values = np.ascontiguousarray(clipped(scores.values, 0, 1))  # A row's total must not hang on the layout.
    row_top = values.max(1, keepdims=True)
    if scores.shortlist is None:
        row_log_total = np.log(values.sum(1, keepdims=True) + 0.1)
        return [np.log((values + 0.001) / (1.001 - values)), values, row_top, row_log_total, base_logits]
    # Much of a shortlist's truth lies among tiny scores, which differ by orders of magnitude. A label's rate is
    # no cue here: that of a rare label would give away the very row that is being judged.
    log_cost = np.log(0.3 - np.log(values + 1e-30))
    log_place = np.log(places_of(values) + 5, dtype=np.float32)
    return [np.log((values + 1e-5) / (1.00001 - values)), log_cost, row_top, log_place, values]


@stored("scorer.calibration")
@dataclass(frozen=True)
class Calibration:
    coefficients: Array
    """One for each of the `_cues`, and then the intercept."""
    base_logits: Array
    """Each label's log odds in the training rows; empty for shortlists."""
    left_out: float = 0.0
    """The mean number of a row's true labels that lay beyond its shortlist."""
    correction: Correction | None = None

    def __post_init__(self) -> None:
        require(self.coefficients.shape == _UNCHANGED.shape and self.base_logits.ndim == 1, "six coefficients")
        require(0 <= self.left_out < np.inf, "a number of labels beyond the shortlist")

    @classmethod
    def fit(
        cls, scores: Array, truth: Array, base_rates: Array, seed: int, row_rates: Array | None = None
    ) -> "Calibration":
        """`scores` must be out of fold. `truth` has NaN where a label is not known. Both are rows x labels.

        If these rows had a part in `base_rates`, `row_rates` must give each the rates of rows outside its fold.
        """
        cue = _logits(base_rates if row_rates is None else row_rates)
        return cls(_fitted_coefficients(Scores(scores), truth, cue, seed), _logits(base_rates))

    @classmethod
    def fit_shortlist(cls, scores: Scores, labels: Labels, seed: int) -> "Calibration":
        """`scores` must be out of fold, and `labels` are those of the same rows."""
        base_logits = np.zeros(0, np.float32)
        on = scores.cells_of(labels.positive)
        truth = np.where(scores.cells_of(labels.unknown), np.nan, on)
        coefficients = _fitted_coefficients(scores, truth, base_logits, seed)
        return cls(coefficients, base_logits, left_out=float(labels.positive.nnz - on.sum()) / len(labels))

    def of(self, scores: Scores) -> Scores:
        """The scores, of either form, with probabilities as their values."""
        logits = self.logits(scores)
        if self.correction is not None:
            logits = self.correction.applied(logits)
        shortlist = None if scores.shortlist is None else replace(scores.shortlist, left_out=self.left_out)
        return Scores(as_probabilities(logits), scores.weights, shortlist)

    def logits(self, scores: Scores, row_rates: Array | None = None) -> Array:
        """The log odds, before any correction. `row_rates` are as in `fit`, for the rows that it was fitted on."""
        base_logits = self.base_logits if row_rates is None else _logits(row_rates)
        single = Scores(scores.values.astype(np.float32, copy=False), shortlist=scores.shortlist)
        first_slope, *slopes, intercept = self.coefficients.astype(np.float32).tolist()
        first_cue, *cues = _cues(single, base_logits)
        logits = intercept + first_slope * first_cue
        for slope, cue in zip(slopes, cues, strict=True):
            logits += slope * cue
        return np.asarray(logits)

    def __call__(self, scores: Array) -> Array:
        """The probabilities for these scores, rows x labels."""
        return self.of(Scores(scores)).values


def as_probabilities(logits: Array) -> Array:
    """None is quite 0 or 1."""
    probabilities = 1 / (1 + np.exp(-clipped(logits, -30, 30)))
    return clipped(probabilities, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)


def _logits(rates: Array) -> Array:
    return np.asarray(special.logit(rates.clip(None, 1 - _LEAST_PROBABILITY)), np.float32)


def _fitted_coefficients(scores: Scores, truth: Array, base_logits: Array, seed: int) -> Array:
    """`truth` has the shape of the scores' values, with NaN where a label is not known."""
    if len(scores) < FEW_ROWS:
        return _UNCHANGED
    cells, weights = informative_cells(scores.values.clip(0, 1), truth, seed)
    sampled = np.divmod(cells, truth.shape[1])
    cues = (np.broadcast_to(cue, truth.shape)[sampled] for cue in _cues(scores, base_logits))
    return _best_coefficients(np.column_stack([*cues, np.ones(len(cells))]), truth[sampled], weights)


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
    from scipy import optimize  # Predicting does without it.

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
