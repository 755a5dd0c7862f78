"""From an online learner for streams with no noise to one for any stream, under any loss.

A stream with no noise, which some hypothesis labels exactly, is called realizable. A learner that needs no such promise
is called agnostic. Inside, a label goes by its code, which is its position in `labels`.

This is Algorithm 6, with Theorems 6 and 10, of Raman, Subedi and Tewari, A Characterization of Multilabel Learnability.
"""

from collections.abc import Callable, Hashable, Sequence
from copy import deepcopy
from itertools import product
from math import ceil, floor, inf, log, log10, prod
from numbers import Real
from typing import Any

import numpy as np

from labelwise.errors import InputError, check_choice, check_type
from labelwise.losses.names import LossLike, choice_loss
from labelwise.online.row_by_row import OnlineLearner
from labelwise.online.weights import Exp4IX, ExponentialWeights, draw, reweigh, shares_of
from labelwise.outputs.spellings import all_vectors, is_binary, label_array, label_keys, spelt_like
from labelwise.runtime.arrays import Array
from labelwise.runtime.checks import check_count, check_flag, check_positive, implements
from labelwise.runtime.seeds import RandomState, as_seed, coins
from labelwise.theory.arguments import check_limit, checked_labels
from labelwise.theory.classes.finite import label_key_like
from labelwise.theory.costs import costs, is_for_values
from labelwise.theory.loss_constants import checked_loss_table
from labelwise.theory.online.abilities import (
    HasMistakeBound,
    HasState,
    KnowsIfRealizable,
    ListsLabels,
    PredictsVectors,
    SaysIfRandomized,
    checked_learner,
)
from labelwise.theory.online.experts import LiteralExperts, MergedExperts, Step, log_weights_by_state, n_scripts
from labelwise.theory.online.reductions import PerLabelOnline

_FEW_VECTORS = 64
"""If there are no more label vectors than this, the loss is tried on them all, whichever can be played."""
_MOST_CHECKED = 1024
"""The most label vectors on whose pairs the loss is tried, and the most that are listed for a learner."""


class AgnosticOnline:
    """Turn an online learner that needs streams with no noise into one that nears the best hypothesis on any stream.

    A learner that makes few mistakes on a hypothesis's labels would follow that hypothesis exactly, if its answer were
    overridden in the right few rounds. So every way to override it in a few rounds is an expert, and exponential
    weights pick among the experts. The regret, its total loss less the best hypothesis's, is at most `regret_bound()`.
    These are Theorems 6 and 10 of Raman, Subedi and Tewari, A Characterization of Multilabel Learnability.

    In each round call `predict_one(x)`, and then `learn_one(x, y)`; or, with bandit feedback, `observe(loss)`.

    Parameters
    ----------
    learner : learner or callable
        An object with `predict_one(x)` and `learn_one(x, y)`, which must accept any history. It is taken to be
        deterministic. For a randomised one give a function `learner(seed)`: every expert then gets its own copy. The
        whole set of experts is then repeated, in several batches, so that most likely some copy makes few mistakes.
    horizon : int
        The number of rounds.
    loss : str, loss or callable
        A loss that has a value for each row.
    feedback : {"full", "bandit"}
        Whether it learns from the true label, or only from the loss of the label that it played.
    mistake_bound : float, optional
        The learner's most mistakes on a stream that some hypothesis labels exactly. By default its `mistake_bound`.
    labels : sequence, "all" or "class"
        The labels that it may play. "class" takes the learner's `labels`. So does "all", unless they are 0/1 vectors:
        then it takes every such vector, up to 1,024. Fewer labels give a smaller bound, and take less time.
    delta : float
        The chance allowed that the bound fails, for a randomised learner or with bandit feedback.
    merge : bool, optional
        Whether experts whose copies are in one state share one weight. That changes no answer, and lets there be
        billions. By default they do if the learner is deterministic and has a hashable `state`.
    shared_tape : bool
        Give all the copies in a batch one seed, so that a randomised learner can be merged. The bound still holds.
    drop_unrealizable : bool
        Drop an expert once no hypothesis fits its answers, as its copy's `realizable` says. The bound still holds.
    max_experts : int
        More experts than this are refused, unless they are merged.
    random_state : int, numpy.random.Generator or None
        The seed for the labels played, and for a randomised learner's copies.

    Examples
    --------
    >>> from labelwise.online import AgnosticOnline, StandardOptimal
    >>> from labelwise.theory import FiniteClass
    >>> thresholds = FiniteClass([[0, 0, 0], [0, 0, 1], [0, 1, 1], [1, 1, 1]])
    >>> learner = AgnosticOnline(StandardOptimal(thresholds), horizon=300)
    >>> mistakes = 0
    >>> for t in range(300):
    ...     x = t % 3
    ...     y = int(x >= 1) if t % 10 else int(x < 1)  # The best threshold errs in 30 rounds.
    ...     mistakes += learner.predict_one(x) != y
    ...     learner.learn_one(x, y)
    >>> mistakes - 30 <= learner.regret_bound(), round(learner.regret_bound())
    (True, 43)
    """

    def __init__(
        self,
        learner: Any,
        horizon: int,
        *,
        loss: LossLike = "hamming",
        feedback: str = "full",
        mistake_bound: float | None = None,
        labels: Sequence[Any] | str = "all",
        delta: float = 0.05,
        merge: bool | None = None,
        shared_tape: bool = False,
        drop_unrealizable: bool = False,
        max_experts: int = 1_000_000,
        random_state: RandomState = 0,
    ) -> None:
        check_count("horizon", horizon)
        horizon = int(horizon)
        check_choice("feedback", feedback, ("full", "bandit"))
        check_flag("shared_tape", shared_tape)
        check_flag("drop_unrealizable", drop_unrealizable)
        seeds = coins(as_seed(random_state), "experts")
        self.randomized = _is_function_of_a_seed(learner)
        if delta is not None or self.randomized or feedback == "bandit":  # Otherwise nothing needs a delta.
            check_positive("delta", delta, below=1)
        one_copy = checked_learner(learner(0)) if self.randomized else _checked_deterministic(learner)
        if drop_unrealizable and not _offers(one_copy, KnowsIfRealizable):
            raise InputError("drop_unrealizable needs a learner with an attribute `realizable`. Leave it out.")

        self.loss = choice_loss(loss)
        self.delta = delta
        self.labels = _playable_labels(one_copy, labels)
        self._table = label_array(self.labels)
        self._codes = {label: code for code, label in enumerate(self.labels)}
        self._costs: dict[Hashable, Array] = {}
        """For each true label met so far, the loss of each of `labels`."""

        mistakes = _checked_mistake_bound(one_copy, mistake_bound)
        if self.randomized:
            # A copy stays within twice its expected mistakes at least half the time, so some batch most likely does.
            overrides = min(floor(2 * mistakes), horizon)
            n_batches = ceil(2 * log(2 / delta))
        else:
            overrides = min(floor(mistakes), horizon)
            n_batches = 1
        self.n_experts = n_batches * n_scripts(horizon, overrides, len(self.labels))

        merged = _should_merge(one_copy, merge, is_deterministic=shared_tape or not self.randomized)
        if max_experts is not None or not merged:  # Merged experts need no limit.
            check_limit("max_experts", max_experts)
        if not merged and self.n_experts > max_experts:
            raise InputError(
                f"There would be about 10^{log10(self.n_experts):.1f} experts, over max_experts ({max_experts:,}). "
                "Shorten the horizon, or give a deterministic learner with a hashable `state`, so that they merge."
            )
        make_experts = MergedExperts if merged else LiteralExperts
        self.experts = make_experts(
            self.labels, self._code, horizon=horizon, overrides=overrides, drop=drop_unrealizable
        )
        self.experts.start(self._copier(learner, seeds, n_batches, shared_tape=shared_tape), n_batches)
        self.log_weights = np.zeros(len(self.experts.states))
        self.master = self._new_master(feedback, horizon, random_state)
        """The algorithm that sets the learning rate and counts the rounds. The weights are kept in `log_weights`."""

        self._round: tuple[Any, Step, Array] | None = None
        """Until this round has had its feedback: its point, the experts' moves, and each label's chance."""
        self._played: int | None = None
        """The code of the label drawn in this round."""

    def regret_bound(self, delta: float | None = None) -> float:
        """The most by which its total loss over the horizon can exceed the best hypothesis's.

        If the learner is deterministic, that holds even for a stream that reacts to the labels played. Otherwise the
        stream must be fixed in advance.

        Parameters
        ----------
        delta : float, optional
            With it, the bound is on the loss of the labels drawn, and holds with probability 1 - `delta`. Under bandit
            feedback it defaults to the constructor's `delta`. Under full feedback, leaving it out gives a bound on the
            expected loss, which for a randomised learner fails with a chance of at most half the constructor's `delta`.
        """
        if delta is not None:
            check_positive("delta", delta, below=1)
            if self.randomized and delta < self.delta:
                raise InputError(
                    f"The batches suffice for delta = {self.delta}, not {delta}. Build it with that delta."
                )
        if isinstance(self.master, Exp4IX):
            return self.master.regret_bound(self.delta if delta is None else delta)
        return self.master.regret_bound(delta)

    def distribution(self, x: Any) -> Array:
        """This round's chance of playing each of `labels`.

        Parameters
        ----------
        x : object
            The round's point, in any form that the learner takes.
        """
        if self._round is None:
            self._round = self._new_round(x)
        point, _, chances = self._round
        if point is not x and not np.array_equal(point, x):
            raise InputError("The last round has had no feedback, and the experts move a round at a time. Give it.")
        return chances

    def predict_one(self, x: Any) -> Any:
        """The label played in this round, drawn from `distribution(x)`. Asking again gives the same one.

        Parameters
        ----------
        x : object
            The round's point, in any form that the learner takes.
        """
        chances = self.distribution(x)
        if self._played is None:
            self._played = draw(chances, self.master.rng)
        return self.labels[self._played]

    def learn_one(self, x: Any, y: Any) -> None:
        """End the round with its true label. Under bandit feedback, only the loss of the label played is used.

        Parameters
        ----------
        x : object
            The round's point.
        y : object
            Its true label, or label vector.
        """
        losses = self.losses(y)
        if isinstance(self.master, Exp4IX):
            played = self.predict_one(x)
            self.observe(losses[self._codes[played]])
        else:
            self.distribution(x)  # The experts must move even if no prediction was asked for.
            self.master.next_round(losses)
            self._end_round(losses / self.master.largest_loss)

    def observe(self, loss: float) -> None:
        """End a round of bandit feedback.

        Parameters
        ----------
        loss : float
            The loss of the label that `predict_one` played.
        """
        if not isinstance(self.master, Exp4IX) or self._round is None or self._played is None:
            raise InputError('observe follows predict_one, with feedback="bandit". Otherwise use learn_one.')
        _, _, chances = self._round
        self._end_round(self.master.estimates(chances, self._played, _as_number(loss)))

    def losses(self, y: Any) -> Array:
        """What each of `labels` would cost.

        Parameters
        ----------
        y : object
            The true label, or label vector.
        """
        if isinstance(y, Hashable) and y in self._costs:
            return self._costs[y]
        key = label_key_like(y, self._table)
        truth = label_array([key]).repeat(len(self.labels), axis=0)
        self._costs[key] = costs(self.loss, truth, self._table)
        return self._costs[key]

    def _new_round(self, x: Any) -> tuple[Any, Step, Array]:
        """Begin a round: the point, the experts' moves on it, and each label's share of all the experts' weight."""
        round_number = self.master.rounds
        if round_number >= self.master.horizon:
            raise InputError(f"All {round_number:,} rounds have been played, and the bound ends there. Raise horizon.")
        step = self.experts.step(x, round_number)
        log_masses = self.log_weights[step.sources] + self.experts.log_futures(step, round_number)
        return x, step, shares_of(log_masses, step.labels, len(self.labels))

    def _end_round(self, losses: Array) -> None:
        """Shrink each move's weight by the loss of the label that it said, and carry it to the move's new state.

        `losses` has one for each of `labels`, and the factor is exp(-learning rate * loss).
        """
        assert self._round is not None
        _, step, _ = self._round
        log_weights = self.log_weights[step.sources]
        reweigh(log_weights, losses[step.labels], eta=self.master.eta, memory=1.0)
        self.log_weights = log_weights_by_state(log_weights, step.targets, len(step.states))
        self.experts.states = step.states
        self._round = None
        self._played = None

    def _code(self, label: Any) -> int:
        """The position in `labels` of a label that the learner predicted. Pickles refer to this method by name."""
        if not isinstance(label, Hashable) or label not in self._codes:
            label = label_key_like(label, self._table)
        if label not in self._codes:
            raise InputError(f"The learner predicted {label!r}, which is not among the labels. List it in `labels`.")
        return self._codes[label]

    def _copier(
        self, learner: Any, seeds: np.random.Generator, n_batches: int, *, shared_tape: bool
    ) -> Callable[[int], Any]:
        """A function from a batch's number to a fresh copy of the learner, for an expert of that batch."""
        if not self.randomized:
            return lambda batch: deepcopy(learner)
        batch_seeds = seeds.integers(2**31, size=n_batches).tolist()
        if shared_tape:
            return lambda batch: learner(batch_seeds[batch])
        return lambda batch: learner(int(seeds.integers(2**31)))

    def _new_master(self, feedback: str, horizon: int, random_state: RandomState) -> ExponentialWeights | Exp4IX:
        """The weighting algorithm: exponential weights, or their form for bandit feedback, EXP4.IX."""
        largest = self._largest_loss()
        if feedback == "full":
            return ExponentialWeights(self.n_experts, horizon, largest_loss=largest, random_state=random_state)
        return Exp4IX(self.n_experts, len(self.labels), horizon, largest_loss=largest, random_state=random_state)

    def _largest_loss(self) -> float:
        """The most that a round can cost. A true real value may cost more, but only if it cannot be played."""
        if not _are_binary_vectors(self._table):
            if not is_for_values(self.loss) or self._table.dtype == object:
                return 1.0
            return max(1.0, *(float(self.losses(label).max()) for label in self.labels))
        n_labels = self._table.shape[1]
        if is_for_values(self.loss):  # Such a loss is largest where every output is wrong in the same direction.
            extremes = spelt_like(np.repeat([[0], [1]], n_labels, axis=1), self._table)
            return float(costs(self.loss, extremes, extremes[::-1]).max())
        if 2**n_labels <= max(len(self.labels[:_MOST_CHECKED]), _FEW_VECTORS):
            return float(checked_loss_table(self.loss, all_vectors(n_labels)).max())
        checked_loss_table(self.loss, (self._table[:_MOST_CHECKED] > 0).astype(int))
        return 1.0  # No loss of labels may be larger.


def _is_function_of_a_seed(learner: object) -> bool:
    """Whether it is something to call for a learner, and not a learner itself. A class counts as such."""
    return isinstance(learner, type) or (callable(learner) and not implements(learner, OnlineLearner))


def _checked_deterministic(learner: object) -> OnlineLearner:
    """The learner itself. One that says it is randomised is refused, as its copies would all toss the same coins."""
    if implements(learner, SaysIfRandomized) and learner.randomized:
        raise InputError("The learner is randomised, and copies would share its coins. Give a function of a seed.")
    return checked_learner(learner)


def _offers(learner: object, ability: type) -> bool:
    """Whether the learner meets the protocol `ability`. `PerLabelOnline` does only if all its learners do."""
    if isinstance(learner, PerLabelOnline):
        return all(_offers(part, ability) for part in learner.learners)
    return implements(learner, ability)


def _checked_mistake_bound(learner: Any, given: float | None) -> float:
    """The most mistakes on a stream with no noise: `given`, or else the learner's own bound. It must be finite."""
    bound = given
    if bound is None and _offers(learner, HasMistakeBound):
        bound = learner.mistake_bound
    if bound is None:
        raise InputError("The learner has no mistake_bound. Give one: its most mistakes on a realizable stream.")
    if not isinstance(bound, Real) or not 0 <= bound < inf:
        raise InputError(f"mistake_bound is {bound!r}. Give a finite number, 0 or more.")
    return bound


def _should_merge(learner: OnlineLearner, merge: bool | None, *, is_deterministic: bool) -> bool:
    """Whether experts in one state are to share a weight: as `merge` says, or if that is None, whenever they can."""
    can_merge = is_deterministic and _offers(learner, HasState)
    if merge is None:
        return can_merge
    check_flag("merge", merge)
    if merge and not can_merge:
        raise InputError("Only a deterministic learner with a hashable `state` can be merged. Try shared_tape.")
    return merge


def _playable_labels(learner: OnlineLearner, labels: Sequence[Any] | str) -> list[Hashable]:
    """The distinct labels that the argument `labels` stands for."""
    if not isinstance(labels, str):
        listed = label_keys(checked_labels("labels", labels))
        if not listed or not all(isinstance(label, Hashable) for label in listed):
            raise InputError("labels must list at least one label: numbers, texts, or vectors of one length.")
        return list(dict.fromkeys(listed))
    check_choice("labels", labels, ("all", "class"))
    if implements(learner, ListsLabels):
        declared = label_array(learner.labels)
    elif isinstance(learner, PerLabelOnline) and _offers(learner, ListsLabels):
        declared = _vectors_of([sorted({int(label > 0) for label in part.labels}) for part in learner.learners])
    elif implements(learner, PredictsVectors):
        declared = _vectors_of([[0, 1]] * learner.n_labels)
    else:
        raise InputError("The learner does not say which labels there are. List them in `labels`.")
    if labels == "all" and _are_binary_vectors(declared):
        return label_keys(spelt_like(_vectors_of([[0, 1]] * declared.shape[1]), declared))
    return label_keys(declared)


def _vectors_of(choices: list[list[int]]) -> Array:
    """Every vector with one of its `choices` in each place. Too many are refused."""
    if prod(map(len, choices)) > _MOST_CHECKED:
        raise InputError(
            f"With {len(choices)} labels there are over {_MOST_CHECKED:,} label vectors to play. "
            'List some in `labels`; or, if the class gives only a few, set labels="class".'
        )
    return np.array(list(product(*choices)))


def _are_binary_vectors(labels: Array) -> bool:
    """Whether each label is a vector of 0/1 or of -1/+1."""
    return labels.ndim == 2 and is_binary(labels)


def _as_number(loss: Any) -> float:
    """A loss as a float. It may come as a boolean, or as the array of one value that a loss gives for one row."""
    if isinstance(loss, np.ndarray) and loss.size == 1:
        loss = loss.item()
    check_type("loss", loss, float | Real | np.bool_, "a number")
    return float(loss)
