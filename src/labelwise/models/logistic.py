"""`MultilabelLogistic`: the solver as an estimator."""

import copy
import warnings
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from scipy import sparse, special
from sklearn.exceptions import ConvergenceWarning

from labelwise.errors import InputError, listed, warn
from labelwise.features.measurements import need_scaling
from labelwise.models.estimator import LabelEstimator
from labelwise.outputs.prediction import Prediction
from labelwise.runtime.arrays import Array, Matrix
from labelwise.runtime.parallel import run_tasks
from labelwise.runtime.seeds import RandomState, as_seed
from labelwise.runtime.stored import stored
from labelwise.scorers.solver.partitioned import PartitionedProblem
from labelwise.scorers.solver.problem import Problem, Solution, label_blocks, solve_block
from labelwise.tables.inputs import checked_weights
from labelwise.tables.partitions import is_partitioned
from labelwise.tables.table import Table


@stored("model.logistic")
class MultilabelLogistic(LabelEstimator):
    """Logistic regression for every label, all trained in the same passes over the rows.

    Per label it minimises liblinear's objective, `0.5 (|w|^2 + b^2) + C sum_i weight_i logloss_i`. `X` is taken as
    it is, and must be numbers with no gaps; `MultilabelClassifier` encodes and scales other columns. Training stops
    once a duality gap shows the objective to be within `tol` (relative) of its least value, and warns if `max_iter`
    passes are not enough. A NaN in `Y` leaves that row out for that label.

    >>> model = MultilabelLogistic(C=100).fit([[0, 1], [1, 0], [1, 1], [0, 0]], [{"b"}, {"a"}, {"a", "b"}, set()])
    >>> model.predict_labels([[1, 0]]), model.coef_.shape
    ([['a']], (2, 2))
    """

    coef_: Array
    intercept_: Array
    n_iter_: int

    def __init__(
        self,
        C: float = 1.0,
        *,
        tol: float = 1e-5,
        max_iter: int = 1000,
        n_jobs: int | None = None,
        random_state: RandomState = 0,
    ) -> None:
        self.C = C
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        (solutions,) = self._solve(X, y, [self.C], sample_weight)
        return self._adopt(solutions)

    def path(self, X: Any, y: Any, Cs: Sequence[float], *, sample_weight: Any = None) -> list[Self]:
        """A fitted copy of this model for each C. Each starts from the one before, so give `Cs` in rising order."""
        shared = copy.copy(self)
        path = shared._solve(X, y, Cs, sample_weight)
        return [copy.copy(shared).set_params(C=C)._adopt(solutions) for C, solutions in zip(Cs, path, strict=True)]

    def decision_function(self, X: Any) -> Array:
        """Log odds, rows x labels; one value per row after a fit on two classes."""
        scores = self._log_odds(self._table(X))
        binary = self.single_classes_ is not None and len(self.single_classes_) == 2
        return scores[:, 1] - scores[:, 0] if binary else scores

    def _solve(self, X: Any, y: Any, Cs: Sequence[float], sample_weight: Any) -> list[tuple[Solution, ...]]:
        for name, value in (*(("C", C) for C in Cs), ("tol", self.tol)):
            if not isinstance(value, Real) or not 0 < value < np.inf:
                raise InputError(f"{name} is {value!r}. Give a positive number.")
        if not isinstance(self.max_iter, Integral) or self.max_iter < 1:
            raise InputError(f"max_iter is {self.max_iter!r}. Give a whole number of passes, 1 or more.")
        if is_partitioned(X):
            parts, reader = self._training_parts(X, y, sample_weight), copy.copy(self)
            rows = parts.map(lambda part: (reader._numbers(reader._table(part[0])), part[1], np.ones(len(part[1]))))
            spread = PartitionedProblem(rows, len(self.label_names_), tol=self.tol, max_iter=self.max_iter)
            return [(solution,) for solution in spread.path(Cs)]
        table, labels = self._training_data(X, y)
        weights, seed = checked_weights(sample_weight, len(table)), as_seed(self.random_state)
        matrix = self._numbers(table)
        self._warn_of_poor_scales(matrix)
        problem = Problem(matrix, weights, tol=self.tol, max_iter=self.max_iter, seed=seed)
        blocks = run_tasks(solve_block, ((problem, block, Cs) for block in label_blocks(labels)), self.n_jobs)
        return list(zip(*blocks, strict=True))

    def _warn_of_poor_scales(self, matrix: Matrix) -> None:
        if sparse.issparse(matrix):
            return
        if len(poor := np.flatnonzero(need_scaling(matrix))):
            names = listed(self.schema_.number_names(poor), 4)
            warn(
                f"MultilabelLogistic takes X as it is, and an offset or a stray value drowns what varies in {names}. "
                "Centre the column and mend such values, or use MultilabelClassifier."
            )

    def _adopt(self, solutions: Sequence[Solution]) -> Self:
        weights = np.hstack([solution.weights for solution in solutions], dtype=float)
        self.coef_, self.intercept_ = weights[:-1].T, weights[-1]
        self.n_iter_ = max(solution.n_iter for solution in solutions)
        if not all(solution.converged for solution in solutions):
            warnings.warn(
                f"MultilabelLogistic did not converge in max_iter={self.max_iter} passes at C={self.C:g}. "
                "Raise max_iter, lower C, or scale the features.",
                ConvergenceWarning,
                stacklevel=3,
            )
        return self

    def _numbers(self, table: Table) -> Matrix:
        if self.schema_.worded:
            names = listed([column.name for column in self.schema_.worded])
            raise InputError(f"MultilabelLogistic takes only numbers, unlike {names}. Use MultilabelClassifier.")
        matrix = self.schema_.numbers(table)
        if np.isnan(matrix.data if sparse.issparse(matrix) else matrix).any():
            raise InputError(
                f"{table.source} has gaps (NaN). Fill them, or use MultilabelClassifier, which takes them."
            )
        return matrix

    def _log_odds(self, table: Table) -> Array:
        return np.asarray(self._numbers(table) @ self.coef_.T + self.intercept_)

    def _predict(self, table: Table) -> Prediction:
        return self._from_probabilities(lambda: special.expit(np.maximum(self._log_odds(table), -700)))
