"""Columns of measurements, standardised so that no stray value decides a column's scale or a row's answer.

A stray value is one far from all the others, such as 999999 among ages. A column's fences are the bounds beyond which a
value is stray.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from labelwise.errors import require
from labelwise.runtime.arrays import Array, Matrix, dense
from labelwise.runtime.parts import Pieces
from labelwise.runtime.stored import stored

FARTHEST = 1e6
"""Scaled values are cut off at this size, so that a wild one in a new row cannot overflow float32."""
_STRAY = 40
"""A value is stray if it is this many times as far from the middle as the typical distinct value is."""
_SAMPLE_ROWS = 256
_LEAST_DISTINCT = 3
"""In a column with fewer distinct values, none is stray."""


@stored("table.ranges")
@dataclass(frozen=True)
class Ranges:
    """The least and the greatest training value of each column."""

    lows: Array
    highs: Array

    def __post_init__(self) -> None:
        require(self.lows.shape == self.highs.shape and (self.lows <= self.highs).all(), "ranges")

    @classmethod
    def of(cls, pieces: Pieces[Matrix], positions: Array, fences: "Ranges | None" = None) -> "Ranges":
        """The ranges of the columns at `positions`, leaving out values beyond `fences`. An empty column's is 0 to 0."""
        piece_lows, piece_highs = zip(*pieces.each(partial(_extremes, positions, fences)), strict=True)
        lows = np.min(piece_lows, axis=0)
        highs = np.max(piece_highs, axis=0)
        has_values = lows <= highs
        return cls(np.where(has_values, lows, 0), np.where(has_values, highs, 0))

    def columns(self, which: Array) -> "Ranges":
        return Ranges(self.lows[which], self.highs[which])

    @property
    def middles(self) -> Array:
        return np.asarray(self.lows / 2 + self.highs / 2)

    @property
    def radii(self) -> Array:
        """Half the width of each range. Halves are taken first, so that nothing overflows."""
        return np.asarray(self.highs / 2 - self.lows / 2)

    def beyond(self, values: Array, widths: Array | float) -> Array:
        """Which values lie outside their range by more than `widths` times its width."""
        with np.errstate(over="ignore"):
            margins = self.radii * widths * 2
            return np.asarray((values < self.lows - margins) | (values > self.highs + margins))


@stored("table.measurements")
@dataclass(frozen=True)
class Measurements:
    """How to standardise some columns. A gap takes the mean, and a column that had gaps gets a second that marks them.

    A new value outside the training range is treated by how far out it is, counted in widths of that range. Up to
    `reach` it is taken as it is; from there to `limit` it is moved to the end of the range; past `limit` it is a gap.
    """

    positions: Array
    """Where these columns stand in the matrices that `fit` and `transform` are given."""
    means: Array
    scales: Array
    """The standard deviations; 0 for a constant column."""
    gapped: Array
    """Which columns had gaps in training."""
    ranges: Ranges | None = None
    """The training range of each column. Model files of format 1 have none, and take every value as it is."""
    reach: Array | None = None
    """For each column, how far outside its range a value is still taken as it is. None means not at all."""
    limit: Array | None = None
    """For each column, how far outside its range a value becomes a gap. None means never."""
    cores: "Measurements | None" = None
    """A second standardisation of the columns that have stray values, cut off at the range of their other values.

    One 999999999 makes a column's other values all but equal once it is standardised. It may be a true value, so the
    column is given both ways. None if no column has a stray value.
    """

    def __post_init__(self) -> None:
        require(self.positions.shape == self.means.shape == self.scales.shape == self.gapped.shape, "equal lengths")

    @classmethod
    def fit(
        cls, pieces: Pieces[Matrix], positions: Array, reach: Array | None = None, limit: Array | None = None
    ) -> "Measurements":
        """Learn the mean, scale and range of the columns at `positions`. `reach` and `limit` are kept as given."""
        ranges = Ranges.of(pieces, positions)
        sample = np.vstack(pieces.each(partial(_sample, positions)))
        fences = _fences(sample)
        cores = None
        has_strays = (ranges.lows < fences.lows) | (ranges.highs > fences.highs)
        if has_strays.any():
            core_ranges = Ranges.of(pieces, positions[has_strays], fences.columns(has_strays))
            cores = cls._within(pieces, positions[has_strays], core_ranges)
            cores = replace(cores, gapped=np.zeros_like(cores.gapped))  # The plain columns mark the gaps already.
        return replace(cls._within(pieces, positions, ranges), reach=reach, limit=limit, cores=cores)

    @classmethod
    def _within(cls, pieces: Pieces[Matrix], positions: Array, ranges: Ranges) -> "Measurements":
        """Standardise the columns at `positions`, with their values cut off at `ranges`."""
        moments = _Moments.pooled(pieces.each(partial(_Moments.of, positions, ranges)))
        variances = moments.squares / np.maximum(moments.counts, 1)
        varying = ranges.radii > 4 * np.spacing(np.abs(ranges.middles))  # Or else they differ by rounding alone.
        return cls(
            positions,
            means=ranges.middles + moments.means * ranges.radii,
            scales=np.where(varying, np.sqrt(variances) * ranges.radii, 0),
            gapped=moments.gaps > 0,
            ranges=ranges,
        )

    @cached_property
    def n_varying(self) -> int:
        """How many of the columns were not constant in training."""
        return int(np.count_nonzero(self.scales))

    def transform(self, matrix: Matrix) -> Array:
        """The standardised columns, then a 0/1 column for each that had gaps, then the columns of `cores`."""
        if len(self.positions) == 0:
            return np.empty((matrix.shape[0], 0), np.float32)
        values = dense(matrix[:, self.positions])
        if self.ranges is not None and self.limit is not None:
            values = np.where(self.ranges.beyond(values, self.limit), np.nan, values)
        gaps = np.isnan(values)
        if self.ranges is not None:
            clipped = values.clip(self.ranges.lows, self.ranges.highs)
            if self.reach is None:
                values = clipped
            else:
                values = np.where(self.ranges.beyond(values, self.reach), clipped, values)
        with np.errstate(over="ignore", invalid="ignore"):
            standard = (values - self.means) / np.where(self.scales > 0, self.scales, np.inf)
        standard[np.isnan(standard)] = 0
        cores = [] if self.cores is None else [self.cores.transform(matrix)]
        return np.hstack([standard.clip(-FARTHEST, FARTHEST), gaps[:, self.gapped], *cores], dtype=np.float32)

    def far_outside(self, matrix: Matrix, widths: Array) -> Array:
        """Rows x columns: whether a value is over `widths` times the range's width outside it, if its column varies."""
        values = dense(matrix[:, self.positions])
        if self.ranges is None:
            return np.zeros(values.shape, bool)
        return np.asarray(self.ranges.beyond(values, widths) & (self.scales > 0))


def need_scaling(matrix: Array) -> Array:
    """For each column, whether an offset or a stray value dwarfs what varies in it. Only a sample of rows is seen.

    It has an offset if 0 itself would be a stray value, as among time stamps. A stray value counts here only if it is
    extreme: about `_STRAY` times as far from the middle as the fences are.
    """
    sample = _sample(np.arange(matrix.shape[1]), matrix)
    fences = _fences(sample)
    widths = _STRAY / 2  # The fences are half their width from the middle.
    with np.errstate(over="ignore", invalid="ignore"):
        has_offset = (fences.lows > 0) | (fences.highs < 0)
        has_stray = fences.beyond(sample, widths).any(axis=0)
    return np.asarray(has_offset | has_stray)


def _extremes(positions: Array, fences: Ranges | None, matrix: Matrix) -> tuple[Array, Array]:
    """The least and the greatest value within `fences` of each column at `positions`; inf and -inf if there is none."""
    values = dense(matrix[:, positions])
    counted = ~np.isnan(values) if fences is None else (values >= fences.lows) & (values <= fences.highs)
    lows = values.min(0, where=counted, initial=np.inf)
    highs = values.max(0, where=counted, initial=-np.inf)
    return lows.astype(float), highs.astype(float)


def _sample(positions: Array, matrix: Matrix) -> Array:
    """Some evenly spaced rows of the columns at `positions`."""
    return dense(matrix[:: 1 + matrix.shape[0] // _SAMPLE_ROWS][:, positions]).astype(float)


def _fences(sample: Array) -> Ranges:
    """For each column of a sample, the range outside which a value is stray.

    Each distinct value counts once, so a code such as 999999 is stray however often it stands.
    """
    distinct = np.sort(sample, axis=0)
    is_repeat = distinct[1:] == distinct[:-1]
    distinct[1:][is_repeat] = np.nan
    middles = _medians(distinct)
    with np.errstate(over="ignore"):
        margins = _STRAY * _medians(np.abs(distinct - middles))
        fenced = (~np.isnan(distinct)).sum(0) >= _LEAST_DISTINCT
        return Ranges(np.where(fenced, middles - margins, -np.inf), np.where(fenced, middles + margins, np.inf))


def _medians(values: Array) -> Array:
    """Each column's lower median, gaps aside. NumPy's `nanmedian` would loop over the columns in Python."""
    places = np.maximum((~np.isnan(values)).sum(0) - 1, 0) // 2
    return np.asarray(np.sort(values, axis=0)[places, np.arange(values.shape[1])])


class _Moments(NamedTuple):
    """Sums over the rows, for each column.

    Each range is mapped to [-1, 1] first, so that nothing overflows and a large offset costs no precision.
    """

    counts: Array
    """How many values are known."""
    gaps: Array
    sums: Array
    squares: Array
    """The sum of the squared distances from the mean."""

    @property
    def means(self) -> Array:
        return np.asarray(self.sums / np.maximum(self.counts, 1))

    @classmethod
    def of(cls, positions: Array, ranges: Ranges, matrix: Matrix) -> "_Moments":
        """The moments of the columns at `positions`, with their values cut off at `ranges`."""
        values = dense(matrix[:, positions]).clip(ranges.lows, ranges.highs)
        known = ~np.isnan(values)
        values = (values - ranges.middles) / np.where(ranges.radii > 0, ranges.radii, 1)
        counts = known.sum(0)
        sums = values.sum(0, where=known)
        squares = ((values - sums / np.maximum(counts, 1)) ** 2).sum(0, where=known)
        return cls(counts, len(values) - counts, sums, squares)

    @classmethod
    def pooled(cls, pieces: list["_Moments"]) -> "_Moments":
        """The moments of several pieces' rows together."""
        total = cls(*np.sum(pieces, axis=0))
        between_pieces = np.sum([piece.counts * (piece.means - total.means) ** 2 for piece in pieces], axis=0)
        return total._replace(squares=total.squares + between_pieces)
