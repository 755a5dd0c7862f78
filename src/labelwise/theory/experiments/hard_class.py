"""A class of DS dimension 1 on which every vote fails, and a one-line improper rule does not.

This is Theorem 4.4 of Asilis, Høgsgaard and Velegkas. A block of size s has s * s points.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from labelwise.runtime import progress
from labelwise.theory import HardClass, ImproperRule, OneInclusion
from labelwise.theory.classes.finite import as_finite
from labelwise.theory.experiments.result import MARKERS, Result, tolerance
from labelwise.theory.experiments.voters import LEARNERS, hard_errors, splits

_USUAL_RUNS = 2000
_MOST_FITS = 50
_PREDICTED = {4: (0.361, 0.654, 0.361, 0.003), 64: (0.466, 0.862, 0.469, 0.288), 1024: (0.473, 0.874, 0.473, 0.470)}
"""By block size, the error of each of `LEARNERS`."""
_ONE_INCLUSION = "one-inclusion"


class Line(NamedTuple):
    s: int
    n: int
    learner: str
    measured: float
    predicted: float


def run(runs: int | None, seed: int) -> Result:
    runs = runs or _USUAL_RUNS
    rng = np.random.default_rng(seed)
    lines: list[Line] = []
    for s in _PREDICTED:
        progress.step(f"Simulating the block of size {s}")
        affordable_runs = max(runs // 10, 2) if s == max(_PREDICTED) else runs
        lines.extend(_lines_for_block(s, affordable_runs, rng))
    allowed = tolerance(0.025, runs=runs, usual_runs=_USUAL_RUNS)
    return Result(
        title="The hard class",
        columns=Line._fields,
        rows=lines,
        agrees=all(_agrees(line, allowed) for line in lines),
        remark=(
            f"Tolerance {allowed:.2g}. Any optimal orientation of the one-inclusion graph scores at most 1 / (n + 1)."
        ),
        draw=partial(_draw, lines),
    )


def _lines_for_block(s: int, runs: int, rng: np.random.Generator) -> Iterator[Line]:
    H = HardClass(s)
    n = 3 * s // 4
    for learner, predicted in zip(LEARNERS, _PREDICTED[s], strict=True):
        yield Line(s, n, learner, _vote_error(learner, s=s, n=n, runs=runs, rng=rng), predicted)
    estimators: dict[str, ImproperRule | OneInclusion] = {"improper rule": ImproperRule(H)}
    if s == min(_PREDICTED):  # Larger blocks have too many hypotheses to list.
        estimators[_ONE_INCLUSION] = OneInclusion(as_finite(H))
    for name, estimator in estimators.items():
        risks = []
        for _ in range(min(runs, _MOST_FITS)):
            hard = H.hard_distribution(rng)
            X, y = hard.sample(n, rng)
            risks.append(hard.risk(estimator.fit(X, y).predict))
        yield Line(s, n, name, float(np.mean(risks)), predicted=0.0)


def _vote_error(learner: str, *, s: int, n: int, runs: int, rng: np.random.Generator) -> float:
    """The mean error of a plurality vote of ERMs, over `runs` samples of `n` rows."""
    errors = []
    for sees, n_samples in splits(learner, n, runs, rng):
        samples = rng.integers(s, size=(n_samples, n))
        errors.append(hard_errors(samples, sees, s, seed=int(rng.integers(2**31))))
    return float(np.concatenate(errors).mean())


def _agrees(line: Line, allowed: float) -> bool:
    if line.learner == _ONE_INCLUSION:
        return line.measured <= 1 / (line.n + 1)
    return abs(line.measured - line.predicted) <= allowed


def _draw(lines: list[Line], figure: Any) -> None:
    axis = figure.subplots()
    learners = dict.fromkeys(line.learner for line in lines)
    for learner, marker in zip(learners, MARKERS, strict=True):
        curve = [line for line in lines if line.learner == learner]
        axis.semilogx([line.s for line in curve], [line.measured for line in curve], marker=marker, label=learner)
    axis.set(xlabel="block size s, with 3s/4 rows", ylabel="error of the plurality vote")
    axis.legend(loc="center left", bbox_to_anchor=(1, 0.5))
