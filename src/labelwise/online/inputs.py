"""Every form in which a user may give a stream learner its rows, or one row's labels."""

from collections.abc import Callable, Hashable, Mapping
from datetime import date, datetime
from typing import Any

import narwhals as nw
import numpy as np
from narwhals.dependencies import is_pandas_like_series
from scipy import sparse

from labelwise.errors import InputError, quoted
from labelwise.features.schema import Schema
from labelwise.online.hashing import array_buckets, column_buckets, term_buckets
from labelwise.online.rows import Row, Rows, unusable_value_error
from labelwise.runtime.arrays import Array, Matrix, canonical, dense
from labelwise.tables import cells
from labelwise.tables.inputs import TEXT_COLUMN, FromOne, as_table, is_list_of_dictionaries
from labelwise.tables.table import Table

UNKNOWN = -1
"""In an array of true labels, beside 0 and 1."""
_WORDED_TYPES = (str, list, tuple, set, frozenset, np.ndarray)
_MISTAKEN_FOR_NUMBERS = frozenset({str, np.str_, np.ndarray})
"""NumPy would turn these into numbers if it could, and "3" is a name."""


def as_row(x: Any, tokeniser: int) -> Row:
    """One row, from an array, a sparse row, a text, or a dictionary of numbers, texts and lists of names."""
    if type(x) is np.ndarray:
        return _from_numbers(x)
    if isinstance(x, Mapping):
        return _from_mapping(x, tokeniser)
    if isinstance(x, str):
        return _from_mapping({TEXT_COLUMN: x}, tokeniser)
    if sparse.issparse(x) and (x.ndim == 1 or x.shape[0] == 1):
        return _from_sparse_row(x)
    if not isinstance(x, list | tuple) and is_pandas_like_series(x):
        return _from_mapping(x.to_dict(), tokeniser)
    return _from_numbers(x)


def as_rows(X: Any, schema_for: Callable[[Table], Schema], tokeniser: int, *, numbered: bool = False) -> Rows:
    """Many rows, from a matrix, a frame, a table, or a list of texts or dictionaries.

    `schema_for` says how to read a table's columns. With `numbered`, the column that pandas names 3 is an array's
    column 3; without, it is a column named "3".
    """
    if isinstance(X, list | tuple) and (len(X) == 0 or isinstance(X[0], Mapping | str)):
        return Rows.of([as_row("" if x is None else x, tokeniser) for x in X])
    if type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "biuf":
        return _from_matrix(X, array_buckets(X.shape[1]))
    table = as_table(X)
    if table.sparse:  # The indices as written, however many there come to be.
        matrix = next(iter(table.sparse.values())).matrix
        return Rows(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data.astype(float))
    schema = schema_for(table)
    numbers = schema.numbers(table)
    if not schema.columns:
        return _from_matrix(numbers, array_buckets(numbers.shape[1]))
    names = schema.number_names(np.arange(schema.n_numbers))
    given_names = {str(name): name for name in column_names(X)} if numbered else {}
    rows = _from_matrix(numbers, column_buckets(tuple(given_names.get(name, name) for name in names)))
    return _with_worded_columns(rows, table, schema, tokeniser) if schema.worded else rows


def column_names(X: Any) -> list[Hashable]:
    """The names of the columns of `X`, as the user gave them. A matrix has none."""
    if isinstance(X, Table):
        return list(X.names)
    if is_list_of_dictionaries(X):
        return list(X[0])
    frame = nw.from_native(X, pass_through=True)
    return list(frame.columns) if isinstance(frame, nw.DataFrame) else []


def label_vector(y: Any, n_labels: int | None) -> Array:
    """One row's labels as int8: 1, 0 (also for -1), or `UNKNOWN` for NaN. If `n_labels` is None, any number will do."""
    try:
        values = np.asarray(dense(y), float).reshape(-1)
    except (TypeError, ValueError, OverflowError):
        raise _not_labels_error(y) from None
    present = values == 1
    unknown = np.isnan(values)
    if len(values) == 0 or not (present | unknown | (values == 0) | (values == -1)).all():
        raise _not_labels_error(y)
    if n_labels is not None:
        check_label_count(len(values), n_labels)
    vector: Array = present.astype(np.int8)
    vector[unknown] = UNKNOWN
    return vector


def check_label_count(n_values: int, n_labels: int) -> None:
    if n_values != n_labels:
        raise InputError(f"y has {n_values} values, but there are {n_labels} labels. Give one for each.")


def _not_labels_error(y: object) -> InputError:
    return InputError(f"y is {quoted(y)}. Give 0 or 1 for each label (NaN if it is not known), or a set of names.")


def _not_one_row_error() -> InputError:
    return InputError("x must be one row: numbers, a sparse row, a text or a dictionary. For many use partial_fit.")


def _from_numbers(x: Any) -> Row:
    try:
        values = np.ascontiguousarray(x, float)
    except (TypeError, ValueError):
        raise _not_one_row_error() from None
    except OverflowError:
        raise unusable_value_error() from None
    if values.ndim == 2 and len(values) == 1:
        values = values[0]
    if values.ndim != 1:
        raise _not_one_row_error()
    return Row(array_buckets(len(values)), values)


def _from_sparse_row(x: Matrix) -> Row:
    first_index = 1 if isinstance(x, FromOne) else 0  # A file's features keep the numbers that it wrote.
    entries = x if x.format == "csr" else x.reshape(1, -1).tocsr()
    return Row(entries.indices.astype(np.int64) + first_index, entries.data.astype(float))


def _from_mapping(x: Mapping[Any, Any], tokeniser: int) -> Row:
    if _MISTAKEN_FOR_NUMBERS.isdisjoint(map(type, x.values())):
        try:
            return Row(column_buckets(tuple(x)), np.fromiter(x.values(), float, len(x)))
        except (TypeError, ValueError, OverflowError):
            pass  # Not all are plain numbers, so each needs a look.
    numbers: dict[Hashable, float] = {}
    terms: list[int] = []
    for name, value in x.items():
        if isinstance(value, _WORDED_TYPES):
            terms += term_buckets(name, value, tokeniser)
        else:
            numbers[name] = _as_number(name, value)
    return _with_terms(Row(column_buckets(tuple(numbers)), np.array(list(numbers.values()), float)), terms)


def _as_number(name: Hashable, value: Any) -> float:
    """The value of the column `name` as a float. A date counts the seconds since 1970, and None is a gap."""
    if isinstance(value, date):
        moment = value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)
        return (moment - datetime(1970, 1, 1, tzinfo=moment.tzinfo)).total_seconds()
    try:
        return np.nan if value is None else float(value)
    except OverflowError:
        raise unusable_value_error() from None
    except (TypeError, ValueError):
        raise InputError(
            f"x[{name!r}] is a {type(value).__name__}. Give a number, a text or a list of names."
        ) from None


def _from_matrix(X: Matrix, buckets: Array) -> Rows:
    """The rows of a dense or sparse matrix whose columns have these `buckets`."""
    if not sparse.issparse(X):
        values = np.ascontiguousarray(X, float).ravel()
        return Rows(np.arange(len(X) + 1) * X.shape[1], np.tile(buckets, len(X)), values)
    X = canonical(X)
    return Rows(X.indptr.astype(np.int64), buckets[X.indices], X.data.astype(float))


def _with_worded_columns(numbers: Rows, table: Table, schema: Schema, tokeniser: int) -> Rows:
    """The table's `numbers`, each row followed by the terms of its texts, categories and lists."""
    cells_by_column = {}
    for column in schema.worded:
        series = column.lists(table) if column.kind == "list" else cells.as_text(column.raw(table))
        cells_by_column[column.name] = series.to_list()
    rows = []
    for at in range(len(table)):
        terms = []
        for name, column_cells in cells_by_column.items():
            terms += term_buckets(name, column_cells[at], tokeniser)
        rows.append(_with_terms(numbers.row(at), terms))
    return Rows.of(rows)


def _with_terms(numbers: Row, terms: list[int]) -> Row:
    """The row followed by these buckets, each once and with the value 1."""
    distinct_terms = np.array(list(dict.fromkeys(terms)), np.int64)
    buckets = np.concatenate([numbers.buckets, distinct_terms])
    values = np.concatenate([numbers.values, np.ones(len(distinct_terms))])
    return Row(buckets, values)
