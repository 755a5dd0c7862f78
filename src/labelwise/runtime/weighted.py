"""Means, medians and samples of rows that count unequally. A weight of 2 acts like a copy of the row."""

from typing import NamedTuple

import numpy as np

from labelwise.runtime.arrays import Array


class WeightedSample(NamedTuple):
    rows: Array
    weights: Array


def weighted_means(values: Array, weights: Array) -> Array:
    """Each column's mean, leaving out NaN; 0 for a column that has nothing else."""
    known = ~np.isnan(values)
    totals = weights @ known
    return np.asarray(weights @ np.where(known, values, 0) / np.where(totals > 0, totals, 1))


def weighted_median(values: Array, weights: Array) -> float:
    """Where two values share the middle, it is halfway between them, as the plain median is."""
    lower = np.quantile(values, 0.5, weights=weights, method="inverted_cdf")
    upper = -np.quantile(-values, 0.5, weights=weights, method="inverted_cdf")
    return float(lower + upper) / 2


def drawn_by_weight(weights: Array, n_draws: int) -> Array:
    """So many row numbers, in order, each about as often as its weight says. The draws are evenly spaced."""
    totals = np.cumsum(weights / weights.max())
    return np.asarray(np.searchsorted(totals, (np.arange(n_draws) + 0.5) / n_draws * totals[-1]))


def weighted_sample(weights: Array | None, n_rows: int, stride: int) -> WeightedSample:
    """At most about one row in `stride`, with weights that make them stand for all. No heavy row is missed."""
    if weights is None:
        rows = np.arange(0, n_rows, stride)
        return WeightedSample(rows, np.ones(len(rows)))
    if stride == 1:
        rows = np.flatnonzero(weights)
        return WeightedSample(rows, weights[rows])
    rows, counts = np.unique(drawn_by_weight(weights, 1 + n_rows // stride), return_counts=True)
    return WeightedSample(rows, counts.astype(float))
