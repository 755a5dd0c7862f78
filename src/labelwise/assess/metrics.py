"""The usual figures beside a certificate. They are estimates, with no bound."""

from dataclasses import dataclass

import numpy as np

from labelwise.assess.answers import Answers, LabelAnswers
from labelwise.losses.base import Loss
from labelwise.losses.label_sets import outcome_counts
from labelwise.losses.names import as_loss
from labelwise.losses.pooled import f1_by_label
from labelwise.outputs.matrices import without
from labelwise.runtime.arrays import Array

_LOSSES = ("hamming", "subset", "f1", "jaccard", "micro_f1", "macro_f1")
RANKING_LOSSES = tuple(map(as_loss, ("precision@1", "precision@5", "recall@5", "ndcg@5")))
"""The usual ones beside a model that ranks."""


@dataclass(frozen=True)
class RowRate:
    """A mean over the rows on which it is defined."""

    mean: float | None
    rows_left_out: int

    @classmethod
    def of(cls, tally: Array) -> "RowRate":
        total, defined, left_out = tally
        return cls(float(total / defined) if defined else None, int(left_out))


def usual_losses(answers: Answers) -> list[Loss]:
    """The named losses that suit these answers."""
    if not isinstance(answers, LabelAnswers):
        return list(map(as_loss, ("l1", "l2", "linf", "mae", "rmse")))
    return list(map(as_loss, ("error", "macro_f1") if answers.single_class else _LOSSES))


def rate_tallies(answers: Answers, weights: Array | None = None) -> dict[str, Array]:
    """For precision and recall, what `RowRate.of` takes. Those of several pieces of the rows can be added."""
    if not isinstance(answers, LabelAnswers) or answers.single_class:
        return {}
    hits, false_alarms, misses = outcome_counts(answers.worst_truth(), answers.chosen, 1)
    weights = np.ones(len(answers)) if weights is None else weights
    return {
        "precision": _tally(hits, hits + false_alarms, weights),
        "recall": _tally(hits, hits + misses + answers.outside, weights),
    }


def label_errors(answers: LabelAnswers) -> Array:
    """1 - F1 of each label, over the rows that know it."""
    return 1 - f1_by_label(*outcome_counts(answers.truth, without(answers.chosen, answers.unknown), 0))


def _tally(hits: Array, totals: Array, weights: Array) -> Array:
    """The weighted sum of the rows' rates, the weight of the rows that have one, and the number that have none."""
    rates = hits / np.maximum(totals, 1)
    return np.array([rates @ weights, weights[totals > 0].sum(), (totals == 0).sum()])
