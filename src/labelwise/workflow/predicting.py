"""A model's answers for a file, a chunk of rows at a time."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np

from labelwise.assess.drift.testing import FEW_ROWS, RowSample
from labelwise.assess.drift.watching import Watch
from labelwise.decisions.candidates import review_candidates
from labelwise.errors import InputError, counted, quoted, warn
from labelwise.features.plain_rows import PlainRows
from labelwise.features.schema import Schema, warn_of_empty_rows
from labelwise.models.contract import Model
from labelwise.models.trained import TableModel
from labelwise.outputs.labels import names_per_row
from labelwise.outputs.matrices import NO_LABEL, Ranked
from labelwise.outputs.prediction import Interval, Prediction
from labelwise.runtime import progress
from labelwise.runtime.arrays import Array, dense
from labelwise.runtime.files import PathLike
from labelwise.tables.formats.options import ReadOptions
from labelwise.tables.layout import Layout, Roles
from labelwise.tables.table import Table
from labelwise.tables.writing import table_format
from labelwise.workflow.answering import FileJob, chunks_for, row_numbers, texts_in
from labelwise.workflow.file_patterns import is_pattern, read_parts

_DRIFT_DELTA = 0.01
"""Nobody asked for this test, and it runs on every file, so it is stricter than `drift` is."""


@dataclass(frozen=True)
class Wanted:
    """What the user asked for beside the model's answers, or in their place."""

    scores: bool = False
    top: int | None = None
    """Give each row so many of its likeliest labels, likeliest first, in place of the model's choice."""
    ranked: int | None = None
    """As `top`, but with each label's probability, and a line of the table for each."""
    probabilities: bool = False
    """Whether to give the probability of each label in the model's own choice."""
    quantiles: tuple[float, ...] = ()
    """The levels at which to estimate each target's quantiles, the lowest first."""
    asked_as: str | None = None
    """What messages call `top` or `ranked`, if it was no option of the command."""

    def __post_init__(self) -> None:
        if self.ranked and (self.scores or self.top):
            other = "--scores" if self.scores else "--top"
            raise InputError(f"--ranked gives the likeliest labels with their probabilities. Leave out {other}.")

    @property
    def places(self) -> int | None:
        """How many of its likeliest labels each row gets; None if it gets the model's choice."""
        return self.ranked or self.top

    @property
    def option(self) -> str:
        """The option that asked for `places`."""
        return self.asked_as or ("--ranked" if self.ranked else "--top")

    def check(self, model: Model) -> None:
        """Refuse what the model cannot give, and warn of what would void its promises."""
        if model._gives_values and (self.scores or self.places):
            raise InputError(
                "--ranked, --scores and --top are for labels, and this model predicts real values. Leave them out."
            )
        if self.quantiles and not model._gives_values:
            raise InputError("--quantiles is for real values, and this model predicts labels. Leave it out.")
        if self.scores and model._shortlists:
            raise InputError(
                f"--scores would add a column for each of {len(model.label_names_):,} labels, but this model scores "
                "only a shortlist of them for each row. Use --ranked K for the K likeliest, with their probabilities."
            )
        if self.places and model._changes_labels:
            demands = ", ".join(promise.demand for promise in model.promises_)
            marks = " So no row is marked for review." if model._marks_for_review else ""
            warn(f"{self.option} replaces the answers that were tested, and so voids the promise {demands}.{marks}")

    def notes(self, model: Model) -> list[str]:
        """What is promised of the limits and the quantiles that it gets, and what is not."""
        notes = list(model._interval_notes)
        return [*notes, "The quantiles are estimates, with no promise."] if self.quantiles else notes


def quantile_levels(given: str | None) -> tuple[float, ...]:
    """The distinct levels in the text of --quantiles, the lowest first."""
    if given is None:
        return ()
    with suppress(ValueError):
        levels = sorted(set(map(float, given.split(","))))
        if all(0 < level < 1 for level in levels):
            return tuple(levels)
    raise InputError(f"--quantiles is {quoted(given)}. Give levels between 0 and 1, such as 0.1,0.5,0.9.")


@dataclass(frozen=True, kw_only=True)
class Predictions:
    """The answers for one chunk of a file's rows."""

    ids: dict[str, list[str]]
    """The identifier columns, or else the row numbers from 1."""
    numbered: bool
    """Whether `ids` has the row numbers."""
    answers: list[list[Any]]
    """Per row, the names of its labels, or its targets' values."""
    time: dict[str, list[str]] = field(default_factory=dict)
    """For a forecast, the column that --time named, if the rows have it and it is not among `ids`."""
    interval: Interval | None = None
    quantiles: dict[float, Array] = field(default_factory=dict)
    """By level, rows x targets."""
    probabilities: list[list[float]] | None = None
    """If they were asked for, that of each label in `answers`."""
    descriptions: Mapping[str, str] | None = None
    """If the model has descriptions: those of the labels that this chunk names."""
    scores: Array | None = None
    review: list[list[str] | None] = field(default_factory=list)
    """If the model marks rows for review: the candidate labels of those rows, and None for the others. Else empty."""
    confidence: list[float] = field(default_factory=list)
    """If the model marks rows for review: how sure it is of each row. Else empty."""
    empty: list[int]
    """The positions in this chunk of the rows that have nothing in them."""


def predict_saved(job: FileJob, wanted: Wanted, out: str | None) -> tuple[Model, Iterator[Predictions]]:
    """The model, and its answers for the rows, a chunk at a time. `out` is where the caller will write them."""
    job.check_output(out)
    if out is not None:
        table_format(out)
    model = job.answering()
    wanted.check(model)
    predict = predict_files if job.on_cluster and is_pattern(job.data) else predict_file
    return model, predict(model, job.data, job.options, job.roles, wanted)


def predict_files(
    model: Model, pattern: str, options: ReadOptions, roles: Roles, wanted: Wanted
) -> Iterator[Predictions]:
    """Each file is read and answered on a worker. Row numbers run on from one to the next."""
    answered = read_parts(pattern, lambda path: list(predict_file(model, path, options, roles, wanted)))
    done = 0
    for chunks in answered.one_by_one(lambda chunks: chunks):
        for chunk in chunks:
            yield replace(chunk, ids=row_numbers(done, len(chunk.answers))) if chunk.numbered else chunk
            done += len(chunk.answers)


def predict_file(
    model: Model, path: PathLike, options: ReadOptions, roles: Roles, wanted: Wanted
) -> Iterator[Predictions]:
    """Answer each chunk of the file before the next is read. At the end, warn if the rows have drifted."""
    descriptions = model._descriptions
    watch = Watch.of(model)
    sample = None if watch is None else RowSample(watch)
    for chunk in chunks_for(model, path, options, roles, wanted.places or 0):
        X = chunk.features
        time = texts_in(chunk.table, time_columns(model, chunk.layout))
        yield predicted(model, X, wanted, ids=chunk.ids, time=time, descriptions=descriptions, done=chunk.done)
        if sample is not None:
            sample.add(X, chunk.groups)
        progress.step(f"Predicted {chunk.done + len(X):,} rows")
    if sample is not None:
        _warn_of_drift(sample)


def _warn_of_drift(sample: RowSample) -> None:
    if len(sample) < FEW_ROWS or sample.table is None:
        return
    try:
        found = sample.tested(_DRIFT_DELTA)
    except InputError as error:  # Parts of a long file may each be readable, and clash in their spellings.
        warn(f"The rows were not tested for drift. {error}")
        return
    if found.changed:
        more = f" For {counted(len(found.changes) - 1, 'more change')}, run" if found.changes[1:] else " See"
        warn(
            f"{sample.table.source} has drifted from the model's reference, so its certificate may not hold. "
            f"{found.changes[0]}{more} labelwise drift."
        )


def time_columns(model: Model, layout: Layout | None) -> list[str]:
    """For a forecast, the column that --time named, unless it is an identifier."""
    if layout is None or layout.time is None or layout.time in layout.ids or not model._gives_values:
        return []
    return [layout.time]


def predicted(
    model: Model,
    X: Table | PlainRows,
    wanted: Wanted,
    *,
    ids: dict[str, list[str]],
    time: dict[str, list[str]],
    descriptions: Mapping[str, str],
    done: int = 0,
) -> Predictions:
    """The answers for these feature columns, which follow `done` rows.

    `descriptions` are the model's. Finding them goes through every label, so the caller does that once.
    """
    answers = []
    probabilities = []
    scores = []
    review = []
    confidence: list[float] = []
    intervals = []
    quantiles = []
    for prediction in model._predictions(X):
        if prediction.interval is not None:
            intervals.append(prediction.interval)
        if wanted.quantiles:
            quantiles.append(_quantiles(prediction, wanted.quantiles))
        if wanted.scores:
            scores.append(prediction.scores)
        if wanted.places:
            top = prediction.top(wanted.places)
            _warn_if_short(top, wanted)
            answers += _names(top, model.label_names_)
            probabilities += _probabilities(top) if wanted.ranked else []
        else:
            answers += _answers(model, prediction)
            probabilities += _of_chosen(prediction) if wanted.probabilities else []
            review += _review(prediction, model.label_names_)
            confidence += [] if prediction.confidence is None else prediction.confidence.tolist()
    chunk = Predictions(
        ids=ids or row_numbers(done, len(X)),
        numbered=not ids,
        answers=answers,
        time=time,
        interval=Interval(*np.concatenate(intervals, axis=1)) if intervals else None,
        quantiles=dict(zip(wanted.quantiles, np.concatenate(quantiles, axis=1), strict=True)) if quantiles else {},
        probabilities=probabilities if wanted.ranked or wanted.probabilities else None,
        scores=np.concatenate(scores) if scores else None,
        review=review,
        confidence=confidence,
        empty=[] if isinstance(X, PlainRows) else _empty_rows(model, X).tolist(),
    )
    return _with_descriptions(chunk, descriptions) if descriptions else chunk


def _answers(model: Model, prediction: Prediction) -> list[list[Any]]:
    if model._gives_values:
        return list(prediction.decision.tolist())
    return names_per_row(prediction.decision, model.label_names_)


def _quantiles(prediction: Prediction, levels: Sequence[float]) -> Array:
    quantiles = prediction.quantiles(np.array(levels))
    if quantiles is None:
        raise InputError("This model estimates no quantiles. Leave out --quantiles, or train one with labelwise fit.")
    return quantiles


def _names(top: Ranked, names: list[str]) -> list[list[str]]:
    return [[names[label] for label in row if label != NO_LABEL] for row in top.indices.tolist()]


def _probabilities(top: Ranked) -> list[list[float]]:
    lengths = (top.indices != NO_LABEL).sum(1).tolist()
    return [row[:length] for row, length in zip(top.values.tolist(), lengths, strict=True)]


def _of_chosen(prediction: Prediction) -> list[list[float]]:
    """For each row, the probabilities of its labels, in the labels' order."""
    rows, labels = prediction.decision.nonzero()
    order = np.lexsort((labels, rows))
    values = dense(prediction.scores[rows[order], labels[order]]).tolist() if len(rows) else []
    stops = np.bincount(rows, minlength=prediction.decision.shape[0]).cumsum().tolist()
    return [values[start:stop] for start, stop in pairwise([0, *stops])]


def _warn_if_short(top: Ranked, wanted: Wanted) -> None:
    if (top.indices == NO_LABEL).any():
        warn(
            f"{wanted.option} is {wanted.places}, but the model's shortlist for a row can be shorter. Such a row gets "
            f"its whole shortlist. For a longer one, fit with --loss recall@{wanted.places}."
        )


def _with_descriptions(chunk: Predictions, descriptions: Mapping[str, str]) -> Predictions:
    """The chunk with only the descriptions that it needs, as it may have to travel from a worker."""
    named = {name for row in (*chunk.answers, *chunk.review) for name in row or ()}
    return replace(chunk, descriptions={name: descriptions[name] for name in named if name in descriptions})


def _review(prediction: Prediction, names: list[str]) -> list[list[str] | None]:
    if prediction.needs_review is None:
        return []
    pairs = zip(prediction.needs_review, review_candidates(prediction, names), strict=True)
    return [candidates if marked else None for marked, candidates in pairs]


def _empty_rows(model: Model, X: Table) -> Array:
    if isinstance(model, TableModel):  # It has warned of them itself.
        return model.schema_.empty_rows(model._table(X))
    empty = (model.schema_ or Schema.fit(X)).empty_rows(X)
    warn_of_empty_rows(X, empty)
    return empty
