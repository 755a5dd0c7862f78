"""What every experiment returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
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


def tolerance(usual: float, runs: int, usual_runs: int) -> float:
    """Fewer runs are noisier."""
    return float(usual * max(usual_runs / runs, 1) ** 0.5)
