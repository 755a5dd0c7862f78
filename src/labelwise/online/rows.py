"""Rows as the stream learners take them: each feature is a bucket, which is a hash of its name, with a value."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from labelwise.errors import InputError
from labelwise.runtime.arrays import Array
from labelwise.runtime.compiling import kernel

BUCKETS = 1 << 20
_LARGEST_VALUE = 1e100


class Row(NamedTuple):
    buckets: Array
    """int64."""
    values: Array
    """float64, with NaN for a gap."""


@dataclass(frozen=True)
class Rows:
    """Many rows, end to end, as in a CSR matrix."""

    starts: Array
    """Where each row begins in the other two arrays, and then where the last one ends."""
    buckets: Array
    values: Array

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "Rows":
        return cls(
            starts=np.cumsum([0, *(len(row.buckets) for row in rows)]),
            buckets=np.concatenate([np.zeros(0, np.int64), *(row.buckets for row in rows)]),
            values=np.concatenate([np.zeros(0), *(row.values for row in rows)]),
        )

    def __len__(self) -> int:
        return len(self.starts) - 1

    def row(self, at: int) -> Row:
        entries = slice(self.starts[at], self.starts[at + 1])
        return Row(self.buckets[entries], self.values[entries])

    def only(self, kept: Array) -> "Rows":
        """The rows that `kept` marks."""
        lengths = np.diff(self.starts)
        entries = np.repeat(kept, lengths)
        return Rows(np.append(0, np.cumsum(lengths[kept])), self.buckets[entries], self.values[entries])

    def part(self, start: int, stop: int) -> "Rows":
        entries = slice(self.starts[start], self.starts[stop])
        return Rows(self.starts[start : stop + 1] - self.starts[start], self.buckets[entries], self.values[entries])


@kernel
def are_usable(values: Array) -> bool:
    """Whether no value is so large that sums of its square would overflow. A gap is usable."""
    for value in values:  # noqa: SIM110  (Numba has no generator expressions)
        if abs(value) > _LARGEST_VALUE:
            return False
    return True


def unusable_value_error() -> InputError:
    return InputError("x holds an infinite or enormous value. Give finite numbers, with NaN for a gap.")


def check_usable(values: Array) -> None:
    if not are_usable(values):
        raise unusable_value_error()
