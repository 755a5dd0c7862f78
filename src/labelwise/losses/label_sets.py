"""Losses that score one row's label set at a time."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from labelwise.errors import InputError
from labelwise.losses.base import Loss, RowLoss, tally_of
from labelwise.losses.traits import TUNED_THRESHOLDS, Overlap, RuleKind, Traits
from labelwise.runtime.arrays import Array, Matrix
from labelwise.runtime.checks import check_positive
from labelwise.runtime.stored import stored

_ADDITIVE = Traits(rules=(RuleKind.PRICED_THRESHOLD, *TUNED_THRESHOLDS), additive=True, monotone=True)
_OF_THE_TWO_SETS = Traits(
    class_rules=(RuleKind.LIKELIEST_CLASS,), monotone=True, ignores_absent_labels=True, error_rate_on_classes=True
)


def outcome_counts(truth: Matrix, chosen: Matrix, axis: int) -> tuple[Array, Array, Array]:
    """Hits, false alarms and misses: per row with axis 1, per label with axis 0.

    `chosen` may also be one flat label set that every row gets, which is then never written out for each.
    """

    def count(cells: Matrix) -> Array:
        if sparse.issparse(cells):
            return np.asarray(cells.count_nonzero(axis), np.int32)
        return np.asarray(cells.view(np.uint8).sum(axis, dtype=np.int32))  # Faster than summing booleans.

    if chosen.ndim == 2:
        hits = count(truth * chosen)
        return hits, count(chosen) - hits, count(truth) - hits
    n_true = count(truth)
    hits = n_true * chosen if axis == 0 else truth @ chosen.astype(np.int32)
    n_chosen = truth.shape[0] * chosen if axis == 0 else np.count_nonzero(chosen)
    return hits, n_chosen - hits, n_true - hits


class FromOutcomeCounts(Loss):
    """A loss that reads its answers only through `outcome_counts`."""

    def constant_tally(self, truth: Matrix, answer: Array, outside: Array) -> Array:
        return self.tally(truth, answer, outside)


class CountLoss(FromOutcomeCounts, RowLoss):
    """A loss that depends only on how many hits, false alarms and misses a row has."""

    @abstractmethod
    def from_counts(self, hits: Array, false_alarms: Array, misses: Array, n_labels: int) -> Array: ...

    def per_row(self, truth: Array, chosen: Array) -> Array:
        return self.from_counts(*outcome_counts(truth, chosen, 1), truth.shape[1])

    def with_outside(self, truth: Array, chosen: Array, outside: Array) -> Array:
        hits, false_alarms, misses = outcome_counts(truth, chosen, 1)
        return self.from_counts(hits, false_alarms, misses + outside, truth.shape[1])


def by_counts(loss: Loss) -> CountLoss | None:
    """The loss itself, if it can be computed from a row's counts alone."""
    return loss if isinstance(loss, CountLoss) else None


@stored("loss.hamming")
@dataclass(frozen=True)
class Hamming(CountLoss):
    """The share of labels that are wrong."""

    name = "hamming"
    traits = replace(_ADDITIVE, class_rules=(RuleKind.LIKELIEST_CLASS,), symmetric=True)

    def from_counts(self, hits: Array, false_alarms: Array, misses: Array, n_labels: int) -> Array:
        return np.asarray(np.minimum((false_alarms + misses) / n_labels, 1))


@stored("loss.subset")
@dataclass(frozen=True)
class Subset(CountLoss):
    """1 unless every label is right."""

    name = "subset"
    traits = replace(
        _OF_THE_TWO_SETS,
        rules=(
            RuleKind.LEAST_EXPECTED_JOINT,
            RuleKind.LEAST_EXPECTED_MIXED,
            RuleKind.LEAST_EXPECTED_INDEPENDENT,
            *TUNED_THRESHOLDS,
            RuleKind.TUNED_TOP_K,
        ),
        zero_one=True,
        all_or_nothing=True,
        symmetric=True,
    )

    def from_counts(self, hits: Array, false_alarms: Array, misses: Array, n_labels: int) -> Array:
        return np.asarray(false_alarms + misses > 0, dtype=float)


@stored("loss.error")
@dataclass(frozen=True)
class ErrorRate(Subset):
    """The subset loss under its usual name, where each row has one class."""

    name = "error"


@stored("loss.jaccard")
@dataclass(frozen=True)
class Jaccard(CountLoss):
    """1 minus intersection over union. Two empty sets agree."""

    name = "jaccard"
    traits = replace(_OF_THE_TWO_SETS, overlap=Overlap(miss=1, hit=1), symmetric=True)

    def from_counts(self, hits: Array, false_alarms: Array, misses: Array, n_labels: int) -> Array:
        return np.asarray((false_alarms + misses) / np.maximum(hits + false_alarms + misses, 1))


@stored("loss.f_beta")
@dataclass(frozen=True)
class FBeta(CountLoss):
    """1 minus the row's F-score, in which recall counts `beta` times as much as precision. Two empty sets agree.

    Parameters
    ----------
    beta : float
        Above 1 a miss costs more than a false alarm, and below 1 less. The name "f2" stands for `FBeta(2)`.

    Examples
    --------
    >>> from labelwise.losses import FBeta
    >>> FBeta(2)([[1, 1, 0]], [[1, 0, 0]]).round(3)
    array([0.444])
    """

    beta: float

    def __post_init__(self) -> None:
        check_positive("beta", self.beta, below=1e100, hint="1 weighs recall and precision alike.")

    @property
    def name(self) -> str:
        return f"f{self.beta:g}"

    @property
    def traits(self) -> Traits:
        overlap = Overlap(miss=self.beta**2, hit=1 + self.beta**2)
        return replace(_OF_THE_TWO_SETS, overlap=overlap, symmetric=self.beta == 1)

    def from_counts(self, hits: Array, false_alarms: Array, misses: Array, n_labels: int) -> Array:
        errors = false_alarms + self.beta**2 * misses
        return np.asarray(errors / np.maximum((1 + self.beta**2) * hits + errors, 1e-300))


@stored("loss.costs")
@dataclass(frozen=True)
class Costs(RowLoss):
    """A price for each miss and each false alarm, divided by the most that a row can cost.

    Parameters
    ----------
    miss : float or sequence of float
        The price of leaving out a true label: one number, or one per label in the order of the model's `label_names_`.
    false_alarm : float or sequence of float
        The price of choosing a label that is not true, given in the same way.

    Examples
    --------
    >>> from labelwise.losses import Costs
    >>> Costs(miss=5, false_alarm=1)([[1, 0]], [[0, 1]])
    array([0.6])
    """

    miss: float | Sequence[float]
    false_alarm: float | Sequence[float]

    traits = replace(_ADDITIVE, class_rules=(RuleKind.PRICED_CLASS, RuleKind.LIKELIEST_CLASS))

    def __post_init__(self) -> None:
        for argument in ("miss", "false_alarm"):
            object.__setattr__(self, argument, _checked_prices(argument, getattr(self, argument)))
        if not (np.any(self.miss) or np.any(self.false_alarm)):
            raise InputError("miss and false_alarm are all 0, so nothing would cost anything. Make one positive.")

    @property
    def name(self) -> str:
        prices = (f"{price:g}" if isinstance(price, float) else "per-label" for price in (self.miss, self.false_alarm))
        return "costs:" + ",".join(prices)

    def prices(self, n_labels: int) -> tuple[Array, Array]:
        """Each label's cost of a miss and of a false alarm, as shares of the worst row."""
        for argument, price in (("miss", self.miss), ("false_alarm", self.false_alarm)):
            if np.ndim(price) and np.size(price) != n_labels:
                raise InputError(
                    f"{argument} has {np.size(price)} costs, but there are {n_labels} labels. "
                    "Give one number, or one per label."
                )
        miss = np.broadcast_to(self.miss, n_labels)
        false_alarm = np.broadcast_to(self.false_alarm, n_labels)
        worst = np.maximum(miss, false_alarm).sum()
        return miss / worst, false_alarm / worst

    def per_row(self, truth: Array, chosen: Array) -> Array:
        miss, false_alarm = self.prices(truth.shape[1])
        return np.asarray(np.minimum((truth > chosen) @ miss + (chosen > truth) @ false_alarm, 1))

    def with_outside(self, truth: Array, chosen: Array, outside: Array) -> Array:
        return self._with_dearest_misses(self.per_row(truth, chosen), outside, truth.shape[1])

    def constant_tally(self, truth: Matrix, answer: Array, outside: Array) -> Array:
        miss, false_alarm = self.prices(len(answer))
        # A true label costs a miss if it is not in the answer, and otherwise saves a false alarm.
        costs = false_alarm @ answer + truth @ np.where(answer, -false_alarm, miss)
        return tally_of(self._with_dearest_misses(np.maximum(costs, 0), outside, len(answer)))

    def _with_dearest_misses(self, costs: Array, n_missed: Array, n_labels: int) -> Array:
        dearest_miss = self.prices(n_labels)[0].max()
        return np.asarray(np.minimum(costs + n_missed * dearest_miss, 1))


def _checked_prices(argument: str, given: Any) -> float | tuple[float, ...]:
    try:
        prices = np.asarray(given, dtype=float)
    except (TypeError, ValueError):
        prices = np.array(np.nan)
    if prices.ndim > 1 or not (np.isfinite(prices) & (prices >= 0)).all():
        raise InputError(f"{argument} is {given!r}. Give a cost of 0 or more, or a list with one per label.")
    return tuple(prices.tolist()) if prices.ndim else float(prices)
