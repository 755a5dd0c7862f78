"""How a loss on label vectors compares with the number of wrong labels.

The rows that it takes to learn under a loss depend on these constants.
"""

from dataclasses import dataclass

import numpy as np

from labelwise.errors import InputError
from labelwise.losses.base import FunctionLoss, RowLoss
from labelwise.losses.names import LossLike, as_label_loss, choice_loss
from labelwise.outputs.spellings import all_vectors
from labelwise.runtime.arrays import Array


@dataclass(frozen=True)
class LossConstants:
    """Extremes of a loss, over all pairs of a prediction and a truth that differ."""

    a: float
    """The least loss per wrong label."""
    b: float
    """The largest loss per wrong label."""
    c: float
    """The factor by which the loss breaks the triangle inequality, which is 1 for a metric.

    It is the least c with loss(u, y) <= loss(v, y) + c * loss(u, v) for all vectors u, v and y. The prediction is
    written first.
    """
    smallest: float
    """The least loss."""
    largest: float
    """The largest loss."""


def loss_constants(loss: LossLike, n_labels: int) -> LossConstants:
    """The constants that say how much harder a loss is to learn than Hamming loss, found by trying all label vectors.

    The loss must be 0 when the prediction equals the truth, and positive otherwise. That is called the identity of
    indiscernibles, and a loss that fails it is refused.

    Parameters
    ----------
    loss : str, loss or callable
        A loss of label sets. Here a function `loss(Y_true, Y_pred)` may also take values above 1.
    n_labels : int
        The length of the label vectors, from 1 to 10.

    Returns
    -------
    LossConstants
        `a` and `b` are the least and the largest loss per wrong label. `c` is the factor by which the loss breaks the
        triangle inequality, and is 1 for a metric. `smallest` and `largest` are the range of its positive values.
        `sample_sizes.cover` takes `c` and `largest`.

    Examples
    --------
    >>> from labelwise.theory import loss_constants
    >>> loss_constants(lambda Y_true, Y_pred: (Y_true != Y_pred).sum(axis=1) ** 2, 3)
    LossConstants(a=1.0, b=3.0, c=5.0, smallest=1.0, largest=9.0)
    """
    vectors = all_vectors(n_labels)
    table = checked_loss_table(choice_loss(as_label_loss(loss)), vectors)
    n_wrong = (vectors[:, None] != vectors).sum(axis=2)
    # At [u, v]: the most, over all truths, that predicting u can cost more than predicting v.
    extra_cost = np.array([(losses_of_u - table).max(axis=1) for losses_of_u in table])
    differ = n_wrong > 0
    losses = table[differ]
    per_wrong_label = losses / n_wrong[differ]
    return LossConstants(
        a=float(per_wrong_label.min()),
        b=float(per_wrong_label.max()),
        c=float((extra_cost[differ] / losses).max()),
        smallest=float(losses.min()),
        largest=float(losses.max()),
    )


def checked_loss_table(loss: RowLoss, vectors: Array) -> Array:
    """Predictions x truths: the loss of each of these distinct 0/1 vectors against each.

    A loss is refused unless it is 0 where the two are equal, and positive and finite elsewhere.
    """
    n_vectors = len(vectors)
    chosen = vectors.repeat(n_vectors, axis=0)
    truth = np.tile(vectors, (n_vectors, 1))
    # A user's function is called directly, as its wrapper would refuse values above 1.
    function = loss.require_function() if isinstance(loss, FunctionLoss) else loss
    returned = function(truth, chosen)
    if np.shape(returned) != (len(truth),):
        raise InputError(f"The loss {loss.name} returned shape {np.shape(returned)}. It must return one value per row.")
    values = np.asarray(returned, float)
    are_equal = (truth == chosen).all(axis=1)
    is_sound = np.where(are_equal, values == 0, (values > 0) & (values < np.inf))
    if not is_sound.all():
        at = is_sound.argmin()
        raise InputError(
            f"The loss {loss.name} fails the identity of indiscernibles: it is {values[at]:g} for the truth "
            f"{truth[at].tolist()} and the prediction {chosen[at].tolist()}. The theorems need a loss that is 0 when "
            "the two are equal and positive otherwise; adding a little Hamming loss often mends it."
        )
    return values.reshape(n_vectors, n_vectors)
