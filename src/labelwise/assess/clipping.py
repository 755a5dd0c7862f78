"""Certificates for real-valued targets, whose losses have no upper limit until they are clipped."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from labelwise.errors import InputError
from labelwise.losses.base import Loss, RowLoss
from labelwise.losses.real import RealLoss
from labelwise.models.estimator import TargetEstimator
from labelwise.outputs.targets import as_targets
from labelwise.runtime.arrays import Array
from labelwise.tables.inputs import check_lengths, warn_of_other_index


@dataclass(frozen=True)
class TargetAnswers:
    """Two matrices, rows x the model's targets, in the user's units."""

    truth: Array
    chosen: Array
    names: tuple[str, ...]
    units: Array
    """What counts as an error of 1, per target."""
    training_errors: Array | None
    """Out of fold, if the model is ours."""

    def __len__(self) -> int:
        return len(self.truth)

    def losses(self, loss: Loss) -> Array:
        """Unknown targets are left out."""
        assert isinstance(loss, RowLoss)
        units = self.units_for(loss)
        with np.errstate(over="ignore"):
            return loss.per_row(self.truth / units, self.chosen / units)

    def units_for(self, loss: Loss) -> Array | int:
        """A user's function takes the targets as they are."""
        return self.units if isinstance(loss, RealLoss) else 1

    def in_deviations(self, loss: Loss) -> bool:
        """Whether this loss counts errors in standard deviations, and not in the user's units."""
        return bool(np.any(self.units_for(loss) != 1))

    def clip_level(self, loss: Loss, given: float | None) -> float | None:
        """Twice the loss that 1% of the training rows passed. A higher level would widen the bound in proportion."""
        if given is not None and (not isinstance(given, Real) or not 0 < given < np.inf):
            raise InputError(f"clip is {given!r}. Give a positive level, chosen without looking at these rows.")
        if not isinstance(loss, RealLoss):
            return 1.0
        if given is not None or self.training_errors is None:
            return given
        errors = self.training_errors / self.units
        with np.errstate(over="ignore", invalid="ignore"):
            level = 2 * float(np.quantile(loss.per_row(errors, np.zeros(errors.shape)), 0.99))
        return max(level, 1e-12) if np.isfinite(level) else None


def target_answers(model: Any, X: Any, Y: Any) -> TargetAnswers:
    warn_of_other_index(X, Y)
    targets, predicted = as_targets(Y), as_targets(model.predict(X))
    check_lengths(len(predicted), len(targets))
    if predicted.unknown.nnz:
        raise InputError("The model's predict returned NaN. It must give a number for every target.")
    if isinstance(model, TargetEstimator):
        names = tuple(model.label_names_)
        return TargetAnswers(targets.aligned(names), predicted.matrix, names, model.units_, model.errors_)
    names = predicted.names if predicted.form == "columns" else targets.names
    return TargetAnswers(targets.aligned(names), predicted.aligned(names), names, np.ones(len(names)), None)
