"""Running statistics of each feature, from which a stream learner scales its own inputs.

A feature gets a slot when it is first learned from; slot 0 is the intercept's. A feature that is set in most rows, with
varying values, is a measurement, and has a mean and a scale. Any other is a term, such as a word. A feature can change
from one to the other as the stream goes on.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from labelwise.online.rows import BUCKETS, Row
from labelwise.runtime.arrays import Array
from labelwise.runtime.compiling import kernel

_STAT_COLUMNS = {
    "count": 0,  # The number of non-zero values.
    "total": 1,  # The sum of their distances from `origin`.
    "squares": 2,  # The sum of the squares of those distances.
    "birth": 3,  # The number of rows that do not count toward its age: those before it came, and those with a gap.
    "origin": 4,  # Its first value. Sums of distances from that keep their precision.
    "place": 5,  # Its place on the list of measurements, counted from 1. It is 0 for a term.
    "mean": 6,  # Of a measurement.
    "log_count": 6,  # Of a term, which has no mean, and so can use that column.
    "scale": 7,  # Of a measurement: 1 over its standard deviation.
    "last": 8,  # Its latest value.
    "run": 9,  # The latest values in a row that do not suit its scale: up if far out, down if too close to tell apart.
}
N_STATS = max(_STAT_COLUMNS.values()) + 1
STATS = np.dtype(
    {
        "names": list(_STAT_COLUMNS),
        "formats": ["f8"] * len(_STAT_COLUMNS),
        "offsets": [8 * column for column in _STAT_COLUMNS.values()],
    }
)
"""Names for the columns of the matrix in which the statistics are stored."""
COUNTERS = np.dtype([(name, np.int64) for name in ("n_slots", "n_measured", "most_slots", "n_rows")])
"""Names for the stored counters: the slots in use, the measurements, the most slots allowed, and the rows learned."""
Record: TypeAlias = Any
"""One item of type `STATS` or `COUNTERS`. In a kernel its fields are attributes, and setting one changes the array."""

TELLING_RUN = 8
"""So many values say something of a feature's scale."""
_STRAY_DEVIATIONS = 50.0
"""A value this many standard deviations from the mean is a stray one."""
_DROWNED_DEVIATIONS = 0.03
"""Successive values this close, in standard deviations, suggest that one stray value has made the scale."""
_YOUNG_COUNT = 100
_WINDOW_ROWS = 4000.0
"""Scales forget at about this many rows, so that they follow a drift."""


class FeatureTable(NamedTuple):
    """The features that a learner has met."""

    slot_of: Array
    """Each bucket's slot, or 0 if it has none."""
    stats: Array
    """Each slot's `STATS`."""
    measured: Array
    """The slots of the measurements, in its first `n_measured` items."""
    counters: Array
    """Its only item has the `COUNTERS`. Numba cannot return a tuple that holds such an item itself."""


@kernel
def sum_of_squares(feature: Record) -> float:
    """The sum of the squares of the feature's values themselves, not of their distances from its origin."""
    total: float = feature.squares + feature.origin * (2 * feature.total + feature.origin * feature.count)
    return total


@kernel
def remember(features: FeatureTable, row: Row) -> None:
    """Add a row to the statistics. Its features must have been given their slots."""
    counters = features.counters[0]
    counters.n_rows += 1
    n_rows = counters.n_rows
    scales_are_due = n_rows < 64 or n_rows % 16 == 0  # Settled scales change little, so they are renewed seldom.
    for at in range(len(row.values)):
        value = row.values[at]
        slot = features.slot_of[row.buckets[at] & (BUCKETS - 1)]
        if slot == 0 or value == 0:
            continue
        feature = features.stats[slot]
        if np.isnan(value) or _screen_out(feature, value):
            feature.birth += 1  # A gap is no zero, so this row does not count toward the feature's age.
            continue
        _add_value(feature, value, n_rows)
        if feature.place:
            scales_are_due = scales_are_due or feature.count <= TELLING_RUN
        elif feature.squares > 0 and feature.count >= max(3, (n_rows - feature.birth) / 2):
            _make_measurement(features, slot)
            scales_are_due = True
        elif feature.count < 32 or np.int64(feature.count) % 8 == 0:
            feature.log_count = np.log(feature.count + 1)
    if scales_are_due:
        _renew_scales(features)


@kernel
def _add_value(feature: Record, value: float, n_rows: int) -> None:
    if feature.count == 0:
        feature.birth = n_rows - 1
        feature.origin = value
    distance = value - feature.origin
    feature.count += 1
    feature.total += distance
    feature.squares += distance * distance


@kernel
def _screen_out(feature: Record, value: float) -> bool:
    """Whether to keep a stray value, such as 999999999, out of the statistics.

    It also starts the statistics again after a run of such values, which is a new level, or where an early one has
    drowned the rest.
    """
    if feature.place:
        far = abs(value - feature.mean) * feature.scale > _STRAY_DEVIATIONS
        drowned = feature.count < _YOUNG_COUNT and 0 < abs(value - feature.last) * feature.scale < _DROWNED_DEVIATIONS
    else:
        far = value * value * feature.count > _STRAY_DEVIATIONS**2 * sum_of_squares(feature)
        drowned = False
    stray = far and feature.count >= TELLING_RUN
    if stray:
        feature.run = max(feature.run, 0) + 1
    elif drowned:
        feature.run = min(feature.run, 0) - 1
    elif value != feature.last:
        feature.run = 0
    feature.last = value
    if abs(feature.run) < TELLING_RUN:
        return bool(stray)
    feature.count = feature.total = feature.squares = feature.run = 0
    return False


@kernel
def _make_measurement(features: FeatureTable, slot: int) -> None:
    """Put the term in this slot at the end of the list of measurements."""
    counters = features.counters[0]
    feature = features.stats[slot]
    features.measured[counters.n_measured] = slot
    counters.n_measured += 1
    feature.place = counters.n_measured
    if feature.count > _YOUNG_COUNT / 2:  # It has only now begun to vary, so what it held may have stood for a gap.
        _forget(feature, counters.n_rows, _YOUNG_COUNT / 2 / feature.count)


@kernel
def _make_term(features: FeatureTable, at: int) -> None:
    """Take the measurement at this index off the list. The last on the list moves to its place."""
    counters = features.counters[0]
    feature = features.stats[features.measured[at]]
    counters.n_measured -= 1
    last_slot = features.measured[counters.n_measured]
    features.measured[at] = last_slot
    features.stats[last_slot].place = at + 1
    feature.place = 0
    feature.log_count = np.log(feature.count + 1)


@kernel
def _renew_scales(features: FeatureTable) -> None:
    """Work out each measurement's mean and scale. One that has become rare becomes a term."""
    counters = features.counters[0]
    n_rows = counters.n_rows
    for at in range(counters.n_measured - 1, -1, -1):  # Backward, as the list may shrink on the way.
        feature = features.stats[features.measured[at]]
        age = max(n_rows - feature.birth, 1)
        n_zeros = max(age - feature.count, 0)
        mean_distance = (feature.total - n_zeros * feature.origin) / age
        variance = (feature.squares + n_zeros * feature.origin * feature.origin) / age - mean_distance * mean_distance
        feature.mean = feature.origin + mean_distance
        feature.scale = 1 / np.sqrt(max(variance, 0) + 1e-200)
        if feature.count < age / 4:
            _make_term(features, at)
        elif age > _WINDOW_ROWS:
            _forget(feature, n_rows, 0.5)


@kernel
def _forget(feature: Record, n_rows: int, kept_share: float) -> None:
    """Make a feature younger, with the same mean and variance."""
    feature.count *= kept_share
    feature.total *= kept_share
    feature.squares *= kept_share
    feature.birth += (n_rows - feature.birth) * (1 - kept_share)
