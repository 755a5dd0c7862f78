"""Exponential weights over experts: with every expert's loss shown, and with only that of the action played."""

from math import log, sqrt
from numbers import Integral
from typing import Any

import numpy as np

from labelwise.errors import InputError, check_type, wrong_type
from labelwise.runtime.arrays import Array
from labelwise.runtime.checks import check_count, check_positive
from labelwise.runtime.compiling import kernel
from labelwise.runtime.seeds import RandomState, as_seed, coins


@kernel
def reweigh(log_weights: Array, losses: Array, eta: float, memory: float) -> None:
    """Multiply each weight by exp(-eta * loss), in place, and scale the largest to 1.

    A `memory` below 1 lets old rounds fade.
    """
    largest = -np.inf
    for expert in range(len(losses)):
        log_weights[expert] = memory * log_weights[expert] - eta * losses[expert]
        largest = max(largest, log_weights[expert])
    for expert in range(len(losses)):
        log_weights[expert] -= largest


@kernel
def shares_of(log_weights: Array, advice: Array, n_actions: int) -> Array:
    """The part of the weight that is behind each action. `advice` has each expert's action, below `n_actions`."""
    shares = np.zeros(n_actions)
    largest = log_weights.max()
    for expert in range(len(advice)):
        shares[advice[expert]] += np.exp(log_weights[expert] - largest)
    return np.asarray(shares / shares.sum())


def draw(shares: Array, rng: np.random.Generator) -> int:
    """An index, drawn with these chances."""
    drawn = int((shares.cumsum() <= rng.random()).sum())
    last_possible = int(np.flatnonzero(shares)[-1])  # By rounding, the shares may add up to less than 1.
    return min(drawn, last_possible)


class Master:
    """A weight for each expert, and a count of the rounds: what both algorithms share."""

    eta: float
    """The learning rate."""

    def __init__(self, n_experts: int, horizon: int, largest_loss: float, random_state: RandomState) -> None:
        check_count("n_experts", n_experts)
        check_count("horizon", horizon)
        check_positive("largest_loss", largest_loss)
        self.n_experts = int(n_experts)
        self.horizon = horizon
        self.largest_loss = largest_loss
        self.rounds = 0
        self.rng = coins(as_seed(random_state), "exponential weights")
        self._log_weights: Array = np.zeros(0)

    @property
    def log_weights(self) -> Array:
        """Made on first use, as a learner with too many experts to list keeps their weights in groups of its own."""
        if len(self._log_weights) == 0:
            self._log_weights = np.zeros(self.n_experts)
        return self._log_weights

    def next_round(self, losses: Array | float) -> None:
        """Count a round, unless it is past the horizon or a loss is out of range.

        Parameters
        ----------
        losses : array or float
            The losses that were seen in the round.
        """
        if self.rounds >= self.horizon:
            raise InputError(f"All {self.horizon:,} rounds have been played, and the bound ends there. Raise horizon.")
        if not np.all((losses >= 0) & (losses <= self.largest_loss * (1 + 1e-12))):
            raise InputError(f"A loss is outside [0, {self.largest_loss:g}]. Scale it, or give largest_loss.")
        self.rounds += 1


class ExponentialWeights(Master):
    """Follow an expert drawn in proportion to its weight, then shrink each expert's weight by its loss.

    Whatever the losses are, its total exceeds that of the best expert in hindsight by at most `regret_bound()`.

    Parameters
    ----------
    n_experts : int
        The number of experts.
    horizon : int
        The number of rounds that will be played. It sets the learning rate, and no more are allowed.
    largest_loss : float, default=1.0
        Every loss lies between 0 and this.
    random_state : int, NumPy generator or None, default=0
        The seed of its draws.

    Examples
    --------
    >>> from labelwise.online import ExponentialWeights
    >>> master = ExponentialWeights(2, horizon=100)
    >>> master.update([1, 0])
    >>> master.distribution().round(2), round(master.regret_bound(), 1)
    (array([0.44, 0.56]), 5.9)
    """

    def __init__(
        self, n_experts: int, horizon: int, *, largest_loss: float = 1.0, random_state: RandomState = 0
    ) -> None:
        super().__init__(n_experts, horizon, largest_loss, random_state)
        self.eta = sqrt(8 * log(n_experts) / horizon)

    def distribution(self) -> Array:
        """The chance with which each expert is followed."""
        return shares_of(self.log_weights, np.arange(self.n_experts), self.n_experts)

    def choose(self) -> int:
        """Draw the expert to follow, counted from 0."""
        return draw(self.distribution(), self.rng)

    def update(self, losses: Any) -> None:
        """End a round.

        Parameters
        ----------
        losses : array of shape (n_experts,)
            What each expert lost in it.
        """
        values = _as_floats("losses", losses, "a number for each expert")
        if values.shape != (self.n_experts,):
            raise InputError(f"losses has shape {values.shape}. Give one for each of the {self.n_experts} experts.")
        self.next_round(values)
        reweigh(self.log_weights, values / self.largest_loss, self.eta, 1.0)

    def regret_bound(self, delta: float | None = None) -> float:
        """The most by which its total loss over the horizon exceeds that of the best expert.

        Parameters
        ----------
        delta : float, optional
            Without it, the bound is on the expected loss, and always holds. With it, the bound is on the loss of the
            experts that were drawn, and holds with probability 1 - `delta` / 2.
        """
        bound = sqrt(self.horizon * log(self.n_experts) / 2)
        if delta is not None:
            check_positive("delta", delta, below=1)
            bound += sqrt(self.horizon * log(2 / delta) / 2)
        return self.largest_loss * bound


class Exp4IX(Master):
    """Exponential weights where only the loss of the action played is seen: Neu's EXP4 with implicit exploration.

    Each expert advises an action, and one is drawn in proportion to the weight behind it. Only the experts that advised
    it pay, by its loss over its chance.

    Parameters
    ----------
    n_experts : int
        The number of experts.
    n_actions : int
        The number of actions. They are counted from 0.
    horizon : int
        The number of rounds that will be played. It sets the learning rate, and no more are allowed.
    largest_loss : float, default=1.0
        Every loss lies between 0 and this.
    random_state : int, NumPy generator or None, default=0
        The seed of its draws.

    Examples
    --------
    >>> from labelwise.online import Exp4IX
    >>> master = Exp4IX(n_experts=3, n_actions=2, horizon=200)
    >>> advice = [0, 0, 1]
    >>> for _ in range(200):
    ...     action = master.choose(advice)
    ...     master.update(advice, action, loss=1 if action == 0 else 0)
    >>> master.distribution(advice).round(1)
    array([0., 1.])
    """

    def __init__(
        self, n_experts: int, n_actions: int, horizon: int, *, largest_loss: float = 1.0, random_state: RandomState = 0
    ) -> None:
        super().__init__(n_experts, horizon, largest_loss, random_state)
        check_count("n_actions", n_actions)
        self.n_actions = n_actions
        self.eta = sqrt(2 * log(n_experts) / (n_actions * horizon))

    def distribution(self, advice: Any) -> Array:
        """The chance with which each action is played.

        Parameters
        ----------
        advice : array of shape (n_experts,)
            Each expert's action in this round.
        """
        try:
            actions = np.asarray(advice)
        except ValueError:
            raise wrong_type("advice", advice, "a whole number for each expert") from None
        is_one_each = actions.shape == (self.n_experts,) and actions.dtype.kind in "iu"
        if not is_one_each or actions.min() < 0 or actions.max() >= self.n_actions:
            raise InputError(f"advice must give each of {self.n_experts} experts an action below {self.n_actions}.")
        return shares_of(self.log_weights, actions.astype(np.int64), self.n_actions)

    def choose(self, advice: Any) -> int:
        """Draw the action to play.

        Parameters
        ----------
        advice : array of shape (n_experts,)
            Each expert's action in this round.
        """
        return draw(self.distribution(advice), self.rng)

    def update(self, advice: Any, action: int, loss: float) -> None:
        """End a round.

        Parameters
        ----------
        advice : array of shape (n_experts,)
            Each expert's action in it.
        action : int
            The action that was played.
        loss : float
            What that action lost.
        """
        check_type("action", action, Integral, "the number of the action that was chosen")
        seen_loss = _as_floats("loss", loss, "one number")
        if seen_loss.size != 1:
            raise wrong_type("loss", loss, "one number")
        estimates = self.estimates(self.distribution(advice), action, seen_loss.item())
        reweigh(self.log_weights, estimates[np.asarray(advice)], self.eta, 1.0)

    def estimates(self, shares: Array, action: int, loss: float) -> Array:
        """Count a round, and estimate each action's loss in it. `update` does this, and also charges the experts.

        Parameters
        ----------
        shares : array of shape (n_actions,)
            The `distribution` from which the action was drawn.
        action : int
            The action that was played.
        loss : float
            What that action lost.
        """
        if not 0 <= action < self.n_actions or shares[action] == 0:
            raise InputError(f"action is {action!r}, which no expert advised. Give the action that was chosen.")
        self.next_round(loss)
        estimates = np.zeros(self.n_actions)
        # The eta / 2 is the implicit exploration: it makes the estimates too low.
        estimates[action] = loss / self.largest_loss / (shares[action] + self.eta / 2)
        return estimates

    def regret_bound(self, delta: float = 0.05) -> float:
        """The most by which its total loss over the horizon exceeds that of the best expert.

        Parameters
        ----------
        delta : float, default=0.05
            The chance that the bound may fail.
        """
        check_positive("delta", delta, below=1)
        if self.n_experts == 1:
            return 0.0
        plays = 2 * self.n_actions * self.horizon
        log_experts = log(self.n_experts)
        return self.largest_loss * (2 * sqrt(plays * log_experts) + (sqrt(plays / log_experts) + 1) * log(4 / delta))


def _as_floats(argument: str, given: Any, wanted: str) -> Array:
    try:
        return np.asarray(given, float)
    except (TypeError, ValueError, OverflowError):
        raise wrong_type(argument, given, wanted) from None
