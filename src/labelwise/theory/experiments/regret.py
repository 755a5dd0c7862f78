"""An online learner's regret against its proven bound, on a noisy stream labelled by a pair of thresholds.

In each round the learner predicts two labels for a point. Its regret is the number of labels that it gets wrong over
the stream, less the number that the best hypothesis gets wrong. The bounds are Theorems 6 and 10 of Raman, Subedi and
Tewari, A Characterization of Multilabel Learnability.

The learner is `AgnosticOnline`, which keeps a weight for each of many experts. With full feedback it is then shown the
true labels, and weighs by REWA, the randomised exponential weights algorithm. With bandit feedback it is told only the
loss of its own answer, and weighs by EXP4.IX, which estimates the losses that it does not see.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from labelwise.runtime import progress
from labelwise.theory.experiments.cover import threshold_pairs
from labelwise.theory.experiments.result import Result, tolerance
from labelwise.theory.online.agnostic import AgnosticOnline
from labelwise.theory.online.standard_optimal import StandardOptimal


class Reference(NamedTuple):
    """What a separate implementation of the same algorithms gave on the same stream. The paper prints no figures."""

    best_loss: int
    """The number of labels that the best hypothesis gets wrong."""
    full_regret: float
    """The expected regret with full feedback, which is computed and not sampled."""
    bandit_regret: float
    """The regret with bandit feedback, as a mean of 200 runs."""


class Line(NamedTuple):
    """The figures for one length of stream. For each kind of feedback: the regret, its reference value, its bound."""

    horizon: int
    """The number of rounds."""
    n_experts: int
    best_loss: int
    full_regret: float
    full_predicted: float
    full_bound: float
    bandit_regret: float
    bandit_predicted: float
    bandit_bound: float


class Round(NamedTuple):
    """A point of the stream, with its two true labels."""

    point: int
    labels: tuple[int, int]


_USUAL_RUNS = 200
_USUAL_BANDIT_TOLERANCE = 0.03
"""As a share of the reference value."""
_FULL_TOLERANCE = 1e-3
"""The reference values are rounded to this."""
_N_LABELS = 2
"""The learners' Hamming loss is a mean over the labels. Times this, it is a number of wrong labels."""
_REFERENCES = {
    100: Reference(best_loss=17, full_regret=23.182, bandit_regret=63.3),
    1000: Reference(best_loss=168, full_regret=70.689, bandit_regret=374),
    10_000: Reference(best_loss=1678, full_regret=232.645, bandit_regret=1222),
}
"""By the number of rounds."""


def stream(horizon: int) -> list[Round]:
    """The first `horizon` rounds, which cycle through the points 0 to 7.

    A point x has the labels x >= 3 and x >= 6. As noise, the first is flipped every 11 rounds, and the second every 13.
    """
    rounds = []
    for t in range(horizon):
        x = 3 * t % 8
        first = (x >= 3) ^ (t % 11 == 5)
        second = (x >= 6) ^ (t % 13 == 7)
        rounds.append(Round(x, (int(first), int(second))))
    return rounds


def run(runs: int | None, seed: int) -> Result:
    """Play streams of three lengths. It agrees if every regret is near its reference value and within its bound."""
    runs = runs or _USUAL_RUNS
    learner = StandardOptimal(threshold_pairs())
    lines = [_measure(learner, horizon, runs, seed) for horizon in _REFERENCES]
    allowed = tolerance(_USUAL_BANDIT_TOLERANCE, runs=runs, usual_runs=_USUAL_RUNS)
    return Result(
        title="Regret of the agnostic conversion",
        columns=["T", "experts", "best loss", "REWA", "predicted", "bound", "EXP4.IX", "predicted", "bound"],
        rows=lines,
        agrees=all(_agrees(line, allowed) for line in lines),
        remark=(
            "Regret in wrong labels over T rounds. REWA sees the true labels, and its expected regret is exact. "
            f"EXP4.IX sees only its own loss; its regret is a mean of {runs} runs, and its bound is at delta = 0.05. "
            "The predicted figures are from a reference implementation."
        ),
        draw=partial(_draw, lines),
    )


def _measure(learner: StandardOptimal, horizon: int, runs: int, seed: int) -> Line:
    """The figures from playing the stream once with full feedback, and `runs` times with bandit feedback."""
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
        full_predicted=_REFERENCES[horizon].full_regret,
        full_bound=_N_LABELS * full.regret_bound(),
        bandit_regret=float(np.mean(bandit_regrets)),
        bandit_predicted=_REFERENCES[horizon].bandit_regret,
        bandit_bound=_N_LABELS * bandit.regret_bound(),
    )


def _expected_loss(learner: AgnosticOnline, horizon: int) -> float:
    """Play the stream, and return the expected number of wrong labels, over the learner's random answers."""
    total = 0.0
    for x, y in stream(horizon):
        total += learner.distribution(x) @ learner.losses(y)
        learner.learn_one(x, y)
    return float(_N_LABELS * total)


def _drawn_loss(learner: AgnosticOnline, horizon: int) -> int:
    """Play the stream, and return the number of wrong labels in the answers that the learner drew."""
    total = 0
    for x, y in stream(horizon):
        total += sum(played != true for played, true in zip(learner.predict_one(x), y, strict=True))
        learner.learn_one(x, y)
    return total


def _agrees(line: Line, allowed_share: float) -> bool:
    """Whether both regrets keep their bounds and match the reference. The bandit's may be off by `allowed_share`."""
    keeps_bounds = line.full_regret <= line.full_bound and line.bandit_regret <= line.bandit_bound
    return (
        keeps_bounds
        and line.best_loss == _REFERENCES[line.horizon].best_loss
        and abs(line.full_regret - line.full_predicted) <= _FULL_TOLERANCE
        and abs(line.bandit_regret / line.bandit_predicted - 1) <= allowed_share
    )


def _draw(lines: list[Line], figure: Any) -> None:
    """Plot both regrets, and their bounds, against the number of rounds."""
    axis = figure.subplots()
    horizons = [line.horizon for line in lines]
    axis.loglog(horizons, [line.full_regret for line in lines], "C0o-", label="REWA")
    axis.loglog(horizons, [line.full_bound for line in lines], "C0o--", label="its bound")
    axis.loglog(horizons, [line.bandit_regret for line in lines], "C1s-", label="EXP4.IX")
    axis.loglog(horizons, [line.bandit_bound for line in lines], "C1s--", label="its bound")
    axis.set(xlabel="rounds", ylabel="regret, in wrong labels")
    axis.legend()
