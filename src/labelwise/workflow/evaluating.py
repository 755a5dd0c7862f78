"""A model on rows that it has not seen: its certificate, and the figures beside it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from labelwise.assess.answers import LabelAnswers, answers_of
from labelwise.assess.certifying import certified
from labelwise.assess.constants import Truth, constant_losses, truth_of
from labelwise.assess.guarantees.retesting import PromiseTerms, Retest, promise_terms, retests
from labelwise.assess.measuring import IN_DEVIATIONS, WITH_ANCESTORS, Measured, joined_arrays, measure
from labelwise.assess.metrics import RANKING_LOSSES, RowRate, rate_tallies, usual_losses
from labelwise.assess.provenance import Obstacle, Provenance, Vetting
from labelwise.assess.weighting import Weighting, alike_scope
from labelwise.errors import counted, warn
from labelwise.features.groups import group_codes
from labelwise.losses.base import Loss
from labelwise.losses.hierarchical import under_hierarchy
from labelwise.losses.traits import Reads
from labelwise.models.certificate import Certificate
from labelwise.models.contract import Model
from labelwise.models.estimator import TableEstimator
from labelwise.runtime import progress
from labelwise.runtime.arrays import Array
from labelwise.runtime.parts import Pieces
from labelwise.tables.layout import Layout
from labelwise.tables.table import Table
from labelwise.workflow.later_files import features
from labelwise.workflow.output_figures import LabelFigures, TargetFigures, label_figures, output_tallies, target_figures
from labelwise.workflow.splitting import group_names
from labelwise.workflow.weights import check_some_count, file_weighting

_FROM_A_STREAM = Obstacle("a stream learner does not know which rows it has seen", "For a model with a bound, use fit.")


@dataclass(frozen=True)
class Review:
    """How a model that marks rows for review fares on the others."""

    answered: float
    """The share of the rows that it answers by itself."""
    loss: float | None
    """Their mean loss; None if there are none, or the loss is no mean over rows."""


@dataclass(frozen=True)
class Evaluation:
    rows: int
    certificate: Certificate
    losses: dict[str, float]
    """Over rows, with no clip and no groups. Like the constants' and the rates, they are weighted if rows are."""
    constant_losses: dict[str, float]
    """For each loss, that of the best constant answer on these rows."""
    loss_notes: tuple[str, ...]
    """What qualifies the losses and the rates."""
    rates: dict[str, RowRate]
    review: Review | None
    retests: tuple[Retest, ...]
    """One for each of the model's promises."""
    per_output: tuple[LabelFigures, ...] | tuple[TargetFigures, ...]
    """One for each of the model's labels or targets."""


@dataclass(frozen=True)
class _Findings:
    """What is measured on one piece of the rows. Those of all pieces make an `Evaluation`."""

    source: str
    measured: Measured
    hashes: list[Array | None]
    groups: Array | None
    truth: Truth
    losses: list[Loss]
    tallies: list[Array]
    in_deviations: list[str]
    """The names of the losses that count errors in standard deviations."""
    rates: dict[str, Array]
    output_tallies: Array
    needs_review: Array | None
    promise_terms: list[PromiseTerms | None]
    """One for each of the model's promises."""


def evaluate(
    model: Model,
    tables: Pieces[Table],
    layout: Layout,
    loss: Loss,
    delta: float,
    *,
    drawn_at_random: bool,
    max_weight: float | None = None,
) -> Evaluation:
    """Certify `loss` on labelled rows, measure the usual losses beside it, and test the model's promises again.

    `drawn_at_random` says that we set these rows aside ourselves, so that any repeat of a training row is chance.
    `max_weight` is as for `certify`, if the layout has a column of weights.
    """
    progress.step("Certifying")
    loss = under_hierarchy(loss, model._ancestry)
    provenance = Provenance.of(model)
    findings = tables.each(partial(_findings, model, provenance, layout, loss, max_weight))
    parts = [part for part in findings if part is not None]
    measured = Measured.joined([part.measured for part in parts])
    weighting = measured.weighting
    if weighting is not None:
        check_some_count(weighting.weights, parts[0].source, layout)
    groups = joined_arrays(part.groups for part in parts)
    needs_review = joined_arrays(part.needs_review for part in parts)
    vetting = provenance.vet([part.hashes for part in parts], groups, layout=layout, drawn_at_random=drawn_at_random)
    vetting = vetted(model, vetting)

    label_scope = (*layout.label_scope(len(model.label_names_)), *alike_scope([model], weighting))
    scope = label_scope if needs_review is None else (*label_scope, "with no review")
    certificate = certified(measured, delta, groups, vetting, scope)
    if layout.set_aside:
        note = f"The loss leaves out {counted(len(layout.set_aside), 'rare label')}, set aside by --min-support."
        certificate = replace(certificate, notes=(*certificate.notes, note))

    first = parts[0]
    tallies = [np.sum(pieces, axis=0) for pieces in zip(*(part.tallies for part in parts), strict=True)]
    notes = [f"These figures are measured {clause}." for clause in label_scope]
    if model._adds_ancestors:
        notes.append(f"These figures are measured {WITH_ANCESTORS}.")
    if weighting is not None:
        notes.append(_weights_note(model, weighting))
    notes += _units_notes(first.losses, first.in_deviations)
    if any(each.traits.ranks for each in first.losses):
        notes.append("A loss with @k is 1 minus the measure of that name, on each row's k likeliest labels.")
    figures = target_figures if model._gives_values else label_figures
    return Evaluation(
        rows=len(measured.values),
        certificate=certificate,
        losses={each.name: each.risk_of(tally) for each, tally in zip(first.losses, tallies, strict=True)},
        constant_losses=constant_losses(first.losses, [part.truth for part in parts], weighting),
        loss_notes=tuple(notes),
        rates={name: RowRate.of(np.sum([part.rates[name] for part in parts], axis=0)) for name in first.rates},
        review=None if needs_review is None else _review(measured, ~needs_review),
        retests=_retests(model, parts, groups, delta),
        per_output=figures(model.label_names_, [part.output_tallies for part in parts]),
    )


def vetted(model: Model, vetting: Vetting) -> Vetting:
    """The vetting of rows from a file. A stream learner may have seen any of them."""
    return vetting if isinstance(model, TableEstimator) else replace(vetting, obstacle=_FROM_A_STREAM, notes=())


def _weights_note(model: Model, weighting: Weighting) -> str:
    """What is weighted among the figures beside the certificate, and what is not."""
    others = f"single {'targets' if model._gives_values else 'labels'}"
    if model.promises_:
        others += ", promises and review"
    uncapped = replace(weighting, cap=None).clause()
    return f"These figures are measured {uncapped}. Figures on {others} leave the weights out."


def _units_notes(losses: list[Loss], in_deviations: list[str]) -> Iterator[str]:
    """The sentences on the units of the losses on real targets."""
    real = [loss.name for loss in losses if loss.traits.reads is Reads.VALUES]
    in_own_units = [name for name in real if name not in in_deviations]
    for names, units in ((in_deviations, IN_DEVIATIONS), (in_own_units, "with errors in the targets' own units")):
        if names:
            yield f"{', '.join(names[:-1])} and {names[-1]} are measured {units}, and are not clipped here."


def _findings(
    model: Model, provenance: Provenance, layout: Layout, loss: Loss, max_weight: float | None, table: Table
) -> _Findings | None:
    """All that is needed of one piece of the rows, from one run of the model; None if the piece is empty."""
    if len(table) == 0:
        return None
    table = layout.prepared(table)
    X = features(table, layout)
    weighting = file_weighting([model], table, layout, max_weight)
    is_ranked = model._shortlists or model.loss_.traits.ranks or loss.traits.ranks
    ranking_losses = RANKING_LOSSES if is_ranked and not model._gives_values else ()
    answers = answers_of(model, X, layout.read_outputs(table, model.label_names_), loss, judged_by=ranking_losses)
    losses = {each.name: each for each in (*usual_losses(answers), *ranking_losses, loss)}
    measures = {name: measure(answers, each, weighting=weighting) for name, each in losses.items()}
    return _Findings(
        source=table.source,
        measured=measures[loss.name],
        hashes=provenance.hashes(X),
        groups=group_names(table, layout),
        truth=truth_of(answers),
        losses=list(losses.values()),
        tallies=[each.tally for each in measures.values()],
        in_deviations=[name for name, each in measures.items() if each.in_deviations],
        rates=rate_tallies(answers, measures[loss.name].weights),
        output_tallies=output_tallies(answers),
        needs_review=answers.needs_review if isinstance(answers, LabelAnswers) else None,
        promise_terms=promise_terms(model, answers) if isinstance(answers, LabelAnswers) and model.promises_ else [],
    )


def _review(measured: Measured, answered: Array) -> Review:
    has_mean = answered.any() and measured.loss.traits.by_row
    return Review(float(answered.mean()), float(measured.values[answered].mean()) if has_mean else None)


def _retests(model: Model, parts: list[_Findings], groups: Array | None, delta: float) -> tuple[Retest, ...]:
    """Test each promise again, and warn of any that these rows refute."""
    if not model.promises_:
        return ()
    codes = None if groups is None else group_codes(groups, len(groups))
    found = retests(model, [part.promise_terms for part in parts], codes, delta)
    for retest in found:
        if retest.refuted:
            warn(retest.sentence())
    return found
