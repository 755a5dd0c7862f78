"""On the Cantor class one ERM's error has a logarithmic factor, and a vote's is the graph dimension over n.

These are Theorems 3.5 and 3.10 of Asilis, Høgsgaard and Velegkas. Errors are scaled by n / d, for n rows and graph
dimension d, so a vote's figures stay flat as n grows. N is the number of points.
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
from labelwise.theory.experiments.voters import HALF, LEARNERS, LIST, PLURALITY, VOTES, cantor_errors, splits

_D = 4
_USUAL_RUNS = 2000
_SMALL_N = 8
"""Few enough rows for the one-inclusion graph. No figure is predicted for it."""
_LARGE_N = 4096
_ROWS_PER_POINT = range(1, 9)
"""The worst N is sought among n / 1 to n / 8."""
_PREDICTED_PLURALITY = {
    _SMALL_N: (None, None, None, None),
    64: (1.75, 2.11, 0.85, 0.63),
    256: (2.52, 2.11, 0.83, 0.62),
    1024: (3.46, 2.11, 0.85, 0.65),
    _LARGE_N: (4.62, 2.09, 0.82, 0.61),
}
"""By n, for each of `LEARNERS`."""
_PREDICTED_HALF = (2.09, 1.07, 0.95)
_PREDICTED_LIST = (0.42, 0.51, 0.39)
"""This and the half vote's are at the largest n, for each of `VOTES`."""


class Line(NamedTuple):
    vote: str
    n: int
    learner: str
    measured: float
    predicted: float | None


def run(runs: int | None, seed: int) -> Result:
    runs = runs or _USUAL_RUNS
    rng = np.random.default_rng(seed)
    errors: dict[tuple[int, str], Array] = {}
    for n in _PREDICTED_PLURALITY:
        progress.step(f"Simulating samples of {n} rows")
        for learner in LEARNERS:
            errors[n, learner] = _scaled_errors(learner, n, runs, rng)
    one_inclusion = max(_one_inclusion_error(n_points, min(runs, 50), rng) for n_points in (_SMALL_N, _SMALL_N // 2))

    lines = _lines(errors, one_inclusion)
    allowed = tolerance(0.1, runs=runs, usual_runs=_USUAL_RUNS)
    votes_agree = all(abs(line.measured - line.predicted) <= allowed for line in lines if line.predicted is not None)
    one_inclusion_bound = _SMALL_N / _D / (_SMALL_N + 1)
    return Result(
        title="The Cantor class with a bad ERM",
        columns=Line._fields,
        rows=lines,
        agrees=votes_agree and one_inclusion <= one_inclusion_bound,
        remark=(
            f"d = {_D}; means of {runs:,} samples, tolerance {allowed:.2g}. "
            "Larger one-inclusion graphs are out of reach."
        ),
        draw=partial(_draw, lines, one_inclusion),
    )


def _scaled_errors(learner: str, n: int, runs: int, rng: np.random.Generator) -> Array:
    """n / d times the mean error on samples of `n` rows, for each N x each kind of vote."""
    totals = np.zeros((len(_ROWS_PER_POINT), 3))
    for sees, n_samples in splits(learner, n, runs, rng):
        for at, rows_per_point in enumerate(_ROWS_PER_POINT):
            n_points = n // rows_per_point
            samples = rng.integers(n_points, size=(n_samples, n))
            totals[at] += cantor_errors(samples, sees, n_points, _D).sum(axis=0)
    return totals / runs * n / _D


def _one_inclusion_error(n_points: int, runs: int, rng: np.random.Generator) -> float:
    """n / d times the one-inclusion predictor's mean error, at the smallest n."""
    H = CantorClass(n_points, _D)
    predictor = OneInclusion(as_finite(H))
    hard = H.hard_distribution()
    risks = []
    for _ in range(runs):
        X, y = hard.sample(_SMALL_N, rng)
        risks.append(hard.risk(predictor.fit(X, y).predict))
    return float(np.mean(risks)) * _SMALL_N / _D


def _lines(errors: dict[tuple[int, str], Array], one_inclusion: float) -> list[Line]:
    """The table, from the scaled errors by n and learner. All but the list votes are at their worst N."""
    lines = []
    for n, predictions in _PREDICTED_PLURALITY.items():
        for learner, predicted in zip(LEARNERS, predictions, strict=True):
            lines.append(Line("plurality", n, learner, errors[n, learner][:, PLURALITY].max(), predicted))
        if n == _SMALL_N:
            lines.append(Line("", n, "one-inclusion", one_inclusion, None))
    for learner, predicted in zip(VOTES, _PREDICTED_HALF, strict=True):
        lines.append(Line("half", _LARGE_N, learner, errors[_LARGE_N, learner][:, HALF].max(), predicted))
    for learner, predicted in zip(VOTES, _PREDICTED_LIST, strict=True):
        lines.append(Line("list, N = n", _LARGE_N, learner, errors[_LARGE_N, learner][0, LIST], predicted))
    return lines


def _draw(lines: list[Line], one_inclusion: float, figure: Any) -> None:
    axis = figure.subplots()
    for learner, marker in zip(LEARNERS, MARKERS, strict=False):
        curve = [line for line in lines if line.vote == "plurality" and line.learner == learner]
        axis.semilogx([line.n for line in curve], [line.measured for line in curve], marker=marker, label=learner)
    axis.plot([_SMALL_N], [one_inclusion], "*", markersize=10, label="one-inclusion")
    axis.axhline(exp(-1), color="grey", linewidth=1, label="floor for any vote, 1/e")
    axis.set(xlabel="rows, n", ylabel="n / d times the error, at the worst N")
    axis.legend()
