"""Regret against its bound, on a noisy stream labelled by a pair of thresholds.

These are Theorems 6 and 10 of Raman, Subedi and Tewari. REWA is randomised exponential weights, for full feedback, and
EXP4.IX is its kin for bandit feedback. All losses here are numbers of wrong labels.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from labelwise.runtime import progress
from labelwise.theory.experiments.cover import threshold_pairs
from labelwise.theory.experiments.result import Result, tolerance
from labelwise.theory.online.agnostic import AgnosticOnline
from labelwise.theory.online.standard_optimal import StandardOptimal


class Predicted(NamedTuple):
    best_loss: int
    full_regret: float
    bandit_regret: float


class Line(NamedTuple):
    horizon: int
    n_experts: int
    best_loss: int
    full_regret: float
    full_predicted: float
    full_bound: float
    bandit_regret: float
    bandit_predicted: float
    bandit_bound: float


_USUAL_RUNS = 200
_N_LABELS = 2
"""The learners' Hamming loss is a mean over the labels, and times this it is a count."""
_PREDICTED = {
    100: Predicted(17, 23.182, 63.3),
    1000: Predicted(168, 70.689, 374),
    10_000: Predicted(1678, 232.645, 1222),
}
"""By horizon."""


def stream(horizon: int) -> list[tuple[int, tuple[int, int]]]:
    """Each round's point and labels. They are those of the thresholds 3 and 6, with each flipped now and then."""
    rounds = []
    for t in range(horizon):
        x = 3 * t % 8
        first = (x >= 3) ^ (t % 11 == 5)
        second = (x >= 6) ^ (t % 13 == 7)
        rounds.append((x, (int(first), int(second))))
    return rounds


def run(runs: int | None, seed: int) -> Result:
    runs = runs or _USUAL_RUNS
    learner = StandardOptimal(threshold_pairs())
    lines = [_measure(learner, horizon, runs, seed) for horizon in _PREDICTED]
    allowed = tolerance(0.03, runs=runs, usual_runs=_USUAL_RUNS)
    return Result(
        title="Regret of the agnostic conversion",
        columns=["T", "experts", "best loss", "REWA", "predicted", "bound", "EXP4.IX", "predicted", "bound"],
        rows=lines,
        agrees=all(_agrees(line, allowed) for line in lines),
        remark=f"REWA's mixture regret is exact. EXP4.IX's is a mean of {runs} runs, and its bound is at delta = 0.05.",
        draw=partial(_draw, lines),
    )


def _measure(learner: StandardOptimal, horizon: int, runs: int, seed: int) -> Line:
    """Play the stream once with full feedback, and `runs` times with bandit feedback."""
    progress.step(f"Playing {horizon:,} rounds")
    points, labels = map(np.array, zip(*stream(horizon), strict=True))
    is_wrong = learner.hypotheses.table[:, points] != labels
    best_loss = int(is_wrong.sum(axis=(1, 2)).min())

    full = AgnosticOnline(learner, horizon)
    full_regret = _expected_loss(full, horizon) - best_loss
    bandit_regrets = []
    for number in range(runs):
        progress.step(f"Playing {horizon:,} rounds with bandit feedback, run {number + 1} of {runs}")
        bandit = AgnosticOnline(learner, horizon, feedback="bandit", random_state=(seed + number) % 2**32)
        bandit_regrets.append(_drawn_loss(bandit, horizon) - best_loss)
    return Line(
        horizon=horizon,
        n_experts=full.n_experts,
        best_loss=best_loss,
        full_regret=full_regret,
        full_predicted=_PREDICTED[horizon].full_regret,
        full_bound=_N_LABELS * full.regret_bound(),
        bandit_regret=float(np.mean(bandit_regrets)),
        bandit_predicted=_PREDICTED[horizon].bandit_regret,
        bandit_bound=_N_LABELS * bandit.regret_bound(),
    )


def _expected_loss(learner: AgnosticOnline, horizon: int) -> float:
    """The wrong labels over the stream, on average over what the learner could draw in each round."""
    total = 0.0
    for x, y in stream(horizon):
        total += learner.distribution(x) @ learner.losses(y)
        learner.learn_one(x, y)
    return float(_N_LABELS * total)


def _drawn_loss(learner: AgnosticOnline, horizon: int) -> int:
    """The wrong labels that the learner plays over the stream."""
    total = 0
    for x, y in stream(horizon):
        total += sum(played != true for played, true in zip(learner.predict_one(x), y, strict=True))
        learner.learn_one(x, y)
    return total


def _agrees(line: Line, allowed_share: float) -> bool:
    return (
        line.best_loss == _PREDICTED[line.horizon].best_loss
        and abs(line.full_regret - line.full_predicted) <= 1e-3
        and abs(line.bandit_regret / line.bandit_predicted - 1) <= allowed_share
    )


def _draw(lines: list[Line], figure: Any) -> None:
    axis = figure.subplots()
    horizons = [line.horizon for line in lines]
    axis.loglog(horizons, [line.full_regret for line in lines], "C0o-", label="REWA")
    axis.loglog(horizons, [line.full_bound for line in lines], "C0o--", label="its bound")
    axis.loglog(horizons, [line.bandit_regret for line in lines], "C1s-", label="EXP4.IX")
    axis.loglog(horizons, [line.bandit_bound for line in lines], "C1s--", label="its bound")
    axis.set(xlabel="rounds", ylabel="regret, in wrong labels")
    axis.legend()
