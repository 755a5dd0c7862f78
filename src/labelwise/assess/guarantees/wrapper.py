"""What the models that `guarantee` returns share: another model inside, and a record of the rows that tested it."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from labelwise.errors import InputError
from labelwise.features.plain_rows import PlainRows
from labelwise.models.contract import Model, Predictor
from labelwise.models.estimator import TableEstimator
from labelwise.models.foreign import unwrapped
from labelwise.models.wrapping import Wrapper
from labelwise.runtime.arrays import Array

_SHARED_PARTS = ("layout_", "candidates_", "notes_", "constant_", "encoder_", "largest_weight_")
"""What a guaranteed model takes over from one of ours, as far as that has them."""


class GuaranteeWrapper(Wrapper):
    """A fitted model of any library, under a rule that was chosen on rows that did not train it."""

    constant_: Array
    """The best answer that ignores the features, if the model inside has found it."""

    def __init__(self, estimator: Predictor) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Any) -> None:
        """Always an error, as training again would void the promises."""
        raise InputError("Training again would void the guarantee. Fit the model inside, then call guarantee anew.")

    @property
    def _scoring_model(self) -> Model:
        return self.estimator._scoring_model if isinstance(self.estimator, Model) else self

    def _plain_rows(self, X: Any) -> PlainRows | None:
        return self.estimator._plain_rows(X) if isinstance(self.estimator, TableEstimator) else None

    def _inner_chunks(self, X: Any) -> Iterable[Any]:
        """The rows as the model inside gets them. One of our batch models checks them and cuts them up by itself."""
        return [X] if isinstance(self.estimator, TableEstimator) else self._chunks(X)

    def _remember_rows(self, tested: Predictor, X: Any, Y: Any, n_rows: int, groups: Any) -> None:
        """Remember the rows and groups that chose the rule, beside those that made `tested`. None can certify it."""
        if isinstance(tested, TableEstimator):
            self._forget_earlier_fit()
            self.schema_ = tested.schema_
            self.seen_ = tested.seen_.with_rows(tested._table(X), tested.schema_)
            self.__dict__.update({name: part for name, part in vars(tested).items() if name in _SHARED_PARTS})
        else:
            self._training_table(X, Y, n_rows)
        self._remember_groups(groups)
        inner, _ = unwrapped(tested, None)
        if isinstance(inner, TableEstimator) and inner.groups_ is not None:
            self.groups_ = inner.groups_ if self.groups_ is None else np.union1d(inner.groups_, self.groups_)
