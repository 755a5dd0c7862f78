"""RST's Theorems 6 and 10: from a learner for realizable streams to an agnostic one, under any loss."""

from collections.abc import Hashable, Sequence
from copy import deepcopy
from math import ceil, floor, log
from typing import Any

import numpy as np

from labelwise.errors import InputError, check_choice
from labelwise.losses.names import LossLike, row_loss
from labelwise.online.weights import Exp4IX, ExponentialWeights, draw, reweigh, shares_of
from labelwise.outputs.spellings import all_vectors, is_binary, label_array, label_keys, spelt_like
from labelwise.runtime.arrays import Array
from labelwise.runtime.checks import check_count
from labelwise.runtime.seeds import RandomState, as_seed, coins
from labelwise.theory.costs import costs
from labelwise.theory.loss_constants import identity_table
from labelwise.theory.online.experts import LiteralExperts, MergedExperts, Step, gathered, n_scripts
from labelwise.theory.online.reductions import check_online


class AgnosticOnline:
    """Exponential weights over every way to override `learner` in a few of the `horizon` rounds.

    `learner` must accept any history. An instance is taken to be deterministic. For a randomised one give a function
    `learner(seed)`: its experts then come in batches, each expert with its own copy. `mistake_bound` and `labels`
    default to the learner's. Experts are merged if it is deterministic and has a hashable `state`.

    With `feedback="full"` call `predict_one(x)`, then `learn_one(x, y)`; with "bandit", `observe(loss)`.

    Three variants change the distribution and keep the bound. `shared_tape` gives a whole batch one seed, so that it
    can be merged. `drop_unrealizable` discards experts whose copy is no longer `realizable`. `labels="class"` plays
    only the label vectors that the class has, not all 2^K.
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
        check_choice("feedback", feedback, ("full", "bandit"))
        check_count("horizon", horizon)
        seeds = coins(as_seed(random_state), "experts")
        self.randomized = isinstance(learner, type) or (callable(learner) and not hasattr(learner, "predict_one"))
        example = check_online(learner(0) if self.randomized else learner)
        if not self.randomized and getattr(learner, "randomized", False):
            raise InputError("The learner is randomised, and copies would share its coins. Give a function of a seed.")
        if (mistakes := getattr(example, "mistake_bound", None) if mistake_bound is None else mistake_bound) is None:
            raise InputError("The learner has no mistake_bound. Give one: its most mistakes on a realizable stream.")
        self.labels, self.loss, self.delta = _actions(example, labels), row_loss(loss), delta
        self._table = label_array(self.labels)
        self._codes = {label: code for code, label in enumerate(self.labels)}
        self._costs: dict[Hashable, Array] = {}
        overrides = min(floor(2 * mistakes if self.randomized else mistakes), horizon)
        n_batches = ceil(2 * log(2 / delta)) if self.randomized else 1
        self.n_experts = n_batches * n_scripts(horizon, overrides, len(self.labels))

        mergeable = hasattr(example, "state") and (shared_tape or not self.randomized)
        if merge and not mergeable:
            raise InputError("Only a deterministic learner with a hashable `state` can be merged. Try shared_tape.")
        if drop_unrealizable and not hasattr(example, "realizable"):
            raise InputError("drop_unrealizable needs a learner with an attribute `realizable`. Leave it out.")
        merged = mergeable if merge is None else merge
        if not merged and self.n_experts > max_experts:
            raise InputError(
                f"There would be about 10^{log(self.n_experts, 10):.1f} experts, over max_experts ({max_experts:,}). "
                "Shorten the horizon, or give a deterministic learner with a hashable `state`, so that they merge."
            )
        tapes = seeds.integers(2**31, size=n_batches).tolist()

        def copy_for(batch: int) -> Any:
            if not self.randomized:
                return deepcopy(learner)
            return learner(tapes[batch] if shared_tape else int(seeds.integers(2**31)))

        self.experts = (MergedExperts if merged else LiteralExperts)(
            self.labels, self._code, horizon, overrides, drop_unrealizable
        )
        self.experts.start(copy_for, n_batches)
        self.log_weights = np.zeros(len(self.experts.states))
        options: dict[str, Any] = {"largest_loss": self._largest_loss(), "random_state": random_state}
        self.master = (
            ExponentialWeights(self.n_experts, horizon, **options)
            if feedback == "full"
            else Exp4IX(self.n_experts, len(self.labels), horizon, **options)
        )
        self._round: tuple[Any, Step, Array] | None = None
        self._played: int | None = None

    def regret_bound(self, delta: float | None = None) -> float:
        """Against the best hypothesis, on a stream fixed in advance, or any stream if the learner is deterministic.

        With `delta` it bounds the loss drawn, with probability 1 - `delta`. Without, it bounds the expected loss
        under full feedback; for a randomised learner, with the probability 1 - delta / 2 that it was built for.
        """
        if self.randomized and delta is not None and delta < self.delta:
            raise InputError(f"The batches suffice for delta = {self.delta}, not {delta}. Build it with that delta.")
        return (
            self.master.regret_bound(delta or self.delta)
            if isinstance(self.master, Exp4IX)
            else self.master.regret_bound(delta)
        )

    def distribution(self, x: Any) -> Array:
        """This round's chance of each of `labels`."""
        if self._round is None:
            if (t := self.master.rounds) >= self.master.horizon:
                self.master.next_round(0)
            step = self.experts.step(x, t)
            masses = self.log_weights[step.sources] + self.experts.log_futures(step, t)
            self._round = x, step, shares_of(masses, step.labels, len(self.labels))
        elif self._round[0] is not x and not np.array_equal(self._round[0], x):
            raise InputError("The last round has had no feedback, and the experts move a round at a time. Give it.")
        return self._round[2]

    def predict_one(self, x: Any) -> Any:
        shares = self.distribution(x)
        self._played = draw(shares, self.master.rng) if self._played is None else self._played
        return self.labels[self._played]

    def learn_one(self, x: Any, y: Any) -> None:
        losses = self.losses(y)
        if isinstance(self.master, Exp4IX):  # Only the loss of what was played gets through.
            return self.observe(losses[self._codes[self.predict_one(x)]])
        self.distribution(x)
        self.master.next_round(losses)
        return self._advance(losses / self.master.largest_loss)

    def observe(self, loss: float) -> None:
        if not isinstance(self.master, Exp4IX) or self._round is None or self._played is None:
            raise InputError('observe follows predict_one, with feedback="bandit". Otherwise use learn_one.')
        self._advance(self.master.estimates(self._round[2], self._played, loss))

    def losses(self, y: Any) -> Array:
        """What each of `labels` would cost if the truth were `y`."""
        if not isinstance(y, Hashable) or y not in self._costs:
            truth = spelt_like(label_array([y]), self._table)
            self._costs[y := label_keys(truth)[0]] = costs(self.loss, truth.repeat(len(self.labels), 0), self._table)
        return self._costs[y]

    def _advance(self, losses: Array) -> None:
        assert self._round is not None
        step = self._round[1]
        moved = self.log_weights[step.sources]
        reweigh(moved, losses[step.labels], self.master.eta, 1.0)
        self.log_weights, self.experts.states = gathered(moved, step.targets, len(step.states)), step.states
        self._round = self._played = None

    def _code(self, label: Any) -> int:
        if not isinstance(label, Hashable) or label not in self._codes:
            label = label_keys(spelt_like(label_array([label]), self._table))[0]
        if label not in self._codes:
            raise InputError(f"The learner predicted {label!r}, which is not among the labels. List it in `labels`.")
        return self._codes[label]

    def _largest_loss(self) -> float:
        """Over every truth, also those that are never played."""
        if self._table.ndim == 2 and is_binary(self._table):
            return float(identity_table(self.loss, all_vectors(self._table.shape[1])).max())
        return 1.0


def _actions(learner: Any, labels: Sequence[Any] | str) -> list[Hashable]:
    if not isinstance(labels, str):
        return list(dict.fromkeys(label_keys(label_array(labels))))
    check_choice("labels", labels, ("all", "class"))
    if not hasattr(learner, "labels") and not hasattr(learner, "n_labels"):
        raise InputError("The learner does not say which labels there are. List them in `labels`.")
    own = label_array(learner.labels) if hasattr(learner, "labels") else all_vectors(learner.n_labels)
    every = labels == "all" and own.ndim == 2 and is_binary(own)
    return label_keys(spelt_like(all_vectors(own.shape[1]), own) if every else own)
