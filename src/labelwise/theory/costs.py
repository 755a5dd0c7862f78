"""What one label costs in place of another, for labels of any kind."""

import numpy as np

from labelwise.errors import InputError
from labelwise.losses.base import FunctionLoss, RowLoss
from labelwise.losses.label_sets import Hamming, Subset
from labelwise.losses.real import RealLoss
from labelwise.outputs.spellings import is_binary
from labelwise.runtime.arrays import Array


def costs(loss: RowLoss, truth: Array, chosen: Array) -> Array:
    """One loss per label. Both arrays are as `label_array` gives them."""
    truth, chosen = truth.reshape(len(truth), -1), chosen.reshape(len(chosen), -1)
    if truth.shape != chosen.shape:
        raise InputError(f"Each label has {truth.shape[1]} values, but the class's have {chosen.shape[1]}. Match them.")
    if isinstance(loss, RealLoss):
        return loss.per_row(truth.astype(float), chosen.astype(float))
    if is_binary(truth) and is_binary(chosen):
        return loss.per_row(truth > 0, chosen > 0)
    if isinstance(loss, Subset | Hamming):
        wrong = np.asarray(truth != chosen)
        return np.asarray(wrong.any(1) if isinstance(loss, Subset) else wrong.mean(1), float)
    if isinstance(loss, FunctionLoss) and object not in (truth.dtype, chosen.dtype):
        return loss.per_row(truth.astype(float), chosen.astype(float))
    raise InputError(
        f"The loss {loss.name} is for labels of 0/1 or -1/+1. For these use 'error', or l1 if they are real."
    )
