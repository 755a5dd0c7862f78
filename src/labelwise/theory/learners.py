"""Learners that choose from a class of hypotheses, as scikit-learn estimators that any wrapper or vote can use."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, RegressorTags
from sklearn.utils.validation import check_is_fitted

from labelwise.errors import InputError, check_type
from labelwise.losses.base import RowLoss
from labelwise.losses.names import LossLike, choice_loss
from labelwise.outputs.spellings import spelt_like
from labelwise.runtime.arrays import Array
from labelwise.runtime.seeds import RandomState, as_seed, coins
from labelwise.tables.inputs import checked_weights
from labelwise.theory.arguments import checked_labels, rows_with_weight, weights_as_copies
from labelwise.theory.classes.base import Hypothesis, HypothesisClass, check_class, check_one_label_each
from labelwise.theory.classes.combined import Product
from labelwise.theory.classes.constructions import STAR, SetClass, SetHypothesis
from labelwise.theory.classes.finite import FiniteClass
from labelwise.theory.costs import costs, is_for_values


class ERM(BaseEstimator):  # type: ignore[misc]
    """Empirical risk minimisation: of all the hypotheses in a class, take one with the least loss on the training rows.

    Parameters
    ----------
    hypotheses : HypothesisClass
        The functions to choose from. If they are the rows of a table, the first of equally good ones is taken.
    loss : str, loss or callable, optional
        By default Hamming loss, which for single labels is the error rate; or l1, for a table of real values.
    random_state : int, numpy.random.Generator or None
        The seed, for a class that breaks ties at random. If it is None, `MajorityVote` seeds each voter differently.

    Attributes
    ----------
    hypothesis_ : callable
        The hypothesis chosen.

    Examples
    --------
    >>> from labelwise.theory import ERM, Intervals
    >>> ERM(Intervals()).fit([1, 2, 3, 4, 5, 6], [0, 1, 1, 0, 1, 0]).predict([1.5, 2.5])
    array([0, 1])
    """

    hypothesis_: Hypothesis
    """The hypothesis chosen."""
    spelling_: Array | None
    """The distinct training labels, if they write "off" as 0 where the class has -1, or the reverse. Otherwise None."""

    def __init__(
        self, hypotheses: HypothesisClass, *, loss: LossLike | None = None, random_state: RandomState = None
    ) -> None:
        self.hypotheses = hypotheses
        self.loss = loss
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Choose the hypothesis.

        Parameters
        ----------
        X : array-like of shape (n_rows,) or (n_rows, n_features)
            The points. For a `FiniteClass`, each is the number of a column of its table.
        y : array-like of shape (n_rows,) or (n_rows, n_outputs)
            Their labels or real values. Binary labels may be 0/1 or -1/+1.
        sample_weight : array-like of shape (n_rows,), optional
            Whole numbers: each row stands so many times in the sample.
        """
        check_class(self.hypotheses)
        points = self.hypotheses.points(X)
        loss = self._loss()
        given = checked_labels("y", y)
        if len(points) == 0:
            raise InputError("There are no rows to learn from. Give at least one.")
        if sample_weight is not None:
            check_one_label_each(points, given)
            copies = weights_as_copies(sample_weight, len(points))
            points = points[copies]
            given = given[copies]
        respelt = self.hypotheses.own_labels(points, given)  # The class may write "off" as -1, and y as 0.
        labels = given if is_for_values(loss) else respelt
        rng = coins(as_seed(self.random_state), "ties")
        self.hypothesis_ = self.hypotheses.least_loss(points, labels, loss, rng)
        self.spelling_ = None if np.array_equal(labels, given) else np.unique(given)
        return self

    def predict(self, X: Any) -> Array:
        """The chosen hypothesis's labels. Binary ones write "off" as the training labels did, as 0 or as -1.

        Parameters
        ----------
        X : array-like of shape (n_rows,) or (n_rows, n_features)
            The points.
        """
        check_is_fitted(self)
        labels = self.hypothesis_(self.hypotheses.points(X))
        return labels if self.spelling_ is None else spelt_like(labels, self.spelling_)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Minus the mean loss, so that more is better.

        Parameters
        ----------
        X : array-like of shape (n_rows,) or (n_rows, n_features)
            The points.
        y : array-like of shape (n_rows,) or (n_rows, n_outputs)
            Their true labels.
        sample_weight : array-like of shape (n_rows,), optional
            How much each row counts.
        """
        truth = checked_labels("y", y)
        answers = self.predict(X)
        check_one_label_each(answers, truth)
        weights = checked_weights(sample_weight, len(truth))
        return -float(np.average(costs(self._loss(), truth, answers), weights=weights))

    def _loss(self) -> RowLoss:
        """The loss given, or else l1 for a class of real values, and Hamming loss for any other."""
        if self.loss is not None:
            return choice_loss(self.loss)
        return choice_loss("l1" if _has_real_values(self.hypotheses) else "hamming")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        if is_for_values(self._loss()):
            tags.estimator_type = "regressor"
            tags.regressor_tags = RegressorTags()
        else:
            tags.estimator_type = "classifier"
            tags.classifier_tags = ClassifierTags()
        return tags


class ImproperRule(BaseEstimator):  # type: ignore[misc]
    """A simple learner for `HardClass` and `CantorClass`, on which picking any hypothesis that fits does badly.

    In those classes every label but "*" and "$" names the one hypothesis that gives it. If the sample has such a label,
    this rule takes that hypothesis. If not, it answers "*" everywhere. That function need not be in the class, and a
    learner that may leave its class is called improper.

    Parameters
    ----------
    hypotheses : HardClass or CantorClass
        The class that labelled the sample.

    Examples
    --------
    >>> from labelwise.theory import HardClass, ImproperRule
    >>> H = HardClass(10)
    >>> hard = H.hard_distribution(random_state=0)
    >>> X, y = hard.sample(3, random_state=0)
    >>> hard.risk(ImproperRule(H).fit(X, y).predict)
    0.0
    """

    hypothesis_: SetHypothesis | None
    """The hypothesis that a training label named, or None if none did."""

    def __init__(self, hypotheses: SetClass) -> None:
        self.hypotheses = hypotheses

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Look for a label that names a hypothesis.

        Parameters
        ----------
        X : array-like of shape (n_rows,)
            The numbers of the points.
        y : array-like of shape (n_rows,)
            Their labels.
        sample_weight : array-like of shape (n_rows,), optional
            A row of weight 0 is left out. Any other counts in full, as a copy of a row tells this learner nothing.
        """
        check_type(
            "hypotheses", self.hypotheses, SetClass, "a HardClass or a CantorClass, or for other classes use ERM"
        )
        points = self.hypotheses.points(X)
        _, labels = rows_with_weight(sample_weight, points, self.hypotheses.own_labels(points, y))
        self.hypothesis_ = self.hypotheses.named(labels)
        return self

    def predict(self, X: Any) -> Array:
        """The named hypothesis's labels, or "*" for every point if none was named.

        Parameters
        ----------
        X : array-like of shape (n_rows,)
            The numbers of the points.
        """
        check_is_fitted(self)
        points = self.hypotheses.points(X)
        return np.full(len(points), STAR, object) if self.hypothesis_ is None else self.hypothesis_(points)


def _has_real_values(hypotheses: HypothesisClass) -> bool:
    """Whether it is a table with a value that is no whole number, or a product with such a table."""
    if isinstance(hypotheses, Product):
        return any(_has_real_values(factor) for factor in hypotheses.classes)
    if isinstance(hypotheses, FiniteClass) and hypotheses.table.dtype.kind == "f":
        return bool((hypotheses.table % 1).any())
    return False
