"""Losses on real-valued targets have no upper limit, so a certificate cuts them off at a level fixed beforehand."""

import numpy as np

from labelwise.assess.answers import TargetAnswers
from labelwise.losses.base import RowLoss
from labelwise.losses.traits import Reads
from labelwise.runtime.checks import check_positive


def clip_level(answers: TargetAnswers, loss: RowLoss, given: float | None) -> float | None:
    """The level given, or else twice the 99th percentile of the training losses; None if neither is at hand.

    A higher level would widen the bound in proportion.
    """
    if given is not None:
        check_positive("clip", given, hint="Choose it without looking at these rows.")
        given = float(given)
    if loss.traits.reads is not Reads.VALUES:
        return 1.0
    if given is not None or answers.training_errors is None:
        return given
    errors = answers.training_errors / answers.units
    with np.errstate(over="ignore", invalid="ignore"):
        level = 2 * float(np.quantile(loss.per_row(errors, np.zeros(errors.shape)), 0.99))
    return max(level, 1e-12) if np.isfinite(level) else None
