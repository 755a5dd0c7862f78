"""No vote avoids an error of about ln(1/delta) / n, with chance delta, after n rows.

This is one term of Theorem 3.10 of Asilis, Høgsgaard and Velegkas, Understanding Aggregations of Proper Learners in
Multiclass Classification. The class is `CantorClass` with sets of one point, on which each voter errs at the smallest
point that it has not seen. So if point 0 is in no row of the sample, all the voters err there, and so does any vote.
"""

from functools import partial
from math import ceil, log, sqrt
from typing import Any, NamedTuple

import numpy as np

from labelwise.theory.experiments.result import MARKERS, Result
from labelwise.theory.experiments.voters import LIST, VOTES, SplitRuns, cantor_errors, draw_splits

_N_ROWS = 256
_USUAL_RUNS = 10_000
_DELTAS = (0.3, 0.1, 0.03, 0.01, 0.003)
_ALLOWED_STANDARD_ERRORS = 4
"""How far a measured chance may fall below delta by the luck of the samples."""


class Line(NamedTuple):
    """The measurements for one delta."""

    delta: float
    scaled_error: float
    """The error that one wrong point makes, times the number of rows. It should be near ln(1/delta)."""
    chances: list[float]
    """For each way to split the rows among voters, the share of the samples on which the vote errs that much."""


def run(runs: int | None, seed: int) -> Result:
    """Measure how often each vote errs, for each delta. It agrees if that chance is never clearly below delta."""
    runs = runs or _USUAL_RUNS
    rng = np.random.default_rng(seed)
    splits_by_vote = [draw_splits(vote, _N_ROWS, runs, rng) for vote in VOTES]
    lines = []
    for delta in _DELTAS:
        # The fewest points with which point 0 goes unseen with chance delta. Every voter then errs on it.
        n_points = ceil(1 / (1 - delta ** (1 / _N_ROWS)))
        chances = [_chance_of_error(vote_splits, n_points, rng) for vote_splits in splits_by_vote]
        lines.append(Line(delta, _N_ROWS / n_points, chances))
    return Result(
        title="Confidence has a price that no vote avoids",
        columns=["delta", "ln(1/delta)", "n x error", *(f"chance, {vote}" for vote in VOTES)],
        rows=[[line.delta, log(1 / line.delta), line.scaled_error, *line.chances] for line in lines],
        agrees=all(_agrees(line, runs) for line in lines),
        remark=f"Each chance must be at least delta, up to the noise of {runs:,} samples; n = {_N_ROWS}.",
        draw=partial(_draw, lines),
    )


def _chance_of_error(vote_splits: list[SplitRuns], n_points: int, rng: np.random.Generator) -> float:
    """The share of samples after which, at some point, no voter at all is right."""
    list_errors = []
    for split in vote_splits:
        samples = rng.integers(n_points, size=(split.n_runs, _N_ROWS))
        list_errors.append(cantor_errors(samples, split.is_seen_by, n_points, set_size=1)[:, LIST])
    return float(np.mean(np.concatenate(list_errors) > 0))


def _agrees(line: Line, runs: int) -> bool:
    """Whether every vote errs with a chance of at least delta, up to the noise of `runs` samples."""
    standard_error = sqrt(line.delta / runs)
    return min(line.chances) >= line.delta - _ALLOWED_STANDARD_ERRORS * standard_error


def _draw(lines: list[Line], figure: Any) -> None:
    """Plot each vote's chance of an error against the error's size, beside the least that the theorem allows."""
    axis = figure.subplots()
    scaled_errors = [line.scaled_error for line in lines]
    for at, vote in enumerate(VOTES):
        # A vote has the marker that it has in the other plots, where one ERM takes the first.
        axis.semilogy(scaled_errors, [line.chances[at] for line in lines], marker=MARKERS[at + 1], label=vote)
    axis.semilogy(scaled_errors, _DELTAS, color="grey", label="floor, about exp(-n x error)")
    axis.set(xlabel="n times an error", ylabel="chance that all voters err that much")
    axis.legend()
