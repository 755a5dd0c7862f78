"""A scorer that answers with the outputs of the nearest training row."""

from dataclasses import dataclass

from scipy import sparse
from sklearn.metrics import pairwise_distances_argmin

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
    """The trained scorer. A model file holds its fields."""

    rows: Array
    outputs: Array

    def scores(self, features: Features) -> Scores:
        nearest = pairwise_distances_argmin(features.matrix, self.rows)
        return Scores(self.outputs[nearest])


class NearestRow(RefittedMethod):
    """When to try it, what that costs, and how to train it. The search holds the rows out."""

    name = "nearest row"

    def applies(self, training: Training) -> bool:
        is_dense = not sparse.issparse(training.features.matrix)
        return is_dense and training.outputs.unknown.nnz == 0

    def cost(self, training: Training) -> Cost:
        n_rows, n_features = training.features.matrix.shape
        return Cost(
            work=len(training.judged) * n_rows * n_features / _OPERATIONS,
            n_bytes=8 * n_rows * (n_features + training.n_outputs),
        )

    def fit(self, rows: TrainingRows) -> NearestRowScorer:
        return NearestRowScorer(rows.features.matrix, dense(rows.outputs.filled))
