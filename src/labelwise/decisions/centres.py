"""From a predicted mean to the point of least expected loss: a median for l1, a minimax centre for linf."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from labelwise.errors import require
from labelwise.outputs.scores import Scores
from labelwise.runtime.arrays import Array, Matrix, canonical
from labelwise.runtime.compiling import kernel
from labelwise.runtime.stored import stored

_HALVINGS = 30
_DESCENTS = 60
_MOST_TRIED = 64


@stored("rule.centre")
@dataclass(frozen=True)
class Centre:
    """Shift the mean as the training errors advise, then go part of the way to the centre of similar rows' targets."""

    power: float
    """The loss's p; infinite for linf."""
    shift: Array
    """What is added to each target's mean."""
    share: float = 0.0
    """How much of the way to the centre of similar rows' targets it goes, from 0 to 1."""
    points: Array | None = None
    """The training rows' targets."""
    levels: Array | None = None
    """Under a user's own loss, the quantile of each target that stands in for the median."""
    stretch: Array | None = None
    """Under a user's own loss, the share by which each mean's distance from the overall mean grows."""
    level: float | None = None
    """The quantile that a named loss asks for, if it names one."""
    from_spread: bool = False
    """Whether it is to be given each row's quantile at `level`, or its median, in place of its mean."""

    def __post_init__(self) -> None:
        require(self.power > 0 and self.shift.ndim == 1 and (self.share == 0 or self.points is not None), "a centre")
        require(self.level is None or 0 < self.level < 1, "a level between 0 and 1")

    def decide(self, scores: Scores) -> Array:
        if self.points is None:
            return self._shifted(scores.values)
        return self.toward(scores.values, self.local_centres(scores.weights, self.points))

    def local_centres(self, weights: Matrix, points: Array) -> Array:
        """Each row's centre of similar rows' targets, given its `weights` on the training rows' `points`."""
        return centres(weights, points, self.power, self.levels if self.level is None else self.level)

    def toward(self, means: Array, local_centres: Array) -> Array:
        """The answers, given each row's centre of similar rows' targets. Where that is NaN the shifted mean stays."""
        shifted = self._shifted(means)
        return np.asarray(shifted + self.share * np.nan_to_num(local_centres - shifted))

    def describe(self) -> str:
        if self.levels is None:
            centre = {1: "median", np.inf: "minimax centre"}.get(self.power, f"l{self.power:g} centre")
            if self.level is not None:
                centre = f"{self.level:g} quantile"
            start = f"mean + {centre} of the errors" if self.shift.any() else "mean"
            if self.from_spread:
                start = f"{centre} of the row's spread"
        else:
            centre = "quantile"
            start = "mean, moved to suit the loss"
        return f"{start}, {self.share:.0%} toward the local {centre}" if self.share else start

    def _shifted(self, means: Array) -> Array:
        stretched = means if self.stretch is None else means * (1 + self.stretch)
        return np.asarray(stretched + self.shift)


def overall_centre(points: Array, power: float, level: float | None = None) -> Array:
    """The one vector of least loss over all the points; 0 for a target that none of them knows.

    At a power of 1, `level` asks for that quantile in place of the median.
    """
    equal_weights = sparse.csr_array(np.ones((1, len(points))))
    return np.nan_to_num(centres(equal_weights, points, power, level)).ravel()


def centres(weights: Matrix, points: Array, power: float, levels: Array | float | None = None) -> Array:
    """For each row of weights on the points, the vector of least weighted loss; NaN where no point knows a target.

    At a power of 1, `levels` asks for quantiles in place of the medians: one level, or one for each target.
    """
    rows = canonical(weights, float)
    require(points.ndim == 2 and rows.shape[1] == len(points), "a point for each weight")
    levels = np.asarray(0.5 if levels is None else levels, float)
    if levels.ndim == 0:
        levels = np.full(points.shape[1], levels)
    require(levels.shape == points.shape[1:], "a level for each target")
    indptr = rows.indptr.astype(np.int64)
    indices = rows.indices.astype(np.int64)
    points = np.ascontiguousarray(points, float)
    if power == np.inf:
        return _minimax_centres(indptr, indices, rows.data, points)
    return _power_centres(indptr, indices, rows.data, points, float(power), levels)


@kernel
def _power_centres(indptr: Array, indices: Array, weights: Array, points: Array, p: float, levels: Array) -> Array:
    """For each CSR row of weights and each target, the value of least weighted |error| ** p."""
    result = np.full((len(indptr) - 1, points.shape[1]), np.nan)
    values = np.empty(len(points))
    masses = np.empty(len(points))
    for row in range(len(result)):
        for target in range(points.shape[1]):
            n_known = 0
            for entry in range(indptr[row], indptr[row + 1]):
                if not np.isnan(points[indices[entry], target]):
                    values[n_known] = points[indices[entry], target]
                    masses[n_known] = weights[entry]
                    n_known += 1
            if n_known == 0:
                continue
            if p >= 1:
                result[row, target] = _convex_centre(values[:n_known], masses[:n_known], p, levels[target])
            else:
                result[row, target] = _concave_centre(values[:n_known], masses[:n_known], p)
    return result


@kernel
def _convex_centre(values: Array, masses: Array, p: float, level: float) -> float:
    """The centre for p >= 1, by halving the interval in which the loss's slope changes sign."""
    low = high = values[0]
    for value in values:
        low = min(low, value)
        high = max(high, value)
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        slope = 0.0
        if p == 1:
            for at in range(len(values)):
                slope += masses[at] * (1 - level if values[at] < middle else -level)
        else:
            for at in range(len(values)):
                slope += masses[at] * np.sign(middle - values[at]) * abs(middle - values[at]) ** (p - 1)
        if slope > 0:
            high = middle
        else:
            low = middle
    return float(low + high) / 2


@kernel
def _concave_centre(values: Array, masses: Array, p: float) -> float:
    """The centre for p < 1, which is one of the values. Where they are many, an even sample is tried."""
    best = values[0]
    least_loss = np.inf
    for tried in range(0, len(values), 1 + len(values) // _MOST_TRIED):
        loss = 0.0
        for at in range(len(values)):
            loss += masses[at] * abs(values[tried] - values[at]) ** p
        if loss < least_loss:
            best = values[tried]
            least_loss = loss
    return float(best)


@kernel
def _minimax_centres(indptr: Array, indices: Array, weights: Array, points: Array) -> Array:
    """For each CSR row of weights, the vector whose largest error is least on average over the points.

    It is found by subgradient descent from the weighted mean: each point pulls on the target that is furthest off.
    """
    n_targets = points.shape[1]
    result = np.full((len(indptr) - 1, n_targets), np.nan)
    pull = np.empty(n_targets)
    for row in range(len(result)):
        centre = result[row]
        entries = slice(indptr[row], indptr[row + 1])
        neighbours = indices[entries]
        masses = weights[entries]
        for target in range(n_targets):
            centre[target] = _known_mean(points[:, target], neighbours, masses)
        total_mass = masses.sum() + 1e-300
        first_step = 0.0
        for descent in range(1, _DESCENTS + 1):
            pull[:] = 0
            loss = 0.0
            for at in range(len(neighbours)):
                worst_target = 0
                worst_error = 0.0
                for target in range(n_targets):
                    error = points[neighbours[at], target] - centre[target]
                    if abs(error) > abs(worst_error):
                        worst_target = target
                        worst_error = error
                pull[worst_target] += masses[at] * np.sign(worst_error)
                loss += masses[at] * abs(worst_error)
            if first_step == 0:
                first_step = loss / total_mass / 2
            for target in range(n_targets):
                centre[target] += first_step / descent**0.7 * pull[target] / total_mass
    return result


@kernel
def _known_mean(values: Array, rows: Array, masses: Array) -> float:
    """The weighted mean of `values[rows]`, leaving out NaN. It is NaN if they all are."""
    total = mass = 0.0
    for at in range(len(rows)):
        if not np.isnan(values[rows[at]]):
            total += masses[at] * values[rows[at]]
            mass += masses[at]
    return total / mass
