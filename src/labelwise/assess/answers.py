"""Any model's predictions, lined up with the truth."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from labelwise.errors import InputError, WrongTypeError
from labelwise.models.estimator import LabelEstimator, TableEstimator
from labelwise.outputs.labels import Labels, as_labels, class_name, natural_order
from labelwise.runtime.arrays import Array
from labelwise.tables.inputs import check_lengths, warn_of_other_index


@dataclass(frozen=True)
class LabelAnswers:
    """Three boolean matrices, rows x the model's labels."""

    truth: Array
    chosen: Array
    unknown: Array
    outside: Array
    """Per row, the number of true labels that the model has no column for."""
    names: tuple[str, ...]
    single_class: bool
    names_from_rows: bool = False
    """Whether the list of labels had to be gathered from these rows, as the model has none."""
    listed: bool = False
    """Whether the truth came as lists of names, so that a later row could have any label."""

    def __len__(self) -> int:
        return len(self.truth)

    def worst_truth(self) -> Array:
        """Every unknown label taken as the opposite of the answer."""
        return np.where(self.unknown, ~self.chosen, self.truth)

    def best_truth(self) -> Array:
        """Every unknown label taken as the answer."""
        return np.where(self.unknown, self.chosen, self.truth)

    def part(self, rows: Array, n_labels: int) -> "LabelAnswers":
        truth, chosen, unknown = (own[rows, :n_labels] for own in (self.truth, self.chosen, self.unknown))
        return replace(
            self, truth=truth, chosen=chosen, unknown=unknown, outside=self.outside[rows], names=self.names[:n_labels]
        )


def check_model(model: object) -> None:
    if not callable(getattr(model, "predict", None)):
        raise WrongTypeError(f"model is a {type(model).__name__}, which has no predict method. Give a fitted model.")


def own_model(model: Any, X: Any) -> tuple[TableEstimator | None, Any]:
    """Our estimator inside wrappers that leave its answers as they are, if any, and `X` as it would reach it."""
    while not isinstance(model, TableEstimator):
        if isinstance(model, FrozenEstimator):
            model = model.estimator
        elif isinstance(model, Pipeline):
            X, model = model[:-1].transform(X) if len(model) > 1 and X is not None else X, model[-1]
        elif (model := getattr(model, "best_estimator_", None)) is None:
            return None, X
    return model, X


def label_answers(model: Any, X: Any, Y: Any) -> LabelAnswers:
    warn_of_other_index(X, Y)
    labels = as_labels(Y)
    if isinstance(model, LabelEstimator):
        chosen, names, gathered = model._decisions(X), tuple(model.label_names_), False
        if (model.single_classes_ is None) != (labels.classes is None):
            form = "rows x labels" if model.single_classes_ is None else "one class per row"
            raise InputError(f"The model was trained on {form}. Give Y in that form too.")
    else:
        predicted = as_labels(model.predict(X))
        if predicted.unknown.nnz:
            raise InputError("The model's predict returned NaN. It must answer 0 or 1 for every label.")
        names, gathered = _foreign_names(model, predicted, labels)
        chosen = predicted.aligned(names)[0].positive.toarray()
    check_lengths(len(chosen), len(labels))
    single_class = labels.classes is not None
    labels, outside = labels.aligned(names)
    truth, unknown = labels.positive.toarray(), labels.unknown.toarray()
    return LabelAnswers(truth, chosen, unknown, outside, names, single_class, gathered, listed=labels.form == "sets")


def _foreign_names(model: Any, predicted: Labels, labels: Labels) -> tuple[tuple[str, ...], bool]:
    if (predicted.classes is None) != (labels.classes is None):
        raise InputError("Only one of Y and the model's predictions has one class per row. Give Y as predict gives it.")
    if predicted.form in ("sets", "classes"):
        if labels.form == "array":
            raise InputError("The model predicts names, but Y is a bare matrix. Give Y as sets of names.")
        known = map(class_name, getattr(model, "classes_", ())) if predicted.form == "classes" else ()
        return tuple(sorted({*predicted.names, *labels.names, *known}, key=natural_order)), True
    if predicted.form == "columns":
        return predicted.names, False
    if (names := getattr(model, "label_names_", None)) is not None:
        return tuple(names), False
    if labels.n_labels != predicted.n_labels:
        raise InputError(
            f"The model predicts {predicted.n_labels} labels, but Y has {labels.n_labels}. "
            "Give Y as a matrix with the model's columns."
        )
    return labels.names, False
