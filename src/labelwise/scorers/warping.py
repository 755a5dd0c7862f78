"""A kernel on ranks, stretched by each column's relevance: for skewed columns, and tables in which few matter."""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor

from labelwise.errors import require
from labelwise.features.encoder import Features
from labelwise.outputs.scores import Scores
from labelwise.runtime.arrays import Array, dense, projected
from labelwise.runtime.seeds import coins
from labelwise.runtime.stored import stored
from labelwise.scorers.base import Scorer, Training, Trial
from labelwise.scorers.kernel import kernel_trials

_KNOTS, _ROWS, _TREES, _OUTPUTS = 100, 3000, 40, 12
_ROWS_PER_COLUMN = 10
"""With fewer, relevance counts for less. It is learned from the judged rows too, and would flatter the scorer."""


@stored("scorer.warp")
@dataclass(frozen=True)
class Warp:
    """Each column goes through its own rising, piecewise linear function."""

    knots: Array
    levels: Array

    def __post_init__(self) -> None:
        require(self.knots.ndim == 2 and self.knots.shape == self.levels.shape, "a level for each knot")

    def __call__(self, features: Features) -> Features:
        columns = zip(dense(features.matrix).T, self.knots, self.levels, strict=True)
        return replace(features, matrix=np.column_stack([np.interp(*each).astype(np.float32) for each in columns]))


@stored("scorer.warped")
@dataclass(frozen=True)
class WarpedScorer:
    warp: Warp
    scorer: Scorer

    def scores(self, features: Features) -> Scores:
        return self.scorer.scores(self.warp(features))


def warped_trials(training: Training) -> list[Trial]:
    rng = coins(training.seed, "warping")
    some = rng.permutation(len(training))[:_ROWS]
    X, Y = training.features.matrix[some], projected(training.outputs.filled[some], _OUTPUTS, rng)
    tried = int(np.clip(X.shape[1] / 2, 1, 50))
    forest = ExtraTreesRegressor(_TREES, max_features=tried, min_samples_leaf=3, random_state=rng.integers(2**31))
    relevance = forest.fit(X, Y if Y.shape[1] > 1 else Y[:, 0]).feature_importances_ + 1e-9
    stretch = (relevance / relevance.mean()) ** min(0.7, len(X) / (_ROWS_PER_COLUMN * X.shape[1]))
    knots = np.quantile(X, np.linspace(0, 1, _KNOTS), axis=0, method="inverted_cdf").T
    ranks = np.array([np.searchsorted(own, own) + np.searchsorted(own, own, "right") for own in knots]) / (2 * _KNOTS)
    warp = Warp(knots, ranks * stretch[:, None])
    (trial,) = kernel_trials(replace(training, features=warp(training.features)), manhattan=True)
    return [Trial(trial.name.replace("Laplace", "rank"), trial.scores, lambda: WarpedScorer(warp, trial.finish()))]
