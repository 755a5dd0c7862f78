"""Running any online learner over rows, one call at a time."""

from collections.abc import Iterable
from itertools import zip_longest
from typing import Any, Protocol

import numpy as np

from labelwise.errors import InputError, check_type
from labelwise.runtime.arrays import Array

_ENDED = object()


class OnlineLearner(Protocol):
    """A learner that answers for one row, and is then shown the truth."""

    def predict_one(self, x: Any, /) -> Any: ...

    def learn_one(self, x: Any, y: Any, /) -> Any: ...


def answer_and_learn_each(model: OnlineLearner, X: Any, Y: Any) -> list[Array]:
    """For each row, the answer that the model gave just before learning it, as a matrix of one row."""
    check_type("X", X, Iterable, "the rows, as an array or a list")
    check_type("Y", Y, Iterable, "the labels of each row, as an array or a list")
    answers: list[Array] = []
    for x, y in zip_longest(X, Y, fillvalue=_ENDED):
        if x is _ENDED or y is _ENDED:
            raise InputError(f"Only one of X and Y ends after {len(answers):,} rows. Give a row of Y for each of X.")
        answers.append(np.atleast_1d(model.predict_one(x))[None])
        model.learn_one(x, y)
    return answers


def stacked(answers: list[Array], n_labels: int = 0) -> Array:
    """Matrices of answers, one below another, with at least `n_labels` columns. A label that came later is 0 above."""
    width = max([n_labels, *(part.shape[1] for part in answers)])
    padded = [_padded(part, width) for part in answers]
    if len(padded) == 1:
        return padded[0]
    return np.concatenate([np.zeros((0, width), np.int64), *padded])


def _padded(matrix: Array, width: int) -> Array:
    missing = width - matrix.shape[1]
    return np.pad(matrix, ((0, 0), (0, missing))) if missing else matrix
