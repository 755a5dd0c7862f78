"""How a model fares on each label or target. These are estimates with no bound, over the rows that know the truth.

Every row counts alike, whatever its weight.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from labelwise.assess.answers import Answers, LabelAnswers, TargetAnswers
from labelwise.assess.bands import share
from labelwise.losses.label_sets import outcome_counts
from labelwise.outputs.matrices import without
from labelwise.runtime.arrays import Array


@dataclass(frozen=True)
class LabelFigures:
    """A rate is None where it would be 0 over 0."""

    name: str
    rows: int
    """The rows in which this label is known."""
    positives: int
    predicted: int
    true_positives: int
    false_positives: int
    false_negatives: int
    precision: float | None
    recall: float | None
    f1: float | None


@dataclass(frozen=True)
class TargetFigures:
    """Errors are in the target's own units, and None if no row knows it."""

    name: str
    rows: int
    """The rows in which this target is known."""
    mae: float | None = None
    rmse: float | None = None
    bias: float | None = None
    """The mean of the prediction minus the truth."""
    r2: float | None = None
    """None if the target does not vary."""


class _TargetTally(NamedTuple):
    """One target in one piece of the rows. Norms stand for sums of squares, which could overflow."""

    rows: int
    lowest: float
    highest: float
    mean: float
    deviation_norm: float
    error_sum: float
    absolute_error_sum: float
    error_norm: float


def output_tallies(answers: Answers) -> Array:
    """A row for each output, with all that its figures need from this piece of the rows."""
    return _label_tallies(answers) if isinstance(answers, LabelAnswers) else _target_tallies(answers)


def label_figures(names: Sequence[str], pieces: Sequence[Array]) -> tuple[LabelFigures, ...]:
    """`pieces` has the `output_tallies` of each piece of the rows."""
    return tuple(
        LabelFigures(
            name=name,
            rows=rows,
            positives=hits + misses,
            predicted=hits + false_alarms,
            true_positives=hits,
            false_positives=false_alarms,
            false_negatives=misses,
            precision=share(hits, hits + false_alarms),
            recall=share(hits, hits + misses),
            f1=share(2 * hits, 2 * hits + false_alarms + misses),
        )
        for name, (rows, hits, false_alarms, misses) in zip(names, np.sum(pieces, axis=0).tolist(), strict=True)
    )


def target_figures(names: Sequence[str], pieces: Sequence[Array]) -> tuple[TargetFigures, ...]:
    """`pieces` has the `output_tallies` of each piece of the rows."""
    return tuple(_of_target(name, [_TargetTally(*piece[at]) for piece in pieces]) for at, name in enumerate(names))


def _label_tallies(answers: LabelAnswers) -> Array:
    n_known = len(answers) - answers.unknown.sum(0)
    truth = without(answers.truth, answers.unknown)
    chosen = without(answers.chosen, answers.unknown)
    return np.column_stack([n_known, *outcome_counts(truth, chosen, axis=0)])


def _target_tallies(answers: TargetAnswers) -> Array:
    tallies = []
    for values, chosen in zip(answers.truth.T, answers.chosen.T, strict=True):
        known = ~np.isnan(values)
        truth = values[known]
        errors = chosen[known] - truth
        mean = truth.sum() / max(len(truth), 1)
        tally = _TargetTally(
            rows=len(truth),
            lowest=truth.min(initial=np.inf),
            highest=truth.max(initial=-np.inf),
            mean=mean,
            deviation_norm=_norm(truth - mean),
            error_sum=errors.sum(),
            absolute_error_sum=np.abs(errors).sum(),
            error_norm=_norm(errors),
        )
        tallies.append(tally)
    return np.array(tallies)


def _of_target(name: str, pieces: list[_TargetTally]) -> TargetFigures:
    rows = int(sum(piece.rows for piece in pieces))
    if rows == 0:
        return TargetFigures(name, rows)
    mean = sum(piece.mean * (piece.rows / rows) for piece in pieces)
    within = [piece.deviation_norm for piece in pieces]
    between = [np.sqrt(piece.rows) * (piece.mean - mean) for piece in pieces]
    error_norm = _norm([piece.error_norm for piece in pieces])
    r2 = None
    if min(piece.lowest for piece in pieces) < max(piece.highest for piece in pieces):
        relative_error = error_norm / _norm([*within, *between])
        r2 = 1 - relative_error * relative_error
    return TargetFigures(
        name=name,
        rows=rows,
        mae=float(sum(piece.absolute_error_sum for piece in pieces) / rows),
        rmse=error_norm / rows**0.5,
        bias=float(sum(piece.error_sum for piece in pieces) / rows),
        r2=r2,
    )


def _norm(values: Array | list[float]) -> float:
    return float(np.hypot.reduce(values, initial=0))
