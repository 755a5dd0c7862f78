"""RST's Algorithms 1 and 7: one learner per output."""

from typing import Any, Self

import numpy as np
from sklearn.utils import get_tags

from labelwise.errors import InputError
from labelwise.models.wrapping import Reduction
from labelwise.outputs.prediction import Prediction
from labelwise.runtime.arrays import Array
from labelwise.runtime.parallel import run_tasks
from labelwise.runtime.seeds import RandomState, as_seed
from labelwise.runtime.stored import stored
from labelwise.scorers.wrapped import check_estimator, fit_or_constant, fit_output, output_scores


@stored("model.per_label")
class PerLabel(Reduction):
    """A copy of `estimator` for each label, or for each target if it is a regressor. A list gives each its own.

    If each learner is agnostic with accuracy epsilon / K, the whole has excess Hamming or Lp risk at most epsilon.
    `Y` may be sparse, have constant labels, and have NaN where an output is not known. A learner with neither
    probabilities nor a decision function gives probabilities of 0 and 1.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> PerLabel(DecisionTreeClassifier()).fit([[0], [1], [2]], [[0, 1], [1, np.nan], [1, 1]]).predict([[0], [2]])
    array([[0, 1],
           [1, 1]])
    """

    def __init__(self, estimator: Any, *, n_jobs: int | None = None, random_state: RandomState = 0) -> None:
        self.estimator = estimator
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        outputs = self._training_targets(X, y) if self._gives_values else self._training_data(X, y)[1]
        listed = isinstance(self.estimator, list | tuple)
        learners = self.estimator if listed else [self.estimator] * len(outputs.names)
        if len(learners) != len(outputs.names):
            raise InputError(
                f"estimator lists {len(learners)} learners for {len(outputs.names)} outputs. Give one each."
            )
        for learner in learners:
            check_estimator(learner, "estimator")
        seed = as_seed(self.random_state)
        columns = (outputs.columns(np.array([k])).values()[:, 0] for k in range(len(learners)))
        tasks = ((learner, X, y, seed) for learner, y in zip(learners, columns, strict=True))
        self.estimators_ = run_tasks(fit_output, tasks, self.n_jobs)
        return self

    def _learner(self) -> Any:
        return self.estimator[0] if isinstance(self.estimator, list | tuple) and self.estimator else self.estimator

    def _learners(self) -> list[Any]:
        return list(self.estimator) if isinstance(self.estimator, list | tuple) else [self.estimator]

    def _values(self, X: Any) -> Array:
        return np.column_stack(run_tasks(lambda each: np.ravel(each.predict(X)), zip(self.estimators_), self.n_jobs))

    def _predict(self, X: Any) -> Prediction:
        if self._gives_values:
            return Prediction.of_values(self._values(X))
        if self.single_classes_ is not None:
            return self._from_probabilities(lambda: self._probabilities(X))
        return self._from_probabilities(lambda: self._probabilities(X), lambda: self._values(X) > 0)

    def _probabilities(self, X: Any) -> Array:
        P = np.column_stack(run_tasks(output_scores, ((each, X) for each in self.estimators_), self.n_jobs))
        return np.asarray(P.clip(0 if self.single_classes_ is None else 1e-300, 1))


def fit_joint(learner: Any, X: Any, Y: Array, seed: int) -> Any:
    """Many learners of several outputs do not say so in their tags, so only a refusal shows one of a single output."""
    try:
        return fit_or_constant(learner, X, Y, seed)
    except ValueError:
        if Y.ndim == 1 or not hasattr(learner, "__sklearn_tags__") or get_tags(learner).target_tags.multi_output:
            raise
        return PerLabel(learner, random_state=seed).fit(X, Y)
