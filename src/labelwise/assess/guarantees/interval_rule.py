"""From a prediction to intervals: each row's own range, stretched about its median by one factor for each target.

The intervals of a larger stretch hold those of a smaller one, and some stretch reaches any value that is not below its
target's floor. A promise needs no more than that. The quantiles may be poor estimates, which costs only width.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from labelwise.errors import ModelFileError, require
from labelwise.outputs.prediction import Interval, Prediction
from labelwise.runtime.arrays import Array
from labelwise.runtime.stored import stored

_SHARES_BELOW = np.array([0.5, 0.3, 0.7, 0.1, 0.9])
"""The ways to part the misses between the two sides of a range. Promises in model files rest on these very numbers."""


class _Ranges(NamedTuple):
    """Each part is rows x targets."""

    centre: Array
    below: Array
    """How far a stretch of 1 reaches down from the centre. It is positive."""
    above: Array
    core: Interval
    """What every stretch holds."""


@stored("rule.intervals")
@dataclass(frozen=True, kw_only=True)
class IntervalRule:
    """Each array has a value for each target."""

    miss_rate: float | None
    """The share of values that a row's range leaves out, by the model's quantiles; None if it estimates none."""
    least_reach: Array
    """A range reaches at least so far to each side. With no quantiles, it reaches just so far."""
    floors: Array
    """No limit is lower."""
    holds_prediction: bool
    """Whether each interval holds the point prediction."""
    stretches: Array

    def __post_init__(self) -> None:
        arrays = (self.least_reach, self.floors, self.stretches)
        require(self.floors.ndim == 1 and all(each.shape == self.floors.shape for each in arrays), "a value a target")
        require(self.miss_rate is None or 0 < self.miss_rate <= 1, "a share of misses")
        require(np.isfinite(self.least_reach).all() and (self.least_reach > 0).all(), "positive reaches")
        require(np.isfinite(self.stretches).all() and (self.stretches >= 0).all(), "finite stretches")
        require((self.floors < np.inf).all(), "floors")

    def interval(self, prediction: Prediction) -> Interval:
        centre, below, above, core = self._ranges(prediction)
        with np.errstate(over="ignore"):
            lower = np.minimum(centre - self.stretches * below, core.lower)
            upper = np.maximum(centre + self.stretches * above, core.upper)
        return Interval(np.maximum(lower, self.floors), upper)

    def stretches_needed(self, prediction: Prediction, truth: Array) -> Array:
        """Rows x targets: the least stretch that holds each value; infinite if none does, and NaN if it is unknown."""
        centre, below, above, core = self._ranges(prediction)
        with np.errstate(over="ignore"):
            needed = np.maximum((centre - truth) / below, (truth - centre) / above)
        needed[core.holds(truth)] = 0
        needed[truth < self.floors] = np.inf
        return np.asarray(needed)

    def _ranges(self, prediction: Prediction) -> _Ranges:
        point = np.maximum(prediction.decision, self.floors)
        if self.miss_rate is None:
            low, centre, high = point, point, point
        else:
            low, centre, high = np.maximum(_narrowest_range(prediction, self.miss_rate), self.floors)
        held = point if self.holds_prediction else centre
        # Many values may lie on the floor itself. A range that starts there must not lose them all when it shrinks.
        starts_at_floor = low - self.least_reach <= self.floors
        lowest = np.where(starts_at_floor, self.floors, np.minimum(centre, held))
        return _Ranges(
            centre=centre,
            below=np.maximum(centre - low, self.least_reach),
            above=np.maximum(high - centre, self.least_reach),
            core=Interval(lowest, np.maximum(centre, held)),
        )


def _narrowest_range(prediction: Prediction, miss_rate: float) -> Array:
    """The low quantile, the median and the high quantile, each rows x targets, of a range that leaves out so much.

    Where the noise is skewed, the narrowest range leaves out more of the long tail than of the short one.
    """
    low_levels = miss_rate * _SHARES_BELOW
    levels, places = np.unique([*low_levels, *(low_levels + 1 - miss_rate), 0.5], return_inverse=True)
    quantiles = prediction.quantiles(levels)
    if quantiles is None:
        raise ModelFileError("expected a model that estimates quantiles")
    lows, highs = np.split(quantiles[places[:-1]], 2)
    narrowest = (highs - lows).argmin(0)
    low = np.choose(narrowest, lows)
    high = np.choose(narrowest, highs)
    return np.stack([low, quantiles[places[-1]].clip(low, high), high])
