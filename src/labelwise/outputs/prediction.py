"""All that a model says of some rows, from one run of its scorers."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from labelwise.runtime.arrays import Array


class Review(NamedTuple):
    """What a model that sends rows to a person says of each row. Each part is a function that computes it."""

    needed: Callable[[], Array]
    confidence: Callable[[], Array]
    candidates: Callable[[], Array]


class Prediction:
    """A model's scores, decision and marks for review, for some rows. Each is given as a function that computes it.

    That is called when the part is first read, and only once. So probabilities alone cost no decision.
    """

    def __init__(
        self,
        *,
        scores: Callable[[], Array],
        decision: Callable[[], Array],
        review: Review | None = None,
    ) -> None:
        # In Python 3.11 cached_property has one lock for all instances, which voters on threads would wait for.
        self._scores = cache(scores)
        self._decision = cache(decision)
        self._review = None if review is None else Review(*map(cache, review))

    @classmethod
    def of_values(cls, values: Array) -> "Prediction":
        """The prediction of real targets, for which these values are both the scores and the decision."""
        return cls(scores=lambda: values, decision=lambda: values)

    @property
    def scores(self) -> Array:
        """Rows x outputs: each label's probability, or each target's value in the user's units."""
        return self._scores()

    @property
    def decision(self) -> Array:
        """Rows x outputs: whether each label is chosen, or each target's value in the user's units."""
        return self._decision()

    @property
    def needs_review(self) -> Array | None:
        """Whether a person should look at each row; None if the model marks no rows."""
        return None if self._review is None else self._review.needed()

    @property
    def confidence(self) -> Array | None:
        """Per row, about 1 minus the loss to expect. The lowest go to review; None if the model marks no rows."""
        return None if self._review is None else self._review.confidence()

    @property
    def candidates(self) -> Array | None:
        """Rows x outputs: whether a reviewer should consider each label; None if the model marks no rows."""
        return None if self._review is None else self._review.candidates()


class Gathered(NamedTuple):
    """The parts of `Prediction`, for all the rows."""

    decision: Array
    scores: Array | None
    """None unless they were asked for."""
    needs_review: Array | None


def gathered(chunks: Iterable[Prediction], *, with_scores: bool = False) -> Gathered:
    """Join the predictions for successive chunks of rows. Only one chunk's working arrays are held at a time."""
    decisions = []
    scores = []
    marks = []
    for prediction in chunks:
        decisions.append(prediction.decision)
        if with_scores:
            scores.append(prediction.scores)
        if prediction.needs_review is not None:
            marks.append(prediction.needs_review)
    return Gathered(
        decision=np.concatenate(decisions),
        scores=np.concatenate(scores) if scores else None,
        needs_review=np.concatenate(marks) if marks else None,
    )


def as_shares(probabilities: Array) -> Array:
    """Each row's probabilities, scaled to add up to 1, as they must if a row has exactly one class."""
    probabilities = probabilities.astype(float, copy=False)
    return np.asarray(probabilities / np.maximum(probabilities.sum(1, keepdims=True), 1e-308))


def likeliest(probabilities: Array) -> Array:
    """Rows x labels, true for the first of each row's largest values."""
    return np.asarray(probabilities.argmax(1)[:, None] == np.arange(probabilities.shape[1]))
