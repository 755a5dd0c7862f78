"""Plots of a loss against the number of rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from labelwise.bounds.sequence import RunningLoss


def running_loss(points: Sequence[RunningLoss], loss: str, delta: float, axis: Any) -> None:
    rows, totals = np.array([(point.n, point.total) for point in points]).reshape(-1, 2).T
    low, high = np.array([point.interval(delta) for point in points]).reshape(-1, 2).T
    earlier = np.maximum(np.arange(len(rows)) + 1 - max(len(rows) // 10, 1), 0)
    recent = (totals - np.append(0, totals)[earlier]) / (rows - np.append(0, rows)[earlier])
    axis.plot(rows, totals / rows, label="running mean")
    axis.fill_between(rows, low, high, alpha=0.2, label=f"{1 - delta:.0%} band, valid at all rows at once")
    axis.plot(rows, recent, "--", label="the last tenth")
    axis.set(xlabel="rows", ylim=(0, min(1, 2 * recent.max(initial=0.01))))
    axis.set_ylabel(f"{loss} loss", parse_math=False)
    axis.legend()
