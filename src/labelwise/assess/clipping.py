"""Losses on real-valued targets have no upper limit, so a certificate cuts them off at a level fixed beforehand."""

import numpy as np

from labelwise.assess.answers import TargetAnswers
from labelwise.losses.base import RowLoss
from labelwise.losses.traits import Reads
from labelwise.runtime.checks import check_positive

_CLIPPED_SHARE = 0.01
_LEAST_LEVEL = 1e-12


def clip_level(answers: TargetAnswers, loss: RowLoss, given: float | None) -> float | None:
    """The level given, or else twice the 99th percentile of the training losses; None if neither is at hand.

    A higher level would widen the bound in proportion. It is in the risk's units, so for rmse it is a root too.
    """
    if given is not None:
        check_positive("clip", given, hint="Choose it without looking at these rows.")
        given = float(given)
    if loss.traits.reads is not Reads.VALUES:
        return 1.0
    if given is not None or answers.training_errors is None:
        return given
    errors = answers.training_errors / answers.units_for(loss)
    with np.errstate(over="ignore", invalid="ignore"):
        values = loss.per_row(-errors, np.zeros(errors.shape))  # The truth, as seen from a prediction of 0.
        level = float((2 * np.quantile(values, 1 - _clipped_share(loss))) ** (1 / loss.traits.root))
    if not np.isfinite(level):
        return None
    return level if level > 0 and loss.traits.in_users_units else max(level, _LEAST_LEVEL)


def _clipped_share(loss: RowLoss) -> float:
    """The share of the training rows above the percentile.

    A far quantile is there for the few rows beyond it, so at most a tenth of those may be.
    """
    level = loss.traits.level
    return _CLIPPED_SHARE if level is None else min(_CLIPPED_SHARE, min(level, 1 - level) / 10)
