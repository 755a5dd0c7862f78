"""A model on rows that it has not seen: its certificate, and the figures beside it."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from labelwise.arrays import Array
from labelwise.assess.certificate import Certificate, bounded, dependence, hashes_of, with_overlap
from labelwise.assess.measuring import Measured, answers_of, measure
from labelwise.assess.metrics import RowRate, rate_tallies, usual_losses
from labelwise.errors import counted
from labelwise.losses.base import Loss, RowLoss
from labelwise.runtime import progress
from labelwise.runtime.parts import Pieces
from labelwise.tables.layout import Layout
from labelwise.tables.table import Table
from labelwise.workflow.splitting import group_names


@dataclass(frozen=True)
class Evaluation:
    rows: int
    certificate: Certificate
    losses: dict[str, float]
    """Over rows, with no clip and no groups."""
    constant_losses: dict[str, float]
    """Those of the best constant answer on the training rows; empty if the model has none."""
    rates: dict[str, RowRate]
    review: dict[str, float | None] | None = None
    """If the model marks rows for review: the share that it answers by itself, and their loss."""


@dataclass(frozen=True)
class _Findings:
    """From one piece of the rows."""

    measured: Measured
    hashes: Array
    groups: Array | None
    losses: list[Loss]
    tallies: list[list[Array]]
    """For each loss: the model's, and the constant answer's if there is one."""
    rates: dict[str, Array]
    answered: Array | None


def evaluate(
    model: Any, tables: Pieces[Table], layout: Layout, loss: Loss, delta: float, *, drawn_at_random: bool
) -> Evaluation:
    """`drawn_at_random` says that we set these rows aside ourselves, so that any repeat of a training row is chance."""
    progress.step("Certifying")
    parts = [each for each in tables.each(partial(_findings, model, layout, loss)) if each is not None]
    measured, hashes = Measured.joined([each.measured for each in parts]), np.concatenate([e.hashes for e in parts])
    groups = (
        None if layout.group is None else np.concatenate([each.groups for each in parts if each.groups is not None])
    )
    certificate = with_overlap(
        bounded(measured, delta, groups, hashes), model.seen_.overlap(hashes), not drawn_at_random
    )
    if (reason := dependence(model, groups, layout)) is not None:
        certificate = certificate.without_bound(reason)
    if layout.set_aside:
        note = f"The loss leaves out {counted(len(layout.set_aside), 'rare label')}, set aside by --min-support."
        certificate = replace(certificate, notes=(*certificate.notes, note))
    figures: tuple[dict[str, float], ...] = {}, {}
    for at, own in enumerate(parts[0].losses):
        for figure, tally in zip(figures, np.sum([each.tallies[at] for each in parts], axis=0), strict=False):
            figure[own.name] = own.risk_of(tally)
    rates = {name: RowRate.of(np.sum([each.rates[name] for each in parts], axis=0)) for name in parts[0].rates}
    review = None
    if marks := [each.answered for each in parts if each.answered is not None]:
        own_rows = measured.values[np.concatenate(marks)]
        mean = float(own_rows.mean()) if len(own_rows) and isinstance(loss, RowLoss) else None
        review = {"answered": len(own_rows) / len(hashes), "loss": mean}
    return Evaluation(len(hashes), certificate, figures[0], figures[1], rates, review)


def _findings(model: Any, layout: Layout, loss: Loss, table: Table) -> _Findings | None:
    if len(table) == 0:
        return None
    table = layout.prepared(table)
    X = features(table, layout)
    answers = answers_of(model, X, layout.read_outputs(table, model.label_names_))
    both = [answers, *([answers.constant(model.constant_)] if hasattr(model, "constant_") else [])]
    measured, losses = measure(answers, loss), [*usual_losses(answers), loss]
    tallies = [[measure(each, own).tally for each in both] for own in losses]
    return _Findings(
        measured,
        hashes_of(model, X),
        group_names(table, layout),
        losses,
        tallies,
        rate_tallies(answers),
        ~model.needs_review(X) if reviews(model) else None,
    )


def reviews(model: Any) -> bool:
    return hasattr(model, "cut_") and model.cut_.most_doubt is not None


def features(table: Table, layout: Layout) -> Table:
    """The feature columns alone, under the names that they had in training."""
    found = [table.require(name, "though the model was trained with it") for name in layout.features]
    return table.select(found).renamed(layout.features)
