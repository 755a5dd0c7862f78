"""On the Cantor class, one ERM's error falls as d ln(n / d) / n after n rows, and a vote's as d / n.

These are Theorems 3.5 and 3.10 of Asilis, Høgsgaard and Velegkas, Understanding Aggregations of Proper Learners in
Multiclass Classification. `CantorClass(N, d)` has N points, and a hypothesis for each set of at most d of them, which
errs just on that set. An ERM (empirical risk minimiser) picks a hypothesis that fits its rows. This class's ERM is the
worst there is: it picks d points that it has not seen. A vote is of several such ERMs, each trained on some of the
rows.

Every error here is scaled by n / d, so that a vote's figures stay flat as n grows, and those of one ERM rise. For
comparison there is the one-inclusion graph predictor, which has the fewest leave-one-out mistakes in the worst case.
"""

from functools import partial
from math import exp
from typing import Any, NamedTuple

import numpy as np

from labelwise.runtime import progress
from labelwise.runtime.arrays import Array
from labelwise.theory import CantorClass, OneInclusion
from labelwise.theory.classes.finite import as_finite
from labelwise.theory.experiments.result import MARKERS, Result, tolerance
from labelwise.theory.experiments.voters import (
    HALF,
    LEARNERS,
    LIST,
    N_RULES,
    PLURALITY,
    VOTES,
    cantor_errors,
    draw_splits,
)

_SET_SIZE = 4
"""The class's d, which is also its graph dimension."""
_USUAL_RUNS = 2000
_USUAL_TOLERANCE = 0.1
_MOST_ONE_INCLUSION_RUNS = 50
_FEWEST_ROWS = 8
"""Few enough for the one-inclusion predictor. There are no reference values for so few."""
_MOST_ROWS = 4096
_ROWS_PER_POINT = range(1, 9)
"""The N on which a learner does worst is sought among n / 1 to n / 8."""

_REFERENCE_PLURALITY: dict[int, dict[str, float]] = {
    _FEWEST_ROWS: {},
    64: {"one ERM": 1.75, "three": 2.11, "hanneke": 0.85, "bagging": 0.63},
    256: {"one ERM": 2.52, "three": 2.11, "hanneke": 0.83, "bagging": 0.62},
    1024: {"one ERM": 3.46, "three": 2.11, "hanneke": 0.85, "bagging": 0.65},
    _MOST_ROWS: {"one ERM": 4.62, "three": 2.09, "hanneke": 0.82, "bagging": 0.61},
}
"""By n, the scaled error of a single ERM, and of the plurality vote under each way to split the rows among voters.

The paper prints no figures. These and those below come from a separate simulation of 2,000 samples.
"""
_REFERENCE_HALF = {"three": 2.09, "hanneke": 1.07, "bagging": 0.95}
"""At the largest n, if a vote is right only where more than half of the voters are."""
_REFERENCE_LIST = {"three": 0.42, "hanneke": 0.51, "bagging": 0.39}
"""At the largest n, with N = n, if a vote is right wherever any voter is."""


class Line(NamedTuple):
    """One learner's scaled error. The fields are the table's headings."""

    vote: str
    """The rule for when the vote is right. It is empty for the one-inclusion predictor."""
    n: int
    """The number of training rows."""
    learner: str
    measured: float
    predicted: float | None
    """The reference value, if there is one."""


def run(runs: int | None, seed: int) -> Result:
    """Measure every learner's scaled error at each n. It agrees if all are near their reference values."""
    runs = runs or _USUAL_RUNS
    rng = np.random.default_rng(seed)
    errors: dict[tuple[int, str], Array] = {}
    for n_rows in _REFERENCE_PLURALITY:
        progress.step(f"Simulating samples of {n_rows} rows")
        for learner in LEARNERS:
            errors[n_rows, learner] = _scaled_errors(learner, n_rows, runs, rng)
    one_inclusion_runs = min(runs, _MOST_ONE_INCLUSION_RUNS)
    class_sizes = (_FEWEST_ROWS, _FEWEST_ROWS // 2)
    one_inclusion = max(_one_inclusion_error(n_points, one_inclusion_runs, rng) for n_points in class_sizes)

    lines = _lines(errors, one_inclusion)
    allowed = tolerance(_USUAL_TOLERANCE, runs=runs, usual_runs=_USUAL_RUNS)
    votes_agree = all(abs(line.measured - line.predicted) <= allowed for line in lines if line.predicted is not None)
    # On this class its expected error is proven to be at most 1 / (n + 1).
    one_inclusion_bound = _FEWEST_ROWS / _SET_SIZE / (_FEWEST_ROWS + 1)
    return Result(
        title="The Cantor class with a bad ERM",
        columns=Line._fields,
        rows=lines,
        agrees=votes_agree and one_inclusion <= one_inclusion_bound,
        remark=(
            f"Mean errors of {runs:,} samples of n rows, times n / d, with d = {_SET_SIZE}. N is the number of points. "
            f"The predicted ones are from a reference simulation, and the tolerance is {allowed:.2g}. "
            f"One-inclusion is slow, so it has {one_inclusion_runs} samples of the smallest n alone."
        ),
        draw=partial(_draw, lines, one_inclusion),
    )


def _scaled_errors(learner: str, n_rows: int, runs: int, rng: np.random.Generator) -> Array:
    """The learner's mean error times n / d, as `_ROWS_PER_POINT` x the rules for when a vote is right."""
    totals = np.zeros((len(_ROWS_PER_POINT), N_RULES))
    for split in draw_splits(learner, n_rows, runs, rng):
        for at, rows_per_point in enumerate(_ROWS_PER_POINT):
            n_points = n_rows // rows_per_point
            samples = rng.integers(n_points, size=(split.n_runs, n_rows))
            totals[at] += cantor_errors(samples, split.is_seen_by, n_points, _SET_SIZE).sum(axis=0)
    return totals / runs * n_rows / _SET_SIZE


def _one_inclusion_error(n_points: int, runs: int, rng: np.random.Generator) -> float:
    """The one-inclusion predictor's mean error times n / d, at the smallest n, on a class of `n_points` points."""
    hypotheses = CantorClass(n_points, _SET_SIZE)
    predictor = OneInclusion(as_finite(hypotheses))
    uniform = hypotheses.hard_distribution()
    errors = []
    for _ in range(runs):
        X, y = uniform.sample(_FEWEST_ROWS, rng)
        errors.append(uniform.risk(predictor.fit(X, y).predict))
    return float(np.mean(errors)) * _FEWEST_ROWS / _SET_SIZE


def _lines(errors: dict[tuple[int, str], Array], one_inclusion: float) -> list[Line]:
    """The table, from the scaled errors by n and learner. All but the list votes are at the worst N tried."""
    lines = []
    for n_rows, references in _REFERENCE_PLURALITY.items():
        for learner in LEARNERS:
            worst = errors[n_rows, learner][:, PLURALITY].max()
            lines.append(Line("plurality", n_rows, learner, measured=worst, predicted=references.get(learner)))
        if n_rows == _FEWEST_ROWS:
            lines.append(Line("", n_rows, "one-inclusion", measured=one_inclusion, predicted=None))
    for learner in VOTES:
        worst = errors[_MOST_ROWS, learner][:, HALF].max()
        lines.append(Line("half", _MOST_ROWS, learner, measured=worst, predicted=_REFERENCE_HALF[learner]))
    for learner in VOTES:
        error = errors[_MOST_ROWS, learner][_ROWS_PER_POINT.index(1), LIST]
        lines.append(Line("list, N = n", _MOST_ROWS, learner, measured=error, predicted=_REFERENCE_LIST[learner]))
    return lines


def _draw(lines: list[Line], one_inclusion: float, figure: Any) -> None:
    """Plot the scaled errors of one ERM and of the plurality votes against the number of rows."""
    axis = figure.subplots()
    for learner, marker in zip(LEARNERS, MARKERS, strict=False):
        curve = [line for line in lines if line.vote == "plurality" and line.learner == learner]
        axis.semilogx([line.n for line in curve], [line.measured for line in curve], marker=marker, label=learner)
    axis.plot([_FEWEST_ROWS], [one_inclusion], "*", markersize=10, label="one-inclusion")
    # With N = n, about 1/e of the points are in no row. Every voter errs on those of them that are below d.
    axis.axhline(exp(-1), color="grey", linewidth=1, label="floor for any vote, about 1/e")
    axis.set(xlabel="rows, n", ylabel="n / d times the error, at the worst N tried")
    axis.legend()
