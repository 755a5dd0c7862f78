"""AHV's Theorems 3.5 and 3.10: on the Cantor class one ERM pays a logarithm, and votes pay the graph dimension."""

from typing import Any

import numpy as np

from labelwise.runtime import progress
from labelwise.runtime.arrays import Array
from labelwise.theory import CantorClass, OneInclusion
from labelwise.theory.classes.finite import as_finite
from labelwise.theory.experiments.result import Result, tolerance
from labelwise.theory.experiments.voters import LEARNERS, cantor_errors, splits

_D, _RUNS, _SMALL = 4, 2000, 8
_PREDICTED = {
    64: (1.75, 2.11, 0.85, 0.63),
    256: (2.52, 2.11, 0.83, 0.62),
    1024: (3.46, 2.11, 0.85, 0.65),
    4096: (4.62, 2.09, 0.82, 0.61),
}
_HALF, _LIST = (2.09, 1.07, 0.95), (0.42, 0.51, 0.39)


def scaled_errors(learner: str, n: int, runs: int, rng: np.random.Generator) -> Array:
    """n / d times the mean error: (N = n / 1 to n / 8) x (plurality, half, list)."""
    totals = np.zeros((8, 3))
    for seen, count in splits(learner, n, runs, rng):
        for t in range(8):
            totals[t] += cantor_errors(rng.integers(n // (t + 1), size=(count, n)), seen, n // (t + 1), _D).sum(0)
    return totals / runs * n / _D


def run(runs: int | None, seed: int) -> Result:
    runs, rng, found = runs or _RUNS, np.random.default_rng(seed), {}
    for n in (_SMALL, *_PREDICTED):
        progress.step(f"Simulating samples of {n} rows")
        found[n] = np.array([scaled_errors(learner, n, runs, rng) for learner in LEARNERS])
    worst = {n: own[:, :, 0].max(1) for n, own in found.items()}
    graph = max(_one_inclusion(n_points, min(runs, 50), rng) for n_points in (_SMALL, _SMALL // 2))
    rows: list[list[Any]] = [
        ["plurality", _SMALL, name, own, None] for name, own in zip(LEARNERS, worst[_SMALL], strict=True)
    ]
    rows.append(["", _SMALL, "one-inclusion", graph, None])
    for n, predicted in _PREDICTED.items():
        rows += [["plurality", n, *each] for each in zip(LEARNERS, worst[n], predicted, strict=True)]
    rows += [["half", 4096, *each] for each in zip(LEARNERS[1:], found[4096][1:, :, 1].max(1), _HALF, strict=True)]
    rows += [["list, N = n", 4096, *each] for each in zip(LEARNERS[1:], found[4096][1:, 0, 2], _LIST, strict=True)]
    allowed = tolerance(0.1, runs, _RUNS)
    agrees = all(abs(row[3] - row[4]) <= allowed for row in rows if row[4]) and graph <= _SMALL / _D / (_SMALL + 1)

    def draw(figure: Any) -> None:
        axis = figure.subplots()
        for at, name in enumerate(LEARNERS):
            axis.semilogx(list(worst), [own[at] for own in worst.values()], marker="osd^"[at], label=name)
        axis.plot([_SMALL], [graph], "*", markersize=10, label="one-inclusion")
        axis.axhline(float(np.exp(-1)), color="grey", linewidth=1, label="floor for any vote, 1/e")
        axis.set(xlabel="rows, n", ylabel="n / d times the error, at the worst N")
        axis.legend()

    remark = (
        f"d = {_D}; means of {runs:,} samples, tolerance {allowed:.2g}. Larger one-inclusion graphs are out of reach."
    )
    return Result(
        "The Cantor class with a bad ERM", ["vote", "n", "learner", "measured", "predicted"], rows, agrees, remark, draw
    )


def _one_inclusion(n_points: int, runs: int, rng: np.random.Generator) -> float:
    H = CantorClass(n_points, _D)
    predictor, hard = OneInclusion(as_finite(H)), H.hard_distribution()
    return (
        float(np.mean([hard.risk(predictor.fit(*hard.sample(_SMALL, rng)).predict) for _ in range(runs)])) * _SMALL / _D
    )
