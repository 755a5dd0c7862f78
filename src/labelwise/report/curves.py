"""Plots of a loss against the number of rows."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np

from labelwise.assess.planning import LearningCurve
from labelwise.bounds.sequence import RunningLoss
from labelwise.errors import confidence, visible


def draw_running_loss(points: Sequence[RunningLoss], loss: str, delta: float, axis: Any) -> None:
    """Draw a stream's mean loss so far, with its interval, and the mean over the latest tenth of the `points`."""
    rows = np.array([point.n for point in points])
    totals = np.array([point.total for point in points])
    low, high = np.array([point.interval(delta) for point in points]).reshape(-1, 2).T
    window = max(len(points) // 10, 1)
    starts = np.maximum(np.arange(len(points)) + 1 - window, 0)
    recent = (totals - np.append(0, totals)[starts]) / (rows - np.append(0, rows)[starts])
    axis.plot(rows, totals / rows, label="running mean")
    axis.fill_between(rows, low, high, alpha=0.2, label=f"{confidence(delta)}, at all rows at once")
    axis.plot(rows, recent, "--", label="the last tenth")
    axis.set(xlabel="rows", ylim=(0, min(1, 2 * recent.max(initial=0.01))))
    axis.set_ylabel(f"{visible(loss)} loss", parse_math=False)
    axis.legend()


def draw_learning_curve(curve: LearningCurve, target: float | None, figure: Any) -> None:
    """Draw the curve with its extrapolation, and beside it those of single outputs."""
    figure.set_size_inches(10, 4.2)
    overall, weakest = figure.subplots(1, 2)
    beyond = np.geomspace(curve.sizes[-1], 10 * curve.sizes[-1], 30)
    low, high = np.quantile([each(beyond) for each in curve.refits], [0.1, 0.9], axis=0)
    overall.semilogx(curve.sizes, curve.losses, "o-", label="measured")
    overall.semilogx(beyond, curve.fit(beyond), "--", label="extrapolation, with its range")
    overall.fill_between(beyond, low, high, color="C1", alpha=0.2)
    if target is not None:
        overall.axhline(target, color="grey", linewidth=1, label="target")
    overall.set_xlabel("training rows")
    overall.set_ylabel(f"held-out {visible(curve.loss)} loss", parse_math=False)
    overall.legend()
    lines = [
        weakest.semilogx(curve.sizes, losses, marker=mark)[0]
        for mark, losses in zip(cycle("osd^"), curve.weakest.values(), strict=False)
    ]
    names = [f" {visible(name)[:30]}" for name in curve.weakest]  # Matplotlib hides a name that starts with "_".
    for text in weakest.legend(lines, names).get_texts():
        text.set_parse_math(False)
    title = "The outputs asked for" if curve.are_named else "The weakest outputs"
    weakest.set(xlabel="training rows", ylabel=curve.output_measure, title=title)
