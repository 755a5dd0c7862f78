"""A model's answers for a file, a chunk of rows at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import is_regressor

from labelwise.assess.guarantees.model import GuaranteedModel
from labelwise.decisions.rules import ranked
from labelwise.errors import InputError, warn
from labelwise.features.schema import Schema, warn_of_empty_rows
from labelwise.models.estimator import TableEstimator
from labelwise.runtime import progress
from labelwise.runtime.arrays import Array
from labelwise.runtime.files import PathLike
from labelwise.tables import cells
from labelwise.tables.formats.detect import read_chunks
from labelwise.tables.formats.options import ReadOptions
from labelwise.tables.layout import Layout, Roles
from labelwise.tables.table import Table
from labelwise.workflow.evaluating import features, reviews
from labelwise.workflow.later_files import layout_for, options_like
from labelwise.workflow.partitioned import read_parts

_CHUNK_CELLS = 2_000_000


@dataclass(frozen=True)
class Predictions:
    ids: dict[str, list[str]]
    """The identifier columns, or else the row numbers from 1."""
    answers: list[list[Any]]
    """Per row, the names of its labels, or its targets' values."""
    scores: Array | None
    numbered: bool
    review: list[list[str] | None] | None
    """If the model marks rows for review: the candidate labels of those rows, and None for the others."""
    empty: list[int]
    """The positions in this chunk of the rows that have nothing in them."""


def predict_files(
    model: Any, pattern: str, options: ReadOptions, roles: Roles, *, scores: bool, top: int | None
) -> Iterator[Predictions]:
    """Each file is read and answered on a worker. Row numbers run on from one to the next."""
    answered = read_parts(pattern, lambda path: list(predict_file(model, path, options, roles, scores=scores, top=top)))
    done = 0
    for chunks in answered.one_by_one(lambda chunks: chunks):
        for chunk in chunks:
            numbers = {"row": [str(done + row + 1) for row in range(len(chunk.answers))]}
            yield replace(chunk, ids=numbers) if chunk.numbered else chunk
            done += len(chunk.answers)


def predict_file(
    model: Any, path: PathLike, options: ReadOptions, roles: Roles, *, scores: bool, top: int | None
) -> Iterator[Predictions]:
    """With `top`, each row gets that many of its likeliest labels, likeliest first, in place of the model's choice."""
    if is_regressor(model) and (scores or top):
        raise InputError("--scores and --top are for labels, and this model predicts real values. Leave them out.")
    if not hasattr(model, "predict"):
        raise InputError("A bandit's checkpoint only chooses, and waits for the loss. Use stream --resume.")
    width = max(len(model.label_names_), min(getattr(model, "n_features_in_", 0), 2000), 100)
    options = options_like(getattr(model, "layout_", None), options)
    options = replace(options, chunk_rows=max(100, _CHUNK_CELLS // width), keep_gap_rows=True)
    if top and isinstance(model, GuaranteedModel):
        demands = ", ".join(promise.demand for promise in model.promises_)
        marks = " So no row is marked for review." if model.reviews else ""
        warn(f"--top replaces the answers that were tested, and so voids the promise {demands}.{marks}")
    done, layout = 0, None
    for table in read_chunks(path, options):
        layout = layout or layout_for(model, table, roles)
        X = features(replace(table, row_numbers=done + np.arange(len(table))), layout)
        P = model.predict_proba(X) if scores or top else None
        if P is not None and top:
            answers = [[model.label_names_[label] for label in row] for row in ranked(P, top)]
        elif is_regressor(model):
            answers = model.predict(X).reshape(len(table), -1).tolist()
        else:
            answers = model.predict_labels(X)
        ids, review = identifiers(table, layout), None
        if reviews(model) and not top:
            pairs = zip(model.needs_review(X), model.predict_candidates(X), strict=True)
            review = [candidates if marked else None for marked, candidates in pairs]
        yield Predictions(
            ids or {"row": [str(done + row + 1) for row in range(len(table))]},
            answers,
            P if scores else None,
            not ids,
            review,
            _empty_rows(model, X),
        )
        done += len(table)
        progress.step(f"Predicted {done:,} rows")


def _empty_rows(model: Any, X: Table) -> list[int]:
    if isinstance(model, TableEstimator):  # It has warned of them itself.
        return list(model.schema_.empty_rows(model._table(X)).tolist())
    empty = (model.schema_ or Schema.fit(X)).empty_rows(X)
    warn_of_empty_rows(X, empty)
    return list(empty.tolist())


def identifiers(table: Table, layout: Layout) -> dict[str, list[str]]:
    present = [found for name in layout.ids if (found := table.find(name))]
    return {name: cells.as_text(table.column(name)).fill_null("").to_list() for name in present}
