"""If each label can be learned, so can the label vectors, under any loss. The loss sets the price of more labels.

This is the main result of Raman, Subedi and Tewari, A Characterization of Multilabel Learnability, for rows with no
noise. The class is a `Product` of K thresholds on one line. The points are uniform on that line, and the true
thresholds are evenly spaced along it. The learner is `PerLabel(ERM(Thresholds()))`: it puts each threshold at the
lowest point that it has seen with that label on.

If a loss is at most b for each wrong label, then learning the labels with a summed error of epsilon / b gives a loss of
at most epsilon (Lemma 3). So the theorem's count is that of `sample_sizes.per_label` at epsilon / b.
"""

from bisect import bisect_left
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from labelwise.losses.label_sets import CountLoss, FBeta, Hamming, Subset
from labelwise.runtime import progress
from labelwise.runtime.arrays import Array
from labelwise.theory import Product, Thresholds, natarajan_dimension, sample_sizes, vc_dimension
from labelwise.theory.experiments.result import MARKERS, Result

_USUAL_RUNS = 400
_EPSILON = 0.05
_DELTA = 0.05
_LABEL_COUNTS = (1, 2, 4, 8, 16, 32, 64)
_LOSSES = (Hamming(), FBeta(1), Subset())
_DASHES = ("--", "--", ":")
"""For each loss's count in the plot. F1 and subset loss have one count, so theirs differ to let both show."""
_POINTS_PER_STEP = 200
"""The points from one true threshold to the next."""


class Line(NamedTuple):
    """One loss with one number of labels."""

    loss: str
    n_labels: int
    each_dimension: float
    """The largest VC dimension of a single label."""
    joint_dimension: float
    """The Natarajan dimension of the label vectors."""
    measured: int
    """The rows with which a share 1 - delta of the runs had a loss of at most epsilon."""
    promised: int
    """The rows that the theorem asks for."""


def run(runs: int | None, seed: int) -> Result:
    """Find the rows that each loss needs as K grows. It agrees if the theorem's count is always enough."""
    runs = runs or _USUAL_RUNS
    rng = np.random.default_rng(seed)
    dimensions = {n_labels: _dimensions(n_labels) for n_labels in _LABEL_COUNTS}
    lines = []
    for loss in _LOSSES:
        for n_labels, (each_dimension, joint_dimension) in dimensions.items():
            progress.step(f"Simulating {loss.name} loss with K = {n_labels}")
            needed = [_rows_needed(loss, n_labels, rng) for _ in range(runs)]
            measured = int(np.quantile(needed, 1 - _DELTA, method="higher"))
            promised = _promised_rows(loss, n_labels, each_dimension)
            lines.append(Line(loss.name, n_labels, each_dimension, joint_dimension, measured, promised))
    return Result(
        title="Each label is easy, and so are K of them, under any loss",
        columns=["loss", "K", "each label's dimension", "joint dimension", "rows needed", "theorem's rows"],
        rows=lines,
        agrees=all(line.measured <= line.promised for line in lines),
        remark=(
            f"The rows with which {1 - _DELTA:.0%} of {runs:,} runs had a loss of at most {_EPSILON}, for K thresholds "
            "learned one by one with no noise. The dimensions are the VC and the Natarajan dimension. The theorem's "
            "rows are enough for any distribution, so they need only be no fewer than those needed on this one."
        ),
        draw=partial(_draw, lines),
    )


def risk(loss: CountLoss, sample: Array, n_labels: int) -> float:
    """The learner's exact loss after rows at the points `sample`. A point has a label on for each step below it."""
    n_true = np.arange((n_labels + 1) * _POINTS_PER_STEP) // _POINTS_PER_STEP
    # A point is given the labels of the highest seen point at or below it.
    at_seen_points = np.zeros_like(n_true)
    at_seen_points[sample] = n_true[sample]
    n_chosen = np.maximum.accumulate(at_seen_points)
    return float(loss.from_counts(n_chosen, np.zeros_like(n_true), n_true - n_chosen, n_labels).mean())


def _dimensions(n_labels: int) -> tuple[float, float]:
    """The largest dimension of a single label, and that of the vectors."""
    hypotheses = Product([Thresholds()] * n_labels)
    of_each = [vc_dimension(hypotheses.restrict(label)).upper for label in range(n_labels)]
    return max(of_each), natarajan_dimension(hypotheses).lower


def _rows_needed(loss: CountLoss, n_labels: int, rng: np.random.Generator) -> int:
    """After how many rows of one random stream the loss is at most epsilon. No further row ever raises it."""
    n_points = (n_labels + 1) * _POINTS_PER_STEP
    stream = rng.integers(n_points, size=1)
    while risk(loss, stream, n_labels) > _EPSILON:
        stream = np.append(stream, rng.integers(n_points, size=len(stream)))
    sizes = range(len(stream) + 1)
    return bisect_left(sizes, True, key=lambda size: risk(loss, stream[:size], n_labels) <= _EPSILON)


def _promised_rows(loss: CountLoss, n_labels: int, dimension: float) -> int:
    """The theorem's count. Each of these losses is at its most per wrong label for one false alarm on no true label."""
    one, none = np.ones(1, int), np.zeros(1, int)
    (per_wrong_label,) = loss.from_counts(hits=none, false_alarms=one, misses=none, n_labels=n_labels)
    for_one_label = sample_sizes.vc_class(int(dimension), realizable=True)
    return sample_sizes.per_label(for_one_label, _EPSILON / per_wrong_label, _DELTA, n_labels)


def _draw(lines: list[Line], figure: Any) -> None:
    """Plot the dimensions, and beside them the rows, against the number of labels."""
    figure.set_size_inches(9, 4.5)
    left, right = figure.subplots(1, 2, sharex=True)
    of_one_loss = lines[: len(_LABEL_COUNTS)]
    left.loglog(_LABEL_COUNTS, [line.joint_dimension for line in of_one_loss], "ko-", label="the label vectors")
    left.loglog(_LABEL_COUNTS, [line.each_dimension for line in of_one_loss], "ks:", label="each label")
    for loss, marker, dashes in zip(_LOSSES, MARKERS, _DASHES, strict=False):
        curve = [line for line in lines if line.loss == loss.name]
        (needed,) = right.loglog(_LABEL_COUNTS, [line.measured for line in curve], marker + "-", label=loss.name)
        right.loglog(_LABEL_COUNTS, [line.promised for line in curve], dashes, color=needed.get_color())
    left.set(xlabel="labels, K", ylabel="dimension")
    right.set(xlabel="labels, K", ylabel="rows")
    right.plot([], [], "--", color="grey", label="the theorem's counts")
    left.set_xticks(_LABEL_COUNTS, map(str, _LABEL_COUNTS))
    left.legend()
    right.legend()
