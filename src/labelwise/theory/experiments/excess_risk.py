"""How near the six batch algorithms of Raman, Subedi and Tewari come to the best risk, as the sample grows."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from labelwise.runtime import progress
from labelwise.runtime.arrays import Array
from labelwise.theory.experiments.batch_settings import DELTA, Setting, settings
from labelwise.theory.experiments.result import Result

_USUAL_RUNS = 30
_LEAST_ROWS = 4
_SHARES = (1 / 256, 1 / 64, 1 / 16, 1 / 4, 1)
"""The sample sizes to try, as shares of the rows that the theorem asks for."""


class Curves(NamedTuple):
    """The excess risks of a setting's two learners, each as sample sizes x runs. The last size is the theorem's."""

    setting: Setting
    sizes: list[int]
    right: Array
    wrong: Array


class Line(NamedTuple):
    algorithm: str
    loss: str
    epsilon: float
    rows: int
    right_share: float
    """The share of the runs on which the algorithm came within epsilon, at the theorem's rows."""
    promised_share: float
    wrong_learner: str
    wrong_share: float


def run(runs: int | None, seed: int) -> Result:
    seeds = range(seed, seed + (runs or _USUAL_RUNS))
    all_curves = [_measure(setting, seeds) for setting in settings()]
    lines = [_line(curves) for curves in all_curves]
    return Result(
        title="Excess risk at the theorems' sample sizes",
        columns=["algorithm", "loss", "epsilon", "rows", "within epsilon", "promised", "wrong learner", "its share"],
        rows=lines,
        agrees=all(line.right_share >= line.promised_share > line.wrong_share for line in lines),
        remark=f"Shares of {len(seeds)} runs. The theorems' sizes are sufficient, and far from tight.",
        draw=partial(_draw, all_curves),
    )


def _measure(setting: Setting, seeds: range) -> Curves:
    progress.step(f"Simulating {setting.name}")
    scaled = [round(setting.rows * share) for share in _SHARES]
    sizes = [_LEAST_ROWS, *(n for n in scaled if n > _LEAST_ROWS)]
    right = np.array([setting.excess(setting.right, n, seeds) for n in sizes])
    wrong = np.array([setting.excess(setting.wrong, n, seeds) for n in sizes])
    return Curves(setting, sizes, right, wrong)


def _line(curves: Curves) -> Line:
    setting = curves.setting
    return Line(
        algorithm=setting.name,
        loss=setting.loss,
        epsilon=setting.epsilon,
        rows=setting.rows,
        right_share=float(np.mean(curves.right[-1] <= setting.epsilon)),
        promised_share=1 - DELTA,
        wrong_learner=setting.wrong_name,
        wrong_share=float(np.mean(curves.wrong[-1] <= setting.epsilon)),
    )


def _draw(all_curves: list[Curves], figure: Any) -> None:
    figure.set_size_inches(11, 6.5)
    for axis, curves in zip(figure.subplots(2, 3).flat, all_curves, strict=True):
        setting = curves.setting
        axis.semilogx(curves.sizes, curves.right.mean(axis=1), "o-", label=setting.name)
        axis.semilogx(curves.sizes, curves.wrong.mean(axis=1), "s--", label=setting.wrong_name)
        axis.axhline(setting.epsilon, color="grey", linewidth=1, label="epsilon")
        axis.set(xlabel="rows, up to the theorem's number", ylabel=f"mean excess {setting.loss} risk")
        axis.legend()
