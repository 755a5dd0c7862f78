"""Losses that pool the counts of all rows, and so give no value for one row."""

from dataclasses import dataclass

import numpy as np

from labelwise.losses.base import Loss
from labelwise.losses.label_sets import outcome_counts
from labelwise.runtime.arrays import Array
from labelwise.runtime.stored import stored


@stored("loss.micro_f1")
@dataclass(frozen=True)
class MicroF1(Loss):
    """1 minus the F1 of all cells together."""

    name = "micro_f1"

    def terms(self, truth: Array, chosen: Array, outside: Array | None = None) -> tuple[Array, Array]:
        """Each row's part of the numerator and of the denominator."""
        hits, false_alarms, misses = outcome_counts(truth, chosen, 1)
        errors = false_alarms + misses + (0 if outside is None else outside)
        return errors, 2 * hits + errors

    def tally(self, truth: Array, chosen: Array, outside: Array | None = None) -> Array:
        return np.array([term.sum() for term in self.terms(truth, chosen, outside)], dtype=float)

    def risk_of(self, tally: Array) -> float:
        return float(tally[0] / max(tally[1], 1e-300))

    def weighted_risk(self, truth: Array, chosen: Array, outside: Array, weights: Array) -> float:
        return self.risk_of(np.array(self.terms(truth, chosen, outside)) @ weights)


@stored("loss.macro_f1")
@dataclass(frozen=True)
class MacroF1(Loss):
    """1 minus the mean of the labels' F1. A label that is neither present nor predicted scores 0."""

    name = "macro_f1"

    def tally(self, truth: Array, chosen: Array, outside: Array | None = None) -> Array:
        """Hits, false alarms and misses, 3 x labels. The mean is over the model's labels, so `outside` has no part."""
        return np.array(outcome_counts(truth, chosen, 0), dtype=float)

    def risk_of(self, tally: Array) -> float:
        hits, false_alarms, misses = tally
        return float(1 - np.mean(2 * hits / np.maximum(2 * hits + false_alarms + misses, 1e-300)))

    def weighted_risk(self, truth: Array, chosen: Array, outside: Array, weights: Array) -> float:
        return self.risk_of(np.array([weights @ cells for cells in (truth & chosen, chosen & ~truth, truth & ~chosen)]))
