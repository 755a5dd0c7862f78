"""How a loss on label vectors compares with Hamming loss, which is what RST's sample sizes depend on."""

from dataclasses import dataclass

import numpy as np

from labelwise.errors import InputError
from labelwise.losses.base import FunctionLoss, RowLoss
from labelwise.losses.names import LossLike, as_label_loss, row_loss
from labelwise.outputs.spellings import all_vectors
from labelwise.runtime.arrays import Array


@dataclass(frozen=True)
class LossConstants:
    """Over pairs of different label vectors, with H the *number* of labels on which they differ."""

    a: float
    """The least loss / H."""
    b: float
    """The largest loss / H."""
    c: float
    """The least factor with loss(u, y) <= loss(v, y) + c loss(u, v), prediction first; 1 for a metric."""
    smallest: float
    largest: float


def loss_constants(loss: LossLike, n_labels: int) -> LossConstants:
    """By trying every pair and triple. Here a function may take any values that are not negative.

    It raises an error if the loss fails the identity of indiscernibles: zero exactly when the two are equal.

    >>> loss_constants(lambda Y_true, Y_pred: (Y_true != Y_pred).sum(axis=1) ** 2, 3)
    LossConstants(a=1.0, b=3.0, c=5.0, smallest=1.0, largest=9.0)
    """
    vectors = all_vectors(n_labels)
    table = identity_table(row_loss(as_label_loss(loss)), vectors)
    distances, apart = (vectors[:, None] != vectors).sum(2), ~np.eye(len(vectors), dtype=bool)
    gaps = np.array([(own - table).max(1) for own in table])
    ratios, values = table[apart] / distances[apart], table[apart]
    return LossConstants(
        *map(float, (ratios.min(), ratios.max(), (gaps[apart] / values).max(), values.min(), values.max()))
    )


def identity_table(loss: RowLoss, vectors: Array) -> Array:
    """Predictions x truths among these distinct 0/1 vectors, once the identity of indiscernibles is checked."""
    chosen, truth = vectors.repeat(len(vectors), 0), np.tile(vectors, (len(vectors), 1))
    values = loss.require_function()(truth, chosen) if isinstance(loss, FunctionLoss) else loss(truth, chosen)
    if np.shape(values) != (len(truth),):
        raise InputError(f"The loss {loss.name} returned shape {np.shape(values)}. It must return one value per row.")
    values = np.asarray(values, float)
    if (wrong := np.where((truth == chosen).all(1), values != 0, ~((values > 0) & (values < np.inf)))).any():
        at = wrong.argmax()
        raise InputError(
            f"The loss {loss.name} fails the identity of indiscernibles: it is {values[at]:g} for the truth "
            f"{truth[at].tolist()} and the prediction {chosen[at].tolist()}. The theorems need a loss that is 0 when "
            "the two are equal and positive otherwise; adding a little Hamming loss often mends it."
        )
    return np.asarray(values.reshape(len(vectors), -1))
