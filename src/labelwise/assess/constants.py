"""What the best constant answer loses on some rows. Each loss has its own, found on those same rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from scipy import sparse

from labelwise.assess.answers import Answers, LabelAnswers, TargetAnswers
from labelwise.assess.measuring import measure
from labelwise.decisions.constants import best_constant, best_values
from labelwise.decisions.label_sets import seen_sets
from labelwise.losses.base import Loss
from labelwise.losses.names import as_target_loss
from labelwise.outputs.labels import Labels
from labelwise.runtime.arrays import Array, row_chunks


@dataclass(frozen=True)
class TrueLabels:
    labels: Labels
    outside: Array


Truth: TypeAlias = TrueLabels | TargetAnswers


def truth_of(answers: Answers) -> Truth:
    """The part of the answers that a constant needs, small enough to gather from every piece."""
    if isinstance(answers, TargetAnswers):
        return answers
    classes = np.arange(len(answers.names)) if answers.single_class else None
    positive = sparse.csr_array(answers.truth)
    unknown = sparse.csr_array(answers.unknown)
    return TrueLabels(Labels(positive, unknown, answers.names, classes=classes), answers.outside)


def constant_losses(losses: Sequence[Loss], pieces: Sequence[Truth]) -> dict[str, float]:
    """By each loss's name, the loss of its best constant answer on all pieces of the rows together."""
    targets = [piece for piece in pieces if isinstance(piece, TargetAnswers)]
    if targets:
        answers = replace(targets[0], truth=np.vstack([piece.truth for piece in targets]))
        return {loss.name: _on_targets(loss, answers) for loss in losses}
    parts = [piece for piece in pieces if isinstance(piece, TrueLabels)]
    labels = Labels.stacked([part.labels for part in parts])
    outside = np.concatenate([part.outside for part in parts])
    seen = seen_sets(labels)
    return {loss.name: _on_labels(loss, labels, outside, best_constant(loss, labels, seen)) for loss in losses}


def _on_labels(loss: Loss, labels: Labels, outside: Array, answer: Array) -> float:
    """The loss of giving `answer` for every row."""
    tallies = []
    for rows in row_chunks(len(labels), labels.n_labels):
        truth = labels.positive[rows].toarray()
        answers = LabelAnswers(
            truth=truth,
            chosen=np.tile(answer, (len(truth), 1)),
            unknown=labels.unknown[rows].toarray(),
            outside=outside[rows],
            names=labels.names,
            single_class=labels.classes is not None,
        )
        tallies.append(measure(answers, loss).tally)
    return loss.risk_of(np.sum(tallies, axis=0))


def _on_targets(loss: Loss, answers: TargetAnswers) -> float:
    """The loss of the best constant values."""
    units = answers.units_for(loss)
    answer = best_values(loss, answers.truth / units) * units
    return float(replace(answers, chosen=np.tile(answer, (len(answers), 1))).losses(as_target_loss(loss)).mean())
