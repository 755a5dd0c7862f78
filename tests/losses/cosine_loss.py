"""The cosine distance between the true label set and the chosen one."""

from dataclasses import dataclass

import numpy as np

from labelwise.losses.label_sets import CountLoss
from labelwise.losses.traits import Traits
from labelwise.runtime.arrays import Array
from labelwise.runtime.stored import stored


@stored("loss.cosine")
@dataclass(frozen=True)
class Cosine(CountLoss):
    """1 minus the hits over the geometric mean of the two sets' sizes. Two empty sets agree."""

    name = "cosine"
    traits = Traits(symmetric=True, monotone=True, ignores_absent_labels=True, error_rate_on_classes=True)

    def from_counts(self, hits: Array, false_alarms: Array, misses: Array, n_labels: int) -> Array:
        sizes = (hits + false_alarms) * (hits + misses)
        similarity = hits / np.sqrt(np.maximum(sizes, 1))
        return np.where(false_alarms + misses == 0, 0, 1 - similarity)
