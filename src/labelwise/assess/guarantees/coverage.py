"""How often intervals hold the truth on some rows, how wide they are, and whether a promise on them stands."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from labelwise.assess.guarantees.coverage_demands import CoverageDemand, as_coverage_demands
from labelwise.assess.guarantees.retesting import Retest
from labelwise.assess.guarantees.stretching import share_terms
from labelwise.bounds.terms import Terms
from labelwise.errors import require
from labelwise.models.promise import Promise
from labelwise.outputs.prediction import Interval
from labelwise.runtime.arrays import Array
from labelwise.runtime.stored import stored

_SIZES = 5
_LEAST_ROWS_OF_A_SIZE = 30


class IntervalAnswers(NamedTuple):
    """A model's predictions and intervals beside the truth. Each is rows x targets, in the user's units."""

    truth: Array
    predicted: Array
    lower: Array
    upper: Array

    @property
    def misses(self) -> Array:
        """1 where a value lies outside its interval, 0 where it lies inside, and NaN where it is unknown."""
        return np.where(np.isnan(self.truth), np.nan, ~Interval(self.lower, self.upper).holds(self.truth))


@stored("coverage.size")
@dataclass(frozen=True)
class SizeCoverage:
    """One target's intervals on the rows whose prediction is from `lowest` to `highest`."""

    lowest: float
    highest: float
    rows: int
    coverage: float
    width: float

    def __post_init__(self) -> None:
        require(self.lowest <= self.highest and self.rows > 0, "a range of predictions that has rows")
        require(0 <= self.coverage <= 1 and self.width >= 0, "a coverage and a width")


@stored("coverage.target")
@dataclass(frozen=True)
class TargetCoverage:
    """One target's intervals on the rows that know it. The figures are None if no row does."""

    name: str
    rows: int
    coverage: float | None = None
    """The share of the values that lie in their intervals."""
    width: float | None = None
    """The mean, in the target's units."""
    by_size: tuple[SizeCoverage, ...] = ()
    """The same by the size of the prediction, the smallest first."""

    def __post_init__(self) -> None:
        if self.coverage is not None or self.width is not None:
            require(self.coverage is not None and 0 <= self.coverage <= 1, "a coverage")
            require(self.width is not None and self.width >= 0, "a width")
        require(self.rows >= 0 and all(isinstance(each, SizeCoverage) for each in self.by_size), "figures by size")


@stored("coverage")
@dataclass(frozen=True)
class Coverage:
    """What was measured of a model's intervals on some rows, each counting alike. None of it is a promise."""

    rows: int
    targets: tuple[TargetCoverage, ...]
    joint: float | None
    """Of the rows that know every target, the share in which all lie in their intervals; None if there are none."""

    def __post_init__(self) -> None:
        require(self.rows > 0 and all(isinstance(each, TargetCoverage) for each in self.targets), "figures by target")
        require(self.joint is None or 0 <= self.joint <= 1, "a joint coverage")

    @classmethod
    def of(cls, answers: IntervalAnswers, names: Sequence[str]) -> "Coverage":
        misses = answers.misses
        widths = answers.upper - answers.lower
        targets = tuple(
            _of_target(name, answers.predicted[:, at], misses[:, at], widths[:, at]) for at, name in enumerate(names)
        )
        in_complete_rows = misses[~np.isnan(misses).any(1)]
        joint = float(1 - in_complete_rows.max(1).mean()) if len(in_complete_rows) else None
        return cls(len(misses), targets, joint)


def rows_by_size(values: Array, n_sizes: int) -> list[Array]:
    """The rows in up to so many parts of about equal number, the smallest values first. Ties stay together."""
    n_parts = min(n_sizes, max(1, len(values) // _LEAST_ROWS_OF_A_SIZE))
    parts = np.searchsorted(np.sort(values), values) * n_parts // max(len(values), 1)
    return [np.flatnonzero(parts == part) for part in np.unique(parts)]


def _of_target(name: str, predicted: Array, misses: Array, widths: Array) -> TargetCoverage:
    known = ~np.isnan(misses)
    if not known.any():
        return TargetCoverage(name, rows=0)
    predicted = predicted[known]
    covered = 1 - misses[known]
    widths = widths[known]
    by_size = tuple(
        SizeCoverage(
            lowest=float(predicted[rows].min()),
            highest=float(predicted[rows].max()),
            rows=len(rows),
            coverage=float(covered[rows].mean()),
            width=float(widths[rows].mean()),
        )
        for rows in rows_by_size(predicted, _SIZES)
    )
    return TargetCoverage(name, len(covered), float(covered.mean()), float(widths.mean()), by_size)


class Covered(NamedTuple):
    share: float
    n: int
    """The rows, or groups, that it is a share of."""


def least_covered(demand: CoverageDemand, misses: Array, codes: Array | None) -> Covered | None:
    """The coverage of the demand's worst claim; None if the rows bear on none. `misses` is as in `IntervalAnswers`."""
    hits = [each for each in _hits(demand, misses, codes) if each.denominators.any()]
    return min((Covered(each.observed, int(np.count_nonzero(each.denominators))) for each in hits), default=None)


def _hits(demand: CoverageDemand, misses: Array, codes: Array | None) -> list[Terms]:
    """The coverage of each of the demand's claims."""
    return [share_terms(each == 0, ~np.isnan(each), codes) for each in demand.by_claim(misses).T]


def coverage_retests(
    promises: Sequence[Promise], misses: Array, codes: Array | None, delta: float
) -> tuple[Retest, ...]:
    """Judge each promise on later rows. The chance of refuting any that holds is at most `delta`."""
    return tuple(_retest(promise, misses, codes, delta / len(promises)) for promise in promises)


def _retest(promise: Promise, misses: Array, codes: Array | None, delta: float) -> Retest:
    (demand,) = as_coverage_demands(promise.demand)
    least = least_covered(demand, misses, codes)
    if least is None:
        return Retest(promise.demand, None, met=False, refuted=False)
    hits = _hits(demand, misses, codes)
    refuted = any(share.is_at_most(demand.level, delta / len(hits)) for share in hits)
    return Retest(promise.demand, least.share, met=least.share >= demand.level, refuted=refuted)
