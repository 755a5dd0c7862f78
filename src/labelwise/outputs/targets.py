"""Every accepted form of a real-valued `Y`, turned into one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import narwhals as nw
import numpy as np
from scipy import sparse

from labelwise.errors import InputError, counted, listed, quoted
from labelwise.outputs.labels import NO_Y, NamedColumns, frame_values, position_names
from labelwise.runtime.arrays import Array, Matrix, dense

LARGEST_TARGET = 1e300
"""Past this, an error or a prediction could overflow."""
_ROUNDING = 1e-9
"""Standardised values that differ by less than this differ by rounding alone."""


@dataclass(frozen=True)
class Targets:
    """The real values that each row has, and the targets' names."""

    matrix: Array
    """Rows x targets, with NaN where not known."""
    names: tuple[str, ...]
    form: str = "columns"
    """How the user gave them: "array" (by position), "columns" (by name) or "single" (1-D)."""

    def __len__(self) -> int:
        return len(self.matrix)

    def rows(self, which: Array | slice) -> Self:
        return replace(self, matrix=self.matrix[which])

    def columns(self, which: Array) -> Self:
        return replace(self, matrix=self.matrix[:, which], names=tuple(self.names[k] for k in which))

    def values(self) -> Array:
        return self.matrix

    @cached_property
    def filled(self) -> Array:
        """The values, with 0 where not known."""
        return np.nan_to_num(self.matrix)

    @cached_property
    def unknown(self) -> Matrix:
        """A boolean CSR matrix, rows x targets, that is true where the value is not known."""
        return sparse.csr_array(np.isnan(self.matrix))

    @property
    def floors(self) -> Array:
        """For each target, 0 if it is never negative; otherwise minus infinity."""
        return np.where((self.matrix < 0).any(0), -np.inf, 0.0)

    def reweighted(self, means: Array, deviations: Array, weights: Array) -> tuple[Array, Array]:
        """The targets' means and standard deviations when rows count by `weights`, given those when all count alike.

        A target that never varies keeps the deviation that it is given. Sums are of standardised values, so that
        none overflows.
        """
        standardised = np.nan_to_num((self.matrix - means) / deviations)
        shares = weights[:, None] * ~np.isnan(self.matrix)
        shares /= shares.sum(0)
        moves = (shares * standardised).sum(0)
        ratios = np.sqrt((shares * (standardised - moves) ** 2).sum(0))
        return means + moves * deviations, np.where(ratios > _ROUNDING, ratios, 1) * deviations

    def aligned(self, names: Sequence[str]) -> Array:
        """The values in the order of a model's target `names`: by name if both have names, or else by position."""
        model_has_names = tuple(names) != position_names(len(names))
        if self.form == "columns" and (model_has_names or set(names) <= set(self.names)):
            if absent := [name for name in names if name not in self.names]:
                raise InputError(f"Y has no column for {listed(absent)}. Add it, with NaN where it is not known.")
            return self.matrix[:, [self.names.index(name) for name in names]]
        if len(self.names) != len(names):
            raise InputError(
                f"Y has {counted(len(self.names), 'column')}, but the model has {counted(len(names), 'target')}. "
                "Give one column per target, in the model's order."
            )
        return self.matrix


def as_targets(Y: Any) -> Targets:
    """Accept a matrix or a frame of real values with NaN for not known, or one value per row."""
    if isinstance(Y, Targets):
        return Y
    if Y is None:
        raise InputError(NO_Y)
    native = nw.from_native(Y, eager_only=True, allow_series=True, pass_through=True)
    names: Sequence[str] | None = Y.names if isinstance(Y, NamedColumns) else None
    if isinstance(native, nw.DataFrame):
        Y, names = frame_values(native, "Give real values.")
    elif isinstance(native, nw.Series):
        column, names = frame_values(native.to_frame(), "Give real values.")
        Y = column[:, 0]
    values = _real_values(Y)
    if values.ndim not in (1, 2) or 0 in values.shape[1:]:
        raise InputError(f"Y has shape {values.shape}. Give rows x targets, with at least one target.")
    if values.ndim == 1:
        form = "single"
        values = values[:, None]
    else:
        form = "array" if names is None else "columns"
    names = position_names(values.shape[1]) if names is None else tuple(names)
    _refuse_huge_values(values, names)
    return Targets(values, names, form)


def _real_values(Y: Any) -> Array:
    """`Y` as a dense array of floats."""
    try:
        values = dense(Y)
        if values.dtype.kind == "c":
            raise InputError("Complex data not supported: Y must hold real numbers.")
        return values.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"Y does not hold real numbers ({error}). For labels use MultilabelClassifier.") from None


def _refuse_huge_values(values: Array, names: Sequence[str]) -> None:
    huge = np.abs(values) > LARGEST_TARGET
    if huge.any():
        row, column = np.argwhere(huge)[0]
        size = "infinity" if np.isinf(values[row, column]) else f"over {LARGEST_TARGET:g} in size"
        raise InputError(f"Y, row {row}: target {quoted(names[column])} is {size}. Use NaN if it is not known.")
