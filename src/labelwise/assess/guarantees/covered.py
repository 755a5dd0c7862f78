"""A regressor with an interval about each prediction, and the promises that come with them."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from labelwise.assess.answers import TargetAnswers
from labelwise.assess.guarantees.coverage import Coverage
from labelwise.assess.guarantees.interval_rule import IntervalRule
from labelwise.assess.guarantees.wrapper import GuaranteeWrapper
from labelwise.errors import InputError, require
from labelwise.losses.base import Loss
from labelwise.models.contract import Model, Predictor
from labelwise.models.estimator import TargetEstimator
from labelwise.models.foreign import unwrapped
from labelwise.models.regressor import MultitargetRegressor
from labelwise.outputs.prediction import Interval, Prediction
from labelwise.outputs.targets import as_targets
from labelwise.runtime.arrays import Array
from labelwise.runtime.stored import stored


@stored("model.covered")
class CoveredModel(GuaranteeWrapper, TargetEstimator):
    """What `guarantee` returns for a demand on coverage: another model's predictions, with calibrated intervals.

    Attributes
    ----------
    estimator : fitted model
        The model that predicts.
    promises_ : tuple of Promise
        What the intervals meet. Print one to read it as a sentence. There is none if the rows were ordered by time.
    demands_ : tuple of str
        What they were calibrated for.
    caveats_ : tuple of str
        If there is no promise, the sentences that say why.
    coverage_ : Coverage or None
        The coverage and the width that `labelwise.fit` measured on its held-out rows: for each of `targets`, and
        `by_size` of the prediction.
    """

    rule_: IntervalRule
    demands_: tuple[str, ...]
    caveats_: tuple[str, ...] = ()
    coverage_: Coverage | None = None

    def predict_interval(self, X: Any) -> Interval:
        """The `lower` and the `upper` limits, each in the shape that `predict` gives. An interval holds its limits."""
        chunks = [prediction.interval for prediction in self._predictions(X)]
        lower, upper = np.concatenate([chunk for chunk in chunks if chunk is not None], axis=1)
        return Interval(lower[:, 0], upper[:, 0]) if self.single_target_ else Interval(lower, upper)

    def predict_quantiles(self, X: Any, levels: Any) -> Array:
        """The quantiles that the model inside estimates, as `MultitargetRegressor.predict_quantiles` gives them."""
        model, X = unwrapped(self.estimator, X)
        if not isinstance(model, MultitargetRegressor):
            raise InputError("The model inside estimates no quantiles. For those, train a MultitargetRegressor.")
        return model.predict_quantiles(X, levels)

    @property
    def _interval_notes(self) -> Sequence[str]:
        return [*map(str, self.promises_), *self.caveats_]

    def _predictions(self, X: Any) -> Iterator[Prediction]:
        for rows in self._inner_chunks(X):
            yield from map(self._predict, value_predictions(self.estimator, rows, self.label_names_))

    def _predict(self, inner: Prediction) -> Prediction:
        return inner.with_interval(lambda: self.rule_.interval(inner))

    def _remember_outputs(self, inner: Predictor, Y: Any, answers: TargetAnswers, loss: Loss) -> None:
        """Take on what is needed to score and certify it. `inner` gave the `answers` for the calibrating rows."""
        self.label_names_ = list(answers.names)
        self.loss_ = loss
        self.units_ = answers.units
        if isinstance(inner, TargetEstimator):
            self.single_target_ = inner.single_target_
            self.errors_ = inner.errors_
        else:
            self.single_target_ = as_targets(Y).form == "single"
            self.errors_ = (answers.chosen - answers.truth)[:: 1 + len(answers) // 1000]

    def _remember_coverage(self, coverage: Coverage | None) -> None:
        self.coverage_ = coverage

    def _check_parts(self) -> None:
        require(isinstance(self.rule_, IntervalRule), "a rule for intervals")
        require(len(self.rule_.stretches) == len(self.label_names_), "a stretch for each target")
        require(isinstance(self.coverage_, Coverage | None), "a measured coverage")
        require(all(isinstance(text, str) for text in (*self.demands_, *self.caveats_)), "demands and caveats")
        require(bool(self.promises_) != bool(self.caveats_), "promises, or the reason for none")
        super()._check_parts()


def value_predictions(model: Predictor, X: Any, names: Sequence[str]) -> Iterator[Prediction]:
    """The predictions of any regressor, in the form that ours have. `names` are its targets."""
    model, X = unwrapped(model, X)
    if isinstance(model, Model):
        yield from model._predictions(X)
    else:
        yield Prediction.of_values(as_targets(model.predict(X)).aligned(names))


def with_intervals(model: Model) -> CoveredModel | None:
    """The model itself if it gives intervals, and otherwise None."""
    return model if isinstance(model, CoveredModel) else None
