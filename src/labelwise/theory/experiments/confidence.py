"""The ln(1/delta) term of AHV's Theorem 3.10. Even with d = 1, no vote is safe from a point that nobody saw."""

from typing import Any

import numpy as np

from labelwise.theory.experiments.result import Result
from labelwise.theory.experiments.voters import LEARNERS, cantor_errors, splits

_N = 256
_DELTAS = (0.3, 0.1, 0.03, 0.01, 0.003)


def run(runs: int | None, seed: int) -> Result:
    runs, rng, rows, agrees = runs or 10_000, np.random.default_rng(seed), list[list[Any]](), True
    drawn = [splits(learner, _N, runs, rng) for learner in LEARNERS[1:]]
    for delta in _DELTAS:
        # The fewest points with which point 0 goes unseen that often. Every voter then errs on it.
        n_points = int(np.ceil(1 / (1 - delta ** (1 / _N))))
        errors = [
            [cantor_errors(rng.integers(n_points, size=(m, _N)), seen, n_points, 1) for seen, m in own] for own in drawn
        ]
        shares = [float((np.concatenate(own)[:, 2] > 0).mean()) for own in errors]
        rows.append([delta, float(np.log(1 / delta)), _N / n_points, *shares])
        agrees &= min(shares) >= delta - 4 * (delta / runs) ** 0.5

    def draw(figure: Any) -> None:
        axis = figure.subplots()
        for at, name in enumerate(LEARNERS[1:]):
            axis.semilogy([row[2] for row in rows], [row[3 + at] for row in rows], marker="sd^"[at], label=name)
        axis.semilogy([row[2] for row in rows], _DELTAS, color="grey", label="floor, about exp(-n x error)")
        axis.set(xlabel="n times an error", ylabel="chance that the list vote errs that much")
        axis.legend()

    columns = ["delta", "ln(1/delta)", "n x error", *(f"chance, {name}" for name in LEARNERS[1:])]
    remark = f"Each chance must be at least delta, up to the noise of {runs:,} samples; n = {_N}."
    return Result("Confidence has a price that no vote avoids", columns, rows, agrees, remark, draw)
