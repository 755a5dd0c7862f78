"""RST's Algorithms 3 and 9: from a learner for realizable data to an agnostic one, under any loss."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np

from labelwise.errors import InputError
from labelwise.losses.base import RowLoss
from labelwise.losses.names import LossLike, as_target_loss, row_loss
from labelwise.losses.real import RealLoss
from labelwise.models.per_label import fit_joint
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
from labelwise.theory.classes.base import HypothesisClass, check_class
from labelwise.theory.classes.finite import FiniteClass
from labelwise.theory.costs import costs
from labelwise.theory.loss_constants import identity_table

MAX_COVER = 10_000
_CHECKED_WHOLE = 8
"""With more labels than this, the identity of indiscernibles is checked only among label vectors in the sample."""


@stored("model.cover_and_select")
class CoverAndSelect(Reduction):
    """Fit `learner` on every labeling that the class gives the first `n_cover` rows; let the other rows pick.

    The labels of the first rows are not used. `n_cover` defaults to half the rows, and `theory.sample_sizes` gives
    the sizes that the theorems need. With `alpha` the class has real values, which are first rounded down to multiples
    of it (Algorithm 9). `loss` defaults to Hamming loss, or to linf with `alpha`. A learner of one output is wrapped
    in `PerLabel`. A cover of more than `max_cover` fits is refused before any is made.

    >>> from labelwise.theory import ERM, Thresholds
    >>> X, y = [[2], [5], [1], [3], [4], [6]], [0, 0, 0, 0, 0, 1]
    >>> model = CoverAndSelect(ERM(Thresholds()), Thresholds(), n_cover=2).fit(X, y)
    >>> len(model.cover_), model.predict([[4], [5]])
    (3, array([0, 1]))
    """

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

    def fit(self, X: Any, y: Any) -> Self:
        check_class(self.hypotheses)
        truth = self._training_targets(X, y).matrix if self._gives_values else self._read_labels(X, y)
        X_cover, X_select, truth = split_rows(X, truth, self.n_cover)
        H = self.hypotheses if self.alpha is None else self.hypotheses.discretise(self.alpha)
        table = H.labelings(X_cover, self.max_cover).table
        table = (
            table * self.alpha if self.alpha is not None else table if self._gives_values else spelt_like(table, truth)
        )
        self.loss_ = self._checked_loss(table, truth)
        if not self._gives_values and self.single_classes_ is not None:  # The class may have labels that y lacks.
            own = label_array(H.labels) if isinstance(H, FiniteClass) else table.ravel()
            found = from_classes(np.concatenate([self.single_classes_, spelt_like(own, truth)]))
            self.single_classes_, self.label_names_ = found.classes, list(found.names)
        self.cover_ = fit_cover(self.learner, X_cover, table, self.random_state, self.n_jobs)
        self.losses_, best = select([each.predict(X_select) for each in self.cover_], truth, self.loss_)
        self.selected_ = self.cover_[best]
        return self

    def predict(self, X: Any) -> Array:
        if self._gives_values or self.classes_ is not self.single_classes_:
            return super().predict(X)
        return np.concatenate([self._classes(rows) for rows in self._chunks(X)])

    def _read_labels(self, X: Any, y: Any) -> Array:
        labels = self._training_data(X, y)[1]
        if labels.classes is not None:
            return label_array(labels.classes[labels.positive.indices])
        return labels.values()

    def _checked_loss(self, table: Array, truth: Array) -> RowLoss:
        width = 1 if truth.ndim == 1 else truth.shape[1]
        if np.atleast_3d(table).shape[2] != width:
            raise InputError(f"Y has {width} outputs, but the class has {np.atleast_3d(table).shape[2]}. Match them.")
        if self._gives_values:
            self.units_ = np.ones(width)  # The theorems are about the values as they are.
            return row_loss(as_target_loss(self.loss or "linf"))
        if truth.ndim == 1:
            return row_loss(self.loss)
        if not is_binary(table):
            raise InputError("Y has labels of 0/1, but the class has other values. For real values give alpha.")
        loss = row_loss(self.loss or "hamming")
        identity_table(
            loss, all_vectors(width) if width <= _CHECKED_WHOLE else np.unique(truth, axis=0)[:256].astype(int)
        )
        return loss

    @property
    def _gives_values(self) -> bool:
        return self.alpha is not None or (self.loss is not None and isinstance(row_loss(self.loss), RealLoss))

    def _learner(self) -> Any:
        return self.learner

    def _values(self, X: Any) -> Array:
        return np.asarray(self.selected_.predict(X)).reshape(-1, len(self.label_names_))

    def _classes(self, X: Any) -> Array:
        assert self.single_classes_ is not None
        return spelt_like(label_array(self.selected_.predict(X)), self.single_classes_).reshape(-1)

    def _predict(self, X: Any) -> Prediction:
        """The selected hypothesis is sure of its answers."""
        if self._gives_values:
            return Prediction.of_values(self._values(X))
        if self.single_classes_ is None:
            return self._from_probabilities(lambda: (self._values(X) > 0) * 1.0)
        chosen = self._classes(X)[:, None] == self.single_classes_
        return self._from_probabilities(lambda: chosen + 1e-300, lambda: chosen)


def split_rows(X: Any, truth: Array, n_cover: int | None) -> tuple[Any, Any, Array]:
    """The rows that build the cover, the rows that select, and the latter's outputs."""
    n = len(truth)
    m = n // 2 if n_cover is None else n_cover
    if not isinstance(m, Integral) or not 0 < m < n:
        raise InputError(f"n_cover is {m!r}, with {n} rows. Give at least 1, and leave at least one row to select.")
    if truth.dtype.kind == "f" and np.isnan(truth[m:]).any():
        raise InputError(f"Y has NaN after its first {m} rows. The rows that select must have all their outputs.")
    return take_rows(X, np.arange(m)), take_rows(X, np.arange(m, n)), truth[m:]


def fit_cover(
    learner: Any, X: Any, labelings: Sequence[Array] | Array, seed: RandomState, n_jobs: int | None
) -> list[Any]:
    check_estimator(learner, "The learner")
    fixed = as_seed(seed)
    return run_tasks(fit_joint, ((learner, X, labeling, fixed) for labeling in labelings), n_jobs)


def select(predictions: Sequence[Any], truth: Array, loss: RowLoss) -> tuple[Array, int]:
    """Each candidate's mean loss, and the first of the least."""
    means = np.array([costs(loss, truth, label_array(each)).mean() for each in predictions])
    return means, int(means.round(12).argmin())
