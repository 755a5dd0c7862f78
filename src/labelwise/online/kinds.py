"""The kind that a stream learner gives each column. It must not depend on which rows come together."""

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
_TELLING_ROWS = 20


def schema_for(table: Table, known: Schema | None, reads_strings_as_numbers: Callable[[str], bool]) -> Schema:
    """Columns in `known` keep their reading. Another column of strings holds words, unless the caller says not."""
    if not table.names:
        return Schema.fit(table)
    readings = {table.find(column.name): column for column in known.columns} if known else {}
    columns = tuple(readings.get(name) or _column(table, name, reads_strings_as_numbers) for name in table.names)
    return Schema(len(columns), columns)


def typed(table: Table) -> Table:
    """A frame with its kinds stated by its types, as those of a dictionary's values are."""
    kinds = {}
    for name, kind in table.frame.schema.items():
        if kind in (pl.String, pl.Object):
            kinds[name] = "text"
        elif isinstance(kind, pl.List) and not kind.inner.is_float():
            kinds[name] = "list"
    return replace(table, kinds={**kinds, **table.kinds})


def warn_of_numerals(table: Table) -> None:
    strings = [name for name, kind in table.frame.schema.items() if kind == pl.String and name not in table.kinds]
    telling = [name for name in strings if table.frame[name].n_unique() >= _TELLING_ROWS]
    if numerals := [name for name in telling if infer_column(table, name).kind in _NUMERIC]:
        warn(f"The strings in {listed(numerals)} look like numbers or dates, but are read as words. Convert them.")


def as_known(row: Mapping[Any, Any], known: Schema) -> dict[Any, Any]:
    """A dictionary whose values are read as the same cells of a file were."""
    columns = {column.name: column for column in known.columns}
    return {name: _value(columns[name], value) if name in columns else value for name, value in row.items()}


def _column(table: Table, name: str, reads_strings_as_numbers: Callable[[str], bool]) -> Column:
    column = infer_column(table, name)
    guessed = name not in table.kinds and table.frame.schema.get(name) == pl.String
    return (
        Column(name, "text") if guessed and column.kind in _NUMERIC and not reads_strings_as_numbers(name) else column
    )


def _value(column: Column, value: Any) -> Any:
    if isinstance(value, str) and column.kind in (*_NUMERIC, "list"):
        cell = Table(1, pl.DataFrame({column.name: [value]}), names=(column.name,), source="x")
        return column.lists(cell).to_list()[0] if column.kind == "list" else column.numbers(cell)[0]
    if isinstance(value, int | float) and value == value and column.kind in ("category", "text"):
        return cell_text(value)
    return value
