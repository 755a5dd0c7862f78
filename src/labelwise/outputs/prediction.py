"""All that a model says of some rows, from one run of its scorers."""

from collections.abc import Callable, Iterable, Mapping
from copy import copy
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from scipy import sparse

from labelwise.outputs.matrices import Ranked, row_shares, top_entries
from labelwise.runtime.arrays import Array, Matrix, one_below_another

Value = TypeVar("Value")


class Once(Generic[Value]):
    """A function that runs on its first call only. `functools.cache` takes ten times as long to set up."""

    def __init__(self, compute: Callable[[], Value]) -> None:
        self._compute = compute
        self._results: list[Value] = []

    def __call__(self) -> Value:
        if not self._results:
            self._results.append(self._compute())
        return self._results[0]


class Review(NamedTuple):
    """What a model that sends rows to a person says of each row. Each part is a function that computes it."""

    needed: Callable[[], Array]
    confidence: Callable[[], Array]
    candidates: Callable[[], Matrix]


class Interval(NamedTuple):
    """The limits of the values to expect. They belong to the interval."""

    lower: Array
    upper: Array

    def holds(self, values: Array) -> Array:
        return np.asarray((self.lower <= values) & (values <= self.upper))


class Prediction:
    """A model's scores, decision and marks for review, for some rows. Each is given as a function that computes it.

    That is called when the part is first read, and only once. So probabilities alone cost no decision.

    If the model scores only a shortlist of labels for each row, every part that is rows x outputs is CSR.
    """

    def __init__(
        self,
        *,
        scores: Callable[[], Matrix],
        decision: Callable[[], Matrix],
        review: Review | None = None,
        top: Callable[[int], Ranked] | None = None,
        quantiles: Callable[[Array], Array] | None = None,
    ) -> None:
        # In Python 3.11 cached_property has one lock for all instances, which voters on threads would wait for.
        self._scores = Once(scores)
        self._decision = Once(decision)
        self._review = None if review is None else Review(*map(Once, review))
        self._top = top
        self._quantiles = quantiles
        self._interval: Callable[[], Interval] | None = None

    @classmethod
    def of_values(cls, values: Array, quantiles: Callable[[Array], Array] | None = None) -> "Prediction":
        """The prediction of real targets, for which these values are both the scores and the decision."""
        return cls(scores=lambda: values, decision=lambda: values, quantiles=quantiles)

    def with_interval(self, interval: Callable[[], Interval]) -> "Prediction":
        """The same prediction, with the interval that this function computes."""
        extended = copy(self)
        extended._interval = Once(interval)
        return extended

    @property
    def scores(self) -> Matrix:
        """Rows x outputs: each label's probability, or each target's value in the user's units."""
        return self._scores()

    @property
    def decision(self) -> Matrix:
        """Rows x outputs: whether each label is chosen, or each target's value in the user's units."""
        return self._decision()

    def top(self, k: int) -> Ranked:
        """Each row's `k` likeliest labels. This is the ranking that users are shown, and that a loss of rankings reads.

        It follows the scores, unless the model has a search for it.
        """
        return top_entries(self.scores, k) if self._top is None else self._top(k)

    def quantiles(self, levels: Array) -> Array | None:
        """Levels x rows x targets, in the user's units; None if the model does not estimate them.

        A higher level never has a lower value. They are estimates, with no promise.
        """
        return None if self._quantiles is None else self._quantiles(levels)

    @property
    def interval(self) -> Interval | None:
        """Each limit is rows x targets, in the user's units; None if the model has no calibrated intervals."""
        return None if self._interval is None else self._interval()

    @property
    def needs_review(self) -> Array | None:
        """Whether a person should look at each row; None if the model marks no rows."""
        return None if self._review is None else self._review.needed()

    @property
    def confidence(self) -> Array | None:
        """Per row, about 1 minus the loss to expect. The lowest go to review; None if the model marks no rows."""
        return None if self._review is None else self._review.confidence()

    @property
    def candidates(self) -> Matrix | None:
        """Rows x outputs: whether a reviewer should consider each label; None if the model marks no rows."""
        return None if self._review is None else self._review.candidates()


class Gathered(NamedTuple):
    """The parts of `Prediction`, for all the rows."""

    decision: Matrix
    scores: Matrix | None
    """None unless they were asked for."""
    needs_review: Array | None
    rankings: Mapping[int, Array]
    """For each k that was asked for, the positions of each row's k likeliest labels."""


def gathered(chunks: Iterable[Prediction], *, with_scores: bool = False, ranks: Iterable[int] = ()) -> Gathered:
    """Join the predictions for successive chunks of rows. Only one chunk's working arrays are held at a time."""
    decisions = []
    scores = []
    marks = []
    rankings: dict[int, list[Array]] = {k: [] for k in ranks}
    for prediction in chunks:
        decisions.append(prediction.decision)
        if with_scores:
            scores.append(prediction.scores)
        if prediction.needs_review is not None:
            marks.append(prediction.needs_review)
        for k, parts in rankings.items():
            parts.append(prediction.top(k).indices)
    return Gathered(
        decision=one_below_another(decisions),
        scores=one_below_another(scores) if scores else None,
        needs_review=np.concatenate(marks) if marks else None,
        rankings={k: np.concatenate(parts) for k, parts in rankings.items()},
    )


def as_shares(probabilities: Matrix) -> Matrix:
    """Each row's probabilities, scaled to add up to 1, as they must if a row has exactly one class."""
    probabilities = probabilities.astype(float, copy=False)
    if sparse.issparse(probabilities):
        return row_shares(probabilities)
    return np.asarray(probabilities / np.maximum(probabilities.sum(1, keepdims=True), 1e-308))


def likeliest(probabilities: Matrix) -> Matrix:
    """Rows x labels, true for the first of each row's largest values."""
    if sparse.issparse(probabilities):
        n_rows = probabilities.shape[0]
        labels = np.maximum(top_entries(probabilities, 1).indices[:, 0], 0)
        return sparse.csr_array((np.ones(n_rows, bool), labels, np.arange(n_rows + 1)), probabilities.shape)
    return np.asarray(probabilities.argmax(1)[:, None] == np.arange(probabilities.shape[1]))
