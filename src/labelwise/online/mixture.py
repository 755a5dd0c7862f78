"""What `OnlineClassifier` stores beside its linear model: its trust in each learning rate and rule, and its counts."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from labelwise.errors import require
from labelwise.losses.base import RowLoss
from labelwise.online.rules import F1_RULE, N_RULES, rule_nearest_to
from labelwise.online.seen_labels import N_COMMON_SETS
from labelwise.runtime.arrays import Array
from labelwise.runtime.stored import stored

MixtureArrays: TypeAlias = tuple[Array, Array, Array, Array]

LEARNING_RATES = np.array([0.4, 1.8], np.float32)
N_RATES = len(LEARNING_RATES)


@stored("online.mixture")
@dataclass
class Mixture:
    log_weights: Array
    """The logarithms of the exponential weights: first the learning rates', then the rules'."""
    labels: Array
    """2 x labels: how many rows had each label, and how many said whether they had it."""
    sets: Array
    """Common label sets x labels."""
    set_counts: Array

    def __post_init__(self) -> None:
        require(self.log_weights.shape == (N_RATES + N_RULES,), "a weight for each rate and rule")
        require(self.sets.shape[:-1] == self.set_counts.shape == (N_COMMON_SETS,), "a count for each common set")
        require(self.labels.shape == (2, self.n_labels), "counts per label")
        types = [array.dtype.name for array in self.arrays]
        require(types == ["float64", "float64", "int8", "float64"], "the types of an online model")

    @classmethod
    def new(cls, loss: RowLoss) -> "Mixture":
        """A mixture with no labels, in which the rule that should suit the loss has a head start."""
        log_weights = np.zeros(N_RATES + N_RULES)
        if loss.traits.overlap is not None:
            log_weights[N_RATES + F1_RULE] = 2
        else:
            log_weights[N_RATES + rule_nearest_to(0.5)] = 0.5
        return cls(
            log_weights=log_weights,
            labels=np.zeros((2, 0)),
            sets=np.zeros((N_COMMON_SETS, 0), np.int8),
            set_counts=np.zeros(N_COMMON_SETS),
        )

    @property
    def arrays(self) -> MixtureArrays:
        return self.log_weights, self.labels, self.sets, self.set_counts

    @property
    def n_labels(self) -> int:
        return int(self.sets.shape[1])

    def widen(self, n_labels: int, loss: RowLoss) -> None:
        """Make room for so many labels in all. If the loss has no prices for that many, nothing is changed."""
        if loss.traits.additive:
            miss, false_alarm = loss.prices(n_labels)
            if self.n_labels == 0:  # Only now can the loss be asked for its prices.
                self._give_head_start_to(rule_nearest_to(false_alarm.sum() / (miss + false_alarm).sum()))
        padding = (0, 0), (0, n_labels - self.n_labels)
        self.labels = np.pad(self.labels, padding)
        self.sets = np.pad(self.sets, padding)

    def assume_labels_seen(self) -> None:
        """Count each label as present in one row of two, so that it can be predicted before any row has had it."""
        self.labels[:] = [[1], [2]]

    def _give_head_start_to(self, rule: int) -> None:
        """Swap this rule's weight with that of the rule that leads."""
        log_weights = self.log_weights[N_RATES:]
        leader = log_weights.argmax()
        log_weights[rule], log_weights[leader] = log_weights[leader], log_weights[rule]
