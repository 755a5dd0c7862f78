"""`MultitargetRegressor`: a model of real-valued targets, trained for the user's loss."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from labelwise.decisions.constants import best_values
from labelwise.losses.names import LossLike, as_target_loss
from labelwise.losses.traits import Reads
from labelwise.models.estimator import TargetEstimator
from labelwise.models.search.estimator import SearchingEstimator
from labelwise.models.search.targets import TargetJudge
from labelwise.models.weighting import rows_that_count
from labelwise.outputs.prediction import Prediction
from labelwise.outputs.targets import Targets, as_targets
from labelwise.runtime.arrays import Array
from labelwise.runtime.checks import check_flag
from labelwise.runtime.cluster import shipment
from labelwise.runtime.seeds import RandomState
from labelwise.runtime.stored import stored
from labelwise.tables.table import Table


@stored("model.regressor")
class MultitargetRegressor(SearchingEstimator, TargetEstimator):
    """A regressor of one real-valued target or several, that is trained for the loss that you name.

    It encodes the columns, and cross-validates several scorers (linear models, kernels, forests) and their blend. Those
    estimate means, so it then moves to the point that the loss asks for, such as the median for "l1". Predictions are
    always in your units.

    Parameters
    ----------
    loss : str, loss object or callable, default "l2"
        What an error costs: "l2" (squared), "l1" (absolute), any other power such as "l1.5" or `Lp(1.5)`, or "linf" (a
        row's largest). Or give a function `loss(Y_true, Y_pred)` of values in your units, with one value in [0, 1] per
        row.
    effort : {"fast", "balanced", "best"}, default "balanced"
        "fast" tries only linear scorers. "balanced" adds kernels and forests, sized to the data, and "best" gives them
        six times the work. What is tried depends on the data's shape and the machine's memory, never on the clock.
    estimators : list of scikit-learn estimators, optional
        Further scorers to try, at any effort. Each is cloned for every target.
    embed : str, optional
        A sentence model for the text columns: its name on the Hugging Face hub, or a folder. Needs the `embed` extra.
    standardize : bool, default True
        Whether the named losses count each target's error in its training standard deviations, and not in your units.
    n_jobs : int, optional
        The number of threads; -1 for one per core. The model does not depend on it.
    random_state : int, RandomState, Generator or None, default 0
        The seed of the folds and of the scorers.

    Attributes
    ----------
    label_names_ : list of str
        The names of the targets, in the order of the answers' columns.
    candidates_ : list
        Each pair that was tried, with its `scorer`, `rule`, out-of-fold `loss` and whether it was `chosen`. That loss
        took part in the choice, so it is no bound: use `certify` on other rows for one.
    notes_ : list of str
        Which scorers were left out, and why.

    Examples
    --------
    >>> import numpy as np
    >>> from labelwise import MultitargetRegressor
    >>> X = np.random.default_rng(0).normal(size=(50, 2))
    >>> Y = np.column_stack([X[:, 0] + X[:, 1], 10 * (X[:, 0] - X[:, 1])])
    >>> MultitargetRegressor("l1", effort="fast").fit(X, Y).predict([[0.5, 1.5]]).round(1)
    array([[  2., -10.]])
    """

    means_: Array
    scales_: Array
    """The scorers are trained on (targets - means_) / scales_."""

    def __init__(
        self,
        loss: LossLike = "l2",
        *,
        effort: str = "balanced",
        estimators: Sequence[Any] | None = None,
        embed: str | None = None,
        standardize: bool = True,
        n_jobs: int | None = None,
        random_state: RandomState = 0,
    ) -> None:
        self.loss = loss
        self.effort = effort
        self.estimators = estimators
        self.embed = embed
        self.standardize = standardize
        self.n_jobs = n_jobs
        self.random_state = random_state

    @shipment()
    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Search for the best scorer and the best move from its means, and train that scorer on all the rows.

        Parameters
        ----------
        X : array, sparse matrix, data frame or list of texts
            One row per example. A frame may mix numbers, texts, categories, lists and dates, with gaps.
        y : array or frame of shape (rows, targets), or array of shape (rows,)
            The targets. A NaN leaves that row out for that target.
        sample_weight : array of shape (rows,), optional
            How much each row counts, in training and in the search. A weight of 2 acts like a copy of the row.
        groups : array of shape (rows,), optional
            Rows with the same value stay in one fold, so that the choice holds for new groups.

        Returns
        -------
        self

        Examples
        --------
        >>> from labelwise import MultitargetRegressor
        >>> MultitargetRegressor().fit([[1], [2], [3], [4]], [10, 20, 30, 40]).predict([[2.5]]).round()
        array([25.])
        """
        check_flag("standardize", self.standardize)
        options = self._search_options()
        loss = as_target_loss(self.loss)
        targets = as_targets(y)
        table = self._training_table(X, y, len(targets))
        self._remember_groups(groups)
        table, targets, groups, weights = rows_that_count(table, targets, groups, sample_weight)
        self.loss_ = loss
        self._remember_scales(targets)
        standardised = replace(targets, matrix=(targets.matrix - self.means_) / self.scales_)
        if loss.traits.reads is Reads.VALUES:
            self.constant_ = self._in_user_units(best_values(loss, standardised.matrix))
        else:
            self.constant_ = best_values(loss, targets.matrix)

        # Any centre but the mean is found from weights on the training rows, so each row is an answer of its own.
        sets = None if loss.traits.power == 2 else sparse.eye_array(len(table), format="csr", dtype=bool)
        floors = np.where((targets.matrix < 0).any(0), -np.inf, -self.means_ / self.scales_)
        training = self._encoded_in_folds(
            table, standardised, loss, options, groups=groups, sets=sets, weights=weights, floors=floors
        )
        winner = self._search(TargetJudge(training, loss, self._in_loss_units), options)
        self.errors_ = winner.errors * self.scales_
        return self

    def _remember_scales(self, targets: Targets) -> None:
        """Set the scales that the scorers are trained on, and the units in which the named losses count errors."""
        self.means_, deviations = self._remember_targets(targets)
        if self.standardize and not self.loss_.traits.in_users_units:
            self.scales_ = deviations
            self.units_ = deviations
        else:
            # One scale for all keeps the targets' sizes relative to each other.
            self.scales_ = np.full(len(deviations), deviations.max())
            self.units_ = np.ones(len(deviations))

    def _predict(self, table: Table) -> Prediction:
        values = self._in_user_units(self.rule_.decide(self._raw_scores(table)))

        def quantiles(levels: Array) -> Array:
            return np.asarray(values - np.nanquantile(self.errors_, 1 - levels, axis=0)[:, None])

        return Prediction.of_values(values, quantiles)

    def _in_user_units(self, standardised: Array) -> Array:
        return np.asarray(standardised * self.scales_ + self.means_)

    def _in_loss_units(self, standardised: Array) -> Array:
        """The values as the loss takes them. A named loss reads only differences, so it needs no means."""
        if self.loss_.traits.reads is Reads.VALUES:
            return np.asarray(standardised * self.scales_ / self.units_)
        return self._in_user_units(standardised)
