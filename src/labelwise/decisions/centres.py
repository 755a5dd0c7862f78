"""From a predicted mean to the point of least expected loss: a median for l1, a minimax centre for linf."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from labelwise.errors import require
from labelwise.losses.base import Loss
from labelwise.losses.real import Linf, Lp
from labelwise.runtime.arrays import Array, Matrix, canonical
from labelwise.runtime.compiling import kernel
from labelwise.runtime.stored import stored

_HALVINGS, _DESCENTS = 30, 60
_MOST_TRIED = 64


@stored("rule.centre")
@dataclass(frozen=True)
class Centre:
    """Shift the mean as the training errors advise, then go part of the way to the centre of similar rows' targets."""

    power: float
    """The loss's p; infinite for linf."""
    shift: Array
    share: float = 0.0
    points: Array | None = None
    """The training rows' targets."""
    levels: Array | None = None
    """Under a user's own loss, the quantile of each target that stands in for the median."""
    stretch: Array | None = None
    """Under a user's own loss, the share by which each mean's distance from the overall mean grows."""

    def __post_init__(self) -> None:
        require(self.power > 0 and self.shift.ndim == 1 and (self.share == 0 or self.points is not None), "a centre")

    def decide(self, means: Array, weights: Matrix | None) -> Array:
        if self.points is None:
            return self._shifted(means)
        return self.toward(means, centres(weights, self.points, self.power, self.levels))

    def toward(self, means: Array, local: Array) -> Array:
        shifted = self._shifted(means)
        return np.asarray(shifted + self.share * np.nan_to_num(local - shifted))

    def describe(self) -> str:
        kind = {1: "median", np.inf: "minimax centre"}.get(self.power, f"l{self.power:g} centre")
        start = f"mean + {kind} of the errors" if self.shift.any() else "mean"
        if self.levels is not None:
            kind, start = "quantile", "mean, moved to suit the loss"
        return f"{start}, {self.share:.0%} toward the local {kind}" if self.share else start

    def _shifted(self, means: Array) -> Array:
        return np.asarray((means if self.stretch is None else means * (1 + self.stretch)) + self.shift)


def loss_power(loss: Loss) -> float:
    """A user's own function starts from medians."""
    return loss.p if isinstance(loss, Lp) else np.inf if isinstance(loss, Linf) else 1.0


def overall_centre(points: Array, power: float) -> Array:
    return np.nan_to_num(centres(sparse.csr_array(np.ones((1, len(points)))), points, power)).ravel()


def centres(weights: Matrix, points: Array, power: float, levels: Array | None = None) -> Array:
    """For each row of weights on the points, the vector of least weighted loss; NaN where no point knows a target.

    At a power of 1, `levels` asks for those quantiles in place of the medians.
    """
    rows = canonical(weights, float)
    require(points.ndim == 2 and rows.shape[1] == len(points), "a point for each weight")
    levels = np.full(points.shape[1], 0.5) if levels is None else levels.astype(float)
    require(levels.shape == points.shape[1:], "a level for each target")
    parts = rows.indptr.astype(np.int64), rows.indices.astype(np.int64), rows.data, np.ascontiguousarray(points, float)
    return _minimax_centres(*parts) if power == np.inf else _power_centres(*parts, float(power), levels)


@kernel
def _power_centres(indptr: Array, indices: Array, weights: Array, points: Array, p: float, levels: Array) -> Array:
    result = np.full((len(indptr) - 1, points.shape[1]), np.nan)
    values, masses = np.empty(len(points)), np.empty(len(points))
    for row in range(len(result)):
        for target in range(points.shape[1]):
            n = 0
            for entry in range(indptr[row], indptr[row + 1]):
                if not np.isnan(points[indices[entry], target]):
                    values[n], masses[n] = points[indices[entry], target], weights[entry]
                    n += 1
            if n:
                result[row, target] = (
                    _convex(values[:n], masses[:n], p, levels[target])
                    if p >= 1
                    else _concave(values[:n], masses[:n], p)
                )
    return result


@kernel
def _convex(values: Array, masses: Array, p: float, level: float) -> float:
    """Halve the interval in which the loss's slope changes sign."""
    low, high = values[0], values[0]
    for value in values:
        low, high = min(low, value), max(high, value)
    for _ in range(_HALVINGS):
        middle, slope = (low + high) / 2, 0.0
        if p == 1:
            for at in range(len(values)):
                slope += masses[at] * (1 - level if values[at] < middle else -level)
        else:
            for at in range(len(values)):
                slope += masses[at] * np.sign(middle - values[at]) * abs(middle - values[at]) ** (p - 1)
        low, high = (low, middle) if slope > 0 else (middle, high)
    return float(low + high) / 2


@kernel
def _concave(values: Array, masses: Array, p: float) -> float:
    """Below p = 1 the least loss is at one of the points. Where they are many, an even sample is tried."""
    best, least = values[0], np.inf
    for tried in range(0, len(values), 1 + len(values) // _MOST_TRIED):
        loss = 0.0
        for at in range(len(values)):
            loss += masses[at] * abs(values[tried] - values[at]) ** p
        if loss < least:
            best, least = values[tried], loss
    return float(best)


@kernel
def _minimax_centres(indptr: Array, indices: Array, weights: Array, points: Array) -> Array:
    """Subgradient descent from the weighted mean."""
    result, push = np.full((len(indptr) - 1, points.shape[1]), np.nan), np.empty(points.shape[1])
    for row in range(len(result)):
        at, entries, step = result[row], range(indptr[row], indptr[row + 1]), 0.0
        for target in range(len(at)):
            total, mass = 0.0, 0.0
            for entry in entries:
                if not np.isnan(points[indices[entry], target]):
                    total, mass = total + weights[entry] * points[indices[entry], target], mass + weights[entry]
            at[target] = total / mass
        for descent in range(1, _DESCENTS + 1):
            push[:], loss, mass = 0, 0.0, 1e-300
            for entry in entries:
                worst, error = 0, 0.0
                for target in range(len(at)):
                    if abs(points[indices[entry], target] - at[target]) > abs(error):
                        worst, error = target, points[indices[entry], target] - at[target]
                push[worst] += weights[entry] * np.sign(error)
                loss, mass = loss + weights[entry] * abs(error), mass + weights[entry]
            step = step or loss / mass / 2
            for target in range(len(at)):
                at[target] += step / descent**0.7 * push[target] / mass
    return result
