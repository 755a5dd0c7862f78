"""The columns that a model was trained on, and how to find them in later rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse

from labelwise.errors import InputError, counted, listed, require, warn
from labelwise.runtime.arrays import Array, Matrix, side_by_side, with_values
from labelwise.runtime.stored import stored
from labelwise.tables import cells
from labelwise.tables.columns import Column, infer_column
from labelwise.tables.inputs import TEXT_COLUMN
from labelwise.tables.table import Indexed, Table


@stored("table.schema")
@dataclass(frozen=True)
class Schema:
    width: int
    columns: tuple[Column, ...] = ()
    """Empty for a bare matrix."""

    def __post_init__(self) -> None:
        require(isinstance(self.width, int) and all(isinstance(own, Column) for own in self.columns), "columns")
        require(len(self.columns) in (0, self.width), "one reading per column")

    @classmethod
    def fit(cls, table: Table) -> "Schema":
        if table.block is not None and not table.names:
            return cls(table.block.shape[1])
        return cls(len(table.names), tuple(infer_column(table, name) for name in table.names))

    @cached_property
    def numeric(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if column.kind in ("number", "date"))

    @cached_property
    def worded(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if column.kind in ("category", "list", "text"))

    @cached_property
    def vectors(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if column.kind == "vector")

    @property
    def n_numbers(self) -> int:
        return self.width - len(self.worded) + sum(column.width - 1 for column in self.vectors)

    def number_names(self, positions: Array) -> list[str]:
        """Of some columns of `numbers`."""
        columns = (*self.numeric, *self.vectors)
        starts = np.cumsum([0, *(column.width for column in columns)])
        own = zip(positions.tolist(), (np.searchsorted(starts, positions, "right") - 1).tolist(), strict=True)
        return [
            f"x{at}"
            if not columns
            else columns[k].name + f"[{at - starts[k] + columns[k].base}]" * (columns[k].kind == "vector")
            for at, k in own
        ]

    def are_dates(self, positions: Array) -> Array:
        """Of some columns of `numbers`."""
        return np.isin(positions, [at for at, column in enumerate(self.numeric) if column.kind == "date"])

    def empty_rows(self, table: Table) -> Array:
        """The rows of a matched table in which every column is a gap. As a rule, its first column shows none to be."""
        rows = np.arange(len(table))
        for column in (*self.worded, *self.numeric[:1]) if table.names else ():
            rows = rows[_are_gaps(column, table if len(rows) == len(table) else table.rows(rows))]
            if len(rows) == 0:
                return rows
        if self.n_numbers:
            numbers = self.numbers(table if len(rows) == len(table) else table.rows(rows))
            gaps = with_values(numbers, np.isnan(numbers.data)) if sparse.issparse(numbers) else np.isnan(numbers)
            rows = rows[gaps.sum(1) == self.n_numbers]
        return rows

    def blank_row(self) -> Table:
        numbers, texts = (tuple(column.name for column in columns) for columns in (self.numeric, self.worded))
        frame = pl.DataFrame([pl.Series(name, [None], pl.String) for name in texts])
        vectors = {own.name: Indexed(sparse.csr_array((1, own.width + own.base)), own.base) for own in self.vectors}
        block = sparse.csr_array((1, len(numbers) if self.columns else self.width))
        return Table(1, frame, block, numbers, (*numbers, *texts, *vectors), sparse=vectors)

    def matched(self, table: Table, owner: str = "the model") -> Table:
        """Named columns go by name. Where either side has no names, they go by position."""
        if self.columns and table.names:
            return self._with_texts_renamed(table)
        if table.sparse and len(table.names) == 1:
            base = next(iter(table.sparse.values())).base
            return Table(len(table), block=Column(table.names[0], "vector", width=self.width, base=base).vectors(table))
        width = len(table.names) or (0 if table.block is None else table.block.shape[1])
        if self.worded:
            raise InputError(
                f"X is a bare matrix, but the model reads {listed([c.name for c in self.columns])}. Pass a frame."
            )
        if width != self.n_numbers:
            raise InputError(
                f"{table.source} has {width} features, but {owner} is expecting {self.n_numbers} features as input. "
                "Give the columns that it was trained on, in the same order."
            )
        return table

    def _with_texts_renamed(self, table: Table) -> Table:
        """A list of texts stands for a model's one text column, whatever its name, and the other way round."""
        name = self.columns[0].name
        one_text = self.width == 1 and self.columns[0].kind == "text" and len(table.names) == 1
        if one_text and name not in table.names and TEXT_COLUMN in (name, table.names[0]):
            return replace(table, frame=pl.DataFrame([table.column(table.names[0]).alias(name)]), names=(name,))
        if table.names == (TEXT_COLUMN,) and not table.header and self.width > 1:
            raise InputError(
                f"X is a list of texts, but the model reads {counted(self.width, 'column')}. Pass a frame."
            )
        return table

    def numbers(self, table: Table) -> Matrix:
        """The number, date and vector columns of a matched table, in the order of training, with NaN for gaps."""
        if not table.names:
            return table.block
        scalars = [self._scalars(table)] if self.numeric or not self.vectors else []
        return side_by_side([*scalars, *(column.vectors(table) for column in self.vectors)])

    def _scalars(self, table: Table) -> Matrix:
        columns = self.numeric if self.columns else tuple(Column(name, "number") for name in table.names)
        names = [table.require(column.name, "though the model was trained with it") for column in columns]
        in_block = np.array([name in table.block_positions for name in names], bool)
        if len(names) and in_block.all():
            return table.numbers(names)
        loose = [column.numbers(table) for column, held in zip(columns, in_block, strict=True) if not held]
        matrix = np.array(loose, float).reshape(len(loose), len(table)).T
        if not in_block.any():
            return matrix
        matrix = side_by_side([matrix, table.numbers([name for name in names if name in table.block_positions])])
        return matrix[:, np.argsort(np.argsort(in_block, kind="stable"))]


def warn_of_empty_rows(table: Table, rows: Array) -> None:
    """`rows` are the table's `Schema.empty_rows`."""
    if len(rows):
        warn(empty_rows_warning(table.place(rows[0]), len(rows)))


def empty_rows_warning(first_place: str, n_rows: int) -> str:
    others = f", nor in {counted(n_rows - 1, 'later row')}" if n_rows > 1 else ""
    return f"{first_place}: there is nothing in the row{others}. An answer to an empty row is a blind guess."


def _are_gaps(column: Column, table: Table) -> Array:
    if column.kind in ("number", "date"):
        return np.asarray(np.isnan(column.numbers(table)))
    if column.kind == "list":
        return (column.lists(table).list.len() == 0).to_numpy()
    return cells.as_text(column.raw(table)).is_null().to_numpy()
