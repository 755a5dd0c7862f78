"""A model on a table of rows that it has not seen: its certificate, and the figures beside it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from labelwise.assess.answers import label_answers
from labelwise.assess.certificate import Certificate, certify_answers, overlap, with_overlap
from labelwise.assess.metrics import RowRate, row_rates, usual_losses
from labelwise.errors import counted, quoted
from labelwise.losses.base import Loss
from labelwise.runtime import progress
from labelwise.tables.layout import Layout
from labelwise.tables.sketch import text_hashes
from labelwise.tables.table import Table
from labelwise.workflow.splitting import group_names


@dataclass(frozen=True)
class Evaluation:
    rows: int
    certificate: Certificate
    losses: dict[str, float]
    constant_losses: dict[str, float]
    """Those of the best constant answer on the training rows; empty if the model has none."""
    rates: dict[str, RowRate]


def evaluate(
    model: Any, table: Table, layout: Layout, loss: Loss, delta: float, *, drawn_at_random: bool
) -> Evaluation:
    """`drawn_at_random` says that we set these rows aside ourselves, so that any repeat of a training row is chance."""
    progress.step(f"Certifying on {counted(len(table), 'row')}")
    X, groups = features(table, layout), group_names(table, layout)
    answers = label_answers(model, X, layout.labels(table, model.label_names_))
    certificate = with_overlap(certify_answers(answers, loss, delta, groups), overlap(model, X), not drawn_at_random)
    if layout.time is not None:
        reason = f"rows ordered by {quoted(layout.time)} are not independent draws, and later rows may differ again"
        certificate = certificate.without_bound(reason)
    elif groups is not None and layout.group_hashes is not None:
        shared = int(np.isin(text_hashes(set(groups)), layout.group_hashes).sum())
        if shared:
            certificate = certificate.without_bound(f"{shared:,} of these groups also trained the model")
    if layout.set_aside:
        note = f"The loss leaves out {counted(len(layout.set_aside), 'rare label')}, set aside by --min-support."
        certificate = replace(certificate, notes=(*certificate.notes, note))

    constant = {}
    if hasattr(model, "constant_"):
        same = answers.constant(model.constant_)
        constant = usual_losses(same) | {loss.name: certify_answers(same, loss, delta, groups).risk}
    losses = usual_losses(answers) | {loss.name: certificate.risk}
    return Evaluation(len(table), certificate, losses, constant, {} if answers.single_class else row_rates(answers))


def features(table: Table, layout: Layout) -> Table:
    """The feature columns alone, under the names that they had in training."""
    found = [table.require(name, "though the model was trained with it") for name in layout.features]
    return table.select(found).renamed(layout.features)
