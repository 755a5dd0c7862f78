"""Bounds by betting, which do not depend on the order of the rows.

To test "the risk is at least r", a gambler stakes one share of their wealth on each row's loss being below r. If the
claim is true, each row multiplies the wealth by an independent factor whose mean is at most 1. The wealth then ends at
1/delta or more with probability at most delta, even under the share that is best in hindsight (Ming, Shen and Wang,
"Optimized combination of independent or simultaneous e-values", Theorem 1). Wealth grows with r, so the refuted claims
form an interval, and its lower end is the bound.
"""

from dataclasses import dataclass

import numpy as np
from scipy import optimize

from labelwise.runtime.arrays import Array

_NEARLY_ONE = 1 - 1e-9
_TOLERANCE = 1e-10


def ratio_upper(numerators: Array, denominators: Array, largest: float, delta: float) -> float:
    """An upper bound on the mean numerator over the mean denominator.

    In every possible draw, the numerator must be at least 0, and at most both its denominator and `largest`.
    """
    game = _Game.of(numerators, denominators, largest)
    goal = -np.log(delta)
    if game.log_wealth(_NEARLY_ONE) < goal:
        return 1.0
    observed = numerators.sum() / denominators.sum()
    crossing = optimize.brentq(lambda ratio: game.log_wealth(ratio) - goal, observed, _NEARLY_ONE, xtol=_TOLERANCE)
    return float(crossing + 2 * _TOLERANCE)


def ratio_at_most(numerators: Array, denominators: Array, largest: float, level: float, delta: float) -> bool:
    """Whether `ratio_upper` is at most `level`, at the cost of one test."""
    return bool(_Game.of(numerators, denominators, largest).log_wealth(level) >= -np.log(delta))


@dataclass(frozen=True)
class _Game:
    """The distinct pairs of a numerator and a denominator, and how many rows have each."""

    numerators: Array
    denominators: Array
    counts: Array
    largest: float

    @classmethod
    def of(cls, numerators: Array, denominators: Array, largest: float) -> "_Game":
        # As complex numbers, pairs sort many times as fast as the rows of a matrix do.
        pairs, counts = np.unique(numerators + 1j * denominators, return_counts=True)
        return cls(pairs.real, pairs.imag, counts.astype(float), largest)

    def log_wealth(self, ratio: float) -> float:
        """The logarithm of the final wealth, under the best stake against a true ratio of `ratio` or more."""
        worst_loss = self.largest * (1 - ratio)
        gains = np.maximum((ratio * self.denominators - self.numerators) / worst_loss, -1)

        def slope(stake: float) -> float:
            return float(self.counts @ (gains / (1 + stake * gains)))

        if slope(0) <= 0:
            return 0.0
        stake = _NEARLY_ONE if slope(_NEARLY_ONE) >= 0 else optimize.brentq(slope, 0, _NEARLY_ONE, xtol=1e-9)
        return float(self.counts @ np.log1p(stake * gains))
