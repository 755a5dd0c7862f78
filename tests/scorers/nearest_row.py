"""A scorer that answers with the outputs of the nearest training row."""

from dataclasses import dataclass

from scipy import sparse
from sklearn.metrics import pairwise_distances_argmin

from labelwise.errors import require
from labelwise.features.encoder import Features
from labelwise.outputs.scores import Scores
from labelwise.runtime.arrays import Array, dense
from labelwise.runtime.stored import stored
from labelwise.scorers.base import Cost
from labelwise.scorers.held_out import RefittedMethod
from labelwise.scorers.training import Training, TrainingRows

_OPERATIONS = 1e10
"""What the default effort may spend."""


@stored("scorer.nearest_row")
@dataclass(frozen=True)
class NearestRowScorer:
    rows: Array
    outputs: Array

    def __post_init__(self) -> None:
        require(len(self.rows) == len(self.outputs), "outputs for each row")

    def scores(self, features: Features) -> Scores:
        return Scores(self.outputs[pairwise_distances_argmin(features.matrix, self.rows)])


class NearestRow(RefittedMethod):
    name = "nearest row"

    def applies(self, training: Training) -> bool:
        return not sparse.issparse(training.features.matrix) and training.outputs.unknown.nnz == 0

    def cost(self, training: Training) -> Cost:
        n_rows, n_features = training.features.matrix.shape
        return Cost(
            work=len(training.judged) * n_rows * n_features / _OPERATIONS,
            n_bytes=8 * n_rows * (n_features + training.n_outputs),
        )

    def fit(self, rows: TrainingRows) -> NearestRowScorer:
        return NearestRowScorer(rows.features.matrix, dense(rows.outputs.filled))
