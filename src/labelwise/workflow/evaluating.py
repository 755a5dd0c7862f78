"""A model on a table of rows that it has not seen: its certificate, and the figures beside it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from labelwise.assess.answers import LabelAnswers
from labelwise.assess.certificate import Answers, Certificate, answers_of, certify_answers, overlap, with_overlap
from labelwise.assess.metrics import RowRate, mean_loss, row_rates, usual_losses
from labelwise.errors import counted, quoted
from labelwise.losses.base import Loss
from labelwise.losses.real import RealLoss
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
    answers = answers_of(model, X, layout.read_outputs(table, model.label_names_))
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

    def figures(own: Answers) -> dict[str, float]:
        real = isinstance(loss, RealLoss)  # The table shows these unclipped.
        return usual_losses(own) | {
            loss.name: mean_loss(loss, own) if real else certify_answers(own, loss, delta, groups).risk
        }

    constant = figures(answers.constant(model.constant_)) if hasattr(model, "constant_") else {}
    rates = row_rates(answers) if isinstance(answers, LabelAnswers) and not answers.single_class else {}
    return Evaluation(len(table), certificate, figures(answers), constant, rates)


def features(table: Table, layout: Layout) -> Table:
    """The feature columns alone, under the names that they had in training."""
    found = [table.require(name, "though the model was trained with it") for name in layout.features]
    return table.select(found).renamed(layout.features)
