"""The loss of a predicted label, for labels of any kind: 0/1, -1/+1, names, real values, or vectors of those."""

import numpy as np

from labelwise.errors import InputError
from labelwise.losses.base import Loss, RowLoss
from labelwise.losses.traits import Reads
from labelwise.outputs.spellings import is_binary
from labelwise.runtime.arrays import Array


def costs(loss: RowLoss, truth: Array, chosen: Array) -> Array:
    """The loss of `chosen` against `truth` at each point. Each has one label, or one label vector, per point."""
    truth = truth.reshape(len(truth), -1)
    chosen = chosen.reshape(len(chosen), -1)
    if truth.shape != chosen.shape:
        raise InputError(f"Each label has {truth.shape[1]} values, but the class's have {chosen.shape[1]}. Match them.")
    are_numbers = object not in (truth.dtype, chosen.dtype)
    if is_for_values(loss):
        if not are_numbers:
            raise InputError(f"The loss {loss.name} is for real values, and these labels are not. Use 'error'.")
        return loss.per_row(truth.astype(float), chosen.astype(float))
    if is_binary(truth) and is_binary(chosen):
        return loss.per_row(truth > 0, chosen > 0)
    # Subset loss and Hamming loss ask only whether outputs are equal, so they suit labels of any kind.
    if loss.traits.all_or_nothing:
        return np.asarray(np.any(truth != chosen, axis=1), float)
    if is_hamming(loss):
        return np.asarray(np.mean(truth != chosen, axis=1), float)
    if loss.traits.reads is Reads.EITHER and are_numbers:
        return loss.per_row(truth.astype(float), chosen.astype(float))
    raise InputError(
        f"The loss {loss.name} is for labels of 0/1 or -1/+1. For these use 'error', or l1 if they are real."
    )


def is_for_values(loss: Loss) -> bool:
    """Whether the loss compares real values only, as l1 does."""
    return loss.traits.reads is Reads.VALUES


def is_mean_over_outputs(loss: Loss) -> bool:
    """Whether the loss scores every output alone and alike, as Hamming loss and l1 do."""
    return loss.traits.additive and loss.traits.symmetric


def is_hamming(loss: Loss) -> bool:
    """Whether the loss is the share of the labels that are wrong."""
    return loss.traits.reads is Reads.LABELS and is_mean_over_outputs(loss)
