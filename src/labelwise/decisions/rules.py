"""What a decision rule is, and the two simplest: a threshold, and the k likeliest labels."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from labelwise.errors import require
from labelwise.outputs.matrices import ranked
from labelwise.outputs.scores import Scores
from labelwise.runtime.arrays import Array
from labelwise.runtime.stored import stored


class Rule(Protocol):
    def decide(self, scores: Scores) -> Array:
        """In the shape of `scores.values`: whether each label is chosen, or each target's value.

        No row's answer depends on another.
        """

    def describe(self) -> str:
        """A few words for the list of candidates."""


@stored("rule.threshold")
@dataclass(frozen=True)
class Threshold:
    levels: Array
    """One level for all labels, or one for each."""
    at_least_one: bool = False

    def __post_init__(self) -> None:
        require(self.levels.ndim == 1 and len(self.levels), "a list of thresholds")

    def decide(self, scores: Scores) -> Array:
        chosen = scores.values > scores.by_label(self.levels.astype(scores.values.dtype))
        if self.at_least_one:
            empty = np.flatnonzero(~chosen.any(1))
            chosen[empty, scores.values[empty].argmax(1)] = True
        return chosen

    def describe(self) -> str:
        text = f"probability over {self.levels[0]:.3g}" if np.ptp(self.levels) == 0 else "a threshold per label"
        return text + (", at least one label" if self.at_least_one else "")


@stored("rule.top_k")
@dataclass(frozen=True)
class TopK:
    k: int

    def decide(self, scores: Scores) -> Array:
        chosen = np.zeros(scores.values.shape, bool)
        np.put_along_axis(chosen, ranked(scores.values, self.k), True, axis=1)
        return chosen

    def describe(self) -> str:
        return "the likeliest label" if self.k == 1 else f"the {self.k} likeliest labels"
