"""From what a user gives as a finite class to a checked array of labels, with a row for each hypothesis."""

from collections.abc import Hashable
from typing import Any, Protocol, runtime_checkable

import numpy as np

from labelwise.errors import InputError, WrongTypeError, counted, quoted, wrong_type
from labelwise.outputs.spellings import label_array
from labelwise.runtime.arrays import Array

_WANTED = "a list of rows, each with a label for every point"


@runtime_checkable
class _ArrayLike(Protocol):
    """An array or a frame, of any library."""

    def __array__(self) -> Array: ...


def checked_table(table: Any) -> Array:
    """A new array of hypotheses x points, with one more axis if the labels are vectors. No label may be missing."""
    if isinstance(table, str | bytes):
        raise wrong_type("The table", table, _WANTED)
    if isinstance(table, _ArrayLike):
        given = np.asarray(table)
        values = given.copy() if given.dtype.kind in "biuf" else _from_rows(given.tolist())
    else:
        values = _from_rows(table)
    if values.ndim not in (2, 3) or values.size == 0:
        raise InputError(
            f"The table has shape {values.shape}, and so is empty or has the wrong number of axes. "
            "Give at least one hypothesis, as a row with a label for each point."
        )
    is_missing = _is_missing(values)
    if is_missing.any():
        row, point, *_ = np.argwhere(is_missing)[0]
        raise InputError(f"The table's row {row} has no label at point {point}. Every hypothesis labels every point.")
    return values


def _is_missing(values: Array) -> Array:
    """For each cell, whether it is None or NaN, or infinite in a table of numbers."""
    if values.dtype != object:
        return np.asarray(~np.isfinite(values))
    is_nan = values != values
    return np.asarray(is_nan | (values == None))  # noqa: E711  (cell by cell)


def _from_rows(table: Any) -> Array:
    """The array of a list of rows, which must be equally long and have hashable labels."""
    try:
        rows = [list(row) for row in table]
    except TypeError:
        raise WrongTypeError(f"The table is {quoted(table)}. Give {_WANTED}.") from None
    n_points = len(rows[0]) if rows else 0
    for number, row in enumerate(rows):
        if len(row) != n_points:
            raise InputError(
                f"The table is ragged: row {number} has {counted(len(row), 'label')}, but row 0 has {n_points}. "
                "Give every hypothesis a label for every point."
            )
    cells = label_array([cell for row in rows for cell in row])
    if cells.dtype == object and not all(isinstance(cell, Hashable) for cell in cells):
        raise InputError("The table is ragged, or has unhashable labels. Give label vectors of numbers, of one length.")
    return cells.reshape(len(rows), n_points, *cells.shape[1:]) if cells.size else cells
