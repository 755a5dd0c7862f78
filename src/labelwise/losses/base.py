"""What every loss can do."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from labelwise.errors import InputError, ModelFileError
from labelwise.losses.traits import Reads, Traits
from labelwise.outputs.matrices import repeated
from labelwise.runtime.arrays import Array, Matrix, canonical, dense, row_chunks
from labelwise.runtime.stored import stored

_MOST_CELLS_FOR_A_FUNCTION = 5_000_000_000
"""Sparse rows are written out in full for a user's function, and more than this would take minutes for each call."""


class Loss(ABC):
    """A risk that can be added up over parts of the rows: `risk_of(tally(a) + tally(b))` is that of a and b.

    `outside` gives, per row, the number of true labels that the model has no column for. Each counts as missed.
    For labels, `truth` and `chosen` are both arrays or both CSR.
    """

    @property
    @abstractmethod
    def name(self) -> str: ...

    @property
    def traits(self) -> Traits:
        """What the rest of the library may assume of this loss."""
        return Traits()

    def prices(self, n_labels: int) -> tuple[Array, Array]:
        """Each label's cost of a miss and of a false alarm. Unless the loss is additive, only their ratios count."""
        equal = np.full(n_labels, 1 / max(n_labels, 1))
        return equal, equal

    def thresholds(self, n_labels: int) -> Array:
        """For an additive loss, the probability above which each label is worth choosing."""
        miss, false_alarm = self.prices(n_labels)
        return np.asarray((false_alarm + 1e-12) / (miss + false_alarm + 1e-12))

    @abstractmethod
    def tally(self, truth: Array, chosen: Array, outside: Array | None = None) -> Array:
        """The sums that the risk is made of, over these rows."""

    def constant_tally(self, truth: Matrix, answer: Array, outside: Array) -> Array:
        """The tally if every row gets this one label set, which has a boolean for each label."""
        tallies = [
            self.tally(truth[rows], repeated(answer, len(outside[rows]), truth), outside[rows])
            for rows in row_chunks(len(outside), int(answer.sum()))
        ]
        return np.asarray(np.sum(tallies, axis=0))

    @abstractmethod
    def risk_of(self, tally: Array) -> float: ...

    def risk(self, truth: Array, chosen: Array, outside: Array | None = None) -> float:
        return self.risk_of(self.tally(truth, chosen, outside))

    @abstractmethod
    def weighted_tally(self, truth: Array, chosen: Array, outside: Array, weights: Array) -> Array:
        """The tally if each row stood as many times as its weight says."""

    def weighted_risk(self, truth: Array, chosen: Array, outside: Array, weights: Array) -> float:
        return self.risk_of(self.weighted_tally(truth, chosen, outside, weights))


class RatioLoss(Loss):
    """A loss whose risk is the ratio of two sums over rows."""

    @abstractmethod
    def terms(self, truth: Array, chosen: Array, outside: Array | None = None) -> tuple[Array, Array]:
        """Each row's part of the numerator and of the denominator. The first is at most the row's number of labels."""

    def tally(self, truth: Array, chosen: Array, outside: Array | None = None) -> Array:
        return np.array([term.sum() for term in self.terms(truth, chosen, outside)], dtype=float)

    def risk_of(self, tally: Array) -> float:
        numerator, denominator = tally
        return float(numerator / max(denominator, 1e-300))

    def weighted_tally(self, truth: Array, chosen: Array, outside: Array, weights: Array) -> Array:
        return np.asarray(np.array(self.terms(truth, chosen, outside)) @ weights)


class RowLoss(Loss):
    """A loss whose risk is the mean of one value per row, or a root of that mean."""

    @property
    def zero_one(self) -> bool:
        """Whether the value is 0 or 1 by definition, whatever the rows."""
        return self.traits.zero_one

    @abstractmethod
    def per_row(self, truth: Array, chosen: Array) -> Array:
        """The values for two checked arrays of one shape, boolean for label sets."""

    def with_outside(self, truth: Array, chosen: Array, outside: Array) -> Array:
        """A loss that cannot price a label it has no column for takes its worst value on that row."""
        return np.where(outside > 0, 1.0, self.per_row(truth, chosen))

    def __call__(self, Y_true: Any, Y_pred: Any) -> Array:
        stay_sparse = sparse.issparse(Y_true) and sparse.issparse(Y_pred) and self.traits.reads is not Reads.VALUES
        truth, chosen = map(canonical if stay_sparse else dense, (Y_true, Y_pred))
        if truth.ndim != 2 or truth.shape != chosen.shape:
            raise InputError(f"Y_true has shape {truth.shape} and Y_pred {chosen.shape}. Give two n x K arrays.")
        return self.per_row(self._checked(truth), self._checked_answer(chosen))

    def _checked_answer(self, values: Matrix) -> Matrix:
        return self._checked(values)

    def _checked(self, values: Matrix) -> Matrix:
        if not np.isin(values.data if sparse.issparse(values) else values, (0, 1, -1)).all():
            raise InputError(f"The loss {self.name} compares arrays of 0/1 or -1/+1, and was given other values.")
        return values > 0

    def tally(self, truth: Array, chosen: Array, outside: Array | None = None) -> Array:
        values = self.per_row(truth, chosen) if outside is None else self.with_outside(truth, chosen, outside)
        return tally_of(values)

    def risk_of(self, tally: Array) -> float:
        total, n_rows = tally
        return float((total / max(n_rows, 1e-300)) ** (1 / self.traits.root))

    def weighted_tally(self, truth: Array, chosen: Array, outside: Array, weights: Array) -> Array:
        return tally_of(self.with_outside(truth, chosen, outside), weights)


def tally_of(values: Array, weights: Array | None = None) -> Array:
    """The tally of a `RowLoss` that has these values on some rows."""
    if weights is None:
        return np.array([values.sum(dtype=float), len(values)])
    counts = weights > 0  # A row that does not count may have an infinite loss.
    return np.array([values[counts] @ weights[counts], weights.sum()], dtype=float)


@stored("loss.function")
@dataclass(frozen=True)
class FunctionLoss(RowLoss):
    """A user's own function, checked on every call. A model file records only its name."""

    function_name: str
    function: Callable[[Array, Array], Any] | None = field(default=None, metadata={"stored": False})

    traits = Traits(reads=Reads.EITHER, opaque=True)

    @property
    def name(self) -> str:
        return self.function_name

    def require_function(self) -> Callable[[Array, Array], Any]:
        if self.function is None:
            raise ModelFileError(
                f"This model uses your own loss, {self.name}, and a model file holds no code. "
                f"Give it again: load(path, loss={self.name}), or --loss FILE.py:{self.name}."
            )
        return self.function

    def per_row(self, truth: Matrix, chosen: Matrix) -> Array:
        if not sparse.issparse(truth):
            return self._called(truth, chosen)
        n_rows, n_labels = truth.shape
        if n_rows * n_labels > _MOST_CELLS_FOR_A_FUNCTION:
            raise InputError(
                f"The loss {self.name} is a function, so it is given every label of every row. {n_rows:,} rows x "
                f"{n_labels:,} labels is over the limit of {_MOST_CELLS_FOR_A_FUNCTION:,} cells. Use a named loss such "
                f"as f1, or at most {_MOST_CELLS_FOR_A_FUNCTION // n_labels:,} rows."
            )
        chunks = row_chunks(n_rows, n_labels)
        return np.concatenate([self._called(dense(truth[rows]), dense(chosen[rows])) for rows in chunks])

    def _called(self, truth: Array, chosen: Array) -> Array:
        if truth.dtype != bool:
            truth = np.where(np.isnan(truth), chosen, truth)  # An unknown target is left out.
        # Copies of a wide type: the function may subtract, count past 127, or write to its arguments.
        kind = np.int32 if truth.dtype == bool else np.float64
        values = np.asarray(self.require_function()(truth.astype(kind), chosen.astype(kind)), dtype=float)
        if values.shape != (len(truth),):
            raise InputError(
                f"The loss {self.name} returned shape {values.shape} for {len(truth)} rows. "
                "It must return one value per row: reduce over axis=1 only."
            )
        out_of_range = ~((values >= -1e-9) & (values <= 1 + 1e-9))
        if out_of_range.any():
            raise InputError(
                f"The loss {self.name} returned {values[out_of_range][0]}, outside [0, 1]. "
                "Divide it by its largest possible value, and give it a value for empty label sets."
            )
        return values.clip(0, 1)
