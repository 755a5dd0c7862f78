"""A model's answers for a file, as the columns of a table or as one JSON object."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import polars as pl

from labelwise.models.contract import Model
from labelwise.runtime.files import PathLike
from labelwise.tables.writing import WriteChunk, table_writer
from labelwise.tables.written_text import list_separator
from labelwise.workflow.predicting import Predictions


def prediction_writer(model: Model, destination: PathLike) -> AbstractContextManager[WriteChunk]:
    """A writer that separates labels as the training file did, if their names allow it."""
    preferred = None if model.layout_ is None else model.layout_.label_separator
    return table_writer(destination, separator=list_separator(model.label_names_, preferred))


def as_columns(model: Model, chunk: Predictions) -> list[pl.Series]:
    names = model.label_names_
    columns = id_columns(chunk.ids, numbered=chunk.numbered)
    if model._gives_values:
        columns += [pl.Series(name, [row[at] for row in chunk.answers], pl.Float64) for at, name in enumerate(names)]
    else:
        columns.append(list_column("labels", chunk.answers))
    if chunk.review:
        columns.append(pl.Series("review", [candidates is not None for candidates in chunk.review]))
        columns.append(list_column("candidates", [candidates or [] for candidates in chunk.review]))
    if chunk.scores is not None:
        scores = chunk.scores.astype("float32")
        columns += [pl.Series(f"p({name})", scores[:, at]) for at, name in enumerate(names)]
    if chunk.confidence:
        columns.append(pl.Series("confidence", chunk.confidence, pl.Float64).round(4))
    return columns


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
        fields["predictions"] += chunk.answers
        for name, column in chunk.ids.items():
            fields["ids"].setdefault(name, []).extend(column)
        if chunk.review:
            fields.setdefault("review", []).extend(candidates is not None for candidates in chunk.review)
            fields.setdefault("candidates", []).extend(candidates or [] for candidates in chunk.review)
            fields.setdefault("confidence", []).extend(chunk.confidence)
        if chunk.scores is not None:
            fields.setdefault("scores", []).extend(chunk.scores.tolist())
