"""Every accepted form of `X`, turned into a table."""

from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from narwhals.dependencies import is_pandas_like_dataframe, is_pandas_like_series
from scipy import sparse
from sklearn.utils import check_array

from labelwise.errors import InputError, WrongTypeError, quoted, warn
from labelwise.runtime.arrays import Array, Matrix, canonical, entry_rows
from labelwise.tables.table import SPARSE_COLUMN, Indexed, Table

TEXT_COLUMN = "text"


class FromZero(sparse.csr_array):  # type: ignore[misc]
    """The `X` of a sparse file. Its type says what the file counted from, and stays when rows are taken.

    A model can then line up a second file that is narrower or wider, or that happens to have no feature 0.
    """


class FromOne(sparse.csr_array):  # type: ignore[misc]
    pass


FROM_INDEX = (FromZero, FromOne)


def as_table(X: Any) -> Table:
    """Accept an array, a sparse matrix, a data frame or a list of texts."""
    if isinstance(X, Table):
        return X
    if isinstance(X, str | bytes):
        raise InputError("X is one string. Give a list of texts, or read a file with labelwise.read.")
    if is_dask(X):
        raise InputError(
            "X is a Dask collection, and this call would gather its rows. Use MultilabelLogistic, MultilabelClassifier "
            "or MajorityVote with fit, predict, predict_proba and certify; or call X.compute() first."
        )
    native = nw.from_native(X, allow_series=True, pass_through=True)
    if isinstance(native, nw.LazyFrame):
        raise InputError("X is a lazy frame. Collect it first.")
    if isinstance(native, nw.DataFrame):
        return _from_frame(native)
    if isinstance(native, nw.Series):
        X = _cells(native)
    if _is_texts(X):
        texts = [str(text) if isinstance(text, str) else None for text in X]
        frame = pl.DataFrame([pl.Series(TEXT_COLUMN, texts, pl.String)])
        return Table(len(texts), frame, names=(TEXT_COLUMN,), kinds={TEXT_COLUMN: "text"}, header=False)
    matrix = as_matrix(X)
    if isinstance(X, FROM_INDEX):
        base, shape = FROM_INDEX.index(type(X)), matrix.shape
        as_written = sparse.csr_array(
            (matrix.data, matrix.indices + base, matrix.indptr), shape=(shape[0], shape[1] + base)
        )
        return Table(shape[0], names=(SPARSE_COLUMN,), sparse={SPARSE_COLUMN: Indexed(as_written, base)})
    return Table(matrix.shape[0], block=matrix)


def is_dask(X: Any) -> bool:
    return hasattr(X, "__dask_graph__")


def as_matrix(X: Any) -> Matrix:
    """Floats, dense or CSR, with NaN for gaps but no infinity."""
    try:
        checked = check_array(X, accept_sparse="csr", dtype=[np.float64, np.float32], ensure_all_finite=False)
        matrix: Matrix = canonical(checked) if sparse.issparse(checked) else np.asarray(checked)
    except ValueError as error:
        raise InputError(f"X cannot be used as a matrix of numbers. {error}") from None
    except TypeError as error:
        raise WrongTypeError(f"X cannot be used: {error}. Give an array, a frame or a list of texts.") from None
    infinite = np.isinf(matrix.data if sparse.issparse(matrix) else matrix)
    if infinite.any():
        at = int(infinite.argmax())
        row, column = (
            (entry_rows(matrix)[at], matrix.indices[at]) if infinite.ndim == 1 else divmod(at, matrix.shape[1])
        )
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
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def check_lengths(n_rows: int, n_outputs: int) -> None:
    if n_rows != n_outputs:
        raise InputError(f"X has {n_rows:,} rows, but Y has {n_outputs:,}. Give one row of Y for each row of X.")


def checked_weights(sample_weight: Any, n_rows: int) -> Array:
    if sample_weight is None:
        return np.ones(n_rows)
    weights = np.asarray(sample_weight, dtype=float)
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight has shape {weights.shape}. Give one weight for each of the {n_rows:,} rows.")
    if not (np.isfinite(weights) & (weights >= 0)).all() or not weights.any():
        raise InputError("sample_weight must be finite and not negative, and the weights must not all be zero.")
    return weights


def warn_of_other_index(X: Any, Y: Any) -> None:
    """Rows are paired by position. A pandas user may expect the index to pair them."""
    if not all(is_pandas_like_dataframe(rows) or is_pandas_like_series(rows) for rows in (X, Y)):
        return
    if len(X) == len(Y) and not X.index.equals(Y.index):
        warn(
            "X and Y have different indexes, and their rows are paired by position. If the index pairs them, "
            "pass Y.loc[X.index]; if not, reset both indexes."
        )


def _is_texts(X: Any) -> bool:
    flat = isinstance(X, list | tuple) or (isinstance(X, np.ndarray) and X.ndim == 1 and X.dtype.kind in "OUT")
    if not flat or len(X) == 0:
        return False
    filled = [cell for cell in X if not (cell is None or (isinstance(cell, float) and cell != cell))]
    return all(isinstance(cell, str) for cell in filled)


def _from_frame(frame: nw.DataFrame[Any]) -> Table:
    names = tuple(str(name) for name in frame.columns)
    if not names or len(frame) == 0:
        raise InputError(f"X has {len(frame)} rows and {len(names)} columns. Give at least one of each.")
    native = frame.to_native()
    if not isinstance(native, pl.DataFrame):
        native = pl.DataFrame([_to_polars(name, own) for name, own in zip(names, frame.iter_columns(), strict=True)])
    return Table(len(frame), native, names=names)


def _to_polars(name: str, column: nw.Series[Any]) -> pl.Series:
    """Column by column, because Polars' own conversion from pandas needs PyArrow."""
    if column.dtype.is_numeric():
        values = column.to_numpy()
        return pl.Series(name, values if values.dtype.kind in "iuf" else _cells(column), nan_to_null=True)
    cells = [sorted(cell, key=str) if isinstance(cell, set | frozenset) else cell for cell in _cells(column)]
    if column.dtype in (nw.Categorical, nw.Enum):
        return pl.Series(name, [None if cell is None else cell_text(cell) for cell in cells], pl.Categorical)
    try:
        return pl.Series(name, [list(c) if isinstance(c, tuple | np.ndarray) else c for c in cells], strict=True)
    except (TypeError, pl.exceptions.PolarsError):
        if any(isinstance(cell, list | tuple | np.ndarray | dict) for cell in cells):
            raise InputError(f"X's column {quoted(name)} mixes lists with other values. Keep to one kind.") from None
        return pl.Series(name, [None if cell is None else cell_text(cell) for cell in cells], pl.String)


def cell_text(cell: object) -> str:
    """A gap turns a column of whole numbers into floats; 3.0 is still the category 3."""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _cells(column: nw.Series[Any]) -> list[Any]:
    return [None if gap else cell for cell, gap in zip(column.to_list(), column.is_null().to_list(), strict=True)]
