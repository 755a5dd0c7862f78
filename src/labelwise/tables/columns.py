"""The kind of each feature column, found once from the training rows and then kept with the model."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from labelwise.arrays import Array
from labelwise.errors import InputError, check_choice, quoted
from labelwise.tables import cells
from labelwise.tables.table import Table

KINDS = ("number", "date", "category", "list", "text")
_MOSTLY = 0.8
"""A column in which more than this share of cells are numbers is a column of numbers with mistakes in it."""


@dataclass(frozen=True)
class Column:
    name: str
    kind: str
    separator: str | None = None

    def __post_init__(self) -> None:
        check_choice(f"The kind of column {quoted(self.name)}", self.kind, KINDS)

    def raw(self, table: Table) -> pl.Series:
        return table.column(table.require(self.name, "though the model was trained with it"))

    def numbers(self, table: Table) -> Array:
        """The values of a number or date column, with NaN for gaps. A date is in seconds."""
        column = self.raw(table)
        if column.dtype in (pl.Date, pl.Datetime, pl.Duration):
            stamps = column.dt.total_milliseconds() if column.dtype == pl.Duration else column.dt.epoch("ms")
            return (stamps / 1000).to_numpy()
        if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
            values = column.cast(pl.Float64)
        else:
            text = cells.as_text(column)
            values = cells.to_seconds(text) if self.kind == "date" else cells.to_numbers(text)
            if values.has_nulls() and (wrong := values.is_null() & ~cells.is_gap(text)).any():
                remedy = f"Mend the cell or leave it empty, or train with --kind {quoted(self.name + '=category')}."
                raise table.bad_cell(column, wrong, f"but it is read as a column of {self.kind}s. {remedy}")
        if (infinite := values.is_infinite().fill_null(False)).any():
            raise table.bad_cell(column, infinite, "which is infinite. Give a finite number, or leave the cell empty.")
        return values.to_numpy()

    def lists(self, table: Table) -> pl.Series:
        """A model trained on real lists knows no separator, so in a file it has to be found."""
        column = self.raw(table)
        unknown = self.separator is None and not column.dtype.is_nested()
        return cells.to_lists(column, cells.guess_separator(cells.as_text(column)) if unknown else self.separator)

    def typed(self, table: Table) -> pl.Series:
        """The column in the Polars type of its kind."""
        if self.kind == "list":
            return self.lists(table)
        if self.kind in ("category", "text"):
            return cells.as_text(self.raw(table)).cast(pl.String if self.kind == "text" else pl.Categorical)
        values = pl.Series(self.name, self.numbers(table), nan_to_null=True)
        return values if self.kind == "number" else (values * 1000).cast(pl.Int64).cast(pl.Datetime("ms"))


def infer_column(table: Table, name: str) -> Column:
    stated = table.kinds.get(name)
    if name in table.block_positions:
        return Column(name, stated or "number")
    column = table.column(name)
    if isinstance(column.dtype, pl.Struct) or column.dtype == pl.Binary:
        raise InputError(f"{table.source}: column {quoted(name)} has the type {column.dtype}. Unpack it or drop it.")
    if kind := _kind_of_type(column):
        return Column(name, stated or kind)
    text = cells.as_text(column)
    sample = text.drop_nulls()
    sample = sample.gather_every(max(1, len(sample) // 5000))
    kind = stated or _kind_of_text(sample)
    return Column(name, kind, cells.guess_separator(sample) if kind == "list" else None)


def _kind_of_type(column: pl.Series) -> str | None:
    if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null, pl.Duration):
        return "number"
    if column.dtype in (pl.Date, pl.Datetime):
        return "date"
    if isinstance(column.dtype, pl.List | pl.Array):
        return "list"
    return "category" if column.dtype in (pl.Categorical, pl.Enum) else None


def _kind_of_text(sample: pl.Series) -> str:
    values = sample.filter(~cells.is_gap(sample))
    if len(values) == 0 or _share(cells.to_numbers(values).is_not_null()) > _MOSTLY:
        return "number"
    if _share(cells.to_seconds(values).is_not_null()) > _MOSTLY:
        return "date"
    separator = cells.guess_separator(sample)
    if separator == cells.BRACKETS or (separator and _is_list(sample, separator)):
        return "list"
    words = _share(sample.str.count_matches(r"\S+"))
    repeated = _share(sample.is_duplicated())
    long = words > 4 or _share(sample.str.len_bytes()) > 40 or (words > 2.5 and sample.n_unique() > 50)
    unspaced = _share(sample.str.contains(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{4}")) > 0.5
    return "text" if long or ((words > 1.2 or unspaced) and repeated < 0.3) else "category"


def _is_list(sample: pl.Series, separator: str) -> bool:
    """Lists are made of short names that come back in other rows; the clauses of prose are long, and do not."""
    if _share(sample.str.contains(separator, literal=True)) < 0.05:
        return False
    names = cells.to_lists(sample, separator).explode().drop_nulls()
    short = len(names) > 0 and _share(names.str.count_matches(r"\S+")) <= 3 and _share(names.str.len_bytes()) <= 30
    return short and _share(names.is_duplicated()) > 0.1


def _share(values: pl.Series) -> float:
    return float(np.mean(values.to_numpy()))
