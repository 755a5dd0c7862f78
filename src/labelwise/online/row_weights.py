"""The weights of a stream's rows. A row is learned once for each unit of its weight."""

from typing import Any

from labelwise.errors import InputError, warn
from labelwise.runtime.arrays import Array
from labelwise.runtime.checks import check_at_least
from labelwise.tables.inputs import checked_weights

_LARGEST_WEIGHT = 1000
_TOO_LARGE = (
    f"A stream learns a row once for each unit of its weight, and takes {_LARGEST_WEIGHT:,} at most. "
    "Divide all the weights by one number, so that the usual row has about 1."
)
_TELLING_ROWS = 30
_SOUND_MEANS = (0.05, 5)
"""With a smaller mean weight the learner hardly moves, and with a larger one it overfits each row in turn."""


def weight_of_row(sample_weight: float) -> float:
    check_at_least("sample_weight", sample_weight, 0)
    if sample_weight > _LARGEST_WEIGHT:
        raise InputError(f"sample_weight is {sample_weight:g}. {_TOO_LARGE}")
    return float(sample_weight)


def weights_of_rows(sample_weight: Any, n_rows: int) -> Array:
    """Those of one batch, which may all be 0."""
    weights = checked_weights(sample_weight, n_rows, may_all_be_zero=True)
    too_large = weights > _LARGEST_WEIGHT
    if too_large.any():
        row = too_large.argmax()
        raise InputError(f"sample_weight, row {row}: the weight is {weights[row]:g}. {_TOO_LARGE}")
    _warn_of_poor_scale(weights[weights > 0])
    return weights


def _warn_of_poor_scale(weights: Array) -> None:
    """The warning has no figure of this batch's, so that an endless stream gives it only once."""
    least, most = _SOUND_MEANS
    if len(weights) >= _TELLING_ROWS and not least <= weights.mean() <= most:
        warn(
            f"The mean of sample_weight is not between {least:g} and {most:g}. A stream learns a row once for each "
            "unit of its weight, and so does poorly far from 1. Scale all the weights so that their mean is about 1."
        )
