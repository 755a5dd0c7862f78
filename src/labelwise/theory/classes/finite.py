"""A class written down as a table."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np

from labelwise.errors import InputError, counted
from labelwise.losses.base import RowLoss
from labelwise.outputs.spellings import label_array, label_keys
from labelwise.runtime.arrays import Array
from labelwise.theory.classes.base import (
    MOST_LABELINGS,
    HypothesisClass,
    Labelings,
    least_row,
    point_numbers,
    refuse_over,
)

_MOST_CELLS = 100_000_000


@dataclass(frozen=True)
class Row:
    """One hypothesis of a table."""

    index: int
    labels: Array

    def __call__(self, X: Array) -> Array:
        return np.asarray(self.labels[X[:, 0]])


class FiniteClass(HypothesisClass):
    """Hypotheses x points of any hashable labels or real values, or hypotheses x points x K of label vectors.

    The points are the column numbers, from 0.

    >>> thresholds = FiniteClass([[1, 1], [0, 1], [0, 0]])
    >>> thresholds.realises([0, 1], [1, 0]), thresholds.product(thresholds).table.shape
    (False, (9, 2, 2))
    """

    def __init__(self, table: Any) -> None:
        self.table = _checked(table)
        self.table.flags.writeable = False

    def __repr__(self) -> str:
        return f"FiniteClass({len(self)} hypotheses, {self.n_points} points, {len(self.labels)} labels)"

    def __len__(self) -> int:
        return len(self.table)

    @property
    def n_points(self) -> int:
        return int(self.table.shape[1])

    @cached_property
    def labels(self) -> list[Hashable]:
        """The distinct labels, sorted if they can be. A label vector is a tuple."""
        distinct: list[Any] = list(dict.fromkeys(self._cells))
        with suppress(TypeError):
            return sorted(distinct)
        return distinct

    @cached_property
    def positions(self) -> dict[Hashable, int]:
        return {label: at for at, label in enumerate(self.labels)}

    @cached_property
    def codes(self) -> Array:
        """The table as positions in `labels`."""
        return np.array([self.positions[cell] for cell in self._cells], np.int32).reshape(self.table.shape[:2])

    @cached_property
    def distinct_rows(self) -> Array:
        return np.sort(np.unique(self.codes, axis=0, return_index=True)[1])

    def restrict(self, label: int | Sequence[int]) -> "FiniteClass":
        if self.table.ndim != 3:
            raise InputError("The class has no label vectors to restrict. Give a table of hypotheses x points x K.")
        if not all(isinstance(k, Integral) and 0 <= int(k) < self.table.shape[2] for k in np.ravel(label)):
            raise InputError(f"label is {label!r}. Give a coordinate from 0 to {self.table.shape[2] - 1}.")
        return FiniteClass(
            self.table[:, :, label if isinstance(label, Integral) else list(np.ravel(label))]
        )._distinct()

    def project(self, points: Any) -> "FiniteClass":
        """The distinct labelings of these points, which are numbered anew from 0."""
        return FiniteClass(self.table[:, self.points(points)[:, 0]])._distinct()

    def product(self, other: "FiniteClass") -> "FiniteClass":
        """Every pair of hypotheses on the same points, with their labels joined into one vector."""
        if other.n_points != self.n_points:
            raise InputError(f"The classes have {self.n_points} and {other.n_points} points. A product needs the same.")
        return self._pairs(other, np.atleast_3d(self.table), np.atleast_3d(other.table), axis=2)

    def beside(self, other: "FiniteClass") -> "FiniteClass":
        """Every pair of hypotheses on separate points: first this class's, then the other's."""
        if self.table.shape[2:] != other.table.shape[2:]:
            raise InputError("The classes have label vectors of different lengths. Give two of the same kind.")
        return self._pairs(other, self.table, other.table, axis=1)

    def discretise(self, alpha: float) -> "FiniteClass":
        if self.table.dtype == object:
            raise InputError("Only a table of numbers can be discretised. Leave alpha out.")
        return FiniteClass(cells_of(self.table, alpha))

    def graph_class(self) -> "FiniteClass":
        """The binary class [h(x) = y]. The pair of point x and label number j is its point x * len(labels) + j."""
        return FiniteClass(
            (self.codes[:, :, None] == np.arange(len(self.labels))).reshape(len(self), -1).astype(np.int8)
        )

    def points(self, X: Any) -> Array:
        return point_numbers(X, self.n_points)

    def labels_at(self, point: Array) -> Sequence[Any]:
        return self.labels

    def consistent(self, X: Array, y: Array, rng: np.random.Generator | None = None) -> Row | None:
        """The first such row."""
        rows = np.arange(len(self))
        for point, label in set(zip(X[:, 0].tolist(), label_keys(y), strict=True)):
            rows = rows[self.codes[rows, point] == self.positions.get(label, -1)]
        return Row(int(rows[0]), self.table[rows[0]]) if len(rows) else None

    def least_loss(self, X: Array, y: Array, loss: RowLoss, rng: np.random.Generator | None = None) -> Row:
        step = max(1, 4_000_000 // max(y.size, 1))
        bests = [at + least_row(self.table[at : at + step, X[:, 0]], y, loss) for at in range(0, len(self), step)]
        best = bests[least_row(self.table[bests][:, X[:, 0]], y, loss)] if len(bests) > 1 else bests[0]
        return Row(best, self.table[best])

    def labelings(self, X: Any, most: int = MOST_LABELINGS) -> Labelings:
        """A table needs no search: its labelings are its distinct rows on the points."""
        points = self.points(X)[:, 0]
        rows = np.unique(self.codes[:, np.unique(points)], axis=0, return_index=True)[1]
        refuse_over(len(rows), most)
        return Labelings(self.table[np.sort(rows)][:, points], 0)

    def n_labelings(self, distinct: Array) -> int:
        return len(np.unique(self.codes[:, distinct[:, 0]], axis=0))

    @property
    def _cells(self) -> list[Hashable]:
        return label_keys(self.table.reshape(-1, *self.table.shape[2:]))

    @cached_property
    def _spelling(self) -> Array:
        return label_array(self.labels)

    def _distinct(self) -> "FiniteClass":
        return FiniteClass(self.table[self.distinct_rows])

    def _pairs(self, other: "FiniteClass", left: Array, right: Array, axis: int) -> "FiniteClass":
        if (cells := left.size * len(other) + right.size * len(self)) > _MOST_CELLS:
            raise InputError(f"The table would have {cells:,} cells. Use labelwise.theory.Product, which needs none.")
        joined = np.concatenate([left.repeat(len(other), 0), right[np.tile(np.arange(len(other)), len(self))]], axis)
        return FiniteClass(
            [list(map(tuple, row)) for row in joined] if axis == 2 and joined.dtype == object else joined
        )


def cells_of(values: Array, alpha: float) -> Array:
    if not isinstance(alpha, Real) or not 0 < alpha < np.inf:
        raise InputError(f"alpha is {alpha!r}. Give the width of a cell, a positive number.")
    return np.asarray(np.floor(values / alpha + 1e-9), np.int64)  # 0.3 / 0.1 is a shade under 3.


def as_finite(hypotheses: Any) -> FiniteClass:
    """A table as a class; or an implicit class on finitely many points, written out."""
    if isinstance(hypotheses, FiniteClass):
        return hypotheses
    if not isinstance(hypotheses, HypothesisClass):
        return FiniteClass(hypotheses)
    if not hasattr(hypotheses, "n_points"):
        raise InputError("This class has infinitely many points. Choose some: FiniteClass(H.labelings(points).table).")
    return FiniteClass(hypotheses.labelings(np.arange(hypotheses.n_points)).table)


def _checked(table: Any) -> Array:
    given = np.asarray(table) if hasattr(table, "shape") else table
    if isinstance(given, np.ndarray) and given.dtype.kind in "biuf":
        values = given.copy()
    else:
        values = _from_rows(given.tolist() if isinstance(given, np.ndarray) else given)
    if values.ndim not in (2, 3) or values.size == 0:
        raise InputError(
            f"The table has shape {values.shape}, and so is empty or has the wrong number of axes. "
            "Give at least one hypothesis, as a row with a label for each point."
        )
    gaps = ~np.isfinite(values) if values.dtype != object else (values != values) | (values == None)  # noqa: E711
    if gaps.any():
        row, point = np.argwhere(gaps)[0][:2]
        raise InputError(f"The table's row {row} has no label at point {point}. Every hypothesis labels every point.")
    return values


def _from_rows(table: Any) -> Array:
    try:
        rows = [list(row) for row in table]
    except TypeError:
        raise InputError("The table must be a list of rows, each with a label for every point.") from None
    for number, row in enumerate(rows):
        if len(row) != len(rows[0]):
            raise InputError(
                f"The table is ragged: row {number} has {counted(len(row), 'label')}, but row 0 has {len(rows[0])}. "
                "Give every hypothesis a label for every point."
            )
    cells = label_array([cell for row in rows for cell in row])
    if cells.dtype == object and not all(isinstance(cell, Hashable) for cell in cells):
        raise InputError("The table is ragged, or has unhashable labels. Give label vectors of numbers, of one length.")
    return cells.reshape(len(rows), len(rows[0]) if rows else 0, *cells.shape[1:]) if cells.size else cells
