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

from labelwise.arrays import Array
from labelwise.assess.answers import LabelAnswers
from labelwise.assess.worst_case import worst_losses
from labelwise.errors import InputError, warn
from labelwise.labels import Labels, names_per_row
from labelwise.losses.base import RowLoss
from labelwise.online.bandit import BanditClassifier
from labelwise.online.classifier import OnlineClassifier, learn_stream
from labelwise.online.history import History
from labelwise.online.inputs import Rows, as_rows
from labelwise.online.linear import are_usable, refuse_values
from labelwise.runtime import progress
from labelwise.runtime.files import Appender
from labelwise.runtime.interrupts import tidily, uninterrupted
from labelwise.store.archive import save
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
        return finished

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
        layout = self.model.layout_
        rows = as_rows(features(table, layout), self.model.schema_)
        if not are_usable(rows.values):
            raise InputError(f"{table.place(0)}: {refuse_values()}")
        return Batch(table, rows, layout.labels(table, self.model.label_names_))

    def _unread(self, items: Iterator[Batch | BadRow]) -> Iterator[Batch | BadRow]:
        """Pass over the rows that the checkpoint has counted, making sure that they are the same rows."""
        left, digest = self._history.read, (0, 0)
        while left and (item := next(items, None)) is not None:
            n = 1 if isinstance(item, BadRow) else len(item.rows)
            if isinstance(item, Batch):
                digest = _digested(digest, item.rows.part(0, min(n, left)))
                if n > left and digest == self._history.digest:
                    yield Batch(
                        item.table.rows(slice(left, n)), item.rows.part(left, n), item.labels.rows(slice(left, n))
                    )
                    yield from items
                    return
            left -= min(n, left)
        if left or digest != self._history.digest:
            raise InputError(
                f"{self.checkpoint} was made on a stream whose first {self._history.read:,} rows are not these. Give "
                "the same stream from its start; or for a new one, a new checkpoint, with --start to keep the model."
            )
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
        chosen, losses = (_replay if isinstance(self.model, BanditClassifier) else _progress)(self.model, batch)
        if self.out is not None or self.show is not None:
            self._write(batch.table, names_per_row(chosen, self.model.label_names_), before)
        after = replace(
            before.after(losses), rows=before.rows + len(chosen), digest=_digested(before.digest, batch.rows)
        )
        self.model.history_ = after
        low, high = after.running.interval(self.delta)
        progress.step(
            f"{after.rows:,} rows: {self.model.loss_.name} loss {after.running.mean or 0:.4f} ({low:.4f} to {high:.4f})"
        )

    def _write(self, table: Table, answers: list[list[str]], before: History) -> None:
        layout = self.model.layout_
        ids = identifiers(table, layout) or {"row": [str(before.read + row + 1) for row in range(len(table))]}
        cells = [list_cell(names, list_separator(names, layout.label_separator, only=True)) for names in answers]
        text = csv_text([*[[*ids, "labels"]] * (before.rows == 0), *zip(*ids.values(), cells, strict=True)])
        if self.out is not None:
            self.out.write(text)
        elif self.show is not None:
            self.show(text)

    def _save(self) -> None:
        if self.checkpoint is not None:
            self.model.history_ = replace(self._history, written=None if self.out is None else self.out.sync())
            save(self.model, self.checkpoint)


def _digested(digest: tuple[int, int], rows: Rows) -> tuple[int, int]:
    return zlib.crc32(rows.buckets.tobytes(), digest[0]), zlib.crc32(np.nan_to_num(rows.values).tobytes(), digest[1])


def _progress(model: Any, batch: Batch) -> tuple[Array, Array]:
    """The answers, and the losses of the rows that have any known label. Each is over the labels seen up to it."""
    known = len(model.label_names_)
    offsets = model._offsets(
        batch.table if model.start is None else features(batch.table, model.start.layout_ or model.layout_)
    )
    chosen = learn_stream(model, batch.rows, batch.labels, offsets) > 0
    answers = _answers(batch.labels, chosen, model.label_names_)
    widths = np.full(len(chosen), chosen.shape[1])
    if batch.labels.form != "columns":
        widths = np.maximum.accumulate((answers.truth * np.arange(1, chosen.shape[1] + 1)).max(1, initial=known))
    losses = np.zeros(len(chosen))
    for width in np.unique(widths[widths > 0]):
        losses[widths == width] = worst_losses(model.loss_, answers.part(widths == width, width))
    return chosen, losses[~_unlabelled(answers, widths)]


def _replay(model: Any, batch: Batch) -> tuple[Array, Array]:
    """The learner is told each loss and nothing else; nothing at all where a label is not known."""
    loss: RowLoss = model.loss_
    answers = _answers(batch.labels, np.zeros((len(batch.rows), model.n_labels), bool), model.label_names_)
    for row in range(len(batch.rows)):
        decision, own = model._choose(batch.rows.row(row)), slice(row, row + 1)
        answers.chosen[row] = decision.labels
        if not answers.unknown[row].any():
            model.observe(decision, loss.with_outside(answers.truth[own], answers.chosen[own], answers.outside[own])[0])
    return answers.chosen, worst_losses(loss, answers)[~_unlabelled(answers, model.n_labels)]


def _answers(labels: Labels, chosen: Array, names: list[str]) -> LabelAnswers:
    own, outside = labels.aligned(names)
    return LabelAnswers(own.positive.toarray(), chosen, own.unknown.toarray(), outside, tuple(names), False)


def _unlabelled(answers: LabelAnswers, widths: Array | int) -> Array:
    return np.asarray(answers.unknown.sum(1) >= np.maximum(widths, 1))


def check_fresh(checkpoint: str | None, resume: bool) -> bool:
    """Whether there is a checkpoint to go on from. A run killed before its first one simply starts again."""
    if resume and checkpoint is None:
        raise InputError("--resume needs --checkpoint FILE, to say what to go on from.")
    exists = checkpoint is not None and os.path.exists(checkpoint)
    if exists and not resume:
        raise InputError(f"{checkpoint} exists, and would be overwritten. Add --resume, or choose another name.")
    return exists
