"""Losses that pool the counts of all rows, and so give no value for one row."""

from dataclasses import dataclass

import numpy as np

from labelwise.losses.base import RatioLoss
from labelwise.losses.label_sets import FromOutcomeCounts, outcome_counts
from labelwise.losses.traits import Pooling, RuleKind, Traits
from labelwise.runtime.arrays import Array
from labelwise.runtime.stored import stored


@stored("loss.micro_f1")
@dataclass(frozen=True)
class MicroF1(FromOutcomeCounts, RatioLoss):
    """1 minus the F1 of all cells together."""

    name = "micro_f1"
    traits = Traits(
        pooling=Pooling.RATIO_OF_MEANS,
        rules=(
            RuleKind.POOLED_F1_THRESHOLD,
            RuleKind.TUNED_THRESHOLD,
            RuleKind.TUNED_THRESHOLD_OR_LIKELIEST,
            RuleKind.TUNED_TOP_K,
        ),
        class_rules=(RuleKind.LIKELIEST_CLASS,),
        monotone=True,
    )

    def terms(self, truth: Array, chosen: Array, outside: Array | None = None) -> tuple[Array, Array]:
        hits, false_alarms, misses = outcome_counts(truth, chosen, 1)
        errors = false_alarms + misses + (0 if outside is None else outside)
        return errors, 2 * hits + errors


@stored("loss.macro_f1")
@dataclass(frozen=True)
class MacroF1(FromOutcomeCounts):
    """1 minus the mean of the labels' F1. A label that is neither present nor predicted scores 0."""

    name = "macro_f1"
    traits = Traits(
        pooling=Pooling.MEAN_OVER_LABELS,
        rules=(RuleKind.LABEL_F1_THRESHOLDS, RuleKind.TUNED_LABEL_F1_THRESHOLDS, RuleKind.TUNED_THRESHOLD),
        class_rules=(RuleKind.LABEL_F1_CLASS, RuleKind.LIKELIEST_CLASS),
        monotone=True,
    )

    def tally(self, truth: Array, chosen: Array, outside: Array | None = None) -> Array:
        """Hits, false alarms and misses, 3 x labels. The mean is over the model's labels, so `outside` has no part."""
        return np.array(outcome_counts(truth, chosen, 0), dtype=float)

    def risk_of(self, tally: Array) -> float:
        return float(1 - np.mean(f1_by_label(*tally)))

    def weighted_tally(self, truth: Array, chosen: Array, outside: Array, weights: Array) -> Array:
        return np.array([weights @ cells for cells in (truth * chosen, chosen > truth, truth > chosen)])


def f1_by_label(hits: Array, false_alarms: Array, misses: Array) -> Array:
    """Each label's F1, which is 0 for one that is neither present nor predicted."""
    return np.asarray(2 * hits / np.maximum(2 * hits + false_alarms + misses, 1e-300))
