"""The simple decision rules, and what any rule decides from."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from labelwise.errors import require
from labelwise.runtime.arrays import Array
from labelwise.runtime.stored import stored


@dataclass(frozen=True)
class Belief:
    """What the model thinks of some rows."""

    probabilities: Array
    """Rows x labels."""
    set_weights: Array | None = None
    """Rows x the label sets seen in training, from scorers that weigh the training rows."""

    def __len__(self) -> int:
        return len(self.probabilities)

    def rows(self, which: Array | slice) -> "Belief":
        return Belief(self.probabilities[which], None if self.set_weights is None else self.set_weights[which])


class Rule(Protocol):
    def decide(self, belief: Belief) -> Array:
        """Rows x labels, boolean. A row's answer depends on that row alone."""

    def describe(self) -> str: ...


@stored("rule.threshold")
@dataclass(frozen=True)
class Threshold:
    levels: Array
    """One level for all labels, or one for each."""
    at_least_one: bool = False

    def __post_init__(self) -> None:
        require(self.levels.ndim == 1 and len(self.levels), "a list of thresholds")

    def decide(self, belief: Belief) -> Array:
        chosen = belief.probabilities > self.levels.astype(belief.probabilities.dtype)
        if self.at_least_one:
            empty = np.flatnonzero(~chosen.any(1))
            chosen[empty, belief.probabilities[empty].argmax(1)] = True
        return chosen

    def describe(self) -> str:
        text = f"probability over {self.levels[0]:.3g}" if np.ptp(self.levels) == 0 else "a threshold per label"
        return text + (", at least one label" if self.at_least_one else "")


@stored("rule.top_k")
@dataclass(frozen=True)
class TopK:
    k: int

    def decide(self, belief: Belief) -> Array:
        chosen = np.zeros(belief.probabilities.shape, bool)
        np.put_along_axis(chosen, ranked(belief.probabilities, self.k), True, axis=1)
        return chosen

    def describe(self) -> str:
        return "the likeliest label" if self.k == 1 else f"the {self.k} likeliest labels"


def ranked(values: Array, count: int) -> Array:
    """The columns of each row's `count` largest values, largest first."""
    count = min(count, values.shape[1])
    # One integer holds a value's order and, to break ties, its column; integers sort several times as fast as indices.
    bits = values.astype(np.float32).view(np.int32).astype(np.int64)
    keys = (np.where(bits < 0, bits & 0x7FFFFFFF, -bits) << 32) | np.arange(values.shape[1])
    if values.shape[1] > 2 * count:
        keys = np.partition(keys, count - 1, axis=1)[:, :count]
    return np.asarray(np.sort(keys, axis=1)[:, :count] & 0xFFFFFFFF)
