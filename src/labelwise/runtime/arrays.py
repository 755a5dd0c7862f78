"""Array types, and small operations that treat dense and sparse matrices alike."""

import sys
from collections.abc import Iterator
from importlib import import_module
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt
from scipy import sparse

Array: TypeAlias = npt.NDArray[Any]
Matrix: TypeAlias = Any
"""A 2-D NumPy array or a SciPy CSR array. SciPy ships no types."""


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
    return np.repeat(np.arange(matrix.shape[0], dtype=matrix.indices.dtype), np.diff(matrix.indptr))


def with_values(matrix: Matrix, values: Array) -> Matrix:
    """A CSR array with the pattern of `matrix` and other values."""
    return sparse.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def with_width(matrix: Matrix, width: int) -> Matrix:
    """A CSR array with the entries of `matrix` and `width` columns, which must be enough to hold them."""
    return sparse.csr_array((matrix.data, matrix.indices, matrix.indptr), shape=(matrix.shape[0], width))


def squared_lengths(matrix: Matrix) -> Array:
    """The squared Euclidean length of each row."""
    if sparse.issparse(matrix):
        return np.asarray(with_values(matrix, matrix.data**2) @ np.ones(matrix.shape[1], matrix.dtype))
    return np.asarray(np.einsum("ij,ij->i", matrix, matrix))


def side_by_side(blocks: list[Matrix]) -> Matrix:
    """Join blocks of columns. The result is sparse if any block is."""
    if len(blocks) == 1:
        return blocks[0]
    if any(sparse.issparse(block) for block in blocks):
        return sparse.hstack([sparse.csr_array(block) for block in blocks], format="csr")
    return np.hstack(blocks)


def one_below_another(blocks: list[Matrix]) -> Matrix:
    """Join blocks of rows. The result is sparse if any block is."""
    if any(sparse.issparse(block) for block in blocks):
        return sparse.vstack([sparse.csr_array(block) for block in blocks], format="csr")
    return np.vstack(blocks)


def row_chunks(n_rows: int, width: int, cells: int = 4_000_000) -> Iterator[slice]:
    """Slices of rows such that a chunk of `width` columns holds about `cells` values."""
    step = max(1, cells // max(width, 1))
    for start in range(0, max(n_rows, 1), step):
        yield slice(start, min(start + step, n_rows))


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
