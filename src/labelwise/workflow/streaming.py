"""Predict, then learn, over the rows of a file or a pipe, so that a kill at any moment loses and repeats nothing.

The predictions reach the disk before the checkpoint that counts them does. On resuming, whatever the output holds
beyond that count is cut off, and made again.
"""

import time
from contextlib import nullcontext, suppress
from dataclasses import replace

from labelwise.errors import InputError, warn
from labelwise.online.history import History
from labelwise.online.odd_rows import warn_of_far_values
from labelwise.outputs.labels import names_per_row
from labelwise.report.curves import draw_running_loss
from labelwise.runtime import progress
from labelwise.runtime.files import Appender, check_writable, exclusively
from labelwise.runtime.interrupts import tidily, uninterrupted
from labelwise.store.archive import save
from labelwise.tables.formats.chunks import BadRow
from labelwise.tables.table import Table
from labelwise.tables.writing import csv_text, list_cell, list_separator
from labelwise.workflow.partitioned import files_behind
from labelwise.workflow.predicting import identifiers
from labelwise.workflow.stream_batches import Batch, batches_of, digested, unread
from labelwise.workflow.stream_job import StreamJob, StreamResult
from labelwise.workflow.stream_scoring import answer_and_learn, scored
from labelwise.workflow.stream_setup import Stream, open_stream

_SAVE_SECONDS = 30
_MOST_SKIP_WARNINGS = 10


def run_stream(job: StreamJob) -> StreamResult:
    """The whole job of the command `stream`. Ctrl-C stops it between batches, with the state saved."""
    check_writable([job.out, job.checkpoint, job.curve], files_behind(job.data, job.start))
    if job.curve is not None:
        from labelwise.report.figures import picture_format, save_figure  # Matplotlib is slow to import.

        picture_format(job.curve)
    with exclusively([job.checkpoint, job.out]):
        stream = open_stream(job)
        with _opened_output(job.out, stream.history) as out:
            run = _Run(job, stream, out)
            finished = run.through_rows()
    result = StreamResult(
        history=run.history,
        loss_name=stream.model.loss_.name,
        label_names=stream.model.label_names_,
        delta=job.delta,
        finished=finished,
    )
    if job.curve is not None:
        points = result.history.points()
        save_figure(lambda figure: draw_running_loss(points, result.loss_name, job.delta, figure.subplots()), job.curve)
    return result


def _opened_output(path: str | None, history: History) -> Appender | nullcontext[None]:
    """The file of predictions, if there is one, to be written on from where the history has got to."""
    if path is None:
        return nullcontext()
    return Appender(path, history.written or 0, history.written_digest)


class _Run:
    """A stream on its way. `history` always says just what the model has learned and the output holds."""

    def __init__(self, job: StreamJob, stream: Stream, out: Appender | None) -> None:
        self.job = job
        self.stream = stream
        self.model = stream.model
        self.history = stream.history
        self.out = out
        self.n_read_at_save = stream.history.n_read
        self.time_of_save = time.monotonic()

    def through_rows(self) -> bool:
        """Learn all the rows that are left, and return whether it reached their end."""
        finished = False
        with tidily(), suppress(KeyboardInterrupt):
            for item in unread(batches_of(self.stream, self.job.every), self.history, self.job.checkpoint):
                with uninterrupted():
                    if isinstance(item, BadRow):
                        self._skip_or_stop(item)
                    else:
                        self._learn(item)
                if self._is_time_to_save():
                    self._save()
            finished = True
        self._save()
        self._warn_of_runs()
        return finished

    def _skip_or_stop(self, row: BadRow) -> None:
        if not self.job.skip_bad:
            self._save()
            checkpoint = self.job.checkpoint
            comfort = f" {checkpoint} holds the state before it; go on with --resume." if checkpoint else ""
            raise InputError(f"{row.message} Or use --skip-bad.{comfort}")
        if self.history.skipped < _MOST_SKIP_WARNINGS:
            warn(f"Skipped: {row.message}")
        self.history = replace(self.history, skipped=self.history.skipped + 1)

    def _learn(self, batch: Batch) -> None:
        answered = answer_and_learn(self.model, batch, self.stream.layout)
        warn_of_far_values(self.model.linear_, batch.rows, batch.table)
        write = self.job.show if self.out is None else self.out.write
        if write is not None:
            write(self._as_csv(batch.table, names_per_row(answered.answers.chosen, answered.answers.names)))
        self.history = scored(digested(self.history, batch), answered, self.model.loss_)

        lower, upper = self.history.running.interval(self.job.delta)
        loss = f"{self.model.loss_.name} loss {self.history.running.mean or 0:.4f}"
        progress.step(f"{self.history.rows:,} rows: {loss} ({lower:.4f} to {upper:.4f})")

    def _as_csv(self, table: Table, predicted: list[list[str]]) -> str:
        """A line for each of the stream's next rows, with its ids and its labels. The very first have a header."""
        layout = self.stream.layout
        ids = identifiers(table, layout)
        if not ids:
            ids = {"row": [str(self.history.n_read + at + 1) for at in range(len(table))]}
        cells = [list_cell(names, list_separator(names, layout.label_separator, only=True)) for names in predicted]
        header = [[*ids, "labels"]] if self.history.rows == 0 else []
        return csv_text([*header, *zip(*ids.values(), cells, strict=True)])

    def _is_time_to_save(self) -> bool:
        n_unsaved = self.history.n_read - self.n_read_at_save
        return n_unsaved >= self.job.every or time.monotonic() - self.time_of_save > _SAVE_SECONDS

    def _save(self) -> None:
        if self.job.checkpoint is None:
            return
        if self.out is not None:
            self.history = replace(self.history, written=self.out.sync(), written_digest=self.out.digest)
        self.model._remember_history(self.history)
        save(self.model, self.job.checkpoint)
        self.n_read_at_save = self.history.n_read
        self.time_of_save = time.monotonic()

    def _warn_of_runs(self) -> None:
        """Warn if the order of the rows, and not their features, may explain the loss."""
        order = self.history.order
        our_loss = self.history.running.mean
        if order is None or order.repeating.mean is None or our_loss is None:
            return
        shuffled_loss = order.loss_without_runs(self.model.loss_, self.model.label_names_)
        if shuffled_loss is not None and our_loss > order.repeating.mean / 2:
            warn(
                f"The labels come in runs: repeating the last row's labels loses {order.repeating.mean:.4f}, and would "
                f"lose about {shuffled_loss:.2f} in a random order. The order may explain the loss of {our_loss:.4f}. "
                "To see what the features alone give, shuffle the rows, or use fit."
            )
