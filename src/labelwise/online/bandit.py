"""`BanditClassifier`: learning label sets from nothing but the loss of each answer."""

from collections.abc import Sequence
from functools import cached_property
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from labelwise.errors import InputError, require, warn
from labelwise.losses.names import LossLike, as_label_loss, choice_loss
from labelwise.online.base_rates import BaseRates
from labelwise.online.candidates import counted_sets
from labelwise.online.decision import Decision
from labelwise.online.inputs import as_row
from labelwise.online.learner import StreamLearner
from labelwise.online.linear import Linear
from labelwise.online.policies import N_FOUND_SETS, N_POLICIES, Growth, Policy, Shortlist, Standings, per_label_policy
from labelwise.online.posterior import label_posterior, set_posterior
from labelwise.online.rows import Row, are_usable, check_usable
from labelwise.online.set_search import Ring, SetSearch
from labelwise.online.weights import draw
from labelwise.outputs.labels import Labels, position_names
from labelwise.runtime.arrays import Array
from labelwise.runtime.checks import check_count
from labelwise.runtime.seeds import RandomState, as_seed, coins
from labelwise.runtime.stored import stored

_LEARNING_RATE = 0.5
_USUAL_SET_SIZE = 1.5
"""Most rows have few labels. Before it has learned anything, it expects this many."""
_GREED = 20.0
"""How fast the shortlist's lottery turns from sets that it expects to lose more."""
_GREED_IN_FORMAT_1 = 3.0
_HEAD_START = 0.4
"""For the policy per label. It learns most from its own answers, so a shortlist that led early would starve it."""
_HEAD_START_ROUNDS = 2000
"""It fades over about so many rounds."""
_FIRST_CHECK = 500
_CHECKED_SHARE = 0.9
"""Whether it is learning is checked after `_FIRST_CHECK` losses, and then whenever this share of them all is new."""
_LEAST_TELLING_SHARE = 0.05


class _Beliefs(NamedTuple):
    """What the linear model says of a row. Its first outputs are the labels', and the next are the shortlist's."""

    label_log_odds: Array
    set_chances: Array
    """The chance that each set on the shortlist is the truth, and then that none of them is."""


class _Played(NamedTuple):
    """The arrays of a `Decision`, with its labels as booleans."""

    row: Row
    labels: Array
    credit: Array


@stored("model.bandit")
class BanditClassifier(StreamLearner):
    """A classifier that is never shown the true labels, only the loss of each answer that it gave.

    `choose` answers a row, and `observe` takes that answer's loss: later, in any order, or never. The answers are drawn
    at random, so that it explores.

    Three policies learn from every round: one model per label, a model over a shortlist of label sets, and the best
    constant among those sets. Each is followed in proportion to how well it has lately done. The shortlist gains the
    answers that had no loss. Under subset loss only those tell it anything, so with no `candidates` it spends its first
    rounds on a search for them. It warns if nearly every loss is 1. All this is heuristic, and comes with no bound.

    Parameters
    ----------
    n_labels : int
        The number of labels.
    loss : str, loss object or function, default="hamming"
        The loss whose values `observe` will be told. Knowing it lets one value say something of each label.
    max_pending : int, default=10000
        A decision can be observed until this many later ones have been made.
    candidates : array of shape (n_rows, n_labels), optional
        Label sets, as rows of 0/1, with which the shortlist starts. Best are the labels of some earlier rows, repeats
        and all, as a set is expected as often as it is given. The commonest 1,000 are kept. Other answers can still be
        given.
    max_features : int, default=131072
        Past this many, new features share weights, so memory stays bounded.
    random_state : int, NumPy generator or None, default=0
        The seed of its draws.

    Examples
    --------
    >>> import numpy as np
    >>> from labelwise.online import BanditClassifier
    >>> bandit = BanditClassifier(n_labels=3)
    >>> for _ in range(300):
    ...     decision = bandit.choose("card declined")
    ...     bandit.observe(decision, np.mean(decision.labels != [1, 0, 0]))
    >>> bandit.choose("card declined").labels
    array([1, 0, 0])
    """

    shortlist_: Shortlist
    n_given_: int
    """How many sets, at the head of the shortlist, are the user's candidates. Those are never replaced."""
    standings_: Standings
    waiting_: Array
    """A ring of the latest decisions: whether each still waits for its loss."""
    seed_: int
    named_coins_ = False
    """False in format 1, whose bandits go on to the choices that they would have made."""
    n_chosen_: int
    n_observed_: int
    base_rates_: BaseRates | None = None
    """None in format 1, whose bandits go on by the rules that they began with."""
    search_: SetSearch | None = None
    """None unless it has to find the label sets blindly."""
    n_unchecked_: int = 0
    """The losses since it last checked whether it is learning."""
    n_telling_: int = 0
    """Those of them that were below 1."""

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

    @classmethod
    def _for_labels(cls, names: Sequence[str], loss: LossLike, seed: int, earlier: Labels | None) -> "BanditClassifier":
        """A new bandit whose labels have these names. `earlier` is the labels of some rows, for its candidates."""
        bandit = cls(len(names), loss, candidates=earlier, random_state=seed)
        bandit.label_names_ = list(names)
        if earlier is not None:
            bandit._begin()
            bandit.candidates = bandit.shortlist_.sets  # A checkpoint need not hold every earlier row.
        return bandit

    @cached_property
    def label_names_(self) -> list[str]:  # type: ignore[override]
        """The names that its stream gave its labels. A bandit made in Python has only their positions."""
        return list(position_names(self.n_labels))

    def choose(self, x: Any) -> Decision:
        """Answer one row. The `Decision` holds the answer as `labels`; keep it, to give to `observe`.

        Parameters
        ----------
        x : array, sparse row, str or dict
            A dictionary may hold numbers, dates, texts and lists of names. NaN or None is a gap.
        """
        self._begin()
        return self._choose(as_row(x, self.tokeniser_))

    def observe(self, decision: Decision, loss_value: float) -> None:
        """Learn from the loss of an earlier answer. Anything that is refused leaves the model as it was.

        Parameters
        ----------
        decision : Decision
            What `choose` returned. Each can be observed once.
        loss_value : float
            The loss of that answer, from 0 to 1. For a reward, give 1 minus it.
        """
        self._begin()
        if not isinstance(loss_value, Real | np.bool_) or not 0 <= loss_value <= 1:
            raise InputError(f"loss_value is {loss_value!r}. Give a number from 0 to 1; for a reward, 1 minus it.")
        self._check_waiting(decision)
        played = self._checked_arrays(decision)
        self._learn(played, float(loss_value), decision.id)
        self.standings_.record(played.credit, float(loss_value))
        self.waiting_[decision.id % len(self.waiting_)] = False
        self.n_observed_ += 1
        self._warn_if_learning_nothing(float(loss_value))

    def fit(self, X: Any, y: Any) -> None:
        """Always raise an error, as a bandit is never shown labels.

        Parameters
        ----------
        X, y : ignored
            They are there for scikit-learn.
        """
        raise InputError("A bandit is never shown labels. Use choose and observe, or OnlineClassifier.")

    def __sklearn_is_fitted__(self) -> bool:
        return self._is_fitted()

    def _is_fitted(self) -> bool:
        """It can be saved before its first round."""
        self._begin()
        return True

    def _make_parts(self) -> None:
        check_count("n_labels", self.n_labels)
        check_count("max_pending", self.max_pending)
        check_count("max_features", self.max_features)
        loss = choice_loss(as_label_loss(self.loss))
        sets, counts = counted_sets(self.candidates, self.n_labels)
        self.seed_ = as_seed(self.random_state)
        self.shortlist_ = Shortlist.of(sets, counts, loss)
        self.base_rates_ = BaseRates.of(sets, counts, prior_odds=self._prior_odds, n_spare_places=N_FOUND_SETS)
        self.search_ = SetSearch.new(self.n_labels) if loss.traits.all_or_nothing and len(sets) == 0 else None
        self.loss_ = loss
        self.n_given_ = len(sets)
        self.named_coins_ = True
        self.standings_ = Standings(totals=np.zeros(N_POLICIES), counts=np.zeros(N_POLICIES))
        self.waiting_ = np.zeros(self.max_pending, bool)
        self.n_chosen_ = 0
        self.n_observed_ = 0
        self.linear_ = Linear.new(self.max_features)
        self.linear_.make_room(n_outputs=self.n_labels + len(sets) + N_FOUND_SETS)

    @property
    def _prior_odds(self) -> float:
        """The odds of each label before anything is learned."""
        return min(_USUAL_SET_SIZE / max(self.n_labels - _USUAL_SET_SIZE, 1e-9), 1)

    def _beliefs(self, row: Row) -> _Beliefs:
        outputs = self.linear_.outputs(row).astype(float)
        if self.base_rates_ is not None:
            outputs[: len(self.base_rates_.offsets)] += self.base_rates_.offsets
        label_log_odds = (outputs[: self.n_labels] + np.log(self._prior_odds)).clip(-9, 9)
        set_outputs = outputs[self.n_labels : self.n_labels + len(self.shortlist_.sets)]
        set_odds = np.exp(np.append(set_outputs, 0).clip(-30, 30))
        return _Beliefs(label_log_odds, set_odds / set_odds.sum())

    def _choose(self, row: Row) -> Decision:
        """Draw a policy by its standing, or else the search, and let that draw the labels."""
        check_usable(row.values)
        policies = self._policies(self._beliefs(row))
        shares = self.standings_.shares(len(policies), self._head_start)
        sources: list[Policy | Ring] = [*policies]
        if self.search_ is not None:
            searching = SetSearch.share(self.shortlist_, self.n_observed_)
            shares = np.append((1 - searching) * shares, searching)
            sources.append(self.search_.best_ring(self.shortlist_))
        rng = self._round_coins()
        labels = sources[draw(shares, rng)].draw(rng)

        chance_by_source = shares * [source.probability(labels) for source in sources]
        probability = float(chance_by_source.sum())
        chance_by_policy = np.zeros(N_POLICIES)
        chance_by_policy[: len(policies)] = chance_by_source[: len(policies)]
        decision = Decision(
            id=self.n_chosen_,
            labels=labels.astype(np.int64),
            probability=probability,
            features=(row.buckets.copy(), row.values.copy()),
            credit=chance_by_policy / max(probability, 1e-300),
        )
        self.waiting_[decision.id % len(self.waiting_)] = True
        self.n_chosen_ += 1
        return decision

    def _policies(self, beliefs: _Beliefs) -> list[Policy]:
        """The policies for one row, in the order of the standings. Two of them need a set on the shortlist."""
        per_label = per_label_policy(self.loss_, beliefs.label_log_odds, self.n_observed_)
        if len(self.shortlist_.sets) == 0:
            return [per_label]
        listed_chances = beliefs.set_chances[:-1]
        greed = _GREED_IN_FORMAT_1 if self.base_rates_ is None else _GREED
        per_set = self.shortlist_.lottery(listed_chances / listed_chances.sum(), self.n_observed_, greed)
        return [per_label, per_set, self.shortlist_.best_constant()]

    @property
    def _head_start(self) -> float:
        """A loss of only 0 or 1 teaches the policy per label next to nothing, so it then gets none."""
        if self.base_rates_ is None or self.loss_.zero_one:
            return 0.0
        return float(_HEAD_START * np.exp(-self.n_observed_ / _HEAD_START_ROUNDS))

    def _round_coins(self) -> np.random.Generator:
        if self.named_coins_:
            return coins(self.seed_, "bandit round", self.n_chosen_)
        return np.random.default_rng([self.seed_, self.n_chosen_])

    def _learn(self, answer: _Played, seen_loss: float, decision_id: int) -> None:
        """Move the beliefs about a row toward what they become, by Bayes' rule, once the answer's loss is seen."""
        row, played, credit = answer
        beliefs = self._beliefs(row)
        label_chances = 1 / (1 + np.exp(-beliefs.label_log_odds))
        rng = coins(self.seed_, "posterior", decision_id)
        labels_after = label_posterior(self.loss_, label_chances, played, seen_loss, rng)
        sets_after = set_posterior(self.loss_, self.shortlist_.sets, beliefs.set_chances, played, seen_loss)
        # A user's loss may raise an error, so every call of it comes before the first change.
        growth = self.shortlist_.with_set(played, self.n_given_, self.loss_) if seen_loss == 0 else None

        errors = np.zeros(self.linear_.n_outputs, np.float32)
        errors[: self.n_labels] = label_chances - labels_after
        errors[self.n_labels : self.n_labels + len(self.shortlist_.sets)] = (beliefs.set_chances - sets_after)[:-1]
        self.linear_.learn(row, errors, rates=np.full(len(errors), _LEARNING_RATE, np.float32))
        if self.base_rates_ is not None:
            self.base_rates_.learn(errors, self.n_labels)
        if self.search_ is not None:
            searched = float(np.clip(1 - credit.sum(), 0, 1))
            self.search_.record(self.shortlist_, played, was_right=seen_loss == 0, searched=searched)
        if growth is None:
            self.shortlist_.record(sets_after[:-1])
        else:
            self._grow(growth)

    def _grow(self, growth: Growth) -> None:
        """Take the new shortlist, and forget what was learned of the set that had the new one's place."""
        self.shortlist_ = growth.shortlist
        self.linear_.forget_output(self.n_labels + growth.place)
        if self.base_rates_ is not None:
            self.base_rates_.begin_set(self.n_labels + growth.place)
        if self.search_ is not None:
            self.search_.forget(growth.place)

    def _warn_if_learning_nothing(self, seen_loss: float) -> None:
        """Count this loss, and now and then warn if nearly all since the last check were 1."""
        self.n_unchecked_ += 1
        self.n_telling_ += seen_loss < 1
        n_losses = self.n_unchecked_
        n_telling = self.n_telling_
        if n_losses < max(_FIRST_CHECK, _CHECKED_SHARE * self.n_observed_):
            return
        self.n_unchecked_ = 0
        self.n_telling_ = 0
        if n_telling < _LEAST_TELLING_SHARE * n_losses:
            wanted = "more rows" if self.n_given_ else "some earlier rows"
            warn(
                f"The bandit has had almost nothing to learn from: the loss was 1 in {n_losses - n_telling:,} of the "
                f"last {n_losses:,} rounds. Start it with the labels of {wanted} as candidates (--candidates FILE), "
                "or use a loss that rewards a partly right answer, such as f1."
            )

    def _check_waiting(self, decision: Decision) -> None:
        """Refuse all but a decision of this model that still waits for its loss."""
        is_numbered = isinstance(decision, Decision) and isinstance(decision.id, Integral)
        if not is_numbered or not 0 <= decision.id < self.n_chosen_:
            raise InputError("This model has made no such decision. Give one that its `choose` returned.")
        if decision.id < self.n_chosen_ - len(self.waiting_):
            raise InputError(f"Decision {decision.id} is older than max_pending ({len(self.waiting_):,}). Raise that.")
        if not self.waiting_[decision.id % len(self.waiting_)]:
            raise InputError(f"Decision {decision.id} has been observed already. Each takes one loss.")

    def _checked_arrays(self, decision: Decision) -> _Played:
        """The decision's arrays, if they have the shapes that this model gives them. The kernels check no bounds."""
        try:
            buckets, values = decision.features
            row = Row(np.ascontiguousarray(buckets, np.int64), np.ascontiguousarray(values, float))
            labels = np.asarray(decision.labels, float) > 0
            credit = np.asarray(decision.credit, float)
        except (TypeError, ValueError, OverflowError):
            raise _altered_error(decision) from None
        is_sound = (
            labels.shape == (self.n_labels,)
            and credit.shape == (N_POLICIES,)
            and row.values.ndim == 1
            and row.buckets.shape == row.values.shape
            and are_usable(row.values)
        )
        if not is_sound:
            raise _altered_error(decision)
        return _Played(row, labels, credit)

    def _check_parts(self) -> None:
        super()._check_parts()
        require(self.shortlist_.sets.shape[1:] == (self.n_labels,), "a bandit")
        most_sets = self.n_given_ + N_FOUND_SETS
        require(len(self.shortlist_.sets) <= most_sets <= self.linear_.n_outputs - self.n_labels, "room")
        require(self.standings_.totals.shape == self.standings_.counts.shape == (N_POLICIES,), "three policies")
        require(self.waiting_.ndim == 1 and len(self.waiting_), "a list of pending decisions")
        if self.base_rates_ is not None:
            require(self.base_rates_.offsets.shape == (self.n_labels + most_sets,), "a base rate for each output")
        if self.search_ is not None:
            require(self.n_given_ == 0 and self.search_.tries.shape == SetSearch.shape(self.n_labels), "a search")


def _altered_error(decision: Decision) -> InputError:
    return InputError(f"Decision {decision.id} has been altered, or is another model's. Give it as it was made.")
