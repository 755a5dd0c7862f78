"""`MultitargetRegressor`: a model of real-valued targets, trained for the user's loss."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self, cast

import numpy as np
from scipy import sparse

from labelwise.decisions.constants import best_values
from labelwise.errors import InputError
from labelwise.losses.names import LossLike, as_target_loss
from labelwise.losses.traits import Reads
from labelwise.models.estimator import TargetEstimator
from labelwise.models.search.choosing import Judge
from labelwise.models.search.estimator import SearchingEstimator
from labelwise.models.search.targets import TargetAttempt, TargetJudge
from labelwise.models.trained_regressor import TrainedRegressor
from labelwise.models.weighting import rows_that_count
from labelwise.outputs.targets import Targets, as_targets
from labelwise.runtime.arrays import Array
from labelwise.runtime.checks import check_flag
from labelwise.runtime.cluster import shipment
from labelwise.runtime.seeds import RandomState
from labelwise.runtime.stored import stored

_LARGEST_IN_USERS_UNITS = 1e140
"""Past this, a sum of squared errors could overflow."""


@stored("model.regressor")
class MultitargetRegressor(SearchingEstimator, TrainedRegressor, TargetEstimator):
    """A regressor of one real-valued target or several, that is trained for the loss that you name.

    It encodes the columns, and cross-validates several scorers (linear models, boosting, kernels, forests) and their
    blend. Those estimate means, so it then moves to the point that the loss asks for, such as the median for "l1". It
    also learns how each row's targets spread around their means, which gives `predict_quantiles`. Predictions are
    always in your units, and a target that is never negative in training gets no negative one.

    Parameters
    ----------
    loss : str, loss object or callable, default "l2"
        What an error costs: "l2" (squared), "l1" (absolute), any other power such as "l1.5" or `Lp(1.5)`, or "linf" (a
        row's largest). "rmse", "mae" and "quantile:0.9" (the pinball loss, at any level) count errors in your units. Or
        give a function `loss(Y_true, Y_pred)` of values in your units, with one value in [0, 1] per row.
    effort : {"fast", "balanced", "best"}, default "balanced"
        "fast" tries only linear scorers. "balanced" adds boosting, kernels and forests, sized to the data, and "best"
        gives them six times the work. What is tried depends on the data and the machine's memory, never on the clock.
    estimators : list of scikit-learn estimators, optional
        Further scorers to try, at any effort. Each is cloned for every target.
    embed : str, optional
        A sentence model for the text columns: its name on the Hugging Face hub, or a folder. Needs the `embed` extra.
    standardize : bool, default True
        Whether "l2", "l1", the other powers and "linf" count each target's error in its training standard deviations,
        and not in your units.
    max_size : float, optional
        The most that the saved model may take, in MB. A larger one is pruned, and `notes_` says what that cost.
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

    def __init__(
        self,
        loss: LossLike = "l2",
        *,
        effort: str = "balanced",
        estimators: Sequence[Any] | None = None,
        embed: str | None = None,
        standardize: bool = True,
        max_size: float | None = None,
        n_jobs: int | None = None,
        random_state: RandomState = 0,
    ) -> None:
        self.loss = loss
        self.effort = effort
        self.estimators = estimators
        self.embed = embed
        self.standardize = standardize
        self.max_size = max_size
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
        table = self._training_table(X, y, len(targets), sample_weight)
        self._remember_groups(groups)
        table, targets, groups, weights = rows_that_count(table, targets, groups, sample_weight)
        if loss.traits.in_users_units and (np.abs(targets.matrix) > _LARGEST_IN_USERS_UNITS).any():
            raise InputError(
                f"Under {loss.name} a target may be at most {_LARGEST_IN_USERS_UNITS:g} in size. "
                "Give it in larger units, or use l2 or l1."
            )
        self.loss_ = loss
        self._remember_scales(targets, weights)
        self.floors_ = targets.floors
        standardised = replace(targets, matrix=self._standardised(targets.matrix))
        if loss.traits.reads is Reads.VALUES:
            constant = self._in_user_units(best_values(loss, standardised.matrix, weights=weights))
        else:
            constant = best_values(loss, targets.matrix, weights=weights)
        self.constant_ = self._floored(constant)

        # Any centre but the mean is found from weights on the training rows, so each row is an answer of its own.
        sets = None if loss.traits.power == 2 else sparse.eye_array(len(table), format="csr", dtype=bool)
        floors = self._standardised(self.floors_)
        training = self._encoded_in_folds(
            table, standardised, loss, options, groups=groups, sets=sets, weights=weights, floors=floors
        )
        self._search(TargetJudge(training, loss, self._in_loss_units), options)
        return self

    def _adopt(self, judge: Judge[TargetAttempt], attempt: TargetAttempt) -> None:
        assert isinstance(judge, TargetJudge)
        super()._adopt(judge, attempt)
        self.spread_ = judge.spread_of(attempt)
        self.errors_ = attempt.errors * self.scales_

    def predict_quantiles(self, X: Any, levels: Any) -> Array:
        """Estimate quantiles of each row's targets. They never cross. For a range with a promise, see `guarantee`.

        If the model's loss asks for a quantile, as "quantile:0.9" and "mae" do, that level gives what `predict` does.

        Parameters
        ----------
        X : array, sparse matrix, data frame or list of texts
            One row per example, with the columns of training.
        levels : float or list of floats
            Each is between 0 and 1, and they may come in any order.

        Returns
        -------
        array of shape (levels, rows, targets)
            In your units. The first axis is left out for a single number as `levels`, and the last after a fit on
            1-D `y`.

        Examples
        --------
        >>> import numpy as np
        >>> from labelwise import MultitargetRegressor
        >>> rng = np.random.default_rng(0)
        >>> X = rng.uniform(1, 10, size=(2000, 1))
        >>> y = X[:, 0] * rng.uniform(5, 15, 2000)
        >>> model = MultitargetRegressor(effort="fast").fit(X, y)
        >>> low, high = model.predict_quantiles([[2], [8]], [0.1, 0.9])
        >>> (high - low).round(-1)
        array([20., 60.])
        """
        checked = _checked_levels(levels)
        chunks = [prediction.quantiles(checked.ravel()) for prediction in self._predictions(X)]
        quantiles = np.concatenate(cast(list[Array], chunks), axis=1)
        if self.single_target_:
            quantiles = quantiles[:, :, 0]
        return quantiles if checked.ndim else np.asarray(quantiles[0])

    def _remember_scales(self, targets: Targets, weights: Array | None) -> None:
        """Set the scales that the scorers are trained on, and the units in which the named losses count errors."""
        self.means_, deviations = self._remember_targets(targets, weights)
        if self.standardize and not self.loss_.traits.in_users_units:
            self.scales_ = deviations
            self.units_ = deviations
        else:
            # One scale for all keeps the targets' sizes relative to each other.
            self.scales_ = np.full(len(deviations), deviations.max())
            self.units_ = np.ones(len(deviations))

    def _in_loss_units(self, standardised: Array) -> Array:
        """The values as the loss takes them. A named loss reads only differences, so it needs no means."""
        if self.loss_.traits.reads is Reads.VALUES:
            return np.asarray(standardised * self.scales_ / self.units_)
        return self._in_user_units(standardised)


def _checked_levels(levels: Any) -> Array:
    """One level, or a list of them, as an array."""
    try:
        checked = np.asarray(levels, float)
    except (TypeError, ValueError):
        checked = np.array(np.nan)
    if checked.ndim > 1 or checked.size == 0 or not ((checked > 0) & (checked < 1)).all():
        raise InputError(f"levels is {levels!r}. Give a number above 0 and under 1, or a list such as [0.1, 0.5, 0.9].")
    return checked
