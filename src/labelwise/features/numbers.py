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
_MOST_FILLED_SHARE = 0.25
"""Columns make a sparse block only if there are so many, and no more of their cells than this are filled."""


@stored("table.sparse_block")
@dataclass(frozen=True)
class SparseBlock:
    """Columns that are mostly zero. They stay sparse, and their rows get a length of about 1."""

    positions: Array
    scales: Array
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
        return cls(positions, np.divide(1, lengths, out=np.zeros(len(positions)), where=lengths > 0), counts=False)

    def transform(self, matrix: Matrix) -> Matrix:
        block = _sparse_columns(matrix, self.positions)
        if self.counts:
            return unit_rows(weighted_counts(block, self.scales))
        scaled = block.data * self.scales[block.indices]
        return with_values(block, scaled.clip(-FARTHEST, FARTHEST).astype(np.float32))


def split_columns(pieces: Pieces[Matrix]) -> tuple[Array, Array]:
    """The positions of the measurements and of the sparse block. The values decide, not the matrix's type."""
    n_rows, filled, ones, gaps = (np.sum(terms, axis=0) for terms in zip(*pieces.each(_value_counts), strict=True))
    in_block = ((filled <= n_rows / 2) | (filled == ones)) & (gaps == 0)
    if in_block.sum() < _LEAST_WIDTH or filled[in_block].mean() > _MOST_FILLED_SHARE * n_rows:
        in_block[:] = False
    return np.flatnonzero(~in_block), np.flatnonzero(in_block & (filled > 0))


def _sparse_columns(matrix: Matrix, positions: Array) -> Matrix:
    """The columns at `positions` as CSR, with no entry for a zero or a gap."""
    block = canonical(matrix if len(positions) == matrix.shape[1] else matrix[:, positions])
    if not (np.abs(block.data) > 0).all():
        block = with_values(block, np.nan_to_num(block.data)).copy()
        block.eliminate_zeros()
    return block


def _value_counts(matrix: Matrix) -> tuple[int, Array, Array, Array]:
    """The number of rows; and for each column, how many values are not 0, are 1, and are gaps."""
    values = matrix.data if sparse.issparse(matrix) else matrix

    def per_column(marked: Array) -> Array:
        if sparse.issparse(matrix):
            return np.bincount(matrix.indices[marked], minlength=matrix.shape[1])
        return np.asarray(marked.sum(0))

    return matrix.shape[0], per_column(values != 0), per_column(values == 1), per_column(np.isnan(values))


class _Summary(NamedTuple):
    """What one piece of rows shows of the sparse block."""

    n_rows: int
    filled: Array
    """For each column, how many values are not 0."""
    squares: Array
    """For each column, the sum of its squared values."""
    are_counts: bool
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
