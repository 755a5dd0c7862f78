"""A distribution on finitely many labelled points, under which every risk is known exactly."""

from collections.abc import Callable
from typing import Any

import numpy as np

from labelwise.errors import InputError
from labelwise.losses.names import LossLike, row_loss
from labelwise.outputs.spellings import label_array
from labelwise.runtime.arrays import Array
from labelwise.runtime.seeds import RandomState, as_seed
from labelwise.theory.costs import costs


class Distribution:
    """Example i is `points[i]` with `labels[i]`. A point may recur with other labels, which is label noise.

    >>> Distribution([0, 0], [1, 0], [0.8, 0.2]).risk(lambda X: np.ones(len(X)))
    0.2
    """

    def __init__(self, points: Any, labels: Any, probabilities: Any = None) -> None:
        self.points, self.labels = np.reshape(points, (len(points), -1)), label_array(labels)
        n = len(self.points)
        self.probabilities = np.full(n, 1 / n) if probabilities is None else np.asarray(probabilities, float)
        if len(self.labels) != n or self.probabilities.shape != (n,):
            raise InputError(f"There are {n} points. Give as many labels and probabilities.")
        if (self.probabilities < 0).any() or not np.isclose(self.probabilities.sum(), 1):
            raise InputError("The probabilities must not be negative, and must sum to 1. Divide them by their sum.")

    def sample(self, n: int, random_state: RandomState = None) -> tuple[Array, Array]:
        drawn = np.random.default_rng(as_seed(random_state)).choice(len(self.points), n, p=self.probabilities)
        return self.points[drawn], self.labels[drawn]

    def risk(self, predict: Callable[[Array], Any], loss: LossLike | None = None) -> float:
        """The error rate, or the expected `loss`."""
        return float(self.probabilities @ costs(row_loss(loss), self.labels, label_array(predict(self.points))))
