"""The page's plots of one target, in the user's units. An error is the prediction less the actual value."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import FuncFormatter, MaxNLocator

from labelwise.assess.guarantees.coverage import rows_by_size
from labelwise.errors import visible
from labelwise.runtime.arrays import Array

_MOST_POINTS = 5000
_SIZES = 10
_PERIODS = 40
_NAME_CHARACTERS = 30
_LARGEST_DRAWN = 1e150
"""Past this, the square of an error overflows."""
_LATEST_DATE = 253_000_000_000
"""In seconds. Matplotlib's calendar ends with the year 9999."""
_LEGEND = {"loc": "lower left", "bbox_to_anchor": (0, 1), "ncols": 2, "columnspacing": 1, "fontsize": "small"}


class Times(NamedTuple):
    name: str
    """That of their column."""
    values: Array
    """For each row; NaN where it has none."""
    are_dates: bool
    """Whether they are seconds since 1970, and not plain numbers."""


@dataclass(frozen=True)
class TargetRows:
    """One target's actual and predicted values, on the rows that know it."""

    name: str
    actual: Array
    predicted: Array
    times: Times | None

    @classmethod
    def of(cls, name: str, truth: Array, predicted: Array, times: Times | None) -> "TargetRows":
        known = ~np.isnan(truth)
        times = None if times is None else times._replace(values=times.values[known])
        return cls(name, truth[known], predicted[known], times)

    @property
    def errors(self) -> Array:
        return np.asarray(self.predicted - self.actual)

    @property
    def can_be_drawn(self) -> bool:
        return len(self.actual) > 0 and bool(np.abs([self.actual, self.predicted]).max() < _LARGEST_DRAWN)


Plot: TypeAlias = Callable[[TargetRows, Any], None]
"""It draws on a Matplotlib axis."""


@dataclass(frozen=True)
class TargetSection:
    """What the page says of one target. The figures are None if no row knows it."""

    rows: TargetRows
    mae: float | None
    rmse: float | None
    bias: float | None

    @property
    def plots(self) -> dict[str, Plot]:
        """By their titles."""
        if not self.rows.can_be_drawn:
            return {}
        plots: dict[str, Plot] = {"Predicted against actual": _predicted_against_actual, "Bias by size": _bias_by_size}
        return plots if self.rows.times is None else {**plots, "Error over time": _error_over_time}


def _predicted_against_actual(rows: TargetRows, ax: Any) -> None:
    step = 1 + (len(rows.actual) - 1) // _MOST_POINTS
    ax.scatter(
        rows.actual[::step],
        rows.predicted[::step],
        s=8,
        alpha=float(np.clip(300 / len(rows.actual), 0.2, 0.8)),
        linewidths=0,
        rasterized=True,
        label="a row" if step == 1 else f"one row in {step:,}",
    )
    ends = [min(rows.actual.min(), rows.predicted.min()), max(rows.actual.max(), rows.predicted.max())]
    ax.plot(ends, ends, ":", color="grey", label="perfect")
    _finish(ax, "actual", "predicted")


def _bias_by_size(rows: TargetRows, ax: Any) -> None:
    parts = rows_by_size(rows.predicted, _SIZES)
    sizes = [rows.predicted[part].mean() for part in parts]
    errors = [rows.errors[part] for part in parts]
    margins = [2 * each.std() / np.sqrt(max(len(each) - 1, 1)) for each in errors]
    ax.axhline(0, linestyle=":", color="grey")
    ax.errorbar(sizes, [each.mean() for each in errors], margins, fmt="o-", label="mean ± 2 standard errors")
    _finish(ax, "predicted", "predicted \N{MINUS SIGN} actual")


def _error_over_time(rows: TargetRows, ax: Any) -> None:
    assert rows.times is not None
    is_timed = ~np.isnan(rows.times.values)
    times = rows.times.values[is_timed]
    parts = rows_by_size(times, _PERIODS)
    errors = [rows.errors[is_timed][part] for part in parts]
    middles = np.array([times[part].mean() for part in parts])
    as_dates = rows.times.are_dates and bool(np.abs(times).max(initial=0) < _LATEST_DATE)
    places = middles.astype("datetime64[s]") if as_dates else middles
    ax.axhline(0, linestyle=":", color="grey")
    ax.plot(places, [each.mean() for each in errors], "o-", markersize=3, label="mean error")
    ax.plot(places, [np.abs(each).mean() for each in errors], "s--", markersize=3, label="mean size of error")
    _finish(ax, visible(rows.times.name)[:_NAME_CHARACTERS], "predicted \N{MINUS SIGN} actual")
    if as_dates:
        locator = AutoDateLocator(minticks=2, maxticks=6)  # type: ignore[no-untyped-call]
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]


def _finish(ax: Any, across: str, up: str) -> None:
    """Name the axes, and write their numbers in full: a common factor in a corner is easily missed."""
    ax.set_xlabel(across, parse_math=False)
    ax.set_ylabel(up)
    ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value + 0:,.10g}"))
    ax.legend(**_LEGEND)
