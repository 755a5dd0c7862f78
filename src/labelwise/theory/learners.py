"""Learners over a class, as scikit-learn estimators, so that they fit every reduction and vote."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, RegressorTags
from sklearn.utils.validation import check_is_fitted

from labelwise.errors import InputError
from labelwise.losses.base import RowLoss
from labelwise.losses.names import LossLike, row_loss
from labelwise.losses.real import RealLoss
from labelwise.outputs.spellings import label_array, spelt_like
from labelwise.runtime.arrays import Array
from labelwise.runtime.seeds import RandomState, as_seed, coins
from labelwise.theory.classes.base import HypothesisClass, check_class
from labelwise.theory.classes.combined import Product
from labelwise.theory.classes.constructions import STAR, SetClass
from labelwise.theory.classes.finite import FiniteClass
from labelwise.theory.costs import costs


class ERM(BaseEstimator):  # type: ignore[misc]
    """The hypothesis of least `loss` on the sample; in a table, the first such row.

    The loss defaults to Hamming loss, which for single labels is the error rate; and to l1 for a table of real values.
    A vote gives each copy its own `random_state` if it is left at None.

    >>> from labelwise.theory import Intervals
    >>> ERM(Intervals()).fit([1, 2, 3, 4, 5, 6], [0, 1, 1, 0, 1, 0]).predict([1.5, 2.5])
    array([0, 1])
    """

    def __init__(
        self, hypotheses: HypothesisClass, *, loss: LossLike | None = None, random_state: RandomState = None
    ) -> None:
        self.hypotheses = hypotheses
        self.loss = loss
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        check_class(self.hypotheses)
        points, loss, given = self.hypotheses.points(X), self._loss(), label_array(y)
        if len(points) == 0:
            raise InputError("There are no rows to learn from. Give at least one.")
        labels = self.hypotheses.own_labels(points, given)
        rng = coins(as_seed(self.random_state), "ties")
        self.hypothesis_ = self.hypotheses.least_loss(
            points, given if isinstance(loss, RealLoss) else labels, loss, rng
        )
        # Answer in the spelling of y where that shows: the class may write "off" as -1 and y as 0.
        self.spelling_ = None if isinstance(loss, RealLoss) or np.array_equal(labels, given) else np.unique(given)
        return self

    def predict(self, X: Any) -> Array:
        check_is_fitted(self)
        labels = self.hypothesis_(self.hypotheses.points(X))
        return labels if self.spelling_ is None else spelt_like(labels, self.spelling_)

    def score(self, X: Any, y: Any) -> float:
        """Minus the loss."""
        return -float(costs(self._loss(), label_array(y), self.predict(X)).mean())

    def _loss(self) -> RowLoss:
        return row_loss(
            self.loss if self.loss is not None else "l1" if _has_real_values(self.hypotheses) else "hamming"
        )

    def __sklearn_tags__(self) -> Any:
        tags, real = super().__sklearn_tags__(), isinstance(self._loss(), RealLoss)
        tags.estimator_type, tags.target_tags.multi_output = "regressor" if real else "classifier", True
        tags.regressor_tags, tags.classifier_tags = (RegressorTags(), None) if real else (None, ClassifierTags())
        return tags


class ImproperRule(BaseEstimator):  # type: ignore[misc]
    """For AHV's constructions: the hypothesis that a label names, or else "*" everywhere. It needs no vote."""

    def __init__(self, hypotheses: SetClass) -> None:
        self.hypotheses = hypotheses

    def fit(self, X: Any, y: Any) -> Self:
        if not isinstance(self.hypotheses, SetClass):
            raise InputError("ImproperRule takes a HardClass or a CantorClass. For other classes use ERM.")
        self.hypothesis_ = self.hypotheses.named(self.hypotheses.own_labels(self.hypotheses.points(X), y))
        return self

    def predict(self, X: Any) -> Array:
        check_is_fitted(self)
        points = self.hypotheses.points(X)
        return np.full(len(points), STAR, object) if self.hypothesis_ is None else self.hypothesis_(points)


def _has_real_values(hypotheses: HypothesisClass) -> bool:
    if isinstance(hypotheses, Product):
        return any(map(_has_real_values, hypotheses.classes))
    return (
        isinstance(hypotheses, FiniteClass)
        and hypotheses.table.dtype.kind == "f"
        and bool((hypotheses.table % 1).any())
    )
