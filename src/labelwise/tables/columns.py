"""The kind of each feature column, found once from the training rows and then kept with the model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse

from labelwise.errors import InputError, check_choice, counted, quoted, require, warn
from labelwise.runtime.arrays import Array, Matrix, with_width
from labelwise.runtime.stored import stored
from labelwise.tables import cells, dates, numerals
from labelwise.tables.formats.spellings import file_spelling
from labelwise.tables.kinds import are_numbers, kind_of_text, kind_of_type
from labelwise.tables.number_columns import Doubt, Parsed, parse_numbers
from labelwise.tables.stacks import in_batches
from labelwise.tables.table import Table

KINDS = ("number", "date", "category", "list", "vector", "text")
_SAMPLE_CELLS = 5000
_FEW_CELLS = 50
"""An evenly spaced sample with no more filled cells than this is too small to show a column's kind."""
_MOST_DOUBTS = 5
"""So many doubts about a decimal mark get a warning each. The others share one."""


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
        return number_matrix(table, [self])[:, 0]

    def vectors(self, table: Table) -> Matrix:
        """The values of a vector column: rows x `width`, with NaN for gaps."""
        name = self.name_in(table)
        return self._sparse_vectors(table, name) if name in table.sparse else self._listed_vectors(table)

    def lists(self, table: Table) -> pl.Series:
        """The names in each cell of a list column."""
        return cells.to_lists(self.raw(table), self._separator(table))

    def _typed_others(self, table: Table) -> pl.Series:
        """A column of neither numbers nor dates, in the Polars type of its kind."""
        if self.kind == "list":
            return self.lists(table)
        if self.kind == "vector":
            return pl.Series(self.name, self.vectors(table))
        text = cells.as_text(self.raw(table))
        return text.fill_null("") if self.kind == "text" else text.cast(pl.Categorical)

    def _typed_numbers(self, numbers: Array) -> pl.Series:
        """What `numbers` gave, in the Polars type of this column's kind."""
        values = pl.Series(self.name, numbers, nan_to_null=True)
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

    def _scalar_cells(self, table: Table) -> pl.Series:
        """The cells of a number or date column. In a LIBSVM file, a row's target is a list of one item."""
        column = self.raw(table)
        return column.list.join(" ") if table.format == "libsvm" else column

    def _parsed_alone(self, column: pl.Series, table: Table) -> Parsed:
        """The values of a column that its type gives, or of one of dates that are written as text."""
        if column.dtype.is_temporal() and column.dtype != pl.Time:
            stamps = column.dt.total_milliseconds() if column.dtype == pl.Duration else column.dt.epoch("ms")
            return Parsed((stamps / 1000).to_numpy())
        if kind_of_type(column) == "number":
            values = column.cast(pl.Float64)
            if self.kind == "date":
                values = dates.from_serials(values).fill_null(values)
            return Parsed(values.to_numpy())
        text = cells.as_text(column)
        seconds = self._parsed_dates(text, table)
        return Parsed(seconds.to_numpy(), wrong=numerals.are_unread(text, seconds))

    def _check(self, parsed: Parsed, column: pl.Series, table: Table) -> None:
        """Refuse a cell that is neither a finite value nor a gap."""
        if parsed.wrong is not None and parsed.wrong.any():
            remedy = f"Mend the cell or leave it empty, or train with --kind {quoted(self.name + '=category')}."
            only_first_is_wrong = np.flatnonzero(parsed.wrong).tolist() == [0] and len(table) > 1
            if table.header and only_first_is_wrong:
                remedy += " If this row holds units, delete it."
            raise table.bad_cell(column, parsed.wrong, f"but it is read as a column of {self.kind}s. {remedy}")
        infinite = np.isinf(parsed.values)
        if infinite.any():
            raise table.bad_cell(column, infinite, "which is infinite. Give a finite number, or leave the cell empty.")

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


def number_matrix(table: Table, columns: Sequence[Column]) -> Array:
    """Rows x these number and date columns, with NaN for gaps. A date is in seconds.

    Of the columns with a bad cell, the error names the first.
    """
    by_column = np.empty((len(columns), len(table)))
    doubts: list[tuple[str, Doubt]] = []
    try:
        for position, (column, raw, parsed) in enumerate(_parsed_columns(table, columns)):
            doubts += [(column.name, doubt) for doubt in parsed.doubts]
            column._check(parsed, raw, table)
            by_column[position] = parsed.values
    finally:  # A doubt may explain the error.
        _warn_of_doubts(doubts)
    return by_column.T


def _parsed_columns(table: Table, columns: Sequence[Column]) -> Iterator[tuple[Column, pl.Series, Parsed]]:
    """Each column in order, with its cells and their values. Numbers that are written as text are parsed together."""
    for batch in in_batches(columns, len(table)):
        raws = [column._scalar_cells(table) for column in batch]
        written = [
            position
            for position, (column, raw) in enumerate(zip(batch, raws, strict=True))
            if column.kind != "date" and kind_of_type(raw) in (None, "category")
        ]
        numbers = _written_numbers(table, [batch[at] for at in written], [raws[at] for at in written])
        by_position = dict(zip(written, numbers, strict=True))
        for position, (column, raw) in enumerate(zip(batch, raws, strict=True)):
            yield column, raw, by_position.get(position) or column._parsed_alone(raw, table)


def _written_numbers(table: Table, columns: Sequence[Column], raws: Sequence[pl.Series]) -> list[Parsed]:
    """The numbers in these cells of text. A column that shows no decimal mark has the file's, or else training's."""
    if not columns:
        return []
    assumed = [file_spelling(table, column.name, "number", table.decimal or column.spelling) for column in columns]
    return parse_numbers(table, cells.stacked_text(raws), assumed, units=[column.unit for column in columns])


def _warn_of_doubts(doubts: list[tuple[str, Doubt]]) -> None:
    """Warn of cells such as 1,234 that can be read in two ways. Each comes with its column's name."""
    for name, doubt in doubts[:_MOST_DOUBTS]:
        warn(f"In column {quoted(name)}, {doubt.cell} is read with a {doubt.reading}. If not, use --decimal comma.")
    if others := {name for name, _ in doubts[_MOST_DOUBTS:]}:
        warn(f"The decimal mark is also in doubt in {counted(len(others), 'column')}. Say which it is with --decimal.")


def typed_frame(table: Table, columns: Sequence[Column]) -> pl.DataFrame:
    """These columns, each in the Polars type of its kind."""
    scalars = [column for column in columns if column.kind in ("number", "date")]
    numbers = dict(zip((column.name for column in scalars), number_matrix(table, scalars).T, strict=True))
    return pl.DataFrame(
        [
            column._typed_numbers(numbers[column.name]) if column.name in numbers else column._typed_others(table)
            for column in columns
        ]
    )


def infer_column(table: Table, name: str) -> Column:
    """As `infer_columns`, for one."""
    return infer_columns(table, [name])[0]


def infer_columns(table: Table, names: Sequence[str]) -> tuple[Column, ...]:
    """How to read each column: as the kind that is stated, or else as its type says, or else as its cells suggest."""
    declared = {name: column for name in names if (column := _declared_column(table, name))}
    others = [name for name in names if name not in declared]
    batches = in_batches(others, min(len(table), 2 * _SAMPLE_CELLS))
    guessed = {column.name: column for batch in batches for column in _columns_from_text(table, batch)}
    return tuple(declared.get(name) or guessed[name] for name in names)


def _declared_column(table: Table, name: str) -> Column | None:
    """How to read a column whose place or type says enough; None if its cells must tell."""
    stated = table.kinds.get(name)
    if name in table.sparse:
        vectors = table.sparse[name]
        return Column(name, "vector", width=max(vectors.matrix.shape[1] - vectors.base, 1), base=vectors.base)
    if name in table.block_positions:
        return Column(name, stated or "number")
    column = table.column(name)
    if isinstance(column.dtype, pl.Struct | pl.Binary):
        raise InputError(f"{table.source}: column {quoted(name)} has the type {column.dtype}. Unpack it or drop it.")
    kind = kind_of_type(column)
    if kind is not None and stated not in ("vector", "list"):
        return Column(name, stated or kind)
    return None


def _columns_from_text(table: Table, names: Sequence[str]) -> Iterator[Column]:
    """How to read columns by what a sample of each one's cells shows. Those of numbers are told all at once."""
    is_short = len(table) < 2 * _SAMPLE_CELLS  # Every filled cell is then in the sample.
    samples = cells.stacked_text([column if is_short else _sample(column) for column in map(table.column, names)])
    values = samples.filter(~numerals.is_gap(samples.cells))
    marks = [table.stated_decimal or shown or table.decimal for shown in numerals.decimal_marks(values)]
    units = numerals.common_units(values)
    are_flags = numerals.are_flags(values)
    look_numeric = are_flags | are_numbers(values, marks, units)
    for position, name in enumerate(names):
        stated_kind = table.kinds.get(name)
        if stated_kind == "number" or (stated_kind is None and look_numeric[position]):
            spelling = None if are_flags[position] else marks[position]
            yield Column(name, "number", spelling=spelling, unit=units[position])
        else:
            yield _column_of_other_kind(table, name, stated_kind)


def _column_of_other_kind(table: Table, name: str, stated_kind: str | None) -> Column:
    """How to read a column of text that holds no numbers: its kind, unless that is stated, and its spelling."""
    column = table.column(name)
    sample = _sample(column)
    values = sample.filter(~numerals.is_gap(sample))
    kind = stated_kind or kind_of_text(sample)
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
