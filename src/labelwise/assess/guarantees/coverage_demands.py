"""What a user may demand of intervals: that each target's holds its true value, or that all do at once."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from labelwise.assess.guarantees.demands import COVERAGES, demand_matches, level_error, stated_level
from labelwise.errors import InputError, quoted, suggestion
from labelwise.runtime.arrays import Array

_FORM = 'Demand "coverage>=0.9" for each target\'s interval, or "joint_coverage>=0.9" for all at once.'


@dataclass(frozen=True)
class CoverageDemand:
    level: float
    """The least share of the rows that must be covered."""
    joint: bool
    """Whether a row is covered only if all its targets are."""

    def __str__(self) -> str:
        return f"{'joint_' if self.joint else ''}coverage>={self.level:.10g}"

    def by_claim(self, cells: Array) -> Array:
        """Rows x claims, from rows x targets. There is a claim for each target, or one on each row's largest value.

        NaN marks an unknown target, and so a row of which a claim says nothing.
        """
        return np.asarray(cells.max(1, keepdims=True)) if self.joint else cells

    def miss_rate(self, n_targets: int) -> float:
        """About how often one target's interval may miss. For a joint demand, that is if they miss independently."""
        return float(1 - self.level ** (1 / n_targets if self.joint else 1))

    def in_words(self, n_targets: int) -> str:
        least = f"is at least {self.level:.10g}"
        if n_targets == 1:
            return f"the coverage of the interval {least}"
        if self.joint:
            return f"the share of rows in which every target lies in its interval {least}"
        return f"the coverage of each of the {n_targets:,} targets' intervals {least}"

    def rows_left_out(self) -> str:
        """The clause for rows with unknown targets."""
        return f"among the rows in which {'every' if self.joint else 'the'} target is known"


def asks_for_coverage(given: Any) -> bool:
    """Whether a text, or any in a list, starts with a demand on coverage."""
    if isinstance(given, list | tuple):
        return any(map(asks_for_coverage, given))
    return isinstance(given, str) and given.lstrip().lower().startswith(COVERAGES)


def requested_coverage(given: Any, *, max_loss: float | None, from_table: bool) -> list[CoverageDemand]:
    """The demands in a request on a model of real values. The other arguments are those of `labelwise.guarantee`."""
    if max_loss is not None:
        raise InputError(f"max_loss (--max-loss) is for labels, and this model predicts real values. {_FORM}")
    if from_table:
        raise InputError("There is no table of levels for intervals. Leave out from_table (--from-table).")
    if not given:
        raise InputError(f"This model predicts real values, which have no table of levels. {_FORM}")
    return as_coverage_demands(given)


def as_coverage_demands(given: Any) -> list[CoverageDemand]:
    """Read a text, or a list of texts."""
    if isinstance(given, list | tuple) and given:
        return list(dict.fromkeys(demand for each in given for demand in as_coverage_demands(each)))
    return list(dict.fromkeys(map(_from_match, demand_matches(given, _FORM))))


def strictest(demands: Sequence[CoverageDemand]) -> list[CoverageDemand]:
    """Of each kind, the demand with the highest level. The others follow from it, and need no share of delta."""
    return list({demand.joint: demand for demand in sorted(demands, key=lambda demand: demand.level)}.values())


def _from_match(match: re.Match[str]) -> CoverageDemand:
    metric = match["metric"].lower()
    text = quoted(match.string)
    if metric not in COVERAGES:
        hint = suggestion(metric, COVERAGES)
        raise InputError(f"A model of real values takes no demand on {quoted(metric)}.{hint} {_FORM}")
    if match["label"] or match["bare"]:
        raise InputError(f"The demand {text} names a target, but one level goes for all of them. {_FORM}")
    if match["side"] != ">":
        raise InputError(f"The demand {text} asks for worse intervals. {_FORM}")
    level = round(stated_level(match), 10)
    if not 0 < level < 1:
        raise level_error(match.string)
    return CoverageDemand(level, joint=metric != "coverage")
