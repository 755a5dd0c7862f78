"""Wide sparse blocks of numbers, such as word counts, and how they are told from measurements."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from labelwise.errors import require
from labelwise.features.measurements import FARTHEST
from labelwise.features.measurements import Measurements as Measurements  # Older pickles look for it here.
from labelwise.features.terms import inverse_frequency, unit_rows, weighted_counts
from labelwise.runtime.arrays import Array, Matrix, canonical, squared_lengths, with_values
from labelwise.runtime.parts import Pieces
from labelwise.runtime.stored import stored

_LEAST_WIDTH = 64
"""Fewer mostly-zero columns than this make no sparse block, and are treated as measurements."""
_MOST_FILLED_SHARE = 0.25
"""Nor do they make one if more than this share of their cells are not zero."""


@stored("table.sparse_block")
@dataclass(frozen=True)
class SparseBlock:
    """Columns that are mostly zero. They stay sparse, and their rows get a length of about 1."""

    positions: Array
    """Where these columns stand in the matrices that `fit` and `transform` are given."""
    scales: Array
    """What each column is multiplied by; for counts, its inverse document frequency."""
    counts: bool
    """Whether the values are counts, to be weighted as terms are."""

    def __post_init__(self) -> None:
        require(self.positions.shape == self.scales.shape, "one scale per column")

    @classmethod
    def fit(cls, pieces: Pieces[Matrix], positions: Array, as_terms: bool) -> "SparseBlock":
        """Scale the columns at `positions`. With `as_terms`, whole numbers are weighted as the words of a text are."""
        summaries = pieces.each(partial(_summary, positions))
        n_rows = sum(summary.n_rows for summary in summaries)
        filled = np.sum([summary.filled for summary in summaries], axis=0)
        if as_terms and all(summary.are_counts for summary in summaries):
            return cls(positions, inverse_frequency(filled, n_rows), counts=True)
        if all(summary.have_unit_length for summary in summaries):  # The user has weighted them already.
            return cls(positions, np.ones(len(positions), np.float32), counts=False)
        mean_squares = np.sum([summary.squares for summary in summaries], axis=0) / np.maximum(filled, 1)
        # The length that a row of average fill would have, if all its values were like this column's.
        lengths = np.sqrt(mean_squares * filled.sum() / n_rows)
        scales = np.divide(1, lengths, out=np.zeros(len(positions)), where=lengths > 0)
        return cls(positions, scales, counts=False)

    def transform(self, matrix: Matrix) -> Matrix:
        """The block's columns, scaled, as CSR. A gap counts as 0."""
        block = _sparse_columns(matrix, self.positions)
        if self.counts:
            return unit_rows(weighted_counts(block, self.scales))
        scaled = block.data * self.scales[block.indices]
        return with_values(block, scaled.clip(-FARTHEST, FARTHEST).astype(np.float32))


class ColumnSplit(NamedTuple):
    """The positions of the two sorts of column in a matrix of numbers."""

    measurements: Array
    sparse_block: Array


def split_columns(pieces: Pieces[Matrix]) -> ColumnSplit:
    """Which columns are measurements, and which make the sparse block. The values decide, not the matrix's type.

    The block takes the columns without gaps that are mostly zero or hold only 0 and 1, if they are many and sparse
    enough. If there is a block, a column of nothing but zeros is in neither part, and so is dropped.
    """
    counts = _ValueCounts.pooled(pieces.each(_value_counts))
    is_mostly_zero = counts.filled <= counts.n_rows / 2
    is_zero_or_one = counts.filled == counts.ones
    in_block = (is_mostly_zero | is_zero_or_one) & (counts.gaps == 0)
    if in_block.sum() < _LEAST_WIDTH or counts.filled[in_block].mean() > _MOST_FILLED_SHARE * counts.n_rows:
        in_block[:] = False
    is_ever_filled = counts.filled > 0
    return ColumnSplit(measurements=np.flatnonzero(~in_block), sparse_block=np.flatnonzero(in_block & is_ever_filled))


def _sparse_columns(matrix: Matrix, positions: Array) -> Matrix:
    """The columns at `positions` as CSR, with no entry for a zero or a gap."""
    block = canonical(matrix if len(positions) == matrix.shape[1] else matrix[:, positions])
    if (block.data == 0).any() or np.isnan(block.data).any():
        block = with_values(block, np.nan_to_num(block.data)).copy()
        block.eliminate_zeros()
    return block


class _ValueCounts(NamedTuple):
    """The number of rows; and for each column, how many values are not 0 (`filled`), are 1, and are gaps."""

    n_rows: int
    filled: Array
    ones: Array
    gaps: Array

    @classmethod
    def pooled(cls, pieces: list["_ValueCounts"]) -> "_ValueCounts":
        """The counts of several pieces' rows together."""
        return cls(*(np.sum(field, axis=0) for field in zip(*pieces, strict=True)))


def _value_counts(matrix: Matrix) -> _ValueCounts:
    values = matrix.data if sparse.issparse(matrix) else matrix

    def per_column(marked: Array) -> Array:
        if sparse.issparse(matrix):
            return np.bincount(matrix.indices[marked], minlength=matrix.shape[1])
        return np.asarray(marked.sum(0))

    return _ValueCounts(
        n_rows=matrix.shape[0],
        filled=per_column(values != 0),
        ones=per_column(values == 1),
        gaps=per_column(np.isnan(values)),
    )


class _Summary(NamedTuple):
    """What one piece of rows shows of the sparse block."""

    n_rows: int
    filled: Array
    """For each column, how many values are not 0."""
    squares: Array
    """For each column, the sum of its squared values."""
    are_counts: bool
    """Whether every value is a whole number, and none is negative."""
    have_unit_length: bool
    """Whether every row that is not empty has a length of 1."""


def _summary(positions: Array, matrix: Matrix) -> _Summary:
    block = _sparse_columns(matrix, positions)
    lengths = squared_lengths(block)
    return _Summary(
        n_rows=block.shape[0],
        filled=np.bincount(block.indices, minlength=len(positions)),
        squares=np.bincount(block.indices, weights=block.data.astype(float) ** 2, minlength=len(positions)),
        are_counts=bool((block.data > 0).all() and (block.data == np.round(block.data)).all()),
        have_unit_length=np.allclose(lengths[lengths > 0], 1, atol=1e-3),
    )
