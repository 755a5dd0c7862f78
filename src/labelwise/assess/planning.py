"""How many rows a bound or a loss would take."""

import math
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
    # Chernoff's bound for a loss that is always 0 or 1, which has the most variance that the risk allows.
    divergence = special.rel_entr(risk, risk + margin) + special.rel_entr(1 - risk, 1 - risk - margin)
    if divergence < _LEAST_DIVERGENCE:
        raise InputError(f"A margin of {margin:g} would take over {1 / _LEAST_DIVERGENCE:g} rows. Ask for a wider one.")
    low, high = 0, math.ceil(-math.log(delta) / divergence)
    if not zero_one:
        return int(high)
    while high - low > 1:
        middle = (low + high) // 2
        enough = clopper_pearson_upper(math.ceil(risk * middle), middle, delta) <= risk + margin
        low, high = (low, middle) if enough else (middle, high)
    return int(high)


@dataclass(frozen=True)
class PowerLaw:
    """loss = floor + scale * rows ^ -power"""

    floor: float
    scale: float
    power: float

    @classmethod
    def through(cls, sizes: Array, losses: Array) -> "PowerLaw":
        fits = []
        for power in _POWERS:
            x, weights = sizes**-power, (sizes / sizes[-1]) ** 0.25
            scale, floor = np.polyfit(x, losses, 1, w=weights)
            if floor < 0 or scale < 0:
                floor, scale = (
                    (0, (weights**2 * x) @ losses / ((weights * x) @ (weights * x)))
                    if scale > 0
                    else (losses.mean(), 0)
                )
            fits.append((float(np.sum((weights * (floor + scale * x - losses)) ** 2)), floor, scale, power))
        return cls(*map(float, min(fits)[1:]))

    def __call__(self, sizes: Array) -> Array:
        return np.asarray(self.floor + self.scale * sizes**-self.power)

    def rows_for(self, target: float, tried: int) -> float:
        rows = (self.scale / (target - self.floor)) ** (1 / self.power) if target > self.floor else math.inf
        return max(rows, 1) if rows <= _FARTHEST * tried else math.inf
