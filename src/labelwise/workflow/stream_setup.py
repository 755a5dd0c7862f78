"""The model with which a stream begins or goes on, and how its rows are to be read."""

import os
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import polars as pl

from labelwise.errors import InputError, listed, warn
from labelwise.features.schema import Schema
from labelwise.losses.names import as_loss
from labelwise.models.estimator import LabelEstimator
from labelwise.online.bandit import BanditClassifier
from labelwise.online.classifier import OnlineClassifier
from labelwise.online.history import History
from labelwise.online.offsets import check_scores_every_label
from labelwise.outputs.labels import Labels, natural_order
from labelwise.runtime.files import is_standard_output
from labelwise.store.archive import load
from labelwise.tables.cells import as_text, mark_in_brackets
from labelwise.tables.formats.chunks import BadRow, Chunks, sifted_rows
from labelwise.tables.formats.detect import read_rows, read_table
from labelwise.tables.formats.options import ReadOptions
from labelwise.tables.label_cells import object_columns
from labelwise.tables.layout import Layout, Roles, find_layout, no_labels_error
from labelwise.tables.table import Table
from labelwise.workflow.later_files import options_like
from labelwise.workflow.stream_job import StreamJob

Learner = OnlineClassifier | BanditClassifier

_CHUNK_ROWS = 1000
_MOST_BAD_FIRST_ROWS = 1000


class Stream(NamedTuple):
    """A stream that is ready to run. The layout, the schema and the history are those that the model carries."""

    model: Learner
    layout: Layout
    schema: Schema
    history: History
    chunks: Chunks
    """All the rows from the start, also those that the history has counted."""


def open_stream(job: StreamJob) -> Stream:
    """Go on from the job's checkpoint, or begin anew. A run killed before its first checkpoint simply starts again."""
    if job.resume and job.checkpoint is None:
        raise InputError("--resume needs --checkpoint FILE, to say what to go on from.")
    if job.resume and is_standard_output(job.checkpoint):
        raise InputError("--resume cannot read --checkpoint -, which is standard output. Give the checkpoint's file.")
    if job.checkpoint is None or is_standard_output(job.checkpoint) or not os.path.exists(job.checkpoint):
        return _new_stream(job)
    if not job.resume:
        raise InputError(f"{job.checkpoint} exists, and would be overwritten. Add --resume, or choose another name.")
    return _resumed_stream(job, job.checkpoint)


def _new_stream(job: StreamJob) -> Stream:
    first_table, chunks = _peek(_read(job))
    layout = find_layout(first_table, job.roles)
    if not layout.outputs:
        raise no_labels_error(first_table)
    if layout.form == "targets":
        raise InputError(f"{first_table.source} has a real-valued target, but a stream learns labels. Use fit.")
    model = _new_bandit(job, layout) if job.feedback == "bandit" else _new_classifier(job)
    schema = model.schema_ or _first_schema(first_table.select(layout.features))
    history = History.new()
    model._begin_stream(layout, schema, history)
    return Stream(model, layout, schema, history, chunks)


def _new_classifier(job: StreamJob) -> OnlineClassifier:
    if job.start is None:
        return OnlineClassifier(job.loss or "f1")
    start = _load(job.start, job)
    if isinstance(start, OnlineClassifier):
        return start
    if not isinstance(start, LabelEstimator):
        raise InputError(
            f"--start names a {type(start).__name__}. Give a plain classifier that fit saved, or the checkpoint of a "
            "stream with full feedback."
        )
    check_scores_every_label(start, "--start")
    return OnlineClassifier(job.loss or "f1", start=start)


def _new_bandit(job: StreamJob, layout: Layout) -> BanditClassifier:
    if job.start is not None:
        raise InputError("--start is for full feedback. Leave it out, or leave out --feedback bandit.")
    earlier = None if job.candidates is None else _earlier_rows(job.candidates, job, layout)
    if layout.form == "indicators":
        names = list(layout.outputs)
    elif job.label_names is not None:
        names = list(job.label_names)
    elif job.data == "-":
        raise InputError("A bandit must know its labels beforehand. Give them: --label-names a,b,c.")
    else:
        names = _all_label_names(_read(job), layout)
    candidates = None
    if earlier is not None:
        labels = layout.labels(earlier, names)
        if layout.form != "indicators" and job.label_names is None:
            names = _with_labels_of(labels, names, earlier.source)
        candidates = _candidates(labels, names, earlier.source)
    return BanditClassifier._for_labels(names, job.loss or "f1", job.seed, candidates)


def _earlier_rows(path: str, job: StreamJob, layout: Layout) -> Table:
    """The file of candidates. It is read as the stream is, unless its name ends otherwise."""
    if Path(path).suffix == Path(job.data).suffix:
        return read_table(path, options_like(layout, job.options))
    return read_table(path, ReadOptions(limits=job.options.limits).looking_for(job.roles.labels))


def _with_labels_of(earlier: Labels, names: list[str], source: str) -> list[str]:
    """The stream's label `names` with any more that the earlier rows have. Those may be misspelt, so it warns."""
    others = [name for name in earlier.names if name not in names]
    if others:
        warn(f"{source} has labels that no row of the stream has: {listed(others)}. The bandit may give them.")
    return sorted([*names, *others], key=natural_order)


def _candidates(earlier: Labels, names: list[str], source: str) -> Labels:
    """The labels of the earlier rows, with a column for each of the bandit's."""
    aligned, n_outside = earlier.aligned(names)
    if n_outside.any():
        strangers = [name for name in earlier.names if name not in names]
        raise InputError(f"{source} has labels that --label-names lacks: {listed(strangers)}. Add them.")
    return aligned


def _all_label_names(chunks: Chunks, layout: Layout) -> list[str]:
    """The labels that any sound row of the chunks has, in their natural order."""
    names: set[str] = set()
    for chunk in chunks:
        if isinstance(chunk, BadRow):
            continue
        for labels in sifted_rows(chunk, lambda table: layout.labels(table, sorted(names))):
            if not isinstance(labels, BadRow):
                names.update(labels.names)
    return sorted(names, key=natural_order)


def _first_schema(table: Table) -> Schema:
    """The columns' kinds, from the first rows. One that is empty so far is read as text, which can hold anything."""
    empty = [column.name for column in table.frame if column.dtype == pl.String and as_text(column).is_null().all()]
    return Schema.fit(replace(table, kinds={**dict.fromkeys(empty, "text"), **table.kinds}))


def _resumed_stream(job: StreamJob, checkpoint: str) -> Stream:
    model = _load(checkpoint, job)
    if not isinstance(model, Learner) or model.history_ is None or model.layout_ is None or model.schema_ is None:
        raise InputError("--checkpoint names a model that no stream has made. To start from it, use --start.")
    _check_same_learner(job, model)
    if (model.history_.written is None) != (job.out is None):
        raise InputError(
            "Only one of this run and the checkpoint's has --out, so predictions would be missing. Match it."
        )
    first_table, chunks = _peek(_read(job, keep_gap_rows=model.history_.counts_gap_rows))
    _check_same_columns(first_table, job.roles, model.layout_)
    return Stream(model, model.layout_, model.schema_, model.history_, chunks)


def _check_same_learner(job: StreamJob, model: Learner) -> None:
    """Refuse a kind of feedback or a loss other than the checkpoint's."""
    feedback = "bandit" if isinstance(model, BanditClassifier) else "full"
    is_other_loss = job.loss is not None and as_loss(job.loss).name != model.loss_.name
    if job.feedback != feedback or is_other_loss:
        raise InputError(
            f"The checkpoint was made with --feedback {feedback} --loss {model.loss_.name}. Give those again."
        )


def _check_same_columns(table: Table, roles: Roles, layout: Layout) -> None:
    """A resumed stream reads its columns by the checkpoint's `layout`, so refuse `roles` that ask for another."""
    if roles.names_outputs:
        _, outputs = roles.outputs(table)
        stored = {column for name in layout.outputs for column in (table.find(name), *object_columns(table, name))}
        if set(outputs) != stored - {None}:
            raise InputError(
                f"The checkpoint took its labels from {listed(layout.outputs)}. Give that as --labels again."
            )
    features = {table.find(name) for name in layout.features}
    ignored = set() if roles.ignore is None else set(table.match(roles.ignore, "--ignore"))
    asked_features = features
    if roles.features is not None:
        in_other_roles = {table.find(name) for name in (*layout.outputs, *layout.ids)}
        asked_features = {
            name for name in table.match(roles.features, "--features") if name not in ignored | in_other_roles
        }
    separator = layout.label_separator
    is_changed = {
        "--empty-unknown": roles.empty_unknown and not layout.empty_unknown,
        "--keep-case": roles.keep_case and not layout.keep_case,
        "--label-separator": roles.mark not in (None, separator, mark_in_brackets(separator)),
        "--ignore": not features.isdisjoint(ignored),
        "--features": asked_features != features,
    }
    for option, changed in is_changed.items():
        if changed:
            raise InputError(f"The checkpoint was made without this {option}. Leave it out, or start a new checkpoint.")


def _load(path: str, job: StreamJob) -> object:
    """Whatever model the file holds. If the job's loss is a function, the model gets it back."""
    return load(path, loss=job.loss if callable(job.loss) else None)


def _read(job: StreamJob, *, keep_gap_rows: bool = True) -> Chunks:
    """The job's rows, in chunks that never wait for a pipe to fill them."""
    options = replace(job.options.looking_for(job.roles.labels), limits=job.options.limits.for_a_stream())
    return read_rows(job.data, replace(options, live=True, chunk_rows=_CHUNK_ROWS, keep_gap_rows=keep_gap_rows))


def _peek(chunks: Chunks) -> tuple[Table, Chunks]:
    """The first rows that can be read, and the whole stream from its start."""
    bad_rows: list[BadRow] = []
    for chunk in chunks:
        if isinstance(chunk, Table):
            return chunk, chain(bad_rows, [chunk], chunks)
        bad_rows.append(chunk)
        if len(bad_rows) == _MOST_BAD_FIRST_ROWS:
            break
    first_fault = bad_rows[0].message if bad_rows else "Check the file."
    raise InputError(f"The stream starts with no row that can be read. {first_fault}")
