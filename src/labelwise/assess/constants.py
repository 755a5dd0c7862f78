"""What the best constant answer loses on some rows. Each loss has its own, found on those same rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from scipy import sparse

from labelwise.assess.answers import Answers, LabelAnswers, TargetAnswers
from labelwise.assess.measuring import measure
from labelwise.assess.weighting import Weighting
from labelwise.decisions.constants import best_constant, best_values
from labelwise.decisions.label_sets import seen_sets
from labelwise.losses.base import Loss
from labelwise.outputs.labels import Labels
from labelwise.outputs.matrices import in_form_of, repeated, top_entries
from labelwise.runtime.arrays import Array, Matrix, row_chunks


@dataclass(frozen=True)
class TrueLabels:
    labels: Labels
    outside: Array
    shortlisted: bool
    """Whether labels are too many to write out for each row."""


Truth: TypeAlias = TrueLabels | TargetAnswers


def truth_of(answers: Answers) -> Truth:
    """The part of the answers that a constant needs, small enough to gather from every piece."""
    if isinstance(answers, TargetAnswers):
        return answers
    classes = np.arange(len(answers.names)) if answers.single_class else None
    positive = sparse.csr_array(answers.truth)
    unknown = sparse.csr_array(answers.unknown)
    return TrueLabels(Labels(positive, unknown, answers.names, classes=classes), answers.outside, answers.shortlisted)


def constant_losses(
    losses: Sequence[Loss], pieces: Sequence[Truth], weighting: Weighting | None = None
) -> dict[str, float]:
    """By each loss's name, the loss of its best constant answer on all pieces of the rows together."""
    targets = [piece for piece in pieces if isinstance(piece, TargetAnswers)]
    if targets:
        answers = replace(targets[0], truth=np.vstack([piece.truth for piece in targets]))
        return {loss.name: _on_targets(loss, answers, weighting) for loss in losses}
    parts = [piece for piece in pieces if isinstance(piece, TrueLabels)]
    labels = Labels.stacked([part.labels for part in parts])
    outside = np.concatenate([part.outside for part in parts])
    truth = TrueLabels(labels, outside, parts[0].shortlisted)
    weights = None if weighting is None else weighting.weights
    seen = seen_sets(labels, weights)
    found = {}
    for loss in losses:
        answer = best_constant(loss, labels, seen, on_shortlist=truth.shortlisted, outside=outside, weights=weights)
        found[loss.name] = loss.risk_of(_tally(loss, truth, answer, weighting))
    return found


def _tally(loss: Loss, truth: TrueLabels, answer: Array, weighting: Weighting | None) -> Array:
    """The tally of a constant answer, with unknown labels at their worst."""
    labels = truth.labels
    if k := loss.traits.ranks:
        ranking = top_entries(answer[None, :], k).indices.repeat(len(labels), axis=0)
        nothing_chosen = sparse.csr_array(labels.positive.shape, dtype=bool)
        ranked = replace(_beside(truth, slice(None), nothing_chosen), rankings={k: ranking})
        return measure(ranked, loss, weighting=weighting).tally
    if truth.shortlisted and loss.traits.monotone and weighting is None:
        worst_truth = labels.positive + sparse.csr_array(labels.unknown * ~answer)
        return loss.constant_tally(worst_truth, answer, truth.outside)
    form = labels.positive if truth.shortlisted else answer
    tallies = []
    for rows in row_chunks(len(labels), int(answer.sum()) if truth.shortlisted else labels.n_labels):
        chosen = repeated(answer, len(truth.outside[rows]), form)
        their_weighting = None if weighting is None else weighting.rows(rows)
        tallies.append(measure(_beside(truth, rows, chosen), loss, weighting=their_weighting).tally)
    return np.asarray(np.sum(tallies, axis=0))


def _beside(truth: TrueLabels, rows: slice, chosen: Matrix) -> LabelAnswers:
    """The answers `chosen` for some rows, beside the truth in the same form."""
    labels = truth.labels.rows(rows)
    return LabelAnswers(
        truth=in_form_of(chosen, labels.positive),
        chosen=chosen,
        unknown=in_form_of(chosen, labels.unknown),
        outside=truth.outside[rows],
        names=labels.names,
        single_class=labels.classes is not None,
    )


def _on_targets(loss: Loss, answers: TargetAnswers, weighting: Weighting | None) -> float:
    """The loss of the best constant values."""
    units = answers.units_for(loss)
    answer = best_values(loss, answers.truth / units, None if weighting is None else weighting.weights) * units
    constant = replace(answers, chosen=np.tile(answer, (len(answers), 1)))
    return loss.risk_of(measure(constant, loss, weighting=weighting).tally)
