"""A row's candidates, and what the second stage reads of each. A model's trees belong to these cues, in this order."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from labelwise.errors import require
from labelwise.features.encoder import Features
from labelwise.outputs.matrices import cells_at, placed, places_of, row_shares, top_entries
from labelwise.outputs.scores import Scores
from labelwise.runtime.arrays import Array, Matrix, entry_rows, with_values
from labelwise.runtime.stored import stored
from labelwise.scorers.second_stage.facts import WHOLE, LabelFacts, NameHabits
from labelwise.scorers.second_stage.names import Names, Terms, Words
from labelwise.scorers.second_stage.products import cell_products, largest_entries
from labelwise.scorers.tree.ensemble import matrix_for_trees

_NEAREST_NAMES = 10
"""Each of the two indexes of names proposes this many labels."""
_VOTERS = 10
"""This many of a row's likeliest labels vote for their companions."""


class Candidates(NamedTuple):
    labels: Array
    """Rows x places, the more promising first."""
    cues: Array
    """Rows x places x cues, float32."""


@stored("scorer.cue_reader")
@dataclass(frozen=True)
class CueReader:
    facts: LabelFacts
    names: Names | None = None
    habits: NameHabits | None = None

    def __post_init__(self) -> None:
        require(isinstance(self.facts, LabelFacts), "facts on the labels")
        if self.names is not None:
            require(self.names.stems.members.shape[0] == self.n_labels, "a name or none for each label")
            require(self.habits is not None and self.habits.recall.shape == (self.n_labels,), "habits for each name")

    @property
    def n_labels(self) -> int:
        return len(self.facts.support)

    def candidates(self, features: Features, first: Scores) -> Candidates:
        """The labels of the `first` stage's shortlists. Those whose names match take the places of the least likely."""
        require(first.shortlist is not None and first.n_outputs == self.n_labels, "shortlists of the same labels")
        width = first.values.shape[1]
        promise = first.spread(1 / (1 + places_of(first.values)))
        if self.names is None:
            labels = top_entries(promise, width).indices
            return _stacked(labels, self._label_cues(features, first, labels))
        require(features.texts is not None, "an encoder that keeps the texts")
        assert features.texts is not None
        words = Words.of(features.texts, self.names.tokeniser)
        stems = self.names.stems.terms_of(words)
        grams = self.names.grams.terms_of(words)
        promise += _promise(self.names.stems.nearest(stems.tf_idf, _NEAREST_NAMES))
        promise += _promise(self.names.grams.nearest(grams.tf_idf, _NEAREST_NAMES))
        labels = top_entries(promise, width).indices
        return _stacked(labels, self._label_cues(features, first, labels) + self._name_cues(stems, grams, labels))

    def _label_cues(self, features: Features, first: Scores, labels: Array) -> list[Array]:
        """Each broadcasts to rows x places."""
        X = sparse.csr_array(matrix_for_trees(features))
        first_scores = first.spread(first.values)
        scores = cells_at(first_scores, labels)
        closeness = cell_products(X, self.facts.centroids, labels)
        votes = row_shares(largest_entries(first_scores, _VOTERS)) @ self.facts.companions
        return [
            np.log(scores + 1e-30),
            np.log(_over_best(scores) + 1e-30),
            places_of(scores),
            scores.max(1, keepdims=True),
            scores.sum(1, keepdims=True),
            np.diff(X.indptr)[:, None],
            self.facts.support[labels],
            closeness,
            _over_best(closeness),
            cells_at(votes, labels),
        ]

    def _name_cues(self, stems: Terms, grams: Terms, labels: Array) -> list[Array]:
        names = self.names
        habits = self.habits
        assert names is not None
        assert habits is not None
        stem_cover = names.stems.means(stems.presence, labels)
        stem_cosines = names.stems.cosines(stems, labels)
        gram_cosines = names.grams.cosines(grams, labels)
        whole_names = placed(labels, (stem_cover > WHOLE).astype(np.float32), self.n_labels)
        # In a text on "machine learning", the name "learning" shares its one stem with a rival.
        claims_on_stems = whole_names @ names.stems.members
        return [
            stem_cover,
            stem_cosines,
            _over_best(stem_cosines),
            names.stems.means(stems.earliness, labels),
            names.stems.means(claims_on_stems, labels),
            _row_sizes(names.stems.members, labels),
            names.grams.means(grams.presence, labels),
            gram_cosines,
            _over_best(gram_cosines),
            names.grams.means(grams.earliness, labels),
            _row_sizes(names.grams.members, labels),
            habits.n_mentions[labels],
            habits.precision[labels],
            habits.recall[labels],
        ]


def _stacked(labels: Array, cues: list[Array]) -> Candidates:
    return Candidates(labels, np.stack(np.broadcast_arrays(*cues), axis=2, dtype=np.float32))


def _promise(nearest: Matrix) -> Matrix:
    """The nearest name ranks with the first stage's second label, the next with its fourth, and so on."""
    ranks = np.arange(nearest.nnz) - nearest.indptr[entry_rows(nearest)]
    return with_values(nearest, 1 / (2 + 2 * ranks))


def _over_best(values: Array) -> Array:
    return np.asarray(values / np.maximum(values.max(1, keepdims=True), 1e-30))


def _row_sizes(matrix: Matrix, rows: Array) -> Array:
    return np.asarray(matrix.indptr[rows + 1] - matrix.indptr[rows])
