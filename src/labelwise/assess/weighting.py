"""Rows that count unequally. The weighted loss is E[weight x loss] / E[weight], a ratio of two means.

No bound on it is possible if a row that was not seen may have any weight. So a bound is on the loss with the weights
cut off at a cap, which must be fixed without the rows that certify.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from labelwise.assess.guarantees.model import without_guarantees
from labelwise.assess.provenance import Obstacle
from labelwise.errors import InputError, counted, quoted
from labelwise.models.contract import Model, Predictor
from labelwise.models.foreign import unwrapped
from labelwise.runtime.arrays import Array
from labelwise.runtime.checks import check_positive
from labelwise.runtime.figures import setting
from labelwise.tables.inputs import checked_weights

ROWS_ALIKE = "without the rows' weights"
NO_CAP = Obstacle(
    "no limit is known on the weight that a future row may have",
    "For a bound, give max_weight=, or --max-weight: a level chosen without these rows.",
)
_UNEVEN = 0.5
"""If the rows are worth less than this share of their number, a note says so."""


@dataclass(frozen=True)
class Weighting:
    """How much each of some rows counts."""

    weights: Array
    cap: float | None
    """The level at which a bound cuts the weights off; None if there is none."""
    column: str | None = None
    """Where the weights came from, if that was a file."""

    @classmethod
    def joined(cls, parts: Sequence["Weighting | None"]) -> "Weighting | None":
        given = [part for part in parts if part is not None]
        return replace(given[0], weights=np.concatenate([part.weights for part in given])) if given else None

    @property
    def shares(self) -> Array:
        """The weights as shares of the cap, from 0 to 1. With no cap, as shares of the largest."""
        cap = self.cap or self.weights.max() or 1.0
        return np.asarray(np.minimum(self.weights, cap) / cap)

    def rows(self, which: Array | slice) -> "Weighting":
        return replace(self, weights=self.weights[which])

    def clause(self) -> str:
        """The words that qualify a figure."""
        weighted = "with the rows' weights" if self.column is None else f"with the weights in {quoted(self.column)}"
        return weighted if self.cap is None else f"{weighted} counted up to {setting(self.cap)}"

    def notes(self) -> list[str]:
        """The sentences on what the cap did, and on what makes a bound wide."""
        if self.cap is None:
            return []
        notes = []
        if over := int((self.weights > self.cap).sum()):
            notes.append(f"The cap lowered the weight of {counted(over, 'row')}; the largest is {self._largest}.")
        elif self.weights.max() < self.cap / 10:
            notes.append(f"The largest of these weights is {self._largest}. A cap so far above it widens a bound.")
        shares = self.shares / self.shares.max()
        worth = shares.sum() ** 2 / (shares @ shares)  # Kish's effective sample size.
        if worth < _UNEVEN * len(shares):
            equal_rows = counted(round(worth), "row")
            notes.append(f"The weights are uneven: these rows tell about as much as {equal_rows} of equal weight.")
        return notes

    @property
    def _largest(self) -> str:
        return setting(self.weights.max())


def given_weighting(
    models: Iterable[Predictor], sample_weight: Any, max_weight: float | None, n_rows: int
) -> Weighting | None:
    """The weighting that the arguments of `certify` or `compare` ask for, if any."""
    cap = weight_cap(models, max_weight, has_weights=sample_weight is not None)
    return None if sample_weight is None else Weighting(checked_weights(sample_weight, n_rows), cap)


def weight_cap(
    models: Iterable[Predictor], given: float | None, *, has_weights: bool, column: str | None = None
) -> float | None:
    """The cap given, or else the largest weight that trained a model. One from another column says nothing of these."""
    if given is None:
        alike = [
            model for model in _weighted_among(models) if column is None or _weight_column(model) in (None, column)
        ]
        return max((model.largest_weight_ for model in alike if model.largest_weight_), default=None)
    if not has_weights:
        raise InputError(
            "max_weight (--max-weight) caps weights, and these rows have none. Give some, or leave it out."
        )
    check_positive("max_weight (--max-weight)", given, hint="Choose it without looking at these rows.")
    return float(given)


def alike_scope(models: Iterable[Predictor], weighting: Weighting | None) -> tuple[str, ...]:
    """The clause for rows with no weights, if a model was trained with some. Its user may take a figure as weighted."""
    return (ROWS_ALIKE,) if weighting is None and _weighted_among(models) else ()


def _weighted_among(models: Iterable[Predictor]) -> list[Model]:
    """Those of our models inside these that were trained with weights."""
    scorers = [unwrapped(without_guarantees(unwrapped(model, None)[0]), None)[0] for model in models]
    ours = [model for model in scorers if isinstance(model, Model)]
    return [model for model in ours if model.largest_weight_ or _weight_column(model)]


def _weight_column(model: Model) -> str | None:
    return None if model.layout_ is None else model.layout_.weight
