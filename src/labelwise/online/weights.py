"""Exponential weights, with full feedback (REWA) and with bandit feedback (Neu's EXP4.IX)."""

from math import log, sqrt
from numbers import Real
from typing import Any

import numpy as np

from labelwise.errors import InputError
from labelwise.runtime.arrays import Array
from labelwise.runtime.checks import check_count
from labelwise.runtime.compiling import kernel
from labelwise.runtime.seeds import RandomState, as_seed, coins


@kernel
def reweigh(log_weights: Array, losses: Array, eta: float, memory: float) -> None:
    """The one update that all our exponential weights share. A `memory` below 1 lets old rounds fade."""
    top = -np.inf
    for expert in range(len(losses)):
        log_weights[expert] = memory * log_weights[expert] - eta * losses[expert]
        top = max(top, log_weights[expert])
    for expert in range(len(losses)):
        log_weights[expert] -= top


@kernel
def shares_of(log_weights: Array, advice: Array, n_actions: int) -> Array:
    """The part of the weight that is behind each action. `advice` must be within range."""
    shares, top = np.zeros(n_actions), log_weights.max()
    for expert in range(len(advice)):
        shares[advice[expert]] += np.exp(log_weights[expert] - top)
    return np.asarray(shares / shares.sum())


def draw(shares: Array, rng: np.random.Generator) -> int:
    return min(int((shares.cumsum() <= rng.random()).sum()), int(np.flatnonzero(shares)[-1]))


class Master:
    """What both algorithms share. `log_weights` is made on first use, as merged experts bring their own."""

    eta: float
    n_experts: int
    horizon: int
    rounds: int
    largest_loss: float
    rng: np.random.Generator
    _log_weights: Array

    def __init__(self, n_experts: int, horizon: int, largest_loss: float, random_state: RandomState) -> None:
        check_count("n_experts", n_experts)
        check_count("horizon", horizon)
        if not isinstance(largest_loss, Real) or not 0 < largest_loss < np.inf:
            raise InputError(f"largest_loss is {largest_loss!r}. Give a positive number.")
        self.n_experts, self.horizon, self.largest_loss, self.rounds = int(n_experts), horizon, largest_loss, 0
        self.rng = coins(as_seed(random_state), "exponential weights")
        self._log_weights = np.zeros(0)

    @property
    def log_weights(self) -> Array:
        if len(self._log_weights) == 0:
            self._log_weights = np.zeros(self.n_experts)
        return self._log_weights

    def next_round(self, losses: Any) -> None:
        if self.rounds >= self.horizon:
            raise InputError(f"All {self.horizon:,} rounds have been played, and the bound ends there. Raise horizon.")
        if not np.all((losses >= 0) & (losses <= self.largest_loss * (1 + 1e-12))):
            raise InputError(f"A loss is outside [0, {self.largest_loss:g}]. Scale it, or give largest_loss.")
        self.rounds += 1


class ExponentialWeights(Master):
    """Follow an expert drawn in proportion to its weight, then shrink every weight by its loss.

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
        return shares_of(self.log_weights, np.arange(self.n_experts), self.n_experts)

    def choose(self) -> int:
        return draw(self.distribution(), self.rng)

    def update(self, losses: Any) -> None:
        values = np.asarray(losses, float)
        if values.shape != (self.n_experts,):
            raise InputError(f"losses has shape {values.shape}. Give one for each of the {self.n_experts} experts.")
        self.next_round(values)
        reweigh(self.log_weights, values / self.largest_loss, self.eta, 1.0)

    def regret_bound(self, delta: float | None = None) -> float:
        """On the expected loss, always; or with `delta`, on the loss drawn, with probability 1 - `delta` / 2."""
        drawn = 0 if delta is None else sqrt(self.horizon * log(2 / delta) / 2)
        return self.largest_loss * (sqrt(self.horizon * log(self.n_experts) / 2) + drawn)


class Exp4IX(Master):
    """Each expert advises an action. Only those that advised the one played pay, by its loss over its chance."""

    def __init__(
        self, n_experts: int, n_actions: int, horizon: int, *, largest_loss: float = 1.0, random_state: RandomState = 0
    ) -> None:
        super().__init__(n_experts, horizon, largest_loss, random_state)
        check_count("n_actions", n_actions)
        self.n_actions, self.eta = n_actions, sqrt(2 * log(n_experts) / (n_actions * horizon))

    def distribution(self, advice: Any) -> Array:
        """`advice` is each expert's action, from 0."""
        own = np.asarray(advice)
        if own.shape != (self.n_experts,) or own.dtype.kind not in "iu" or own.min() < 0 or own.max() >= self.n_actions:
            raise InputError(f"advice must give each of {self.n_experts} experts an action below {self.n_actions}.")
        return shares_of(self.log_weights, own.astype(np.int64), self.n_actions)

    def choose(self, advice: Any) -> int:
        return draw(self.distribution(advice), self.rng)

    def update(self, advice: Any, action: int, loss: float) -> None:
        estimates = self.estimates(self.distribution(advice), action, loss)
        reweigh(self.log_weights, estimates[np.asarray(advice)], self.eta, 1.0)

    def estimates(self, shares: Array, action: int, loss: float) -> Array:
        """Each action's estimated loss this round. The eta / 2 explores implicitly, by making estimates too low."""
        if not 0 <= action < self.n_actions or shares[action] == 0:
            raise InputError(f"action is {action!r}, which no expert advised. Give the action that was chosen.")
        self.next_round(loss)
        estimates = np.zeros(self.n_actions)
        estimates[action] = loss / self.largest_loss / (shares[action] + self.eta / 2)
        return estimates

    def regret_bound(self, delta: float = 0.05) -> float:
        """It holds with probability 1 - `delta`."""
        plays, entropy = 2 * self.n_actions * self.horizon, log(self.n_experts)
        return entropy and self.largest_loss * (
            2 * sqrt(plays * entropy) + (sqrt(plays / entropy) + 1) * log(4 / delta)
        )
