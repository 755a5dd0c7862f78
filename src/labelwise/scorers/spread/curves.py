"""The two curves that a target's spread has on any number of rows: its errors' size, and their distribution."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from labelwise.errors import require
from labelwise.runtime.arrays import Array
from labelwise.runtime.stored import stored

_MOST_BINS = 10
_ROWS_PER_BIN = 25
_LEAST_SIZE = 0.02
"""No bin's errors are taken to be smaller than this share of the overall size."""
_KNOTS = 41


@stored("spread.trend")
@dataclass(frozen=True)
class Trend:
    """The typical size of an error, as a piecewise linear function of the predicted mean."""

    means: Array
    sizes: Array

    def __post_init__(self) -> None:
        require(_is_rising(self.means) and self.sizes.shape == self.means.shape, "a size for each of some means")
        require((np.isfinite(self.sizes) & (self.sizes >= 0)).all(), "finite sizes of errors")

    @classmethod
    def fit(cls, means: Array, errors: Array) -> "Trend":
        """Average the sizes in bins of the means. The bins differ only as far as chance does not explain it."""
        sizes = np.abs(errors)
        n_bins = int(np.clip(len(means) // _ROWS_PER_BIN, 1, _MOST_BINS))
        edges = np.sort(means)[np.arange(1, n_bins) * len(means) // n_bins]
        _, bins, counts = np.unique(np.searchsorted(edges, means), return_inverse=True, return_counts=True)
        bin_means = np.maximum.accumulate(np.bincount(bins, means) / counts)  # Rounding could make them fall.
        bin_sizes = np.bincount(bins, sizes) / counts
        by_chance = (len(counts) - 1) * np.mean((sizes - bin_sizes[bins]) ** 2)
        observed = counts @ (bin_sizes - sizes.mean()) ** 2
        trust = 1 - by_chance / observed if observed > by_chance else 0
        return cls(bin_means, np.maximum(trust * bin_sizes + (1 - trust) * sizes.mean(), _LEAST_SIZE * sizes.mean()))

    def at(self, means: Array) -> Array:
        return np.asarray(np.interp(means, self.means, self.sizes))


@stored("spread.shape")
@dataclass(frozen=True)
class Shape:
    """A distribution, by its quantiles at some levels. Beyond the outermost, its tails are exponential."""

    log_odds: Array
    """Of each level."""
    values: Array

    def __post_init__(self) -> None:
        require(_is_rising(self.log_odds) and _is_rising(self.values), "quantiles that rise with their levels")
        require(self.values.shape == self.log_odds.shape and self.log_odds[0] < 0 < self.log_odds[-1], "two tails")

    @classmethod
    def fit(cls, sample: Array, weights: Array) -> "Shape":
        """With equal weights the k-th of n values stands at k / (n + 1), a new value's chance to fall below it."""
        order = np.argsort(sample, kind="stable")
        counts = weights[order] / weights.mean()
        levels = (np.cumsum(counts) + (1 - counts) / 2) / (len(sample) + 1)
        log_odds = np.linspace(-1, 1, _KNOTS) * np.log(max(len(sample), 2))
        return cls(log_odds, np.maximum.accumulate(np.interp(expit(log_odds), levels, sample[order])))

    def quantiles(self, levels: Array) -> Array:
        log_odds = logit(levels)
        median = np.interp(0, self.log_odds, self.values)
        below = (self.values[0] - median) * np.maximum(log_odds / self.log_odds[0] - 1, 0)
        above = (self.values[-1] - median) * np.maximum(log_odds / self.log_odds[-1] - 1, 0)
        return np.asarray(np.interp(log_odds, self.log_odds, self.values) + below + above)


def _is_rising(values: Array) -> bool:
    """Whether this is a list of finite numbers, not empty, that never falls."""
    return bool(values.ndim == 1 and len(values) and np.isfinite(values).all() and (np.diff(values) >= 0).all())
