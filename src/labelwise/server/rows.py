"""A request's rows, read as those of a JSON file would be. But a key that is missing is an error, and no gap."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from labelwise.errors import BadRowError, InputError, counted, listed, quoted, suggestion
from labelwise.features.plain_rows import PlainRows
from labelwise.models.contract import Model
from labelwise.tables.columns import Column
from labelwise.tables.formats.json_cells import JsonCells, Row
from labelwise.tables.formats.json_values import Numeral
from labelwise.tables.formats.options import Limits
from labelwise.tables.numerals import with_plain_point
from labelwise.tables.table import Table, loosely
from labelwise.workflow.predicting import time_columns

_SOURCE = "The request"
_EXAMPLES: dict[str, Any] = {"number": 0, "date": "2025-01-31", "category": "a", "list": ["a"], "text": "a text"}


class RowForm:
    """What a model's rows must hold."""

    def __init__(self, model: Model) -> None:
        schema = model.schema_
        if schema is None:
            raise InputError("This model does not know its columns. Train it from a file, with labelwise stream.")
        self.model = model
        self.schema = schema
        self.is_named = bool(schema.columns)
        """If not, a row is a list of numbers."""
        self.columns = schema.columns or tuple(Column(f"x{at}", "number") for at in range(schema.width))
        self.names = tuple(column.name for column in self.columns)
        self.ids = () if model.layout_ is None else model.layout_.ids
        self.times = time_columns(model, model.layout_)
        self._json = JsonCells(Limits(), longest_parent=2 * max(map(len, (*self.names, *self.ids, *self.times))))

    @property
    def takes_bare_texts(self) -> bool:
        return [column.kind for column in self.columns] == ["text"]

    def example(self) -> Any:
        """A row that the model can read."""
        if not self.is_named:
            return [0] * len(self.columns)
        return {column.name: _EXAMPLES.get(column.kind, [0] * column.width) for column in self.columns}

    def cells(self, given: Any, number: int) -> Row:
        """The cells of row `number` by the model's names, with any of its identifiers."""
        place = f"{_SOURCE}, row {number}"
        if self.takes_bare_texts and type(given) is str:
            given = {self.names[0]: given}
        if not self.is_named:
            return self._by_position(given, number, place)
        if not isinstance(given, dict):
            raise BadRowError.at(number, None, f"{place}: a row must be an object, with the keys {listed(self.names)}.")
        try:
            cells = self._json.row(given, place)
        except InputError as error:
            raise BadRowError.at(number, None, str(error)) from None
        if all(name in cells for name in (*self.names, *self.ids, *self.times)):
            return cells
        by_loose_name = {loosely(key): key for key in cells}
        for name in (*self.names, *self.ids, *self.times):
            if name not in cells and loosely(name) in by_loose_name:
                cells[name] = cells[by_loose_name[loosely(name)]]
        for name in self.names:
            if name not in cells:
                _check_is_in_a_null(name, cells, number, place)
                cells[name] = None
        return cells

    def _by_position(self, given: Any, number: int, place: str) -> Row:
        values = list(given.values()) if isinstance(given, dict) else given
        if not isinstance(values, list) or len(values) != len(self.names):
            wanted = counted(len(self.names), "number")
            raise BadRowError.at(number, None, f"{place}: the model's columns have no names. Give a list of {wanted}.")
        for name, value in zip(self.names, values, strict=True):
            if value is not None and (not isinstance(value, Numeral) or math.isinf(float(value))):
                message = f"{place}: column {quoted(name)} holds {quoted(value)}. Give a finite number, or null."
                raise BadRowError.at(number, name, message)
        return dict(zip(self.names, values, strict=True))

    def quickest(self, rows: Sequence[Row]) -> Table | PlainRows:
        """The rows in the form that the model answers soonest."""
        plain = self.model._plain_rows(rows if self.is_named else self._matrix(rows))
        return self.table(rows) if plain is None else replace(plain, source=_SOURCE)

    def table(self, rows: Sequence[Row]) -> Table:
        if not self.is_named:
            return Table(len(rows), block=self._matrix(rows), source=_SOURCE)
        frame = pl.DataFrame([_series(column, [row[column.name] for row in rows]) for column in self.columns])
        return Table(len(rows), frame, names=self.names, source=_SOURCE, decimal=".")

    def _matrix(self, rows: Sequence[Row]) -> Any:
        return np.array([[float(cell or "nan") for cell in row.values()] for row in rows])


def _series(column: Column, cells: list[str | None]) -> pl.Series:
    if column.kind == "number":  # Beside another row's "1,5", the point of 1.125 must not pass for a thousands mark.
        cells = [with_plain_point(cell) if isinstance(cell, Numeral) else cell for cell in cells]
    return pl.Series(column.name, cells, pl.String)


def echoed(rows: Sequence[Row], names: Sequence[str]) -> dict[str, list[str]]:
    """The cells of those of these columns that any row has."""
    present = [name for name in names if any(name in row for row in rows)]
    return {name: [(row.get(name) or "").strip() for row in rows] for name in present}


def _check_is_in_a_null(name: str, cells: Row, number: int, place: str) -> None:
    """A column such as user.age is a gap where the whole of user is null. Any other must be given."""
    if any(cell is None and name.startswith(f"{key}.") for key, cell in cells.items()):
        return
    hint = suggestion(name, list(cells)[:1000]).replace("Did you mean", "Is it")
    message = (
        f"{place}: the column {quoted(name)} is missing.{hint} Give it by that name, with null if it is not known."
    )
    raise BadRowError.at(number, name, message)
