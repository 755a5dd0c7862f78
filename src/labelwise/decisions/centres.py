"""From a predicted mean to the point of least expected loss: a median for l1, a minimax centre for linf."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from labelwise.arrays import Array, Matrix, canonical
from labelwise.errors import require
from labelwise.runtime.compiling import kernel

_HALVINGS, _DESCENTS = 30, 60
_MOST_TRIED = 64


@dataclass(frozen=True)
class Centre:
    """Shift the mean as the training errors advise, then go part of the way to the centre of similar rows' targets."""

    power: float
    """The loss's p; infinite for linf."""
    shift: Array
    share: float = 0.0
    points: Array | None = None
    """The training rows' targets."""

    def __post_init__(self) -> None:
        require(self.power > 0 and self.shift.ndim == 1 and (self.share == 0 or self.points is not None), "a centre")

    def decide(self, means: Array, weights: Matrix | None) -> Array:
        if self.points is None:
            return np.asarray(means + self.shift)
        return self.toward(means, centres(weights, self.points, self.power))

    def toward(self, means: Array, local: Array) -> Array:
        shifted = means + self.shift
        return np.asarray(shifted + self.share * np.nan_to_num(local - shifted))

    def describe(self) -> str:
        kind = {1: "median", np.inf: "minimax centre"}.get(self.power, f"l{self.power:g} centre")
        start = f"mean + {kind} of the errors" if self.shift.any() else "mean"
        return f"{start}, {self.share:.0%} toward the local {kind}" if self.share else start


def overall_centre(points: Array, power: float) -> Array:
    return np.nan_to_num(centres(sparse.csr_array(np.ones((1, len(points)))), points, power)).ravel()


def centres(weights: Matrix, points: Array, power: float) -> Array:
    """For each row of weights on the points, the vector of least weighted loss; NaN where no point knows a target."""
    rows = canonical(weights, float)
    require(points.ndim == 2 and rows.shape[1] == len(points), "a point for each weight")
    parts = rows.indptr.astype(np.int64), rows.indices.astype(np.int64), rows.data, np.ascontiguousarray(points, float)
    return _minimax_centres(*parts) if power == np.inf else _power_centres(*parts, float(power))


@kernel
def _power_centres(indptr: Array, indices: Array, weights: Array, points: Array, p: float) -> Array:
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
                    _convex(values[:n], masses[:n], p) if p >= 1 else _concave(values[:n], masses[:n], p)
                )
    return result


@kernel
def _convex(values: Array, masses: Array, p: float) -> float:
    """Halve the interval in which the loss's slope changes sign."""
    low, high = values[0], values[0]
    for value in values:
        low, high = min(low, value), max(high, value)
    for _ in range(_HALVINGS):
        middle, slope = (low + high) / 2, 0.0
        if p == 1:
            for at in range(len(values)):
                slope += masses[at] if values[at] < middle else -masses[at]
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
