"""A row as the inputs of a linear model, scaled by the statistics of the rows before it.

Measurements are standardised. Terms are weighted by how rare they are. Each of the two groups then has about the same
length in every row.
"""

from typing import NamedTuple

import numpy as np

from labelwise.online.feature_stats import TELLING_RUN, FeatureTable, Record, sum_of_squares
from labelwise.online.rows import BUCKETS, Row
from labelwise.runtime.arrays import Array
from labelwise.runtime.compiling import kernel

INTERCEPT_INPUT = 0.3
_TERMS_LENGTH = 1.4
_MOST_DEVIATIONS = 4.0
_SQUARES_BESIDE_MEASUREMENTS = 4
"""Added to the terms' squared length, so that a lone category does not outweigh all the measurements."""


class ScaledRow(NamedTuple):
    """The intercept, then every measurement, then the row's terms."""

    slots: Array
    values: Array
    """float32."""


@kernel
def scale_row(features: FeatureTable, row: Row, allocate: bool) -> ScaledRow:
    """With `allocate`, new features get slots, for which there must be room. Without, nothing is changed."""
    counters = features.counters[0]
    n_measured = counters.n_measured
    slots = np.zeros(1 + n_measured + len(row.values), np.int64)
    scaled = np.zeros(len(slots), np.float32)
    scaled[0] = INTERCEPT_INPUT

    measurement_weight = 1 / np.sqrt(n_measured + 1)
    for at in range(n_measured):  # A measurement that the row does not mention is 0.
        slots[at + 1] = features.measured[at]
        scaled[at + 1] = measurement_weight * _standardised(features.stats[features.measured[at]], 0.0)

    n_filled = 1 + n_measured
    term_squares = 0.0
    largest_idf = 1 + np.log(counters.n_rows + 1)
    for at in range(len(row.values)):
        value = row.values[at]
        if value == 0:
            continue
        bucket = row.buckets[at] & (BUCKETS - 1)
        slot = features.slot_of[bucket]
        if slot == 0:
            slot = _slot_for_new(counters, bucket, allocate and not np.isnan(value))
            if allocate:
                features.slot_of[bucket] = slot
        feature = features.stats[slot]
        if feature.place:
            scaled[int(feature.place)] = measurement_weight * _standardised(feature, value)
        elif not np.isnan(value):
            weight = _relative_size(feature, value) * np.sqrt(max(largest_idf - feature.log_count, 1.0))
            term_squares += weight * weight  # A term with no slot has no weights, but adds to the length.
            if slot > 0:
                slots[n_filled] = slot
                scaled[n_filled] = weight
                n_filled += 1

    if n_measured > 0:
        term_squares += _SQUARES_BESIDE_MEASUREMENTS
    term_weight = _TERMS_LENGTH / np.sqrt(term_squares + 1e-30)
    for at in range(1 + n_measured, n_filled):
        scaled[at] *= term_weight
    return ScaledRow(slots[:n_filled], scaled[:n_filled])


@kernel
def _slot_for_new(counters: Record, bucket: int, take_free_slot: bool) -> int:
    """The slot for a bucket that has none: a shared one once all are taken, or else the next free one, or else 0."""
    if counters.n_slots == counters.most_slots:
        return int(1 + bucket % (counters.most_slots - 1))
    if not take_free_slot:
        return 0
    counters.n_slots += 1
    return int(counters.n_slots - 1)


@kernel
def _standardised(measurement: Record, value: float) -> float:
    """The value in standard deviations from the mean, within limits. A gap is taken for the mean."""
    deviations: float = (value - measurement.mean) * measurement.scale
    if np.isnan(deviations):
        return 0.0
    return min(max(deviations, -_MOST_DEVIATIONS), _MOST_DEVIATIONS)


@kernel
def _relative_size(term: Record, value: float) -> float:
    """The value over the root mean square of the term's values, this one included."""
    if term.squares == 0 and value == term.origin:  # It has never had another value, as with a word.
        return float(np.sign(value))
    squares = max(sum_of_squares(term) + value * value, value * value)
    return float(value / np.sqrt(squares / (term.count + 1) + 1e-300))


@kernel
def are_far(features: FeatureTable, row: Row, deviations: float) -> Array:
    """Whether each value is of a measurement, and lies over so many standard deviations from its mean."""
    far = np.zeros(len(row.values), np.bool_)
    for at in range(len(far)):
        feature = features.stats[features.slot_of[row.buckets[at] & (BUCKETS - 1)]]
        if feature.place and feature.squares and feature.count >= TELLING_RUN:
            far[at] = abs(row.values[at] - feature.mean) * feature.scale > deviations
    return far
