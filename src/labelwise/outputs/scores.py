"""The one type for what scorers give, and for what calibration and decision rules take."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from labelwise.outputs.matrices import cells_at, placed
from labelwise.runtime.arrays import Array, Matrix, dense


@dataclass(frozen=True)
class Shortlist:
    """Which labels a row's scores are for, where there are too many to score them all."""

    labels: Array
    """Rows x places: the positions of each row's labels, all distinct, in any order."""
    n_labels: int
    """How many labels there are in all."""
    left_out: float = 0.0
    """How many true labels a row is expected to have beyond its shortlist. Calibration estimates it."""


@dataclass(frozen=True)
class Scores:
    values: Array
    """Rows x outputs, or rows x places of the shortlist: an estimate of each probability, or of each target's mean."""
    weights: Matrix | None = None
    """Rows x the distinct answers seen in training: the weight that the scorer puts on the training rows of each.

    Those answers are label sets, or each training row's targets. None if the scorer does not weigh training rows.
    """
    shortlist: Shortlist | None = None

    def __len__(self) -> int:
        return len(self.values)

    @property
    def n_outputs(self) -> int:
        return int(self.values.shape[1]) if self.shortlist is None else self.shortlist.n_labels

    def rows(self, which: Array | slice) -> "Scores":
        return Scores(
            self.values[which],
            None if self.weights is None else self.weights[which],
            None if self.shortlist is None else replace(self.shortlist, labels=self.shortlist.labels[which]),
        )

    @staticmethod
    def stacked(parts: Sequence["Scores"]) -> "Scores":
        """The rows of several parts that have no `weights`."""
        values = np.concatenate([part.values for part in parts])
        shortlists = [part.shortlist for part in parts if part.shortlist is not None]
        if not shortlists:
            return Scores(values)
        labels = np.concatenate([shortlist.labels for shortlist in shortlists])
        return Scores(values, shortlist=replace(shortlists[0], labels=labels))

    def by_label(self, figures: Array) -> Array:
        """One figure for each label, or one for all, in a shape that broadcasts against `values`."""
        return figures if self.shortlist is None or len(figures) == 1 else figures[self.shortlist.labels]

    def cells_of(self, matrix: Matrix) -> Array:
        """The cells of a matrix, rows x labels, that `values` has scores for."""
        if self.shortlist is None:
            return dense(matrix)
        return cells_at(matrix, self.shortlist.labels)

    def spread(self, cells: Array) -> Matrix:
        """An array in the shape of `values`, as rows x labels. From a shortlist that is CSR, with no stored zero."""
        if self.shortlist is None:
            return cells
        return placed(self.shortlist.labels, cells, self.n_outputs)
