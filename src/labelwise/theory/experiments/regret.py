"""RST's Theorems 6 and 10: regret against its bound, on a noisy stream of pairs of thresholds."""

from typing import Any

import numpy as np

from labelwise.runtime import progress
from labelwise.theory.experiments.cover import threshold_pairs
from labelwise.theory.experiments.result import Result, tolerance
from labelwise.theory.online.agnostic import AgnosticOnline
from labelwise.theory.online.standard_optimal import StandardOptimal

_RUNS = 200
_PREDICTED = {100: (17, 23.182, 63.3), 1000: (168, 70.689, 374), 10_000: (1678, 232.645, 1222)}


def stream(horizon: int) -> list[tuple[int, tuple[int, int]]]:
    """The labels of the thresholds (3, 6), with each flipped now and then."""
    points = ((t, 3 * t % 8) for t in range(horizon))
    return [(x, (int((x >= 3) != (t % 11 == 5)), int((x >= 6) != (t % 13 == 7)))) for t, x in points]


def wrong_labels(learner: AgnosticOnline, horizon: int, mixture: bool) -> float:
    total = 0.0
    for x, y in stream(horizon):
        losses = learner.losses(y)
        total += learner.distribution(x) @ losses if mixture else losses[learner.labels.index(learner.predict_one(x))]
        learner.learn_one(x, y)
    return float(2 * total)


def run(runs: int | None, seed: int) -> Result:
    runs, H, rows, agrees = runs or _RUNS, threshold_pairs(), list[list[Any]](), True
    optimal = StandardOptimal(H)
    for horizon, (best, full, bandit) in _PREDICTED.items():
        progress.step(f"Playing {horizon:,} rounds")
        points, labels = map(np.array, zip(*stream(horizon), strict=True))
        least, master = int((H.table[:, points] != labels).sum((1, 2)).min()), AgnosticOnline(optimal, horizon)
        regret, played = wrong_labels(master, horizon, True) - least, []
        for number in range(runs):
            progress.step(f"Playing {horizon:,} rounds with bandit feedback, run {number + 1} of {runs}")
            blind = AgnosticOnline(optimal, horizon, feedback="bandit", random_state=(seed + number) % 2**32)
            played.append(wrong_labels(blind, horizon, False) - least)
        mean = float(np.mean(played))
        rows.append(
            [
                horizon,
                master.n_experts,
                least,
                regret,
                full,
                2 * master.regret_bound(),
                mean,
                bandit,
                2 * blind.regret_bound(),
            ]
        )
        agrees &= (
            least == best and abs(regret - full) <= 1e-3 and abs(mean / bandit - 1) <= tolerance(0.03, runs, _RUNS)
        )

    def draw(figure: Any) -> None:
        axis = figure.subplots()
        for name, at, style in (("REWA", 3, "C0o"), ("EXP4.IX", 6, "C1s")):
            axis.loglog(list(_PREDICTED), [row[at] for row in rows], f"{style}-", label=name)
            axis.loglog(list(_PREDICTED), [row[at + 2] for row in rows], f"{style}--", label="its bound")
        axis.set(xlabel="rounds", ylabel="regret, in wrong labels")
        axis.legend()

    columns = ["T", "experts", "best loss", "REWA", "predicted", "bound", "EXP4.IX", "predicted", "bound"]
    remark = f"REWA's mixture regret is exact. EXP4.IX's is a mean of {runs} runs, and its bound is at delta = 0.05."
    return Result("Regret of the agnostic conversion", columns, rows, agrees, remark, draw)
