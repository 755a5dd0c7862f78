"""The kind of each feature column, found once from the training rows and then kept with the model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse

from labelwise.errors import InputError, check_choice, quoted, require, warn
from labelwise.runtime.arrays import Array, Matrix, with_width
from labelwise.runtime.stored import stored
from labelwise.tables import cells, dates, numerals
from labelwise.tables.formats.spellings import file_spelling
from labelwise.tables.kinds import kind_of_text, kind_of_type
from labelwise.tables.table import Table

KINDS = ("number", "date", "category", "list", "vector", "text")
_SAMPLE_CELLS = 5000
_FEW_CELLS = 50
"""An evenly spaced sample with no more filled cells than this is too small to show a column's kind."""


@stored("table.column")
@dataclass(frozen=True)
class Column:
    """How to read one column, in the training rows and in any later ones."""

    name: str
    kind: str
    """One of `KINDS`."""
    separator: str | None = None
    """Between the items of a list or a vector."""
    spelling: str | None = None
    """A number's decimal mark or a date's order, for a later file whose own cells do not show theirs."""
    unit: str | None = None
    """What follows a number, such as "kg"."""
    width: int = 1
    """How many numbers a vector has."""
    base: int = 0
    """The index that a sparse file gives a vector's first entry."""
    commas: bool = False
    """Whether a list's names hold commas, so that a later file's commas do not separate them."""
    whole_names: tuple[str, ...] | None = None
    """A list's training names, in lower case, that look like lists themselves, such as "a|b". They are not split.

    Model files of format 1 have None. One separator is then guessed for all of a table's cells, not one for each.
    """

    def __post_init__(self) -> None:
        check_choice(f"The kind of column {quoted(self.name)}", self.kind, KINDS)
        require(isinstance(self.name, str) and isinstance(self.width, int) and isinstance(self.base, int), "a column")
        require(isinstance(self.separator, str | None) and self.separator != "", "a separator")
        require(isinstance(self.unit, str | None), "a unit")
        require(self.spelling in (None, ".", ",", "dmy", "mdy"), "a decimal mark or an order of dates")
        require(self.base in (0, 1) and self.width >= 1, "a vector's first index and width")
        require(all(isinstance(name, str) for name in self.whole_names or ()), "names")

    def name_in(self, table: Table) -> str:
        """The table's spelling of this column's name."""
        return table.require(self.name, "though the model was trained with it")

    def raw(self, table: Table) -> pl.Series:
        """The cells as the table holds them."""
        return table.column(self.name_in(table))

    def numbers(self, table: Table) -> Array:
        """The values of a number or date column, with NaN for gaps. A date is in seconds."""
        column = self.raw(table)
        if table.format == "libsvm":  # A row's target is a list of one item.
            column = column.list.join(" ")
        if column.dtype in (pl.Date, pl.Datetime, pl.Duration):
            stamps = column.dt.total_milliseconds() if column.dtype == pl.Duration else column.dt.epoch("ms")
            return (stamps / 1000).to_numpy()
        if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
            values = column.cast(pl.Float64)
            if self.kind == "date":
                values = dates.from_serials(values).fill_null(values)
        else:
            values = self._parsed(column, table)
        infinite = values.is_infinite().fill_null(False)
        if infinite.any():
            raise table.bad_cell(column, infinite, "which is infinite. Give a finite number, or leave the cell empty.")
        return values.to_numpy()

    def vectors(self, table: Table) -> Matrix:
        """The values of a vector column: rows x `width`, with NaN for gaps."""
        name = self.name_in(table)
        return self._sparse_vectors(table, name) if name in table.sparse else self._listed_vectors(table)

    def lists(self, table: Table) -> pl.Series:
        """The names in each cell of a list column."""
        return cells.to_lists(self.raw(table), self._separator(table))

    def typed(self, table: Table) -> pl.Series:
        """The column in the Polars type of its kind."""
        if self.kind == "list":
            return self.lists(table)
        if self.kind == "vector":
            return pl.Series(self.name, self.vectors(table))
        if self.kind in ("category", "text"):
            text = cells.as_text(self.raw(table))
            return text.fill_null("") if self.kind == "text" else text.cast(pl.Categorical)
        values = pl.Series(self.name, self.numbers(table), nan_to_null=True)
        if self.kind == "number":
            return values
        return (values * 1000).cast(pl.Int64, strict=False).cast(pl.Datetime("ms"))

    def _sparse_vectors(self, table: Table, name: str) -> Matrix:
        """A sparse file's features, cut or padded to the `width` of the one that trained the model."""
        given = sparse.csr_array(table.sparse[name].matrix)
        kept = sparse.csr_array(given[:, self.base : self.base + self.width])
        if kept.nnz < given.nnz:
            warn(f"{table.source} has features outside those that the model was trained with. They are not used.")
        return with_width(kept, self.width)

    def _listed_vectors(self, table: Table) -> Array:
        """Rows x `width`, from cells that are each a gap, or list `width` items that are finite numbers or gaps."""
        lists = cells.split(self.raw(table), self._separator(table))
        sizes = lists.list.len().fill_null(0).to_numpy()
        full_rows = np.flatnonzero(sizes == self.width)
        items = lists.gather(full_rows).explode().cast(pl.String).head(len(full_rows) * self.width)
        numbers = items.cast(pl.Float64, strict=False)

        wrong = (sizes != self.width) & (sizes > 0)
        wrong_items = ~numbers.is_finite().fill_null(False) & ~numerals.is_gap(items)
        wrong[full_rows] = wrong_items.to_numpy().reshape(-1, self.width).any(axis=1)
        wrong &= ~numerals.is_gap(lists.list.join("")).to_numpy()
        if wrong.any():
            complaint = f"but takes {self.width} finite numbers. Mend it or leave it empty."
            raise table.bad_cell(self.raw(table), wrong, complaint)

        values = np.full((len(table), self.width), np.nan)
        values[full_rows] = numbers.to_numpy().reshape(-1, self.width)
        return values

    def _separator(self, table: Table) -> cells.Separators:
        """What separates the items in this column's cells: one mark for all, or a mark for each.

        It is the training file's, except in a cell that lacks it, has another, and was not a single name in training.
        """
        column = self.raw(table)
        if column.dtype.is_nested():
            return None
        if self.whole_names is None:
            return self._shared_separator(cells.as_text(column))
        return cells.separator_per_cell(column, self.separator, self._separates)

    def _separates(self, cell: str, mark: str, parts: list[str]) -> bool:
        """Whether a mark that is not the training file's parts the names in this cell."""
        return cell.lower() not in self._whole_names and not (mark == "," and self.commas)

    @cached_property
    def _whole_names(self) -> frozenset[str]:
        return frozenset(self.whole_names or ())

    def _shared_separator(self, text: pl.Series) -> str | None:
        """One separator for all these cells: the training file's, unless no cell has it and some show another."""
        trained = self.separator
        if trained not in (None, cells.BRACKETS) and text.str.contains(str(trained), literal=True).any():
            return trained
        guessed = cells.guess_separator(text)
        if guessed == "," and self.commas:
            return trained
        return guessed or trained

    def _parsed(self, column: pl.Series, table: Table) -> pl.Series:
        """The numbers or dates that a column of text spells. A cell that is neither one nor a gap is refused."""
        text = cells.as_text(column)
        values = self._parsed_dates(text, table) if self.kind == "date" else self._parsed_numbers(text, table)
        if not values.has_nulls():
            return values
        wrong = values.is_null() & ~numerals.is_gap(text)
        if wrong.any():
            remedy = f"Mend the cell or leave it empty, or train with --kind {quoted(self.name + '=category')}."
            only_first_is_wrong = wrong.arg_true().to_list() == [0] and len(table) > 1
            if table.header and only_first_is_wrong:
                remedy += " If this row holds units, delete it."
            raise table.bad_cell(column, wrong, f"but it is read as a column of {self.kind}s. {remedy}")
        return values

    def _parsed_numbers(self, text: pl.Series, table: Table) -> pl.Series:
        """The cells as floats, null where one is no number.

        The decimal mark is the user's; else the one that these cells show; else the whole file's; else training's.
        """
        assumed = file_spelling(table, self.name, "number", assumed=table.decimal or self.spelling)
        has_semicolons = table.guesses.get("separator") == "semicolon"  # Such files often have decimal commas.
        likely = table.stated_decimal or assumed
        if likely == "." or (likely is None and not has_semicolons):
            plain = numerals.plain_numbers(text)
            if plain is not None:
                return plain
        mark = table.stated_decimal or numerals.decimal_mark(text) or assumed
        if mark is None:
            self._warn_if_ambiguous(text, ",", "thousands comma")
            if has_semicolons:
                self._warn_if_ambiguous(text, ".", "decimal point")
        return numerals.to_numbers(text, mark or ".", self.unit)

    def _warn_if_ambiguous(self, text: pl.Series, mark: str, reading: str) -> None:
        """Warn if a cell such as 1,234 can be read in two ways. `reading` says what its `mark` is taken for."""
        doubtful = text.filter(numerals.is_ambiguous(text, mark))
        if len(doubtful):
            warn(f"In column {quoted(self.name)}, {doubtful[0]} is read with a {reading}. If not, use --decimal comma.")

    def _parsed_dates(self, text: pl.Series, table: Table) -> pl.Series:
        """The cells as seconds since 1970, null where one is no date.

        Day and month are in the user's order; else the one that these cells show; else the whole file's; else
        training's. If it matters and none of them says, that is an error.
        """
        assumed = file_spelling(table, self.name, "date", assumed=self.spelling)
        order = table.stated_dates or dates.day_order(text)
        if order is None and dates.order_matters(text):
            if assumed is None:
                doubtful = text.str.contains(r"^\d{1,2}[/-]").fill_null(False)
                complaint = "and no date shows whether the day comes first. Use --dates dmy or mdy."
                raise table.bad_cell(text, doubtful, complaint)
            order = assumed
        return dates.to_seconds(text, order, serials=True)


def infer_column(table: Table, name: str) -> Column:
    """How to read a column: as the kind that is stated, or else as its type says, or else as its cells suggest."""
    stated = table.kinds.get(name)
    if name in table.sparse:
        vectors = table.sparse[name]
        return Column(name, "vector", width=max(vectors.matrix.shape[1] - vectors.base, 1), base=vectors.base)
    if name in table.block_positions:
        return Column(name, stated or "number")
    column = table.column(name)
    if isinstance(column.dtype, pl.Struct) or column.dtype == pl.Binary:
        raise InputError(f"{table.source}: column {quoted(name)} has the type {column.dtype}. Unpack it or drop it.")
    kind = kind_of_type(column)
    if kind is not None and stated not in ("vector", "list"):
        return Column(name, stated or kind)
    return _column_from_text(table, name, stated)


def _column_from_text(table: Table, name: str, stated_kind: str | None) -> Column:
    """How to read a column by what a sample of its cells shows: its kind, unless that is stated, and its spelling."""
    column = table.column(name)
    sample = _sample(column)
    values = sample.filter(~numerals.is_gap(sample))
    mark = table.stated_decimal or numerals.decimal_mark(values) or table.decimal
    unit = numerals.common_unit(values)
    kind = stated_kind or kind_of_text(sample, mark or ".", unit)
    if kind == "number":
        are_flags = len(values) > 0 and numerals.are_flags(values)
        return Column(name, kind, spelling=None if are_flags else mark, unit=unit)
    if kind == "date":
        order = table.stated_dates or dates.day_order(cells.as_text(column))
        return Column(name, kind, spelling=order)
    if kind == "list":
        return _list_column(name, column, cells.guess_separator(values))
    if kind == "vector":
        return _vector_column(name, values)
    return Column(name, kind)


def _sample(column: pl.Series) -> pl.Series:
    """Some filled cells as text, from all over the column; or the first ones, if that finds too few."""
    present = column.drop_nulls()
    spread = cells.as_text(present.gather_every(max(1, len(column) // _SAMPLE_CELLS))).drop_nulls()
    return spread if len(spread) > _FEW_CELLS else cells.as_text(present).drop_nulls().head(_SAMPLE_CELLS)


def _vector_column(name: str, values: pl.Series) -> Column:
    """How to read a column of vectors. Its width is the commonest number of items in a cell."""
    separator = cells.guess_separator(values) or " "
    sizes = cells.split(values, separator).list.len()
    width = max([1, *sizes.mode()])
    return Column(name, "vector", separator, width=width, whole_names=())


def _list_column(name: str, column: pl.Series, separator: str | None) -> Column:
    """How to read a column of lists, with a note of the names that a later file's separators must not split."""
    names = cells.to_lists(column, separator).explode().drop_nulls().unique()
    whole_names = sorted({each.lower() for each in names.filter(cells.may_be_split(names))})
    return Column(name, "list", separator, commas=names.str.contains(",").any(), whole_names=tuple(whole_names))
