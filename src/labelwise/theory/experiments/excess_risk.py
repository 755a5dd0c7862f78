"""How near six algorithms come to the best hypothesis of a class, as the sample grows.

The algorithms are those for a batch of rows in Raman, Subedi and Tewari, A Characterization of Multilabel Learnability.
A learner's excess risk is its expected loss less the best hypothesis's. Each theorem names a number of rows with which
the excess risk is at most epsilon, with probability 1 - delta.

Beside each algorithm runs a shortcut, which the table calls the wrong learner. It looks as good, but lacks something
that the theorem needs, for example by training for another loss. It must miss the promise, or else the problem would be
too easy to show anything.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from labelwise.runtime import progress
from labelwise.runtime.arrays import Array
from labelwise.theory.experiments.batch_settings import DELTA, Setting, settings
from labelwise.theory.experiments.result import Result

_USUAL_RUNS = 30
_LEAST_ROWS = 4
"""The smallest sample on every curve."""
_SHARES_OF_ROWS = (1 / 256, 1 / 64, 1 / 16, 1 / 4, 1)
"""The sample sizes to try, as shares of the rows that the theorem asks for."""


class Curves(NamedTuple):
    """The excess risks of the two learners on one problem."""

    setting: Setting
    sizes: list[int]
    """The numbers of rows tried, in rising order. The last is the theorem's."""
    algorithm_excess: Array
    """Sizes x runs: the excess risk of the paper's algorithm."""
    shortcut_excess: Array
    """The same for the shortcut."""


class Line(NamedTuple):
    """One problem's line of the table."""

    algorithm: str
    loss: str
    epsilon: float
    n_rows: int
    """The rows that the theorem asks for."""
    algorithm_share: float
    """The share of the runs with that many rows on which the algorithm's excess risk was at most epsilon."""
    promised_share: float
    """The least that the theorem allows for that share: 1 - delta."""
    shortcut_name: str
    shortcut_share: float
    """The share of the same runs on which the shortcut's excess risk was at most epsilon."""


def run(runs: int | None, seed: int) -> Result:
    """Simulate each problem `runs` times. It agrees if every algorithm keeps its promise, and no shortcut does."""
    seeds = range(seed, seed + (runs or _USUAL_RUNS))
    all_curves = [_measure(setting, seeds) for setting in settings()]
    lines = [_line(curves) for curves in all_curves]
    return Result(
        title="Excess risk at the theorems' sample sizes",
        columns=["algorithm", "loss", "epsilon", "rows", "within epsilon", "promised", "wrong learner", "its share"],
        rows=lines,
        agrees=all(line.algorithm_share >= line.promised_share > line.shortcut_share for line in lines),
        remark=(
            f"Shares of {len(seeds)} runs that came within epsilon of the best risk. The wrong learner is a shortcut "
            "that should miss the promise. The theorems' sizes are sufficient, and far from tight."
        ),
        draw=partial(_draw, all_curves),
    )


def _measure(setting: Setting, seeds: range) -> Curves:
    """Both learners' excess risks at each sample size, with one sample for each seed."""
    progress.step(f"Simulating {setting.name}")
    scaled = [round(setting.n_rows * share) for share in _SHARES_OF_ROWS]
    sizes = [_LEAST_ROWS, *(size for size in scaled if size > _LEAST_ROWS)]
    algorithm_excess = np.array([setting.excess_risks(setting.algorithm, size, seeds) for size in sizes])
    shortcut_excess = np.array([setting.excess_risks(setting.shortcut, size, seeds) for size in sizes])
    return Curves(setting, sizes, algorithm_excess, shortcut_excess)


def _line(curves: Curves) -> Line:
    """How often each learner came within epsilon, at the theorem's number of rows."""
    setting = curves.setting
    return Line(
        algorithm=setting.name,
        loss=setting.loss,
        epsilon=setting.epsilon,
        n_rows=setting.n_rows,
        algorithm_share=float(np.mean(curves.algorithm_excess[-1] <= setting.epsilon)),
        promised_share=1 - DELTA,
        shortcut_name=setting.shortcut_name,
        shortcut_share=float(np.mean(curves.shortcut_excess[-1] <= setting.epsilon)),
    )


def _draw(all_curves: list[Curves], figure: Any) -> None:
    """A panel for each problem, with both learners' mean excess risks against the number of rows."""
    figure.set_size_inches(11, 6.5)
    for axis, curves in zip(figure.subplots(2, 3).flat, all_curves, strict=True):
        setting = curves.setting
        axis.semilogx(curves.sizes, curves.algorithm_excess.mean(axis=1), "o-", label=setting.name)
        axis.semilogx(curves.sizes, curves.shortcut_excess.mean(axis=1), "s--", label=setting.shortcut_name)
        axis.axhline(setting.epsilon, color="grey", linewidth=1, label="epsilon")
        summed = f",\nsummed over {setting.n_summed} outputs" if setting.n_summed > 1 else ""
        axis.set(xlabel="rows, up to the theorem's number", ylabel=f"mean excess {setting.loss} risk{summed}")
        axis.legend()
