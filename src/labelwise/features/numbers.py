"""Wide sparse blocks of numbers, such as word counts, and how they are told from measurements."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from labelwise.errors import require
from labelwise.features.measurements import FARTHEST
from labelwise.features.measurements import Measurements as Measurements  # Older pickles look for it here.
from labelwise.features.terms import inverse_frequency, unit_rows, weighted_counts
from labelwise.runtime.arrays import Array, Matrix, canonical, squared_lengths, with_values
from labelwise.runtime.parts import Pieces
from labelwise.runtime.stored import stored

_WIDE = 64
_SPARSE_SHARE = 0.25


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
        summaries = pieces.each(partial(_sparse_summary, positions))
        n_rows, filled, squares, not_counts, not_unit = (
            np.sum(terms, axis=0) for terms in zip(*summaries, strict=True)
        )
        if as_terms and not not_counts:
            return cls(positions, inverse_frequency(filled, n_rows), True)
        if not not_unit:  # The user has weighted them already.
            return cls(positions, np.ones(len(positions), np.float32), False)
        typical = np.sqrt(squares / np.maximum(filled, 1) * filled.sum() / n_rows)
        return cls(positions, np.divide(1, typical, out=np.zeros(len(positions)), where=typical > 0), False)

    def transform(self, matrix: Matrix) -> Matrix:
        block = _sparse_columns(matrix, self.positions)
        if self.counts:
            return unit_rows(weighted_counts(block, self.scales))
        return with_values(
            block, (block.data * self.scales[block.indices]).clip(-FARTHEST, FARTHEST).astype(np.float32)
        )


def split_columns(pieces: Pieces[Matrix]) -> tuple[Array, Array]:
    """The positions of the measurements and of the sparse block. The values decide, not the matrix's type."""
    n_rows, filled, ones, gaps = (np.sum(terms, axis=0) for terms in zip(*pieces.each(_value_counts), strict=True))
    thin = ((filled <= n_rows / 2) | (filled == ones)) & (gaps == 0)
    if thin.sum() < _WIDE or filled[thin].mean() > _SPARSE_SHARE * n_rows:
        thin[:] = False
    return np.flatnonzero(~thin), np.flatnonzero(thin & (filled > 0))


def _sparse_columns(matrix: Matrix, positions: Array) -> Matrix:
    block = canonical(matrix if len(positions) == matrix.shape[1] else matrix[:, positions])
    if not (np.abs(block.data) > 0).all():
        block = with_values(block, np.nan_to_num(block.data)).copy()
        block.eliminate_zeros()
    return block


def _value_counts(matrix: Matrix) -> tuple[Any, ...]:
    """The rows, and per column the values that are not 0, that are 1, and that are gaps."""
    values = matrix.data if sparse.issparse(matrix) else matrix
    marks = (values != 0, values == 1, np.isnan(values))
    if sparse.issparse(matrix):
        return matrix.shape[0], *(np.bincount(matrix.indices[mark], minlength=matrix.shape[1]) for mark in marks)
    return matrix.shape[0], *(mark.sum(0) for mark in marks)


def _sparse_summary(positions: Array, matrix: Matrix) -> tuple[Any, ...]:
    block = _sparse_columns(matrix, positions)
    counts, lengths = (block.data > 0).all() and (block.data == np.round(block.data)).all(), squared_lengths(block)
    filled, squares = (np.bincount(block.indices, own, len(positions)) for own in (None, block.data.astype(float) ** 2))
    return block.shape[0], filled, squares, not counts, not np.allclose(lengths[lengths > 0], 1, atol=1e-3)
