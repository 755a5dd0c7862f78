"""How many rows a bound or a loss would take."""

import math
from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
from scipy import special

from labelwise.bounds.binomial import clopper_pearson_upper
from labelwise.errors import InputError
from labelwise.runtime.arrays import Array

_POWERS = np.linspace(0.1, 1, 19)
_LEAST_DIVERGENCE = 1e-14
"""Below this it is lost in rounding."""
_FARTHEST = 1000
"""No estimate is given beyond this many times the rows that were tried."""


def certifying_rows(margin: float, risk: float | None, delta: float, zero_one: bool) -> int:
    """Held-out rows at which the bound is `margin` above an observed `risk`; with None, above the worst risk."""
    if not 0 < margin < 1 or not 0 <= (risk or 0) < 1 - margin:
        raise InputError("--margin and --risk must be between 0 and 1, and so must their sum. Try --margin 0.02.")
    risk = (1 - margin) / 2 if risk is None else risk
    rate = divergence(risk, risk + margin)
    if rate < _LEAST_DIVERGENCE:
        raise InputError(f"A margin of {margin:g} would take over {1 / _LEAST_DIVERGENCE:g} rows. Ask for a wider one.")
    enough_for_any_loss = math.ceil(-math.log(delta) / rate)
    if not zero_one:
        return enough_for_any_loss

    def is_enough(n_rows: int) -> bool:
        return clopper_pearson_upper(math.ceil(risk * n_rows), n_rows, delta) <= risk + margin

    return bisect_left(range(enough_for_any_loss), True, lo=1, key=is_enough)


def divergence(seen: float, claimed: float) -> float:
    """By Chernoff's bound, n losses in [0, 1] of mean `claimed` average `seen` with chance under exp(-n times this)."""
    return float(special.rel_entr(seen, claimed) + special.rel_entr(1 - seen, 1 - claimed))


@dataclass(frozen=True)
class PowerLaw:
    """loss = floor + scale * rows ^ -power"""

    floor: float
    scale: float
    power: float

    @classmethod
    def through(cls, sizes: Array, losses: Array) -> "PowerLaw":
        """The law that fits these points best, by least squares with more weight on the larger sizes."""
        weights = (sizes / sizes[-1]) ** 0.25
        laws = [cls._with_power(power, sizes, losses, weights) for power in _POWERS.tolist()]
        return min(laws, key=lambda law: float(np.sum((weights * (law(sizes) - losses)) ** 2)))

    @classmethod
    def _with_power(cls, power: float, sizes: Array, losses: Array, weights: Array) -> "PowerLaw":
        """The best law of this power that neither rises nor falls below 0."""
        decay = sizes**-power
        scale, floor = np.polyfit(decay, losses, 1, w=weights)
        if floor >= 0 and scale >= 0:
            return cls(float(floor), float(scale), power)
        if scale <= 0:
            return cls(float(losses.mean()), 0.0, power)
        weighted = weights * decay
        return cls(0.0, float(weighted @ (weights * losses) / (weighted @ weighted)), power)

    def __call__(self, sizes: Array) -> Array:
        return np.asarray(self.floor + self.scale * sizes**-self.power)

    def rows_for(self, target: float, tried: int) -> float:
        """The rows at which the loss reaches `target`; infinite if never, or far beyond the `tried` rows."""
        rows = (self.scale / (target - self.floor)) ** (1 / self.power) if target > self.floor else math.inf
        return max(rows, 1) if rows <= _FARTHEST * tried else math.inf


@dataclass(frozen=True, kw_only=True)
class LearningCurve:
    """A held-out loss by the number of training rows."""

    loss: str
    sizes: Array
    losses: Array
    weakest: dict[str, Array]
    """For the weakest outputs, or those that the user named: the `output_measure` at each size."""
    are_named: bool
    output_measure: str
    fit: PowerLaw
    refits: tuple[PowerLaw, ...]
    """The fit again, with the held-out rows and the training draws resampled."""
    notes: tuple[str, ...]

    def rows_for(self, target: float) -> tuple[int | None, int | None, int | None]:
        """The estimate, and the ends of a range that holds it and 80% of the refits. None is "not in sight"."""
        estimate = self.fit.rows_for(target, self.sizes[-1])
        others = sorted(refit.rows_for(target, self.sizes[-1]) for refit in self.refits)
        tenth = len(others) // 10
        return _rounded(estimate), _rounded(min(estimate, others[tenth])), _rounded(max(estimate, others[-tenth]))


def _rounded(rows: float) -> int | None:
    """To two digits; None for infinity."""
    return None if math.isinf(rows) else math.ceil(float(f"{rows:.2g}"))
