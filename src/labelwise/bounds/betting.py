"""Bounds by betting (Waudby-Smith and Ramdas, "Estimating means of bounded random variables by betting").

To test "the risk is at least r", a gambler stakes part of their wealth on each row's loss being below r. If the claim
is true the game is at best fair, so by Ville's inequality the wealth ever reaches 1/delta with probability at most
delta. Wealth grows with r, so the refuted claims form an interval, and its lower end is the bound.

Files are often sorted, and the proof needs a random order. One fixed seed would shuffle every sorted sample alike, and
a fresh one would not repeat. So the shuffle is seeded by a hash of `salt`, which should be the rows' features.
"""

import hashlib
from collections.abc import Callable

import numpy as np

from labelwise.arrays import Array

_STAKE = 0.9
"""The most of the wealth that one row can lose."""


def betting_upper(values: Array, delta: float, salt: bytes = b"") -> float:
    """An upper bound on the mean of values in [0, 1]."""
    return ratio_upper(values, np.ones(len(values)), 1.0, delta, salt)


def ratio_upper(parts: Array, wholes: Array, largest: float, delta: float, salt: bytes = b"") -> float:
    """An upper bound on E[part] / E[whole], where 0 <= part <= whole and part <= `largest` in every possible draw."""
    refuted = _test(parts, wholes, largest, delta, salt)
    low, high = float(parts.sum() / max(wholes.sum(), 1e-300)), 1.0
    while high - low > 1e-7:
        middle = (low + high) / 2
        low, high = (low, middle) if refuted(middle) else (middle, high)
    return high


def ratio_at_most(parts: Array, wholes: Array, largest: float, level: float, delta: float, salt: bytes) -> bool:
    """Whether that bound is at most `level`, at the cost of one test."""
    return bool(parts.sum() <= level * wholes.sum()) and _test(parts, wholes, largest, delta, salt)(level)


def _test(parts: Array, wholes: Array, largest: float, delta: float, salt: bytes) -> Callable[[float], bool]:
    seed = hashlib.sha256(salt or np.asarray(parts, float).tobytes()).digest()
    order = np.random.default_rng(list(seed)).permutation(len(parts))
    parts, wholes = np.asarray(parts, float)[order], np.asarray(wholes, float)[order]
    goal, bets = np.log(1 / delta), _bets(parts, wholes, delta)

    def refuted(ratio: float) -> bool:
        capped = np.minimum(bets, _STAKE / (largest * (1 - ratio)))
        return bool(np.cumsum(np.log1p(capped * (ratio * wholes - parts))).max() >= goal)

    return refuted


def _bets(parts: Array, wholes: Array, delta: float) -> Array:
    """Bets sized for this n, each from the variance of the rows before it alone."""
    ratios = (0.5 + _before(parts)) / (1 + _before(wholes))
    variances = (0.25 + _before((parts - ratios * wholes) ** 2)) / np.arange(1, len(parts) + 1)
    return np.asarray(np.sqrt(2 * np.log(1 / delta) / (len(parts) * variances)))


def _before(values: Array) -> Array:
    return np.concatenate([[0], np.cumsum(values)[:-1]])
