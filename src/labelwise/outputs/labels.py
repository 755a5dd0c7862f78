"""Every accepted form of `Y`, turned into one: two sparse matrices and the labels' names."""

import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, takewhile
from numbers import Real
from typing import Any, Self

import narwhals as nw
import numpy as np
from scipy import sparse

from labelwise.errors import InputError, counted, listed, quoted, warn
from labelwise.outputs.mentions import (
    COLLECTIONS,
    NOT_KNOWN,
    Mentions,
    UnclearValueError,
    is_gap,
    mentions_of,
    value_of,
    vector_of,
)
from labelwise.outputs.printed import printed_value
from labelwise.runtime.arrays import Array, Matrix, canonical, entry_rows, is_dask, with_values, with_width
from labelwise.runtime.memory import memory_limit

MANY_LABELS = 1000
"""With more labels than this most are rare, and it may be too dear to score them all."""
NO_Y = "This estimator requires y to be passed, but the target y is None. Pass the outputs as Y."
"""Its first sentence is the one that scikit-learn's checks of an estimator look for."""
MANY_UNKNOWN_CELLS = 50_000_000
"""A row with no known label takes a mark for every label. More marks than this are worth avoiding."""
_BYTES_AN_UNKNOWN = 40
"""What one label that is not known takes, with the copies that are made of it on the way to a model."""


class NamedColumns(np.ndarray[Any, Any]):
    """The `Y` that `read` returns: an array that keeps its column names when rows are taken from it.

    Two files seldom have the same labels in the same order, so a bare array from one would be misread by a model
    of the other. Anything but a choice of rows drops the names.
    """

    names: tuple[str, ...] | None = None
    listed = False
    """Whether the file listed each row's labels, so that one which it never mentions is absent from its rows."""

    @classmethod
    def of(cls, values: Array, names: Sequence[str] | None, listed: bool = False) -> "NamedColumns":
        """A view of `values` that carries these column names."""
        named = values.view(cls)
        named.names = None if names is None else tuple(names)
        named.listed = listed
        return named

    def __getitem__(self, key: Any) -> Any:
        taken = np.asarray(self)[key]
        return self.of(taken, self.names, self.listed) if self.ndim == 2 and _took_rows(key, taken) else taken

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()] if return_scalar else np.asarray(array)

    def __reduce__(self) -> Any:
        return self.of, (np.asarray(self), self.names, self.listed)

    def __repr__(self) -> str:
        return repr(np.asarray(self))


class NamedSparseColumns(sparse.csr_array):  # type: ignore[misc]
    """`NamedColumns` for labels that are too many to hold as an array."""

    names: tuple[str, ...] | None = None
    listed = False

    @classmethod
    def of(cls, values: Matrix, names: Sequence[str] | None, listed: bool = False) -> "NamedSparseColumns":
        named = cls(values)
        named.names = None if names is None else tuple(names)
        named.listed = listed
        return named

    def __getitem__(self, key: Any) -> Any:
        taken = super().__getitem__(key)
        return self.of(taken, self.names, self.listed) if _took_rows(key, taken) else taken


def _took_rows(key: object, taken: Any) -> bool:
    """Whether indexing a matrix with `key` gave whole rows of it."""
    column_keys = key[1:] if isinstance(key, tuple) else ()
    return np.ndim(taken) == 2 and all(map(_takes_everything, column_keys))


def _takes_everything(key: object) -> bool:
    """Whether an index is `...` or `:`."""
    return key is Ellipsis or (isinstance(key, slice) and key == slice(None))


@dataclass(frozen=True)
class Labels:
    """Which labels each row has, and which are not known. Both matrices are boolean CSR, rows x labels."""

    positive: Matrix
    unknown: Matrix
    names: tuple[str, ...]
    form: str = "columns"
    """How the user gave them: "array" (by position), "columns" (by name), "sets" or "classes"."""
    classes: Array | None = None
    """With one class per row, the user's value for each column."""

    def __len__(self) -> int:
        return int(self.positive.shape[0])

    @property
    def n_labels(self) -> int:
        return len(self.names)

    @property
    def has_fixed_names(self) -> bool:
        """Whether the labels came as columns, so that no row can have another."""
        return self.form in ("array", "columns")

    @cached_property
    def support(self) -> Array:
        """How many rows have each label."""
        return np.bincount(self.positive.indices, minlength=self.n_labels)

    @cached_property
    def n_known(self) -> Array:
        """For each label, in how many rows it is known to be on or off."""
        return len(self) - np.bincount(self.unknown.indices, minlength=self.n_labels)

    def base_rates(self, weights: Array | None = None) -> Array:
        return smoothed_rates(*self.weighted_counts(weights))

    def weighted_counts(self, weights: Array | None) -> tuple[Array, Array]:
        """`support` and `n_known`, if each row stood as many times as its weight says."""
        if weights is None:
            return self.support, self.n_known
        support = weights @ self.positive
        return support, np.maximum(weights.sum() - weights @ self.unknown, support)

    @property
    def n_empty(self) -> int:
        """How many rows are known to have no label."""
        return int((np.diff(self.positive.indptr) + np.diff(self.unknown.indptr) == 0).sum())

    @cached_property
    def filled(self) -> Matrix:
        """A float32 CSR matrix of 1 for on, and 0 for off or not known."""
        return self.positive.astype(np.float32)

    def rows(self, which: Array | slice) -> Self:
        return replace(self, positive=self.positive[which], unknown=self.unknown[which])

    @staticmethod
    def stacked(parts: Sequence["Labels"]) -> "Labels":
        """The rows of several parts that have the same names."""
        positive = sparse.vstack([part.positive for part in parts], "csr")
        unknown = sparse.vstack([part.unknown for part in parts], "csr")
        return replace(parts[0], positive=positive, unknown=unknown)

    def columns(self, which: Array) -> Self:
        return replace(
            self,
            positive=self.positive[:, which],
            unknown=self.unknown[:, which],
            names=tuple(self.names[k] for k in which),
            classes=None if self.classes is None else self.classes[which],
        )

    def other_than(self, names: Iterable[str]) -> Self:
        """The columns that are not among `names`."""
        left_out = set(names)
        return self.columns(np.flatnonzero([name not in left_out for name in self.names]))

    def with_names(self, names: Iterable[str]) -> Self:
        """These labels, and after them any of `names` that they lack. No row has those."""
        present = set(self.names)
        added = [name for name in dict.fromkeys(names) if name not in present]
        if not added:
            return self
        width = self.n_labels + len(added)
        return replace(
            self,
            positive=with_width(self.positive, width),
            unknown=with_width(self.unknown, width),
            names=(*self.names, *added),
            classes=None if self.classes is None else np.array([*self.classes.tolist(), *added], dtype=object),
        )

    def values(self) -> Array:
        """A dense float32 matrix of 0, 1 and NaN."""
        values: Array = self.positive.astype(np.float32).toarray()
        values[self.unknown.nonzero()] = np.nan
        return values

    def aligned(self, names: Sequence[str]) -> tuple["Labels", Array]:
        """These rows with a model's label `names` as their columns; and per row, how many of its labels were dropped.

        A label is dropped if it is not among `names`.
        """
        if self.matches_by_position(names):
            if self.n_labels != len(names):
                raise InputError(
                    f"Y has {counted(self.n_labels, 'column')}, but the model has {counted(len(names), 'label')}. "
                    "Give one column per label in the model's order, or name the labels: a frame, or sets of names."
                )
            return replace(self, names=tuple(names)), np.zeros(len(self), np.int64)
        if self.form == "columns":
            given = set(self.names)
            if absent := [name for name in names if name not in given]:
                raise InputError(
                    f"Y has no column for {listed(absent)}. Add it, with NaN where the label is not known."
                )
        to_model = _matching(self.names, names)
        positive = canonical(self.positive @ to_model)
        n_outside = np.diff(self.positive.indptr) - np.diff(positive.indptr)
        unknown = self.unknown @ to_model
        if self.form == "sets" and self.unknown.nnz:  # A row whose list is not known in full may have any other label.
            has_unknown = np.diff(self.unknown.indptr) > 0
            unnamed = np.flatnonzero(to_model.sum(0) == 0)
            unknown = unknown + whole_rows(has_unknown, len(unnamed)) @ _matching(
                [names[k] for k in unnamed.tolist()], names
            )
        return Labels(positive, canonical(unknown), tuple(names), self.form), n_outside

    def matches_by_position(self, model_names: Sequence[str]) -> bool:
        """Whether these labels or the model's have no names to be matched by."""
        if self.form != "columns":
            return self.form == "array"
        return tuple(model_names) == position_names(self.n_labels) and set(model_names) != set(self.names)


def _matching(names: Sequence[str], others: Sequence[str]) -> Matrix:
    """A boolean matrix, `names` x `others`, that is true where the two are the same name."""
    positions = {name: k for k, name in enumerate(names)}
    rows = np.array([positions[name] for name in others if name in positions], np.int64)
    columns = np.flatnonzero([name in positions for name in others])
    return sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), shape=(len(names), len(others)))


def smoothed_rates(support: Array, n_known: Array) -> Array:
    """The share of the rows that have each label, kept off 0 and 1."""
    return np.asarray((support + 0.5) / (n_known + 1))


def whole_rows(marked: Array, n_labels: int) -> Matrix:
    """A boolean CSR matrix, rows x labels, that is true for every label of the marked rows."""
    n_marked = int(marked.sum())
    n_bytes = n_marked * n_labels * _BYTES_AN_UNKNOWN
    message = (
        f"The labels are not known in full in {counted(n_marked, 'row')}. With {n_labels:,} labels, marking them "
        f"takes about {n_bytes / 1e9:,.0f} GB. Leave those rows out, or list just the labels that each has."
    )
    if n_bytes > memory_limit() / 2:
        raise InputError(message)
    if n_marked * n_labels > MANY_UNKNOWN_CELLS:
        warn(message)
    return sparse.csr_array(marked[:, None]) @ sparse.csr_array(np.ones((1, n_labels), bool))


def as_labels(Y: Any) -> Labels:
    """Accept a matrix of 0/1 (or -1/+1, with NaN for not known), a frame, or one class per row.

    Or for each row a set of names, an object such as {"billing": True}, or the text that either prints as.
    """
    if isinstance(Y, Labels):
        return Y
    if Y is None:
        raise InputError(NO_Y)
    if is_dask(Y):
        raise InputError("Y is a Dask collection, but X is not. Partition both alike, or neither.")
    if isinstance(Y, NamedColumns | NamedSparseColumns) and Y.names is not None:
        values = Y if sparse.issparse(Y) else np.asarray(Y)
        return replace(from_indicators(values, Y.names), form="sets" if Y.listed else "columns")
    if sparse.issparse(Y):
        return from_indicators(Y)
    native = nw.from_native(Y, eager_only=True, allow_series=True, pass_through=True)
    if isinstance(native, nw.DataFrame):
        remedy = 'For a column of names, pass a list of sets, such as [{"billing", "refund"}, set()].'
        return from_indicators(*frame_values(native, remedy))
    if isinstance(native, nw.Series):
        Y = native.to_list() if native.dtype in (nw.List, nw.Array, nw.Object, nw.Struct) else native.to_numpy()
    if isinstance(Y, list | tuple) or (isinstance(Y, np.ndarray) and Y.dtype == object and Y.ndim == 1):
        if any(isinstance(row, (*COLLECTIONS, Mapping)) for row in Y):
            return _from_collections(Y)
        if _are_printed_lists(Y):
            return _from_collections([value_of(row) if isinstance(row, str) else row for row in Y])
        Y = np.asarray(Y, dtype=object if any(isinstance(value, str) for value in Y) else None)
    return _from_array(np.asarray(Y))


def _from_array(values: Array) -> Labels:
    """Labels from an array. A matrix holds 0/1; a flat array holds classes, as does a column of over two integers."""
    if values.ndim == 2 and values.shape[1] == 1 and _is_column_of_classes(values):
        from sklearn.exceptions import DataConversionWarning

        message = "A column-vector y was passed when a 1d array was expected. It is read as one class per row."
        warnings.warn(message, DataConversionWarning, stacklevel=4)
        values = values[:, 0]
    return from_classes(values) if values.ndim == 1 else from_indicators(values)


def frame_values(frame: nw.DataFrame[Any], remedy: str) -> tuple[Array, list[str]]:
    """A frame as a float matrix with NaN in its gaps, and its column names. `remedy` ends the error for other cells."""
    columns = []
    for column in frame.iter_columns():
        try:
            columns.append(np.where(column.is_null().to_numpy(), np.nan, column.to_numpy()).astype(float))
        except (TypeError, ValueError):
            raise InputError(f"Y's column {quoted(column.name)} does not hold numbers. {remedy}") from None
    return np.array(columns).T.reshape(len(frame), len(columns)), [str(name) for name in frame.columns]


def from_indicators(values: Matrix, names: Sequence[str] | None = None) -> Labels:
    """Labels from a matrix, dense or sparse, of 1 for on, 0 or -1 for off, and NaN for not known."""
    if values.ndim != 2 or values.shape[1] == 0:
        raise InputError(f"Y has shape {values.shape}. Give rows x labels, with at least one label.")
    if not sparse.issparse(values) and values.dtype.kind not in "biuf":
        try:
            values = values.astype(float, casting="same_kind" if values.dtype.kind == "c" else "unsafe")
        except (TypeError, ValueError):
            raise InputError("Y is a matrix, but not of numbers. Pass 0/1, or a list of sets of names.") from None
    entries = canonical(values) if sparse.issparse(values) else _nonzero_entries(values)
    form = "array" if names is None else "columns"
    names = position_names(values.shape[1]) if names is None else tuple(names)
    on = entries.data == 1
    unknown = np.isnan(entries.data)
    wrong = ~(on | unknown | (entries.data == 0) | (entries.data == -1))
    if wrong.any():
        first = int(wrong.argmax())
        name = names[entries.indices[first]]
        raise InputError(
            f"Y's column {quoted(name)} holds {entries.data[first]} in row {entry_rows(entries)[first]}, "
            "but a label takes 0/1, -1/+1, or NaN if it is not known. For real values use MultitargetRegressor."
        )
    return Labels(_marked_entries(entries, on), _marked_entries(entries, unknown), names, form)


def from_sets(sets: Sequence[Iterable[str]], names: Sequence[str] | None = None) -> Labels:
    """Labels from each row's names. `names` gives the order of the columns, and must have them all."""
    rows = [set(row) for row in sets]
    if names is None:
        names = sorted(set().union(*rows), key=natural_order)
    column = {name: k for k, name in enumerate(names)}
    indices = np.array([k for row in rows for k in sorted(column[name] for name in row)], np.int32)
    row_starts = np.cumsum([0, *map(len, rows)])
    shape = (len(rows), len(names))
    positive = sparse.csr_array((np.ones(len(indices), bool), indices, row_starts), shape=shape)
    return Labels(positive, sparse.csr_array(shape, dtype=bool), tuple(names), "sets")


def from_mentions(rows: Sequence[Mentions], names: Sequence[str] | None = None) -> Labels:
    """Labels from what each row says of them. `names` is as for `from_sets`."""
    if names is None:
        names = sorted({name for row in rows for name in row.names}, key=natural_order)
    labels = from_sets([row.on for row in rows], names)
    if all(row.others_are_off and not row.unknown for row in rows):
        return labels
    are_open = np.array([not row.others_are_off for row in rows])
    stated_unknown = from_sets([row.unknown for row in rows], names).positive
    stated_off = from_sets([row.off for row in rows], names).positive
    unknown = (whole_rows(are_open, len(names)) + stated_unknown) > (labels.positive + stated_off)
    return replace(labels, unknown=canonical(unknown))


def from_classes(y: Array, declared: bool = False) -> Labels:
    """Labels from one class per row.

    A class such as "a,b" is refused as a likely list of labels, unless the user has `declared` these to be classes.
    """
    if y.dtype.kind == "c":
        raise InputError("Complex data not supported: y must hold classes.")
    if y.dtype.kind == "f" and not np.isfinite(y).all():
        raise InputError("y contains NaN or infinity. With one class per row, leave out the rows that have none.")
    if y.dtype.kind == "f" and (y != np.round(y)).any():
        raise InputError("Unknown label type: y is continuous. For real values use MultitargetRegressor.")
    if y.dtype == object and not all(isinstance(value, str) for value in y):
        raise InputError("Unknown label type: y has gaps or mixed objects. Give each row a string or an integer.")
    classes, codes = np.unique(y, return_inverse=True)
    delimited = [name for name in classes if isinstance(name, str) and re.search(r"\S\s*[,;|\n]\s*\S", name)]
    if delimited and not declared:
        raise InputError(
            f"y holds {quoted(delimited[0])}, which looks like several labels in one string. Pass a list of sets, "
            'such as [set(cell.split(",")) for cell in y]. If each string is one class, pass codes for them.'
        )
    shape = (len(y), len(classes))
    positive = sparse.csr_array((np.ones(len(y), bool), codes, np.arange(len(y) + 1)), shape=shape)
    return Labels(positive, sparse.csr_array(shape, dtype=bool), tuple(map(class_name, classes)), "classes", classes)


def class_name(value: Any) -> str:
    """A class as text. 1.0 and 1 are one class."""
    return str(int(value) if isinstance(value, float | np.floating) else value)


def position_names(count: int) -> tuple[str, ...]:
    """The names of labels that have none: "0", "1" and so on."""
    return tuple(map(str, range(count)))


def natural_order(name: str) -> tuple[int, int, str]:
    """A key for sorting, which puts names that are whole numbers first, by size, and then the others."""
    return (0, len(name), name) if name.isascii() and name.isdigit() else (1, 0, name)


def names_per_row(chosen: Matrix, names: Sequence[str]) -> list[list[str]]:
    """For a boolean matrix, rows x labels, the names of each row's labels."""
    if sparse.issparse(chosen):
        marked = _marked_entries(chosen, chosen.data)
        every_name = [names[k] for k in marked.indices.tolist()]
        return [every_name[start:stop] for start, stop in pairwise(marked.indptr.tolist())]
    return [[names[k] for k in np.flatnonzero(row).tolist()] for row in chosen]


def _are_printed_lists(rows: Collection[Any]) -> bool:
    """Whether the rows are texts such as "['a', 'b']", which is how a frame's lists come back from a CSV file."""
    texts = Counter(row for row in rows if isinstance(row, str))
    values = {text: printed_value(text.strip(), allow_words=False) for text in texts}
    has_object = any(isinstance(value, dict) for value in values.values())
    return has_object or sum(texts[text] for text in texts if values[text] is not None) > texts.total() / 2


def _from_collections(rows: Collection[Any]) -> Labels:
    """Labels from a collection, an object or a gap a row. Lists of 0/1 of one length are a matrix's rows."""
    for number, row in enumerate(rows):
        if not isinstance(row, (*COLLECTIONS, Mapping)) and not is_gap(row):
            raise InputError(f"Y's row {number} is {row!r}, but others are sets. Use set() for a row with no label.")
    matrix = _as_matrix(rows)
    if matrix is not None:
        return as_labels(matrix)
    mentions = []
    for number, row in enumerate(rows):
        try:
            mentions.append(mentions_of(row))
        except UnclearValueError as error:
            raise InputError(f"Y's row {number} is {quoted(row)}, {error}") from None
    if n_gaps := mentions.count(NOT_KNOWN):
        warn(f"Y has a gap in {counted(n_gaps, 'row')}, where no label is known. Use set() for a row with no label.")
    return from_mentions(mentions)


def _as_matrix(rows: Collection[Any]) -> Array | None:
    """The rows as a matrix, with NaN for a row that is a gap; or None if they hold names."""
    if any(isinstance(row, set | frozenset | Mapping) for row in rows):
        return None
    given = [row for row in rows if not is_gap(row)]
    lengths = set(map(len, given))
    are_numbers = all(isinstance(value, Real | np.bool_) for row in given for value in row)
    if len(lengths) > 1 and min(lengths) > 1 and are_numbers and all(value in (0, 1) for row in given for value in row):
        raise InputError("Y's rows are lists of 0/1 of different lengths. Give each row one value per label.")
    if len(lengths) > 1 or min(lengths) < (1 if are_numbers else 2):  # A lone "0" or "1" is a name.
        return None
    vectors = given if are_numbers else list(takewhile(bool, map(vector_of, given)))
    if len(vectors) < len(given):
        return None
    if len(given) == len(rows):
        return np.array(vectors)
    matrix = np.full((len(rows), min(lengths)), np.nan)
    matrix[[not is_gap(row) for row in rows]] = vectors
    return matrix


def _is_column_of_classes(column: Array) -> bool:
    return column.dtype.kind in "iu" and len(np.unique(column)) > 2


def _nonzero_entries(values: Array) -> Matrix:
    """A dense matrix as CSR. SciPy's conversion is several times as slow, and would take as long as the solver."""
    rows, columns = np.divmod(np.flatnonzero(values != 0), values.shape[1])
    entries = values[rows, columns]
    if entries.dtype == np.float16:  # SciPy cannot hold these.
        entries = entries.astype(np.float32)
    row_starts = np.searchsorted(rows, np.arange(len(values) + 1))
    return sparse.csr_array((entries, columns, row_starts), shape=values.shape)


def _marked_entries(entries: Matrix, keep: Array) -> Matrix:
    """A boolean CSR matrix of those stored entries that `keep` marks."""
    if not keep.any():
        return sparse.csr_array(entries.shape, dtype=bool)
    kept = with_values(entries, keep).copy()
    kept.eliminate_zeros()
    return kept
