"""The ways in which `BanditClassifier` can answer. Each is a distribution over label sets, with known chances."""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from labelwise.errors import require
from labelwise.losses.base import RowLoss
from labelwise.online.weights import draw, shares_of
from labelwise.runtime.arrays import Array
from labelwise.runtime.stored import stored

N_POLICIES = 3
N_FOUND_SETS = 32
"""The room on the shortlist beyond the user's candidates."""
_SHARPENING_ROUNDS = 150.0
"""After about this many rounds, the policy per label begins to explore less."""
_WORTH_MEMORY = 0.999
_NEW_SET_WORTH = 2
_STANDINGS_MEMORY = 0.998
_LEAST_SHARE = 0.01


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
    """One of a few label sets is drawn."""

    sets: Array
    chances: Array

    def draw(self, rng: np.random.Generator) -> Array:
        return np.asarray(self.sets[draw(self.chances, rng)])

    def probability(self, labels: Array) -> float:
        return float(self.chances @ (self.sets == labels).all(1))


Policy: TypeAlias = Coins | Lottery


def per_label_policy(loss: RowLoss, log_odds: Array, n_rounds: int) -> Coins:
    """Coins that lean, more as rounds pass, toward the side of the loss's threshold that each label is on."""
    threshold = _threshold(loss, log_odds)
    lean = (log_odds - np.log(threshold / (1 - threshold))) * np.sqrt(1 + n_rounds / _SHARPENING_ROUNDS)
    return Coins(1 / (1 + np.exp(-lean.clip(-12, 12))))


def _threshold(loss: RowLoss, log_odds: Array) -> Array | float:
    """The probability above which a label is worth choosing: one for all labels, or one each. It is never 0 or 1."""
    traits = loss.traits
    if traits.additive:
        miss, false_alarm = loss.prices(len(log_odds))
        return np.asarray((false_alarm + 1e-9) / (miss + false_alarm + 2e-9))
    if traits.overlap is not None:
        # Item k is for choosing the k + 1 likeliest labels. For F1 the best ratio is half the best expected score.
        expected_hits = np.sort(1 / (1 + np.exp(-log_odds)))[::-1].cumsum()
        n_chosen = np.arange(1, len(log_odds) + 1)
        expected_true = expected_hits[-1]
        return float((expected_hits / (n_chosen + traits.overlap.miss * expected_true)).max())
    return 0.5


class Growth(NamedTuple):
    """A shortlist that has gained a set, and that set's place on it."""

    shortlist: "Shortlist"
    place: int


@stored("online.shortlist")
@dataclass
class Shortlist:
    """A few label sets that the user gave, or that were seen to be exactly right."""

    sets: Array
    worth: Array
    """How often each has lately seemed to be the truth."""
    losses: Array
    """Truths x answers: the loss of answering with one set when another is true."""

    def __post_init__(self) -> None:
        n_sets = len(self.sets)
        require(self.sets.dtype == bool, "a shortlist of label sets")
        require(self.worth.shape == (n_sets,) and self.losses.shape == (n_sets, n_sets), "figures for each listed set")

    @classmethod
    def of(cls, sets: Array, worth: Array, loss: RowLoss) -> "Shortlist":
        n_sets = len(sets)
        if n_sets == 0:
            return cls(sets, worth, np.zeros((0, 0)))
        losses = loss.per_row(sets.repeat(n_sets, axis=0), np.tile(sets, (n_sets, 1)))
        return cls(sets, worth, losses.reshape(n_sets, n_sets))

    def lottery(self, chances: Array, n_rounds: int, greed: float) -> Lottery:
        """Given each set's chance of being the truth, a lottery that favours those of least expected loss.

        A set's share falls with its gap to the least: the inverse gap weighting of Abe and Long. The more `greed`, the
        faster it falls.
        """
        expected = chances @ self.losses
        gaps = (expected - expected.min()) / max(self.losses.max(), 1e-9)
        shares = 1 / (len(gaps) + greed * len(gaps) ** 0.5 * (n_rounds + 1) ** 0.5 * gaps)
        shares[gaps.argmin()] += 1 - shares.sum()
        return Lottery(self.sets, shares)

    def best_constant(self) -> Lottery:
        """A lottery of only one set: that which would lately have lost least, whatever the row."""
        frequencies = np.where(self.worth > 0, self.worth, 1e-9)
        return Lottery(self.sets[[(frequencies @ self.losses).argmin()]], np.ones(1))

    def record(self, chances: Array) -> None:
        """Add to each set's worth its chance of having been one round's truth."""
        self.worth = _WORTH_MEMORY * self.worth + chances

    def with_set(self, labels: Array, n_given: int, loss: RowLoss) -> Growth | None:
        """A copy with this set on it, or None if it is listed already or there is no room.

        On a full list it replaces a set whose worth has faded, but never one of the first `n_given`.
        """
        if (self.sets == labels).all(1).any():
            return None
        if len(self.sets) < n_given + N_FOUND_SETS:
            longer = Shortlist.of(np.vstack([self.sets, labels]), np.append(self.worth, _NEW_SET_WORTH), loss)
            return Growth(longer, len(self.sets))
        place = n_given + int(self.worth[n_given:].argmin())
        if self.worth[place] > _NEW_SET_WORTH:
            return None
        sets, worth = self.sets.copy(), self.worth.copy()
        sets[place] = labels
        worth[place] = _NEW_SET_WORTH
        return Growth(Shortlist.of(sets, worth, loss), place)


@stored("online.standings")
@dataclass
class Standings:
    """Each policy's recent mean loss, over the rounds that it may have been behind."""

    totals: Array
    counts: Array

    def shares(self, n_policies: int, head_start: float) -> Array:
        """The chance with which to follow each of the first `n_policies`. None is ever given up.

        The first policy's loss is lowered by `head_start` times the most that losses with such a mean can spread.
        """
        means = (self.totals + 0.1) / (self.counts + 0.2)
        spread = np.sqrt(max(means.min() * (1 - means.min()), 0.01))
        # A policy that has been little tried is given the benefit of the doubt.
        hopeful_means = means - spread / np.sqrt(self.counts + 1)
        hopeful_means[0] -= head_start * spread
        log_weights = -hopeful_means * np.sqrt(self.counts.sum() + 1) * 2 / spread
        shares = shares_of(log_weights[:n_policies], np.arange(n_policies), n_policies)
        return shares * (1 - n_policies * _LEAST_SHARE) + _LEAST_SHARE

    def record(self, credit: Array, loss: float) -> None:
        """Charge a round's loss to the policies, by the chance that each was behind its answer."""
        self.totals = _STANDINGS_MEMORY * self.totals + credit * loss
        self.counts = _STANDINGS_MEMORY * self.counts + credit
