"""What the classes with the labels 0 and 1 share."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from labelwise.errors import InputError
from labelwise.losses.base import RowLoss
from labelwise.outputs.spellings import is_binary
from labelwise.runtime.arrays import Array
from labelwise.runtime.checks import check_count
from labelwise.theory.classes.base import Hypothesis, HypothesisClass
from labelwise.theory.costs import costs


class BinaryClass(HypothesisClass):
    """A class of hypotheses with the labels 0 and 1. A subclass need only give `_most_gain`.

    A point's gain is the loss that is saved by calling it 1 and not 0. So the hypothesis of least loss is the one with
    the largest sum of gains over the points that it calls 1.
    """

    def labels_at(self, point: Array) -> Sequence[int]:
        return (0, 1)

    def consistent(self, X: Array, y: Array, rng: np.random.Generator | None = None) -> Hypothesis | None:
        # A hypothesis that gives the points exactly these labels, or None if there is none.
        if not is_binary(y) or y.size != len(X):
            return None
        is_on = y.reshape(-1) > 0
        hypothesis = self._separating(X, is_on)
        if hypothesis is None or not np.array_equal(hypothesis(X), is_on):
            return None
        return hypothesis

    def least_loss(self, X: Array, y: Array, loss: RowLoss, rng: np.random.Generator | None = None) -> Hypothesis:
        # A hypothesis with no error if there is one, as that is quicker to find; or else the one that gains most.
        if not is_binary(y) or y.size != len(X):
            raise InputError(f"{type(self).__name__} takes one label of 0 or 1 per point. For more, use a Product.")
        gains = costs(loss, y, np.zeros(len(y))) - costs(loss, y, np.ones(len(y)))
        return self.consistent(X, y) or self._most_gain(X, gains)

    def _spelling_at(self, X: Array) -> Array:
        return np.array([0, 1])

    def _separating(self, X: Array, is_on: Array) -> Hypothesis | None:
        """A hypothesis that is 1 just at the points where `is_on`, if the class has one.

        If it has none, this may return None or any hypothesis, as the caller checks the answer.
        """
        return self._most_gain(X, np.where(is_on, 1.0, -1.0))

    @abstractmethod
    def _most_gain(self, X: Array, gains: Array) -> Hypothesis:
        """The hypothesis with the largest sum of `gains` over the points that it calls 1."""


@dataclass(frozen=True)
class OnAllFeatures(BinaryClass):
    """A binary class that reads every feature, and so is harder to learn the more there are."""

    n_features: int | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if self.n_features is not None:
            check_count("n_features", self.n_features)

    def points(self, X: Any) -> Array:
        # The points, checked, as rows x features.
        points = super().points(X)
        if self.n_features not in (None, points.shape[1]):
            raise InputError(f"n_features is {self.n_features}, but the points have {points.shape[1]}. Match them.")
        return points
