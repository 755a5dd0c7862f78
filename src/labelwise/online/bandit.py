"""`BanditClassifier`: learning label sets from nothing but the loss of each answer."""

import json
from dataclasses import asdict, dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from labelwise.errors import InputError, require
from labelwise.losses.base import RowLoss
from labelwise.losses.names import LossLike, as_label_loss, row_loss
from labelwise.models.contract import StoredModel
from labelwise.online.inputs import Row, as_row
from labelwise.online.linear import Linear, are_usable, descend, encode, forward, refuse_values, remember
from labelwise.online.policies import N_SETS, Coins, Lottery, Shortlist, Standings, around_best
from labelwise.online.posterior import agreement, label_posterior
from labelwise.online.weights import draw, shares_of
from labelwise.outputs.labels import as_labels
from labelwise.runtime.arrays import Array
from labelwise.runtime.checks import check_count
from labelwise.runtime.seeds import RandomState, as_seed, coins
from labelwise.runtime.stored import stored

_N_POLICIES, _LEAST_SHARE = 3, 0.01
_LABEL_RATE, _SET_RATE, _PRIOR = 0.5, 0.5, 1.5


@dataclass(frozen=True)
class Decision:
    """An answer that waits for its loss. It can be pickled, or sent as `to_json()`."""

    id: int
    labels: Array
    probability: float
    """The chance with which these labels were chosen, given everything before; for off-policy evaluation."""
    features: tuple[Array, Array]
    """The row's hashed positions and values."""
    credit: Array
    """The chance that each policy was behind the choice."""

    def to_json(self) -> str:
        """A gap in the features is written as null."""
        return json.dumps(asdict(self), default=lambda array: [v if v == v else None for v in array.tolist()])

    @classmethod
    def from_json(cls, text: str) -> "Decision":
        try:
            own = json.loads(text)
            features = np.array(own["features"][0], np.int64), np.array(own["features"][1], float)
            return cls(
                own["id"],
                np.array(own["labels"], np.int64),
                own["probability"],
                features,
                np.array(own["credit"], float),
            )
        except (ValueError, LookupError, TypeError, OverflowError) as error:
            raise InputError(f"This is not a decision ({error!r}). Give the text that to_json returned.") from None


@stored("model.bandit")
class BanditClassifier(StoredModel):
    """`choose` answers a row, and `observe` takes that answer's `loss`: later, in any order, or never.

    Three policies learn from every round: one model per label, a model over a shortlist of label sets, and the best
    constant among those. Each is followed in proportion to how well it has lately done. The shortlist starts from
    `candidates` (sets x labels, of 0/1), and gains the answers that had no loss. All this is heuristic. A decision
    can be observed until `max_pending` later ones have been made.

    >>> bandit = BanditClassifier(n_labels=3)
    >>> decision = bandit.choose([0.5, 1.0])
    >>> bandit.observe(decision, np.mean(decision.labels != [1, 0, 0]))
    """

    loss_: RowLoss
    linear_: Linear
    shortlist_: Shortlist
    standings_: Standings
    waiting_: Array
    """A ring of the latest decisions: whether each still waits for its loss."""
    seed_: int
    named_coins_ = False
    """False in format 1, whose bandits go on to the choices that they would have made."""
    n_chosen_: int
    n_observed_: int

    def __init__(
        self,
        n_labels: int,
        loss: LossLike = "hamming",
        *,
        max_pending: int = 10_000,
        candidates: Any = None,
        max_features: int = 1 << 17,
        random_state: RandomState = 0,
    ) -> None:
        self.n_labels = n_labels
        self.loss = loss
        self.max_pending = max_pending
        self.candidates = candidates
        self.max_features = max_features
        self.random_state = random_state

    def choose(self, x: Any) -> Decision:
        return self._choose(as_row(x))

    def observe(self, decision: Decision, loss_value: float) -> None:
        """Anything that is refused leaves the model as it was."""
        self._check(decision, loss_value)
        played, seen, n = np.asarray(decision.labels) > 0, float(loss_value), self.n_labels
        row = np.ascontiguousarray(decision.features[0], np.int64), np.ascontiguousarray(decision.features[1], float)
        logits, chances = self._beliefs(row)
        P, shortlist = 1 / (1 + np.exp(-logits)), self.shortlist_
        posterior = label_posterior(self.loss_, P, played, seen, coins(self.seed_, "posterior", decision.id))
        # The last of the chances is that the truth is off the list; it explains whatever no listed set does.
        own = (
            self.loss_.per_row(shortlist.sets, np.tile(played, (len(shortlist.sets), 1)))
            if len(chances) > 1
            else np.zeros(0)
        )
        likelihood = agreement(np.append(own, seen), seen)
        likelihood[-1] = 1 if self.loss_.zero_one and seen > 0.5 else 0.2 * (seen > 0) + 1e-3
        updated = chances * likelihood / (chances @ likelihood)
        grown = self._with_new_set(played) if seen == 0 and not (shortlist.sets == played).all(1).any() else None

        self.linear_.make_room(len(row[0]))
        errors, rates = np.zeros((2, self.linear_.weights.shape[2]), np.float32)
        errors[:n], errors[n : n + len(own)] = P - posterior, (chances - updated)[:-1]
        rates[:n], rates[n:] = _LABEL_RATE, _SET_RATE
        descend(self.linear_.weights, *encode(self.linear_.arrays, *row, True), errors, rates)
        remember(self.linear_.arrays, *row)
        shortlist.worth = 0.999 * shortlist.worth + updated[:-1]
        if grown is not None:
            self.shortlist_, self.linear_.weights[:, :, n + grown[1]] = grown[0], 0
        self.standings_.record(np.asarray(decision.credit, float), seen)
        self.waiting_[decision.id % len(self.waiting_)], self.n_observed_ = False, self.n_observed_ + 1

    def __sklearn_is_fitted__(self) -> bool:
        """It can be saved before its first round."""
        self._begin()
        return True

    def fit(self, X: Any, y: Any) -> None:
        raise InputError("A bandit is never shown labels. Use choose and observe, or OnlineClassifier.")

    def _choose(self, row: Row) -> Decision:
        self._begin()
        if not are_usable(row[1]):
            raise refuse_values()
        logits, chances = self._beliefs(row)
        policies: list[Coins | Lottery] = [around_best(self.loss_, logits, self.n_observed_)]
        if len(chances) > 1:
            frequencies = np.where(self.shortlist_.worth > 0, self.shortlist_.worth, 1e-9)
            policies += [
                self.shortlist_.lottery(chances[:-1] / chances[:-1].sum(), self.n_observed_),
                self.shortlist_.constant(frequencies),
            ]
        count = len(policies)
        shares = shares_of(self.standings_.log_weights()[:count], np.arange(count), count)
        shares = shares * (1 - count * _LEAST_SHARE) + _LEAST_SHARE
        rng = self._round_coins()
        labels = policies[draw(shares, rng)].draw(rng)
        parts = np.zeros(_N_POLICIES)
        parts[:count] = shares * [policy.probability(labels) for policy in policies]
        self.waiting_[self.n_chosen_ % len(self.waiting_)], self.n_chosen_ = True, self.n_chosen_ + 1
        features, total = (row[0].copy(), row[1].copy()), float(parts.sum())
        return Decision(self.n_chosen_ - 1, labels.astype(np.int64), total, features, parts / max(total, 1e-300))

    def _round_coins(self) -> np.random.Generator:
        if self.named_coins_:
            return coins(self.seed_, "bandit round", self.n_chosen_)
        return np.random.default_rng([self.seed_, self.n_chosen_])

    def _beliefs(self, row: Row) -> tuple[Array, Array]:
        """Each label's log odds; and the chance of each listed set, then of none of them."""
        z = forward(self.linear_.weights, *encode(self.linear_.arrays, *row, False)).astype(float)
        n, prior = (
            self.n_labels,
            np.log(min(_PRIOR / max(self.n_labels - _PRIOR, 1e-9), 1)),
        )  # Most rows have few labels.
        odds = np.exp(np.append(z[n : n + len(self.shortlist_.sets)], 0).clip(-30, 30))
        return (z[:n] + prior).clip(-9, 9), odds / odds.sum()

    def _with_new_set(self, labels: Array) -> tuple[Shortlist, int] | None:
        """The shortlist with this set on it, and its place. On a full list it replaces one that has faded."""
        sets, worth, given = self.shortlist_.sets, self.shortlist_.worth, self.n_given_
        if len(sets) < given + N_SETS:
            return Shortlist.of(np.vstack([sets, labels]), np.append(worth, 2), self.loss_), len(sets)
        if worth[at := given + int(worth[given:].argmin())] > 2:
            return None
        sets, worth = sets.copy(), worth.copy()
        sets[at], worth[at] = labels, 2
        return Shortlist.of(sets, worth, self.loss_), at

    def _begin(self) -> None:
        if hasattr(self, "linear_"):
            return
        for name in ("n_labels", "max_pending", "max_features"):
            check_count(name, getattr(self, name))
        loss, sets = row_loss(as_label_loss(self.loss)), np.zeros((0, self.n_labels), bool)
        if self.candidates is not None:
            sets = np.unique(as_labels(self.candidates).positive.toarray(), axis=0)
        if sets.shape[1] != self.n_labels or len(sets) > 1000:
            raise InputError(f"candidates has shape {sets.shape}. Give at most 1,000 rows of {self.n_labels} 0/1 each.")
        self.shortlist_, self.n_given_ = Shortlist.of(sets, np.ones(len(sets)), loss), len(sets)
        self.loss_, self.seed_ = loss, as_seed(self.random_state)
        self.named_coins_ = True
        self.standings_, self.waiting_ = Standings(*np.zeros((2, _N_POLICIES))), np.zeros(self.max_pending, bool)
        self.n_chosen_, self.n_observed_, self.linear_ = 0, 0, Linear.new(self.max_features)
        self.linear_.make_room(0, self.n_labels + len(sets) + N_SETS)

    def _check(self, decision: Decision, loss_value: float) -> None:
        self._begin()
        if not isinstance(loss_value, Real | np.bool_) or not 0 <= loss_value <= 1:
            raise InputError(f"loss_value is {loss_value!r}. Give a number from 0 to 1; for a reward, 1 minus it.")
        if (
            not isinstance(decision, Decision)
            or not isinstance(decision.id, Integral)
            or not 0 <= decision.id < self.n_chosen_
        ):
            raise InputError("This model has made no such decision. Give one that its `choose` returned.")
        if decision.id < self.n_chosen_ - len(self.waiting_):
            raise InputError(f"Decision {decision.id} is older than max_pending ({len(self.waiting_):,}). Raise that.")
        if not self.waiting_[decision.id % len(self.waiting_)]:
            raise InputError(f"Decision {decision.id} has been observed already. Each takes one loss.")
        buckets, values = map(np.asarray, decision.features)
        shapes = np.shape(decision.labels), np.shape(decision.credit), buckets.shape
        if (
            shapes != ((self.n_labels,), (_N_POLICIES,), values.shape)
            or values.ndim != 1
            or not are_usable(values.astype(float))
        ):
            raise InputError(f"Decision {decision.id} has been altered, or is another model's. Give it as it was made.")

    def _check_parts(self) -> None:
        require(isinstance(self.linear_, Linear) and self.shortlist_.sets.shape[1:] == (self.n_labels,), "a bandit")
        require(isinstance(self.loss_, RowLoss), "a loss")
        self.linear_.check()
        require(
            len(self.shortlist_.sets) <= self.n_given_ + N_SETS <= self.linear_.weights.shape[2] - self.n_labels, "room"
        )
        require(self.standings_.totals.shape == self.standings_.counts.shape == (_N_POLICIES,), "three policies")
        require(self.waiting_.ndim == 1 and len(self.waiting_), "a list of pending decisions")
