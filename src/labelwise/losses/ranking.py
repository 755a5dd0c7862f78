"""Losses of a row's likeliest labels, in their order."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import sparse

from labelwise.errors import InputError
from labelwise.losses.base import Loss, RowLoss
from labelwise.losses.traits import RuleKind, Traits
from labelwise.outputs.matrices import cells_at, row_counts, top_entries
from labelwise.runtime.arrays import Array, Matrix
from labelwise.runtime.checks import check_count
from labelwise.runtime.stored import stored


@dataclass(frozen=True)
class RankingLoss(RowLoss):
    """Its answer is a matrix of scores, of which each row's `k` largest count, in the order of `top_entries`.

    An array ranks every label, also one whose score is 0. A sparse matrix ranks only those that it stores.
    """

    k: int
    measure: ClassVar[str]
    """What the loss is 1 minus."""
    monotone: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_count(f"The k of {self.measure}@k", self.k)

    @property
    def name(self) -> str:
        return f"{self.measure}@{self.k}"

    @property
    def traits(self) -> Traits:
        return Traits(
            ranks=self.k,
            rules=(RuleKind.RANKS_READ,),
            class_rules=(RuleKind.LIKELIEST_CLASS,),
            monotone=self.monotone,
            ignores_absent_labels=True,
        )

    @abstractmethod
    def from_hits(self, hits: Array, n_true: Array) -> Array:
        """`hits` is rows x places, at most `k` of them: whether the label in that place is true.

        Given chances and expected numbers in their place, the result is about the loss to expect.
        """

    def per_row(self, truth: Matrix, chosen: Matrix) -> Array:
        return self.with_outside(truth, chosen, np.zeros(truth.shape[0], int))

    def with_outside(self, truth: Matrix, chosen: Matrix, outside: Array) -> Array:
        hits = cells_at(truth, top_entries(chosen, self.k).indices)
        return self.from_hits(hits, row_counts(truth) + outside)

    def _checked_answer(self, values: Matrix) -> Matrix:
        scores = values.data if sparse.issparse(values) else values
        if scores.dtype.kind not in "biuf" or not np.isfinite(scores).all():
            raise InputError(f"The loss {self.name} ranks labels by Y_pred. Give a finite score for each.")
        return values.astype(float)


def by_ranks(loss: Loss) -> RankingLoss | None:
    """The loss itself, if it can be computed from which places of a ranking hold a true label."""
    return loss if isinstance(loss, RankingLoss) else None


@stored("loss.precision_at")
@dataclass(frozen=True)
class PrecisionAt(RankingLoss):
    """The share of the k places that hold no true label."""

    measure = "precision"

    def from_hits(self, hits: Array, n_true: Array) -> Array:
        return np.asarray(1 - hits.sum(1) / self.k)


@stored("loss.recall_at")
@dataclass(frozen=True)
class RecallAt(RankingLoss):
    """The share of a row's true labels that are not in the k places. A row with no label loses nothing."""

    measure = "recall"

    def from_hits(self, hits: Array, n_true: Array) -> Array:
        return np.asarray((n_true - hits.sum(1)) / np.maximum(n_true, 1))


@stored("loss.ndcg_at")
@dataclass(frozen=True)
class NdcgAt(RankingLoss):
    """1 minus the normalised discounted cumulative gain. A row with no label loses nothing."""

    measure = "ndcg"
    monotone = False
    """One more true label in a low place raises the ideal gain by more than the gain."""

    def from_hits(self, hits: Array, n_true: Array) -> Array:
        n_places = min(self.k, max(hits.shape[1], math.ceil(n_true.max(initial=0))))
        discounts = 1 / np.log2(np.arange(n_places) + 2)
        ideal_gains = np.interp(n_true, np.arange(n_places + 1), np.append(0, np.cumsum(discounts)))
        gains = (hits * discounts[: hits.shape[1]]).sum(1)
        return np.asarray(((ideal_gains - gains) / np.maximum(ideal_gains, 1)).clip(0, 1))


BY_MEASURE = {loss.measure: loss for loss in (PrecisionAt, RecallAt, NdcgAt)}
