"""What a scorer is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from labelwise.arrays import Array
from labelwise.labels import Labels
from labelwise.tables.encoding.encoder import Features


class Scorer(Protocol):
    def scores(self, features: Features) -> Array:
        """Rows x outputs: an estimate of each label's probability, or of each target's mean."""


@dataclass(frozen=True)
class Training:
    features: Features
    outputs: Labels
    folds: Array
    """Each row's fold."""
    judged: Array
    """The rows, in rising order, on which candidates are compared: all of the first few folds."""
    seed: int
    n_jobs: int | None

    @cached_property
    def truth(self) -> Array:
        """The judged rows' outputs, with NaN where not known."""
        return self.outputs.rows(self.judged).values()

    @property
    def judged_folds(self) -> list[int]:
        return [int(fold) for fold in np.unique(self.folds[self.judged])]

    def squared_error(self, scores: Array) -> float:
        """A proper score, which favours no loss and is far less noisy than any of them."""
        errors = scores - self.truth
        return float(np.square(errors, out=errors).sum(where=~np.isnan(errors), dtype=float)) / errors.size


@dataclass(frozen=True)
class Trial:
    """A scorer that has been tried, but not yet trained on all rows."""

    name: str
    scores: Array
    """For the judged rows, each from a model that did not see the row's own outputs."""
    finish: Callable[[], Scorer]
