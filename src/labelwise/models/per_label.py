"""One learner per output: Algorithms 1 and 7 of Raman, Subedi and Tewari."""

from typing import Any, Self

import numpy as np

from labelwise.errors import InputError
from labelwise.models.foreign import tags_of
from labelwise.models.weighting import optional_weights
from labelwise.models.wrapping import Reduction
from labelwise.outputs.labels import Labels
from labelwise.outputs.prediction import Prediction
from labelwise.outputs.targets import Targets
from labelwise.runtime.arrays import Array
from labelwise.runtime.parallel import run_tasks
from labelwise.runtime.seeds import RandomState, as_seed
from labelwise.runtime.stored import stored
from labelwise.scorers.wrapped import check_estimator, fit_or_constant, fit_output, output_scores


@stored("model.per_label")
class PerLabel(Reduction):
    """A copy of `estimator` for each label, or for each target if it is a regressor. A list gives each its own.

    If each of K learners comes within epsilon / K of the best of its class, the whole comes within epsilon of the best
    Hamming or Lp risk.

    `Y` may be sparse, have constant labels, and have NaN where an output is not known. A learner with neither
    probabilities nor a decision function gives probabilities of 0 and 1.

    Parameters
    ----------
    estimator : estimator or list of estimators
        A scikit-learn classifier or regressor of one output; or one for each output.
    n_jobs : int, optional
        The number of outputs that are trained at a time; -1 for one per core.
    random_state : int, default 0
        Seeds each copy whose own `random_state` is None.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from labelwise import PerLabel
    >>> PerLabel(DecisionTreeClassifier()).fit([[0], [1], [2]], [[0, 1], [1, np.nan], [1, 1]]).predict([[0], [2]])
    array([[0, 1],
           [1, 1]])
    """

    estimators_: list[Any]
    """The fitted learner of each output."""

    def __init__(self, estimator: Any, *, n_jobs: int | None = None, random_state: RandomState = 0) -> None:
        self.estimator = estimator
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train a learner for each output.

        Parameters
        ----------
        X : any form of rows that the learner takes
            One row per example.
        y : array or frame of shape (rows, outputs), list of sets of names, or array of shape (rows,)
            The labels or targets. A NaN leaves that row out for that output.
        sample_weight : array of shape (rows,), optional
            How much each row counts. It is handed on to the learners, which must take it. 0 leaves the row out.
        """
        outputs: Labels | Targets
        if self._gives_values:
            outputs = self._training_targets(X, y, sample_weight)
        else:
            _, outputs = self._training_data(X, y, sample_weight)
        weights = optional_weights(sample_weight, len(outputs))
        n_outputs = len(outputs.names)
        learners = self.estimator if isinstance(self.estimator, list | tuple) else [self.estimator] * n_outputs
        if len(learners) != n_outputs:
            raise InputError(f"estimator lists {len(learners)} learners for {n_outputs} outputs. Give one each.")
        for learner in learners:
            check_estimator(learner, "estimator")
        seed = as_seed(self.random_state)
        columns = (outputs.columns(np.array([k])).values()[:, 0] for k in range(n_outputs))
        tasks = ((learner, X, column, seed, weights) for learner, column in zip(learners, columns, strict=True))
        self.estimators_ = run_tasks(fit_output, tasks, self.n_jobs)
        return self

    def _learner(self) -> Any:
        return self.estimator[0] if isinstance(self.estimator, list | tuple) and self.estimator else self.estimator

    def _learners(self) -> list[Any]:
        return list(self.estimator) if isinstance(self.estimator, list | tuple) else [self.estimator]

    def _values(self, X: Any) -> Array:
        """Rows x outputs, from each learner's own `predict`."""
        tasks = ((fitted,) for fitted in self.estimators_)
        return np.column_stack(run_tasks(lambda fitted: np.ravel(fitted.predict(X)), tasks, self.n_jobs))

    def _predict(self, X: Any) -> Prediction:
        if self._gives_values:
            return Prediction.of_values(self._values(X))
        if self.single_classes_ is not None:
            return self._from_probabilities(lambda: self._probabilities(X))
        return self._from_probabilities(lambda: self._probabilities(X), lambda: self._values(X) > 0)

    def _probabilities(self, X: Any) -> Array:
        P = np.column_stack(run_tasks(output_scores, ((fitted, X) for fitted in self.estimators_), self.n_jobs))
        least = 0 if self.single_classes_ is None else 1e-300  # A row's classes must have a sum to divide by.
        return np.asarray(P.clip(least, 1))


def fit_joint(learner: Any, X: Any, Y: Array, seed: int, weights: Array | None = None) -> Any:
    """Fit `learner` on all outputs at once or, if it takes only one, a copy of it on each.

    Many learners of several outputs do not say so in their tags, so only a refusal shows one of a single output.
    """
    try:
        return fit_or_constant(learner, X, Y, seed, weights)
    except ValueError:
        tags = tags_of(learner)
        if Y.ndim == 1 or tags is None or tags.target_tags.multi_output:
            raise
        return PerLabel(learner, random_state=seed).fit(X, Y, weights)
