"""The usual figures beside a certificate. They are estimates, with no bound."""

from dataclasses import dataclass

from labelwise.arrays import Array
from labelwise.assess.answers import LabelAnswers
from labelwise.assess.clipping import TargetAnswers
from labelwise.assess.worst_case import worst_risk
from labelwise.losses.base import Loss
from labelwise.losses.label_sets import outcome_counts
from labelwise.losses.names import as_loss

_LOSSES = ("hamming", "subset", "f1", "jaccard", "micro_f1", "macro_f1")


@dataclass(frozen=True)
class RowRate:
    """A mean over the rows on which it is defined."""

    mean: float | None
    rows_left_out: int

    @classmethod
    def of(cls, hits: Array, totals: Array) -> "RowRate":
        defined = totals > 0
        return cls(float((hits[defined] / totals[defined]).mean()) if defined.any() else None, int((~defined).sum()))


def mean_loss(loss: Loss, answers: LabelAnswers | TargetAnswers) -> float:
    return float(answers.losses(loss).mean()) if isinstance(answers, TargetAnswers) else worst_risk(loss, answers)


def usual_losses(answers: LabelAnswers | TargetAnswers) -> dict[str, float]:
    real = isinstance(answers, TargetAnswers)
    single = isinstance(answers, LabelAnswers) and answers.single_class
    names = ("l1", "l2", "linf") if real else ("error", "macro_f1") if single else _LOSSES
    return {name: mean_loss(as_loss(name), answers) for name in names}


def row_rates(answers: LabelAnswers) -> dict[str, RowRate]:
    """Precision leaves out the rows with no predicted label; recall, those with no true one."""
    hits, false_alarms, misses = outcome_counts(answers.worst_truth(), answers.chosen, 1)
    return {
        "precision": RowRate.of(hits, hits + false_alarms),
        "recall": RowRate.of(hits, hits + misses + answers.outside),
    }
