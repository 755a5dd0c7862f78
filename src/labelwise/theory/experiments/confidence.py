"""Even with graph dimension 1, no vote is safe from a point that nobody saw.

This is the ln(1/delta) term in Theorem 3.10 of Asilis, Høgsgaard and Velegkas.
"""

from functools import partial
from math import ceil, log, sqrt
from typing import Any, NamedTuple

import numpy as np

from labelwise.theory.experiments.result import MARKERS, Result
from labelwise.theory.experiments.voters import LIST, VOTES, SplitRuns, cantor_errors, splits

_N_ROWS = 256
_USUAL_RUNS = 10_000
_DELTAS = (0.3, 0.1, 0.03, 0.01, 0.003)


class Line(NamedTuple):
    delta: float
    scaled_error: float
    """n times the error that one wrong point makes."""
    chances: list[float]
    """For each of `VOTES`, the share of samples on which it errs that much."""


def run(runs: int | None, seed: int) -> Result:
    runs = runs or _USUAL_RUNS
    rng = np.random.default_rng(seed)
    splits_by_vote = [splits(vote, _N_ROWS, runs, rng) for vote in VOTES]
    lines = []
    for delta in _DELTAS:
        # The fewest points with which point 0 goes unseen that often. Every voter then errs on it.
        n_points = ceil(1 / (1 - delta ** (1 / _N_ROWS)))
        chances = [_chance_of_error(vote_splits, n_points, rng) for vote_splits in splits_by_vote]
        lines.append(Line(delta, _N_ROWS / n_points, chances))
    return Result(
        title="Confidence has a price that no vote avoids",
        columns=["delta", "ln(1/delta)", "n x error", *(f"chance, {vote}" for vote in VOTES)],
        rows=[[line.delta, log(1 / line.delta), line.scaled_error, *line.chances] for line in lines],
        agrees=all(min(line.chances) >= line.delta - 4 * sqrt(line.delta / runs) for line in lines),
        remark=f"Each chance must be at least delta, up to the noise of {runs:,} samples; n = {_N_ROWS}.",
        draw=partial(_draw, lines),
    )


def _chance_of_error(vote_splits: list[SplitRuns], n_points: int, rng: np.random.Generator) -> float:
    """The share of samples after which, at some point, no voter at all is right."""
    list_errors = []
    for sees, n_samples in vote_splits:
        samples = rng.integers(n_points, size=(n_samples, _N_ROWS))
        list_errors.append(cantor_errors(samples, sees, n_points, d=1)[:, LIST])
    return float(np.mean(np.concatenate(list_errors) > 0))


def _draw(lines: list[Line], figure: Any) -> None:
    axis = figure.subplots()
    scaled_errors = [line.scaled_error for line in lines]
    for at, vote in enumerate(VOTES):
        # A vote has the marker that it has in the other plots, where one ERM takes the first.
        axis.semilogy(scaled_errors, [line.chances[at] for line in lines], marker=MARKERS[at + 1], label=vote)
    axis.semilogy(scaled_errors, _DELTAS, color="grey", label="floor, about exp(-n x error)")
    axis.set(xlabel="n times an error", ylabel="chance that the list vote errs that much")
    axis.legend()
