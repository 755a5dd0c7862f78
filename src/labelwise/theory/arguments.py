"""Checks of the kinds of argument that recur in this package. Each names the argument in its error."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np

from labelwise.errors import InputError, wrong_type
from labelwise.outputs.spellings import label_array
from labelwise.runtime.arrays import Array
from labelwise.runtime.checks import check_at_least, check_count


def checked_labels(argument: str, labels: Any) -> Array:
    """The labels as an array, with one entry for each, or one row if they are vectors. Anything else is refused."""
    is_one_value = isinstance(labels, np.ndarray) and labels.ndim == 0
    if is_one_value or not isinstance(labels, Iterable):
        raise wrong_type(argument, labels, "a list of labels")
    return label_array(labels)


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
