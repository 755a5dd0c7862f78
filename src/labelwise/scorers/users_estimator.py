"""Try the scikit-learn estimators that a user gives as `estimators`, beside our scorers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.utils import get_tags

from labelwise.errors import InputError
from labelwise.runtime.parallel import run_tasks
from labelwise.scorers.base import Cost
from labelwise.scorers.handed_weights import check_takes_weights
from labelwise.scorers.held_out import RefittedMethod
from labelwise.scorers.training import Training, TrainingRows
from labelwise.scorers.wrapped import WrappedScorer, as_taken, check_estimator, fit_output


class UsersEstimator(RefittedMethod):
    """One copy of the estimator for each output. The user asked for it, so no effort is too small."""

    tried_when_fast = True

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator
        self.name = f"estimator {self.candidate_name}"

    @property
    def candidate_name(self) -> str:
        return type(self.estimator).__name__

    def applies(self, training: Training) -> bool:
        """The user asked for it, so one that cannot take the rows' weights is an error, and is not passed over."""
        if training.weights is not None:
            check_takes_weights(self.estimator)
        return True

    def cost(self, training: Training) -> Cost:
        if self._takes_sparse:
            return Cost()
        return Cost(n_bytes=16 * len(training) * training.features.matrix.shape[1])

    def fit(self, rows: TrainingRows) -> WrappedScorer:
        X = as_taken(rows.features.matrix, self._takes_sparse)
        columns = (rows.outputs.columns(np.array([output])).values()[:, 0] for output in range(rows.n_outputs))
        tasks = ((self.estimator, X, y, rows.seed, rows.weights) for y in columns)
        return WrappedScorer(tuple(run_tasks(fit_output, tasks, rows.n_jobs)), self._takes_sparse)

    @property
    def _takes_sparse(self) -> bool:
        return bool(get_tags(self.estimator).input_tags.sparse)


def check_estimators(estimators: Sequence[Any] | None) -> list[Any]:
    """The argument `estimators` as a list, each of which has been checked."""
    if estimators is not None and not isinstance(estimators, list | tuple):
        raise InputError(f"estimators is a {type(estimators).__name__}. Give a list of scikit-learn estimators.")
    for position, estimator in enumerate(estimators or ()):
        check_estimator(estimator, f"estimators[{position}]")
    return list(estimators or ())
