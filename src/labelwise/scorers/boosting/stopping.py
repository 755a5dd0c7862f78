"""Boost one output in every fold side by side, until the held-out error stops falling."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from labelwise.runtime.arrays import Array
from labelwise.scorers.boosting.fitting import from_lightgbm
from labelwise.scorers.boosting.trees import BoostedTrees

if TYPE_CHECKING:
    from lightgbm import Dataset

_LEAST_PATIENCE = 20
_PATIENCE_SHARE = 0.2
_WORTHWHILE = 2e-3
"""Boosting ends once the latest rounds, a fifth of all or 20, have gained less than this share of the error."""


class Split(NamedTuple):
    """The positions of the rows that train, and of those that are held out."""

    trains: Array
    held_out: Array
    y: Array
    """For every row, what this split's booster is to learn."""


class Run:
    """A booster for each split. They grow at one pace, and each one's held-out error is noted after every round."""

    def __init__(self, rows: "Dataset", parameters: dict[str, Any], splits: Sequence[Split], weights: Array) -> None:
        import lightgbm  # Predicting does without it.

        self._boosters = []
        for number, split in enumerate(splits):
            trains, held_out = (
                rows.subset(part.tolist()).construct().set_label(split.y[part])
                for part in (split.trains, split.held_out)
            )
            booster = lightgbm.Booster(parameters | {"bagging_seed": number}, trains)
            booster.add_valid(held_out, "held out")
            self._boosters.append(booster)
        self._shares = np.array([weights[split.held_out].sum() for split in splits])
        self._errors: list[Array] = []

    def grow(self, most_rounds: int) -> None:
        least_errors: list[float] = []
        for done in range(most_rounds):
            for booster in self._boosters:
                booster.update()
            errors = self._shares * [booster.eval_valid()[0][2] for booster in self._boosters]
            self._errors.append(errors)
            least_errors.append(min([errors.sum(), *least_errors[-1:]]))
            patience = max(_LEAST_PATIENCE, int(_PATIENCE_SHARE * done))
            if done >= patience and least_errors[-1] >= (1 - _WORTHWHILE) * least_errors[-1 - patience]:
                return

    def best_rounds(self, without: int | None = None) -> int:
        """The number of rounds with the least error, on all splits or on all but one."""
        errors = np.array(self._errors)
        if without is not None and len(self._boosters) > 1:
            errors[:, without] = 0
        return int(errors.sum(1).argmin()) + 1

    def trees(self) -> list[BoostedTrees]:
        return [from_lightgbm(booster.model_to_string()).in_single_precision() for booster in self._boosters]
