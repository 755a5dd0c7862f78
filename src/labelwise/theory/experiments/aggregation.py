"""No way to combine few hypotheses learns the hard class, however the hypotheses are chosen.

This is Theorem 4.4 of Asilis, Høgsgaard and Velegkas, Understanding Aggregations of Proper Learners in Multiclass
Classification. `HardClass(s)` has N = s * s points, and each hypothesis labels s of them "*". The rows come from a
random set of s points, all labelled "*".

A predictor has properness number k if it is pieced together from k hypotheses. So it says "*" on at most ks points. The
best such predictor spends u of those on the distinct points that it has seen. Every other point is as likely as the
next to be in the true set, so it does not matter which get the rest. Its expected error is

    (1 - u / s) (1 - (ks - u) / (N - u)).

That predictor is simulated here, on single blocks and on a class that joins them.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from labelwise.runtime import progress
from labelwise.runtime.arrays import Array
from labelwise.theory import HardClass
from labelwise.theory.experiments.hard_class import ROWS_PER_MEMBER
from labelwise.theory.experiments.occupancy import chances_of_distinct
from labelwise.theory.experiments.result import MARKERS, Result, tolerance

_USUAL_RUNS = 2000
_USUAL_TOLERANCE = 0.02
_SET_SIZES = (4, 16, 64, 256, 1024)
_PROPERNESS_NUMBERS = (1, 4, 16, 64, 256, 1024)
_JOINED_ROWS = 48
"""On the joined blocks the sample keeps one size, as in the theorem."""
_ONE_BLOCK = "one"
_JOINED = "joined"


class Line(NamedTuple):
    """The least error of any predictor that is pieced together from k hypotheses."""

    blocks: str
    set_size: int
    """That of the largest block."""
    n_rows: int
    k: int
    measured: float
    predicted: float
    """The formula's mean over the number of distinct points seen."""


def run(runs: int | None, seed: int) -> Result:
    """Measure the best error for each size and k. It agrees if all are near the formula."""
    runs = runs or _USUAL_RUNS
    rng = np.random.default_rng(seed)
    lines = []
    for set_size in _SET_SIZES:
        n_rows = int(ROWS_PER_MEMBER * set_size)
        errors = _errors(HardClass(set_size), block=0, n_rows=n_rows, runs=runs, rng=rng)
        lines += _lines(_ONE_BLOCK, set_size, n_rows, errors)

    joined = HardClass(*_SET_SIZES)
    on_worst_block = np.zeros((len(_PROPERNESS_NUMBERS), 2))
    for block, set_size in enumerate(_SET_SIZES):
        errors = _errors(joined, block=block, n_rows=_JOINED_ROWS, runs=runs, rng=rng)
        on_worst_block = np.maximum(on_worst_block, errors)
        lines += _lines(_JOINED, set_size, _JOINED_ROWS, on_worst_block)

    allowed = tolerance(_USUAL_TOLERANCE, runs=runs, usual_runs=_USUAL_RUNS)
    return Result(
        title="The best that k hypotheses can do on the hard class",
        columns=["blocks", "s", "n", "k", "measured", "predicted"],
        rows=lines,
        agrees=all(abs(line.measured - line.predicted) <= allowed for line in lines),
        remark=(
            f"Mean errors of {runs:,} samples of n rows. Predicted is the mean of (1 - u/s) (1 - (ks - u) / (s^2 - u)) "
            f"over the number u of distinct points seen, and the tolerance is {allowed:.2g}. A joined line is for the "
            "worst of the blocks up to s. For any fixed n and k, that error tends to 1 as blocks are added."
        ),
        draw=partial(_draw, lines),
    )


def is_starred(points: Array, seen: Array, n_starred: Array) -> Array:
    """Predictors x points: whether the best predictor with `n_starred` points of "*" gives it to each of `points`.

    It stars the sorted, distinct points `seen`, and then the lowest of the others. All are numbered within their block.
    """
    n_unseen_below = points - np.searchsorted(seen, points)
    return np.asarray(np.isin(points, seen) | (n_unseen_below < (n_starred - len(seen))[:, None]))


def least_error(set_size: int, n_rows: int, k: int) -> float:
    """The formula: the least expected error of a predictor of properness number `k`, after `n_rows` rows."""
    n_seen = np.arange(set_size + 1)
    n_points = set_size**2
    share_starred = (min(k * set_size, n_points) - n_seen) / (n_points - n_seen)
    errors = (1 - n_seen / set_size) * (1 - share_starred)
    return float(chances_of_distinct(n_rows, set_size) @ errors)


def _errors(hypotheses: HardClass, *, block: int, n_rows: int, runs: int, rng: np.random.Generator) -> Array:
    """For each of `_PROPERNESS_NUMBERS`, the measured and the predicted error, if the true set is in this block."""
    set_size, block_points = hypotheses.blocks[block]
    progress.step(f"Simulating sets of {set_size:,} points")
    n_starred = set_size * np.array(_PROPERNESS_NUMBERS)
    measured = np.zeros(len(n_starred))
    for _ in range(runs):
        distribution = hypotheses.hard_distribution(rng, block=block)
        X, _ = distribution.sample(n_rows, rng)
        # Any one row shows the block, so the predictor takes all its hypotheses from there.
        true_set = distribution.points[:, 0] - block_points.start
        seen = np.unique(X) - block_points.start
        measured += np.mean(~is_starred(true_set, seen, n_starred), axis=1) / runs
    predicted = [least_error(set_size, n_rows, k) for k in _PROPERNESS_NUMBERS]
    return np.column_stack([measured, predicted])


def _lines(blocks: str, set_size: int, n_rows: int, errors: Array) -> list[Line]:
    """A line for each k up to s. With s hypotheses the whole block is "*", and the error is 0."""
    return [
        Line(blocks, set_size, n_rows, k, measured, predicted)
        for k, (measured, predicted) in zip(_PROPERNESS_NUMBERS, errors.tolist(), strict=True)
        if k <= set_size
    ]


def _draw(lines: list[Line], figure: Any) -> None:
    """Plot the error against the size of the sets, with a curve for each k."""
    figure.set_size_inches(9, 4.5)
    axes = figure.subplots(1, 2, sharey=True)
    titles = {_ONE_BLOCK: "one block, with 3s/4 rows", _JOINED: f"all blocks up to s, with {_JOINED_ROWS} rows"}
    for axis, (blocks, title) in zip(axes, titles.items(), strict=True):
        for k, marker in zip(_PROPERNESS_NUMBERS, MARKERS, strict=True):
            curve = [line for line in lines if line.blocks == blocks and line.k == k]
            sizes = [line.set_size for line in curve]
            (dots,) = axis.semilogx(sizes, [line.measured for line in curve], marker, label=f"k = {k:,}")
            axis.semilogx(sizes, [line.predicted for line in curve], color=dots.get_color(), linewidth=1)
        axis.set(xlabel="set size, s", title=title)
    axes[0].set(ylabel="least mean error (dots measured, lines predicted)")
    axes[0].legend(loc="upper left", ncols=2)
