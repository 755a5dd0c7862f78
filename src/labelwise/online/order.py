"""Whether a stream's labels come in runs. If they do, a learner looks good by repeating itself."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from labelwise.bounds.sequence import RunningLoss
from labelwise.losses.base import RowLoss
from labelwise.outputs.labels import from_sets, names_per_row
from labelwise.runtime.arrays import Array
from labelwise.runtime.stored import stored

_MOST_SAMPLES, _LEAST_SAMPLES, _SHIFTS = 400, 30, 20
_STANDARD_ERRORS, _LARGEST_SHARE = 3, 0.8
"""Runs count if repeating loses clearly less than it would in a random order, and at most this share of that."""


@stored("online.order")
@dataclass(frozen=True)
class Order:
    repeating: RunningLoss = field(default_factory=RunningLoss)
    """The loss of answering each row with the labels of the labelled row before it."""
    last: tuple[str, ...] = ()
    samples: tuple[tuple[str, ...], ...] = ()
    """The labels of every `stride`-th labelled row. The stride doubles whenever they get too many."""
    stride: int = 1

    def repeats(self, truth: Array, names: Sequence[str]) -> Array:
        """For the next labelled rows, the labels of the row before each."""
        return np.vstack([np.isin(names, self.last), truth])[:-1]

    def after(self, losses: Array, truth: Array, names: Sequence[str]) -> "Order":
        if len(truth) == 0:
            return self
        samples, stride = list(self.samples), self.stride
        while (row := len(samples) * stride - self.repeating.n) < len(truth):
            samples += map(tuple, names_per_row(truth[[row]], names))
            if len(samples) == _MOST_SAMPLES:
                samples, stride = samples[::2], 2 * stride
        last = tuple(names_per_row(truth[-1:], names)[0])
        return replace(self, repeating=self.repeating.after(losses), last=last, samples=tuple(samples), stride=stride)

    def loss_without_runs(self, loss: RowLoss, names: Sequence[str]) -> float | None:
        """About what repeating would lose in a random order, if that is clearly more than it does. A heuristic."""
        if len(self.samples) < _LEAST_SAMPLES or self.repeating.mean is None or not names:
            return None
        sets = from_sets(self.samples, names).positive.toarray()
        shifts = np.linspace(1, len(sets) - 1, _SHIFTS + 2).astype(int)[1:-1]
        losses = np.mean([loss.per_row(sets, np.roll(sets, shift, axis=0)) for shift in shifts], axis=0)
        error = 2 * losses.std() / np.sqrt(len(sets))  # Each sample is both a truth and an answer.
        shuffled = float(losses.mean())
        in_runs = self.repeating.mean < min(shuffled - _STANDARD_ERRORS * error, _LARGEST_SHARE * shuffled)
        return shuffled if in_runs else None
