"""RST's Algorithms 2 and 8: a learner for one output, made from a learner for all of them."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import column_or_1d

from labelwise.errors import InputError
from labelwise.losses.label_sets import ErrorRate
from labelwise.losses.real import Lp
from labelwise.models.per_label import fit_joint
from labelwise.models.wrapping import Wrapper
from labelwise.outputs.labels import as_labels
from labelwise.outputs.prediction import Prediction
from labelwise.outputs.spellings import is_binary
from labelwise.outputs.targets import as_targets
from labelwise.runtime.arrays import Array
from labelwise.runtime.seeds import RandomState, as_seed, coins
from labelwise.runtime.stored import stored
from labelwise.scorers.wrapped import check_estimator
from labelwise.theory.classes.base import HypothesisClass, check_class
from labelwise.theory.reductions.cover import MAX_COVER, fit_cover, select, split_rows


@stored("model.restriction")
class Restriction(ClassifierMixin, Wrapper):  # type: ignore[misc]
    """Learn one label with a Hamming learner of `n_labels`: put it at position `label`, and pad with fair coins.

    Under fair coins every hypothesis has the same risk on the other labels, so only this one can decide.
    """

    def __init__(self, estimator: Any, *, n_labels: int, label: int = 0, random_state: RandomState = 0) -> None:
        self.estimator = estimator
        self.n_labels = n_labels
        self.label = label
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        check_estimator(self.estimator, "estimator")
        check_label(self.label, self.n_labels)
        labels, seed = as_labels(None if y is None else column_or_1d(y, warn=True)), as_seed(self.random_state)
        if labels.classes is None or not (labels.n_labels == 2 or is_binary(labels.classes)):
            raise InputError("Only binary classification is supported: give y as one value per row, such as 0 or 1.")
        self._training_table(X, y, len(labels))
        self.classes_ = labels.classes if labels.n_labels == 2 else np.array([min(labels.classes[0], 0), 1])
        self.label_names_, self.loss_ = list(map(str, self.classes_)), ErrorRate()
        padded = coins(seed, "padding").integers(2, size=(len(labels), self.n_labels))
        padded[:, self.label] = labels.classes[labels.positive.indices] == self.classes_[1]
        self.estimator_ = fit_joint(self.estimator, X, padded, seed)
        return self

    @property
    def single_classes_(self) -> Array:  # type: ignore[override]
        return np.asarray(self.classes_)

    def predict(self, X: Any) -> Array:
        chosen = self._decisions(X)
        return np.asarray(self.classes_[chosen.argmax(1)])

    def _predict(self, X: Any) -> Prediction:
        on = np.reshape(self.estimator_.predict(X), (-1, self.n_labels))[:, self.label] > 0
        chosen = np.column_stack([~on, on])
        return Prediction(scores=lambda: chosen * 1.0, decision=lambda: chosen)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


@stored("model.regression_restriction")
class RegressionRestriction(RegressorMixin, Wrapper):  # type: ignore[misc]
    """Learn target number `label` with a learner of all the class's targets.

    The other targets are filled in with every labeling that the class gives the first `n_cover` rows, rounded down
    to multiples of `alpha`. The remaining rows pick among those fits, under the error to the power `p`.
    """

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

    def fit(self, X: Any, y: Any) -> Self:
        check_class(self.hypotheses)
        targets, self.loss_ = as_targets(y), Lp(self.p)
        if len(targets.names) != 1 or targets.unknown.nnz:
            raise InputError("y must be one known value per row: that of the one target to learn.")
        self._training_table(X, y, len(targets))
        X_cover, X_select, truth = split_rows(X, targets.matrix, self.n_cover)
        own, cells = targets.matrix[: len(targets) - len(truth), 0], self.hypotheses.discretise(self.alpha)
        width = np.size(cells.labels_at(cells.points(X_cover)[0])[0])
        check_label(self.label, width)
        others = [k for k in range(width) if k != self.label]
        table = (
            cells.restrict(others).labelings(X_cover, self.max_cover).table if others else np.zeros((1, len(own), 0))
        )
        padded = [np.insert(labeling * float(self.alpha), self.label, own, axis=1) for labeling in table]
        self.cover_ = fit_cover(self.estimator, X_cover, padded, self.random_state, self.n_jobs)
        self.label_names_, self.n_targets_ = list(targets.names), width
        self.losses_, best = select([self._own(each, X_select) for each in self.cover_], truth, self.loss_)
        self.selected_ = self.cover_[best]
        return self

    def predict(self, X: Any) -> Array:
        return self._decisions(X)[:, 0]

    @property
    def _gives_values(self) -> bool:
        return True

    def _predict(self, X: Any) -> Prediction:
        return Prediction.of_values(self._own(self.selected_, X)[:, None])

    def _own(self, fitted: Any, X: Any) -> Array:
        return np.asarray(fitted.predict(X), float).reshape(-1, self.n_targets_)[:, self.label]


def check_label(label: int, n_labels: int) -> None:
    if not (isinstance(label, Integral) and isinstance(n_labels, Integral) and 0 <= label < n_labels):
        raise InputError(f"label is {label!r}, with {n_labels!r} outputs. Give its position among them, from 0.")
