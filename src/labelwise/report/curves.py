"""Plots of a loss against the number of rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from labelwise.bounds.sequence import RunningLoss
from labelwise.errors import confidence, visible


def running_loss(points: Sequence[RunningLoss], loss: str, delta: float, axis: Any) -> None:
    rows, totals = np.array([(point.n, point.total) for point in points]).reshape(-1, 2).T
    low, high = np.array([point.interval(delta) for point in points]).reshape(-1, 2).T
    earlier = np.maximum(np.arange(len(rows)) + 1 - max(len(rows) // 10, 1), 0)
    recent = (totals - np.append(0, totals)[earlier]) / (rows - np.append(0, rows)[earlier])
    axis.plot(rows, totals / rows, label="running mean")
    axis.fill_between(rows, low, high, alpha=0.2, label=f"{confidence(delta)}, at all rows at once")
    axis.plot(rows, recent, "--", label="the last tenth")
    axis.set(xlabel="rows", ylim=(0, min(1, 2 * recent.max(initial=0.01))))
    axis.set_ylabel(f"{loss} loss", parse_math=False)
    axis.legend()


def learning(curve: Any, target: float | None, figure: Any) -> None:
    """`curve` is a `LearningCurve`."""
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
        weakest.semilogx(curve.sizes, own, marker=mark)[0]
        for mark, own in zip("osd^", curve.weakest.values(), strict=False)
    ]
    for text in weakest.legend(lines, [f" {visible(name)[:30]}" for name in curve.weakest]).get_texts():
        text.set_parse_math(False)
    weakest.set(xlabel="training rows", ylabel="1 - F1, or a target's mean error", title="The weakest outputs")
