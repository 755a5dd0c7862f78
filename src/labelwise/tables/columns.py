"""The kind of each feature column, found once from the training rows and then kept with the model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse

from labelwise.errors import InputError, check_choice, quoted, require, warn
from labelwise.runtime.arrays import Array, Matrix
from labelwise.runtime.stored import stored
from labelwise.tables import cells, dates, numerals
from labelwise.tables.formats.spellings import file_spelling
from labelwise.tables.table import Table

KINDS = ("number", "date", "category", "list", "vector", "text")
_MOSTLY = 0.8
"""A column in which more than this share of cells are numbers is a column of numbers with mistakes in it."""


@stored("table.column")
@dataclass(frozen=True)
class Column:
    name: str
    kind: str
    separator: str | None = None
    spelling: str | None = None
    """A number's decimal mark or a date's order, for a later file whose own cells do not show theirs."""
    unit: str | None = None
    width: int = 1
    base: int = 0
    """The index that a sparse file gives a vector's first entry."""
    commas: bool = False
    """Whether a list's names hold commas, so that a later file's commas do not separate them."""
    whole_names: tuple[str, ...] | None = None
    """The names, in lower case, that look like lists themselves. With None, a table's cells share one separator."""

    def __post_init__(self) -> None:
        check_choice(f"The kind of column {quoted(self.name)}", self.kind, KINDS)
        require(isinstance(self.name, str) and isinstance(self.width, int) and isinstance(self.base, int), "a column")
        require(
            self.separator != "" and all(isinstance(own, str | None) for own in (self.separator, self.unit)), "marks"
        )
        require(
            self.spelling in (None, ".", ",", "dmy", "mdy") and self.base in (0, 1) and self.width >= 1, "a reading"
        )
        require(all(isinstance(name, str) for name in self.whole_names or ()), "names")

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
            values = dates.from_serials(values).fill_null(values) if self.kind == "date" else values
        else:
            text = cells.as_text(column)
            values = self._seconds(text, table) if self.kind == "date" else self._numbers(text, table)
            if values.has_nulls() and (wrong := values.is_null() & ~numerals.is_gap(text)).any():
                remedy = f"Mend the cell or leave it empty, or train with --kind {quoted(self.name + '=category')}."
                if table.header and wrong.arg_true().to_list() == [0] and len(table) > 1:
                    remedy += " If this row holds units, delete it."
                raise table.bad_cell(column, wrong, f"but it is read as a column of {self.kind}s. {remedy}")
        if (infinite := values.is_infinite().fill_null(False)).any():
            raise table.bad_cell(column, infinite, "which is infinite. Give a finite number, or leave the cell empty.")
        return values.to_numpy()

    def vectors(self, table: Table) -> Matrix:
        """Rows x `width`. A sparse file may be narrower or wider than the one that trained the model."""
        if (name := table.require(self.name, "though the model was trained with it")) in table.sparse:
            given = sparse.csr_array(table.sparse[name].matrix)
            kept = sparse.csr_array(given[:, self.base : self.base + self.width])
            if kept.nnz < given.nnz:
                warn(f"{table.source} has features outside those that the model was trained with. They are not used.")
            return sparse.csr_array((kept.data, kept.indices, kept.indptr), shape=(len(table), self.width))
        lists = cells.split(self.raw(table), self._separator(table))
        sizes, values = lists.list.len().fill_null(0).to_numpy(), np.full((len(table), self.width), np.nan)
        text = lists.filter(sizes == self.width).explode().cast(pl.String)
        found, wrong = text.cast(pl.Float64, strict=False), (sizes != self.width) & (sizes > 0)
        values[sizes == self.width] = found.to_numpy()[: (sizes == self.width).sum() * self.width].reshape(
            -1, self.width
        )
        faulty = (~found.is_finite().fill_null(False) & ~numerals.is_gap(text)).to_numpy()
        wrong[np.flatnonzero(sizes == self.width)[np.flatnonzero(faulty) // self.width]] = True
        if (wrong := wrong & ~numerals.is_gap(lists.list.join("")).to_numpy()).any():
            raise table.bad_cell(
                self.raw(table), wrong, f"but takes {self.width} finite numbers. Mend it or leave it empty."
            )
        return values

    def lists(self, table: Table) -> pl.Series:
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
        return values if self.kind == "number" else (values * 1000).cast(pl.Int64, strict=False).cast(pl.Datetime("ms"))

    def _separator(self, table: Table) -> cells.Separators:
        """The training file's, except in a cell that lacks it, shows another, and is no name of training."""
        if (column := self.raw(table)).dtype.is_nested():
            return None
        if self.whole_names is None:
            return self._shared_separator(cells.as_text(column))
        return cells.separator_per_cell(column, self.separator, self._separates)

    def _separates(self, cell: str, mark: str, parts: list[str]) -> bool:
        return cell.lower() not in self._whole_names and not (mark == "," and self.commas)

    @cached_property
    def _whole_names(self) -> frozenset[str]:
        return frozenset(self.whole_names or ())

    def _shared_separator(self, text: pl.Series) -> str | None:
        """Without `whole_names`: the training file's, unless no cell has it and some show another."""
        trained = self.separator
        if trained not in (None, cells.BRACKETS) and text.str.contains(str(trained), literal=True).any():
            return trained
        guessed = cells.guess_separator(text)
        return trained if guessed == "," and self.commas else guessed or trained

    def _numbers(self, text: pl.Series, table: Table) -> pl.Series:
        mark = file_spelling(table, self.name, "number", assumed=table.decimal or self.spelling)
        semicolons = table.guesses.get("separator") == "semicolon"
        if (table.stated_decimal or mark) == "." or (table.stated_decimal is mark is None and not semicolons):
            plain = text.cast(pl.Float64, strict=False).fill_nan(None)
            if plain.null_count() == text.null_count():
                return plain
        mark = table.stated_decimal or numerals.decimal_mark(text) or mark
        for sign, reading in ((",", "thousands comma"), (".", "decimal point"))[: 0 if mark else 1 + semicolons]:
            if (doubtful := numerals.is_ambiguous(text, sign)).any():
                cell = text.filter(doubtful)[0]
                warn(f"In column {quoted(self.name)}, {cell} is read with a {reading}. If not, use --decimal comma.")
        return numerals.to_numbers(text, mark or ".", self.unit)

    def _seconds(self, text: pl.Series, table: Table) -> pl.Series:
        order = table.stated_dates or dates.day_order(text) or "dmy"
        usual = file_spelling(table, self.name, "date", assumed=self.spelling)
        if order == "either" and usual is None:
            doubtful = text.str.contains(r"^\d{1,2}[/-]").fill_null(False)
            raise table.bad_cell(
                text, doubtful, "and no date shows whether the day comes first. Use --dates dmy or mdy."
            )
        return dates.to_seconds(text, str(usual if order == "either" else order), serials=True)


def infer_column(table: Table, name: str) -> Column:
    stated = table.kinds.get(name)
    if name in table.sparse:
        own = table.sparse[name]
        return Column(name, "vector", width=max(own.matrix.shape[1] - own.base, 1), base=own.base)
    if name in table.block_positions:
        return Column(name, stated or "number")
    column = table.column(name)
    if isinstance(column.dtype, pl.Struct) or column.dtype == pl.Binary:
        raise InputError(f"{table.source}: column {quoted(name)} has the type {column.dtype}. Unpack it or drop it.")
    if (kind := _kind_of_type(column)) and stated not in ("vector", "list"):
        return Column(name, stated or kind)
    sample = cells.as_text(column.drop_nulls().gather_every(max(1, len(column) // 5000))).drop_nulls()
    sample = sample if len(sample) > 50 else cells.as_text(column.drop_nulls()).drop_nulls().head(5000)
    values = sample.filter(~numerals.is_gap(sample))
    mark, unit = table.stated_decimal or numerals.decimal_mark(values) or table.decimal, numerals.common_unit(values)
    kind = stated or _kind_of_text(sample, values, mark or ".", unit)
    if kind == "number":
        return Column(name, kind, spelling=None if len(values) and numerals.are_flags(values) else mark, unit=unit)
    if kind == "date":
        order = table.stated_dates or dates.day_order(cells.as_text(column))
        return Column(name, kind, spelling=None if order == "either" else order)
    separator = cells.guess_separator(values) if kind in ("list", "vector") else None
    if kind == "list":
        return _list_column(name, column, separator)
    if kind != "vector":
        return Column(name, kind)
    sizes = cells.split(values, separator or " ").list.len()
    width = max(int(sizes.mode().sort()[-1]) if len(sizes) else 1, 1)
    return Column(name, kind, separator or " ", width=width, whole_names=())


def _list_column(name: str, column: pl.Series, separator: str | None) -> Column:
    names = cells.to_lists(column, separator).explode().drop_nulls().unique()
    whole_names = sorted({each.lower() for each in names.filter(cells.may_be_split(names))})
    return Column(name, "list", separator, commas=names.str.contains(",").any(), whole_names=tuple(whole_names))


def _kind_of_type(column: pl.Series) -> str | None:
    if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null, pl.Duration):
        return "number"
    if column.dtype in (pl.Date, pl.Datetime):
        return "date"
    return "category" if column.dtype in (pl.Categorical, pl.Enum) else None


def _kind_of_text(sample: pl.Series, values: pl.Series, mark: str, unit: str | None) -> str:
    if len(values) == 0 or numerals.are_flags(values):
        return "number"
    # Codes such as 007 are names; and "1,2" among "3" and "4,5,6" is a list.
    coded = _share(values.str.contains(r"^0\d+$")) > 0.05
    listing = mark == "," and values.str.contains(r"^\d+,\d{1,2},").any()
    numbers = numerals.to_numbers(values, mark, unit).is_not_null() & values.str.contains(r"\d|(?i:inf)")
    if _share(numbers) > _MOSTLY and not coded and not listing:
        return "number"
    first = values.head(200)
    if _share(dates.to_seconds(first, "mdy" if dates.day_order(first) == "mdy" else "dmy").is_not_null()) > _MOSTLY:
        return "date"
    separator = cells.guess_separator(values)
    if _is_vector(values.head(500), separator or " "):
        return "vector"
    if separator == cells.BRACKETS or (separator and _is_list(sample, separator)):
        return "list"
    words = _share(sample.str.count_matches(r"\S+"))
    repeated = _share(sample.is_duplicated())
    long = words > 4 or _share(sample.str.len_bytes()) > 40 or (words > 2.5 and sample.n_unique() > 50)
    unspaced = _share(sample.str.contains(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{4}")) > 0.5
    return "text" if long or ((words > 1.2 or unspaced) and repeated < 0.3) else "category"


def _is_vector(values: pl.Series, separator: str) -> bool:
    lists = cells.split(values, separator)
    sizes, entries = lists.list.len(), lists.explode().drop_nulls()
    numbers = entries.filter(~numerals.is_gap(entries)).cast(pl.Float64, strict=False)
    if len(numbers) == 0 or numbers.has_nulls() or (usual := sizes.mode().max()) in (0, 1):
        return False
    # Lists of whole numbers that differ in length are lists of ids.
    return _share(sizes == usual) > (0.999 if (numbers == numbers.round()).all() else _MOSTLY)


def _is_list(sample: pl.Series, separator: str) -> bool:
    """Lists are made of short names that come back in other rows; the clauses of prose are long, and do not."""
    if _share(sample.str.contains(separator, literal=True)) < 0.05:
        return False
    names = cells.to_lists(sample, separator).explode().drop_nulls()
    short = len(names) > 0 and _share(names.str.count_matches(r"\S+")) <= 3 and _share(names.str.len_bytes()) <= 30
    return short and _share(names.is_duplicated()) > 0.1


def _share(values: pl.Series) -> float:
    return float(np.mean(values.to_numpy()))
