"""How often each of a bandit's labels and listed sets is true, whatever the row.

One loss says little about each label, and the linear model's small steps would take thousands of rounds to learn even
which labels are common. So those log odds are kept apart, each with a variance. A step is the gradient times that
variance, as in a Kalman filter: long while little is known, and ever shorter afterwards.
"""

from dataclasses import dataclass

import numpy as np

from labelwise.errors import require
from labelwise.runtime.arrays import Array
from labelwise.runtime.stored import stored

_FIRST_VARIANCE = 1.0
_NEW_SET_LOG_ODDS = -2.0


@stored("online.base_rates")
@dataclass
class BaseRates:
    """An offset to each output of the linear model: first the labels', and then those of the shortlist's places."""

    offsets: Array
    variances: Array

    def __post_init__(self) -> None:
        require(self.offsets.ndim == 1 and self.variances.shape == self.offsets.shape, "a variance for each base rate")

    @classmethod
    def of(cls, sets: Array, counts: Array, *, prior_odds: float, n_spare_places: int) -> "BaseRates":
        """The rates after seeing each of these label sets so many times. Until then a label has `prior_odds`."""
        n_on = counts @ sets + prior_odds
        n_off = counts @ ~sets + 1
        of_labels = np.log(n_on / n_off / prior_odds).clip(min=0)
        # By Good and Turing's estimate, sets off the list are together as common as those that were seen once.
        of_sets = np.log(counts / (np.sum(counts == 1) + 1))
        offsets = np.concatenate([of_labels, of_sets, np.zeros(n_spare_places)])
        variances = np.concatenate([1 / n_on + 1 / n_off, 1 / counts, np.full(n_spare_places, _FIRST_VARIANCE)])
        return cls(offsets, variances.clip(max=_FIRST_VARIANCE))

    def learn(self, errors: Array, n_labels: int) -> None:
        """Take one step. `errors` has each output's gradient, and may be longer than the offsets."""
        gradients = errors[: len(self.offsets)].astype(float)
        self.variances = 1 / (1 / self.variances + gradients**2)
        self.offsets = self.offsets - self.variances * gradients
        # A label that was thought rare too soon would never be tried again. The linear model may still lower it.
        self.offsets[:n_labels] = self.offsets[:n_labels].clip(min=0)

    def begin_set(self, output: int) -> None:
        """Start afresh for a set that has just taken this place."""
        self.offsets[output] = _NEW_SET_LOG_ODDS
        self.variances[output] = _FIRST_VARIANCE
