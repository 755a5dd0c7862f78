"""Learn a target's anchors by boosting, once on each half of the rows. The other half says how many trees to keep."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from labelwise.runtime.arrays import Array, Matrix, dense
from labelwise.scorers.boosting.fitting import boosted
from labelwise.scorers.boosting.trees import BoostedTrees
from labelwise.scorers.spread.model import Anchors, Inputs, margins, row_scales

_MOST_COLUMNS = 48
_MOST_MEANS = 8
_LEAST_SIZE = 0.02
_MOST_SIZE = 10.0
"""An error's size is cut to these, in units of the trend. The gamma loss takes no 0, and one outlier would rule it."""
_KEPT_SHARES = (1 / 8, 1 / 4, 1 / 2, 3 / 4, 1)
_CAUTION = 1.0
"""The standard errors by which trees must beat having none."""
_TREES = {"max_bin": 63, "feature_fraction": 0.5, "min_data_in_leaf": 30, "boost_from_average": False}
_SCALE_TREES = _TREES | {"objective": "gamma", "max_delta_step": 1.0, "lambda_l2": 10.0}
_ANCHOR_TREES = _TREES | {"objective": "quantile"}


class Growth(NamedTuple):
    """How many trees a half may grow at most, and how."""

    n_rounds: int
    n_leaves: int = 8
    rate: float = 0.15


class Anchor(NamedTuple):
    level: float
    growth: Growth


class Plan(NamedTuple):
    scale: Growth
    low: Anchor
    middle: Anchor
    high: Anchor
    seed: int


@dataclass(frozen=True)
class _Half:
    """One half of the rows to train on. Its arrays have the other half's rows too."""

    trains: Array
    inputs: Array
    values: Array
    """What the trees are to learn."""


class _Quantile(NamedTuple):
    """A quantile of a half's values: a start, and trees that move from it."""

    start: float
    trees: BoostedTrees | None


def learned_anchors(
    X: Matrix, means: Array, errors: Array, *, target: int, halves: Array, plan: Plan
) -> tuple[Anchors, ...]:
    """The anchors from the rows where `halves` is 0, and from those where it is 1.

    `errors` are those of one target, in units of its trend. `means` has all the targets.
    """
    masks = [halves == 0, halves == 1]
    chosen = [_telling_inputs(X[trains], means[trains], errors[trains], target) for trains in masks]
    sizes = [_Half(trains, inputs.of(X, means), _sizes(errors)) for trains, inputs in zip(masks, chosen, strict=True)]
    scale_trees = _cross_fitted(sizes, _SCALE_TREES, _gamma_losses, plan.scale, plan.seed)

    scaled = [
        replace(half, values=errors / row_scales(trees, half.inputs))
        for half, trees in zip(sizes, scale_trees, strict=True)
    ]
    middles = _quantiles(scaled, plan.middle, plan.seed)

    centred = [
        replace(half, values=half.values - middle.start - margins(middle.trees, half.inputs))
        for half, middle in zip(scaled, middles, strict=True)
    ]
    lows = _quantiles(centred, plan.low, plan.seed)
    highs = _quantiles(centred, plan.high, plan.seed)

    return tuple(
        Anchors(
            inputs=inputs,
            scale_trees=trees,
            starts=np.array([quantile.start for quantile in quantiles]),
            anchor_trees=tuple(quantile.trees for quantile in quantiles),
        )
        for inputs, trees, *quantiles in zip(chosen, scale_trees, lows, middles, highs, strict=True)
    )


def _quantiles(halves: Sequence[_Half], anchor: Anchor, seed: int) -> list[_Quantile]:
    """For each half, its values' quantile at the anchor's level."""
    starts = [float(np.quantile(half.values[half.trains], anchor.level)) for half in halves]
    left = [replace(half, values=half.values - start) for half, start in zip(halves, starts, strict=True)]
    settings = _ANCHOR_TREES | {"alpha": anchor.level}
    trees = _cross_fitted(left, settings, partial(_pinball_losses, anchor.level), anchor.growth, seed)
    return list(map(_Quantile, starts, trees))


def _sizes(errors: Array) -> Array:
    return np.asarray(np.abs(errors).clip(_LEAST_SIZE, _MOST_SIZE))


def _telling_inputs(X: Matrix, means: Array, errors: Array, target: int) -> Inputs:
    """All the columns and means; or, of too many, those that correlate most with the errors or their sizes."""
    signals = np.column_stack([errors.clip(-_MOST_SIZE, _MOST_SIZE), _sizes(errors)])
    targets = np.union1d(_most_correlated(means, signals, _MOST_MEANS), [target])
    return Inputs(columns=_most_correlated(X, signals, _MOST_COLUMNS), targets=targets)


def _most_correlated(X: Matrix, signals: Array, n_kept: int) -> Array:
    """The positions of the columns that correlate most with any of the signals."""
    if X.shape[1] <= n_kept:
        return np.arange(X.shape[1])
    signals = (signals - signals.mean(0)) / (signals.std(0) + 1e-12)
    variances = dense((X * X).mean(0)) - dense(X.mean(0)) ** 2
    strengths = np.abs(X.T @ signals).max(1) / np.sqrt(variances.clip(0) + 1e-12)
    return np.sort(np.argsort(-strengths, kind="stable")[:n_kept])


def _cross_fitted(
    halves: Sequence[_Half],
    settings: Mapping[str, Any],
    losses: Callable[[Array, Array], Array],
    growth: Growth,
    seed: int,
) -> Sequence[BoostedTrees | None]:
    """Each half's trees, cut where the other halves' `losses` are least; None unless that clearly beats no trees."""
    if growth.n_rounds == 0:
        return [None] * len(halves)
    settings = {**settings, "num_leaves": growth.n_leaves, "learning_rate": growth.rate}
    counts = [max(1, round(share * growth.n_rounds)) for share in _KEPT_SHARES]
    grown = []
    gains_by_half = []
    for half in halves:
        trees = boosted(half.inputs[half.trains], half.values[half.trains], settings, n_rounds=counts[-1], seed=seed)
        held_out = half.values[~half.trains]
        staged = _staged_margins(trees, half.inputs[~half.trains], counts)
        grown.append(trees)
        gains_by_half.append(losses(held_out, np.zeros(len(held_out))) - losses(held_out, staged))
    gains = np.hstack(gains_by_half)
    best = gains.mean(1).argmax()
    if gains[best].mean() <= _CAUTION * gains[best].std() / np.sqrt(gains.shape[1]):
        return [None] * len(halves)
    return [trees.only(0, counts[best]) for trees in grown]


def _staged_margins(trees: BoostedTrees, inputs: Array, counts: Sequence[int]) -> Array:
    """Counts x rows: the sum of the first so many trees."""
    stages = [trees.only(start, stop).margins(inputs) for start, stop in pairwise([0, *counts])]
    return np.cumsum(stages, axis=0)


def _gamma_losses(sizes: Array, log_scales: Array) -> Array:
    return np.asarray(sizes * np.exp(-log_scales) + log_scales)


def _pinball_losses(level: float, values: Array, quantiles: Array) -> Array:
    return np.asarray((values - quantiles) * (level - (values < quantiles)))
