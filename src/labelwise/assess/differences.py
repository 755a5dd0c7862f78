"""An interval for one model's risk less another's, from their answers on the same rows.

Each end is a bound by betting that fails with probability at most delta / 2. Where the loss is a mean over rows, the
bet is on each row's difference. So whatever makes a row hard for both models cancels out.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from labelwise.assess.answers import LabelAnswers
from labelwise.assess.measuring import Measured, measure
from labelwise.assess.worst_case import at_best
from labelwise.bounds.terms import Terms
from labelwise.outputs.matrices import row_counts
from labelwise.runtime.arrays import Array

_SHARE_FOR_THE_DIFFERENCE = 0.8
"""Of delta, for a difference of two roots. The roots themselves only scale the interval, so they get little."""


class Interval(NamedTuple):
    lower: float
    upper: float


class Difference(Protocol):
    """`codes` numbers each row's group, if rows come in groups. `rows` says which rows count."""

    def observed(self, rows: Array, codes: Array | None) -> float: ...

    def interval(self, rows: Array, codes: Array | None, delta: float) -> Interval: ...


@dataclass(frozen=True)
class OfMeans:
    """Each row's difference; and the least and the most that it can be, which are apart where a truth is not known."""

    seen: Array
    least: Array
    most: Array
    largest: float
    """The differences are shares of this. No loss of any possible row is larger."""
    shares: Array | None
    """Each row's weight as a share of the cap, if rows have weights."""

    def observed(self, rows: Array, codes: Array | None) -> float:
        return self.largest * _mean_terms(self.seen, self.shares, rows, codes).observed

    def interval(self, rows: Array, codes: Array | None, delta: float) -> Interval:
        def upper(differences: Array) -> float:
            shifted = ((differences + 1) / 2).clip(0, 1)
            return self.largest * (2 * _mean_terms(shifted, self.shares, rows, codes).upper_bound(delta / 2) - 1)

        return Interval(-upper(-self.least), upper(self.most))


@dataclass(frozen=True)
class OfRoots:
    """The difference of two roots of means is no mean over rows. But sqrt(A) - sqrt(B) = (A - B) / (sqrt(A) + sqrt(B)).

    So the rows' pairing bounds A - B, which has the same sign, and each root is bounded on both sides.
    """

    squares: OfMeans
    """For A - B."""
    values: tuple[Array, Array]
    """For each model, each row's square, as a share of the clip's."""
    lacks_a_target: Array
    clip: float

    def observed(self, rows: Array, codes: Array | None) -> float:
        a, b = (math.sqrt(_mean_terms(each, self.squares.shares, rows, codes).observed) for each in self.values)
        return self.clip * (a - b)

    def interval(self, rows: Array, codes: Array | None, delta: float) -> Interval:
        def upper(values: Array) -> float:
            terms = _mean_terms(np.where(self.lacks_a_target, 1, values), self.squares.shares, rows, codes)
            return min(terms.upper_bound(delta * (1 - _SHARE_FOR_THE_DIFFERENCE) / 4), 1)

        largest_sum = sum(math.sqrt(upper(each)) for each in self.values)
        least_sum = sum(math.sqrt(1 - upper(1 - each)) for each in self.values)

        def highest(of_squares: float) -> float:
            if of_squares <= 0:
                return of_squares / largest_sum
            return of_squares / max(least_sum, math.sqrt(of_squares))  # Two roots differ by at most that root.

        squares = self.squares.interval(rows, codes, delta * _SHARE_FOR_THE_DIFFERENCE)
        return Interval(-self.clip * highest(-squares.lower), self.clip * highest(squares.upper))


@dataclass(frozen=True)
class OfRatios:
    """For each model, the loss with unknown labels at their worst, and at their best.

    Two ratios have no common denominator, so each is bounded on both sides, and the rows' pairing is not used.
    """

    worst: tuple[Measured, Measured]
    best: tuple[Measured, Measured]

    def observed(self, rows: Array, codes: Array | None) -> float:
        a, b = (each.rows(rows).terms().by_group(codes).observed for each in self.worst)
        return a - b

    def interval(self, rows: Array, codes: Array | None, delta: float) -> Interval:
        a_most, b_most = (each.rows(rows).terms().by_group(codes).upper_bound(delta / 4) for each in self.worst)
        a_least, b_least = (_lower_bound(each.rows(rows), codes, delta / 4) for each in self.best)
        return Interval(a_least - b_most, a_most - b_least)


def of_labels(answers: tuple[LabelAnswers, LabelAnswers], worst: tuple[Measured, Measured]) -> Difference:
    """`worst` is each model's loss as `measure` gives it. Both models' answers must have the same columns."""
    a, b = answers
    a_worst, b_worst = worst
    a_best = _at_best(a, a_worst)
    b_best = _at_best(b, b_worst)
    if a_worst.denominators is not None:
        return OfRatios(worst, (a_best, b_best))
    differ = _differ(a, b, a_worst.loss.traits.ranks)  # Equal answers have equal losses, whatever the truth.
    return OfMeans(
        seen=a_worst.values - b_worst.values,
        least=(a_best.values - b_worst.values) * differ,
        most=(a_worst.values - b_best.values) * differ,
        largest=1.0,
        shares=a_worst.shares,
    )


def of_targets(a: Measured, b: Measured, clip: float) -> Difference:
    """The difference of the losses, each cut off at `clip`. A row that lacks a target may differ by any amount."""
    assert a.lacks_a_target is not None
    a_values = a.clipped(clip)
    b_values = b.clipped(clip)
    seen = a_values - b_values
    means = OfMeans(
        seen=seen,
        least=np.where(a.lacks_a_target, -1, seen),
        most=np.where(a.lacks_a_target, 1, seen),
        largest=clip,
        shares=a.shares,
    )
    if a.loss.traits.root == 1:
        return means
    assert a.loss.traits.root == 2
    return OfRoots(replace(means, largest=1.0), (a_values, b_values), a.lacks_a_target, clip)


def _mean_terms(values: Array, shares: Array | None, rows: Array, codes: Array | None) -> Terms:
    """The terms of the mean on some rows, by their weights if they have any."""
    return Terms.of_mean(values[rows]).weighted(None if shares is None else shares[rows]).by_group(codes)


def _differ(a: LabelAnswers, b: LabelAnswers, ranks: int) -> Array:
    """For each row, whether the two rankings of that length may differ; with no `ranks`, whether the two sets do."""
    if not ranks:
        return row_counts(a.chosen != b.chosen) > 0
    a_ranking = a.ranking(ranks)
    b_ranking = b.ranking(ranks)
    if a_ranking.shape != b_ranking.shape:
        return np.ones(len(a), bool)
    return np.asarray((a_ranking != b_ranking).any(1))


def _at_best(answers: LabelAnswers, worst: Measured) -> Measured:
    """A loss that no values of the unknown labels can go below."""
    if not worst.n_unknown:
        return worst
    traits = worst.loss.traits
    if not (traits.monotone or traits.ranks):
        return replace(worst, values=np.where(row_counts(answers.unknown) > 0, 0, worst.values))
    return replace(measure(at_best(answers, worst.loss), worst.loss), cap=worst.cap, weighting=worst.weighting)


def _lower_bound(measured: Measured, codes: Array | None, delta: float) -> float:
    """A lower bound on a pooled F1 loss, as 1 less an upper bound on the F1. Each hit adds 2 to that numerator."""
    terms = measured.terms()
    most_hits = measured.cap.most_hits(measured.n_outputs)
    f1 = replace(terms, numerators=terms.denominators - terms.numerators, largest=2 * most_hits)
    return 1 - f1.by_group(codes).upper_bound(delta)
