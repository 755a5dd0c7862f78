"""Columns of numbers, which are of two sorts: measurements, and wide sparse blocks such as word counts."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from labelwise.arrays import Array, Matrix, canonical, dense, squared_lengths, with_values
from labelwise.errors import require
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
    def fit(cls, matrix: Matrix, positions: Array) -> "Measurements":
        values = dense(matrix[:, positions]).astype(float, copy=False)
        known = ~np.isnan(values)
        counts = np.maximum(known.sum(0), 1)
        largest = np.maximum(np.abs(values).max(0, where=known, initial=0), 1e-300)
        values = values / largest  # So that squares cannot overflow.
        means = values.sum(0, where=known) / counts
        scales = np.sqrt(((values - means) ** 2).sum(0, where=known) / counts)
        return cls(positions, means * largest, np.where(scales > 1e-12, scales * largest, 0), ~known.all(0))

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
    def fit(cls, matrix: Matrix, positions: Array, as_terms: bool) -> "SparseBlock":
        block = _sparse_columns(matrix, positions)
        filled = np.bincount(block.indices, minlength=len(positions))
        if as_terms and (block.data > 0).all() and (block.data == np.round(block.data)).all():
            return cls(positions, inverse_frequency(filled, block.shape[0]), True)
        lengths = squared_lengths(block)
        if np.allclose(lengths[lengths > 0], 1, atol=1e-3):  # The user has weighted them already.
            return cls(positions, np.ones(len(positions), np.float32), False)
        squares = np.bincount(block.indices, block.data.astype(float) ** 2, len(positions))
        typical = np.sqrt(squares / np.maximum(filled, 1) * block.nnz / block.shape[0])
        return cls(positions, np.divide(1, typical, out=np.zeros(len(positions)), where=typical > 0), False)

    def transform(self, matrix: Matrix) -> Matrix:
        block = _sparse_columns(matrix, self.positions)
        if self.counts:
            return unit_rows(weighted_counts(block, self.scales))
        return with_values(
            block, (block.data * self.scales[block.indices]).clip(-_FARTHEST, _FARTHEST).astype(np.float32)
        )


def split_columns(matrix: Matrix) -> tuple[Array, Array]:
    """The positions of the measurements and of the sparse block. The values decide, not the matrix's type."""
    n_rows, width = matrix.shape
    if sparse.issparse(matrix):
        marks = (matrix.data != 0, matrix.data == 1, np.isnan(matrix.data))
        filled, ones, gaps = (np.bincount(matrix.indices[mark], minlength=width) for mark in marks)
    else:
        filled, ones, gaps = (matrix != 0).sum(0), (matrix == 1).sum(0), np.isnan(matrix).sum(0)
    thin = ((filled <= n_rows / 2) | (filled == ones)) & (gaps == 0)
    if thin.sum() < _WIDE or filled[thin].mean() > _SPARSE_SHARE * n_rows:
        thin[:] = False
    return np.flatnonzero(~thin), np.flatnonzero(thin)


def _sparse_columns(matrix: Matrix, positions: Array) -> Matrix:
    block = canonical(matrix if len(positions) == matrix.shape[1] else matrix[:, positions])
    if not (np.abs(block.data) > 0).all():
        block = with_values(block, np.nan_to_num(block.data)).copy()
        block.eliminate_zeros()
    return block
