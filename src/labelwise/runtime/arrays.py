"""Array types, and small operations that treat dense and sparse matrices alike."""

import sys
from collections.abc import Iterator
from functools import lru_cache
from importlib import import_module
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt
from scipy import sparse

Array: TypeAlias = npt.NDArray[Any]
Matrix: TypeAlias = Any
"""A 2-D NumPy array or a SciPy CSR array. SciPy ships no types."""
_MOST_UNCHECKED_ROWS = 128
"""With more, SciPy's checks cost little beside the work on the rows."""


def is_dask(rows: object) -> bool:
    """Whether this is a Dask collection. Nothing can be one unless the user has imported Dask, so we need not."""
    return "dask" in sys.modules and bool(import_module("dask").is_dask_collection(rows))


def dense(matrix: Matrix) -> Array:
    return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix)


def canonical(matrix: Matrix, dtype: npt.DTypeLike | None = None) -> Matrix:
    """A CSR array with checked, sorted, distinct indices. It shares memory with `matrix` but never changes it."""
    rows = sparse.csr_array(matrix, dtype=dtype)
    rows.check_format(full_check=True)
    if (np.diff(rows.indptr) < 0).any() or rows.indptr[-1] < 0:  # SciPy skips this where the last pointer says 0.
        raise ValueError("the row pointers of a sparse matrix must not fall")
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    return rows


def are_runs(starts: Array, total: int) -> bool:
    """Whether these are the starts of runs that lie end to end over `total` entries, and then the last one's end."""
    return bool(len(starts) and starts[0] == 0 and starts[-1] == total and (np.diff(starts) >= 0).all())


def filled_share(matrix: Matrix) -> float:
    """The share of entries that are not zero."""
    filled = np.count_nonzero(matrix.data if sparse.issparse(matrix) else matrix)
    return float(filled / max(matrix.shape[0] * matrix.shape[1], 1))


def entry_rows(matrix: Matrix) -> Array:
    """The row of each stored entry of a CSR array."""
    return np.arange(matrix.shape[0], dtype=matrix.indices.dtype).repeat(matrix.indptr[1:] - matrix.indptr[:-1])


def with_values(matrix: Matrix, values: Array) -> Matrix:
    """A CSR array with the pattern of `matrix` and other values."""
    return unchecked_csr(values, matrix.indices, matrix.indptr, matrix.shape[1])


def unchecked_csr(values: Array, indices: Array, indptr: Array, width: int) -> Matrix:
    """A CSR array from arrays that are known to make one. SciPy's checks take longer than scoring a row does."""
    if len(indptr) > _MOST_UNCHECKED_ROWS or len(values) != len(indices) or indices.dtype != indptr.dtype:
        return sparse.csr_array((values, indices, indptr), shape=(len(indptr) - 1, width))
    matrix = object.__new__(sparse.csr_array)
    vars(matrix).update(vars(_empty_csr(len(indptr) - 1, width)), data=values, indices=indices, indptr=indptr)
    return matrix


@lru_cache(maxsize=1024)
def _empty_csr(n_rows: int, width: int) -> Matrix:
    return sparse.csr_array((n_rows, width))


def scaled(matrix: Matrix, factor: np.floating[Any]) -> Matrix:
    return with_values(matrix, matrix.data * factor) if sparse.issparse(matrix) else matrix * factor


def with_width(matrix: Matrix, width: int) -> Matrix:
    """A CSR array with the entries of `matrix` and `width` columns, which must be enough to hold them."""
    return sparse.csr_array((matrix.data, matrix.indices, matrix.indptr), shape=(matrix.shape[0], width))


def squared_lengths(matrix: Matrix) -> Array:
    """The squared Euclidean length of each row."""
    if sparse.issparse(matrix):
        # As one column, so that no vector as long as a row is needed.
        squares = unchecked_csr(matrix.data**2, np.zeros_like(matrix.indices), matrix.indptr, 1)
        return np.asarray(squares @ np.ones(1, matrix.dtype))
    return np.asarray(np.einsum("ij,ij->i", matrix, matrix))


def side_by_side(blocks: list[Matrix]) -> Matrix:
    """Join blocks of columns. The result is sparse if any block is."""
    if len(blocks) == 1:
        return blocks[0]
    if not any(map(sparse.issparse, blocks)):
        return np.concatenate(blocks, axis=1)
    if blocks[0].shape[0] == 1:
        return _in_one_row(blocks)
    return sparse.hstack([sparse.csr_array(block) for block in blocks], format="csr")


def _in_one_row(blocks: list[Matrix]) -> Matrix:
    """As `side_by_side` for blocks of a single row, in a twentieth of SciPy's time."""
    values = []
    indices = []
    width = 0
    for block in blocks:
        columns = block.indices if sparse.issparse(block) else block[0].nonzero()[0]
        values.append(block.data if sparse.issparse(block) else block[0, columns])
        indices.append(np.add(columns, width, dtype=np.int64))
        width += block.shape[1]
    joined = np.concatenate(values)
    index_type = np.int32 if width < 2**31 else np.int64
    return unchecked_csr(
        joined, np.concatenate(indices, dtype=index_type), np.array([0, len(joined)], index_type), width
    )


def one_below_another(blocks: list[Matrix]) -> Matrix:
    """Join blocks of rows. The result is sparse if any block is."""
    if any(map(sparse.issparse, blocks)):
        return sparse.vstack([sparse.csr_array(block) for block in blocks], format="csr")
    return np.concatenate(blocks)


def row_chunks(n_rows: int, width: int, cells: int = 4_000_000) -> Iterator[slice]:
    """Slices of rows such that a chunk of `width` columns holds about `cells` values."""
    step = max(1, cells // max(width, 1))
    for start in range(0, max(n_rows, 1), step):
        yield slice(start, min(start + step, n_rows))


def rows_of(matrix: Matrix, rows: slice) -> Matrix:
    """`matrix[rows]`, with no copy if those are all its rows."""
    return matrix if rows == slice(0, matrix.shape[0]) else matrix[rows]


def clipped(values: Array, low: float, high: float) -> Array:
    """As `values.clip`, whose checks take five times as long as this on one row."""
    return np.asarray(np.minimum(np.maximum(values, low), high))


def projected(matrix: Matrix, width: int, rng: np.random.Generator) -> Array:
    """The matrix as a dense one of at most `width` columns, by a random projection, which roughly keeps distances."""
    if matrix.shape[1] <= width:
        return dense(matrix)
    return np.asarray(matrix @ rng.normal(scale=width**-0.5, size=(matrix.shape[1], width)))


def rounded_down(thresholds: Array, dtype: npt.DTypeLike = np.float32) -> Array:
    """The thresholds in this type, such that each of its values stays on its side of them."""
    with np.errstate(over="ignore"):
        nearest = thresholds.astype(dtype)
        return np.where(nearest > thresholds, np.nextafter(nearest, nearest.dtype.type(-np.inf)), nearest)
