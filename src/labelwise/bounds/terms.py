"""Upper bounds on a mean, or on a ratio of two means.

The method is chosen here and nowhere else. It depends only on what is declared of the values, as a choice made by
looking at them would void the bound.
"""

from dataclasses import dataclass, replace

import numpy as np

from labelwise.bounds.betting import ratio_at_most, ratio_upper
from labelwise.bounds.binomial import clopper_pearson_upper
from labelwise.runtime.arrays import Array


@dataclass(frozen=True)
class Terms:
    """A figure that is the sum of the numerators over the sum of the denominators. Each draw has one of each."""

    numerators: Array
    denominators: Array
    """Each is at least its numerator."""
    largest: float = 1.0
    """No numerator can be larger, in any draw that could be made."""
    zero_one: bool = False
    """Whether every numerator and denominator is 0 or 1 by definition."""
    share_of_delta: float = 1.0
    """Less than 1 where the draws themselves chose among several claims, which must then share the chance to fail."""

    @classmethod
    def of_mean(cls, values: Array, *, zero_one: bool = False) -> "Terms":
        """For the mean of values from 0 to 1."""
        return cls(values, np.ones(len(values)), zero_one=zero_one)

    def __len__(self) -> int:
        return len(self.numerators)

    @property
    def observed(self) -> float:
        return float(self.numerators.sum() / max(self.denominators.sum(), 1e-300))

    @property
    def counted_share(self) -> float:
        """The share of the draws that have a part in the figure."""
        return float(np.count_nonzero(self.denominators) / max(len(self), 1))

    def only(self, kept: Array) -> "Terms":
        """The figure on the draws where `kept` is true. The others add nothing to either sum."""
        return replace(self, numerators=self.numerators * kept, denominators=self.denominators * kept)

    def weighted(self, shares: Array | None) -> "Terms":
        """The figure in which each draw counts by its share, if it has one. No possible share is above 1."""
        return self if shares is None else replace(self.only(shares), zero_one=False)

    def by_group(self, codes: Array | None) -> "Terms":
        """One draw for each group, with the means of its rows. `codes` numbers each row's group, if it has one."""
        if codes is None:
            return self
        return replace(
            self,
            numerators=group_means(self.numerators, codes),
            denominators=group_means(self.denominators, codes),
            zero_one=False,
        )

    def upper_bound(self, delta: float) -> float:
        """A level that the true figure exceeds with probability at most `delta`."""
        delta *= self.share_of_delta
        if self.zero_one:
            return clopper_pearson_upper(round(self.numerators.sum()), round(self.denominators.sum()), delta)
        return ratio_upper(self.numerators, self.denominators, self.largest, delta)

    def is_at_most(self, level: float, delta: float) -> bool:
        """Whether `upper_bound` is at most `level`. That takes less work than finding the bound."""
        if level >= 1:
            return True
        if self.zero_one:
            return self.upper_bound(delta) <= level
        counted = self.denominators > 0  # The others neither win nor lose a bet.
        numerators = self.numerators[counted]
        return ratio_at_most(numerators, self.denominators[counted], self.largest, level, delta * self.share_of_delta)


def group_means(values: Array, codes: Array | None) -> Array:
    """The mean of each group's values, or the values themselves if there are no groups."""
    return values if codes is None else np.asarray(np.bincount(codes, values) / np.bincount(codes))
