"""The ways in which `BanditClassifier` can answer. Each is a distribution over label sets, with known chances."""

from dataclasses import dataclass

import numpy as np

from labelwise.errors import require
from labelwise.losses.base import RowLoss
from labelwise.losses.label_sets import Costs, FBeta, Jaccard
from labelwise.online.weights import draw
from labelwise.runtime.arrays import Array
from labelwise.runtime.stored import stored

N_SETS = 32
_SHARPEN, _GREED, _DECAY = 150.0, 3.0, 0.998


@dataclass(frozen=True)
class Coins:
    """Each label is tossed on its own."""

    chances: Array

    def draw(self, rng: np.random.Generator) -> Array:
        return np.asarray(rng.random(len(self.chances)) < self.chances)

    def probability(self, labels: Array) -> float:
        return float(np.where(labels, self.chances, 1 - self.chances).prod())


@dataclass(frozen=True)
class Lottery:
    sets: Array
    chances: Array

    def draw(self, rng: np.random.Generator) -> Array:
        return np.asarray(self.sets[draw(self.chances, rng)])

    def probability(self, labels: Array) -> float:
        return float(self.chances @ (self.sets == labels).all(1))


def around_best(loss: RowLoss, logits: Array, rounds: int) -> Coins:
    """Coins that lean, more as rounds pass, toward the side of the loss's threshold that each label is on."""
    level, P = np.array(0.5), 1 / (1 + np.exp(-logits))
    if isinstance(loss, Costs):
        miss, false_alarm = loss.prices(len(P))
        level = (false_alarm + 1e-9) / (miss + false_alarm + 2e-9)
    elif isinstance(loss, FBeta | Jaccard):
        weight, hits = loss.beta**2 if isinstance(loss, FBeta) else 1, np.sort(P)[::-1].cumsum()
        level = (hits / (np.arange(1, len(P) + 1) + weight * hits[-1])).max()
    lean = (logits - np.log(level / (1 - level))) * np.sqrt(1 + rounds / _SHARPEN)
    return Coins(1 / (1 + np.exp(-lean.clip(-12, 12))))


@stored("online.shortlist")
@dataclass
class Shortlist:
    """A few label sets that the user gave, or that were seen to be exactly right."""

    sets: Array
    worth: Array
    """How often each has lately seemed to be the truth."""
    losses: Array
    """Truths x answers."""

    def __post_init__(self) -> None:
        require(
            self.sets.dtype == bool and self.losses.shape == (len(self.sets),) * 2 == self.worth.shape * 2,
            "a shortlist",
        )

    @classmethod
    def of(cls, sets: Array, worth: Array, loss: RowLoss) -> "Shortlist":
        n = len(sets)
        return cls(
            sets, worth, loss.per_row(sets.repeat(n, 0), np.tile(sets, (n, 1))).reshape(n, n) if n else np.zeros((0, 0))
        )

    def lottery(self, chances: Array, rounds: int) -> Lottery:
        """Weights that fall with the gap to the least expected loss (Abe and Long; Foster and Rakhlin)."""
        expected = chances @ self.losses
        gaps = (expected - expected.min()) / max(self.losses.max(), 1e-9)
        shares = 1 / (len(gaps) + _GREED * len(gaps) ** 0.5 * (rounds + 1) ** 0.5 * gaps)
        shares[gaps.argmin()] += 1 - shares.sum()
        return Lottery(self.sets, shares)

    def constant(self, frequencies: Array) -> Lottery:
        return Lottery(self.sets[[(frequencies @ self.losses).argmin()]], np.ones(1))


@stored("online.standings")
@dataclass
class Standings:
    """Each policy's recent mean loss, over the rounds that it may have been behind."""

    totals: Array
    counts: Array

    def log_weights(self) -> Array:
        # A policy that has been little tried is given the benefit of the doubt.
        means = (self.totals + 0.1) / (self.counts + 0.2)
        spread = np.sqrt(max(means.min() * (1 - means.min()), 0.01))
        return np.asarray(-(means - spread / np.sqrt(self.counts + 1)) * np.sqrt(self.counts.sum() + 1) * 2 / spread)

    def record(self, credit: Array, loss: float) -> None:
        self.totals, self.counts = _DECAY * self.totals + credit * loss, _DECAY * self.counts + credit
