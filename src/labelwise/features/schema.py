"""The columns that a model was trained on, and how to find them in later rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np
import polars as pl
from scipy import sparse

from labelwise.errors import InputError, counted, listed, require, warn
from labelwise.runtime.arrays import Array, Matrix, side_by_side, with_values
from labelwise.runtime.stored import stored
from labelwise.tables import cells
from labelwise.tables.columns import Column, infer_columns, number_matrix
from labelwise.tables.inputs import TEXT_COLUMN
from labelwise.tables.table import Indexed, Table


@stored("table.schema")
@dataclass(frozen=True)
class Schema:
    """How each feature column is read."""

    width: int
    """How many columns the table has. A vector counts as one."""
    columns: tuple[Column, ...] = ()
    """How to read each column. Empty if the model was trained on a bare matrix, which has no names."""

    def __post_init__(self) -> None:
        require(isinstance(self.width, int) and all(isinstance(column, Column) for column in self.columns), "columns")
        require(len(self.columns) in (0, self.width), "one reading per column")

    @classmethod
    def fit(cls, table: Table) -> "Schema":
        """The schema of a training table, with the kind of each column as stated or guessed."""
        if table.block is not None and not table.names:
            return cls(table.block.shape[1])
        return cls(len(table.names), infer_columns(table, table.names))

    @cached_property
    def numeric(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if column.kind in ("number", "date"))

    @cached_property
    def worded(self) -> tuple[Column, ...]:
        """The columns whose cells are names or words, not numbers."""
        return tuple(column for column in self.columns if column.kind in ("category", "list", "text"))

    @cached_property
    def vectors(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if column.kind == "vector")

    @property
    def n_numbers(self) -> int:
        """The width of the matrix that `numbers` gives."""
        return self.width - len(self.worded) + sum(column.width - 1 for column in self.vectors)

    def number_names(self, positions: Array) -> list[str]:
        """The names of some columns of the matrix that `numbers` gives, such as x3, price or embedding[7]."""
        columns = (*self.numeric, *self.vectors)
        if not columns:
            return [f"x{position}" for position in positions.tolist()]
        starts = self._number_starts
        column_numbers = np.searchsorted(starts, positions, "right") - 1
        offsets = positions - starts[column_numbers]
        names = []
        for number, offset in zip(column_numbers.tolist(), offsets.tolist(), strict=True):
            column = columns[number]
            names.append(f"{column.name}[{column.base + offset}]" if column.kind == "vector" else column.name)
        return names

    def are_dates(self, positions: Array) -> Array:
        """For some columns of the matrix that `numbers` gives, whether each holds dates."""
        return np.isin(positions, self._date_positions)

    @cached_property
    def _date_positions(self) -> Array:
        return np.flatnonzero([column.kind == "date" for column in self.numeric])

    @cached_property
    def _number_starts(self) -> Array:
        return np.cumsum([0, *(column.width for column in (*self.numeric, *self.vectors))])

    def empty_rows(self, table: Table) -> Array:
        """The positions of the rows in which every column is a gap. The table must have come from `matched`."""
        rows = np.arange(len(table))
        if table.names:
            # Usually the first column is filled in every row, and then no other needs to be read.
            for column in (*self.worded, *self.numeric[:1]):
                rows = rows[_are_gaps(column, _only(table, rows))]
                if len(rows) == 0:
                    return rows
        if self.n_numbers:
            numbers = self.numbers(_only(table, rows))
            gaps = with_values(numbers, np.isnan(numbers.data)) if sparse.issparse(numbers) else np.isnan(numbers)
            rows = rows[gaps.sum(1) == self.n_numbers]
        return rows

    def blank_row(self) -> Table:
        """A table of one row with these columns, in which numbers are 0 and all else is empty."""
        empty = [pl.Series(column.name, [None], pl.String) for column in self.worded]
        return self.table_of(sparse.csr_array((1, self.n_numbers)), empty)

    def table_of(self, numbers: Matrix, worded: Sequence[pl.Series]) -> Table:
        """The table for which `numbers` gives this matrix, with these cells in the `worded` columns."""
        if not self.columns:
            return Table(numbers.shape[0], block=numbers)
        number_names = tuple(column.name for column in self.numeric)
        frame = pl.DataFrame([series.alias(column.name) for column, series in zip(self.worded, worded, strict=True)])
        vectors = {}
        start = len(number_names)
        for column in self.vectors:
            before_the_first = sparse.csr_array((numbers.shape[0], column.base))
            as_written = side_by_side([before_the_first, numbers[:, start : start + column.width]])
            vectors[column.name] = Indexed(as_written, column.base)
            start += column.width
        return Table(
            n_rows=numbers.shape[0],
            frame=frame,
            block=numbers[:, : len(number_names)],
            block_names=number_names,
            sparse=vectors,
            names=(*number_names, *frame.columns, *vectors),
        )

    def matched(self, table: Table, owner: str = "the model") -> Table:
        """The table in a form that has these columns. If there is none, the error says why `owner` cannot read it.

        Named columns go by name. Where either side has no names, they go by position.
        """
        if self.columns and table.names:
            return self._with_texts_renamed(table)
        if table.sparse and len(table.names) == 1:  # A sparse file, for a model that was trained on a matrix.
            (name,) = table.names
            column = Column(name, "vector", width=self.width, base=table.sparse[name].base)
            return Table(len(table), block=column.vectors(table))
        if self.worded:
            names = listed([column.name for column in self.columns])
            raise InputError(f"X is a bare matrix, but the model reads {names}. Pass a frame.")
        width = len(table.names) or (0 if table.block is None else table.block.shape[1])
        if width != self.n_numbers:
            raise InputError(
                f"{table.source} has {width} features, but {owner} is expecting {self.n_numbers} features as input. "
                "Give the columns that it was trained on, in the same order."
            )
        return table

    def _with_texts_renamed(self, table: Table) -> Table:
        """The table with its one column named as the model's one text column, if either was a plain list of texts.

        Any other table is returned as it is; but a list of texts is refused if the model reads several columns.
        """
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
        """The number and date columns and then the vector columns, as one matrix with NaN for gaps.

        The table must be the training table, or have come from `matched`.
        """
        if not table.names:
            return table.block
        scalars = [self._scalars(table)] if self.numeric or not self.vectors else []
        return side_by_side([*scalars, *(column.vectors(table) for column in self.vectors)])

    def _scalars(self, table: Table) -> Matrix:
        """The number and date columns as a matrix. The table may hold some in its block and some in its frame."""
        columns = self.numeric if self.columns else tuple(Column(name, "number") for name in table.names)
        names = [column.name_in(table) for column in columns]
        in_block = np.array([name in table.block_positions for name in names], bool)
        if len(names) and in_block.all():
            return table.numbers(names)
        from_frame = number_matrix(table, list(compress(columns, ~in_block)))
        if not in_block.any():
            return from_frame
        from_block = table.numbers(list(compress(names, in_block)))
        positions = np.concatenate([np.flatnonzero(~in_block), np.flatnonzero(in_block)])
        return side_by_side([from_frame, from_block])[:, np.argsort(positions)]


def warn_of_empty_rows(table: Table, rows: Array) -> None:
    """Warn if there are any `rows`, which are those of the table that have nothing in them."""
    if len(rows):
        warn(empty_rows_warning(table.place(rows[0]), len(rows)))


def empty_rows_warning(first_place: str, n_rows: int) -> str:
    """The message about `n_rows` empty rows, the first of which is at `first_place`."""
    others = f", nor in {counted(n_rows - 1, 'later row')}" if n_rows > 1 else ""
    return f"{first_place}: there is nothing in the row{others}. An answer to an empty row is a blind guess."


def _only(table: Table, rows: Array) -> Table:
    """These rows of the table, without a copy if they are all of them."""
    return table if len(rows) == len(table) else table.rows(rows)


def _are_gaps(column: Column, table: Table) -> Array:
    """For each row of the table, whether its cell in this column is empty."""
    if column.kind in ("number", "date"):
        return np.asarray(np.isnan(column.numbers(table)))
    if column.kind == "list":
        return (column.lists(table).list.len() == 0).to_numpy()
    return cells.as_text(column.raw(table)).is_null().to_numpy()
