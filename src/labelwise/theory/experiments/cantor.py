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
_RUNS_PER_ONE_INCLUSION_RUN = 100
"""The one-inclusion predictor is really fitted and asked, so it gets fewer samples than the votes."""
_ONE_INCLUSION = "one-inclusion"
_FEWEST_ROWS = 8
"""There are no reference values for so few."""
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
    one_inclusion_runs = max(runs // _RUNS_PER_ONE_INCLUSION_RUN, 2)
    one_inclusion = {n_rows: _one_inclusion_error(n_rows, one_inclusion_runs, rng) for n_rows in _REFERENCE_PLURALITY}

    lines = _lines(errors, one_inclusion)
    allowed = tolerance(_USUAL_TOLERANCE, runs=runs, usual_runs=_USUAL_RUNS)
    votes_agree = all(abs(line.measured - line.predicted) <= allowed for line in lines if line.predicted is not None)
    # On this class its expected error is proven to be at most 1 / (n + 1).
    keeps_bound = all(error <= n_rows / _SET_SIZE / (n_rows + 1) for n_rows, error in one_inclusion.items())
    return Result(
        title="The Cantor class with a bad ERM",
        columns=Line._fields,
        rows=lines,
        agrees=votes_agree and keeps_bound,
        remark=(
            f"Mean errors of {runs:,} samples of n rows, times n / d, with d = {_SET_SIZE}. N is the number of points. "
            "A half vote needs over half of the voters to be right, and a list needs just one. "
            f"The predicted ones are from a reference simulation, and the tolerance is {allowed:.2g}. "
            f"One-inclusion has {one_inclusion_runs} samples of each size, and must keep its proven bound, 1 / (n + 1)."
        ),
        draw=partial(_draw, lines),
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


def _one_inclusion_error(n_rows: int, runs: int, rng: np.random.Generator) -> float:
    """The one-inclusion predictor's mean error times n / d, at the worst N tried."""
    progress.step(f"Running the one-inclusion predictor on {n_rows} rows")
    mean_errors = []
    for rows_per_point in _ROWS_PER_POINT:
        hypotheses = CantorClass(n_rows // rows_per_point, _SET_SIZE)
        predictor = OneInclusion(hypotheses)
        uniform = hypotheses.hard_distribution()
        errors = [uniform.risk(predictor.fit(*uniform.sample(n_rows, rng)).predict) for _ in range(runs)]
        mean_errors.append(float(np.mean(errors)))
    return max(mean_errors) * n_rows / _SET_SIZE


def _lines(errors: dict[tuple[int, str], Array], one_inclusion: dict[int, float]) -> list[Line]:
    """The table, from the scaled errors by n and learner. All but the list votes are at the worst N tried."""
    lines = []
    for n_rows, references in _REFERENCE_PLURALITY.items():
        for learner in LEARNERS:
            worst = errors[n_rows, learner][:, PLURALITY].max()
            lines.append(Line("plurality", n_rows, learner, measured=worst, predicted=references.get(learner)))
        # It answers "*" until it sees a name, and here it sees none.
        lines.append(Line("", n_rows, _ONE_INCLUSION, measured=one_inclusion[n_rows], predicted=0.0))
    for learner in VOTES:
        worst = errors[_MOST_ROWS, learner][:, HALF].max()
        lines.append(Line("half", _MOST_ROWS, learner, measured=worst, predicted=_REFERENCE_HALF[learner]))
    for learner in VOTES:
        error = errors[_MOST_ROWS, learner][_ROWS_PER_POINT.index(1), LIST]
        lines.append(Line("list, N = n", _MOST_ROWS, learner, measured=error, predicted=_REFERENCE_LIST[learner]))
    return lines


def _draw(lines: list[Line], figure: Any) -> None:
    """Plot each learner's scaled error against the number of rows. The votes are by plurality."""
    axis = figure.subplots()
    for learner, marker in zip((*LEARNERS, _ONE_INCLUSION), MARKERS, strict=False):
        curve = [line for line in lines if line.vote in ("plurality", "") and line.learner == learner]
        axis.semilogx([line.n for line in curve], [line.measured for line in curve], marker=marker, label=learner)
    # With N = n, about 1/e of the points are in no row. Every voter errs on those of them that are below d.
    axis.axhline(exp(-1), color="grey", linewidth=1, label="floor for any vote, about 1/e")
    axis.set(xlabel="rows, n", ylabel="n / d times the error, at the worst N tried")
    axis.legend()
