"""A model on rows that it has not seen: its certificate, and the figures beside it."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np

from labelwise.assess.answers import LabelAnswers
from labelwise.assess.certifying import certified
from labelwise.assess.constants import Truth, constant_losses, truth_of
from labelwise.assess.guarantees.model import GuaranteedModel
from labelwise.assess.guarantees.retesting import Retest, promise_terms, retests
from labelwise.assess.measuring import IN_DEVIATIONS, Measured, answers_of, measure
from labelwise.assess.metrics import RowRate, rate_tallies, usual_losses
from labelwise.assess.provenance import Obstacle, Provenance
from labelwise.errors import counted, warn
from labelwise.features.groups import group_codes
from labelwise.losses.base import Loss, RowLoss
from labelwise.models.certificate import Certificate
from labelwise.models.estimator import TableEstimator
from labelwise.runtime import progress
from labelwise.runtime.arrays import Array
from labelwise.runtime.parts import Pieces
from labelwise.tables.layout import Layout
from labelwise.tables.table import Table
from labelwise.workflow.splitting import group_names

_FROM_A_STREAM = Obstacle("a stream learner does not know which rows it has seen", "For a model with a bound, use fit.")


@dataclass(frozen=True)
class Evaluation:
    rows: int
    certificate: Certificate
    losses: dict[str, float]
    """Over rows, with no clip and no groups."""
    constant_losses: dict[str, float]
    """For each loss, that of the best constant answer on these rows."""
    loss_notes: tuple[str, ...]
    """What qualifies the losses and the rates."""
    rates: dict[str, RowRate]
    review: dict[str, float | None] | None
    """If the model marks rows for review: the share that it answers by itself, and their loss."""
    retests: tuple[Retest, ...]
    """One for each of the model's promises."""


@dataclass(frozen=True)
class _Findings:
    """From one piece of the rows."""

    measured: Measured
    hashes: list[Array | None]
    groups: Array | None
    truth: Truth
    losses: list[Loss]
    tallies: list[Array]
    in_deviations: bool
    rates: dict[str, Array]
    answered: Array | None
    promise_terms: Array | None


def evaluate(
    model: Any, tables: Pieces[Table], layout: Layout, loss: Loss, delta: float, *, drawn_at_random: bool
) -> Evaluation:
    """`drawn_at_random` says that we set these rows aside ourselves, so that any repeat of a training row is chance."""
    progress.step("Certifying")
    provenance = Provenance.of(model)
    parts = [part for part in tables.each(partial(_findings, model, provenance, layout, loss)) if part is not None]
    measured = Measured.joined([part.measured for part in parts])
    groups = _joined([part.groups for part in parts])
    vetting = provenance.vet([part.hashes for part in parts], groups, layout=layout, drawn_at_random=drawn_at_random)
    if not isinstance(model, TableEstimator):
        vetting = replace(vetting, obstacle=_FROM_A_STREAM, notes=())
    scope = layout.label_scope(len(model.label_names_))
    answered = _joined([part.answered for part in parts])
    certificate = certified(measured, delta, groups, vetting, scope if answered is None else (*scope, "with no review"))
    if layout.set_aside:
        note = f"The loss leaves out {counted(len(layout.set_aside), 'rare label')}, set aside by --min-support."
        certificate = replace(certificate, notes=(*certificate.notes, note))

    losses = parts[0].losses
    tallies = [np.sum(pieces, axis=0) for pieces in zip(*(part.tallies for part in parts), strict=True)]
    notes = [f"These figures are measured {clause}." for clause in scope]
    if parts[0].in_deviations:
        notes.append(f"l1, l2 and linf are measured {IN_DEVIATIONS}, and are not clipped here.")
    return Evaluation(
        rows=len(measured.values),
        certificate=certificate,
        losses={each.name: each.risk_of(tally) for each, tally in zip(losses, tallies, strict=True)},
        constant_losses=constant_losses(losses, [part.truth for part in parts]),
        loss_notes=tuple(notes),
        rates={name: RowRate.of(np.sum([part.rates[name] for part in parts], axis=0)) for name in parts[0].rates},
        review=None if answered is None else _review(measured, answered),
        retests=_retests(model, parts, groups, delta),
    )


def _findings(model: Any, provenance: Provenance, layout: Layout, loss: Loss, table: Table) -> _Findings | None:
    if len(table) == 0:
        return None
    table = layout.prepared(table)
    X = features(table, layout)
    answers = answers_of(model, X, layout.read_outputs(table, model.label_names_))
    losses = list({each.name: each for each in (*usual_losses(answers), loss)}.values())
    measures = [measure(answers, each) for each in losses]
    answered = ~model.needs_review(X) if reviews(model) else None
    promised = isinstance(model, GuaranteedModel) and isinstance(answers, LabelAnswers)
    return _Findings(
        measured=measures[losses.index(loss)],
        hashes=provenance.hashes(X),
        groups=group_names(table, layout),
        truth=truth_of(answers),
        losses=losses,
        tallies=[each.tally for each in measures],
        in_deviations=any(each.in_deviations for each in measures),
        rates=rate_tallies(answers),
        answered=answered,
        promise_terms=promise_terms(model, cast(LabelAnswers, answers), answered) if promised else None,
    )


def _joined(pieces: list[Array | None]) -> Array | None:
    given = [piece for piece in pieces if piece is not None]
    return np.concatenate(given) if given else None


def _review(measured: Measured, answered: Array) -> dict[str, float | None]:
    has_mean = answered.any() and isinstance(measured.loss, RowLoss)
    return {"answered": float(answered.mean()), "loss": float(measured.values[answered].mean()) if has_mean else None}


def _retests(model: Any, parts: list[_Findings], groups: Array | None, delta: float) -> tuple[Retest, ...]:
    if not (terms := [part.promise_terms for part in parts if part.promise_terms is not None]):
        return ()
    found = retests(model, terms, None if groups is None else group_codes(groups, len(groups)), delta)
    for retest in found:
        if retest.refuted:
            warn(retest.sentence())
    return found


def reviews(model: object) -> bool:
    return isinstance(model, GuaranteedModel) and model.reviews


def features(table: Table, layout: Layout) -> Table:
    """The feature columns alone, under the names that they had in training."""
    found = [table.require(name, "though the model was trained with it") for name in layout.features]
    return table.select(found).renamed(layout.features)
