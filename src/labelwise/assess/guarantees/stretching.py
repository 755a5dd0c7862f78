"""How far intervals must be stretched to meet some demands, and how many rows that takes.

A *claim* is a demand on one target, or a joint demand. Its stretch is the least at which the calibrating rows bound
the rate of misses by what the demand allows. Misses only fall as the stretch grows, so a stretch that is too short can
pass only if the longest of those that are too short does, which has chance at most delta. For independent rows the
bound is binomial, and the stretch is an exact order statistic. The claims have a stretch each, so they share delta.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from labelwise.assess.guarantees.coverage_demands import CoverageDemand, strictest
from labelwise.bounds.terms import Terms
from labelwise.errors import GuaranteeError, counted, listed
from labelwise.runtime.arrays import Array

_ROUNDING = 1e-6
"""Room for rounding, always on the safe side. Without it a limit could just miss a value that many rows have."""
_SPARE_MISSES = 0.15
"""With plenty of rows, the margin for chance takes about this share of the misses that a demand allows."""


def share_terms(marked: Array, known: Array, codes: Array | None) -> Terms:
    """The share of marked rows among those that know the truth. `codes` numbers each row's group, if it has one."""
    return Terms((marked & known) * 1.0, known * 1.0, zero_one=True).by_group(codes)


@dataclass(frozen=True)
class CoverageTest:
    demands: Sequence[CoverageDemand]
    names: Sequence[str]
    """Those of the targets."""
    delta: float

    @property
    def n_claims(self) -> int:
        return sum(1 if demand.joint else len(self.names) for demand in strictest(self.demands))

    @property
    def _delta_of_a_claim(self) -> float:
        return self.delta / self.n_claims

    def least_draws(self, demand: CoverageDemand) -> int:
        """With fewer, even intervals that hold every value seen could miss the demand too easily."""
        return math.floor(math.log(self._delta_of_a_claim) / math.log(demand.level) + _ROUNDING) + 1

    def plenty_of_draws(self, demand: CoverageDemand) -> float:
        """More would narrow the intervals by little. This is a rule of thumb, on which no promise rests."""
        standard_errors = -ndtri(self._delta_of_a_claim)
        return float((standard_errors / _SPARE_MISSES) ** 2 * demand.level / (1 - demand.level))

    def check_enough(self, truth: Array, codes: Array | None, n_rows: int) -> None:
        """Refuse rows that are too few, whatever the model. `truth` is that of those of `n_rows` that calibrate."""
        draws = [known_draws(demand, truth, codes) for demand in self.demands]
        if min(draws) == 0:
            raise GuaranteeError(self._none_known(truth))
        wanted = zip(self.demands, draws, strict=True)
        rows_needed = max(math.ceil(self.least_draws(demand) * n_rows / n_draws) for demand, n_draws in wanted)
        if rows_needed <= n_rows:
            return
        reaches = (math.floor(1e3 * self._delta_of_a_claim ** (1 / n_draws) - _ROUNDING) / 1e3 for n_draws in draws)
        best_levels = tuple(max(0, min(each.level, reach)) for each, reach in zip(self.demands, reaches, strict=True))
        given = counted(n_rows, "row") + ("" if codes is None else f" in {counted(len(np.unique(codes)), 'group')}")
        amount = f"{rows_needed:,} rows" if min(draws) == n_rows else f"about {rows_needed:,} rows like these"
        error = GuaranteeError(
            f"Intervals for {', '.join(map(str, self.demands))} cannot be calibrated on {given}, with a delta of "
            f"{self.delta:g}. It would take {amount}, and with so few they would be wide. "
            f"These rows allow a level of {min(best_levels):g}."
        )
        error.rows_needed = rows_needed
        error.best_levels = best_levels
        raise error

    def stretches(self, needed: Array, codes: Array | None) -> Array:
        """For each target, the least stretch that meets every demand; infinite if none does.

        `needed` is rows x targets: the stretch that holds each value, or NaN if that is unknown.
        """
        found = np.zeros(len(self.names))
        for demand in strictest(self.demands):
            by_claim = [self._least_stretch(demand, column, codes) for column in demand.by_claim(needed).T]
            found = np.maximum(found, by_claim)
        return found * (1 + _ROUNDING)

    def _least_stretch(self, demand: CoverageDemand, needed: Array, codes: Array | None) -> float:
        known = ~np.isnan(needed)

        def passes(stretch: float) -> bool:
            return share_terms(needed > stretch, known, codes).is_at_most(1 - demand.level, self._delta_of_a_claim)

        stretches = np.unique(needed[np.isfinite(needed)]).tolist()
        first = bisect_left(stretches, True, key=passes)
        return float(stretches[first]) if first < len(stretches) else math.inf

    def _none_known(self, truth: Array) -> str:
        absent = [name for name, values in zip(self.names, truth.T, strict=True) if np.isnan(values).all()]
        if absent:
            return f"None of the rows that calibrate the intervals has a value for {listed(absent)}. Add rows that do."
        return (
            "None of the rows that calibrate the intervals has a value for every target, as joint_coverage needs. "
            "Add rows that do, or demand coverage."
        )


def known_draws(demand: CoverageDemand, truth: Array, codes: Array | None) -> float:
    """The number of draws that bear on the demand's scarcest claim. A group counts by the share of its rows that do."""
    known = ~np.isnan(demand.by_claim(truth))
    return min(float(share_terms(column, column, codes).denominators.sum()) for column in known.T)
