"""The points of the curves that a diagnosis draws. They are estimates."""

from dataclasses import dataclass

import numpy as np

from labelwise.assess.answers import LabelAnswers
from labelwise.assess.beliefs import doubt
from labelwise.losses.base import Loss, RowLoss
from labelwise.losses.label_sets import FBeta
from labelwise.runtime.arrays import Array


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


def label_curves(answers: LabelAnswers, P: Array, loss: Loss) -> Curves:
    known, chosen = ~answers.unknown, answers.chosen & ~answers.unknown
    p, truth = P[known], answers.truth[known]
    fine = np.minimum((p * 200).astype(int), 199)
    cells, hits = (np.bincount(fine, own, 200)[::-1].cumsum() for own in (None, truth))
    n_true = max(truth.sum() + answers.outside.sum(), 1)
    trade_off = np.column_stack([hits / n_true, hits / np.maximum(cells, 1)])[cells >= 5]
    right = (chosen & answers.truth).sum()
    counts, sums, trues = (np.bincount(fine // 20, own, 10) for own in (None, p, truth))
    calibration = np.column_stack([sums / np.maximum(counts, 1), trues / np.maximum(counts, 1), counts])[counts >= 5]
    by_row = loss if isinstance(loss, RowLoss) else FBeta(1)
    losses = by_row.with_outside(answers.truth, chosen, answers.outside)[
        np.argsort(doubt(by_row, P, answers.chosen), kind="stable")
    ]
    ends = np.unique(np.ceil(np.linspace(0.04, 1, 49) * len(losses)).astype(int))
    coverage = np.column_stack([ends / len(losses), losses.cumsum()[ends - 1] / ends])
    return Curves(trade_off, (right / n_true, right / max(chosen.sum(), 1)), calibration, coverage, by_row.name)
