"""Labels of any kind as plain arrays, and the two spellings of a binary label: 0/1 and -1/+1.

Here a label is one row's whole answer: a number, a vector of numbers, or any other object.
"""

from collections.abc import Hashable, Iterable, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from narwhals.dependencies import is_into_dataframe, is_into_series
from scipy import sparse

from labelwise.errors import InputError
from labelwise.runtime.arrays import Array, dense

_MOST_LISTED_LABELS = 10


def label_array(labels: Iterable[Any]) -> Array:
    """The labels as an array: flat if they are numbers, 2-D if they are vectors of one length, or else of objects."""
    if isinstance(labels, np.ndarray) and labels.dtype.kind in "biuf":
        return labels
    if isinstance(labels, np.ndarray) or sparse.issparse(labels) or is_into_dataframe(labels) or is_into_series(labels):
        labels = dense(labels).tolist()
    cells = list(labels)
    are_vectors = all(isinstance(cell, list | tuple | np.ndarray) for cell in cells) and len(set(map(len, cells))) == 1
    values = (value for cell in cells for value in cell) if are_vectors else cells
    if all(isinstance(value, Real | np.bool_) for value in values):
        return np.array(cells)
    return np.fromiter(cells, object, len(cells))


def label_keys(labels: Array) -> list[Hashable]:
    """The labels as plain Python values, with a tuple for each label vector."""
    return list(map(tuple, labels.tolist())) if labels.ndim == 2 else labels.tolist()


def is_binary(labels: Array) -> bool:
    """Whether the labels are all 0/1, or all -1/+1."""
    if labels.dtype.kind not in "biuf":
        return False
    on = labels == 1
    return bool((on | (labels == 0)).all() or (on | (labels == -1)).all())


def spelt_like(labels: Array, example: Array) -> Array:
    """Binary labels with -1 for "off" if `example` has it so, and 0 otherwise. Other labels are left as they are."""
    if not (is_binary(example) and is_binary(labels)):
        return labels
    off = -1 if (example < 0).any() else 0
    return np.where(labels > 0, 1, off)


def common_spelling(examples: Sequence[Array]) -> Array:
    """The labels of all the examples, flat. If each is binary, "off" is written as in the first that has it."""
    labels = np.concatenate([example.ravel() for example in examples])
    if not all(is_binary(example) for example in examples):
        return labels
    first_off = labels[labels != 1][:1]
    return spelt_like(labels > 0, first_off)


def all_vectors(n_labels: int) -> Array:
    """Every vector of 0/1, in the order of binary numbers. The first label is the highest bit."""
    if not isinstance(n_labels, Integral) or not 1 <= n_labels <= _MOST_LISTED_LABELS:
        raise InputError(f"n_labels is {n_labels!r}. Every label vector is listed, so give 1 to {_MOST_LISTED_LABELS}.")
    return np.asarray((np.arange(2**n_labels)[:, None] >> np.arange(n_labels)[::-1]) & 1)
