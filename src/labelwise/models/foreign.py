"""The one adapter for another library's model. Such a model shares no type with ours, so only here is one probed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags

from labelwise.errors import InputError, WrongTypeError
from labelwise.models.contract import Model, Predictor
from labelwise.outputs.labels import Labels, as_labels, class_name, natural_order
from labelwise.outputs.prediction import Prediction
from labelwise.runtime.arrays import Array, dense


def check_model(model: object) -> None:
    if not callable(getattr(model, "predict", None)):
        raise WrongTypeError(f"model is a {type(model).__name__}, which has no predict method. Give a fitted model.")


def no_probabilities_error(model: object) -> InputError:
    return InputError(f"A {type(model).__name__} has no predict_proba, and this needs a score for each label.")


def tags_of(estimator: object) -> Tags | None:
    """What a scikit-learn estimator declares of itself; None for a learner that only looks like one."""
    return get_tags(estimator) if hasattr(estimator, "__sklearn_tags__") else None


def is_regression(estimator: object) -> bool:
    tags = tags_of(estimator)
    return tags is not None and tags.estimator_type == "regressor"


def unwrapped(model: Predictor, X: Any) -> tuple[Predictor, Any]:
    """Our model inside wrappers that leave its answers as they are, and the rows as they would reach it.

    If there is no such model, both come back as they were given. `X` may be None where only the model is wanted.
    """
    inner: object = model
    steps = []
    while not isinstance(inner, Model):
        if isinstance(inner, FrozenEstimator):
            inner = inner.estimator
        elif isinstance(inner, Pipeline):
            if len(inner) > 1:
                steps.append(inner[:-1])
            inner = inner[-1]
        else:
            inner = getattr(inner, "best_estimator_", None)  # That of a search.
        if inner is None:
            return model, X
    for step in steps if X is not None else ():
        X = step.transform(X)
    return inner, X


def label_predictions(model: Predictor, X: Any, names: Sequence[str]) -> Iterator[Prediction]:
    """The predictions of any classifier, in the form that ours have. `names` are its labels."""
    model, X = unwrapped(model, X)
    if isinstance(model, Model):
        yield from model._predictions(X)
        return
    foreign = Foreign(model)
    yield Prediction(
        scores=lambda: foreign.probabilities(X, names),
        decision=lambda: foreign.labels(X).aligned(names)[0].positive.toarray(),
    )


@dataclass(frozen=True)
class Foreign:
    """Another library's fitted classifier."""

    estimator: Any

    @property
    def classes(self) -> Any:
        """Its `classes_`, in whatever form it has them; None if it has none."""
        return getattr(self.estimator, "classes_", None)

    @property
    def has_probabilities(self) -> bool:
        return hasattr(self.estimator, "predict_proba")

    def labels(self, X: Any) -> Labels:
        predicted = as_labels(self.estimator.predict(X))
        if predicted.unknown.nnz:
            raise InputError("The model's predict returned NaN. It must answer 0 or 1 for every label.")
        return predicted

    def probabilities(self, X: Any, names: Sequence[str]) -> Array:
        """Rows x the labels in `names`."""
        if not self.has_probabilities:
            raise no_probabilities_error(self.estimator)
        given = self.estimator.predict_proba(X)
        if isinstance(given, list):
            given = self._of_each_label(given)
        elif self._has_classes_among(names):
            class_names = np.array([class_name(each) for each in self.classes])
            given = dense(given) @ (class_names[:, None] == np.array(names))
        P = dense(given).astype(float, copy=False)
        if P.shape[1:] != (len(names),) or not ((P >= 0) & (P <= 1 + 1e-6)).all():
            raise InputError(f"predict_proba must give a number from 0 to 1 for each of the {len(names)} labels.")
        return P

    def label_names(self, predicted: Labels, truth: Labels) -> tuple[str, ...]:
        """The names of its labels. If it predicts names, they can only be gathered from these rows."""
        if (predicted.classes is None) != (truth.classes is None):
            raise InputError(
                "Only one of Y and the model's predictions has one class per row. Give Y as predict gives it."
            )
        if predicted.form in ("sets", "classes"):
            return self._gathered_names(predicted, truth)
        if predicted.form == "columns":
            return predicted.names
        declared = getattr(self.estimator, "label_names_", None)
        if declared is not None:
            return tuple(declared)
        if truth.n_labels != predicted.n_labels:
            raise InputError(
                f"The model predicts {predicted.n_labels} labels, but Y has {truth.n_labels}. "
                "Give Y as a matrix with the model's columns."
            )
        return truth.names

    def _gathered_names(self, predicted: Labels, truth: Labels) -> tuple[str, ...]:
        if truth.form == "array":
            raise InputError("The model predicts names, but Y is a bare matrix. Give Y as sets of names.")
        names = {*predicted.names, *truth.names}
        if predicted.form == "classes" and self.classes is not None:
            names.update(map(class_name, self.classes))
        return tuple(sorted(names, key=natural_order))

    def _of_each_label(self, matrices: list[Any]) -> Array:
        """scikit-learn's multi-output models give a matrix for each label, with a column for each value it has had."""
        values = self.classes if self.classes is not None else [np.arange(2)] * len(matrices)
        columns = [np.asarray(P) @ (np.asarray(had) == 1) for P, had in zip(matrices, values, strict=True)]
        return np.column_stack(columns)

    def _has_classes_among(self, names: Sequence[str]) -> bool:
        if not isinstance(self.classes, np.ndarray) or self.classes.ndim != 1:
            return False
        return set(map(class_name, self.classes)) <= set(names)
