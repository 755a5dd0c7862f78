"""Binary classes whose hypotheses are boxes: thresholds, stumps, intervals and rectangles.

A box calls the points inside it 1, and the others 0. A point's gain is the loss that is saved by calling it 1 and not
0, and may be negative. A box gains the sum over the points inside it, and the best box is the one that gains most.

A class's VC dimension is the most points that it can label in every possible way.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations_with_replacement
from math import comb, prod

import numpy as np

from labelwise.errors import InputError
from labelwise.runtime.arrays import Array
from labelwise.runtime.checks import check_count
from labelwise.theory.classes.binary import BinaryClass, OnAllFeatures

_MOST_SCANS = 2_000_000
"""The search for the best rectangle is refused if it would pass over the points more often than this."""
_DECIMALS = 9
"""Gains are compared to this many decimals, so that rounding breaks no tie."""


@dataclass(frozen=True)
class Box:
    """The hypothesis that is 1 where each of the `features` lies from its `low` to its `high`, and 0 elsewhere."""

    features: tuple[int, ...]
    low: tuple[float, ...]
    high: tuple[float, ...]

    def __call__(self, X: Array) -> Array:
        values = X[:, list(self.features)]
        return np.asarray(((values >= self.low) & (values <= self.high)).all(axis=1), np.int64)


_EMPTY = Box(features=(0,), low=(np.inf,), high=(np.inf,))
"""The box that holds no point."""


@dataclass(frozen=True)
class Thresholds(BinaryClass):
    """The functions that are 1 where a feature is at least some level, and 0 below it. The VC dimension is 1.

    Parameters
    ----------
    feature : int
        The column of `X` to read, from 0.

    Examples
    --------
    >>> from labelwise.theory import Thresholds
    >>> Thresholds().labelings([0.5, 2.0]).table.tolist()
    [[0, 0], [0, 1], [1, 1]]
    """

    feature: int = 0

    def __post_init__(self) -> None:
        check_count("feature", self.feature, least=0)

    def n_labelings(self, distinct: Array) -> int:
        # The ways to label the points: the lowest that is 1 has any of their values, or none is 1.
        return len(np.unique(_column(distinct, self.feature))) + 1

    def _most_gain(self, X: Array, gains: Array) -> Box:
        """The threshold whose points have the largest sum of `gains`."""
        return _best_ray_up(X, gains, self.feature)


@dataclass(frozen=True)
class Stumps(OnAllFeatures):
    """Decision stumps: the functions that are 1 on either side of a threshold on any one feature.

    Parameters
    ----------
    n_features : int, optional
        The number of features. Only the class's dimensions need it.

    Examples
    --------
    >>> from labelwise.theory import ERM, Stumps
    >>> X = [[0, 5], [1, 1], [2, 6], [3, 2]]
    >>> ERM(Stumps()).fit(X, [0, 1, 0, 1]).predict([[9, 0], [9, 9]])
    array([1, 0])
    """

    def _separating(self, X: Array, is_on: Array) -> Box:
        """A stump on the first feature that has the points where `is_on` all above or all below the others, if any."""
        on = X[is_on]
        off = X[~is_on]
        are_above = on.min(axis=0, initial=np.inf) > off.max(axis=0, initial=-np.inf)
        are_below = on.max(axis=0, initial=-np.inf) < off.min(axis=0, initial=np.inf)
        feature = int((are_above | are_below).argmax())
        best_ray = _best_ray_up if are_above[feature] else _best_ray_down
        return best_ray(X, np.where(is_on, 1.0, -1.0), feature)

    def _most_gain(self, X: Array, gains: Array) -> Box:
        """The stump, of any feature and either direction, whose points have the largest sum of `gains`."""
        rays = []
        for feature in range(X.shape[1]):
            rays += [_best_ray_up(X, gains, feature), _best_ray_down(X, gains, feature)]
        return _best_of(rays, X, gains)


@dataclass(frozen=True)
class Intervals(BinaryClass):
    """The functions that are 1 where a feature lies in some interval, which may be empty. The VC dimension is 2.

    Parameters
    ----------
    feature : int
        The column of `X` to read, from 0.

    Examples
    --------
    >>> from labelwise.theory import Intervals
    >>> Intervals().realises([1, 2, 3], [0, 1, 0]), Intervals().realises([1, 2, 3], [1, 0, 1])
    (True, False)
    """

    feature: int = 0

    def __post_init__(self) -> None:
        check_count("feature", self.feature, least=0)

    def n_labelings(self, distinct: Array) -> int:
        # The ways to label the points: one for each choice of a lowest and a highest value to be 1, and one for none.
        n_values = len(np.unique(_column(distinct, self.feature)))
        return comb(n_values + 1, 2) + 1

    def _most_gain(self, X: Array, gains: Array) -> Box:
        """The interval whose points have the largest sum of `gains`."""
        low, high = _best_interval(_column(X, self.feature), gains)
        return Box((self.feature,), (low,), (high,))


@dataclass(frozen=True)
class Rectangles(OnAllFeatures):
    """The functions that are 1 inside a box with sides along the axes, which may be empty.

    The VC dimension is twice the number of features. On noisy labels the best box is found by an exact search, which
    needs few rows or few features.

    Parameters
    ----------
    n_features : int, optional
        The number of features. Only the class's dimensions need it.

    Examples
    --------
    >>> from labelwise.theory import ERM, Rectangles
    >>> X = [[1, 1], [3, 3], [5, 2], [2, 5]]
    >>> ERM(Rectangles()).fit(X, [1, 1, 0, 0]).predict([[2, 2], [2, 4]])
    array([1, 0])
    """

    def _separating(self, X: Array, is_on: Array) -> Box:
        """The smallest box around the points where `is_on`. If it holds any other point, so does every such box."""
        if not is_on.any():
            return _EMPTY
        return Box(tuple(range(X.shape[1])), low=tuple(X[is_on].min(axis=0)), high=tuple(X[is_on].max(axis=0)))

    def _most_gain(self, X: Array, gains: Array) -> Box:
        """The rectangle whose points have the largest sum of `gains`."""
        # The last feature is scanned once for each choice of the box's sides in all the others.
        n_sides = [len(_possible_sides(column, gains)) for column in X.T[:-1]]
        n_scans = prod(comb(count + 1, 2) for count in n_sides)
        if n_scans > _MOST_SCANS:
            raise InputError(
                f"Exact ERM over rectangles would take {n_scans:,} scans here. Use fewer rows or features."
            )
        return _best_of([_EMPTY, _best_box(X, gains, low=(), high=())], X, gains)


def _best_box(X: Array, gains: Array, low: tuple[float, ...], high: tuple[float, ...]) -> Box:
    """The best box whose sides in the first features are `low` and `high`. `X` has only the points within those."""
    feature = len(low)
    column = X[:, feature]
    if feature == X.shape[1] - 1:
        start, end = _best_interval(column, gains)
        return Box(tuple(range(X.shape[1])), (*low, start), (*high, end))

    def best_for_each_pair_of_sides() -> Iterator[Box]:
        for start, end in combinations_with_replacement(_possible_sides(column, gains), 2):
            inside = (column >= start) & (column <= end)
            yield _best_box(X[inside], gains[inside], (*low, start), (*high, end))

    return max(best_for_each_pair_of_sides(), key=lambda box: float(gains @ box(X)), default=_EMPTY)


def _possible_sides(column: Array, gains: Array) -> list[float]:
    """The distinct values in `column` of the points with a positive gain. Some best box has one on each side."""
    return list(np.unique(column[gains > 0]).tolist())


def _best_of(boxes: list[Box], X: Array, gains: Array) -> Box:
    """The box that gains most; the first on a tie."""
    return max(boxes, key=lambda box: round(float(gains @ box(X)), _DECIMALS))


def _best_ray_up(X: Array, gains: Array, feature: int) -> Box:
    """The best box of the form `feature` >= level."""
    level = _best_lower_end(_column(X, feature), gains)
    return Box((feature,), low=(level,), high=(np.inf,))


def _best_ray_down(X: Array, gains: Array, feature: int) -> Box:
    """The best box of the form `feature` <= level."""
    level = -_best_lower_end(-_column(X, feature), gains)
    return Box((feature,), low=(-np.inf,), high=(level,))


def _best_lower_end(values: Array, gains: Array) -> float:
    """The level such that the points with `values` >= level gain most. It is infinite if none should be 1."""
    distinct, gain_below = _gain_below(values, gains)
    return float(np.append(distinct, np.inf)[gain_below.argmin()])


def _best_interval(values: Array, gains: Array) -> tuple[float, float]:
    """The ends of the interval that gains most. Both are infinite if none gains."""
    distinct, gain_below = _gain_below(values, gains)
    # The interval over distinct[start:stop] gains gain_below[stop] - gain_below[start].
    best_gain_by_stop = gain_below - np.minimum.accumulate(gain_below)
    stop = int(best_gain_by_stop.argmax())
    if stop == 0:
        return np.inf, np.inf
    start = gain_below[:stop].argmin()
    return float(distinct[start]), float(distinct[stop - 1])


def _gain_below(values: Array, gains: Array) -> tuple[Array, Array]:
    """The sorted distinct values, and for each the summed gain of the points with a smaller value.

    The second array has one more entry at its end: the summed gain of all the points.
    """
    distinct, position = np.unique(values, return_inverse=True)
    gain_at = np.bincount(position, weights=gains)
    return distinct, np.append(0, gain_at.cumsum()).round(_DECIMALS)


def _column(X: Array, feature: int) -> Array:
    """Every point's value of the feature, which must be one that the points have."""
    if feature >= X.shape[1]:
        raise InputError(f"feature is {feature}, but the points have {X.shape[1]}. Count them from 0.")
    return X[:, feature]
