"""Where scikit-learn's model selection expects more of an estimator than its rules say."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from labelwise.errors import warn
from labelwise.models.contract import Model
from labelwise.outputs.labels import NamedColumns, natural_order
from labelwise.outputs.matrices import in_form_of, without
from labelwise.runtime.arrays import Array
from labelwise.tables.inputs import check_lengths, checked_weights, warn_of_other_index

_SCALE_SETTINGS = ("loss", "standardize")


class ScoredByLoss(BaseEstimator):  # type: ignore[misc]
    """An estimator whose `score` is minus its own loss. A search over that loss would compare different scales."""

    _scale_was_set = False

    def set_params(self, **params: Any) -> Self:
        before = self.get_params(deep=False)
        super().set_params(**params)
        if any(name in params and repr(params[name]) != repr(before[name]) for name in _SCALE_SETTINGS):
            self._scale_was_set = True
        return self

    def _warn_if_scales_differ(self) -> None:
        parts = [self, *self.get_params().values()]
        if any(isinstance(part, ScoredByLoss) and part._scale_was_set for part in parts):
            warn(
                "score is minus the model's own loss, and set_params has changed that loss. Scores under different "
                "losses cannot be compared: give a search over loss one measure, such as scoring='f1_samples'."
            )


class ScoredModel(Model, ScoredByLoss):
    """A model that is also such an estimator."""

    def _score_labels(self, X: Any, y: Any, sample_weight: Any) -> float:
        """Minus the model's loss, with unknown labels left out; or accuracy, where each row has one class."""
        warn_of_other_index(X, y)
        reads_ranking = self.loss_.traits.ranks and self.single_classes_ is None
        answer = self._scores(X) if reads_ranking else self._decisions(X)
        given = self._truth(y)
        check_lengths(answer.shape[0], len(given))
        labels, outside = given.aligned(self.label_names_)
        truth = in_form_of(answer, labels.positive)
        weights = checked_weights(sample_weight, len(given))
        if self.single_classes_ is not None:
            return float(np.average((answer * truth).sum(1) > 0, weights=weights))
        self._warn_if_scales_differ()
        unknown = in_form_of(answer, labels.unknown)
        return -self.loss_.weighted_risk(truth, without(answer, unknown), outside, weights)


class BinaryClasses(list[Array]):
    """The `classes_` of a multilabel model. `cross_val_predict` asks for their shape."""

    @classmethod
    def of(cls, n_labels: int) -> Self:
        return cls(np.array([0, 1]) for _ in range(n_labels))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), 2


class AnswersByName(NamedColumns):
    """The answers of a model that took its labels from sets of names.

    A fold that lacks a label gives a model that lacks its column, and `cross_val_predict` stacks the folds' answers.
    So stacking goes by name, and gives the columns of a model that has seen every label.
    """

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if function is np.concatenate and len(arguments) == 1 and options in ({}, {"axis": 0}):
            (parts,) = arguments
            names = [part.names if isinstance(part, AnswersByName) else None for part in parts]
            if None not in names and len(set(names)) > 1:
                return _stacked_by_name(parts)
        return super().__array_function__(function, types, arguments, options)


def _stacked_by_name(parts: Sequence[AnswersByName]) -> Array:
    names = sorted({name for part in parts for name in part.names or ()}, key=natural_order)
    places = {name: at for at, name in enumerate(names)}
    widened = [np.zeros((len(part), len(names)), part.dtype) for part in parts]
    for part, wide in zip(parts, widened, strict=True):
        wide[:, [places[name] for name in part.names or ()]] = part
    return np.concatenate(widened)
