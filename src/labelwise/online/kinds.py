"""The kind that a stream learner gives each column. It must not depend on which rows come together."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from labelwise.errors import listed, warn
from labelwise.features.schema import Schema
from labelwise.tables.columns import Column, infer_column
from labelwise.tables.inputs import cell_text
from labelwise.tables.table import Table

_NUMERIC = ("number", "date")
_MANY_VALUES = 20


def schema_for(table: Table, known: Schema | None, has_learned_number: Callable[[str], bool]) -> Schema:
    """How to read a table's columns. Those in `known` keep their reading.

    Strings in any other column are words even if they look like numbers, unless `has_learned_number` of its name.
    """
    if not table.names:
        return Schema.fit(table)
    readings = {table.find(column.name): column for column in known.columns} if known else {}
    columns = tuple(readings.get(name) or _new_column(table, name, has_learned_number) for name in table.names)
    return Schema(len(columns), columns)


def _new_column(table: Table, name: str, has_learned_number: Callable[[str], bool]) -> Column:
    column = infer_column(table, name)
    guessed_from_strings = name not in table.kinds and table.frame.schema.get(name) == pl.String
    if guessed_from_strings and column.kind in _NUMERIC and not has_learned_number(name):
        return Column(name, "text")
    return column


def typed(table: Table) -> Table:
    """The table with its kinds stated by its columns' types, as those of a dictionary's values are."""
    kinds = {}
    for name, dtype in table.frame.schema.items():
        if dtype in (pl.String, pl.Object):
            kinds[name] = "text"
        elif isinstance(dtype, pl.List) and not dtype.inner.is_float():
            kinds[name] = "list"
    return replace(table, kinds={**kinds, **table.kinds})


def warn_of_numerals(table: Table) -> None:
    """Warn of a frame's columns that hold numbers or dates as strings, with too many values to be categories."""
    strings = [name for name, dtype in table.frame.schema.items() if dtype == pl.String and name not in table.kinds]
    varied = [name for name in strings if table.frame[name].n_unique() >= _MANY_VALUES]
    numerals = [name for name in varied if infer_column(table, name).kind in _NUMERIC]
    if numerals:
        warn(f"The strings in {listed(numerals)} look like numbers or dates, but are read as words. Convert them.")


def read_as_cells(row: Mapping[Any, Any], schema: Schema) -> dict[Any, Any]:
    """The row with each value read as that cell of a file with this schema would be."""
    columns = {column.name: column for column in schema.columns}
    return {name: _read_as_cell(value, columns[name]) if name in columns else value for name, value in row.items()}


def _read_as_cell(value: Any, column: Column) -> Any:
    if isinstance(value, str) and column.kind in (*_NUMERIC, "list"):
        cell = Table(1, pl.DataFrame({column.name: [value]}), names=(column.name,), source="x")
        return column.lists(cell).to_list()[0] if column.kind == "list" else column.numbers(cell)[0]
    is_number = isinstance(value, int) or (isinstance(value, float) and not math.isnan(value))
    if is_number and column.kind in ("category", "text"):
        return cell_text(value)
    return value
