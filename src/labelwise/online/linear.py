"""A linear model that scales its own inputs and learns by AdaGrad: the part that both stream learners share.

A feature gets a slot when it is first learned from. One that is set in most rows, with varying values, is a
measurement and is standardised. Any other is a term, weighted by its rarity. Slot 0 is the intercept.
"""

from dataclasses import dataclass

import numpy as np

from labelwise.errors import InputError, require
from labelwise.online.inputs import BUCKETS
from labelwise.runtime.arrays import Array
from labelwise.runtime.compiling import kernel, rough_inverse_root
from labelwise.runtime.stored import stored

SLOTS, MEASURED, MOST, ROWS = range(4)
"""Positions in `counters`: the slots in use, the measurements, the most slots allowed, and the rows learned."""
COUNT, SUM, SQUARES, BIRTH, ORIGIN, PLACE, MEAN, SCALE, LAST, RUN = range(10)
"""Columns of `stats`. Sums are of the non-zero values' distances from the first one, which keeps their precision. A
measurement's place on the list counts from 1. For a term, MEAN holds the log of its count instead. RUN
counts the latest values that the scale does not suit: up for those far out, down for those too close to tell apart."""
_N_STATS = 10
_STRAY, _DROWNED = 50.0, 0.03
"""In standard deviations: a distance from the mean, and one from the last value."""
_TELLING_RUN, _YOUNG = 8, 100
LANES = 32
_WINDOW = 4000.0
"""Scales, and AdaGrad's sums, forget at about this many rows, so that they follow a drift."""
_FADE = np.float32(1 - 1 / 4000)
_LARGEST = 1e100
_INTERCEPT, _FLOOR, _TERMS, _MEASURES = 0.3, np.float32(0.1), 1.4, 1.0


@stored("online.linear")
@dataclass
class Linear:
    slot_of: Array
    stats: Array
    measured: Array
    counters: Array
    weights: Array
    """Slots x (the weights, then their sums of squared gradients) x columns."""

    def __post_init__(self) -> None:
        if self.stats.shape[1:] == (LAST,):  # Format 1 ends there.
            self.stats = _enlarged(self.stats, (len(self.stats), _N_STATS))

    def __setstate__(self, state: dict[str, Array]) -> None:
        vars(self).update(state)
        self.__post_init__()

    def check(self) -> None:
        """The kernels rely on all this, and a file may hold anything."""
        used, listed, most, _ = self.counters.tolist()
        kinds = [array.dtype.name for array in self.arrays]
        require(kinds == ["int32", "float64", "int64", "int64", "float32"], "the types of an online model")
        room = len(self.weights)
        require(self.stats.shape == (room, _N_STATS) and self.measured.shape == (room,), "statistics for every slot")
        require(self.weights.ndim == 3 and self.weights.shape[1] == 2, "weights with their sums")
        require(0 <= listed < used <= room and used <= most and most > 1, "counts within the room")
        require(self.slot_of.shape == (BUCKETS,) and 0 <= self.slot_of.min() <= self.slot_of.max() < used, "used slots")
        own, places = self.measured[:listed], np.zeros(room)
        require(((own > 0) & (own < used)).all() and len(set(own)) == listed, "each measurement listed once")
        places[own] = 1 + np.arange(listed)
        require(np.array_equal(places, self.stats[:, PLACE]), "each measurement in its place")

    @classmethod
    def new(cls, max_features: int) -> "Linear":
        slots = np.zeros(BUCKETS, np.int32), np.zeros((1, _N_STATS)), np.zeros(1, np.int64)
        return cls(*slots, np.array([1, 0, max_features + 1, 0]), np.zeros((1, 2, LANES), np.float32))

    @property
    def arrays(self) -> tuple[Array, ...]:
        return self.slot_of, self.stats, self.measured, self.counters, self.weights

    def make_room(self, n_entries: int, n_columns: int = 0) -> bool:
        """Room for a row of this many new features, and for this many columns. True if the arrays were replaced."""
        room, _, width = self.weights.shape
        needed = min(self.counters[SLOTS] + n_entries, self.counters[MOST])
        if needed <= room and n_columns <= width:
            return False
        room = int(min(max(needed, 2 * room), self.counters[MOST])) if needed > room else room
        self.weights = _enlarged(self.weights, (room, 2, max(-(-n_columns // LANES) * LANES, width)))
        self.stats, self.measured = _enlarged(self.stats, (room, _N_STATS)), _enlarged(self.measured, (room,))
        return True


def _enlarged(array: Array, shape: tuple[int, ...]) -> Array:
    larger = np.zeros(shape, array.dtype)
    larger[tuple(map(slice, array.shape))] = array
    return larger


def refuse_values() -> InputError:
    return InputError("x holds an infinite or enormous value. Give finite numbers, with NaN for a gap.")


@kernel
def are_usable(values: Array) -> bool:
    for value in values:  # noqa: SIM110  (Numba has no generator expressions)
        if abs(value) > _LARGEST:
            return False
    return True


@kernel
def encode(arrays: tuple[Array, ...], buckets: Array, values: Array, allocate: bool) -> tuple[Array, Array]:
    """The row's slots and their scaled values, by the statistics of the rows before it."""
    slot_of, stats, measured, counters, _ = arrays
    n_measured, rows = counters[MEASURED], counters[ROWS]
    slots, scaled = np.zeros(len(values) + n_measured + 1, np.int64), np.zeros(len(values) + n_measured + 1, np.float32)
    n, squares, rarest, scale = n_measured + 1, 0.0, 1 + np.log(rows + 1), _MEASURES / np.sqrt(n_measured + 1)
    for at in range(n_measured):
        slots[at + 1] = measured[at]
        scaled[at + 1] = scale * min(max(-stats[measured[at], MEAN] * stats[measured[at], SCALE], -4.0), 4.0)
    for at in range(len(values)):
        value, bucket = values[at], buckets[at] & (BUCKETS - 1)
        if value == 0:
            continue
        slot = np.int64(slot_of[bucket])
        if slot == 0 and counters[SLOTS] == counters[MOST]:  # Once all slots are taken, new features share them.
            slot = 1 + bucket % (counters[MOST] - 1)
        elif slot == 0 and allocate and not np.isnan(value):
            slot = counters[SLOTS]
            counters[SLOTS] += 1
        if allocate:
            slot_of[bucket] = slot
        if stats[slot, PLACE]:
            z = (value - stats[slot, MEAN]) * stats[slot, SCALE]
            scaled[int(stats[slot, PLACE])] = 0 if np.isnan(z) else scale * min(max(z, -4.0), 4.0)
        elif not np.isnan(value):
            count, origin, weight = stats[slot, COUNT], stats[slot, ORIGIN], np.sign(value)
            if stats[slot, SQUARES] or value != origin:  # Then it is measured against its typical size.
                power = stats[slot, SQUARES] + origin * (2 * stats[slot, SUM] + origin * count) + value * value
                weight = value / np.sqrt(max(power, value * value) / (count + 1) + 1e-300)
            weight *= np.sqrt(max(rarest - stats[slot, MEAN], 1.0))
            slots[n], scaled[n], squares = slot, weight, squares + weight * weight
            n += slot > 0
    scale, scaled[0] = _TERMS / np.sqrt(squares + (n_measured > 0) * 4 + 1e-30), _INTERCEPT
    for at in range(n_measured + 1, n):
        scaled[at] *= scale
    return slots[:n], scaled[:n]


@kernel
def _is_stray(stats: Array, slot: int, value: float) -> bool:
    """Whether to keep a value such as 999999999 out of the statistics.

    They start again after a run of such values, which is a new level, or where an early one has drowned the rest.
    """
    count, origin = stats[slot, COUNT], stats[slot, ORIGIN]
    if stats[slot, PLACE]:
        far = abs(value - stats[slot, MEAN]) * stats[slot, SCALE] > _STRAY
        drowned = count < _YOUNG and 0 < abs(value - stats[slot, LAST]) * stats[slot, SCALE] < _DROWNED
    else:
        power = stats[slot, SQUARES] + origin * (2 * stats[slot, SUM] + origin * count)
        far, drowned = value * value * count > _STRAY**2 * power, False
    far = far and count >= _TELLING_RUN
    if far:
        stats[slot, RUN] = max(stats[slot, RUN], 0) + 1
    elif drowned:
        stats[slot, RUN] = min(stats[slot, RUN], 0) - 1
    elif value != stats[slot, LAST]:
        stats[slot, RUN] = 0
    stats[slot, LAST] = value
    if abs(stats[slot, RUN]) < _TELLING_RUN:
        return bool(far)
    for column in (COUNT, SUM, SQUARES, RUN):
        stats[slot, column] = 0
    return False


@kernel
def _forget(stats: Array, slot: int, rows: int, kept_share: float) -> None:
    """Make a feature younger, with the same mean and variance."""
    for column in (COUNT, SUM, SQUARES):
        stats[slot, column] *= kept_share
    stats[slot, BIRTH] += (rows - stats[slot, BIRTH]) * (1 - kept_share)


@kernel
def far_buckets(arrays: tuple[Array, ...], buckets: Array, values: Array, deviations: float) -> Array:
    """The bucket of each value that lies so many standard deviations from the mean of its measurement."""
    slot_of, stats = arrays[0], arrays[1]
    far = np.zeros(len(values), np.bool_)
    for at in range(len(values)):
        slot = slot_of[buckets[at] & (BUCKETS - 1)]
        if stats[slot, PLACE] and stats[slot, SQUARES] and stats[slot, COUNT] >= _TELLING_RUN:
            far[at] = abs(values[at] - stats[slot, MEAN]) * stats[slot, SCALE] > deviations
    return buckets[far]


@kernel
def remember(arrays: tuple[Array, ...], buckets: Array, values: Array) -> None:
    """Add a row that `encode` has allocated slots for to the statistics. Settled scales are renewed now and then."""
    slot_of, stats, measured, counters, _ = arrays
    counters[ROWS] += 1
    rows, renew = counters[ROWS], counters[ROWS] < 64 or counters[ROWS] % 16 == 0
    for at in range(len(values)):
        slot = slot_of[buckets[at] & (BUCKETS - 1)]
        if slot == 0 or values[at] == 0:
            continue
        if np.isnan(values[at]) or _is_stray(stats, slot, values[at]):
            stats[slot, BIRTH] += 1  # A gap is no zero, so this row does not count toward the feature's age.
            continue
        if stats[slot, COUNT] == 0:
            stats[slot, BIRTH], stats[slot, ORIGIN] = rows - 1, values[at]
        distance, count = values[at] - stats[slot, ORIGIN], stats[slot, COUNT] + 1
        stats[slot, COUNT] = count
        stats[slot, SUM] += distance
        stats[slot, SQUARES] += distance * distance
        if stats[slot, PLACE]:
            renew = renew or count <= _TELLING_RUN
            continue
        if stats[slot, SQUARES] > 0 and count >= max(3, (rows - stats[slot, BIRTH]) / 2):
            measured[counters[MEASURED]] = slot
            counters[MEASURED] += 1
            stats[slot, PLACE], renew = counters[MEASURED], True
            if count > _YOUNG / 2:  # It has only now begun to vary, so what it held may have been a sentinel.
                _forget(stats, slot, rows, _YOUNG / 2 / count)
        elif count < 32 or np.int64(count) % 8 == 0:
            stats[slot, MEAN] = np.log(count + 1)
    for at in range(counters[MEASURED] * renew - 1, -1, -1):
        slot = measured[at]
        age, origin = max(rows - stats[slot, BIRTH], 1), stats[slot, ORIGIN]
        zeros = max(age - stats[slot, COUNT], 0)
        mean = (stats[slot, SUM] - zeros * origin) / age
        variance = (stats[slot, SQUARES] + zeros * origin * origin) / age - mean * mean
        stats[slot, MEAN], stats[slot, SCALE] = origin + mean, 1 / np.sqrt(max(variance, 0) + 1e-200)
        if stats[slot, COUNT] < age / 4:
            counters[MEASURED] -= 1
            measured[at] = measured[counters[MEASURED]]
            stats[measured[at], PLACE], stats[slot, PLACE], stats[slot, MEAN] = (
                at + 1,
                0,
                np.log(stats[slot, COUNT] + 1),
            )
        elif age > _WINDOW:
            _forget(stats, slot, rows, 0.5)


@kernel
def forward(weights: Array, slots: Array, scaled: Array) -> Array:
    z = np.zeros(weights.shape[2], np.float32)
    for at in range(len(slots)):
        slot, value = np.uint64(slots[at]), scaled[at]
        for column in range(len(z)):
            z[column] += value * weights[slot, 0, column]
    return z


@kernel
def descend(weights: Array, slots: Array, scaled: Array, errors: Array, rates: Array) -> None:
    """`errors` and `rates` have one entry per column."""
    for at in range(len(slots)):
        slot, value = np.uint64(slots[at]), scaled[at]
        for column in range(len(errors)):
            gradient = value * errors[column]
            total = _FADE * weights[slot, 1, column] + gradient * gradient + np.float32(1e-20)
            weights[slot, 1, column] = total
            weights[slot, 0, column] -= rates[column] * gradient * rough_inverse_root(total + _FLOOR)
