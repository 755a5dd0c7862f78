"""The label set of least expected loss under the model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from labelwise.decisions.expected_kernels import as_masks, independent_risks, joint_risks, tilted
from labelwise.decisions.label_sets import SeenSets
from labelwise.decisions.rules import Belief, ranked
from labelwise.errors import require
from labelwise.losses.base import RowLoss
from labelwise.losses.label_sets import CountLoss
from labelwise.runtime.arrays import Array, row_chunks
from labelwise.runtime.stored import stored

_RANKS = 64
_BITS = np.uint64(1) << np.arange(_RANKS, dtype=np.uint64)
_PREFIXES = np.concatenate([np.zeros(1, np.uint64), np.bitwise_or.accumulate(_BITS)])
_HOPELESS = 0.015
"""A label less likely than this is not offered, unless it is the row's likeliest."""
_LIKELY_SETS, _OFFERED_SETS = 100, 10
_CALLED_SETS, _CALLED_PREFIXES, _DRAWS = 40, 12, 48
"""The same limits where the loss has to be called on every pair of sets, and the draws that stand for the model."""


@stored("rule.least_expected_loss")
@dataclass(frozen=True)
class LeastExpectedLoss:
    """Offer each row's likeliest labels, in every number, and its likeliest seen sets; take the one that costs least.

    The expectation is over a mixture. With weight `joint_share` the truth is a set seen in training; otherwise the
    labels are independent. The second part is exact for a loss of counts, and sampled for any other.
    """

    loss: RowLoss
    n_labels: int
    seen: SeenSets | None = None
    joint_share: float = 0.0

    def __post_init__(self) -> None:
        require(isinstance(self.loss, RowLoss) and 0 <= self.joint_share <= 1, "a loss per row, and a share")
        require(self.seen is None or self.seen.members.shape[1] == self.n_labels, "label sets over the model's labels")

    def describe(self) -> str:
        model = "independent" if self.seen is None else "partly joint" if self.joint_share < 1 else "joint"
        return f"least expected loss ({model})"

    def decide(self, belief: Belief) -> Array:
        require(belief.probabilities.shape[1] == self.n_labels, "one probability per label")
        require(np.isfinite(belief.probabilities).all(), "finite probabilities")
        width = max(self.n_labels, 0 if self.seen is None else len(self.seen.counts))
        return np.concatenate([self._decide(belief.rows(rows)) for rows in row_chunks(len(belief), width, 500_000)])

    def _decide(self, belief: Belief) -> Array:
        P = belief.probabilities
        order = np.ascontiguousarray(ranked(P, _RANKS))
        top = np.take_along_axis(P, order, axis=1).astype(float)
        # No loss of ours gains from a label that is far less likely than all those before it together.
        longest = np.minimum(np.maximum((top > _HOPELESS).sum(1), 1), 3 * P.sum(1) + 4).astype(int)
        if isinstance(self.loss, CountLoss):
            sizes = np.minimum(np.arange(longest.max() + 1), longest[:, None])
        else:
            spaced = np.round(np.linspace(0, 1, _CALLED_PREFIXES) ** 1.5 * longest[:, None]).astype(int)
            sizes = np.minimum(np.maximum(spaced, np.arange(_CALLED_PREFIXES)), longest[:, None])
        options, likely, weights = _PREFIXES[sizes], np.zeros((len(P), 0), int), np.zeros((len(P), 0))
        masks = likely.astype(np.uint64)
        if self.seen is not None:
            members = self.seen.members
            likely, logs = self.seen.likeliest(belief, _LIKELY_SETS)
            masks = as_masks(order, likely, members.indptr.astype(int), members.indices.astype(int), self.n_labels)
            weights = self.joint_share * tilted(logs, masks, top)
            heaviest = ranked(weights, _LIKELY_SETS if isinstance(self.loss, CountLoss) else _CALLED_SETS)
            rows = np.arange(len(P))[:, None]
            likely, masks, weights = likely[rows, heaviest], masks[rows, heaviest], weights[rows, heaviest]
            options = np.hstack([options, masks[:, :_OFFERED_SETS]])

        if isinstance(self.loss, CountLoss):
            risks = np.zeros(options.shape)
            if self.seen is not None:
                risks += joint_risks(options, masks, np.diff(members.indptr).astype(int)[likely], weights, self._table)
            if self.joint_share < 1:
                tails = np.maximum(P.sum(1, dtype=float) - top.sum(1), 0) * (self.n_labels > _RANKS)
                risks += (1 - self.joint_share) * independent_risks(options, top, tails, self._table)
        else:
            risks = np.array([self._called_risks(*row) for row in zip(options, order, P, likely, weights, strict=True)])
        return self._expanded(np.take_along_axis(options, risks.argmin(1)[:, None], axis=1)[:, 0], order)

    def _called_risks(self, options: Array, order: Array, p: Array, likely: Array, weights: Array) -> Array:
        """One row's expected losses, by calling the loss on each distinct pair of a truth and an option."""
        truths, shares = [], []
        if self.seen is not None:
            heavy = weights > 0.003 * weights[0]
            truths, shares = [self._dense_sets[likely[heavy]]], [weights[heavy]]
        if self.joint_share < 1:
            draws = self._uniforms < p
            packed = np.packbits(draws, axis=1)
            _, first, counts = np.unique(packed.view(f"V{packed.shape[1]}"), return_index=True, return_counts=True)
            truths, shares = [*truths, draws[first]], [*shares, (1 - self.joint_share) * counts / _DRAWS]
        distinct, back = np.unique(options, return_inverse=True)
        truth, chosen = np.vstack(truths), self._expanded(distinct, order[None, :].repeat(len(distinct), 0))
        losses = self.loss.per_row(truth.repeat(len(chosen), 0), np.tile(chosen, (len(truth), 1)))
        return np.asarray((np.concatenate(shares) @ losses.reshape(len(truth), -1))[back])

    def _expanded(self, words: Array, order: Array) -> Array:
        chosen = np.zeros((len(words), self.n_labels), bool)
        np.put_along_axis(chosen, order, (words[:, None] & _BITS[: order.shape[1]]) > 0, axis=1)
        return chosen

    @cached_property
    def _table(self) -> Array:
        assert isinstance(self.loss, CountLoss)
        ranks = min(self.n_labels, _RANKS) + 1
        size, hits, misses = np.ogrid[:ranks, :ranks, : min(self.n_labels, 4 * _RANKS) + 1]
        losses = self.loss.from_counts(hits, np.maximum(size - hits, 0), misses, self.n_labels)
        return np.ascontiguousarray(losses, dtype=float)

    @cached_property
    def _dense_sets(self) -> Array:
        assert self.seen is not None
        return np.asarray(self.seen.members.toarray(), bool)

    @cached_property
    def _uniforms(self) -> Array:
        """The same evenly spread numbers for every row, so that answers repeat and each label is drawn at its rate."""
        keys = np.random.RandomState(0).random_sample((_DRAWS, self.n_labels))  # A stream that NumPy never changes.
        return np.asarray((np.argsort(keys, axis=0) + 0.5) / _DRAWS)
