"""Whether a stream's labels come in runs. If they do, a learner looks good by repeating itself."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from labelwise.bounds.sequence import RunningLoss
from labelwise.losses.base import RowLoss
from labelwise.outputs.labels import from_sets, names_per_row
from labelwise.runtime.arrays import Array
from labelwise.runtime.stored import stored

_MOST_SAMPLES = 400
_LEAST_SAMPLES = 30
_N_SHIFTS = 20
_STANDARD_ERRORS = 3
"""Runs count only if repeating loses this many standard errors less than it would in a random order."""
_LARGEST_SHARE = 0.8
"""Runs count only if repeating loses at most this share of what it would in a random order."""


@stored("online.order")
@dataclass(frozen=True)
class Order:
    repeating: RunningLoss = field(default_factory=RunningLoss)
    """The loss of answering each row with the labels of the labelled row before it."""
    last: tuple[str, ...] = ()
    """The labels of the latest labelled row."""
    samples: tuple[tuple[str, ...], ...] = ()
    """The labels of every `stride`-th labelled row. The stride doubles whenever they get too many."""
    stride: int = 1

    def repeats(self, truth: Array, names: Sequence[str]) -> Array:
        """For the next labelled rows, the labels of the row before each."""
        return np.vstack([np.isin(names, self.last), truth])[:-1]

    def after(self, losses: Array, truth: Array, names: Sequence[str]) -> "Order":
        """The order after the next labelled rows, whose labels are `truth`, and on which repeating had `losses`."""
        if len(truth) == 0:
            return self

        def labels_of(row: int) -> tuple[str, ...]:
            return tuple(names_per_row(truth[[row]], names)[0])

        samples = list(self.samples)
        stride = self.stride
        n_before = self.repeating.n
        while len(samples) * stride < n_before + len(truth):
            samples.append(labels_of(len(samples) * stride - n_before))
            if len(samples) == _MOST_SAMPLES:
                samples = samples[::2]
                stride *= 2
        last = labels_of(-1)
        return replace(self, repeating=self.repeating.after(losses), last=last, samples=tuple(samples), stride=stride)

    def loss_without_runs(self, loss: RowLoss, names: Sequence[str]) -> float | None:
        """About what repeating would lose in a random order, if that is clearly more than it does. A heuristic."""
        if len(self.samples) < _LEAST_SAMPLES or self.repeating.mean is None or not names:
            return None
        sets = from_sets(self.samples, names).positive.toarray()
        # Answering each sample with one far from it stands in for a random order.
        shifts = np.linspace(1, len(sets) - 1, _N_SHIFTS + 2).astype(int)[1:-1]
        losses = np.mean([loss.per_row(sets, np.roll(sets, shift, axis=0)) for shift in shifts], axis=0)
        standard_error = 2 * losses.std() / np.sqrt(len(sets))  # Each sample is both a truth and an answer.
        shuffled = float(losses.mean())
        in_runs = self.repeating.mean < min(shuffled - _STANDARD_ERRORS * standard_error, _LARGEST_SHARE * shuffled)
        return shuffled if in_runs else None
