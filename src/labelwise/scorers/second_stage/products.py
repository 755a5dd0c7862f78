"""Products of sparse matrices, of which only a few cells a row are kept, so that none is held in full."""

import numpy as np
from scipy import sparse

from labelwise.errors import require
from labelwise.runtime.arrays import Array, Matrix, canonical
from labelwise.runtime.compiling import kernel


def cell_products(rows: Matrix, vectors: Matrix, chosen: Array) -> Array:
    """Each row's product with each of its `chosen` vectors. Both matrices are CSR with checked indices."""
    require(rows.shape[1] == vectors.shape[1], "vectors as wide as the rows")
    require(len(chosen) == rows.shape[0], "a choice for each row")
    require(((chosen >= 0) & (chosen < vectors.shape[0])).all(), "a vector for each label")
    return _cell_products(_parts(rows), _parts(vectors), np.ascontiguousarray(chosen, np.int64), rows.shape[1])


def largest_products(rows: Matrix, postings: Matrix, count: int) -> Matrix:
    """`rows @ postings` with only each row's `count` largest positive cells, stored with the largest first.

    All are CSR with checked indices.
    """
    require(rows.shape[1] == postings.shape[0], "postings for each of the rows' columns")
    starts, columns, values = _largest_products(_parts(rows), _parts(postings), postings.shape[1], count)
    return sparse.csr_array((values, columns, starts), (rows.shape[0], postings.shape[1]))


def largest_entries(matrix: Matrix, count: int) -> Matrix:
    """A CSR matrix with only each row's `count` largest positive entries."""
    starts = np.append(0, np.cumsum(np.minimum(np.diff(matrix.indptr), count), dtype=np.int64))
    columns, values = _largest_entries(_parts(matrix), starts, matrix.shape[1])
    kept = sparse.csr_array((values, columns, starts), matrix.shape)
    kept.eliminate_zeros()
    return compact(kept)


def compact(matrix: Matrix) -> Matrix:
    """A CSR matrix with sorted indices, as a model file gives it back, and in the type that the kernels take."""
    rows = canonical(matrix)
    indices, indptr = sparse.safely_cast_index_arrays(rows)
    return sparse.csr_array((rows.data, indices, indptr), rows.shape)


def _parts(matrix: Matrix) -> tuple[Array, Array, Array]:
    """A CSR matrix in the types that the kernels are compiled for."""
    return (
        np.ascontiguousarray(matrix.indptr, np.int64),
        np.ascontiguousarray(matrix.indices, np.int32),
        np.ascontiguousarray(matrix.data, np.float32),
    )


@kernel
def _cell_products(rows: tuple[Array, ...], vectors: tuple[Array, ...], chosen: Array, width: int) -> Array:
    row_starts, row_columns, row_values = rows
    starts, columns, values = vectors
    products = np.zeros(chosen.shape, np.float32)
    spread_row = np.zeros(width, np.float32)
    for row in range(len(chosen)):
        for entry in range(row_starts[row], row_starts[row + 1]):
            spread_row[row_columns[entry]] = row_values[entry]
        for place, vector in enumerate(chosen[row]):
            total = np.float32(0)
            for entry in range(np.uint64(starts[vector]), np.uint64(starts[vector + 1])):
                total += values[entry] * spread_row[np.uint32(columns[entry])]
            products[row, place] = total
        for entry in range(row_starts[row], row_starts[row + 1]):
            spread_row[row_columns[entry]] = 0
    return products


@kernel
def _largest_products(
    rows: tuple[Array, ...], postings: tuple[Array, ...], width: int, count: int
) -> tuple[Array, Array, Array]:
    row_starts, row_columns, row_values = rows
    starts, columns, values = postings
    n_rows = len(row_starts) - 1
    room = 0
    for row in range(n_rows):
        n_products = 0
        for term in row_columns[row_starts[row] : row_starts[row + 1]]:
            n_products += starts[term + 1] - starts[term]
        room += min(n_products, count)
    kept_starts = np.zeros(n_rows + 1, np.int64)
    kept_columns = np.empty(room, np.int32)
    kept_values = np.empty(room, np.float32)
    sums = np.zeros(width, np.float32)
    is_touched = np.zeros(width, np.bool_)
    touched = np.empty(width + 1, np.int32)
    for row in range(n_rows):
        n_touched = 0
        for row_entry in range(row_starts[row], row_starts[row + 1]):
            term = row_columns[row_entry]
            for entry in range(np.uint64(starts[term]), np.uint64(starts[term + 1])):
                column = np.uint32(columns[entry])
                touched[n_touched] = column
                n_touched += not is_touched[column]
                is_touched[column] = True
                sums[column] += row_values[row_entry] * values[entry]
        first = kept_starts[row]
        kept_starts[row + 1] = first + _keep_largest(
            sums, touched[:n_touched], kept_columns[first : first + count], kept_values[first : first + count]
        )
        for column in touched[:n_touched]:
            sums[column] = 0
            is_touched[column] = False
    return kept_starts, kept_columns[: kept_starts[-1]], kept_values[: kept_starts[-1]]


@kernel
def _largest_entries(matrix: tuple[Array, ...], kept_starts: Array, width: int) -> tuple[Array, Array]:
    """A row with too few positive entries ends in zeros."""
    starts, columns, values = matrix
    kept_columns = np.zeros(kept_starts[-1], np.int32)
    kept_values = np.zeros(kept_starts[-1], np.float32)
    spread_row = np.empty(width, np.float32)
    for row in range(len(starts) - 1):
        for entry in range(starts[row], starts[row + 1]):
            spread_row[columns[entry]] = values[entry]
        kept = slice(kept_starts[row], kept_starts[row + 1])
        _keep_largest(spread_row, columns[starts[row] : starts[row + 1]], kept_columns[kept], kept_values[kept])
    return kept_columns, kept_values


@kernel
def _keep_largest(sums: Array, columns: Array, kept_columns: Array, kept_values: Array) -> int:
    """Fill the two lists with those of the columns whose sums are largest and positive, and say how many they hold."""
    n_kept = 0
    least = np.float32(0)
    for column in columns:
        if sums[column] > least:
            n_kept = min(n_kept + 1, len(kept_values))
            place = n_kept - 1
            while place and sums[column] > kept_values[place - 1]:
                kept_columns[place] = kept_columns[place - 1]
                kept_values[place] = kept_values[place - 1]
                place -= 1
            kept_columns[place] = column
            kept_values[place] = sums[column]
            if n_kept == len(kept_values):
                least = kept_values[-1]
    return n_kept
