"""An interval that holds at every moment at once (Howard, Ramdas, McAuliffe and Sekhon's empirical Bernstein bound).

Let S be the sum of the losses minus their expectations given the past, and V the sum of their squared distances from
any forecast made in advance. For each rate r in [0, 1), exp(r S - (-ln(1 - r) - r) V) is a supermartingale. So is a
mixture over rates, and by Ville's inequality it ever reaches 2 / delta with probability at most delta / 2.

What is bounded is the running mean of the expected losses, which may drift. So each interval stands alone: to
intersect it with earlier ones would assume a fixed mean.
"""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from labelwise.runtime.arrays import Array
from labelwise.runtime.stored import stored

_RATES = 0.9 * 0.7 ** np.arange(36)
_SHARES = 1 / (np.arange(36) + 3.0) ** 1.2


@stored("online.running_loss")
@dataclass(frozen=True)
class RunningLoss:
    """What the interval needs to know of the losses so far: their number, their sum, and V."""

    n: int = 0
    total: float = 0.0
    variation: float = 0.0

    @property
    def mean(self) -> float | None:
        return self.total / self.n if self.n else None

    def after(self, losses: Array) -> "RunningLoss":
        """The state after these further losses. Sums are taken in order, so the batches' sizes do not matter."""
        totals = np.cumsum(np.append(self.total, losses))
        forecasts = (totals[:-1] + 0.5) / (self.n + np.arange(len(losses)) + 1)
        variation = np.cumsum(np.append(self.variation, (losses - forecasts) ** 2))[-1]
        return RunningLoss(self.n + len(losses), float(totals[-1]), float(variation))

    def interval(self, delta: float) -> tuple[float, float]:
        """The ends of an interval for the mean expected loss so far. All such intervals hold together."""
        if self.n == 0:
            return 0.0, 1.0
        log_shares = np.log(_SHARES / _SHARES.sum())
        penalties = (np.log1p(-_RATES) + _RATES) * self.variation
        offsets = log_shares + penalties + np.log(delta / 2)
        # The margin is the sum S at which the mixture reaches 2 / delta. Any one rate alone reaches it later.
        furthest = float((-offsets / _RATES).min()) + 1
        margin = optimize.brentq(lambda S: special.logsumexp(offsets + _RATES * S), 0, furthest) + 1e-9
        return max((self.total - margin) / self.n, 0.0), min((self.total + margin) / self.n, 1.0)
