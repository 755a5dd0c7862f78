"""A scorer of shortlists, and the second stage that reranks them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import special

from labelwise.errors import require
from labelwise.features.encoder import Features
from labelwise.features.texts import mean_bytes
from labelwise.outputs.matrices import ranked
from labelwise.outputs.scores import Scores, Shortlist
from labelwise.runtime.arrays import row_chunks
from labelwise.runtime.stored import stored
from labelwise.scorers.boosting.trees import BoostedTrees
from labelwise.scorers.second_stage.cues import CueReader
from labelwise.scorers.tree.ensemble import LabelTrees

_CELLS_A_PLACE = 20
"""About how many cues a candidate has."""


@stored("scorer.second_stage")
@dataclass(frozen=True)
class SecondStage:
    reader: CueReader
    trees: BoostedTrees

    def __post_init__(self) -> None:
        require(isinstance(self.reader, CueReader) and isinstance(self.trees, BoostedTrees), "cues and trees for them")

    def reranked(self, features: Features, first: Scores) -> Scores:
        """Shortlists as long as those of the `first` stage, the best first."""
        return Scores.stacked([self._chunk(features.rows(rows), first.rows(rows)) for rows in chunks(features, first)])

    def _chunk(self, features: Features, first: Scores) -> Scores:
        labels, cues = self.reader.candidates(features, first)
        margins = self.trees.margins(cues.reshape(-1, cues.shape[2])).reshape(labels.shape)
        order = ranked(margins, labels.shape[1])
        values = special.expit(np.take_along_axis(margins, order, axis=1)).astype(np.float32)
        return Scores(values, shortlist=Shortlist(np.take_along_axis(labels, order, axis=1), first.n_outputs))


@stored("scorer.two_stages")
@dataclass(frozen=True)
class TwoStages:
    first: LabelTrees
    second: SecondStage

    def __post_init__(self) -> None:
        require(isinstance(self.first, LabelTrees) and isinstance(self.second, SecondStage), "two stages")

    def scores(self, features: Features) -> Scores:
        return self.second.reranked(features, self.first.scores(features))


def chunks(features: Features, first: Scores) -> Iterator[slice]:
    """Slices of the rows, so few that their cues and their texts' terms take little memory."""
    text_bytes = 0 if features.texts is None else mean_bytes(features.texts)
    return row_chunks(len(features), max(_CELLS_A_PLACE * first.values.shape[1], text_bytes))
