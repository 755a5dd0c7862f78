"""A model's answers for a file, as rows of a CSV file or as one JSON object."""

from collections.abc import Iterator
from typing import Any

from labelwise.models.contract import Model
from labelwise.tables.writing import csv_text, list_cell, list_separator
from labelwise.workflow.predicting import Predictions


def as_csv(model: Model, chunk: Predictions, *, with_header: bool) -> str:
    header = [_header(model, chunk)] if with_header else []
    return csv_text([*header, *_rows(model, chunk)])


def _header(model: Model, chunk: Predictions) -> list[str]:
    names = list(chunk.ids)
    names += model.label_names_ if model._gives_values else ["labels"]
    if chunk.review:
        names += ["review", "candidates"]
    if chunk.scores is not None:
        names += [f"p({name})" for name in model.label_names_]
    return names


def _rows(model: Model, chunk: Predictions) -> Iterator[list[str]]:
    separator = list_separator(model.label_names_, None if model.layout_ is None else model.layout_.label_separator)
    gives_values = model._gives_values
    for row, answer in enumerate(chunk.answers):
        cells = [column[row] for column in chunk.ids.values()]
        cells += map(repr, answer) if gives_values else [list_cell(answer, separator)]
        if chunk.review:
            candidates = chunk.review[row]
            cells += ["no" if candidates is None else "yes", list_cell(candidates or [], separator)]
        if chunk.scores is not None:
            cells += map(str, chunk.scores[row].astype("float32"))
        yield cells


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
        if chunk.scores is not None:
            fields.setdefault("scores", []).extend(chunk.scores.tolist())
