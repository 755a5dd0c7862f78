"""Columns of numbers, which are of two sorts: measurements, and wide sparse blocks such as word counts."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from labelwise.arrays import Array, Matrix, canonical, dense, squared_lengths, with_values
from labelwise.errors import require
from labelwise.runtime.parts import Pieces
from labelwise.tables.encoding.terms import inverse_frequency, unit_rows, weighted_counts

_WIDE = 64
_SPARSE_SHARE = 0.25
_FARTHEST = 1e6
"""Standard deviations. Only a new row can be further out, and it must not overflow float32."""


@dataclass(frozen=True)
class Measurements:
    """Standardised columns. A gap takes the mean, and a column that had gaps gets a second one that marks them."""

    positions: Array
    means: Array
    scales: Array
    gapped: Array

    def __post_init__(self) -> None:
        require(self.positions.shape == self.means.shape == self.scales.shape == self.gapped.shape, "equal lengths")

    @classmethod
    def fit(cls, pieces: Pieces[Matrix], positions: Array) -> "Measurements":
        sizes, counts, largest, means, squares = map(
            np.array, zip(*pieces.each(partial(_moments, positions)), strict=True)
        )
        unit, total = largest.max(0), np.maximum(counts.sum(0), 1)
        means, squares = means * (largest / unit), squares * (largest / unit) ** 2
        mean = (counts * means).sum(0) / total
        scales = np.sqrt((squares + counts * (means - mean) ** 2).sum(0) / total)
        return cls(positions, mean * unit, np.where(scales > 1e-12, scales * unit, 0), counts.sum(0) < sizes.sum())

    @property
    def n_varying(self) -> int:
        return int(np.count_nonzero(self.scales))

    def transform(self, matrix: Matrix) -> Array:
        values = dense(matrix[:, self.positions])
        gaps = np.isnan(values)
        with np.errstate(over="ignore"):
            standard = ((values - self.means) / np.where(self.scales > 0, self.scales, np.inf)).clip(
                -_FARTHEST, _FARTHEST
            )
        standard[gaps] = 0
        return np.hstack([standard, gaps[:, self.gapped]], dtype=np.float32)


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
            block, (block.data * self.scales[block.indices]).clip(-_FARTHEST, _FARTHEST).astype(np.float32)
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


def _moments(positions: Array, matrix: Matrix) -> tuple[Any, ...]:
    """The means and squares are in units of the largest value, so that they cannot overflow."""
    values = dense(matrix[:, positions]).astype(float, copy=False)
    known = ~np.isnan(values)
    largest = np.maximum(np.abs(values).max(0, where=known, initial=0), 1e-300)
    values = values / largest
    means = values.sum(0, where=known) / np.maximum(known.sum(0), 1)
    return len(values), known.sum(0), largest, means, ((values - means) ** 2).sum(0, where=known)


def _sparse_summary(positions: Array, matrix: Matrix) -> tuple[Any, ...]:
    block = _sparse_columns(matrix, positions)
    counts, lengths = (block.data > 0).all() and (block.data == np.round(block.data)).all(), squared_lengths(block)
    filled, squares = (np.bincount(block.indices, own, len(positions)) for own in (None, block.data.astype(float) ** 2))
    return block.shape[0], filled, squares, not counts, not np.allclose(lengths[lengths > 0], 1, atol=1e-3)
