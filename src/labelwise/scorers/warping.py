"""A kernel on ranks, stretched by each column's relevance: for skewed columns, and tables in which few matter."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from labelwise.errors import require
from labelwise.features.encoder import Features
from labelwise.outputs.scores import Scores
from labelwise.runtime.arrays import Array, dense, projected
from labelwise.runtime.packing import stored_bytes
from labelwise.runtime.seeds import coins
from labelwise.runtime.stored import stored
from labelwise.scorers.base import Scorer, Trial
from labelwise.scorers.kernel import LaplaceKernel
from labelwise.scorers.training import Training

_KNOTS = 100
_ROWS = 3000
_TREES = 40
_OUTPUTS = 12
_ROWS_PER_COLUMN = 10
"""With fewer, relevance counts for less. It is learned from the judged rows too, and would flatter the scorer."""


@stored("scorer.warp")
@dataclass(frozen=True)
class Warp:
    """Each column goes through its own rising, piecewise linear function."""

    knots: Array
    """Columns x knots: the values at which the function bends."""
    levels: Array
    """Columns x knots: what it gives there."""

    def __post_init__(self) -> None:
        require(self.knots.ndim == 2 and self.knots.shape == self.levels.shape, "a level for each knot")

    def __call__(self, features: Features) -> Features:
        columns = zip(dense(features.matrix).T, self.knots, self.levels, strict=True)
        warped = [np.interp(values, knots, levels).astype(np.float32) for values, knots, levels in columns]
        return replace(features, matrix=np.column_stack(warped))


@stored("scorer.warped")
@dataclass(frozen=True)
class WarpedScorer:
    warp: Warp
    scorer: Scorer

    def scores(self, features: Features) -> Scores:
        return self.scorer.scores(self.warp(features))


class RankKernel(LaplaceKernel):
    """The Laplace kernel, on warped columns."""

    name = "rank kernel"

    def trials(self, training: Training) -> list[Trial]:
        warp = _learned_warp(training)
        (trial,) = super().trials(replace(training, features=warp(training.features)))
        return [trial.wrapped(partial(WarpedScorer, warp), stored_bytes(warp))]


def _learned_warp(training: Training) -> Warp:
    """The warp that takes each value to its rank in a sample of the rows, times its column's stretch."""
    from scipy import stats  # Predicting does without it.

    rng = coins(training.seed, "warping")
    sample = rng.permutation(len(training))[:_ROWS]
    X = training.features.matrix[sample]
    relevance = _relevance(X, projected(training.outputs.filled[sample], _OUTPUTS, rng), rng)
    trust = min(0.7, len(X) / (_ROWS_PER_COLUMN * X.shape[1]))
    stretch = (relevance / relevance.mean()) ** trust
    knots = np.quantile(X, np.linspace(0, 1, _KNOTS), axis=0, method="inverted_cdf").T
    ranks = (stats.rankdata(knots.astype(float), axis=1) - 0.5) / _KNOTS  # Equal knots share their mean rank.
    return Warp(knots, ranks * stretch[:, None])


def _relevance(X: Array, Y: Array, rng: np.random.Generator) -> Array:
    """Each column's importance in a small forest, which is never quite 0."""
    from sklearn.ensemble import ExtraTreesRegressor  # Predicting does without it.

    n_tried = int(np.clip(X.shape[1] / 2, 1, 50))
    forest = ExtraTreesRegressor(_TREES, max_features=n_tried, min_samples_leaf=3, random_state=rng.integers(2**31))
    forest.fit(X, Y if Y.shape[1] > 1 else Y[:, 0])
    return np.asarray(forest.feature_importances_ + 1e-9)
