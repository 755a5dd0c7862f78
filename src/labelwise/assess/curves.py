"""The points of the curves that a diagnosis draws. They are estimates."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from labelwise.assess.answers import LabelAnswers
from labelwise.decisions.doubt import doubt
from labelwise.losses.base import Loss
from labelwise.losses.label_sets import FBeta
from labelwise.losses.names import row_loss
from labelwise.outputs.matrices import without
from labelwise.runtime.arrays import Array, Matrix

_FINE_BINS = 200
_CALIBRATION_BINS = 10
_LEAST_CELLS = 5
"""A point that rests on fewer cells is not drawn."""


@dataclass(frozen=True)
class Curves:
    trade_off: Array
    """Points of pooled (recall, precision), as one threshold falls."""
    working_point: tuple[float, float]
    calibration: Array
    """Points of (mean probability, share that is true, cells)."""
    coverage: Array
    """Points of (share of the rows, their mean loss), the least doubted first."""
    coverage_loss: str


def label_curves(answers: LabelAnswers, P: Matrix, loss: Loss) -> Curves:
    """The curves for these answers and their probabilities `P`, with unknown labels left out."""
    chosen = without(answers.chosen, answers.unknown)
    probabilities, truth = _scored_cells(answers, P)
    bins = np.minimum((probabilities * _FINE_BINS).astype(int), _FINE_BINS - 1)
    n_true = max(answers.truth.sum() + answers.outside.sum(), 1)
    hits = (chosen * answers.truth).sum()
    by_row = row_loss(loss) if loss.traits.by_row else FBeta(1)
    judged = P if by_row.traits.ranks else chosen
    losses = by_row.with_outside(answers.truth, judged, answers.outside)
    return Curves(
        trade_off=_trade_off(bins, truth, n_true),
        working_point=(hits / n_true, hits / max(chosen.sum(), 1)),
        calibration=_calibration(bins // (_FINE_BINS // _CALIBRATION_BINS), probabilities, truth),
        coverage=_coverage(losses, doubt(by_row, P, answers.chosen)),
        coverage_loss=by_row.name,
    )


def _scored_cells(answers: LabelAnswers, P: Matrix) -> tuple[Array, Array]:
    """The probability and the truth of each known cell; with shortlists, of only the cells that are on them."""
    if not sparse.issparse(P):
        known = ~answers.unknown
        return P[known], answers.truth[known]
    on = (P * answers.truth).data
    off = without(P, answers.truth + answers.unknown).data
    return np.append(on, off), np.repeat([True, False], [len(on), len(off)])


def _trade_off(bins: Array, truth: Array, n_true: int) -> Array:
    """Recall and precision as the cells of each bin of probability are chosen, from the highest bin down."""
    chosen = np.bincount(bins, minlength=_FINE_BINS)[::-1].cumsum()
    hits = np.bincount(bins, truth, _FINE_BINS)[::-1].cumsum()
    points = np.column_stack([hits / n_true, hits / np.maximum(chosen, 1)])
    return np.asarray(points[chosen >= _LEAST_CELLS])


def _calibration(bins: Array, probabilities: Array, truth: Array) -> Array:
    """For each bin: its mean probability, the share of its cells that are true, and their number."""
    counts = np.bincount(bins, minlength=_CALIBRATION_BINS)
    predicted = np.bincount(bins, probabilities, _CALIBRATION_BINS) / np.maximum(counts, 1)
    true = np.bincount(bins, truth, _CALIBRATION_BINS) / np.maximum(counts, 1)
    return np.asarray(np.column_stack([predicted, true, counts])[counts >= _LEAST_CELLS])


def _coverage(losses: Array, doubts: Array) -> Array:
    """The mean loss of the least doubted 4%, 6%, ... of the rows, each beside its share."""
    totals = losses[np.argsort(doubts, kind="stable")].cumsum()
    counts = np.unique(np.ceil(np.linspace(0.04, 1, 49) * len(losses)).astype(int))
    return np.column_stack([counts / len(losses), totals[counts - 1] / counts])
