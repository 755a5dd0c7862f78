"""The learned spread, as a model file holds it, and the quantiles that it gives for new rows."""

from dataclasses import dataclass

import numpy as np

from labelwise.errors import require
from labelwise.runtime.arrays import Array, Matrix, dense
from labelwise.runtime.stored import stored
from labelwise.scorers.boosting.trees import BoostedTrees
from labelwise.scorers.spread.curves import Shape, Trend

_N_ANCHORS = 3
_LEAST_GAP = 0.1
"""Two anchors are at least this far apart, in units of the row's scale."""
_LOG_SCALE_LIMIT = 5.0


@stored("spread.inputs")
@dataclass(frozen=True)
class Inputs:
    """What some trees read: these columns of the features, and then these targets' predicted means."""

    columns: Array
    targets: Array

    def __post_init__(self) -> None:
        for positions in (self.columns, self.targets):
            require(positions.ndim == 1 and positions.dtype.kind == "i" and (positions >= 0).all(), "positions")

    def of(self, X: Matrix, means: Array) -> Array:
        require((self.columns < X.shape[1]).all() and (self.targets < means.shape[1]).all(), "the spread's inputs")
        return np.hstack([dense(X[:, self.columns]), means[:, self.targets]], dtype=np.float32)


@stored("spread.anchors")
@dataclass(frozen=True, kw_only=True)
class Anchors:
    """Three quantiles of each row's error, in units of the trend. Trees that did not help are None."""

    inputs: Inputs
    scale_trees: BoostedTrees | None
    """They give the logarithm of the row's scale."""
    starts: Array
    """For a typical row, in units of its scale: the low anchor less the middle, the middle, and the high less it."""
    anchor_trees: tuple[BoostedTrees | None, ...]
    """For each anchor, they give what is added to its start."""

    def __post_init__(self) -> None:
        require(self.starts.shape == (_N_ANCHORS,) and np.isfinite(self.starts).all(), "three anchors")
        require(len(self.anchor_trees) == _N_ANCHORS, "trees for each anchor")

    def of(self, X: Matrix, means: Array) -> Array:
        """Anchors x rows, the lowest first."""
        inputs = self.inputs.of(X, means)
        to_low, middle, to_high = self.starts[:, None] + [margins(trees, inputs) for trees in self.anchor_trees]
        low = middle + np.minimum(to_low, -_LEAST_GAP)
        high = middle + np.maximum(to_high, _LEAST_GAP)
        return np.asarray(np.array([low, middle, high]) * row_scales(self.scale_trees, inputs))


@stored("spread.target")
@dataclass(frozen=True, kw_only=True)
class TargetSpread:
    trend: Trend
    anchors: tuple[Anchors, ...]
    """Each was learned on a part of the rows, and they are averaged. With none, the anchors are -1, 0 and 1."""
    shape: Shape
    """The distribution of the errors' positions."""

    def quantiles(self, X: Matrix, means: Array, target: int, levels: Array) -> Array:
        """Levels x rows. `means` has all the targets, and this is the one at `target`."""
        errors = self.shape.quantiles(levels)[:, None]
        if self.anchors:
            errors = errors_at(errors, np.mean([part.of(X, means) for part in self.anchors], axis=0))
        return np.asarray(means[:, target] + errors * self.trend.at(means[:, target]))


@stored("spread")
@dataclass(frozen=True)
class Spread:
    targets: tuple[TargetSpread, ...]

    def quantiles(self, X: Matrix, means: Array, levels: Array) -> Array:
        """Levels x rows x targets, for the encoded rows `X` and their `means`. No level may be 0 or 1."""
        require(means.shape[1] == len(self.targets), "a spread for each target")
        columns = [spread.quantiles(X, means, target, levels) for target, spread in enumerate(self.targets)]
        return np.stack(columns, axis=2)


def moved_to(answers: Array, quantiles: Array, levels: Array, *, asked: float, estimates: Array) -> Array:
    """The `quantiles` at `levels`, moved so that the `estimates` at the level `asked` become the `answers`.

    Those that lie ahead of the move go all the way. Those behind it follow the less the further out they are, so that
    none cross and no range gets narrower.
    """
    moves = answers - estimates
    levels = levels[:, None, None]
    lags = np.where(moves > 0, (asked - levels) / asked, (levels - asked) / (1 - asked)).clip(0)
    return np.asarray(answers + (quantiles - estimates) - lags * moves)


def row_scales(trees: BoostedTrees | None, inputs: Array) -> Array:
    return np.asarray(np.exp(margins(trees, inputs).clip(-_LOG_SCALE_LIMIT, _LOG_SCALE_LIMIT)))


def errors_at(positions: Array, anchors: Array) -> Array:
    """The errors that stand at these positions among each row's anchors."""
    low, middle, high = anchors
    return np.asarray(middle + positions * np.where(positions < 0, middle - low, high - middle))


def positions_of(errors: Array, anchors: Array) -> Array:
    """Where each row's error stands among its anchors."""
    low, middle, high = anchors
    return np.asarray((errors - middle) / np.where(errors < middle, middle - low, high - middle))


def margins(trees: BoostedTrees | None, inputs: Array) -> Array:
    """The sum of each row's leaves, which is 0 with no trees."""
    return np.zeros(len(inputs)) if trees is None else trees.margins(inputs)
