"""Predict, then learn, over the rows of a file or a pipe, so that a kill at any moment loses and repeats nothing.

The predictions reach the disk before the checkpoint that counts them does. On resuming, whatever the output holds
beyond that count is cut off, and made again.
"""

import os
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from labelwise.assess.answers import LabelAnswers
from labelwise.assess.worst_case import worst_losses
from labelwise.errors import InputError, warn
from labelwise.features.row_hashes import text_hashes
from labelwise.features.schema import warn_of_empty_rows
from labelwise.losses.base import RowLoss
from labelwise.online.bandit import BanditClassifier
from labelwise.online.classifier import OnlineClassifier, learn_stream
from labelwise.online.history import History
from labelwise.online.inputs import Rows, as_rows
from labelwise.online.linear import are_usable, refuse_values
from labelwise.online.odd_rows import warn_of_far_values
from labelwise.online.order import Order
from labelwise.outputs.labels import Labels, names_per_row
from labelwise.runtime import progress
from labelwise.runtime.arrays import Array
from labelwise.runtime.files import Appender
from labelwise.runtime.interrupts import tidily, uninterrupted
from labelwise.store.archive import save
from labelwise.tables.cells import as_text
from labelwise.tables.formats.chunks import BadRow, Chunks, sifted_rows
from labelwise.tables.table import Table
from labelwise.tables.writing import csv_text, list_cell, list_separator
from labelwise.workflow.evaluating import features
from labelwise.workflow.predicting import identifiers

_SAVE_SECONDS = 30
Learner = OnlineClassifier | BanditClassifier


@dataclass(frozen=True)
class Batch:
    table: Table
    rows: Rows
    labels: Labels

    def part(self, start: int, stop: int) -> "Batch":
        return Batch(
            self.table.rows(slice(start, stop)), self.rows.part(start, stop), self.labels.rows(slice(start, stop))
        )


@dataclass
class Run:
    """The model carries the stream's `history_`, `layout_` and `schema_`, so a checkpoint is a model file."""

    model: Learner
    out: Appender | None
    checkpoint: str | None
    every: int
    skip_bad: bool
    delta: float
    show: Callable[[str], None] | None
    """Where the predictions go if there is no output file."""

    def through(self, chunks: Chunks) -> bool:
        """Whether it reached the end. Ctrl-C stops it between batches, with the state saved."""
        saved_rows, saved_at, finished = self._history.read, time.monotonic(), False
        with tidily(), suppress(KeyboardInterrupt):
            for item in self._unread(self._batches(chunks)):
                with uninterrupted():
                    self._bad(item) if isinstance(item, BadRow) else self._learn(item)
                if self._history.read - saved_rows >= self.every or time.monotonic() - saved_at > _SAVE_SECONDS:
                    self._save()
                    saved_rows, saved_at = self._history.read, time.monotonic()
            finished = True
        self._save()
        self._warn_of_runs()
        return finished

    def _warn_of_runs(self) -> None:
        order, ours = self._history.order, self._history.running.mean
        if order is None or ours is None or (repeating := order.repeating.mean) is None:
            return
        shuffled = order.loss_without_runs(self.model.loss_, self.model.label_names_)
        if shuffled is not None and ours > repeating / 2:
            warn(
                f"The labels come in runs: repeating the last row's labels loses {repeating:.4f}, and would lose about "
                f"{shuffled:.2f} in a random order. The order may explain the loss of {ours:.4f}. To see what the "
                "features alone give, shuffle the rows, or use fit."
            )

    @property
    def _history(self) -> History:
        history: History = self.model.history_
        return history

    def _batches(self, chunks: Chunks) -> Iterator[Batch | BadRow]:
        for chunk in chunks:
            if isinstance(chunk, BadRow):
                yield chunk
                continue
            for start in range(0, len(chunk), self.every):
                yield from sifted_rows(chunk.rows(slice(start, start + self.every)), self._batch)

    def _batch(self, table: Table) -> Batch:
        layout, schema = self.model.layout_, self.model.schema_
        assert layout is not None
        assert schema is not None
        X = features(table, layout)
        rows = as_rows(X, lambda _: schema)
        if not are_usable(rows.values):
            raise InputError(f"{table.place(0)}: {refuse_values()}")
        empty = schema.empty_rows(X)
        warn_of_empty_rows(X, empty)
        labels = layout.labels(table, self.model.label_names_)
        blank = np.zeros(len(table), bool)
        if layout.form == "list" and len(empty):
            cells = table.column(table.require(layout.outputs[0], "for the labels"))
            blank[empty] = as_text(cells.gather(empty)).is_null().to_numpy()
        return Batch(table, rows, _unknown_in(blank, labels, self.model.label_names_))

    def _unread(self, items: Iterator[Batch | BadRow]) -> Iterator[Batch | BadRow]:
        """Pass over the rows that the checkpoint has counted, making sure that they are the same rows."""
        history = self._history
        left, passed, rest = history.read, History.new(), []
        while left and (item := next(items, None)) is not None:
            n = 1 if isinstance(item, BadRow) else len(item.rows)
            if isinstance(item, Batch):
                passed = _digested(passed, item.part(0, min(n, left)))
                rest = [item.part(left, n)] if n > left else []
            left -= min(n, left)
        other_labels = history.label_digest not in (None, passed.label_digest)
        if left or passed.digest != history.digest or other_labels:
            differ = "had other labels" if not left and passed.digest == history.digest else "are not these"
            raise InputError(
                f"{self.checkpoint} was made on a stream whose first {history.read:,} rows {differ}. Give the same "
                "stream from its start; or for a new one, a new checkpoint, with --start to keep the model."
            )
        yield from rest
        yield from items

    def _bad(self, row: BadRow) -> None:
        if not self.skip_bad:
            self._save()
            kept = f" {self.checkpoint} holds the state before it; go on with --resume." if self.checkpoint else ""
            raise InputError(f"{row.message} Or use --skip-bad.{kept}")
        if self._history.skipped < 10:
            warn(f"Skipped: {row.message}")
        self.model.history_ = replace(self._history, skipped=self._history.skipped + 1)

    def _learn(self, batch: Batch) -> None:
        before = self._history
        answers, widths = (_replay if isinstance(self.model, BanditClassifier) else _progress)(self.model, batch)
        warn_of_far_values(self.model.linear_, batch.rows, batch.table)
        if self.out is not None or self.show is not None:
            self._write(batch.table, names_per_row(answers.chosen, answers.names), before)
        labelled = answers.unknown.sum(1) < np.maximum(widths, 1)
        scored, widths = answers.part(labelled, len(answers.names)), widths[labelled]
        after = replace(
            _digested(before, batch).after(_losses(self.model.loss_, scored, widths)),
            rows=before.rows + len(answers),
            order=before.order and _order_after(before.order, self.model.loss_, scored, widths),
        )
        self.model.history_ = after
        low, high = after.running.interval(self.delta)
        progress.step(
            f"{after.rows:,} rows: {self.model.loss_.name} loss {after.running.mean or 0:.4f} ({low:.4f} to {high:.4f})"
        )

    def _write(self, table: Table, answers: list[list[str]], before: History) -> None:
        layout = self.model.layout_
        assert layout is not None
        ids = identifiers(table, layout) or {"row": [str(before.read + row + 1) for row in range(len(table))]}
        cells = [list_cell(names, list_separator(names, layout.label_separator, only=True)) for names in answers]
        text = csv_text([*[[*ids, "labels"]] * (before.rows == 0), *zip(*ids.values(), cells, strict=True)])
        if self.out is not None:
            self.out.write(text)
        elif self.show is not None:
            self.show(text)

    def _save(self) -> None:
        if self.checkpoint is not None:
            if self.out is not None:
                self.model.history_ = replace(self._history, written=self.out.sync(), written_digest=self.out.digest)
            save(self.model, self.checkpoint)


def _unknown_in(rows: Array, labels: Labels, known: list[str]) -> Labels:
    """A row with nothing in any cell says nothing of its labels."""
    if not rows.any():
        return labels
    labels = labels.aligned(list(dict.fromkeys([*labels.names, *known])))[0]
    every_label = sparse.csr_array(np.ones((1, labels.n_labels), bool))
    return replace(labels, unknown=labels.unknown + sparse.csr_array(rows[:, None]) @ every_label)


def _digested(history: History, batch: Batch) -> History:
    """The history with the batch in its digests, which do not depend on where batches end."""
    rows, labels = batch.rows, batch.labels
    buckets = zlib.crc32(rows.buckets.tobytes(), history.digest[0])
    values = zlib.crc32(np.nan_to_num(rows.values).tobytes(), history.digest[1])
    if history.label_digest is None:
        return replace(history, digest=(buckets, values))
    keys = labels.positive @ text_hashes(labels.names)
    if labels.form != "sets":  # A list that is not known stands for however many labels the batch names.
        keys += labels.unknown @ text_hashes(f"{name}?" for name in labels.names)
    return replace(history, digest=(buckets, values), label_digest=zlib.crc32(keys.tobytes(), history.label_digest))


def _progress(model: Any, batch: Batch) -> tuple[LabelAnswers, Array]:
    """The answers, and for each row the number of labels seen up to it."""
    known = len(model.label_names_)
    offsets = model._offsets(
        batch.table if model.start is None else features(batch.table, model.start.layout_ or model.layout_)
    )
    chosen = learn_stream(model, batch.rows, batch.labels, offsets) > 0
    answers = _answers(batch.labels, chosen, model.label_names_)
    if batch.labels.form == "columns":
        return answers, np.full(len(chosen), chosen.shape[1])
    return answers, np.maximum.accumulate((answers.truth * np.arange(1, chosen.shape[1] + 1)).max(1, initial=known))


def _replay(model: Any, batch: Batch) -> tuple[LabelAnswers, Array]:
    """The learner is told each loss and nothing else; nothing at all where a label is not known."""
    loss: RowLoss = model.loss_
    answers = _answers(batch.labels, np.zeros((len(batch.rows), model.n_labels), bool), model.label_names_)
    for row in range(len(batch.rows)):
        decision, own = model._choose(batch.rows.row(row)), slice(row, row + 1)
        answers.chosen[row] = decision.labels
        if not answers.unknown[row].any():
            model.observe(decision, loss.with_outside(answers.truth[own], answers.chosen[own], answers.outside[own])[0])
    return answers, np.full(len(answers), model.n_labels)


def _answers(labels: Labels, chosen: Array, names: list[str]) -> LabelAnswers:
    own, outside = labels.aligned(names)
    return LabelAnswers(own.positive.toarray(), chosen, own.unknown.toarray(), outside, tuple(names), False)


def _losses(loss: RowLoss, answers: LabelAnswers, widths: Array) -> Array:
    """Each row's loss, over the first `widths` labels."""
    losses = np.zeros(len(answers))
    for width in np.unique(widths[widths > 0]):
        losses[widths == width] = worst_losses(loss, answers.part(widths == width, width))
    return losses


def _order_after(order: Order, loss: RowLoss, answers: LabelAnswers, widths: Array) -> Order:
    repeated = replace(answers, chosen=order.repeats(answers.truth, answers.names))
    return order.after(_losses(loss, repeated, widths), answers.truth, answers.names)


def check_fresh(checkpoint: str | None, resume: bool) -> bool:
    """Whether there is a checkpoint to go on from. A run killed before its first one simply starts again."""
    if resume and checkpoint is None:
        raise InputError("--resume needs --checkpoint FILE, to say what to go on from.")
    exists = checkpoint is not None and os.path.exists(checkpoint)
    if exists and not resume:
        raise InputError(f"{checkpoint} exists, and would be overwritten. Add --resume, or choose another name.")
    return exists
