"""A row as its user sees it: words, names and numbers. Any of those parts can be left out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from labelwise.features.schema import Schema
from labelwise.features.tokeniser import LATEST_TOKENISER, normalised, plain_name_of, word_spans, words_of
from labelwise.runtime.arrays import Array, Matrix, dense, one_below_another, with_values
from labelwise.tables import cells
from labelwise.tables.columns import Column
from labelwise.tables.table import Table

_APOSTROPHES = ("'", "\u2019")


class Part(NamedTuple):
    column: str
    term: str | None = None
    """A word or a name, as the row first spells it. None for numbers."""
    keys: Sequence[str] = ()
    """The term as the model reads it. A word such as "don't" is two to the model."""
    places: Sequence[Any] = ()
    """Where it stands: a text's spans, a list's positions, or positions among the row's numbers."""
    value: float | None = None
    """A single number."""


@dataclass(frozen=True)
class Row:
    numbers: Matrix
    """One row."""
    cells: dict[str, Any]
    """A text, a category's name or a list of names for each other column; None for a gap."""
    parts: list[Part]

    @property
    def size(self) -> int:
        """About how many values a copy of it takes."""
        n_numbers = self.numbers.nnz if sparse.issparse(self.numbers) else self.numbers.size
        return int(n_numbers) + sum(len(cell or "") for cell in self.cells.values()) + 100


class RowReader:
    """Between a model's tables and rows in parts."""

    def __init__(self, schema: Schema, gap: float, absent_if_zero: Array) -> None:
        """A number that is left out becomes `gap`. At the positions `absent_if_zero`, a 0 is left out already."""
        self.schema = schema
        self.gap = gap
        self.absent_if_zero = absent_if_zero

    def rows(self, table: Table) -> list[Row]:
        schema = self.schema
        numbers = schema.numbers(table)
        columns = {column.name: _cells(column, table) for column in schema.worded}
        rows = []
        for at in range(len(table)):
            row_cells = {name: column[at] for name, column in columns.items()}
            row_numbers = numbers[at : at + 1]
            parts = [part for column in schema.worded for part in _term_parts(column, row_cells[column.name])]
            rows.append(Row(row_numbers, row_cells, parts + self._number_parts(row_numbers)))
        return rows

    def _number_parts(self, numbers: Matrix) -> list[Part]:
        """Each number is a part. But the entries of a dense vector mean little alone, so together they are one."""
        schema = self.schema
        whole_vectors = []
        if sparse.issparse(numbers):
            positions = numbers.indices
            values = numbers.data
        else:
            start = len(schema.numeric)
            for column in schema.vectors:
                whole_vectors.append(Part(column.name, places=range(start, start + column.width)))
                start += column.width
            is_part = np.arange(numbers.shape[1]) < (len(schema.numeric) if schema.vectors else numbers.shape[1])
            is_part[self.absent_if_zero] &= numbers[0, self.absent_if_zero] != 0
            positions = np.flatnonzero(is_part)
            values = numbers[0, positions]
        shown = np.where(schema.are_dates(positions), np.nan, values)
        singles = zip(schema.number_names(positions), positions.tolist(), shown.tolist(), strict=True)
        parts = [Part(name, places=(at,), value=None if np.isnan(value) else value) for name, at, value in singles]
        return parts + whole_vectors

    def without(self, variants: Sequence[tuple[Row, Sequence[Part]]]) -> Table:
        """A table with a row for each of these rows, less some of its parts."""
        numbers = one_below_another([self._numbers_without(row.numbers, parts) for row, parts in variants])
        columns = [
            pl.Series(
                column.name,
                [_cell_without(column, row.cells[column.name], parts) for row, parts in variants],
                pl.List(pl.String) if column.kind == "list" else pl.String,
            )
            for column in self.schema.worded
        ]
        return self.schema.table_of(numbers, columns)

    def _numbers_without(self, numbers: Matrix, parts: Sequence[Part]) -> Matrix:
        positions = [position for part in parts if part.term is None for position in part.places]
        if not positions:
            return numbers
        if sparse.issparse(numbers):
            return with_values(numbers, np.where(np.isin(numbers.indices, positions), 0, numbers.data))
        changed = dense(numbers).copy()
        changed[0, positions] = self.gap
        return changed


def _cells(column: Column, table: Table) -> list[Any]:
    if column.kind == "list":
        return column.lists(table).to_list()
    raw = column.raw(table)
    is_written = column.kind == "text" and raw.dtype == pl.String  # It stays untrimmed, so that the spans are right.
    return (raw if is_written else cells.as_text(raw)).to_list()


def _term_parts(column: Column, cell: Any) -> list[Part]:
    """A part for each distinct word or name in the cell."""
    if not cell:
        return []
    found: list[tuple[str, Any]]
    if column.kind == "text":
        found = [(cell[start:stop], (start, stop)) for start, stop in _whole_words(cell)]
    else:
        found = [(name, at) for at, name in enumerate(cell if column.kind == "list" else [cell])]
    spelling = normalised if column.kind == "text" else plain_name_of
    by_key: dict[str, list[tuple[str, Any]]] = {}
    for term, place in found:
        by_key.setdefault(spelling(term), []).append((term, place))
    parts = []
    for key, alike in by_key.items():
        terms, places = zip(*alike, strict=True)
        keys = words_of(key, LATEST_TOKENISER) if column.kind == "text" else [key]
        parts.append(Part(column.name, terms[0], keys, places))
    return parts


def _whole_words(text: str) -> list[tuple[int, int]]:
    """The spans of the text's words, with those that an apostrophe joins as one."""
    spans: list[tuple[int, int]] = []
    for start, stop in word_spans(text, LATEST_TOKENISER):
        if spans and text[spans[-1][1] : start] in _APOSTROPHES:
            start, _ = spans.pop()
        spans.append((start, stop))
    return spans


def _cell_without(column: Column, cell: Any, parts: Sequence[Part]) -> Any:
    places = {place for part in parts if part.column == column.name for place in part.places}
    if not places:
        return cell
    if column.kind == "category":
        return None
    if column.kind == "list":
        return [name for at, name in enumerate(cell) if at not in places]
    starts, stops = zip(*sorted(places), strict=True)
    return " ".join(cell[start:stop] for start, stop in zip((0, *stops), (*starts, len(cell)), strict=True))
