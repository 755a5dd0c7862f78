"""Guess what a column holds: numbers, dates, categories, lists, vectors or text."""

import numpy as np
import polars as pl

from labelwise.tables import cells, dates, numerals

_MOSTLY = 0.8
"""A column in which more than this share of cells are of one kind is of that kind, with mistakes in it."""


def kind_of_type(column: pl.Series) -> str | None:
    """The kind that the column's type implies, or None if its cells must tell."""
    if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null, pl.Duration):
        return "number"
    if column.dtype in (pl.Date, pl.Datetime):
        return "date"
    return "category" if column.dtype in (pl.Categorical, pl.Enum) else None


def kind_of_text(sample: pl.Series, decimal_mark: str, unit: str | None) -> str:
    """The kind that a sample of a column's filled cells suggests."""
    values = sample.filter(~numerals.is_gap(sample))
    if len(values) == 0 or numerals.are_flags(values) or _are_numbers(values, decimal_mark, unit):
        return "number"
    if _are_dates(values.head(200)):
        return "date"
    separator = cells.guess_separator(values)
    if _are_vectors(values.head(500), separator or " "):
        return "vector"
    if separator == cells.BRACKETS or (separator and _are_lists(sample, separator)):
        return "list"
    return "text" if _are_texts(sample) else "category"


def mean_of(values: pl.Series) -> float:
    """The mean of some numbers, or the share of some booleans that are true."""
    return float(np.mean(values.to_numpy()))


def mean_words(texts: pl.Series) -> float:
    return mean_of(texts.str.count_matches(r"\S+"))


def _are_numbers(values: pl.Series, decimal_mark: str, unit: str | None) -> bool:
    if mean_of(values.str.contains(r"^0\d+$")) > 0.05:  # Codes such as 007 are names.
        return False
    if decimal_mark == "," and values.str.contains(r"^\d+,\d{1,2},").any():  # Beside "4,5,6", "1,2" is a list too.
        return False
    is_number = numerals.to_numbers(values, decimal_mark, unit).is_not_null() & values.str.contains(r"\d|(?i:inf)")
    return mean_of(is_number) > _MOSTLY


def _are_dates(values: pl.Series) -> bool:
    order = "mdy" if dates.day_order(values) == "mdy" else "dmy"
    return mean_of(dates.to_seconds(values, order).is_not_null()) > _MOSTLY


def _are_vectors(values: pl.Series, separator: str) -> bool:
    """Vectors are lists of two or more numbers, as many in nearly every cell."""
    lists = cells.split(values, separator)
    items = lists.explode().drop_nulls()
    numbers = items.filter(~numerals.is_gap(items)).cast(pl.Float64, strict=False)
    if len(numbers) == 0 or numbers.has_nulls():
        return False
    sizes = lists.list.len()
    usual_size = sizes.mode().max()
    if usual_size in (0, 1):
        return False
    may_be_ids = (numbers == numbers.round()).all()  # They are, if the lists differ at all in length.
    return mean_of(sizes == usual_size) > (0.999 if may_be_ids else _MOSTLY)


def _are_lists(sample: pl.Series, separator: str) -> bool:
    """Lists are made of short names that come back in other rows; the clauses of prose are long, and do not."""
    if mean_of(sample.str.contains(separator, literal=True)) < 0.05:
        return False
    names = cells.to_lists(sample, separator).explode().drop_nulls()
    are_short = len(names) > 0 and mean_words(names) <= 3 and mean_of(names.str.len_bytes()) <= 30
    return are_short and mean_of(names.is_duplicated()) > 0.1


def _are_texts(sample: pl.Series) -> bool:
    """Texts are long, or else have several words and seldom repeat."""
    words = mean_words(sample)
    if words > 4 or mean_of(sample.str.len_bytes()) > 40 or (words > 2.5 and sample.n_unique() > 50):
        return True
    script_has_no_spaces = mean_of(sample.str.contains(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{4}")) > 0.5
    return (words > 1.2 or script_has_no_spaces) and mean_of(sample.is_duplicated()) < 0.3
