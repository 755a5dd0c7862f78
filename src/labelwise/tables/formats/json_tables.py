"""From JSON objects to tables. Each is a row; a nested one gives columns such as user.age; a missing key is a gap."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from labelwise.errors import InputError, listed, quoted, warn
from labelwise.tables.dates import look_like_milliseconds
from labelwise.tables.formats.chunks import Chunks, chunks, text_bytes
from labelwise.tables.formats.json_cells import JsonCells, Row
from labelwise.tables.formats.source import Source
from labelwise.tables.table import Table, loosely

Record: TypeAlias = tuple[int, Any]
"""The line on which a row starts, and its object or why it could not be read."""
NO_LINE = 0
"""Stands for the line of a row that was taken out of a larger value."""
_BATCH_ROWS = 5000
_MANY_KEYS = 1000
_MOST_CELLS_PER_VALUE = 50
"""A table of over `_MANY_KEYS` columns is refused if it would have more cells than this for each value given."""


def tables_of_objects(source: Source, records: Iterator[Record], format_title: str) -> Chunks:
    """The chunks for these records, each of which should hold an object.

    If the first objects are empty, the first chunk might have no columns. So the keys of the first object that has any
    are learned beforehand.
    """
    builder = _TableBuilder(source, format_title)
    leading: list[Record] = []
    for line, value in records:
        leading.append((line, value))
        if value != {}:
            break
    if len(leading) > 1 and source.options.chunk_rows:
        with suppress(InputError):  # It is raised again in the row's own place.
            builder.build(leading[-1:])
    source.hold_rows(len(leading))
    return chunks(source, chain(leading, records), builder.build, _value_bytes, _BATCH_ROWS)


def _value_bytes(value: Any) -> int:
    """About how much text a value holds. It may be nested too deeply for recursion."""
    size = 0
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, str):
            size += text_bytes(value)
        elif isinstance(value, dict):
            pending += value.values()
        elif isinstance(value, list):
            pending += value
    return size


class _TableBuilder:
    """Makes a table of each batch of objects. It remembers their keys, so that later tables have those columns too."""

    def __init__(self, source: Source, format_title: str) -> None:
        self.source = source
        self.guesses = {"format": format_title, "encoding": source.encoding}
        self.cells = JsonCells(source.options.limits, has_decimal_commas=source.options.decimal_mark == ",")
        self.keys: dict[str, None] = {}
        """Those seen so far, as an ordered set."""
        self.first_spellings: dict[str, str] = {}
        """Each key as it was first written, by its form without case and spacing."""
        self.holds_dates: dict[str, bool] = {}
        """For each column that has had a value, whether all so far look like dates in milliseconds."""

    def build(self, batch: list[Record]) -> Table:
        rows = []
        for number, (line, value) in enumerate(batch):
            place = f"row {number}" if line == NO_LINE else f"line {line}"
            rows.append(self.cells.row(value, f"{self.source.name}, {place}"))
        self._learn_keys(rows)
        names = self._column_names(rows)
        frame = pl.DataFrame([pl.Series(name, [row.get(name) for row in rows], pl.String) for name in names])
        self._learn_dates(frame)
        lines = [line for line, _ in batch]
        return Table(
            len(rows),
            frame,
            names=names,
            source=self.source.name,
            lines=None if NO_LINE in lines else np.array(lines),
            kinds={name: "date" for name in names if self.holds_dates.get(name)},
            guesses=self.guesses,
            decimal=".",
        )

    def _learn_dates(self, frame: pl.DataFrame) -> None:
        """Note which columns hold dates as pandas writes them by default."""
        for column in frame:
            if self.holds_dates.get(column.name, True) and column.count() > 0:
                self.holds_dates[column.name] = look_like_milliseconds(column.drop_nulls())

    def _learn_keys(self, rows: list[Row]) -> None:
        """Add the rows' keys to those seen so far, and refuse a file in which nearly every row has keys of its own."""
        is_first_batch = not self.keys
        self._respell_keys(rows)
        self.keys |= dict.fromkeys(key for row in rows for key in row)
        n_cells = len(self.keys) * len(rows)
        n_values = sum(map(len, rows))
        if len(self.keys) > _MANY_KEYS and n_cells > _MOST_CELLS_PER_VALUE * n_values:
            raise InputError(
                f"{self.source.name} has {len(self.keys):,} keys, and few in each row. Give them as one list."
            )
        if is_first_batch:
            self._add_expected_keys()

    def _respell_keys(self, rows: list[Row]) -> None:
        """Keys that differ only in case or spacing are one column, unless a row has both. This changes `rows`."""
        new_keys = dict.fromkeys(key for row in rows for key in row if key not in self.keys)
        for key in new_keys:
            spelling = self.first_spellings.setdefault(loosely(key), key)
            if spelling == key or any(spelling in row and key in row for row in rows):
                continue
            warn(f"{self.source.name}: the key {quoted(key)} is read as {quoted(spelling)}.")
            for row in rows:
                if key in row:
                    row[spelling] = row.pop(key)

    def _add_expected_keys(self) -> None:
        """Add each key that the caller expects and no row has, so that it becomes a column of gaps.

        A file whose keys include none of the expected ones is left alone, as it is likely the wrong file.
        """
        expected = self.source.options.names
        found = set(map(loosely, self.keys))
        absent = [name for name in expected if loosely(name) not in found]
        has_some = len(absent) < len(expected)
        has_only_gap_rows = self.source.options.keep_gap_rows and not self.keys
        if absent and (has_some or has_only_gap_rows):
            warn(f"{self.source.name}: no row so far has the key {listed(absent)}. It is read as a gap.")
            self.keys |= dict.fromkeys(absent)
            self.first_spellings |= {loosely(name): name for name in absent}

    def _column_names(self, rows: list[Row]) -> tuple[str, ...]:
        """The keys that become columns.

        If "user" is null in some rows and an object in others, there is a column "user.age" but no column "user".
        """
        parents = {key.rpartition(".")[0] for key in self.keys}
        names = tuple(key for key in self.keys if key not in parents or any(row.get(key) for row in rows))
        if not names:
            raise InputError(f"{self.source.name} has only empty objects. Give each row its keys.")
        return names
