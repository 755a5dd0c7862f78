"""How much of a loss each label causes. Every matrix is rows x labels, and all are arrays or all are CSR."""

import numpy as np
from scipy import sparse

from labelwise.assess.bands import Counts
from labelwise.losses.base import Loss
from labelwise.losses.names import row_loss
from labelwise.losses.ranking import RankingLoss
from labelwise.losses.traits import Pooling
from labelwise.outputs.matrices import cells_at, placed, row_counts
from labelwise.runtime.arrays import Array, Matrix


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


def blame_for_ranking(loss: RankingLoss, truth: Matrix, ranking: Array) -> Array:
    """For each label, its part of the loss that the best ranking would avoid. `ranking` is rows x places.

    A row's part goes to the true labels that stand too low, by what each loses in its place. A wrong label gets none,
    as some label has to fill each place.
    """
    n_places = ranking.shape[1]
    n_true = row_counts(truth)
    hits = cells_at(truth, ranking)
    best_hits = np.arange(n_places) < n_true[:, None]
    avoidable = loss.from_hits(hits, n_true) - loss.from_hits(best_hits, n_true)
    is_below_a_wrong_label = np.logical_or.accumulate(~hits, axis=1)
    credits = hits * (1 - is_below_a_wrong_label * _shortfalls(loss, n_places))
    faults = sparse.csr_array(truth) - placed(ranking, credits, truth.shape[1])
    return np.asarray(_per_unit(avoidable.clip(0), faults.sum(1)) @ faults)


def _shortfalls(loss: RankingLoss, n_places: int) -> Array:
    """For each place, the share of the first place's worth that a true label loses by standing there."""
    losses = loss.from_hits(np.eye(n_places, dtype=bool), np.ones(n_places, int))
    return np.asarray((losses - losses[0]) / (1 - losses[0]))


def _per_unit(amounts: Array, units: Array) -> Array:
    return np.asarray(np.divide(amounts, units, out=np.zeros(len(units)), where=units > 0))
