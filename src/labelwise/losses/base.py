"""What every loss can do."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from labelwise.errors import InputError, ModelFileError
from labelwise.runtime.arrays import Array, dense
from labelwise.runtime.stored import stored


class Loss(ABC):
    """A risk that can be added up over parts of the rows: `risk_of(tally(a) + tally(b))` is that of a and b.

    `outside` gives, per row, the number of true labels that the model has no column for. Each counts as missed.
    """

    @property
    @abstractmethod
    def name(self) -> str: ...

    @abstractmethod
    def tally(self, truth: Array, chosen: Array, outside: Array | None = None) -> Array: ...

    @abstractmethod
    def risk_of(self, tally: Array) -> float: ...

    def risk(self, truth: Array, chosen: Array, outside: Array | None = None) -> float:
        return self.risk_of(self.tally(truth, chosen, outside))

    @abstractmethod
    def weighted_risk(self, truth: Array, chosen: Array, outside: Array, weights: Array) -> float:
        """The risk if each row stood as many times as its weight says."""


class RowLoss(Loss):
    """A loss whose risk is the mean of one value per row."""

    zero_one: ClassVar[bool] = False
    """Whether the value is 0 or 1 by definition, whatever the rows."""

    @abstractmethod
    def per_row(self, truth: Array, chosen: Array) -> Array:
        """The values for two checked arrays of one shape, boolean for label sets."""

    def with_outside(self, truth: Array, chosen: Array, outside: Array) -> Array:
        """A loss that cannot price a label it has no column for takes its worst value on that row."""
        return np.where(outside > 0, 1.0, self.per_row(truth, chosen))

    def __call__(self, Y_true: Any, Y_pred: Any) -> Array:
        truth, chosen = dense(Y_true), dense(Y_pred)
        if truth.ndim != 2 or truth.shape != chosen.shape:
            raise InputError(f"Y_true has shape {truth.shape} and Y_pred {chosen.shape}. Give two n x K arrays.")
        return self.per_row(self._checked(truth), self._checked(chosen))

    def _checked(self, values: Array) -> Array:
        if not np.isin(values, (0, 1, -1)).all():
            raise InputError(f"The loss {self.name} compares arrays of 0/1 or -1/+1, and was given other values.")
        return values > 0

    def tally(self, truth: Array, chosen: Array, outside: Array | None = None) -> Array:
        values = self.per_row(truth, chosen) if outside is None else self.with_outside(truth, chosen, outside)
        return np.array([values.sum(dtype=float), len(truth)])

    def risk_of(self, tally: Array) -> float:
        return float(tally[0] / max(tally[1], 1))

    def weighted_risk(self, truth: Array, chosen: Array, outside: Array, weights: Array) -> float:
        return float(np.average(self.with_outside(truth, chosen, outside), weights=weights))


@stored("loss.function")
@dataclass(frozen=True)
class FunctionLoss(RowLoss):
    """A user's own function, checked on every call. A model file records only its name."""

    function_name: str
    function: Callable[[Array, Array], Any] | None = field(default=None, metadata={"stored": False})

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

    def per_row(self, truth: Array, chosen: Array) -> Array:
        # Copies of a wide type: the function may subtract, count past 127, or write to its arguments.
        if truth.dtype != bool:
            truth = np.where(np.isnan(truth), chosen, truth)  # An unknown target is left out.
        kind = np.int32 if truth.dtype == bool else np.float64
        values = np.asarray(self.require_function()(truth.astype(kind), chosen.astype(kind)), dtype=float)
        if values.shape != (len(truth),):
            raise InputError(
                f"The loss {self.name} returned shape {values.shape} for {len(truth)} rows. "
                "It must return one value per row: reduce over axis=1 only."
            )
        if (outside := ~((values >= -1e-9) & (values <= 1 + 1e-9))).any():
            raise InputError(
                f"The loss {self.name} returned {values[outside][0]}, outside [0, 1]. "
                "Divide it by its largest possible value, and give it a value for empty label sets."
            )
        return values.clip(0, 1)
