"""Predict, then learn, over the rows of a file or a pipe, so that a kill at any moment loses and repeats nothing.

The predictions reach the disk before the checkpoint that counts them does. On resuming, whatever the output holds
beyond that count is cut off, and made again.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from labelwise.errors import InputError, warn
from labelwise.online.odd_rows import warn_of_far_values
from labelwise.outputs.labels import names_per_row
from labelwise.report.curves import draw_running_loss
from labelwise.runtime import progress
from labelwise.runtime.files import Appender, check_writable, exclusively, is_standard_output, output_name
from labelwise.runtime.interrupts import tidily, uninterrupted
from labelwise.store.archive import save
from labelwise.tables.formats.chunks import BadRow
from labelwise.tables.table import Table
from labelwise.tables.writing import WriteChunk, table_appender, table_format, table_writer
from labelwise.tables.written_text import list_separator
from labelwise.workflow.answering import identifiers, row_numbers
from labelwise.workflow.file_patterns import files_behind
from labelwise.workflow.prediction_formats import id_columns, list_column
from labelwise.workflow.stream_batches import Batch, batches_of, digested, unread
from labelwise.workflow.stream_job import StreamJob, StreamResult
from labelwise.workflow.stream_scoring import answer_and_learn, scored
from labelwise.workflow.stream_setup import Stream, open_stream

_SAVE_SECONDS = 30
_MOST_SKIP_WARNINGS = 10


def run_stream(job: StreamJob) -> StreamResult:
    """The whole job of the command `stream`. Ctrl-C stops it between batches, with the state saved."""
    check_writable([job.out, job.checkpoint, job.curve], files_behind(job.data, job.start, job.candidates))
    _check_resumable(job)
    if job.curve is not None:
        from labelwise.report.figures import picture_format, save_figure  # Matplotlib is slow to import.

        picture_format(job.curve)
    with exclusively([job.checkpoint, job.out]):
        stream = open_stream(job)
        with _opened_output(job.out, stream) as out:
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


def _check_resumable(job: StreamJob) -> None:
    """Refuse an output of a format that is not written, or that a checkpoint could not go on with."""
    if job.out is None:
        return
    form = table_format(job.out)
    if job.checkpoint is None:
        return
    if is_standard_output(job.out):
        raise InputError("--out - does not go with --checkpoint: what is printed cannot be taken back. Give a file.")
    if not form.can_grow:
        raise InputError(
            f"--out is {job.out}, but {form.title} cannot be added to after a stop, as --checkpoint needs. "
            "End the name with .jsonl or .csv, or leave out --checkpoint."
        )


class _Output(NamedTuple):
    """Where the predictions go. Both fields are None if they are not wanted."""

    write: WriteChunk | None = None
    file: Appender | None = None
    """The file, if it grows as they are made."""


@contextmanager
def _opened_output(path: str | None, stream: Stream) -> Iterator[_Output]:
    """A file that can grow is written on from where the stream's history has got to."""
    separator = list_separator([], stream.layout.label_separator)  # The labels to come are not known.
    if path is None:
        yield _Output()
    elif is_standard_output(path) or not table_format(path).can_grow:
        with table_writer(path, separator=separator) as write:
            yield _Output(write)
    else:
        with Appender(path, stream.history.written or 0, stream.history.written_digest) as file:
            yield _Output(table_appender(file, separator=separator), file)


class _Run:
    """A stream on its way. `history` always says just what the model has learned and the output holds."""

    def __init__(self, job: StreamJob, stream: Stream, out: _Output) -> None:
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
            checkpoint = self.job.checkpoint and output_name(self.job.checkpoint)
            comfort = f" The state before it is saved to {checkpoint}; go on with --resume." if checkpoint else ""
            raise InputError(f"{row.message} Or use --skip-bad.{comfort}")
        if self.history.skipped < _MOST_SKIP_WARNINGS:
            warn(f"Skipped: {row.message}")
        self.history = replace(self.history, skipped=self.history.skipped + 1)

    def _learn(self, batch: Batch) -> None:
        answered = answer_and_learn(self.model, batch, self.stream.layout)
        warn_of_far_values(self.model.linear_, batch.rows, batch.table)
        if self.out.write is not None:
            predicted = names_per_row(answered.answers.chosen, answered.answers.names)
            self.out.write([*self._ids(batch.table), list_column("labels", predicted)])
        self.history = scored(digested(self.history, batch), answered, self.model.loss_)

        lower, upper = self.history.running.interval(self.job.delta)
        loss = f"{self.model.loss_.name} loss {self.history.running.mean or 0:.4f}"
        progress.step(f"{self.history.rows:,} rows: {loss} ({lower:.4f} to {upper:.4f})")

    def _ids(self, table: Table) -> list[pl.Series]:
        """The identifiers of the stream's next rows, or else their numbers from 1."""
        ids = identifiers(table, self.stream.layout)
        return id_columns(ids or row_numbers(self.history.n_read, len(table)), numbered=not ids)

    def _is_time_to_save(self) -> bool:
        if is_standard_output(self.job.checkpoint):  # It can take only one state, the last.
            return False
        n_unsaved = self.history.n_read - self.n_read_at_save
        return n_unsaved >= self.job.every or time.monotonic() - self.time_of_save > _SAVE_SECONDS

    def _save(self) -> None:
        if self.job.checkpoint is None:
            return
        if self.out.file is not None:
            self.history = replace(self.history, written=self.out.file.sync(), written_digest=self.out.file.digest)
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
