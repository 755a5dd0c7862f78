"""Checks of the kinds of argument that recur in this package. Each names the argument in its error."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np

from labelwise.errors import InputError, wrong_type
from labelwise.models.weighting import positive_weights
from labelwise.outputs.spellings import label_array
from labelwise.runtime.arrays import Array
from labelwise.runtime.checks import check_at_least, check_count
from labelwise.tables.inputs import checked_weights

_MOST_COPIES = 10_000_000


def checked_labels(argument: str, labels: Any) -> Array:
    """The labels as an array, with one entry for each, or one row if they are vectors. Anything else is refused."""
    is_one_value = isinstance(labels, np.ndarray) and labels.ndim == 0
    if is_one_value or not isinstance(labels, Iterable):
        raise wrong_type(argument, labels, "a list of labels")
    return label_array(labels)


def rows_with_weight(sample_weight: Any, points: Array, labels: Array) -> tuple[Array, Array]:
    """The sample without its rows of weight 0, for a learner that makes nothing of a second copy of a row."""
    if sample_weight is None:
        return points, labels
    rows, _ = positive_weights(sample_weight, len(points))
    return points[rows], labels[rows]


def weights_as_copies(sample_weight: Any, n_rows: int) -> Array:
    """Row numbers, each as often as its weight says beside the others. The weights must be whole numbers."""
    weights = checked_weights(sample_weight, n_rows)
    broken_rows = np.flatnonzero((weights % 1 != 0) | (weights > _MOST_COPIES))
    if len(broken_rows) == 0:
        copies = weights.astype(np.int64)
        copies //= np.gcd.reduce(copies)
        if copies.sum() <= max(_MOST_COPIES, n_rows):
            return np.repeat(np.arange(n_rows), copies)
        raise InputError(f"sample_weight asks for over {_MOST_COPIES:,} copies of rows. Give smaller whole numbers.")
    row = broken_rows[0]
    raise InputError(
        f"sample_weight, row {row}: the weight is {weights[row]:g}, but this learner takes a weight as so many copies "
        f"of the row. Give whole numbers up to {_MOST_COPIES:,}."
    )


def check_label(label: int, n_labels: int) -> None:
    """Refuse a `label` that is no position, from 0, in a vector of `n_labels` outputs."""
    check_count("n_labels", n_labels)
    if not isinstance(label, Integral) or not 0 <= label < n_labels:
        raise InputError(f"label is {label!r}, with {n_labels} outputs. Give its position among them, from 0.")


def checked_coordinates(label: Any, n_labels: int) -> list[int]:
    """`label` as a list of positions in a vector of `n_labels` outputs. It may be one position, or several."""
    coordinates = list(label) if np.iterable(label) else [label]
    if not all(isinstance(at, Integral) and 0 <= int(at) < n_labels for at in coordinates):
        raise InputError(f"label is {label!r}. Give a coordinate from 0 to {n_labels - 1}.")
    return coordinates


def check_limit(argument: str, limit: object) -> None:
    """Refuse all but a number of 0 or more. Unlike a count, a limit may be written 1e6, or be infinite."""
    check_at_least(argument, limit, 0, may_be_infinite=True)
