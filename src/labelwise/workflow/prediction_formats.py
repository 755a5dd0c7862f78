"""A model's answers for a file, as the columns of a table or as one JSON object."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from labelwise.errors import visible
from labelwise.models.contract import Model
from labelwise.runtime.arrays import Array
from labelwise.runtime.files import PathLike
from labelwise.tables.writing import WriteChunk, table_format, table_writer
from labelwise.tables.written_text import list_separator
from labelwise.workflow.predicting import Predictions

_LISTS_OF_DESCRIPTIONS = ("descriptions", "candidate_descriptions")


@contextmanager
def prediction_writer(model: Model, destination: PathLike, *, for_a_terminal: bool = False) -> Iterator[WriteChunk]:
    """A writer that separates labels as the training file did, if their names allow it."""
    preferred = None if model.layout_ is None else model.layout_.label_separator
    has_lists = table_format(destination).title not in ("CSV", "TSV")

    def as_written(column: pl.Series) -> pl.Series:
        if column.name in _LISTS_OF_DESCRIPTIONS and column.dtype == pl.List and not has_lists:
            # Descriptions hold any punctuation, so no separator would do for all rows.
            column = pl.Series(
                column.name, [json.dumps(row, ensure_ascii=False) for row in column.to_list()], pl.String
            )
        return _visible(column) if for_a_terminal else column

    with table_writer(destination, separator=list_separator(model.label_names_, preferred)) as write:
        yield lambda chunk: write(map(as_written, chunk))


def _visible(column: pl.Series) -> pl.Series:
    """The column with escapes in place of the control characters in its texts."""
    if column.dtype == pl.String:
        return pl.Series(column.name, list(map(visible, column)), pl.String)
    if column.dtype == pl.List:
        return list_column(column.name, [list(map(visible, row)) for row in column.to_list()])
    return column


def as_columns(model: Model, chunk: Predictions) -> list[pl.Series]:
    if chunk.probabilities is not None:
        return _suggestion_columns(chunk, chunk.probabilities)
    names = model.label_names_
    columns = id_columns(chunk.ids, numbered=chunk.numbered)
    if model._gives_values:
        columns += id_columns(chunk.time, numbered=False)
        columns += _value_columns(chunk, names)
    else:
        columns += [list_column(name, rows) for name, rows in _answers(chunk, "labels").items()]
    if chunk.review:
        columns.append(pl.Series("review", [candidates is not None for candidates in chunk.review]))
        columns += [list_column(name, rows) for name, rows in _candidates(chunk).items()]
    if chunk.scores is not None:
        scores = chunk.scores.astype("float32")
        columns += [pl.Series(f"p({name})", scores[:, at]) for at, name in enumerate(names)]
    if chunk.confidence:
        columns.append(pl.Series("confidence", chunk.confidence, pl.Float64).round(4))
    return columns


def _value_columns(chunk: Predictions, names: Sequence[str]) -> Iterator[pl.Series]:
    """For each target its prediction, and then any limits and quantiles."""
    by_ending = {f"_{side}": values for side, values in _limits(chunk).items()}
    by_ending |= {f"_q{level}": values for level, values in chunk.quantiles.items()}
    for at, name in enumerate(names):
        yield pl.Series(name, [row[at] for row in chunk.answers], pl.Float64)
        for ending, values in by_ending.items():
            yield pl.Series(name + ending, values[:, at], pl.Float64)


def _limits(chunk: Predictions) -> dict[str, Array]:
    return {} if chunk.interval is None else chunk.interval._asdict()


def _suggestion_columns(chunk: Predictions, probabilities: list[list[float]]) -> list[pl.Series]:
    """A line for each suggested label."""
    lengths = list(map(len, chunk.answers))
    rows = np.arange(len(lengths)).repeat(lengths)
    labels = list(chain.from_iterable(chunk.answers))
    columns = [column.gather(rows) for column in id_columns(chunk.ids, numbered=chunk.numbered)]
    columns.append(pl.Series("rank", [rank for length in lengths for rank in range(1, length + 1)], pl.Int64))
    columns.append(pl.Series("label", labels, pl.String))
    if chunk.descriptions is not None:
        columns.append(pl.Series("description", _described(labels, chunk.descriptions), pl.String))
    columns.append(pl.Series("probability", list(chain.from_iterable(probabilities)), pl.Float32))
    return columns


def _answers(chunk: Predictions, title: str) -> dict[str, list[list[Any]]]:
    """Each row's answers under this title, and their descriptions if the model has any."""
    if chunk.descriptions is None:
        return {title: chunk.answers}
    return {title: chunk.answers, "descriptions": [_described(row, chunk.descriptions) for row in chunk.answers]}


def _candidates(chunk: Predictions) -> dict[str, list[list[str]]]:
    """Each row's candidates for review, and their descriptions if the model has any."""
    rows = [candidates or [] for candidates in chunk.review]
    if chunk.descriptions is None:
        return {"candidates": rows}
    return {"candidates": rows, "candidate_descriptions": [_described(row, chunk.descriptions) for row in rows]}


def _described(labels: Sequence[str], descriptions: Mapping[str, str]) -> list[str]:
    """A label with no description gets an empty one, so that the two lists line up."""
    return [descriptions.get(label, "") for label in labels]


def id_columns(ids: dict[str, list[str]], *, numbered: bool) -> list[pl.Series]:
    """Identifiers stay text, so that 007 is not 7. Our own row numbers are numbers."""
    return [pl.Series(name, cells, pl.String).cast(pl.Int64 if numbered else pl.String) for name, cells in ids.items()]


def list_column(name: str, rows: Sequence[Sequence[str]]) -> pl.Series:
    return pl.Series(name, rows, pl.List(pl.String))


class JsonPredictions:
    """Gathers the chunks into `fields`."""

    def __init__(self, model: Model) -> None:
        self.fields: dict[str, Any] = {
            "rows": 0,
            "labels": model.label_names_,
            "ids": {},
            "predictions": [],
            "empty": [],
        }

    def add(self, chunk: Predictions) -> None:
        fields = self.fields
        fields["empty"] += [fields["rows"] + row for row in chunk.empty]
        fields["rows"] += len(chunk.answers)
        for name, rows in _answers(chunk, "predictions").items():
            fields.setdefault(name, []).extend(rows)
        if chunk.probabilities is not None:
            fields.setdefault("probabilities", []).extend(chunk.probabilities)
        for name, column in chunk.ids.items():
            fields["ids"].setdefault(name, []).extend(column)
        for name, column in chunk.time.items():
            fields.setdefault("time", {}).setdefault(name, []).extend(column)
        for side, values in _limits(chunk).items():
            fields.setdefault(side, []).extend(values.tolist())
        for level, values in chunk.quantiles.items():
            fields.setdefault("quantiles", {}).setdefault(str(level), []).extend(values.tolist())
        if chunk.review:
            fields.setdefault("review", []).extend(candidates is not None for candidates in chunk.review)
            for name, rows in _candidates(chunk).items():
                fields.setdefault(name, []).extend(rows)
            fields.setdefault("confidence", []).extend(chunk.confidence)
        if chunk.scores is not None:
            fields.setdefault("scores", []).extend(chunk.scores.tolist())
