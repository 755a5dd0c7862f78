"""The label set of least expected loss under the model.

A row looks only at its 64 likeliest labels. So a set is held as a mask: one machine word, whose bit j stands for the
row's label of rank j.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from labelwise.decisions.expected_kernels import as_marks, every_prefix, in_rank_order, independent_risks, joint_risks
from labelwise.decisions.label_sets import SeenSets
from labelwise.decisions.set_kernels import heaviest_masks, tilted
from labelwise.errors import require
from labelwise.losses.base import Loss, RowLoss
from labelwise.losses.label_sets import by_counts
from labelwise.outputs.matrices import ranked
from labelwise.outputs.scores import Scores
from labelwise.runtime.arrays import Array, row_chunks
from labelwise.runtime.stored import stored

_RANKS = 64
_PREFIXES = np.array([2**k - 1 for k in range(_RANKS + 1)], np.uint64)
"""Entry k is the mask of a row's k likeliest labels."""
_CELLS_AT_ONCE = 100_000
_LIKELY_SETS = 100
"""How many of the seen sets count as a row's possible truths."""
_OFFERED_SETS = 10
"""How many of them are also options for its answer."""

# A loss that is no function of counts has to be called on every pair of a truth and an option, so it gets fewer.
_CALLED_SETS = 40
_CALLED_PREFIXES = 12
_DRAWS = 48
"""How many random sets stand for independent labels."""


class _LikelySets(NamedTuple):
    """Each row's likeliest seen sets. Each field is rows x sets."""

    numbers: Array
    """Their rows in `SeenSets.members`."""
    masks: Array
    weights: Array
    """Their chances in the mixture."""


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
        require(isinstance(self.loss, Loss) and self.loss.traits.by_row, "a loss per row")
        require(0 <= self.joint_share <= 1, "a share from 0 to 1")
        require(self.seen is None or self.seen.members.shape[1] == self.n_labels, "label sets over the model's labels")

    def describe(self) -> str:
        if self.seen is None:
            return "least expected loss (independent)"
        return "least expected loss (partly joint)" if self.joint_share < 1 else "least expected loss (joint)"

    def decide(self, scores: Scores) -> Array:
        require(scores.n_outputs == self.n_labels, "one probability per label")
        require(np.isfinite(scores.values).all(), "finite probabilities")
        require(scores.shortlist is None or (self.seen is None and self._of_counts), "a rule that suits a shortlist")
        n_sets = 0 if self.seen is None else len(self.seen.counts)
        if len(scores) == 0:
            return np.zeros(scores.values.shape, bool)
        chunks = list(row_chunks(len(scores), max(scores.values.shape[1], n_sets), _CELLS_AT_ONCE))
        if len(chunks) == 1:
            return self._decide_chunk(scores)
        return np.concatenate([self._decide_chunk(scores.rows(rows)) for rows in chunks])

    def _decide_chunk(self, scores: Scores) -> Array:
        P = np.ascontiguousarray(scores.values)
        order = np.ascontiguousarray(ranked(P, _RANKS))
        ranked_P, tails, longest = in_rank_order(P, order)
        options = every_prefix(longest) if self._of_counts else _spaced_prefixes(longest)
        likely = self._likely_sets(scores, order, ranked_P)
        if likely is not None:
            offered = heaviest_masks(likely.masks, likely.weights, min(_OFFERED_SETS, likely.masks.shape[1]))
            options = np.concatenate([options, offered], axis=1)
        if self._of_counts:
            left_out = 0.0 if scores.shortlist is None else scores.shortlist.left_out
            risks = self._counted_risks(options, ranked_P, tails + left_out, likely)
        else:
            risks = np.empty(options.shape)
            for row in range(len(P)):
                truths, chances = self._possible_truths(P, likely, row)
                risks[row] = self._called_risks(options[row], order[row], truths, chances)
        return as_marks(options[np.arange(len(P)), risks.argmin(1)], order, P.shape[1])

    def _likely_sets(self, scores: Scores, order: Array, ranked_P: Array) -> _LikelySets | None:
        if self.seen is None:
            return None
        numbers, log_weights = self.seen.likeliest(scores, _LIKELY_SETS)
        masks = self.seen.as_masks(order, numbers)
        weights = self.joint_share * tilted(log_weights, masks, ranked_P)
        if self._of_counts:
            return _LikelySets(numbers, masks, weights)
        heaviest = ranked(weights, _CALLED_SETS)
        rows = np.arange(len(scores))[:, None]
        return _LikelySets(numbers[rows, heaviest], masks[rows, heaviest], weights[rows, heaviest])

    def _counted_risks(self, options: Array, ranked_P: Array, tails: Array, likely: _LikelySets | None) -> Array:
        """Rows x options: the expected values of a loss of counts. `tails` are the misses to expect past the ranks."""
        if likely is None:
            return independent_risks(options, ranked_P, tails, self._table)
        risks = joint_risks(options, likely.masks, self._set_sizes[likely.numbers], likely.weights, self._table)
        if self.joint_share < 1:
            risks += (1 - self.joint_share) * independent_risks(options, ranked_P, tails, self._table)
        return risks

    def _possible_truths(self, P: Array, likely: _LikelySets | None, row: int) -> tuple[Array, Array]:
        """The sets that stand for one row's mixture, sets x labels, and the chance of each."""
        truths = []
        chances = []
        if likely is not None:
            weights = likely.weights[row]
            heavy = weights > 0.003 * weights.max()
            truths.append(self._dense_sets[likely.numbers[row, heavy]])
            chances.append(weights[heavy])
        if self.joint_share < 1:
            draws, counts = _distinct_rows(self._uniforms < P[row])
            truths.append(draws)
            chances.append((1 - self.joint_share) * counts / _DRAWS)
        return np.vstack(truths), np.concatenate(chances)

    def _called_risks(self, options: Array, order: Array, truths: Array, chances: Array) -> Array:
        """One row's expected loss for each option, by calling the loss on every pair of a truth and an option."""
        distinct, position_of_option = np.unique(options, return_inverse=True)
        answers = as_marks(distinct, order[None, :].repeat(len(distinct), 0), self.n_labels)
        losses = self.loss.per_row(truths.repeat(len(answers), 0), np.tile(answers, (len(truths), 1)))
        risks = chances @ losses.reshape(len(truths), len(answers))
        return np.asarray(risks[position_of_option])

    @cached_property
    def _of_counts(self) -> bool:
        """Whether the loss depends only on a row's numbers of hits, false alarms and misses."""
        return by_counts(self.loss) is not None

    @cached_property
    def _table(self) -> Array:
        """The loss by the number of labels chosen, of hits and of misses."""
        loss = by_counts(self.loss)
        assert loss is not None
        most_chosen = min(self.n_labels, _RANKS)
        most_missed = min(self.n_labels, 4 * _RANKS)
        size, hits, misses = np.ogrid[: most_chosen + 1, : most_chosen + 1, : most_missed + 1]
        losses = loss.from_counts(hits, np.maximum(size - hits, 0), misses, self.n_labels)
        return np.ascontiguousarray(losses, dtype=float)

    @cached_property
    def _set_sizes(self) -> Array:
        assert self.seen is not None
        return np.asarray(np.diff(self.seen.members.indptr), int)

    @cached_property
    def _dense_sets(self) -> Array:
        assert self.seen is not None
        return np.asarray(self.seen.members.toarray(), bool)

    @cached_property
    def _uniforms(self) -> Array:
        """The same evenly spread numbers for every row, so that answers repeat and each label is drawn at its rate."""
        keys = np.random.RandomState(0).random_sample((_DRAWS, self.n_labels))  # A stream that NumPy never changes.
        return np.asarray((np.argsort(keys, axis=0) + 0.5) / _DRAWS)


def _spaced_prefixes(longest: Array) -> Array:
    """As `every_prefix`, but only a few of them, the short ones close together."""
    spaced = np.round(np.linspace(0, 1, _CALLED_PREFIXES) ** 1.5 * longest[:, None]).astype(int)
    return np.asarray(_PREFIXES[np.minimum(np.maximum(spaced, np.arange(_CALLED_PREFIXES)), longest[:, None])])


def _distinct_rows(marks: Array) -> tuple[Array, Array]:
    """The distinct rows of a boolean matrix, and how often each occurs. As strings of bytes they sort far faster."""
    packed = np.packbits(marks, axis=1)
    _, first, counts = np.unique(packed.view(f"V{packed.shape[1]}"), return_index=True, return_counts=True)
    return marks[first], counts
