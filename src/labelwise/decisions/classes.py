"""One class per row: the class of least expected loss, which need not be the likeliest."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from labelwise.errors import require
from labelwise.losses.base import RowLoss
from labelwise.outputs.prediction import likeliest
from labelwise.outputs.scores import Scores
from labelwise.runtime.arrays import Array
from labelwise.runtime.products import Factor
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
    def for_macro_f1(cls, scores: Scores) -> "PricedClass":
        """The gains and prices of best expected macro-F1 on these rows, by the Frank-Wolfe method.

        A class's F1 is 2 hits / (times chosen + rows that have it). Each step decides the rows, averages the counts
        with those of the earlier steps, and takes F1's slopes at that average as the new gains and prices.
        """
        P = _class_probabilities(scores)
        n_classes = P.shape[1]
        rule = cls(gains=np.ones(n_classes), prices=np.zeros(n_classes))
        hits = np.zeros(n_classes)
        times_chosen = np.zeros(n_classes)
        for step in range(_STEPS):
            chosen = rule.decide(scores)
            step_size = 2 / (step + 2)
            hits += step_size * (P.sum(0, where=chosen) - hits)
            times_chosen += step_size * (chosen.sum(0) - times_chosen)
            denominators = np.maximum(times_chosen + P.sum(0), 1)
            rule = cls(gains=2 / denominators, prices=2 * hits / denominators**2)
        return rule

    def decide(self, scores: Scores) -> Array:
        worth = _class_probabilities(scores) * scores.by_label(self.gains) - scores.by_label(self.prices)
        return np.asarray(likeliest(worth))

    def describe(self) -> str:
        return "the class of least expected loss"


@stored("rule.cheapest_class")
@dataclass(frozen=True)
class CheapestClass:
    """The class of least expected cost, under a table of what each mistake costs."""

    costs: Array
    """True classes x answers."""

    def __post_init__(self) -> None:
        require(self.costs.ndim == 2 and len(self.costs) == self.costs.shape[1], "a cost for each pair of classes")

    @classmethod
    def under(cls, loss: RowLoss, n_classes: int) -> "CheapestClass":
        """Fill the table by calling the loss on every pair of classes."""
        answers = np.eye(n_classes, dtype=bool)
        return cls(np.array([loss.per_row(np.tile(truth, (n_classes, 1)), answers) for truth in answers]))

    def decide(self, scores: Scores) -> Array:
        expected_costs = self._costs.applied_to(scores.spread(_class_probabilities(scores)))
        return np.asarray(likeliest(-scores.cells_of(expected_costs)))

    @cached_property
    def _costs(self) -> Factor:
        return Factor(self.costs)

    def describe(self) -> str:
        return "the class of least expected loss"


def _class_probabilities(scores: Scores) -> Array:
    """Each row's scores, scaled to add up to 1."""
    return np.asarray(scores.values / scores.values.sum(1, keepdims=True, dtype=float))
