"""A linear model that scales its own inputs and learns by AdaGrad: the part that both stream learners share.

Numba takes microseconds to work out the type of a named tuple that comes from Python, which is as long as a row takes.
So Python hands a kernel the plain tuple `Linear.arrays`, and the kernel gives its items their names with `unpack`.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from labelwise.errors import require
from labelwise.online.borrowing import borrowed
from labelwise.online.feature_stats import COUNTERS, N_STATS, STATS, FeatureTable, remember
from labelwise.online.rows import BUCKETS, Row, Rows
from labelwise.online.scaling import ScaledRow, are_far, scale_row
from labelwise.runtime.arrays import Array
from labelwise.runtime.compiling import kernel, rough_inverse_root
from labelwise.runtime.stored import stored

LinearArrays: TypeAlias = tuple[Array, Array, Array, Array, Array]

WEIGHT, SQUARED_GRADIENTS = 0, 1
"""Positions on the middle axis of `Linear.weights`."""
_LANES = 32
"""The number of outputs is rounded up to a multiple of this, so that loops over them vectorise whole."""
_FADE = np.float32(1 - 1 / 4000)
"""AdaGrad's sums forget at about 4,000 rows, so that they follow a drift."""
_LEAST_SQUARES = np.float32(0.1)
_N_STATS_IN_FORMAT_1 = 8


@stored("online.linear")
@dataclass
class Linear:
    """The first four fields are a `FeatureTable`, in plain arrays of numbers. Arrays have room for more slots."""

    slot_of: Array
    stats: Array
    measured: Array
    counters: Array
    weights: Array
    """Slots x (the weights, then their sums of squared gradients) x outputs."""

    def __post_init__(self) -> None:
        if self.stats.shape[1:] == (_N_STATS_IN_FORMAT_1,):
            self.stats = _enlarged(self.stats, (len(self.stats), N_STATS))

    def __setstate__(self, state: dict[str, Array]) -> None:
        vars(self).update(state)
        self.__post_init__()

    @classmethod
    def new(cls, max_features: int) -> "Linear":
        counters = np.zeros(1, COUNTERS)
        counters["n_slots"] = 1  # The intercept's.
        counters["most_slots"] = max_features + 1
        return cls(
            slot_of=np.zeros(BUCKETS, np.int32),
            stats=np.zeros((1, N_STATS)),
            measured=np.zeros(1, np.int64),
            counters=counters.view(np.int64),
            weights=np.zeros((1, 2, _LANES), np.float32),
        )

    @property
    def arrays(self) -> LinearArrays:
        return self.slot_of, self.stats, self.measured, self.counters, self.weights

    @property
    def n_outputs(self) -> int:
        """How many outputs it has room for."""
        return int(self.weights.shape[2])

    def outputs(self, row: Row) -> Array:
        """The weighted sum of the row's scaled values, for each of the `n_outputs`."""
        return _outputs(self.arrays, row.buckets, row.values)

    def learn(self, row: Row, errors: Array, rates: Array) -> None:
        """Take one step. `errors` and `rates` hold each output's gradient and learning rate, as float32."""
        self.make_room(n_features=len(row.values))
        _learn(self.arrays, row.buckets, row.values, errors, rates)

    def forget_output(self, output: int) -> None:
        self.weights[:, :, output] = 0

    def far_buckets(self, rows: Rows, deviations: float) -> Array:
        """The bucket of each value that lies over so many standard deviations from the mean of its measurement."""
        return np.asarray(rows.buckets[_are_far(self.arrays, rows.buckets, rows.values, deviations)])

    def make_room(self, *, n_features: int = 0, n_outputs: int = 0) -> bool:
        """Make room for so many more features, and for so many outputs in all. True if the arrays were replaced."""
        n_slots, _, most_slots, _ = self.counters.tolist()
        room = len(self.weights)
        needed = min(n_slots + n_features, most_slots)
        if needed <= room and n_outputs <= self.n_outputs:
            return False
        if needed > room:
            room = min(max(needed, 2 * room), most_slots)
        width = max(_LANES * int(np.ceil(n_outputs / _LANES)), self.n_outputs)
        self.weights = _enlarged(self.weights, (room, 2, width))
        self.stats = _enlarged(self.stats, (room, N_STATS))
        self.measured = _enlarged(self.measured, (room,))
        return True

    def check(self) -> None:
        """Refuse arrays that do not fit together. A file may hold anything, and the kernels check no bounds."""
        types = [array.dtype.name for array in self.arrays]
        require(types == ["int32", "float64", "int64", "int64", "float32"], "the types of an online model")
        require(all(array.flags.c_contiguous for array in self.arrays), "arrays that are stored row by row")
        n_slots, n_measured, most_slots, _ = self.counters.tolist()
        room = len(self.weights)
        require(self.stats.shape == (room, N_STATS) and self.measured.shape == (room,), "statistics for every slot")
        require(self.weights.ndim == 3 and self.weights.shape[1] == 2, "weights with their sums")
        require(0 <= n_measured < n_slots <= min(room, most_slots) and most_slots > 1, "counts within the room")
        require(self.slot_of.shape == (BUCKETS,), "a slot for every bucket")
        require(self.slot_of.min() >= 0 and self.slot_of.max() < n_slots, "used slots")
        measured = self.measured[:n_measured]
        require(((measured > 0) & (measured < n_slots)).all(), "measurements in used slots")
        require(len(set(measured)) == n_measured, "each measurement listed once")
        places = np.zeros(room)
        places[measured] = 1 + np.arange(n_measured)
        require(np.array_equal(places, self.stats.view(STATS)["place"][:, 0]), "each measurement in its place")


def _enlarged(array: Array, shape: tuple[int, ...]) -> Array:
    """A copy of the array, padded with zeros to this shape."""
    larger = np.zeros(shape, array.dtype)
    larger[tuple(map(slice, array.shape))] = array
    return larger


@kernel
def unpack(arrays: LinearArrays) -> tuple[FeatureTable, Array]:
    """The features and the weights, as borrowed views of `Linear.arrays`."""
    slot_of, stats, measured, counters, weights = arrays
    features = FeatureTable(
        slot_of=borrowed(slot_of),
        stats=borrowed(stats).view(STATS)[:, 0],
        measured=borrowed(measured),
        counters=borrowed(counters).view(COUNTERS),
    )
    return features, borrowed(weights)


@kernel
def has_room(features: FeatureTable, n_features: int) -> bool:
    """Whether so many new features could be learned without `Linear.make_room`."""
    counters = features.counters[0]
    return bool(min(counters.n_slots + n_features, counters.most_slots) <= len(features.stats))


@kernel
def forward(weights: Array, row: ScaledRow) -> Array:
    """Each output's weighted sum of the row's values."""
    sums = np.zeros(weights.shape[2], np.float32)
    for at in range(len(row.slots)):
        slot = np.uint64(row.slots[at])  # An unsigned index needs no test for counting from the end.
        value = row.values[at]
        for output in range(len(sums)):
            sums[output] += value * weights[slot, WEIGHT, output]
    return sums


@kernel
def descend(weights: Array, row: ScaledRow, errors: Array, rates: Array) -> None:
    """One step of AdaGrad. `errors` and `rates` hold each output's gradient and learning rate."""
    for at in range(len(row.slots)):
        slot = np.uint64(row.slots[at])
        value = row.values[at]
        for output in range(len(errors)):
            gradient = value * errors[output]
            # The last term keeps the sum from fading into subnormal numbers, which are slow.
            squares = _FADE * weights[slot, SQUARED_GRADIENTS, output] + gradient * gradient + np.float32(1e-20)
            weights[slot, SQUARED_GRADIENTS, output] = squares
            weights[slot, WEIGHT, output] -= rates[output] * gradient * rough_inverse_root(squares + _LEAST_SQUARES)


@kernel
def _outputs(arrays: LinearArrays, buckets: Array, values: Array) -> Array:
    features, weights = unpack(arrays)
    return forward(weights, scale_row(features, Row(buckets, values), allocate=False))


@kernel
def _learn(arrays: LinearArrays, buckets: Array, values: Array, errors: Array, rates: Array) -> None:
    features, weights = unpack(arrays)
    row = Row(buckets, values)
    descend(weights, scale_row(features, row, allocate=True), errors, rates)
    remember(features, row)


@kernel
def _are_far(arrays: LinearArrays, buckets: Array, values: Array, deviations: float) -> Array:
    features, _ = unpack(arrays)
    return are_far(features, Row(buckets, values), deviations)
