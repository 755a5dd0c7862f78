"""From a learner for data with no noise to one for any data, under any loss.

A labeling gives each of some points a label. The learner is fitted on every labeling that a class of hypotheses can
give the first rows. Those fits are called the cover, and the other rows select one of them.

These are Algorithms 3 and 9 of Raman, Subedi and Tewari, A Characterization of Multilabel Learnability.
"""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np

from labelwise.errors import InputError
from labelwise.losses.base import RowLoss
from labelwise.losses.names import LossLike, as_target_loss, choice_loss
from labelwise.models.contract import Predictor
from labelwise.models.per_label import fit_joint
from labelwise.models.weighting import positive_weights
from labelwise.models.wrapping import Reduction
from labelwise.outputs.labels import from_classes
from labelwise.outputs.prediction import Prediction
from labelwise.outputs.spellings import all_vectors, is_binary, label_array, spelt_like
from labelwise.runtime.arrays import Array
from labelwise.runtime.parallel import run_tasks
from labelwise.runtime.seeds import RandomState, as_seed
from labelwise.runtime.stored import stored
from labelwise.scorers.wrapped import check_estimator
from labelwise.tables.inputs import take_rows
from labelwise.theory.arguments import check_limit
from labelwise.theory.classes.base import HypothesisClass, check_class
from labelwise.theory.classes.finite import FiniteClass
from labelwise.theory.costs import costs, is_for_values
from labelwise.theory.loss_constants import checked_loss_table

MAX_COVER = 10_000
"""The usual limit on the number of fits in a cover."""
_MOST_LABELS_CHECKED = 8
"""Up to this many labels, the loss is checked on all label vectors. Beyond it, on as many of those in the sample."""
_DECIMALS = 12
"""Losses are compared to this many decimals, so that rounding errors break no tie."""
_TINY = 1e-300
"""A probability that is positive, but changes no sum."""


@stored("model.cover_and_select")
class CoverAndSelect(Reduction):
    """Turn a learner that needs data with no noise into one that nears the best hypothesis on any data, under any loss.

    The first rows' labels are set aside. `learner` is fitted once for each way in which the class could label those
    rows, and these fits are the cover. The other rows then select the fit of least loss. These are Algorithms 3 and 9
    of Raman, Subedi and Tewari, A Characterization of Multilabel Learnability. The cover grows fast with `n_cover`,
    so this is for small classes.

    Parameters
    ----------
    learner : estimator
        Any scikit-learn estimator. If it learns only one output, it is wrapped in `PerLabel`.
    hypotheses : HypothesisClass
        The class to compete with; see `labelwise.theory`.
    loss : str, loss or callable, optional
        The loss that selects a fit. By default Hamming loss; or, with `alpha`, linf, the largest error in a row.
    alpha : float, optional
        For a class of real values: they are rounded down to multiples of this, which makes the cover finite.
    n_cover : int, optional
        How many of the first rows build the cover; by default half. `theory.sample_sizes` has what the theorems need.
    max_cover : int
        A cover of more fits than this is refused before any is made.
    n_jobs : int, optional
        The fits to run at once; -1 for one per core.
    random_state : int, numpy.random.Generator or None
        The seed for a learner whose own `random_state` is None.

    Attributes
    ----------
    cover_ : list of estimators
        The fits.
    losses_ : ndarray
        Each fit's mean loss on the selecting rows.
    selected_ : estimator
        The fit that predicts.

    Examples
    --------
    >>> from labelwise import CoverAndSelect
    >>> from labelwise.theory import ERM, Thresholds
    >>> X, y = [[2], [5], [1], [3], [4], [6]], [0, 0, 0, 0, 0, 1]
    >>> model = CoverAndSelect(ERM(Thresholds()), Thresholds(), n_cover=2).fit(X, y)
    >>> len(model.cover_), model.predict([[4], [5]])
    (3, array([0, 1]))
    """

    cover_: list[Predictor]
    """The fits, one for each labeling of the first rows."""
    losses_: Array
    """Each fit's mean loss on the rows that select."""
    selected_: Predictor
    """The fit of least loss, which predicts."""

    def __init__(
        self,
        learner: Any,
        hypotheses: HypothesisClass,
        *,
        loss: LossLike | None = None,
        alpha: float | None = None,
        n_cover: int | None = None,
        max_cover: int = MAX_COVER,
        n_jobs: int | None = None,
        random_state: RandomState = 0,
    ) -> None:
        self.learner = learner
        self.hypotheses = hypotheses
        self.loss = loss
        self.alpha = alpha
        self.n_cover = n_cover
        self.max_cover = max_cover
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Build the cover on the first `n_cover` rows, and select from it with the others.

        Parameters
        ----------
        X : array-like of shape (n_rows,) or (n_rows, n_features)
            The points, in random order.
        y : array-like of shape (n_rows,) or (n_rows, n_outputs)
            Their classes, labels or real values. Those of the first `n_cover` rows are not used.
        sample_weight : array-like of shape (n_rows,), optional
            How much each row counts in the loss that selects. Rows of weight 0 are left out first. The rows that build
            the cover have no loss, so any other weight is the same to them.
        """
        check_estimator(self.learner, "learner")
        check_class(self.hypotheses)
        check_limit("max_cover", self.max_cover)
        if self._gives_values:
            outputs = self._training_targets(X, y, sample_weight).matrix
        else:
            outputs = self._training_labels(X, y, sample_weight)
        rows = split_rows(X, outputs, self.n_cover, sample_weight)
        labelings = self._labelings(rows.X_cover, spelling=rows.y_select)
        self.loss_ = self._checked_loss(labelings, rows.y_select)
        if self._gives_values:
            self.units_ = np.ones(outputs.shape[1])  # The theorems are about the values as they are.
        elif self.single_classes_ is not None:
            self._add_unseen_classes(labelings, spelling=rows.y_select)

        self.cover_ = fit_cover(self.learner, rows.X_cover, labelings, seed=self.random_state, n_jobs=self.n_jobs)
        answers = [candidate.predict(rows.X_select) for candidate in self.cover_]
        self.losses_, best = select_least_loss(answers, rows.y_select, self.loss_, rows.weights_select)
        self.selected_ = self.cover_[best]
        return self

    def predict(self, X: Any) -> Array:
        """The selected fit's answers.

        Parameters
        ----------
        X : array-like of shape (n_rows,) or (n_rows, n_features)
            The points.
        """
        has_one_class_per_row = not self._gives_values and self.classes_ is self.single_classes_
        if not has_one_class_per_row:
            return super().predict(X)
        return np.concatenate([self._classes(rows) for rows in self._chunks(X)])

    def _training_labels(self, X: Any, y: Any, sample_weight: Any) -> Array:
        """Each row's class if it has one class, and otherwise rows x labels of 0/1."""
        _, labels = self._training_data(X, y, sample_weight)
        if labels.classes is not None:
            return label_array(labels.classes[labels.positive.indices])
        return labels.values()

    def _labelings(self, X: Any, spelling: Array) -> Array:
        """Labelings x rows: every way in which the class can label `X`. "Off" is 0 or -1, as it is in `spelling`."""
        if self.alpha is not None:
            cells = self.hypotheses.discretise(self.alpha).labelings(X, self.max_cover).table
            return cells * self.alpha
        table = self.hypotheses.labelings(X, self.max_cover).table
        return table if self._gives_values else spelt_like(table, spelling)

    def _checked_loss(self, labelings: Array, truth: Array) -> RowLoss:
        """The loss that selects, once it is known to suit both the class's labelings and the true outputs."""
        n_outputs = 1 if truth.ndim == 1 else truth.shape[1]
        n_class_outputs = np.atleast_3d(labelings).shape[2]
        if n_class_outputs != n_outputs:
            raise InputError(f"Y has {n_outputs} outputs, but the class has {n_class_outputs}. Match them.")
        if self._gives_values:
            return as_target_loss("linf" if self.loss is None else self.loss)
        if truth.ndim == 1:
            return choice_loss(self.loss)
        if not is_binary(labelings):
            raise InputError("Y has labels of 0/1, but the class has other values. For real values give alpha.")
        loss = choice_loss("hamming" if self.loss is None else self.loss)
        if n_outputs <= _MOST_LABELS_CHECKED:
            vectors = all_vectors(n_outputs)
        else:
            vectors = np.unique(truth, axis=0)[: 2**_MOST_LABELS_CHECKED].astype(int)
        checked_loss_table(loss, vectors)
        return loss

    def _add_unseen_classes(self, labelings: Array, spelling: Array) -> None:
        """Add to the known classes those that a hypothesis can give, but that no training row had."""
        assert self.single_classes_ is not None
        hypotheses = self.hypotheses
        possible = label_array(hypotheses.labels) if isinstance(hypotheses, FiniteClass) else labelings.ravel()
        together = from_classes(np.concatenate([self.single_classes_, spelt_like(possible, spelling)]))
        self.single_classes_ = together.classes
        self.label_names_ = list(together.names)
        self.label_counts_ = None  # They were in the order of the classes seen.

    @property
    def _gives_values(self) -> bool:
        """Whether it predicts real values, and not labels."""
        if self.alpha is not None:
            return True
        return self.loss is not None and is_for_values(choice_loss(self.loss))

    def _learner(self) -> Any:
        return self.learner

    def _values(self, X: Any) -> Array:
        """The selected fit's answers, as rows x outputs."""
        return np.asarray(self.selected_.predict(X)).reshape(-1, len(self.label_names_))

    def _classes(self, X: Any) -> Array:
        """The selected fit's class for each row, written as in the training data."""
        assert self.single_classes_ is not None
        return spelt_like(label_array(self.selected_.predict(X)), self.single_classes_).reshape(-1)

    def _predict(self, X: Any) -> Prediction:
        """The selected fit's answers. It has no probabilities of its own, so each is given as 0 or 1."""
        if self._gives_values:
            return Prediction.of_values(self._values(X))
        if self.single_classes_ is None:
            return self._from_probabilities(lambda: (self._values(X) > 0).astype(float))
        chosen = self._classes(X)[:, None] == self.single_classes_
        # A row's probabilities are divided by their sum, which must not be 0 where the answer is no known class.
        return self._from_probabilities(lambda: chosen + _TINY, lambda: chosen)


class SplitRows(NamedTuple):
    """The rows that build a cover, and the rows that select from it."""

    X_cover: Any
    y_cover: Array
    X_select: Any
    y_select: Array
    weights_select: Array


def split_rows(X: Any, y: Array, n_cover: int | None, sample_weight: Any) -> SplitRows:
    """The first `n_cover` rows, or the first half if that is None, and the rest, which must have no NaN in `y`.

    Rows of weight 0 are in neither, and are not counted.
    """
    rows, weights = positive_weights(sample_weight, len(y))
    y = y[rows]
    n_rows = len(y)
    if n_cover is None:
        n_cover = n_rows // 2
    if not isinstance(n_cover, Integral) or not 0 < n_cover < n_rows:
        raise InputError(
            f"n_cover is {n_cover!r}, with {n_rows} rows. Give at least 1, and leave at least one row to select."
        )
    if y.dtype.kind == "f" and np.isnan(y[n_cover:]).any():
        raise InputError(f"Y has NaN after its first {n_cover} rows. The rows that select must have all their outputs.")
    return SplitRows(
        X_cover=take_rows(X, rows[:n_cover]),
        y_cover=y[:n_cover],
        X_select=take_rows(X, rows[n_cover:]),
        y_select=y[n_cover:],
        weights_select=weights[n_cover:],
    )


def fit_cover(
    learner: Any, X: Any, labelings: Sequence[Array] | Array, *, seed: RandomState, n_jobs: int | None
) -> list[Predictor]:
    """A copy of `learner` fitted on each labeling of `X`, all with one seed."""
    shared_seed = as_seed(seed)
    return run_tasks(fit_joint, ((learner, X, labeling, shared_seed) for labeling in labelings), n_jobs)


def select_least_loss(
    answers: Sequence[Any], truth: Array, loss: RowLoss, weights: Array | None = None
) -> tuple[Array, int]:
    """Each candidate's mean loss, given its answers, and the position of the least; the first on a tie."""
    losses = np.array([np.average(costs(loss, truth, label_array(chosen)), weights=weights) for chosen in answers])
    return losses, int(losses.round(_DECIMALS).argmin())
