"""What every experiment returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import sqrt
from typing import Any

MARKERS = "osd^v*"
"""Matplotlib's markers for a plot's lines, in order."""


@dataclass(frozen=True, kw_only=True)
class Result:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    agrees: bool
    """Whether every measured figure is within its tolerance of the predicted one."""
    remark: str
    draw: Callable[[Any], None]
    """It takes a Matplotlib figure."""

    def draw_titled(self, figure: Any) -> None:
        self.draw(figure)
        figure.suptitle(self.title)


def tolerance(usual: float, *, runs: int, usual_runs: int) -> float:
    """The usual tolerance, widened for the noise of fewer runs than usual."""
    return usual * sqrt(max(usual_runs / runs, 1))
