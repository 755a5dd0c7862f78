"""What the batch model that a stream starts from says of a row: an offset to the log odds of each of its labels."""

from typing import Any

import numpy as np
from scipy import sparse, special
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from labelwise.errors import InputError, check_type
from labelwise.models.estimator import LabelEstimator
from labelwise.runtime.arrays import Array

_NO_OFFSETS = np.zeros(0, np.float32)
_STEPS_PER_UNIT = 64
"""Offsets are rounded, so that a batch and its single rows give the same."""


def check_start(start: object) -> None:
    """Refuse all but None and a fitted batch classifier."""
    if start is None:
        return
    check_type("start", start, LabelEstimator, "a fitted MultilabelLogistic or MultilabelClassifier")
    try:
        check_is_fitted(start)
    except NotFittedError:
        raise InputError("start must be a fitted MultilabelLogistic or MultilabelClassifier. Call its fit.") from None
    assert isinstance(start, LabelEstimator)
    check_scores_every_label(start, "start")


def check_scores_every_label(start: LabelEstimator, argument: str) -> None:
    if start._shortlists:
        raise InputError(
            f"{argument} is a model that scores only a shortlist of its {len(start.label_names_):,} labels, but a "
            "stream corrects every label's score for every row. Add the new rows to the training rows, and fit again."
        )


def offsets_of_rows(start: LabelEstimator | None, X: Any, n_rows: int) -> Array:
    """Rows x the start's labels, of float32 log odds. With no start it has no columns."""
    if start is None:
        return np.zeros((n_rows, 0), np.float32)
    probabilities = start.predict_proba(X)
    if len(probabilities) != n_rows:  # The kernels check no bounds.
        raise InputError("The starting model reads X as another number of rows. Give a matrix, a frame or a list.")
    log_odds = special.logit(probabilities.clip(1e-4, 1 - 1e-4))
    return np.ascontiguousarray(np.round(log_odds * _STEPS_PER_UNIT) / _STEPS_PER_UNIT, np.float32)


def offsets_of_row(start: LabelEstimator | None, x: Any) -> Array:
    """The start's log odds for one row, as float32. With no start it is empty."""
    if start is None:
        return _NO_OFFSETS
    return np.asarray(offsets_of_rows(start, x.reshape(1, -1) if sparse.issparse(x) else [x], 1)[0])
