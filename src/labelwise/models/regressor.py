"""`MultitargetRegressor`: a model of real-valued targets, trained for the user's loss."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from labelwise.decisions.constants import best_values
from labelwise.features.encoder import Encoder
from labelwise.features.leaks import warn_of_leaks
from labelwise.losses.base import FunctionLoss
from labelwise.losses.names import LossLike, as_target_loss
from labelwise.models.estimator import TargetEstimator
from labelwise.models.search.roster import Effort, prepare, try_scorers
from labelwise.models.search.targets import choose
from labelwise.outputs.prediction import Prediction
from labelwise.outputs.targets import as_targets
from labelwise.runtime import progress
from labelwise.runtime.arrays import Array
from labelwise.runtime.cluster import shipment
from labelwise.runtime.parts import Whole
from labelwise.runtime.seeds import RandomState, as_seed
from labelwise.runtime.stored import stored
from labelwise.scorers.wrapped import check_estimators
from labelwise.tables.table import Table

_KEPT_ERRORS = 1000


@stored("model.regressor")
class MultitargetRegressor(TargetEstimator):
    """Blends scorers by out-of-fold error, and moves from their mean to the point that `loss` asks for.

    `loss` is "l1", "l2", "linf", `Lp(p)`, or a function `loss(Y_true, Y_pred)` of values in your own units, with one
    value in [0, 1] per row. With `standardize`, the named losses count each target's error in its training standard
    deviations. Predictions are always in your units. A NaN in `Y` leaves that row out for that target. The other
    arguments are those of `MultilabelClassifier`.

    >>> X = np.linspace(0, 1, 30)[:, None]
    >>> MultitargetRegressor("l1", effort="fast").fit(X, X * [10, -200]).predict([[0.5]]).round(1)
    array([[   5., -100.]])
    """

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
    def fit(self, X: Any, y: Any, *, groups: Any = None) -> Self:
        effort, estimators = Effort.named(self.effort), check_estimators(self.estimators)
        loss, seed, targets = as_target_loss(self.loss), as_seed(self.random_state), as_targets(y)
        table = self._training_table(X, y, len(targets))
        self.loss_, (self.means_, scales) = loss, self._remember_targets(targets)
        # Without standardising, one scale for all keeps the targets' sizes relative to each other.
        self.scales_ = scales if self.standardize else np.full(len(scales), scales.max())
        self.units_ = scales if self.standardize else np.ones(len(scales))
        standard = replace(targets, matrix=(targets.matrix - self.means_) / self.scales_)
        in_user_units = isinstance(loss, FunctionLoss)
        self.constant_ = (
            best_values(loss, targets.matrix)
            if in_user_units
            else self._in_user_units(best_values(loss, standard.matrix))
        )

        progress.step("Encoding the columns")
        self.encoder_ = Encoder.fit(Whole(table), self.schema_, self.embed, linear=True)
        each = None if loss.traits.power == 2 else sparse.eye_array(len(table), format="csr", dtype=bool)
        training = prepare(self.encoder_.transform(table), standard, loss, each, groups, effort, seed, self.n_jobs)
        warn_of_leaks(self.encoder_, training.features, standard)
        self._remember_groups(groups)
        trials, self.notes_ = try_scorers(training, estimators)
        choice = choose(
            training, loss, trials, self._in_user_units if in_user_units else lambda Y: Y * self.scales_ / self.units_
        )
        progress.step(f"Training {choice.trial.name} on all rows")
        self.scorer_, self.rule_, self.candidates_ = choice.trial.finish(), choice.rule, choice.candidates
        self.errors_ = ((choice.predictions - training.truth[: training.n_compared]) * self.scales_)[:_KEPT_ERRORS]
        return self

    def _predict(self, table: Table) -> Prediction:
        scores = self.scorer_.scores(self.encoder_.transform(table))
        return Prediction.of_values(self._in_user_units(self.rule_.decide(scores)))

    def _in_user_units(self, standard: Array) -> Array:
        return np.asarray(standard * self.scales_ + self.means_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
