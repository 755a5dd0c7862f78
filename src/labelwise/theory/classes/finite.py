"""A class of hypotheses written down as a table: a row for each hypothesis, and a column for each point.

A cell holds the label that its hypothesis gives its point. A label's code is its position among the table's distinct
labels, so that labels of any kind can be handled as integers.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, Protocol

import numpy as np

from labelwise.errors import InputError, check_type
from labelwise.losses.base import RowLoss
from labelwise.outputs.spellings import is_binary, label_array, label_keys, spelt_like
from labelwise.runtime.arrays import Array, row_chunks
from labelwise.runtime.checks import check_positive, implements
from labelwise.theory.arguments import check_limit, checked_coordinates
from labelwise.theory.classes.base import (
    MOST_LABELINGS,
    HypothesisClass,
    Labelings,
    best_labeling,
    point_numbers,
    refuse_over,
)
from labelwise.theory.classes.tables import checked_table

NO_CODE = -1
"""The code of a label that the table does not have."""
_MOST_CELLS = 100_000_000
"""The largest table that combining two classes may make."""
_ROUNDING = 1e-9
"""It is added before rounding down, as in floating point 0.3 / 0.1 is a shade under 3."""


@dataclass(frozen=True)
class Row:
    """The hypothesis in row `index` of a table. It gives point i the label `labels[i]`."""

    index: int
    labels: Array

    def __call__(self, X: Array) -> Array:
        return np.asarray(self.labels[X[:, 0]])


class FiniteClass(HypothesisClass):
    """A hypothesis class written down as a table: a row for each hypothesis, and a column for each point.

    The points are the column numbers, from 0, and those are what a learner takes as `X`.

    Parameters
    ----------
    table : array-like of shape (n_hypotheses, n_points) or (n_hypotheses, n_points, n_labels)
        The label that each hypothesis gives each point: any hashable value, a real number, or a vector of numbers.

    Examples
    --------
    >>> from labelwise.theory import FiniteClass
    >>> thresholds = FiniteClass([[1, 1], [0, 1], [0, 0]])
    >>> thresholds.realises([0, 1], [1, 0])
    False
    >>> thresholds.product(thresholds)
    FiniteClass(9 hypotheses, 2 points, 4 labels)
    """

    def __init__(self, table: Any) -> None:
        self.table = checked_table(table)
        self.table.flags.writeable = False

    def __repr__(self) -> str:
        return f"FiniteClass({len(self)} hypotheses, {self.n_points} points, {len(self.labels)} labels)"

    def __len__(self) -> int:
        return len(self.table)

    @property
    def n_points(self) -> int:
        """The number of columns."""
        return int(self.table.shape[1])

    @cached_property
    def labels(self) -> list[Hashable]:
        """The distinct labels, sorted if they can be. A label vector is a tuple."""
        distinct: list[Any] = list(dict.fromkeys(self._cells))
        try:
            return sorted(distinct)
        except TypeError:
            return distinct

    @cached_property
    def positions(self) -> dict[Hashable, int]:
        """Each label's code, which is its position in `labels`."""
        return {label: code for code, label in enumerate(self.labels)}

    @cached_property
    def codes(self) -> Array:
        """Hypotheses x points: the table, with each label's position in `labels` in its place."""
        return np.array([self.positions[cell] for cell in self._cells], np.int32).reshape(self.table.shape[:2])

    @cached_property
    def distinct_rows(self) -> Array:
        """The numbers of the rows that repeat no earlier row."""
        return _first_of_each(self.codes)

    def restrict(self, label: int | Sequence[int]) -> "FiniteClass":
        # The class of one coordinate of the label vectors, or of several, without the rows that then repeat.
        if self.table.ndim != 3:
            raise InputError("The class has no label vectors to restrict. Give a table of hypotheses x points x K.")
        coordinates = checked_coordinates(label, self.table.shape[2])
        table = self.table[:, :, label] if isinstance(label, Integral) else self.table[:, :, coordinates]
        return FiniteClass(table)._without_repeats()

    def project(self, points: Any) -> "FiniteClass":
        """The class on some of its points alone, without the rows that then repeat.

        Parameters
        ----------
        points : sequence of int
            The columns to keep. They are numbered anew from 0.
        """
        columns = self.points(points)[:, 0]
        return FiniteClass(self.table[:, columns])._without_repeats()

    def product(self, other: "FiniteClass") -> "FiniteClass":
        """Every pair of a hypothesis of this class and one of the other, with their labels joined into one vector.

        Parameters
        ----------
        other : FiniteClass
            A class on as many points.
        """
        check_type("other", other, FiniteClass, "a FiniteClass")
        if other.n_points != self.n_points:
            raise InputError(f"The classes have {self.n_points} and {other.n_points} points. A product needs the same.")
        table = _all_pairs(np.atleast_3d(self.table), np.atleast_3d(other.table), axis=2)
        if table.dtype == object:  # Only vectors of numbers have an axis of their own.
            return FiniteClass([[tuple(vector) for vector in row] for row in table])
        return FiniteClass(table)

    def beside(self, other: "FiniteClass") -> "FiniteClass":
        """Every pair of hypotheses, on separate points: first this class's points, then the other's.

        Parameters
        ----------
        other : FiniteClass
            A class with the same kind of label.
        """
        check_type("other", other, FiniteClass, "a FiniteClass")
        if self.table.shape[2:] != other.table.shape[2:]:
            raise InputError("The classes have label vectors of different lengths. Give two of the same kind.")
        return FiniteClass(_all_pairs(self.table, other.table, axis=1))

    def discretise(self, alpha: float) -> "FiniteClass":
        # The class with the integer floor(value / alpha) in place of each value.
        if self.table.dtype == object:
            raise InputError("Only a table of numbers can be discretised. Leave alpha out.")
        check_positive("alpha", alpha, hint="It is the width of a cell.")
        cells = np.floor(self.table / alpha + _ROUNDING)
        return FiniteClass(cells.astype(np.int64))

    def graph_class(self) -> "FiniteClass":
        """The binary class that says, for each pair of a point x and a label y, whether a hypothesis gives y to x.

        The pair of x and `labels[j]` is its point x * len(labels) + j. Its `vc_dimension` is the `graph_dimension` of
        this class.
        """
        gives_label = self.codes[:, :, None] == np.arange(len(self.labels))
        return FiniteClass(gives_label.reshape(len(self), -1).astype(np.int8))

    def points(self, X: Any) -> Array:
        # The numbers of the points' columns, checked, as rows x 1.
        return point_numbers(X, self.n_points)

    def labels_at(self, point: Array) -> Sequence[Any]:
        # All the table's labels. It does no harm to list some that this point never has.
        return self.labels

    def consistent(self, X: Array, y: Array, rng: np.random.Generator | None = None) -> Row | None:
        # The first row that gives the points exactly these labels, or None if there is none.
        rows = np.arange(len(self))
        for point, label in set(zip(X[:, 0].tolist(), label_keys(y), strict=True)):
            rows = rows[self.codes[rows, point] == self.positions.get(label, NO_CODE)]
        return self._row(int(rows[0])) if len(rows) else None

    def least_loss(self, X: Array, y: Array, loss: RowLoss, rng: np.random.Generator | None = None) -> Row:
        # The first row with the least loss against `y`.
        columns = X[:, 0]
        # The best of each chunk of rows is found first, as all rows on a long sample may not fit in memory.
        chunks = row_chunks(len(self), y.size)
        finalists = [rows.start + best_labeling(self.table[rows, columns], y, loss) for rows in chunks]
        if len(finalists) == 1:
            return self._row(finalists[0])
        return self._row(finalists[best_labeling(self.table[finalists][:, columns], y, loss)])

    def labelings(self, X: Any, most: int = MOST_LABELINGS) -> Labelings:
        # Every way to label the points. A table needs no search: those are its distinct rows on their columns.
        check_limit("most", most)
        columns = self.points(X)[:, 0]
        rows = _first_of_each(self.codes[:, np.unique(columns)])
        refuse_over(len(rows), most)
        return Labelings(self.table[rows][:, columns], queries=0)

    def n_labelings(self, distinct: Array) -> int:
        # In how many ways the class can label these points.
        return len(np.unique(self.codes[:, distinct[:, 0]], axis=0))

    @property
    def _cells(self) -> list[Hashable]:
        """The table's labels, row after row."""
        return label_keys(self.table.reshape(-1, *self.table.shape[2:]))

    @cached_property
    def _spelling(self) -> Array:
        """The distinct labels as an array. They show whether "off" is written as 0 or as -1."""
        return label_array(self.labels)

    def _spelling_at(self, X: Array) -> Array:
        return self._spelling

    def _row(self, index: int) -> Row:
        """The hypothesis in this row of the table."""
        return Row(index, self.table[index])

    def _without_repeats(self) -> "FiniteClass":
        """The same class, with only the first of equal rows."""
        return FiniteClass(self.table[self.distinct_rows])


class _OnNumberedPoints(Protocol):
    """A class whose points are 0 to `n_points` - 1."""

    @property
    def n_points(self) -> int: ...

    def labelings(self, X: Any, /) -> FiniteClass: ...


def as_finite(hypotheses: Any) -> FiniteClass:
    """The class as a `FiniteClass`. It may be one already, a bare table, or any class on finitely many points."""
    if isinstance(hypotheses, FiniteClass):
        return hypotheses
    if not isinstance(hypotheses, HypothesisClass):
        return FiniteClass(hypotheses)
    if implements(hypotheses, _OnNumberedPoints):
        return FiniteClass(hypotheses.labelings(np.arange(hypotheses.n_points)).table)
    raise InputError(
        "This class's points cannot be listed. Choose some: FiniteClass(H.labelings(points).table). "
        "Or, if it is your own and its points are numbered from 0, give it the attribute n_points."
    )


def label_key_like(label: Any, example: Array) -> Hashable:
    """One label in hashable form. If it is binary, it writes "off" as the labels `example` do, as 0 or as -1."""
    key = label_keys(spelt_like(label_array([label]), example))[0]
    check_type("The label", key, Hashable, "a number, a text or a vector of numbers")
    return key


def _first_of_each(rows: Array) -> Array:
    """The numbers of the rows that repeat no earlier row, in order."""
    _, first_rows = np.unique(rows, axis=0, return_index=True)
    return np.sort(first_rows)


def _all_pairs(left: Array, right: Array, axis: int) -> Array:
    """Each row of `left` with each row of `right`, joined along `axis`. Two binary tables get one spelling."""
    n_cells = left.size * len(right) + right.size * len(left)
    if n_cells > _MOST_CELLS:
        raise InputError(f"The table would have {n_cells:,} cells. Use labelwise.theory.Product, which needs none.")
    if is_binary(left) and is_binary(right) and not is_binary(np.append(left, right)):
        right = spelt_like(right, left)
    left_rows, right_rows = np.divmod(np.arange(len(left) * len(right)), len(right))
    return np.concatenate([left[left_rows], right[right_rows]], axis)
