"""A learner answers each row of a batch and then learns from it; and those answers are scored."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from labelwise.assess.answers import LabelAnswers
from labelwise.assess.worst_case import worst_losses
from labelwise.losses.base import RowLoss
from labelwise.online.bandit import BanditClassifier
from labelwise.online.classifier import OnlineClassifier
from labelwise.online.history import History
from labelwise.online.offsets import offsets_of_rows
from labelwise.outputs.labels import Labels
from labelwise.runtime.arrays import Array
from labelwise.tables.layout import Layout
from labelwise.workflow.later_files import features
from labelwise.workflow.stream_batches import Batch
from labelwise.workflow.stream_setup import Learner


class Answered(NamedTuple):
    answers: LabelAnswers
    n_labels_by_row: Array
    """How many labels the stream had shown up to each row. A row is scored on just those, wherever its batch ends."""


def answer_and_learn(model: Learner, batch: Batch, layout: Layout) -> Answered:
    """Teach the model the batch, and return the answer that it gave to each row before it learned that row."""
    if isinstance(model, BanditClassifier):
        return _with_bandit_feedback(model, batch)
    return _with_full_feedback(model, batch, layout)


def _with_full_feedback(model: OnlineClassifier, batch: Batch, layout: Layout) -> Answered:
    n_labels_before = len(model.label_names_)
    start_columns = None if model.start is None else features(batch.table, model.start.layout_ or layout)
    offsets = offsets_of_rows(model.start, start_columns, len(batch))
    chosen = model._learn_labelled(batch.rows, batch.labels, offsets) > 0
    answers = _beside_truth(chosen, batch.labels, model.label_names_)
    n_labels = len(model.label_names_)
    if batch.labels.form == "columns":
        return Answered(answers, np.full(len(batch), n_labels))
    # The model lists its labels in the order in which they first came.
    last_true_label = (answers.truth * np.arange(1, n_labels + 1)).max(1, initial=n_labels_before)
    return Answered(answers, np.maximum.accumulate(last_true_label))


def _with_bandit_feedback(bandit: BanditClassifier, batch: Batch) -> Answered:
    """The bandit is told each loss and nothing else; nothing at all where a label is not known."""
    answers = _beside_truth(np.zeros((len(batch), bandit.n_labels), bool), batch.labels, bandit.label_names_)
    for at in range(len(batch)):
        decision = bandit._choose(batch.rows.row(at))
        answers.chosen[at] = decision.labels
        if not answers.unknown[at].any():
            row = slice(at, at + 1)
            (loss,) = bandit.loss_.with_outside(answers.truth[row], answers.chosen[row], answers.outside[row])
            bandit.observe(decision, loss)
    return Answered(answers, np.full(len(batch), bandit.n_labels))


def _beside_truth(chosen: Array, labels: Labels, names: list[str]) -> LabelAnswers:
    """The answers `chosen`, whose columns have these names, with the true labels in the same columns."""
    aligned, outside = labels.aligned(names)
    return LabelAnswers(
        truth=aligned.positive.toarray(),
        chosen=chosen,
        unknown=aligned.unknown.toarray(),
        outside=outside,
        names=tuple(names),
        single_class=False,
    )


def scored(history: History, answered: Answered, loss: RowLoss) -> History:
    """The history after these rows. One with no known label is counted, but not scored."""
    all_answers = answered.answers
    is_labelled = all_answers.unknown.sum(1) < np.maximum(answered.n_labels_by_row, 1)
    answers = all_answers.part(is_labelled, len(all_answers.names))
    n_labels_by_row = answered.n_labels_by_row[is_labelled]

    order = history.order
    if order is not None:
        repeats = replace(answers, chosen=order.repeats(answers.truth, answers.names))
        order = order.after(_row_losses(loss, repeats, n_labels_by_row), answers.truth, answers.names)
    history = history.after(_row_losses(loss, answers, n_labels_by_row))
    return replace(history, rows=history.rows + len(all_answers), order=order)


def _row_losses(loss: RowLoss, answers: LabelAnswers, n_labels_by_row: Array) -> Array:
    """Each row's loss over its number of first labels, with any unknown label taken at its worst."""
    losses = np.zeros(len(answers))
    for n_labels in np.unique(n_labels_by_row[n_labels_by_row > 0]):
        rows = n_labels_by_row == n_labels
        losses[rows] = worst_losses(loss, answers.part(rows, n_labels))
    return losses
