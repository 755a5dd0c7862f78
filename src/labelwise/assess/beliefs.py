"""Any model's probabilities, lined up with its labels, and how much it doubts each answer."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from labelwise.assess.answers import own_model
from labelwise.errors import InputError
from labelwise.losses.base import Loss
from labelwise.losses.label_sets import Costs, CountLoss, Jaccard
from labelwise.models.estimator import LabelEstimator
from labelwise.outputs.labels import as_labels, class_name
from labelwise.runtime.arrays import Array, dense


def probabilities_of(model: Any, X: Any, names: Sequence[str]) -> Array:
    """Rows x labels. scikit-learn's own multi-output models give a list, with a matrix for each label."""
    if not hasattr(model, "predict_proba"):
        raise InputError(f"A {type(model).__name__} has no predict_proba, and this needs a score for each label.")
    given, classes = model.predict_proba(X), getattr(model, "classes_", None)
    if isinstance(given, list):
        own = classes if classes is not None else [np.arange(2)] * len(given)
        given = np.column_stack([np.asarray(P) @ (np.asarray(each) == 1) for P, each in zip(given, own, strict=True)])
    elif isinstance(classes, np.ndarray) and classes.ndim == 1 and set(map(class_name, classes)) <= set(names):
        given = dense(given) @ (np.array(list(map(class_name, classes)))[:, None] == np.array(names))
    P = dense(given).astype(float, copy=False)
    if P.shape[1:] != (len(names),) or not ((P >= 0) & (P <= 1 + 1e-6)).all():
        raise InputError(f"predict_proba must give a number from 0 to 1 for each of the {len(names)} labels.")
    return P


def chosen_by(model: Any, X: Any, names: Sequence[str]) -> Array:
    own, rows = own_model(model, X)
    if isinstance(own, LabelEstimator):
        return own._decisions(rows)
    return np.asarray(as_labels(model.predict(X)).aligned(names)[0].positive.toarray())


def doubt(loss: Loss, P: Array, chosen: Array) -> Array:
    """About each row's expected loss: the chance of any error, times the loss of the errors to expect if there is one.

    It only orders the rows, so no guarantee depends on its being right.
    """
    wrong = np.where(chosen, 1 - P, P).clip(0, 1 - 1e-12)
    if isinstance(loss, Costs):
        miss, false_alarm = loss.prices(P.shape[1])
        return np.asarray((wrong * np.where(chosen, false_alarm, miss)).sum(1))
    chance = np.maximum(-np.expm1(np.log1p(-wrong).sum(1)), 1e-300)
    false_alarms, misses = ((wrong * side).sum(1) / chance for side in (chosen, ~chosen))
    counted = loss if isinstance(loss, CountLoss) else Jaccard()
    return np.asarray(
        chance * counted.from_counts(np.maximum(chosen.sum(1) - false_alarms, 0), false_alarms, misses, P.shape[1])
    )
