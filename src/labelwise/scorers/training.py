"""What the search gives a scorer to train on: the rows, and which of them are held out."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
import polars as pl

from labelwise.features.encoder import Features
from labelwise.outputs.labels import Labels
from labelwise.outputs.scores import Scores
from labelwise.outputs.targets import Targets
from labelwise.runtime.arrays import Array, Matrix
from labelwise.runtime.parts import Parts

N_FOLDS = 5
NO_FOLD = -1
"""The fold of a row that was made from a label's description. It is never held out."""
FEW_ROWS = 20
"""With fewer rows than this the folds say next to nothing, so nothing is tuned."""
MANY_ROWS = 3000
"""From this many rows on, the search of a table is frugal."""
WeightedPart: TypeAlias = tuple[Matrix, Labels, Array]
"""One partition's features, labels and row weights. A row of weight 0 is left out."""


@dataclass(frozen=True, kw_only=True)
class TrainingRows:
    """Rows to train on, and what a scorer may spend on them."""

    features: Features
    outputs: Labels | Targets
    """Targets are standardised."""
    groups: Array | None
    """Each row's group, if rows come in groups. Leaving one row out is then no test."""
    weights: Array | None = None
    """How much each row counts, if the user said so. They are all positive, and their mean is about 1."""
    floors: Array | None = None
    """For each target that is never negative, what 0 is once standardised; for any other, minus infinity."""
    work: float
    """How much a scorer may spend: 1 at the effort "balanced", and 0 at "fast"."""
    seed: int
    n_jobs: int | None

    def __len__(self) -> int:
        return len(self.outputs)

    @property
    def n_outputs(self) -> int:
        return len(self.outputs.names)

    @property
    def row_weights(self) -> Array:
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def has_labels(self) -> bool:
        """Whether the outputs are labels, and not real targets."""
        return isinstance(self.outputs, Labels)

    @property
    def labels(self) -> Labels:
        """The outputs, for code that applies only to labels."""
        assert isinstance(self.outputs, Labels)
        return self.outputs

    def only(self, rows: Array) -> "TrainingRows":
        return TrainingRows(
            features=self.features.rows(rows),
            outputs=self.outputs.rows(rows),
            groups=None if self.groups is None else self.groups[rows],
            weights=None if self.weights is None else self.weights[rows],
            floors=self.floors,
            work=self.work,
            seed=self.seed,
            n_jobs=self.n_jobs,
        )


class Judged(NamedTuple):
    """Scores for some held-out rows beside their labels."""

    scores: Scores
    labels: Labels


@dataclass(frozen=True, kw_only=True)
class Partitions:
    """Rows that no one machine holds. One part of them is held out, in place of folds."""

    n_features: int
    all_rows: Parts[WeightedPart]
    without_held_out: Parts[WeightedPart]
    score_held_out: Callable[[Callable[[Features], Scores]], Judged]
    """Runs a scorer's `scores` on the held-out part, where that lies."""


@dataclass(frozen=True, kw_only=True)
class Training(TrainingRows):
    """All the training rows, with the search's choice of which to hold out."""

    folds: Array
    """Each row's fold. Only the folds that have judged rows are ever held out, which may be just one."""
    judged: Array
    """The rows that get out-of-fold scores, in random order.

    With `weights`, each stands here about as often as its weight says, so whatever is judged on them needs no weights.
    """
    n_compared: int
    """Decision rules are compared on this many of the judged rows, and only these need `Scores.weights`."""
    sets: Matrix | None = None
    """Rows x distinct answers, 0/1 CSR; None if the loss has no use for `Scores.weights`."""
    places: int | None = None
    """The length of each row's shortlist, if there are too many labels to score them all. `truth` is then too large."""
    partitions: Partitions | None = None
    """If this is set, the other fields describe only the held-out part, and `features` has no columns."""
    descriptions: pl.Series | None = None
    """Each label's description or null, if they are learned from. The last rows are then made from them."""

    @cached_property
    def truth(self) -> Array:
        """The judged rows' outputs, with NaN where not known."""
        return self.outputs.rows(self.judged).values()

    @property
    def n_given(self) -> int:
        """How many of the rows are the user's, and not made from descriptions."""
        return len(self) if self.descriptions is None else len(self) - self.descriptions.count()

    @cached_property
    def is_large_table(self) -> bool:
        return is_large_table(self.features)

    @property
    def has_few_rows(self) -> bool:
        return self.n_given < FEW_ROWS


def is_large_table(features: Features) -> bool:
    """Whether there are many rows, and their columns are mostly numbers and categories, not words."""
    matrix = features.matrix
    if len(features) < MANY_ROWS:
        return False
    return not features.has_terms or bool(2 * np.count_nonzero(matrix.indices < features.n_plain) > matrix.nnz)


def squared_error(scores: Array, truth: Array) -> float:
    """The mean over all cells, an unknown one counting as 0. It favours no loss, and is far less noisy than any."""
    errors = scores - truth
    np.square(errors, out=errors)
    return float(errors.sum(where=~np.isnan(errors), dtype=float)) / errors.size
