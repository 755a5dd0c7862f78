"""A distribution over the label sets seen in training, for each new row."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from labelwise.decisions.rules import Belief, ranked
from labelwise.errors import require
from labelwise.outputs.labels import Labels
from labelwise.runtime.arrays import Array, Matrix
from labelwise.runtime.seeds import coins
from labelwise.runtime.stored import stored

_MOST_SETS = 2500
_PRIOR_SHARE = 0.05


@stored("rule.seen_sets")
@dataclass(frozen=True)
class SeenSets:
    members: Matrix
    """Sets x labels, boolean CSR, the commonest set first."""
    counts: Array

    def __post_init__(self) -> None:
        require(self.counts.shape == self.members.shape[:1] and (self.counts > 0).all(), "one count per label set")

    @classmethod
    def of(cls, labels: Labels) -> tuple["SeenSets", Matrix] | None:
        """The commonest sets among the fully known rows, and which rows have which: rows x sets."""
        whole = np.flatnonzero(np.diff(labels.unknown.indptr) == 0)
        if len(whole) == 0:
            return None
        keys = labels.positive[whole] @ coins(0, "label set keys").integers(
            2**63, size=labels.n_labels, dtype=np.uint64
        )
        _, first, which, counts = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
        kept = np.argsort(-counts, kind="stable")[:_MOST_SETS]
        own = sparse.csr_array((np.ones(len(whole), np.float32), (whole, which)), shape=(len(labels), len(counts)))
        return cls(labels.positive[whole[first[kept]]], counts[kept]), own[:, kept]

    def likeliest(self, belief: Belief, count: int) -> tuple[Array, Array]:
        """Each row's `count` likeliest sets, and their log weights up to a constant.

        The scorers' weights, or else the sets' frequencies, are tilted one step toward the labels' probabilities.
        """
        members, prior = self.members.astype(np.float32), (self.counts / self.counts.sum()).astype(np.float32)
        Q, step = prior[None, :], 0.7
        if belief.set_weights is not None:
            Q, step = belief.set_weights.astype(np.float32).clip(0) + _PRIOR_SHARE * prior, 0.4
            Q /= Q.sum(1, keepdims=True)
        tilt = _logit(belief.probabilities) - _logit(Q @ members)
        logs = np.log(Q) + (step * tilt.clip(-3, 3)) @ members.T
        likely = np.ascontiguousarray(ranked(np.ascontiguousarray(logs), count))
        return likely, np.take_along_axis(logs, likely, axis=1).astype(float)


def _logit(p: Array) -> Array:
    p = p.astype(np.float32).clip(1e-5, 1 - 1e-5)
    return np.asarray(np.log(p / (1 - p)))
