"""Binary classes whose hypotheses are boxes: thresholds, stumps, intervals and rectangles."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from math import comb, prod

import numpy as np

from labelwise.errors import InputError
from labelwise.losses.base import RowLoss
from labelwise.outputs.spellings import is_binary
from labelwise.runtime.arrays import Array
from labelwise.theory.classes.base import Hypothesis, HypothesisClass
from labelwise.theory.costs import costs

_MOST_SCANS = 2_000_000


@dataclass(frozen=True)
class Box:
    """1 where low <= x <= high in each of the features."""

    features: tuple[int, ...]
    low: tuple[float, ...]
    high: tuple[float, ...]

    def __call__(self, X: Array) -> Array:
        values = X[:, list(self.features)]
        return np.asarray(((values >= self.low) & (values <= self.high)).all(1), np.int64)


_EMPTY = Box((0,), (np.inf,), (np.inf,))


class BinaryClass(HypothesisClass):
    """Labels 0 and 1. ERM is the hypothesis with most gain: what its points save by being called 1."""

    def labels_at(self, point: Array) -> Sequence[int]:
        return (0, 1)

    def consistent(self, X: Array, y: Array, rng: np.random.Generator | None = None) -> Hypothesis | None:
        if not is_binary(y):
            return None
        found = self._separating(X, y.reshape(-1) > 0)
        return found if found is not None and np.array_equal(found(X), y.reshape(-1) > 0) else None

    def least_loss(self, X: Array, y: Array, loss: RowLoss, rng: np.random.Generator | None = None) -> Hypothesis:
        if not is_binary(y) or y.size != len(X):
            raise InputError(f"{type(self).__name__} takes one label of 0 or 1 per point. For more, use a Product.")
        gains = costs(loss, y, np.zeros(len(y))) - costs(loss, y, np.ones(len(y)))
        return self.consistent(X, y) or self._most_gain(X, gains)

    def _separating(self, X: Array, on: Array) -> Hypothesis | None:
        """A hypothesis that is consistent if any is."""
        return self._most_gain(X, np.where(on, 1.0, -1.0))

    def _most_gain(self, X: Array, gains: Array) -> Hypothesis:
        raise NotImplementedError


@dataclass(frozen=True)
class Thresholds(BinaryClass):
    """1 where the feature is at least some level. VC dimension 1."""

    feature: int = 0

    def n_labelings(self, distinct: Array) -> int:
        return len(np.unique(_column(distinct, self.feature))) + 1

    def _most_gain(self, X: Array, gains: Array) -> Box:
        return _best(X, gains, [_ray(X, gains, self.feature, 1)])


@dataclass(frozen=True)
class Stumps(BinaryClass):
    """A threshold on any one feature, in either direction."""

    def _most_gain(self, X: Array, gains: Array) -> Box:
        return _best(X, gains, [_ray(X, gains, feature, side) for feature in range(X.shape[1]) for side in (1, -1)])


@dataclass(frozen=True)
class Intervals(BinaryClass):
    """1 where the feature lies in an interval, which may be empty. VC dimension 2."""

    feature: int = 0

    def n_labelings(self, distinct: Array) -> int:
        return comb(len(np.unique(_column(distinct, self.feature))) + 1, 2) + 1

    def _most_gain(self, X: Array, gains: Array) -> Box:
        low, high = _interval(_column(X, self.feature), gains)
        return Box((self.feature,), (low,), (high,))


@dataclass(frozen=True)
class Rectangles(BinaryClass):
    """1 inside a box with sides along the axes, which may be empty. VC dimension twice the number of features."""

    def _separating(self, X: Array, on: Array) -> Box:
        return Box(tuple(range(X.shape[1])), tuple(X[on].min(0)), tuple(X[on].max(0))) if on.any() else _EMPTY

    def _most_gain(self, X: Array, gains: Array) -> Box:
        sides = [np.unique(column[gains > 0]) for column in X.T[:-1]]
        if (scans := prod(comb(len(own) + 1, 2) for own in sides)) > _MOST_SCANS:
            raise InputError(f"Exact ERM over rectangles would take {scans:,} scans here. Use fewer rows or features.")
        return _best(X, gains, [_EMPTY, *_boxes(X, gains, (), ())])


def _boxes(X: Array, gains: Array, low: tuple[float, ...], high: tuple[float, ...]) -> Iterator[Box]:
    """The best box within these first sides. Some best box has a gaining point on each of its sides."""
    column = X[:, len(low)]
    if len(low) == X.shape[1] - 1:
        first, last = _interval(column, gains)
        yield Box(tuple(range(X.shape[1])), (*low, first), (*high, last))
        return
    inner = (
        box
        for first, last in combinations_with_replacement(np.unique(column[gains > 0]).tolist(), 2)
        for inside in [(column >= first) & (column <= last)]
        for box in _boxes(X[inside], gains[inside], (*low, first), (*high, last))
    )
    yield max(inner, key=lambda box: float(gains @ box(X)), default=_EMPTY)


def _column(X: Array, feature: int) -> Array:
    if not 0 <= feature < X.shape[1]:
        raise InputError(f"feature is {feature}, but the points have {X.shape[1]}. Count them from 0.")
    return X[:, feature]


def _best(X: Array, gains: Array, boxes: list[Box]) -> Box:
    return max(boxes, key=lambda box: round(float(gains @ box(X)), 9))


def _running(values: Array, gains: Array) -> tuple[Array, Array]:
    """The distinct values, and the gain of all points below each, and of all."""
    distinct, back = np.unique(values, return_inverse=True)
    return distinct, np.append(0, np.bincount(back, gains).cumsum()).round(9)


def _ray(X: Array, gains: Array, feature: int, side: int) -> Box:
    distinct, below = _running(side * _column(X, feature), gains)
    level = float(np.append(distinct, np.inf)[below.argmin()])
    return Box((feature,), (level,), (np.inf,)) if side > 0 else Box((feature,), (-np.inf,), (-level,))


def _interval(values: Array, gains: Array) -> tuple[float, float]:
    distinct, below = _running(values, gains)
    end = int((below - np.minimum.accumulate(below)).argmax())
    return (float(distinct[below[:end].argmin()]), float(distinct[end - 1])) if end else (np.inf, np.inf)
