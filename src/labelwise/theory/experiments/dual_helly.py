"""Two binary classes of VC dimension 1. ERM pays a logarithm on the one with the large dual Helly number.

ERM (empirical risk minimisation) picks a hypothesis that fits its rows. Both classes are on N points.

- A singleton is 1 at just one point. No singleton is 0 everywhere, but one is 0 on any N - 1 points, so the dual Helly
  number is N. Let the rows be uniform on the points other than the true one, so that all their labels are 0. ERM must
  still put its 1 on some unseen point, and nothing tells it which. It errs by 1 / (N - 1) until it has seen nearly all
  of them, which takes about N ln N rows. No other learner that keeps to the class can do better on average.
- Thresholds have dual Helly number 2. With the rows uniform and the true threshold below every point, ERM takes the
  lowest point seen, and errs on those below it. That is its worst threshold.

Errors are scaled by the number of rows n, so that a figure stays flat if the error falls as 1 / n.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from labelwise.runtime import progress
from labelwise.runtime.arrays import Array
from labelwise.theory import FiniteClass, HypothesisClass, Thresholds, dual_helly_number, vc_dimension
from labelwise.theory.experiments.occupancy import chances_of_distinct
from labelwise.theory.experiments.result import Result, tolerance

_USUAL_RUNS = 4000
_USUAL_TOLERANCE = 0.15
_ROWS = (16, 64, 256, 1024, 4096)
_ROWS_PER_POINT = range(1, 9)
"""The N on which ERM does worst with singletons is sought among n / 1 to n / 8."""


class Family(NamedTuple):
    """A class for each number of points."""

    name: str
    hypotheses: Callable[[int], HypothesisClass]
    dual_helly: Callable[[int], int]
    erm_error: Callable[[int, int, np.random.Generator], float]
    """From the numbers of points and of rows, the error after one random sample."""
    expected_error: Callable[[int, int], float]


class Line(NamedTuple):
    """One class with samples of one size."""

    family: str
    n_rows: int
    n_points: int
    vc: float
    dual_helly: float
    measured: float
    """ERM's mean error times n."""
    predicted: float


def error_on_singletons(sample: Array, true_point: int, n_points: int) -> float:
    """The error of the ERM that takes the first singleton that fits, after rows at the points `sample`."""
    first_unseen = np.bincount(sample, minlength=n_points).argmin()
    return 0.0 if first_unseen == true_point else 1 / (n_points - 1)


def error_on_thresholds(sample: Array, n_points: int) -> float:
    """The error of the ERM that takes the highest threshold that fits, after rows of 1 at the points `sample`."""
    return int(sample.min()) / n_points


def _one_run_of_singletons(n_points: int, n_rows: int, rng: np.random.Generator) -> float:
    true_point = int(rng.integers(n_points))
    sample = (true_point + rng.integers(1, n_points, size=n_rows)) % n_points
    return error_on_singletons(sample, true_point, n_points)


def _expected_on_singletons(n_points: int, n_rows: int) -> float:
    """With u of the other points unseen, the guess is wrong with chance u / (u + 1)."""
    n_others = n_points - 1
    n_unseen = n_others - np.arange(n_others + 1)
    return float(chances_of_distinct(n_rows, n_others) @ (n_unseen / (n_unseen + 1))) / n_others


def _expected_on_thresholds(n_points: int, n_rows: int) -> float:
    """The j-th point is wrong if no row is among the lowest j."""
    lowest_shares = np.arange(1, n_points + 1) / n_points
    return float(np.mean((1 - lowest_shares) ** n_rows))


_SINGLETONS = Family(
    "singletons",
    hypotheses=lambda n_points: FiniteClass(np.eye(n_points, dtype=int)),
    dual_helly=lambda n_points: n_points,
    erm_error=_one_run_of_singletons,
    expected_error=_expected_on_singletons,
)
_THRESHOLDS = Family(
    "thresholds",
    hypotheses=lambda n_points: Thresholds(),
    dual_helly=lambda n_points: 2,
    erm_error=lambda n_points, n_rows, rng: error_on_thresholds(rng.integers(n_points, size=n_rows), n_points),
    expected_error=_expected_on_thresholds,
)


def run(runs: int | None, seed: int) -> Result:
    """Measure ERM on both classes. It agrees if the errors are near the exact ones, and both numbers are as claimed."""
    runs = runs or _USUAL_RUNS
    rng = np.random.default_rng(seed)
    allowed = tolerance(_USUAL_TOLERANCE, runs=runs, usual_runs=_USUAL_RUNS)
    lines = []
    agrees = True
    for family in (_SINGLETONS, _THRESHOLDS):
        for n_rows in _ROWS:
            line = _measure(family, n_rows, runs, rng)
            lines.append(line)
            agrees &= abs(line.measured - line.predicted) <= allowed
            agrees &= (line.vc, line.dual_helly) == (1, family.dual_helly(line.n_points))
    return Result(
        title="A large dual Helly number can cost ERM a logarithm",
        columns=["class", "n", "N", "VC", "dual Helly", "measured", "predicted"],
        rows=lines,
        agrees=agrees,
        remark=(
            f"ERM's mean error over {runs:,} samples of n rows, times n. The predicted ones are exact, and the "
            f"tolerance is {allowed:.2g}. N is the number of points: for each n, the worst tried for that class."
        ),
        draw=partial(_draw, lines),
    )


def _measure(family: Family, n_rows: int, runs: int, rng: np.random.Generator) -> Line:
    progress.step(f"Simulating {family.name} with {n_rows:,} rows")
    expected = {
        n_rows // per_point: family.expected_error(n_rows // per_point, n_rows) for per_point in _ROWS_PER_POINT
    }
    n_points = max(expected, key=expected.__getitem__)
    hypotheses = family.hypotheses(n_points)
    errors = [family.erm_error(n_points, n_rows, rng) for _ in range(runs)]
    return Line(
        family.name,
        n_rows,
        n_points,
        vc=vc_dimension(hypotheses).lower,
        dual_helly=dual_helly_number(hypotheses).lower,
        measured=n_rows * float(np.mean(errors)),
        predicted=n_rows * expected[n_points],
    )


def _draw(lines: list[Line], figure: Any) -> None:
    """Plot each class's scaled error against the number of rows."""
    axis = figure.subplots()
    for family, label, marker in [(_SINGLETONS, "dual Helly number N", "o"), (_THRESHOLDS, "dual Helly number 2", "s")]:
        curve = [line for line in lines if line.family == family.name]
        (dots,) = axis.semilogx(_ROWS, [line.measured for line in curve], marker, label=f"{family.name}: {label}")
        axis.semilogx(_ROWS, [line.predicted for line in curve], color=dots.get_color(), linewidth=1)
    axis.set(xlabel="rows, n", ylabel="n times ERM's error (dots measured, lines predicted)", ylim=(0, None))
    axis.legend()
