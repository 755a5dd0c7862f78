"""One class per row: the class of least expected loss, which need not be the likeliest."""

from dataclasses import dataclass

import numpy as np

from labelwise.decisions.rules import Belief
from labelwise.errors import require
from labelwise.losses.base import RowLoss
from labelwise.runtime.arrays import Array
from labelwise.runtime.stored import stored

_STEPS = 30


@stored("rule.priced_class")
@dataclass(frozen=True)
class PricedClass:
    """The class of greatest `probability * gain - price`."""

    gains: Array
    prices: Array

    def __post_init__(self) -> None:
        require(self.gains.ndim == 1 and self.gains.shape == self.prices.shape, "a gain and a price per class")

    @classmethod
    def for_macro_f1(cls, belief: Belief) -> "PricedClass":
        """A class's F1 is 2 hits / (answers + rows). Each step follows its slope at the mean counts so far."""
        P = _chances(belief)
        rule = cls(np.ones(P.shape[1]), np.zeros(P.shape[1]))
        hits = answers = np.zeros(P.shape[1])
        for step in range(_STEPS):
            chosen, pull = rule.decide(belief), 2 / (step + 2)
            hits = hits + pull * (P.sum(0, where=chosen) - hits)
            answers = answers + pull * (chosen.sum(0) - answers)
            totals = np.maximum(answers + P.sum(0), 1)
            rule = cls(2 / totals, 2 * hits / totals**2)
        return rule

    def decide(self, belief: Belief) -> Array:
        return _best_of(_chances(belief) * self.gains - self.prices)

    def describe(self) -> str:
        return "the class of least expected loss"


@stored("rule.cheapest_class")
@dataclass(frozen=True)
class CheapestClass:
    costs: Array
    """True classes x answers."""

    def __post_init__(self) -> None:
        require(self.costs.ndim == 2 and len(self.costs) == self.costs.shape[1], "a cost for each pair of classes")

    @classmethod
    def under(cls, loss: RowLoss, n_classes: int) -> "CheapestClass":
        answers = np.eye(n_classes, dtype=bool)
        return cls(np.array([loss.per_row(np.tile(truth, (n_classes, 1)), answers) for truth in answers]))

    def decide(self, belief: Belief) -> Array:
        return _best_of(-_chances(belief) @ self.costs)

    def describe(self) -> str:
        return "the class of least expected loss"


def _chances(belief: Belief) -> Array:
    return np.asarray(belief.probabilities / belief.probabilities.sum(1, keepdims=True, dtype=float))


def _best_of(worth: Array) -> Array:
    return np.asarray(worth.argmax(1)[:, None] == np.arange(worth.shape[1]))
