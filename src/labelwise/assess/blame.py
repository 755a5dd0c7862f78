"""How much of a loss each label causes. Every matrix is rows x labels, and all are arrays or all are CSR."""

import numpy as np
from scipy import sparse

from labelwise.assess.bands import Counts
from labelwise.losses.base import Loss, RowLoss
from labelwise.losses.names import row_loss
from labelwise.losses.traits import Pooling
from labelwise.outputs.matrices import top_entries
from labelwise.runtime.arrays import Array, Matrix, dense


def blame_for_choices(loss: Loss, truth: Matrix, chosen: Matrix, counts: Counts) -> Array:
    """For each label, in any unit. A row's loss is shared among its wrong labels, by their prices."""
    if loss.traits.pooling is Pooling.MEAN_OVER_LABELS:
        return 1 - counts.f1
    miss_price, alarm_price = loss.prices(truth.shape[1])
    misses = truth > chosen
    false_alarms = chosen > truth
    scales = np.ones(truth.shape[0])
    if loss.traits.by_row:
        prices = misses @ miss_price + false_alarms @ alarm_price
        scales = _per_unit(row_loss(loss).per_row(truth, chosen), prices)
    return np.asarray((scales @ misses) * miss_price + (scales @ false_alarms) * alarm_price)


def blame_for_ranking(loss: RowLoss, truth: Matrix, scores: Matrix) -> Array:
    """For each label, its part of the loss that the best ranking would avoid.

    A row's part goes to the true labels that stand too low, by what each loses in its place. A wrong label gets none,
    as some label has to fill each place.
    """
    truth = sparse.csr_array(truth)
    avoidable = loss.per_row(truth, scores) - loss.per_row(truth, truth.astype(np.float32))
    labels, values = top_entries(scores, loss.traits.ranks)
    hits = dense(truth[np.arange(len(labels))[:, None], labels]) & (values > 0)
    is_below_a_wrong_label = np.logical_or.accumulate(~hits, axis=1)
    credits = 1 - is_below_a_wrong_label * _shortfalls(loss, hits.shape[1])
    rows, places = np.nonzero(hits)
    faults = truth - sparse.csr_array((credits[rows, places], (rows, labels[rows, places])), truth.shape)
    return np.asarray(_per_unit(avoidable.clip(0), faults.sum(1)) @ faults)


def _shortfalls(loss: RowLoss, n_places: int) -> Array:
    """For each place, the share of the first place's worth that a true label loses by standing there."""
    falling_scores = np.tile(np.arange(n_places, 0, -1.0), (n_places, 1))
    losses = loss.per_row(np.eye(n_places, dtype=bool), falling_scores)
    return np.asarray((losses - losses[0]) / (1 - losses[0]))


def _per_unit(amounts: Array, units: Array) -> Array:
    return np.asarray(np.divide(amounts, units, out=np.zeros(len(units)), where=units > 0))
