"""Every label stays easy, while the rows needed under subset loss grow with the number of labels.

Raman, Subedi and Tewari (A Characterization of Multilabel Learnability) leave infinitely many labels open. This is an
experiment on ever more labels, and no theorem about infinitely many.

There are K points and K labels. Label k is 0 everywhere but at the point k, where it may be 0 or 1. So each label has
two hypotheses, whatever K is. The points are equally likely, and the truth is drawn by K fair coins. The learner is
`PerLabel` around an ERM (empirical risk minimiser) that says 0 until it has seen a 1. Subset loss is 1 unless all
labels are right, and at a point that it has not seen, this learner and any other are wrong half the time. So after n
rows its expected loss is (1 - 1 / K)^n / 2.
"""

from functools import partial
from math import ceil, log
from typing import Any, NamedTuple

import numpy as np

from labelwise.runtime import progress
from labelwise.runtime.arrays import Array
from labelwise.theory import sample_sizes
from labelwise.theory.experiments.result import Result, tolerance

_USUAL_RUNS = 2000
_USUAL_TOLERANCE = 0.06
"""As a share of the predicted rows. One more row is allowed too, as rows are whole."""
_EPSILON = 0.05
_DELTA = 0.05
_LABEL_COUNTS = (2, 4, 16, 64, 256, 1024, 4096)


class Line(NamedTuple):
    """The rows that bring a mean loss down to epsilon."""

    n_labels: int
    for_worst_label: int
    enough_for_any_label: int
    """By the union bound over a label's two hypotheses, for any distribution."""
    for_subset_loss: int
    predicted: int


def run(runs: int | None, seed: int) -> Result:
    """Find the rows needed as K grows. It agrees if a label's stay bounded, and subset loss's are near the formula."""
    runs = runs or _USUAL_RUNS
    rng = np.random.default_rng(seed)
    lines = [_measure(n_labels, runs, rng) for n_labels in _LABEL_COUNTS]
    allowed = tolerance(_USUAL_TOLERANCE, runs=runs, usual_runs=_USUAL_RUNS)
    return Result(
        title="Ever more easy labels under subset loss: an experiment, and no theorem",
        columns=["K", "rows, worst label", "enough for any label", "rows, subset loss", "predicted"],
        rows=lines,
        agrees=all(_agrees(line, allowed) for line in lines),
        remark=(
            f"The rows that bring the mean loss of {runs:,} runs down to {_EPSILON}. Predicted is the least n with "
            f"(1 - 1/K)^n / 2 <= {_EPSILON}, and the tolerance is {allowed:.0%} and one row. This is an experiment on "
            "finitely many labels, and no theorem: the paper leaves infinitely many open."
        ),
        draw=partial(_draw, lines),
    )


def rows_until_right(stream: Array, truth: Array) -> Array:
    """For each label, after how many rows at the points `stream` it is learned; 1 more than all of them if never.

    `truth` has each label's value at its own point. Until then the label is wrong at that point, and nowhere else.
    """
    rows = np.full(len(truth), len(stream) + 1)
    points, first_rows = np.unique(stream, return_index=True)
    rows[points] = first_rows + 1
    return np.where(truth, rows, 0)


def _measure(n_labels: int, runs: int, rng: np.random.Generator) -> Line:
    progress.step(f"Simulating {n_labels:,} labels")
    predicted = ceil(log(2 * _EPSILON) / log(1 - 1 / n_labels))
    n_rows = 3 * predicted
    rows = np.array(
        [rows_until_right(rng.integers(n_labels, size=n_rows), rng.random(n_labels) < 0.5) for _ in range(runs)]
    )
    # A label that is not yet learned adds 1 / K, the chance of its point, to its own error and to the subset loss.
    share_to_learn = 1 - _EPSILON * n_labels
    for_worst_label = 0
    if share_to_learn > 0:
        for_worst_label = int(np.quantile(rows, share_to_learn, axis=0, method="inverted_cdf").max())
    return Line(
        n_labels,
        for_worst_label=for_worst_label,
        enough_for_any_label=sample_sizes.finite_class(2, realizable=True)(_EPSILON, _DELTA),
        for_subset_loss=int(np.quantile(rows, 1 - _EPSILON, method="inverted_cdf")),
        predicted=predicted,
    )


def _agrees(line: Line, allowed: float) -> bool:
    is_near = abs(line.for_subset_loss - line.predicted) <= allowed * line.predicted + 1
    return is_near and line.for_worst_label <= line.enough_for_any_label


def _draw(lines: list[Line], figure: Any) -> None:
    """Plot the rows needed against the number of labels."""
    axis = figure.subplots()
    (dots,) = axis.plot(_LABEL_COUNTS, [line.for_subset_loss for line in lines], "o", label="all labels at once")
    axis.plot(_LABEL_COUNTS, [line.predicted for line in lines], color=dots.get_color(), label="predicted")
    (worst,) = axis.plot(_LABEL_COUNTS, [line.for_worst_label for line in lines], "s-", label="the worst single label")
    axis.axhline(lines[0].enough_for_any_label, color=worst.get_color(), linestyle="--", label="enough for any label")
    axis.set(xlabel="labels, K", ylabel=f"rows for a mean loss of {_EPSILON}", xscale="log")
    axis.set_yscale("symlog", linthresh=1)
    axis.set_ylim(-0.3, 2 * lines[-1].predicted)
    axis.legend()
