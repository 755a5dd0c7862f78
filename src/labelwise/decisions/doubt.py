"""How much a model doubts each of its answers. It only orders the rows, so no guarantee depends on its being right."""

import numpy as np

from labelwise.losses.base import Loss
from labelwise.losses.label_sets import Jaccard, by_counts
from labelwise.runtime.arrays import Array


def doubt(loss: Loss, P: Array, chosen: Array) -> Array:
    """About each row's expected loss, if its labels are independent and have the probabilities `P`."""
    n_labels = P.shape[1]
    wrong = np.where(chosen, 1 - P, P).clip(0, 1 - 1e-12)
    counted = by_counts(loss)
    if counted is None and loss.traits.additive:
        miss, false_alarm = loss.prices(n_labels)
        return np.asarray((wrong * np.where(chosen, false_alarm, miss)).sum(1))
    # The chance of any error, times the loss of the errors to expect if there is one.
    any_error = np.maximum(-np.expm1(np.log1p(-wrong).sum(1)), 1e-300)
    false_alarms = (wrong * chosen).sum(1) / any_error
    misses = (wrong * ~chosen).sum(1) / any_error
    hits = np.maximum(chosen.sum(1) - false_alarms, 0)
    return np.asarray(any_error * (counted or Jaccard()).from_counts(hits, false_alarms, misses, n_labels))
