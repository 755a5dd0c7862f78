"""Labels of any kind, and what one costs in place of another. This is where -1/+1 meets 0/1."""

from collections.abc import Hashable, Iterable
from numbers import Real
from typing import Any

import numpy as np

from labelwise.arrays import Array, dense
from labelwise.errors import InputError
from labelwise.losses.base import FunctionLoss, RowLoss
from labelwise.losses.label_sets import ErrorRate, Hamming, Subset
from labelwise.losses.names import LossLike, as_loss
from labelwise.losses.real import RealLoss


def row_loss(loss: LossLike | None) -> RowLoss:
    found = ErrorRate() if loss is None else as_loss(loss)
    if not isinstance(found, RowLoss):
        raise InputError(f"{found.name} pools all rows, and this learner needs a loss for each. Use f1 or hamming.")
    return found


def label_array(labels: Iterable[Any]) -> Array:
    """One entry per label: numbers, rows of numbers for label vectors, or else objects."""
    if isinstance(labels, np.ndarray) and labels.dtype.kind in "biuf":
        return labels
    if hasattr(labels, "shape"):
        labels = dense(labels).tolist()
    cells = list(labels)
    vectors = all(isinstance(cell, list | tuple | np.ndarray) for cell in cells) and len(set(map(len, cells))) == 1
    if all(isinstance(value, Real | np.bool_) for cell in cells for value in (cell if vectors else [cell])):
        return np.array(cells)
    return np.fromiter(cells, object, len(cells))


def label_keys(labels: Array) -> list[Hashable]:
    """Plain Python values, with a tuple for each label vector."""
    return list(map(tuple, labels.tolist())) if labels.ndim == 2 else labels.tolist()


def is_binary(labels: Array) -> bool:
    if labels.dtype.kind not in "biuf":
        return False
    on = labels == 1
    return bool((on | (labels == 0)).all() or (on | (labels == -1)).all())


def spelt_like(labels: Array, model: Array) -> Array:
    """Binary labels with -1 for "off" if `model` has it so, and 0 otherwise. Other labels are left as they are."""
    if not (is_binary(model) and is_binary(labels)):
        return labels
    return np.where(labels > 0, 1, -1 if (model < 0).any() else 0)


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
