"""Exact bounds for values that are 0 or 1 by definition."""

from scipy.special import betainccinv


def clopper_pearson_upper(ones: int, n: int, delta: float) -> float:
    """The rate at which seeing this few ones has probability `delta`."""
    return 1.0 if ones >= n else float(betainccinv(ones + 1, n - ones, delta))
