"""What every experiment returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import sqrt
from typing import Any

MARKERS = "osd^v*"
"""Matplotlib's markers for a plot's lines, in order."""


@dataclass(frozen=True, kw_only=True)
class Result:
    """An experiment's outcome: a table of figures, a verdict on them, and a plot."""

    title: str
    columns: Sequence[str]
    """The table's headings."""
    rows: Sequence[Sequence[Any]]
    """The table's lines, with a cell under each heading. A cell is None if it has no figure."""
    agrees: bool
    """Whether every measured figure is within its tolerance of the predicted one, and keeps any bound on it."""
    remark: str
    """Sentences to print below the table, which say how to read it."""
    draw: Callable[[Any], None]
    """Draws the plot on the Matplotlib figure that it is given."""

    def draw_titled(self, figure: Any) -> None:
        """Draw the plot on a Matplotlib figure, with the title above it."""
        self.draw(figure)
        figure.suptitle(self.title)


def tolerance(usual: float, *, runs: int, usual_runs: int) -> float:
    """How far a mean of `runs` samples may be off, if a mean of `usual_runs` may be off by `usual`. Never less."""
    return usual * sqrt(max(usual_runs / runs, 1))
