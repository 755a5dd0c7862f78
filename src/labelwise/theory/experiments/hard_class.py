"""A class that is easy to learn, but not by a vote of few of its own hypotheses.

This is Theorem 4.4 of Asilis, Høgsgaard and Velegkas, Understanding Aggregations of Proper Learners in Multiclass
Classification. `HardClass(s)` has s * s points, and a hypothesis for each set of s of them. It labels that set "*", and
the other points with the set's name. The rows are drawn from one such set, so all their labels are "*".

These learners are compared:

- An ERM (empirical risk minimiser) picks a hypothesis that fits its rows. It must guess the unseen part of the set, and
  once s is large it almost always guesses wrong. So does a plurality vote of ERMs that each train on some of the rows.
- The improper rule answers "*" everywhere, and makes no error. It is called improper as that is no hypothesis.
- The one-inclusion graph predictor has the fewest leave-one-out mistakes in the worst case. On this class its expected
  error after n rows is proven to be at most 1 / (n + 1).
"""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from labelwise.runtime import progress
from labelwise.theory import HardClass, ImproperRule, OneInclusion
from labelwise.theory.experiments.result import MARKERS, Result, tolerance
from labelwise.theory.experiments.voters import LEARNERS, draw_splits, hard_errors

_USUAL_RUNS = 2000
_USUAL_TOLERANCE = 0.025
_MOST_FITS = 50
"""The most runs of the improper rule and the one-inclusion predictor, which are fitted as estimators, and so slowly."""
ROWS_PER_MEMBER = 3 / 4
"""A sample has this times s rows, which leaves nearly half of a large set unseen."""
_REFERENCE_ERRORS = {
    4: {"one ERM": 0.361, "three": 0.654, "hanneke": 0.361, "bagging": 0.003},
    64: {"one ERM": 0.466, "three": 0.862, "hanneke": 0.469, "bagging": 0.288},
    1024: {"one ERM": 0.473, "three": 0.874, "hanneke": 0.473, "bagging": 0.470},
}
"""By s, the mean error of a single ERM, and of the vote under each way to split the rows among voters.

The paper prints no figures. These come from a separate simulation, of 2,000 samples, or 200 for the largest s. The
improper rule and the one-inclusion predictor answer "*" everywhere on these samples, and so make no error.
"""
_ONE_INCLUSION = "one-inclusion"


class Line(NamedTuple):
    """One learner's mean error on the class of one size."""

    set_size: int
    n_rows: int
    learner: str
    measured: float
    predicted: float
    """The error in the reference simulation."""


def run(runs: int | None, seed: int) -> Result:
    """Measure every learner's error at each size. It agrees if all are near their reference values."""
    runs = runs or _USUAL_RUNS
    rng = np.random.default_rng(seed)
    lines: list[Line] = []
    for set_size in _REFERENCE_ERRORS:
        progress.step(f"Simulating sets of {set_size} points")
        affordable_runs = max(runs // 10, 2) if set_size == max(_REFERENCE_ERRORS) else runs
        lines.extend(_lines_for_size(set_size, affordable_runs, rng))
    allowed = tolerance(_USUAL_TOLERANCE, runs=runs, usual_runs=_USUAL_RUNS)
    return Result(
        title="The hard class",
        columns=["s", "n", "learner", "measured", "predicted"],
        rows=lines,
        agrees=all(_agrees(line, allowed) for line in lines),
        remark=(
            "Mean errors after n rows from a set of s points. The predicted ones are from a reference simulation, and "
            f"the tolerance is {allowed:.2g}. One-inclusion must also keep its proven bound, 1 / (n + 1)."
        ),
        draw=partial(_draw, lines),
    )


def _lines_for_size(set_size: int, runs: int, rng: np.random.Generator) -> Iterator[Line]:
    """A line for each learner on `HardClass(set_size)`, with its mean error over at most `runs` samples."""
    n_rows = int(ROWS_PER_MEMBER * set_size)
    for learner in LEARNERS:
        error = _vote_error(learner, set_size=set_size, n_rows=n_rows, runs=runs, rng=rng)
        yield Line(set_size, n_rows, learner, measured=error, predicted=_REFERENCE_ERRORS[set_size][learner])

    hypotheses = HardClass(set_size)
    estimators: dict[str, ImproperRule | OneInclusion] = {
        "improper rule": ImproperRule(hypotheses),
        _ONE_INCLUSION: OneInclusion(hypotheses),
    }
    for name, estimator in estimators.items():
        errors = []
        for _ in range(min(runs, _MOST_FITS)):
            on_a_random_set = hypotheses.hard_distribution(rng)
            X, y = on_a_random_set.sample(n_rows, rng)
            errors.append(on_a_random_set.risk(estimator.fit(X, y).predict))
        yield Line(set_size, n_rows, name, measured=float(np.mean(errors)), predicted=0.0)


def _vote_error(learner: str, *, set_size: int, n_rows: int, runs: int, rng: np.random.Generator) -> float:
    """The mean error of a plurality vote of ERMs, or of one ERM, over `runs` samples of `n_rows` rows."""
    errors = []
    for split in draw_splits(learner, n_rows, runs, rng):
        samples = rng.integers(set_size, size=(split.n_runs, n_rows))
        errors.append(hard_errors(samples, split.is_seen_by, set_size, seed=int(rng.integers(2**31))))
    return float(np.concatenate(errors).mean())


def _agrees(line: Line, allowed: float) -> bool:
    """Whether the error is within `allowed` of the predicted one, and keeps the learner's bound if it has one."""
    if line.learner == _ONE_INCLUSION and line.measured > 1 / (line.n_rows + 1):
        return False
    return abs(line.measured - line.predicted) <= allowed


def _draw(lines: list[Line], figure: Any) -> None:
    """Plot each learner's mean error against the size of the sets."""
    axis = figure.subplots()
    learners = dict.fromkeys(line.learner for line in lines)
    for learner, marker in zip(learners, MARKERS, strict=True):
        curve = [line for line in lines if line.learner == learner]
        sizes = [line.set_size for line in curve]
        axis.semilogx(sizes, [line.measured for line in curve], marker=marker, label=learner)
    axis.set(xlabel="set size s, with 3s/4 rows", ylabel="mean error")
    axis.legend(loc="center left", bbox_to_anchor=(1, 0.5))
