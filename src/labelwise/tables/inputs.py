"""Every accepted form of `X`, turned into a table."""

import json
from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from narwhals.dependencies import is_pandas_like_dataframe, is_pandas_like_series
from scipy import sparse

from labelwise.errors import InputError, WrongTypeError, quoted, warn, wrong_type
from labelwise.outputs.mentions import is_gap
from labelwise.outputs.printed import without_surrogates
from labelwise.runtime.arrays import Array, Matrix, canonical, entry_rows, is_dask
from labelwise.tables.table import SPARSE_COLUMN, Indexed, Table

TEXT_COLUMN = "text"
"""The name of the one column that a plain list of texts becomes."""
_WEIGHT_REMEDY = "Give a finite number that is not negative; 0 leaves the row out."


class FromZero(sparse.csr_array):  # type: ignore[misc]
    """The `X` of a sparse file whose indices count from 0. The type says so, and stays when rows are taken.

    A model can then line up a second file that is narrower or wider, or that happens to have no feature 0.
    """


class FromOne(sparse.csr_array):  # type: ignore[misc]
    """The `X` of a sparse file whose indices count from 1. Its first column is the file's feature 1."""


FROM_INDEX = (FromZero, FromOne)
"""The class for a sparse file's `X`, at the position of the file's first index."""


def as_table(X: Any) -> Table:
    """Accept an array, a sparse matrix, a data frame, a list of texts or a list of dictionaries."""
    if isinstance(X, Table):
        return X
    if isinstance(X, str | bytes):
        raise InputError("X is one string. Give a list of texts, or read a file with labelwise.read.")
    if isinstance(X, dict) and not sparse.issparse(X):  # A DOK matrix is a dictionary too.
        raise InputError("X is one dictionary. Give a list with one for each row, such as [row], or a frame.")
    if is_dask(X):
        raise InputError(
            "X is a Dask collection, and this call would gather its rows. Use MultilabelLogistic, LabelTree, "
            "MultilabelClassifier or MajorityVote with fit, predict and certify; or call X.compute() first."
        )
    native = nw.from_native(X, allow_series=True, pass_through=True)
    if isinstance(native, nw.LazyFrame):
        raise InputError("X is a lazy frame. Collect it first.")
    if isinstance(native, nw.DataFrame):
        return _from_frame(native)
    if isinstance(native, nw.Series):
        X = _cells(native)
    if is_list_of_dictionaries(X):
        return _from_dictionaries(X)
    if _is_texts(X):
        texts = [without_surrogates(str(text)) if isinstance(text, str) else None for text in X]
        frame = pl.DataFrame([pl.Series(TEXT_COLUMN, texts, pl.String)])
        return Table(len(texts), frame, names=(TEXT_COLUMN,), kinds={TEXT_COLUMN: "text"}, header=False)
    matrix = as_matrix(X)
    if isinstance(X, FROM_INDEX):
        return _from_sparse_file(matrix, base=FROM_INDEX.index(type(X)))
    return Table(matrix.shape[0], block=matrix)


def _from_sparse_file(matrix: Matrix, base: int) -> Table:
    """The table that a sparse file gave, from its `X`. `base` is the file's index of the matrix's first column."""
    n_rows, width = matrix.shape
    as_written = sparse.csr_array((matrix.data, matrix.indices + base, matrix.indptr), shape=(n_rows, width + base))
    return Table(n_rows, names=(SPARSE_COLUMN,), sparse={SPARSE_COLUMN: Indexed(as_written, base)})


def as_matrix(X: Any) -> Matrix:
    """`X` as floats, dense or CSR. NaN marks a gap; infinity is refused."""
    from sklearn.utils import check_array  # Predicting for a file does without it.

    try:
        checked = check_array(X, accept_sparse="csr", dtype=[np.float64, np.float32], ensure_all_finite=False)
        matrix: Matrix = canonical(checked) if sparse.issparse(checked) else np.asarray(checked)
    except ValueError as error:
        raise InputError(f"X cannot be used as a matrix of numbers. {error}") from None
    except TypeError as error:
        raise WrongTypeError(f"X cannot be used: {error}. Give an array, a frame or a list of texts.") from None
    infinite = np.isinf(matrix.data if sparse.issparse(matrix) else matrix)
    if infinite.any():
        first = int(infinite.argmax())
        if sparse.issparse(matrix):
            row = entry_rows(matrix)[first]
            column = matrix.indices[first]
        else:
            row, column = divmod(first, matrix.shape[1])
        raise InputError(f"X, row {row}: column {column} is infinite. Replace the infinity, with NaN for a gap.")
    return matrix


def take_rows(X: Any, rows: Array) -> Any:
    """Some rows of `X` in the form in which it was given, for another library's estimator."""
    if isinstance(X, Table):
        return X.rows(rows)
    if isinstance(X, np.ndarray):
        return X[rows]
    if sparse.issparse(X):
        return X.tocsr()[rows]
    native = nw.from_native(X, allow_series=True, pass_through=True)
    if isinstance(native, nw.DataFrame | nw.Series):
        return native[rows].to_native()
    return [X[row] for row in rows] if isinstance(X, list | tuple) else np.asarray(X)[rows]


def count_rows(X: Any) -> int:
    """The number of rows in any form of `X`. Some, such as a sparse matrix, have a shape and no length."""
    try:
        return int(X.shape[0])
    except AttributeError:
        return len(X)


def check_lengths(n_rows: int, n_outputs: int) -> None:
    if n_rows != n_outputs:
        raise InputError(f"X has {n_rows:,} rows, but Y has {n_outputs:,}. Give one row of Y for each row of X.")


def checked_weights(sample_weight: Any, n_rows: int, *, may_all_be_zero: bool = False) -> Array:
    """A weight for each row: the user's, or else ones."""
    if sample_weight is None:
        return np.ones(n_rows)
    weights = _weights_as_numbers(sample_weight)
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight has shape {weights.shape}. Give one weight for each of the {n_rows:,} rows.")
    wrong_rows = np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))
    if len(wrong_rows):
        row = wrong_rows[0]
        found = "missing" if np.isnan(weights[row]) else f"{weights[row]:g}"
        raise InputError(f"sample_weight, row {row}: the weight is {found}. {_WEIGHT_REMEDY}")
    if not (may_all_be_zero or weights.any()):
        raise InputError("sample_weight is zero in every row. Give some rows a weight above 0.")
    return weights


def _weights_as_numbers(sample_weight: Any) -> Array:
    """The weights as floats, with NaN for a gap of any library."""
    if is_dask(sample_weight):
        raise InputError("sample_weight is a Dask collection, but X is not. Give the weights as an array.")
    try:
        return np.asarray(sample_weight, dtype=float)
    except (TypeError, ValueError):
        cells = np.asarray(sample_weight, dtype=object)
    if cells.ndim != 1:
        raise wrong_type("sample_weight", sample_weight, "a list of numbers, one for each row")
    weights = np.empty(len(cells))
    for row, cell in enumerate(cells):
        try:
            weights[row] = np.nan if is_gap(cell) else float(cell)
        except (TypeError, ValueError):
            raise InputError(f"sample_weight, row {row}: the weight is {quoted(cell)}. {_WEIGHT_REMEDY}") from None
    return weights


def warn_of_other_index(X: Any, Y: Any) -> None:
    """Warn if `X` and `Y` have different pandas indexes, as their rows are paired by position and not by index."""
    if not all(is_pandas_like_dataframe(rows) or is_pandas_like_series(rows) for rows in (X, Y)):
        return
    if len(X) == len(Y) and not X.index.equals(Y.index):
        warn(
            "X and Y have different indexes, and their rows are paired by position. If the index pairs them, "
            "pass Y.loc[X.index]; if not, reset both indexes."
        )


def _is_texts(X: Any) -> bool:
    """Whether `X` is a flat list or array of strings, with None or NaN for gaps."""
    is_flat = isinstance(X, list | tuple) or (isinstance(X, np.ndarray) and X.ndim == 1 and X.dtype.kind in "OUT")
    if not is_flat or len(X) == 0:
        return False
    return all(isinstance(cell, str) or is_gap(cell) for cell in X)


def is_list_of_dictionaries(given: Any) -> bool:
    return isinstance(given, list | tuple) and len(given) > 0 and isinstance(given[0], Mapping)


def _from_dictionaries(rows: Sequence[Any]) -> Table:
    """A column for each key. A key that a row lacks is a gap there."""
    for number, row in enumerate(rows):
        if not isinstance(row, Mapping):
            raise InputError(f"X's row {number} is {quoted(row)}, but row 0 is a dictionary. Give one for each row.")
    keys = dict.fromkeys(key for row in rows for key in row)
    names = tuple(map(str, keys))
    if not names or len(set(names)) < len(names):
        raise InputError("X's dictionaries have no keys, or two that read alike. Give each column a name of its own.")
    columns = [_series(str(key), [_plain(row.get(key)) for row in rows]) for key in keys]
    return Table(len(rows), pl.DataFrame(columns), names=names)


def _plain(value: Any) -> Any:
    """A value as Python's own type, with None for every kind of gap."""
    if is_gap(value):
        return None
    if isinstance(value, Enum):
        return value.value
    if type(value) is str:
        return without_surrogates(value)
    return value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value


def _from_frame(frame: nw.DataFrame[Any]) -> Table:
    names = tuple(str(name) for name in frame.columns)
    if not names or len(frame) == 0:
        raise InputError(f"X has {len(frame)} rows and {len(names)} columns. Give at least one of each.")
    native = frame.to_native()
    if not isinstance(native, pl.DataFrame):
        columns = zip(names, frame.iter_columns(), strict=True)
        native = pl.DataFrame([_to_polars(name, column) for name, column in columns])
    return Table(len(frame), native, names=names)


def _to_polars(name: str, column: nw.Series[Any]) -> pl.Series:
    """Another library's column as a Polars one. Polars' own conversion from pandas would need PyArrow."""
    if column.dtype.is_numeric():
        values = column.to_numpy()
        return pl.Series(name, values if values.dtype.kind in "iuf" else _cells(column), nan_to_null=True)
    if column.dtype in (nw.Categorical, nw.Enum):
        return pl.Series(name, _texts(_cells(column)), pl.Categorical)
    return _series(name, _cells(column))


def _series(name: str, values: list[Any]) -> pl.Series:
    """A column of these values. It is text if they are of several types, or hold objects, whose keys may differ."""
    cells = [sorted(cell, key=str) if isinstance(cell, set | frozenset) else cell for cell in values]
    if any(map(_holds_objects, cells)):
        return pl.Series(name, [_as_json(cell) for cell in cells], pl.String)
    with_lists = [list(cell) if isinstance(cell, tuple | np.ndarray) else cell for cell in cells]
    try:
        return pl.Series(name, with_lists, strict=True)
    except (TypeError, pl.exceptions.PolarsError):
        if all(cell is None or _is_list_of_numbers(cell) for cell in cells):  # Such as [1, 2.5].
            return pl.Series(name, with_lists, pl.List(pl.Float64), strict=False)
        if any(isinstance(cell, list | tuple | np.ndarray) for cell in cells):
            raise InputError(f"X's column {quoted(name)} mixes lists with other values. Keep to one kind.") from None
        return pl.Series(name, _texts(cells), pl.String)


def _is_list_of_numbers(cell: Any) -> bool:
    return isinstance(cell, list | tuple) and all(item is None or isinstance(item, int | float) for item in cell)


def _holds_objects(cell: Any) -> bool:
    first = cell[0] if isinstance(cell, list | tuple | np.ndarray) and len(cell) else cell
    return isinstance(first, dict)


def _as_json(cell: Any) -> str | None:
    def plain(value: Any) -> Any:
        return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)

    return cell if cell is None or isinstance(cell, str) else json.dumps(cell, default=plain, ensure_ascii=False)


def _texts(cells: list[Any]) -> list[str | None]:
    return [None if cell is None else cell_text(cell) for cell in cells]


def cell_text(cell: object) -> str:
    """A value as text. A gap turns a column of whole numbers into floats, so 3.0 is written as 3."""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _cells(column: nw.Series[Any]) -> list[Any]:
    """The column's values, with None for every kind of gap."""
    return [None if gap else cell for cell, gap in zip(column.to_list(), column.is_null().to_list(), strict=True)]
