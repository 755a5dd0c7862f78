"""The words and cells in which the terminal and the page show how intervals fare."""

import math
from typing import NamedTuple

from labelwise.assess.guarantees.coverage import Coverage

_TARGETS_BY_SIZE = 6
_DIGITS = 4


class CoverageTable(NamedTuple):
    """Its first column is a target's name, and the others are figures."""

    headings: tuple[str, ...]
    rows: list[tuple[str, ...]]
    notes: list[str]


def amount(value: float | None) -> str:
    """A value in a target's own units, to four digits; a larger whole part is written out."""
    if value is None:
        return ""
    if value == 0 or not 1e-4 <= abs(value) < 1e12:
        return f"{value + 0:.{_DIGITS}g}"
    decimals = max(0, _DIGITS - 1 - math.floor(math.log10(abs(value))))
    return f"{value:,.{decimals}f}"


def by_target(coverage: Coverage) -> CoverageTable:
    rows: list[tuple[str, ...]] = [
        (target.name, f"{target.rows:,}", _share(target.coverage), amount(target.width)) for target in coverage.targets
    ]
    notes = ["Coverage is the share of values that lie in their intervals, counting every row alike."]
    if coverage.joint is not None and len(coverage.targets) > 1:
        has_gaps = any(target.rows < coverage.rows for target in coverage.targets)
        among = "rows that know them all" if has_gaps else "rows"
        notes.append(f"The share of the {among} in which all targets do is {coverage.joint:.3f}.")
    return CoverageTable(("target", "rows", "coverage", "mean width"), rows, notes)


def by_size(coverage: Coverage) -> CoverageTable:
    """It has no rows if there were too few to part. Of many targets, it has those whose coverage falls lowest."""
    parted = [target for target in coverage.targets if len(target.by_size) > 1]
    lowest_first = sorted(parted, key=lambda target: min(size.coverage for size in target.by_size))
    shown = {target.name for target in lowest_first[:_TARGETS_BY_SIZE]}
    rows: list[tuple[str, ...]] = [
        (
            target.name if size is target.by_size[0] else "",
            f"{amount(size.lowest)} to {amount(size.highest)}",
            f"{size.rows:,}",
            _share(size.coverage),
            amount(size.width),
        )
        for target in parted
        if target.name in shown
        for size in target.by_size
    ]
    notes = ["These figures are measured. Nothing is promised of the rows of one size."]
    if len(shown) < len(parted):
        notes.append(f"Of {len(parted):,} targets, these {len(shown)} have the least covered sizes; --json has all.")
    return CoverageTable(("target", "prediction", "rows", "coverage", "mean width"), rows, notes)


def _share(share: float | None) -> str:
    return "" if share is None else f"{share:.3f}"
