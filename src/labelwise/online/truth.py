"""The true labels of a stream's rows, where a new label may come with any row."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from labelwise.errors import InputError, quoted
from labelwise.online.inputs import UNKNOWN, label_vector
from labelwise.outputs.labels import Labels, natural_order
from labelwise.outputs.mentions import COLLECTIONS, UnclearValueError, mentions_of, vector_of
from labelwise.outputs.printed import printed_value
from labelwise.runtime.arrays import Array, row_chunks


class Truth(NamedTuple):
    names: Sequence[str] | None
    """The label of each column. None if the columns go by position."""
    values: Array
    """Rows x labels of int8: 1, 0, or `UNKNOWN`."""


def truth_of_row(y: Any, known: Sequence[str]) -> Truth:
    """From 0/1 values, a dictionary of them, or any other form that a row of a batch's `Y` may have.

    Each `known` label that a set of names lacks is 0. One that a dictionary of 0/1 lacks is not known.
    """
    if isinstance(y, str) and (printed := printed_value(y.strip(), allow_words=False)) is not None:
        y = printed
    if isinstance(y, Mapping) and not any(isinstance(value, (*COLLECTIONS, Mapping, str)) for value in y.values()):
        values = label_vector(list(y.values()), None) if y else np.zeros(0, np.int8)
        return Truth(list(map(str, y)), values[None])
    if isinstance(y, list | tuple) and _is_vector_of_texts(y):
        y = vector_of(y)
    if _names_its_labels(y):
        return _truth_by_name(y, known)
    return Truth(None, label_vector(y, None)[None])


def _is_vector_of_texts(y: Sequence[Any]) -> bool:
    """Whether a row is like ["1", "0", "1"]. With no repeat, it may be the names of two labels."""
    return all(isinstance(item, str) for item in y) and len(set(y)) < len(y) and vector_of(y) is not None


def _names_its_labels(y: Any) -> bool:
    if isinstance(y, list | tuple):
        return all(isinstance(item, str | Mapping) for item in y)
    return isinstance(y, set | frozenset | Mapping)


def _truth_by_name(y: Any, known: Sequence[str]) -> Truth:
    try:
        row = mentions_of(y)
    except UnclearValueError as error:
        raise InputError(f"y is {quoted(y)}, {error}") from None
    states = dict.fromkeys(row.unknown, UNKNOWN) | dict.fromkeys(row.off, 0) | dict.fromkeys(row.on, 1)
    names = [*known, *sorted(set(states).difference(known), key=natural_order)]
    otherwise = 0 if row.others_are_off else UNKNOWN
    return Truth(names, np.array([[states.get(name, otherwise) for name in names]], np.int8))


def in_stretches(labels: Labels, known: Sequence[str]) -> Iterator[tuple[slice, Truth]]:
    """Cut the rows into stretches that share one list of labels, and are short enough to hold as dense arrays.

    Where rows list their labels by name, one that is not yet `known` joins at the first row that has it. So a batch
    teaches a learner just what its rows would, one by one.
    """
    by_name = labels.form in ("sets", "classes")
    new_labels = _new_labels_by_row(labels, known) if by_name else {}
    chunk_starts = [chunk.start for chunk in row_chunks(len(labels), labels.n_labels + len(known))]
    names = list(known)
    for start, stop in pairwise(sorted({*chunk_starts, *new_labels, len(labels)})):
        rows = slice(start, stop)
        stretch = labels if stop - start == len(labels) else labels.rows(rows)
        if by_name:
            names += new_labels.get(start, [])
            stretch, _ = stretch.aligned(names)
        values = stretch.positive.toarray().view(np.int8)
        values[stretch.unknown.nonzero()] = UNKNOWN
        yield rows, Truth(None if labels.form == "array" else stretch.names, values)


def _new_labels_by_row(labels: Labels, known: Sequence[str]) -> dict[int, list[str]]:
    """The labels that are not `known`, under the number of the first row that has each."""
    by_label = labels.positive.tocsc()
    old_names = set(known)
    new_labels: dict[int, list[str]] = {}
    for label, name in enumerate(labels.names):
        if name not in old_names and labels.support[label]:
            first_row = int(by_label.indices[by_label.indptr[label]])
            new_labels.setdefault(first_row, []).append(name)
    return new_labels
