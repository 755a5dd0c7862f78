"""Loss against training rows, measured on one held-out part and extrapolated."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from labelwise.assess.answers import LabelAnswers
from labelwise.assess.measuring import Answers, answers_of
from labelwise.assess.planning import PowerLaw
from labelwise.errors import InputError
from labelwise.losses.base import Loss
from labelwise.losses.label_sets import outcome_counts
from labelwise.losses.real import RealLoss
from labelwise.models.search.pick import tallies
from labelwise.runtime import progress
from labelwise.runtime.arrays import Array
from labelwise.runtime.seeds import coins
from labelwise.tables.layout import Layout, no_labels_error
from labelwise.tables.table import Table
from labelwise.workflow.evaluating import features
from labelwise.workflow.splitting import group_names, split

_SHARES = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4, 1)
_LEAST_ROWS, _REPEATS, _DRAWS, _WEAKEST = 20, 3, 200, 4


@dataclass(frozen=True)
class LearningCurve:
    loss: str
    sizes: Array
    losses: Array
    weakest: dict[str, Array]
    """Per size: 1 - F1 of a label, or a target's mean error in standard deviations."""
    fit: PowerLaw
    refits: tuple[PowerLaw, ...]
    """With the held-out rows and the training draws resampled."""
    notes: tuple[str, ...]

    def rows_for(self, target: float) -> tuple[int | None, ...]:
        """The estimate, and the ends of a range that holds 80% of the refits. None is "not in sight"."""
        others = sorted(each.rows_for(target, self.sizes[-1]) for each in self.refits)
        own = self.fit.rows_for(target, self.sizes[-1])
        found = own, min(own, others[len(others) // 10]), max(own, others[-len(others) // 10])
        return tuple(None if math.isinf(rows) else math.ceil(float(f"{rows:.2g}")) for rows in found)


def learning_curve(estimator: Any, table: Table, layout: Layout, seed: int) -> LearningCurve:
    if not layout.outputs:
        raise no_labels_error(table)
    training, held_out = split(table, layout, 0.25, seed)
    assert held_out is not None
    sizes = np.array([size for share in _SHARES if (size := round(share * len(training))) >= _LEAST_ROWS])
    if len(sizes) < 4:
        raise InputError(f"{table.source} has {len(table)} rows, too few for a learning curve. It takes about 110.")
    X, outputs, groups = features(training, layout), layout.read_outputs(training), group_names(training, layout)
    rng, parts, by_output = coins(seed, "learning curve"), list[list[Array]](), []
    orders = [rng.permutation(len(training)) for _ in range(_REPEATS)]
    for size in sizes:
        progress.step(f"Training on {size:,} rows")
        found = []
        for rows in (np.sort(order[:size]) for order in orders[: 1 if size == len(training) else None]):
            model = clone(estimator).fit(
                X.rows(rows), outputs.rows(rows), groups=None if groups is None else groups[rows]
            )
            found.append(
                answers_of(model, features(held_out, layout), layout.read_outputs(held_out, model.label_names_))
            )
        parts.append([_tallies(model.loss_, each) for each in found])
        by_output.append(np.mean(list(map(_output_losses, found)), axis=0))
    loss, n_parts = model.loss_, len(parts[0][0])
    losses = np.array([np.mean([loss.risk_of(each.sum(0)) for each in own]) for own in parts])
    draws = (rng.integers(n_parts, size=n_parts) for _ in range(_DRAWS))
    resampled = [np.array([loss.risk_of(own[rng.integers(len(own))][draw].sum(0)) for own in parts]) for draw in draws]
    last, curves = found[0], np.transpose(by_output)
    judged = last.truth.sum(0) >= 5 if isinstance(last, LabelAnswers) else np.ones(len(last.names), bool)
    weakest = {last.names[k]: curves[k] for k in np.argsort(-curves[:, -1]).tolist() if judged[k]}
    refits = tuple(PowerLaw.through(sizes, each) for each in resampled)
    notes = (
        ()
        if isinstance(last, LabelAnswers)
        else ("A named loss counts errors in standard deviations of the held-out targets.",)
    )
    shown = dict(list(weakest.items())[:_WEAKEST])
    return LearningCurve(loss.name, sizes, losses, shown, PowerLaw.through(sizes, losses), refits, notes)


def _tallies(loss: Loss, answers: Answers) -> Array:
    if isinstance(answers, LabelAnswers):
        return tallies(loss, answers.truth, answers.chosen & ~answers.unknown)
    units = _spreads(answers) if isinstance(loss, RealLoss) else 1
    return tallies(loss, answers.truth / units, answers.chosen / units)


def _output_losses(answers: Answers) -> Array:
    if not isinstance(answers, LabelAnswers):
        return np.asarray(np.nanmean(np.abs(answers.truth - answers.chosen), axis=0) / _spreads(answers))
    hits, false_alarms, misses = outcome_counts(answers.truth, answers.chosen & ~answers.unknown, 0)
    return np.asarray(1 - 2 * hits / np.maximum(2 * hits + false_alarms + misses, 1))


def _spreads(answers: Answers) -> Array:
    """The same units at every size."""
    return np.asarray(np.maximum(np.nanstd(answers.truth, axis=0), 1e-300))
