"""One model, ready to answer requests. Nothing here knows of HTTP but the statuses."""

import hashlib
import io
import json
import logging
import math
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import Any, NamedTuple, TypeVar

from polars.exceptions import PanicException

from labelwise.assess.explaining.explanations import explanations
from labelwise.errors import BadRowError, LabelwiseError, warned
from labelwise.features.plain_rows import PlainRows
from labelwise.models.trained import TableModel
from labelwise.runtime.loss_files import stated_loss
from labelwise.server.bodies import Body, RefusalError, parsed
from labelwise.server.drifting import DriftWatcher
from labelwise.server.rows import RowForm, echoed
from labelwise.server.settings import RequestLimits, Settings
from labelwise.tables.formats.json_cells import Row
from labelwise.tables.table import Table
from labelwise.workflow.answering import ModelFile, row_numbers
from labelwise.workflow.explaining import as_fields, explained_rows
from labelwise.workflow.predicting import Wanted, predicted
from labelwise.workflow.prediction_formats import JsonPredictions

Fields = dict[str, Any]
Answer = TypeVar("Answer")
_WARMING_ROWS = 20
"""Enough that every scorer takes the path that it has for many rows."""
_QUICK_SECONDS = 0.002
_REASONS = 5
_LOG = logging.getLogger("labelwise.server")


class _Predicted(NamedTuple):
    fields: Fields
    read: Table | PlainRows
    """The rows, as the model got them."""


class Service:
    def __init__(self, content: bytes, settings: Settings) -> None:
        """Load the model file with this `content`, and run every kernel that a request will need."""
        file = io.BytesIO(content)
        file.name = settings.model_path
        loss = stated_loss(settings.loss) if settings.loss else None
        source = ModelFile(model_path=file.name, trusted=settings.trusted, embed=settings.embed, loss=loss)
        self.settings = settings
        self.checksum = hashlib.sha256(content).hexdigest()
        self.model = source.answering(file)
        self.descriptions = self.model._descriptions
        self.form = RowForm(self.model)
        self.drift = DriftWatcher(self.form, settings.delta / settings.workers)
        self.is_quick: bool = warned(self._warm).result

    @property
    def options(self) -> tuple[str, ...]:
        """What a request for predictions may have beside its rows."""
        if self.model._gives_values:
            return ("quantiles", "watch")
        return ("top", "watch") if self.model._shortlists else ("top", "scores", "watch")

    def predict(self, content: bytes) -> Fields:
        body = parsed(content, self.settings.predict_limits, self.options)
        if body.top and body.scores:
            raise RefusalError(422, '"top" gives the likeliest labels with their probabilities. Leave out "scores".')
        rows = self._cells(body)
        answer, messages = self._answered(lambda some: self._predictions(some, body), rows)
        if body.watch:
            self.drift.offer(rows, answer.read)
        return dict(answer.fields, warnings=messages)

    def explain(self, content: bytes) -> Fields:
        body = parsed(content, self.settings.explain_limits, ("top",))
        rows = self._cells(body)
        fields, messages = self._answered(lambda some: self._explanations(some, body.top or _REASONS), rows)
        return dict(fields, warnings=messages)

    def description(self) -> Fields:
        """What the model is, and what is proven of it."""
        model = self.model
        certificate = model.certificate_
        return {
            "checksum": self.checksum,
            "output": "targets" if model._gives_values else "labels",
            "outputs": len(model.label_names_),
            "columns": [{"name": column.name, "kind": column.kind} for column in self.form.columns],
            "named_columns": self.form.is_named,
            "loss_name": model.loss_.name,
            "certificate": None if certificate is None else asdict(certificate) | {"sentence": str(certificate)},
            "guarantees": list(model._interval_notes) or list(map(str, model.promises_)),
        }

    def _cells(self, body: Body) -> list[Row]:
        try:
            return [self.form.cells(given, number) for number, given in enumerate(body.rows)]
        except BadRowError as error:
            raise RefusalError(422, str(error), error.row, error.column) from None

    def _predictions(self, rows: Sequence[Row], body: Body) -> _Predicted:
        model = self.model
        of_chosen = not (body.top or model._gives_values)
        wanted = Wanted(
            ranked=body.top, scores=body.scores, quantiles=body.quantiles, probabilities=of_chosen, asked_as='"top"'
        )
        wanted.check(model)
        ids = echoed(rows, self.form.ids)
        times = echoed(rows, self.form.times)
        read = self.form.quickest(rows)
        gathered = JsonPredictions(model)
        gathered.add(predicted(model, read, wanted, ids=ids, time=times, descriptions=self.descriptions))
        if model._shortlists:  # Their names would be most of every answer.
            del gathered.fields["labels"]
        notes = wanted.notes(model)
        return _Predicted(gathered.fields | ({"notes": notes} if notes else {}), read)

    def _explanations(self, rows: Sequence[Row], top: int) -> Fields:
        ids = echoed(rows, self.form.ids) or row_numbers(0, len(rows))
        return as_fields(list(explained_rows(explanations(self.model, self.form.table(rows), top), ids)))

    def _answered(self, answer: Callable[[Sequence[Row]], Answer], rows: Sequence[Row]) -> tuple[Answer, Sequence[str]]:
        """The answer with its warnings, or else a refusal that names the row at fault."""
        try:
            return warned(answer, rows)
        except BadRowError as error:
            raise RefusalError(422, str(error), error.row, error.column) from None
        except (Exception, PanicException) as error:  # Another library's estimator can raise anything.
            if not isinstance(error, LabelwiseError):  # Its message may quote a row, so it is not logged.
                _LOG.warning("A request failed with %s in:\n%s", type(error).__name__, _frames(error))
            row = _first_failing(answer, rows)
            gaps = (name for name in self.form.names if rows[row][name] is None and not self.model._takes_gaps)
            raise RefusalError(422, f"The model cannot answer row {row}: {error}", row, next(gaps, None)) from None

    def _warm(self) -> bool:
        """Answer an example in every way. Returns whether one row is then answered in next to no time."""
        if isinstance(self.model, TableModel):
            self.model._readable(self.form.table([dict.fromkeys(self.form.names)]))
        options = {"quantiles": [0.5]} if self.model._gives_values else {"top": 1}
        seconds = math.inf
        for n_rows, asked in ((_WARMING_ROWS, options), (_WARMING_ROWS, {}), (1, options), (1, {}), (1, {})):
            content = json.dumps({"rows": [self.form.example()] * n_rows, **asked}).encode()
            body = parsed(content, RequestLimits(rows=n_rows, bytes=len(content)), self.options)
            rows = self._cells(body)
            with suppress(Exception):  # Another library's estimator may refuse the example. Ours were tried on loading.
                start = time.thread_time()
                self._predictions(rows, body)
                seconds = time.thread_time() - start
        with suppress(Exception):
            self._explanations(rows, _REASONS)
        if self.drift.monitor is not None:
            self.drift.monitor.watch.count(self.form.table(rows * _WARMING_ROWS))
        return seconds < _QUICK_SECONDS


def _first_failing(answer: Callable[[Sequence[Row]], object], rows: Sequence[Row]) -> int:
    """Of rows that fail together, the first that does, found by halving."""
    start, stop = 0, len(rows)
    while stop - start > 1:
        middle = (start + stop) // 2
        try:
            warned(answer, rows[start:middle])
            start = middle
        except (Exception, PanicException):
            stop = middle
    return start


def _frames(error: BaseException) -> str:
    return "".join(traceback.format_tb(error.__traceback__)).rstrip()
