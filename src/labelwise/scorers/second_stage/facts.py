"""What some training rows say of each label. For a held-out row they must not include that row, or they leak."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from labelwise.errors import require
from labelwise.features.texts import mean_bytes
from labelwise.outputs.labels import Labels
from labelwise.outputs.matrices import NO_LABEL, placed, stored_entries, without
from labelwise.runtime import progress
from labelwise.runtime.arrays import Array, Matrix, entry_rows, one_below_another, row_chunks, with_values
from labelwise.runtime.stored import stored
from labelwise.scorers.second_stage.names import Names, Words
from labelwise.scorers.second_stage.products import compact, largest_entries, largest_products
from labelwise.scorers.solver.dual import SparseRows
from labelwise.scorers.tree.clustering import centroids

WHOLE = 0.99
"""A text that has this share of a name's stems mentions it."""
_CENTROID_TERMS = 40
_COMPANIONS = 30
_MOST_MENTIONS = 60
_CELLS_A_LABEL = 200
"""About what a centroid takes before it is cut to `_CENTROID_TERMS`."""


class Mentions(NamedTuple):
    """Where the rows' texts have the labels' names. Both are CSR, rows x labels."""

    whole: Matrix
    """Boolean: the text mentions the name, and the label is known to be on or off."""
    of_true_labels: Matrix
    """For each label that the row has, the share of its name that is in the text."""

    @classmethod
    def of(cls, names: Names, texts: pl.Series, labels: Labels) -> "Mentions":
        meter = progress.Meter("Finding the labels' names in the rows", len(texts))
        index = names.stems
        whole = []
        of_true_labels = []

        def covered(presence: Matrix, marks: Matrix) -> Matrix:
            chosen = stored_entries(marks).indices
            shares = np.where(chosen == NO_LABEL, 0, index.means(presence, chosen.clip(0)))
            return placed(chosen, shares, labels.n_labels)

        widest_row = int(np.diff(labels.positive.indptr).max())
        for rows in row_chunks(len(texts), max(mean_bytes(texts), widest_row, 4 * _MOST_MENTIONS)):
            presence = index.terms_of(Words.of(texts[rows], names.tokeniser)).presence
            found = covered(presence, index.nearest(presence, _MOST_MENTIONS)) > WHOLE
            whole.append(without(found, labels.unknown[rows]))
            of_true_labels.append(covered(presence, labels.positive[rows]))
            meter.advance(rows.stop - rows.start)
        return cls(one_below_another(whole), one_below_another(of_true_labels))


@stored("scorer.name_habits")
@dataclass(frozen=True)
class NameHabits:
    """How far each label goes with its name. A name such as "use" is in many texts, and seldom means the label."""

    n_mentions: Array
    precision: Array
    """The share of the rows that mention the name which have the label."""
    recall: Array
    """The mean share of the name that is in the text of a row with the label."""

    def __post_init__(self) -> None:
        require(self.n_mentions.shape == self.precision.shape == self.recall.shape, "three figures for each name")

    @classmethod
    def of(cls, mentions: Mentions, labels: Labels, weights: Array) -> "NameHabits":
        """From the rows of a weight above 0.

        Each share counts one more row, of a usual kind, so that it exists for every label.
        """
        n_mentions = weights @ mentions.whole
        n_rightly_mentioned = weights @ (mentions.whole * labels.positive)
        return cls(
            n_mentions=n_mentions.astype(np.float32),
            precision=((n_rightly_mentioned + 0.2) / (n_mentions + 1)).astype(np.float32),
            recall=((weights @ mentions.of_true_labels + 0.3) / (weights @ labels.positive + 1)).astype(np.float32),
        )


@stored("scorer.label_facts")
@dataclass(frozen=True)
class LabelFacts:
    support: Array
    centroids: Matrix
    """Labels x features, CSR: the largest entries of the direction of each label's rows."""
    companions: Matrix
    """Labels x labels, CSR: the share of a label's rows that have another, for those that it is most often with."""

    def __post_init__(self) -> None:
        require(self.support.ndim == 1, "a support for each label")
        n_labels = len(self.support)
        require(sparse.issparse(self.centroids) and self.centroids.shape[0] == n_labels, "a centroid for each label")
        require(sparse.issparse(self.companions) and self.companions.shape == (n_labels, n_labels), "pairs of labels")

    @classmethod
    def of(cls, X: SparseRows, rows_by_label: Matrix) -> "LabelFacts":
        """`rows_by_label` is CSR, labels x the rows of `X`, and has a row's weight where that row has the label."""
        support = rows_by_label.sum(1).astype(np.float32)
        chunks = row_chunks(len(support), _CELLS_A_LABEL)
        pruned = [_largest_in_size(centroids(X, rows_by_label[labels])) for labels in chunks]
        return cls(support, compact(one_below_another(pruned)), _companions(rows_by_label, support))


def _largest_in_size(directions: Matrix) -> Matrix:
    return directions * largest_entries(abs(directions), _CENTROID_TERMS).astype(bool)


def _companions(rows_by_label: Matrix, support: Array) -> Matrix:
    """Two rows are added to each support, so that one meeting of rare labels is no certainty."""
    together = largest_products(rows_by_label, rows_by_label.astype(bool).T.tocsr(), _COMPANIONS + 1)
    labels = entry_rows(together)
    others = with_values(together, (together.indices != labels) * together.data / (support[labels] + 2))
    others.eliminate_zeros()
    return compact(others)
