"""AHV's Theorem 4.4: a class of DS dimension 1 on which every vote fails, and a one-line improper rule does not."""

from typing import Any

import numpy as np

from labelwise.runtime import progress
from labelwise.theory import HardClass, ImproperRule, OneInclusion
from labelwise.theory.classes.finite import as_finite
from labelwise.theory.experiments.result import Result, tolerance
from labelwise.theory.experiments.voters import LEARNERS, hard_errors, splits

_RUNS = 2000
_PREDICTED = {4: (0.361, 0.654, 0.361, 0.003), 64: (0.466, 0.862, 0.469, 0.288), 1024: (0.473, 0.874, 0.473, 0.470)}


def run(runs: int | None, seed: int) -> Result:
    runs, rng, rows = runs or _RUNS, np.random.default_rng(seed), list[list[Any]]()
    for s, predicted in _PREDICTED.items():
        progress.step(f"Simulating the block of size {s}")
        n, count, H = 3 * s // 4, runs if s < 1024 else max(runs // 10, 2), HardClass(s)
        for learner, figure in zip(LEARNERS, predicted, strict=True):
            drawn = splits(learner, n, count, rng)
            errors = [hard_errors(rng.integers(s, size=(m, n)), seen, s, int(rng.integers(2**31))) for seen, m in drawn]
            rows.append([s, n, learner, float(np.concatenate(errors).mean()), figure])
        others = {"improper rule": ImproperRule(H)} | ({"one-inclusion": OneInclusion(as_finite(H))} if s == 4 else {})
        for name, predictor in others.items():
            hard = (H.hard_distribution(rng) for _ in range(min(count, 50)))
            risks = [each.risk(predictor.fit(*each.sample(n, rng)).predict) for each in hard]
            rows.append([s, n, name, float(np.mean(risks)), 0.0])
    allowed = tolerance(0.025, runs, _RUNS)
    agrees = all(abs(row[3] - row[4]) <= (1 / (row[1] + 1) if row[2] == "one-inclusion" else allowed) for row in rows)

    def draw(figure: Any) -> None:
        axis = figure.subplots()
        for marker, name in zip("osd^v*", dict.fromkeys(row[2] for row in rows), strict=True):
            own = [row for row in rows if row[2] == name]
            axis.semilogx([row[0] for row in own], [row[3] for row in own], marker=marker, label=name)
        axis.set(xlabel="block size s, with 3s/4 rows", ylabel="error of the plurality vote")
        axis.legend(loc="center left", bbox_to_anchor=(1, 0.5))

    remark = f"Tolerance {allowed:.2g}. Any optimal orientation of the one-inclusion graph scores at most 1 / (n + 1)."
    return Result("The hard class", ["s", "n", "learner", "measured", "predicted"], rows, agrees, remark, draw)
