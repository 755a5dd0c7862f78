"""`MultilabelLogistic`: the solver as an estimator."""

import copy
import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy import special
from sklearn.exceptions import ConvergenceWarning

from labelwise.errors import wrong_type
from labelwise.features.encoder import number_sources
from labelwise.models.contract import LinearForm
from labelwise.models.on_matrices import MatrixEstimator
from labelwise.outputs.prediction import Prediction
from labelwise.runtime.arrays import Array
from labelwise.runtime.checks import check_count, check_positive
from labelwise.runtime.parallel import run_tasks
from labelwise.runtime.seeds import RandomState, as_seed
from labelwise.runtime.stored import stored
from labelwise.scorers.solver.partitioned import PartitionedProblem
from labelwise.scorers.solver.problem import Problem, label_blocks, solve_block
from labelwise.scorers.solver.solution import Solution
from labelwise.tables.inputs import checked_weights
from labelwise.tables.partitions import is_partitioned
from labelwise.tables.table import Table


@stored("model.logistic")
class MultilabelLogistic(MatrixEstimator):
    """Logistic regression for every label, all trained in the same passes over the rows.

    Per label it minimises liblinear's objective, `0.5 (|w|^2 + b^2) + C sum_i weight_i logloss_i`. `X` is taken as
    it is, and must be numbers with no gaps; `MultilabelClassifier` encodes and scales other columns.

    Parameters
    ----------
    C : float, default 1.0
        The inverse strength of the penalty, as in scikit-learn's `LogisticRegression`.
    tol : float, default 1e-5
        Training stops once a duality gap shows that the objective is within this share of its least value.
    max_iter : int, default 1000
        The most passes over the rows. If they are not enough, a `ConvergenceWarning` says so.
    n_jobs : int, optional
        The number of threads; -1 for one per core. Each takes 32 labels at a time, and the model does not depend on it.
    random_state : int, RandomState, Generator or None, default 0
        The seed of the order in which sparse rows are visited.

    Attributes
    ----------
    coef_ : array of shape (labels, features)
    intercept_ : array of shape (labels,)
    n_iter_ : int
        The most passes that any label took.

    Examples
    --------
    >>> from labelwise import MultilabelLogistic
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
        """Train on the rows.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (rows, features)
            Numbers with no gaps. A Dask array or frame is trained on where it lies.
        y : array or frame of shape (rows, labels), list of sets of names, or array of shape (rows,)
            Which labels each row has. A NaN leaves that row out for that label. A 1-D `y` gives each row one class.
        sample_weight : array of shape (rows,), optional
            A weight of 2 counts a row twice. Dask data takes none.

        Returns
        -------
        self

        Examples
        --------
        >>> from labelwise import MultilabelLogistic
        >>> model = MultilabelLogistic().fit([[1], [1]], [[1], [0]], sample_weight=[90, 10])
        >>> model.predict_proba([[1]]).round(1)
        array([[0.9]])
        """
        (solutions,) = self._solve(X, y, [self.C], sample_weight)
        return self._adopt(solutions)

    def path(self, X: Any, y: Any, Cs: Sequence[float], *, sample_weight: Any = None) -> list[Self]:
        """Train a copy of this model for each of several values of C. This model is left as it is.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (rows, features)
            Numbers with no gaps. A Dask array or frame is trained on where it lies.
        y : array or frame of shape (rows, labels), list of sets of names, or array of shape (rows,)
            Which labels each row has. A NaN leaves that row out for that label. A 1-D `y` gives each row one class.
        Cs : sequence of float
            Each starts from the weights of the one before, so give them in rising order.
        sample_weight : array of shape (rows,), optional
            A weight of 2 counts a row twice. Dask data takes none.

        Returns
        -------
        list of MultilabelLogistic
            A fitted model for each C.

        Examples
        --------
        >>> from labelwise import MultilabelLogistic
        >>> models = MultilabelLogistic().path([[-1], [1]], [[0], [1]], Cs=[0.1, 10])
        >>> [model.predict_proba([[1]]).round(1).item() for model in models]
        [0.5, 0.9]
        """
        if not np.iterable(Cs):
            raise wrong_type("Cs", Cs, "a list of positive numbers")
        Cs = list(Cs)
        template = copy.copy(self)
        path = template._solve(X, y, Cs, sample_weight)
        return [copy.copy(template).set_params(C=C)._adopt(solutions) for C, solutions in zip(Cs, path, strict=True)]

    def decision_function(self, X: Any) -> Array:
        """Each label's log odds.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (rows, features)
            The columns that the model was trained on.

        Returns
        -------
        array of shape (rows, labels)
            After a fit on two classes, one value per row, which is positive for the second class.

        Examples
        --------
        >>> from labelwise import MultilabelLogistic
        >>> MultilabelLogistic(C=10).fit([[-1], [1]], [[0], [1]]).decision_function([[-1], [1]]).round(1)
        array([[-2.1],
               [ 2.1]])
        """
        scores = self._log_odds(self._table(X))
        binary = self.single_classes_ is not None and len(self.single_classes_) == 2
        return scores[:, 1] - scores[:, 0] if binary else scores

    def _solve(self, X: Any, y: Any, Cs: Sequence[float], sample_weight: Any) -> list[tuple[Solution, ...]]:
        """For each C, the solutions of the blocks of labels. It also remembers the training columns and labels."""
        for C in Cs:
            check_positive("C", C)
        check_positive("tol", self.tol)
        check_count("max_iter", self.max_iter)
        if is_partitioned(X):
            return [(solution,) for solution in self._partitioned_problem(X, y, sample_weight).path(Cs)]
        table, labels = self._training_data(X, y, sample_weight)
        weights = checked_weights(sample_weight, len(table))
        seed = as_seed(self.random_state)
        matrix = self._numbers(table)
        self._warn_of_poor_scales(matrix)
        problem = Problem(matrix, weights, tol=self.tol, max_iter=self.max_iter, seed=seed)
        paths = run_tasks(solve_block, ((problem, block, Cs) for block in label_blocks(labels)), self.n_jobs)
        return list(zip(*paths, strict=True))

    def _partitioned_problem(self, X: Any, y: Any, sample_weight: Any) -> PartitionedProblem:
        parts = self._weighted_parts(X, y, sample_weight)
        return PartitionedProblem(parts, len(self.label_names_), tol=self.tol, max_iter=self.max_iter)

    def _adopt(self, solutions: Sequence[Solution]) -> Self:
        """Take the solutions of the blocks of labels as this model's weights."""
        weights = np.hstack([solution.weights for solution in solutions], dtype=float)
        self.coef_ = weights[:-1].T
        self.intercept_ = weights[-1]
        self.n_iter_ = max(solution.n_iter for solution in solutions)
        if not all(solution.converged for solution in solutions):
            warnings.warn(
                f"MultilabelLogistic did not converge in max_iter={self.max_iter} passes at C={self.C:g}. "
                "Raise max_iter, lower C, or scale the features.",
                ConvergenceWarning,
                stacklevel=3,
            )
        return self

    def _log_odds(self, table: Table) -> Array:
        return np.asarray(self._numbers(table) @ self.coef_.T + self.intercept_)

    @property
    def _linear_form(self) -> LinearForm | None:
        if self.single_classes_ is not None:  # A class's probability hangs on the other classes' sums too.
            return None
        sources = number_sources(self.schema_, np.arange(self.schema_.n_numbers))
        return LinearForm(self._numbers, sources, self.coef_.T, "in log odds")

    def _predict(self, table: Table) -> Prediction:
        # The floor keeps a probability above 0, so that a row's classes can be scaled to add up to 1.
        return self._from_probabilities(lambda: special.expit(np.maximum(self._log_odds(table), -700)))
