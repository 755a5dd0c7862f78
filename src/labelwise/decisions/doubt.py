"""How much a model doubts each of its answers. It only orders the rows, so no guarantee depends on its being right."""

import numpy as np

from labelwise.losses.base import Loss
from labelwise.losses.label_sets import Jaccard, by_counts
from labelwise.losses.ranking import by_ranks
from labelwise.outputs.matrices import mapped, row_counts, top_entries, without
from labelwise.runtime.arrays import Array, Matrix


def doubt(loss: Loss, P: Matrix, chosen: Matrix) -> Array:
    """About each row's expected loss, if its labels are independent and have the probabilities `P`."""
    if (ranking_loss := by_ranks(loss)) is not None:
        return ranking_loss.from_hits(top_entries(P, ranking_loss.k).values, P.sum(1))
    n_labels = P.shape[1]
    wrong = mapped(chosen - P, lambda errors: np.minimum(np.abs(errors), 1 - 1e-12))
    wrongly_chosen = wrong * chosen
    wrongly_left = without(wrong, chosen)
    counted = by_counts(loss)
    if counted is None and loss.traits.additive:
        miss, false_alarm = loss.prices(n_labels)
        return np.asarray((wrongly_chosen * false_alarm + wrongly_left * miss).sum(1))
    # The chance of any error, times the loss of the errors to expect if there is one.
    any_error = np.maximum(-np.expm1(mapped(-wrong, np.log1p).sum(1)), 1e-300)
    false_alarms = wrongly_chosen.sum(1) / any_error
    misses = wrongly_left.sum(1) / any_error
    hits = np.maximum(row_counts(chosen) - false_alarms, 0)
    return np.asarray(any_error * (counted or Jaccard()).from_counts(hits, false_alarms, misses, n_labels))
