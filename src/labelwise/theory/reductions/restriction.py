"""A learner for one output, made from a learner for all of them.

These are Algorithms 2 and 8 of Raman, Subedi and Tewari, A Characterization of Multilabel Learnability.
"""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import column_or_1d

from labelwise.errors import InputError
from labelwise.losses.label_sets import ErrorRate
from labelwise.losses.real import Lp
from labelwise.models.contract import Predictor
from labelwise.models.per_label import fit_joint
from labelwise.models.weighting import positive_weights
from labelwise.models.wrapping import Wrapper
from labelwise.outputs.labels import as_labels
from labelwise.outputs.prediction import Prediction
from labelwise.outputs.spellings import is_binary
from labelwise.outputs.targets import as_targets
from labelwise.runtime.arrays import Array
from labelwise.runtime.seeds import RandomState, as_seed, coins
from labelwise.runtime.stored import stored
from labelwise.scorers.wrapped import check_estimator, fit_on_rows
from labelwise.theory.arguments import check_label, check_limit
from labelwise.theory.classes.base import HypothesisClass, check_class
from labelwise.theory.reductions.cover import MAX_COVER, fit_cover, select_least_loss, split_rows


@stored("model.restriction")
class Restriction(ClassifierMixin, Wrapper):  # type: ignore[misc]
    """A binary classifier made from a multilabel one, by filling the other labels with fair coins.

    Every hypothesis gets half of the coins wrong on average, so only the real label can set one above another. This
    shows that if a class of hypotheses can be learned under Hamming loss, then so can each of its labels, from as many
    rows. It is Algorithm 2 of Raman, Subedi and Tewari, A Characterization of Multilabel Learnability.

    Parameters
    ----------
    estimator : estimator
        A scikit-learn learner of `n_labels` labels under Hamming loss.
    n_labels : int
        The length of the label vectors that it learns.
    label : int
        The position in them of the real label, from 0.
    random_state : int, numpy.random.Generator or None
        The seed of the coins.

    Attributes
    ----------
    classes_ : ndarray
        The two classes.
    estimator_ : estimator
        The fitted learner of all the labels.

    Examples
    --------
    >>> from labelwise import Restriction
    >>> from labelwise.theory import ERM, Product, Thresholds
    >>> of_three_labels = ERM(Product([Thresholds()] * 3))
    >>> model = Restriction(of_three_labels, n_labels=3, label=1).fit([[1], [2], [3], [4]], [0, 0, 1, 1])
    >>> model.predict([[0], [5]])
    array([0, 1])
    """

    classes_: Array
    """The two classes. The estimator sees the first as 0, and the second as 1."""
    estimator_: Predictor
    """The fitted learner of all the labels."""

    def __init__(self, estimator: Any, *, n_labels: int, label: int = 0, random_state: RandomState = 0) -> None:
        self.estimator = estimator
        self.n_labels = n_labels
        self.label = label
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Pad `y` with coins, and fit the estimator once.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The rows, in any form that the estimator takes.
        y : array-like of shape (n_rows,)
            One of two classes for each row.
        sample_weight : array-like of shape (n_rows,), optional
            How much each row counts, with its coins. It is handed on to the estimator, which must take it.
        """
        check_estimator(self.estimator, "estimator")
        check_label(self.label, self.n_labels)
        labels = as_labels(_as_column(y))
        seed = as_seed(self.random_state)
        if labels.classes is None or not (labels.n_labels == 2 or is_binary(labels.classes)):
            raise InputError("Only binary classification is supported: give y as one value per row, such as 0 or 1.")
        self._training_table(X, y, len(labels), sample_weight)
        self.classes_ = _both_classes(labels.classes)
        self.label_names_ = [str(name) for name in self.classes_]
        self.loss_ = ErrorRate()

        rows, weights = positive_weights(sample_weight, len(labels))
        padded = coins(seed, "padding").integers(2, size=(len(rows), self.n_labels))
        padded[:, self.label] = labels.classes[labels.positive.indices[rows]] == self.classes_[1]

        def fit(taken: Any) -> Any:
            return fit_joint(self.estimator, taken, padded, seed, None if sample_weight is None else weights)

        self.estimator_ = fit(X) if len(rows) == len(labels) else fit_on_rows(self.estimator, X, rows, fit)
        return self

    @property
    def single_classes_(self) -> Array:  # type: ignore[override]
        """The classes of which each row has exactly one, as every classifier of labelwise declares them."""
        return np.asarray(self.classes_)

    def predict(self, X: Any) -> Array:
        """Each row's class, read from the estimator's label at the position `label`.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The rows.
        """
        chosen = self._decisions(X)
        return np.asarray(self.classes_[chosen.argmax(axis=1)])

    def _predict(self, X: Any) -> Prediction:
        """Rows x the two classes, with a score of 1 for the class chosen and 0 for the other."""
        vectors = np.reshape(self.estimator_.predict(X), (-1, self.n_labels))
        is_on = vectors[:, self.label] > 0
        chosen = np.column_stack([~is_on, is_on])
        return Prediction(scores=lambda: chosen.astype(float), decision=lambda: chosen)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


@stored("model.regression_restriction")
class RegressionRestriction(RegressorMixin, Wrapper):  # type: ignore[misc]
    """A regressor of one target made from a regressor of several, by trying every way to fill the other targets in.

    On the first rows, the real target is joined with each set of values that the class could give the other targets,
    and the estimator is fitted on each. The remaining rows select among those fits. This shows that if a class of
    vectors can be learned, then so can each coordinate. It is Algorithm 8 of Raman, Subedi and Tewari, A
    Characterization of Multilabel Learnability.

    Parameters
    ----------
    estimator : estimator
        A scikit-learn learner of all the class's targets.
    hypotheses : HypothesisClass
        A class of vectors of real values; see `labelwise.theory`.
    label : int
        The position in those vectors of the target to learn, from 0.
    p : float
        The fit with the least mean error to this power is selected.
    alpha : float
        The other targets are rounded down to multiples of this, so that there are few ways to fill them in.
    n_cover : int, optional
        How many of the first rows are fitted on; by default half. `theory.sample_sizes` has what the theorem needs.
    max_cover : int
        More fits than this are refused before any is made.
    n_jobs : int, optional
        The fits to run at once; -1 for one per core.
    random_state : int, numpy.random.Generator or None
        The seed for an estimator whose own `random_state` is None.

    Attributes
    ----------
    cover_ : list of estimators
        The fits.
    losses_ : ndarray
        Each fit's mean loss on the selecting rows.
    selected_ : estimator
        The fit that predicts.
    n_targets_ : int
        The number of targets that each fit predicts.

    Examples
    --------
    >>> from labelwise import RegressionRestriction
    >>> from labelwise.theory import ERM, Constants
    >>> H = Constants([(0.25, 0.0, 0.0), (0.75, 1.0, 1.0)])
    >>> model = RegressionRestriction(ERM(H), H, label=0).fit([[0], [1], [2], [3]], [0.7, 0.8, 0.7, 0.8])
    >>> len(model.cover_), model.predict([[4]])
    (2, array([0.75]))
    """

    cover_: list[Predictor]
    """The fits, one for each way to fill in the other targets."""
    losses_: Array
    """Each fit's mean loss on the rows that select."""
    selected_: Predictor
    """The fit of least loss, which predicts."""
    n_targets_: int
    """The number of targets that each fit predicts, the real one included."""

    def __init__(
        self,
        estimator: Any,
        hypotheses: HypothesisClass,
        *,
        label: int = 0,
        p: float = 1,
        alpha: float = 0.1,
        n_cover: int | None = None,
        max_cover: int = MAX_COVER,
        n_jobs: int | None = None,
        random_state: RandomState = 0,
    ) -> None:
        self.estimator = estimator
        self.hypotheses = hypotheses
        self.label = label
        self.p = p
        self.alpha = alpha
        self.n_cover = n_cover
        self.max_cover = max_cover
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Make the fits on the first `n_cover` rows, and select among them with the others.

        Parameters
        ----------
        X : array-like of shape (n_rows,) or (n_rows, n_features)
            The points, in random order.
        y : array-like of shape (n_rows,)
            The one target's values.
        sample_weight : array-like of shape (n_rows,), optional
            How much each row counts in the loss that selects. Rows of weight 0 are left out first. The rows that build
            the cover have no loss, so any other weight is the same to them.
        """
        check_estimator(self.estimator, "estimator")
        check_class(self.hypotheses)
        check_limit("max_cover", self.max_cover)
        targets = as_targets(y)
        self.loss_ = Lp(self.p)
        if len(targets.names) != 1 or targets.unknown.nnz:
            raise InputError("y must be one known value per row: that of the one target to learn.")
        self._training_table(X, y, len(targets), sample_weight)
        self.label_names_ = list(targets.names)
        rows = split_rows(X, targets.matrix[:, 0], self.n_cover, sample_weight)

        fillings = self._fillings(rows.X_cover, n_rows=len(rows.y_cover))
        padded = [np.insert(filling, self.label, rows.y_cover, axis=1) for filling in fillings]
        self.n_targets_ = padded[0].shape[1]
        self.cover_ = fit_cover(self.estimator, rows.X_cover, padded, seed=self.random_state, n_jobs=self.n_jobs)
        answers = [self._wanted_target(candidate, rows.X_select) for candidate in self.cover_]
        self.losses_, best = select_least_loss(answers, rows.y_select, self.loss_, rows.weights_select)
        self.selected_ = self.cover_[best]
        return self

    def predict(self, X: Any) -> Array:
        """The selected fit's values for the one target.

        Parameters
        ----------
        X : array-like of shape (n_rows,) or (n_rows, n_features)
            The points.
        """
        return np.asarray(self._decisions(X)[:, 0])

    def _fillings(self, X: Any, n_rows: int) -> Array:
        """Every way in which the class can fill in the other targets of `X`, rounded: ways x rows x other targets."""
        cells = self.hypotheses.discretise(self.alpha)
        some_label = cells.labels_at(cells.points(X)[0])[0]
        n_targets = np.size(some_label)
        check_label(self.label, n_targets)
        other_targets = [target for target in range(n_targets) if target != self.label]
        if not other_targets:
            return np.zeros((1, n_rows, 0))
        return cells.restrict(other_targets).labelings(X, self.max_cover).table * float(self.alpha)

    @property
    def _gives_values(self) -> bool:
        return True

    def _predict(self, X: Any) -> Prediction:
        """The selected fit's values for the one target, as a single column."""
        return Prediction.of_values(self._wanted_target(self.selected_, X)[:, None])

    def _wanted_target(self, fitted: Predictor, X: Any) -> Array:
        """For each row, the value that one fit of all the targets gives the real one."""
        return np.asarray(fitted.predict(X), float).reshape(-1, self.n_targets_)[:, self.label]


def _as_column(y: Any) -> Array | None:
    """`y` with one axis. None is handed on, to be refused in the words that scikit-learn's checks expect."""
    if y is None:
        return None
    try:
        return np.asarray(column_or_1d(y, warn=True))
    except (TypeError, ValueError) as error:
        raise InputError(f"y must have one value per row, such as 0 or 1: {error}") from None


def _both_classes(seen: Array) -> Array:
    """The two classes. If `y` had only one of 0, -1 and 1, its partner is added."""
    if len(seen) == 2:
        return seen
    off = min(seen[0], 0)
    return np.array([off, 1])
