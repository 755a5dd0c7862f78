"""Guess what a column holds: numbers, dates, categories, lists, vectors or text."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from labelwise.runtime.arrays import Array
from labelwise.tables import cells, dates, numerals
from labelwise.tables.stacks import Stack

_MOSTLY = 0.8
"""A column in which more than this share of cells are of one kind is of that kind, with mistakes in it."""
_SAMPLE_DATES = 200
_SAMPLE_VECTORS = 500
_MOST_CODES = 0.05
"""If more than this share of cells have leading zeros, as 007 has, the column holds names and not numbers."""
_NEARLY_ALL = 0.999
"""Lists of whole numbers are vectors only if more than this share have one length. Otherwise they are lists of ids."""

# The cells of a list column.
_LEAST_SEPARATED = 0.05
"""At least this share of them hold the separator."""
_MOST_NAME_WORDS = 3
_MOST_NAME_BYTES = 30
"""On average, their names are no longer than these."""
_LEAST_RECURRING = 0.1
"""More than this share of their names occur several times."""

# The cells of a text column, on average. Any other cells are categories.
_LONG_WORDS = 4
_LONG_BYTES = 40
"""Cells longer than either of these are texts."""
_PHRASE_WORDS = 2.5
_MOST_PHRASE_CATEGORIES = 50
"""So are cells of more than `_PHRASE_WORDS`, if more than this many are distinct."""
_SEVERAL_WORDS = 1.2
_MOST_REPEATED = 0.3
"""So are cells of more than `_SEVERAL_WORDS`, if less than this share of them occur several times."""
_UNSPACED_WORDS = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{4}"
"""Four letters of a script that puts no spaces between its words."""


def kind_of_type(column: pl.Series) -> str | None:
    """The kind that the column's type implies, or None if its cells must tell."""
    dtype = column.dtype  # It is asked for its class, as comparing types takes ten times as long.
    if isinstance(dtype, pl.String):
        return None
    if dtype.is_numeric() or isinstance(dtype, pl.Boolean | pl.Null | pl.Duration):
        return "number"
    if isinstance(dtype, pl.Date | pl.Datetime):
        return "date"
    return "category" if isinstance(dtype, pl.Categorical | pl.Enum) else None


def are_numbers(values: Stack, decimal_marks: Sequence[str | None], units: Sequence[str | None]) -> Array:
    """For each column's sample, without its gaps: whether it is empty, or mostly numbers that are no codes or lists.

    Each column has a decimal mark and a unit such as "kg", or None.
    """
    shares = np.empty(len(values.sizes))
    for chosen, alike, numbers in numerals.numbers_by_spelling(values, decimal_marks, units):
        shares[chosen] = alike.share(numbers.is_not_null() & alike.cells.str.contains(r"\d|(?i:inf)"))
    are_codes = values.share(values.cells.str.contains(r"^0\d+$")) > _MOST_CODES
    are_lists = np.array([mark == "," for mark in decimal_marks])
    if are_lists.any():  # Beside "4,5,6", "1,2" is a list too.
        are_lists &= values.count(values.cells.str.contains(r"^\d+,\d{1,2},")) > 0
    return np.asarray((values.sizes == 0) | ((shares > _MOSTLY) & ~are_codes & ~are_lists))


def kind_of_text(sample: pl.Series) -> str:
    """The kind that a sample of a column's filled cells suggests, if they are neither numbers nor flags."""
    values = sample.filter(~numerals.is_gap(sample))
    if _are_dates(values.head(_SAMPLE_DATES)):
        return "date"
    separator = cells.guess_separator(values)
    if _are_vectors(values.head(_SAMPLE_VECTORS), separator or " "):
        return "vector"
    if separator == cells.BRACKETS or (separator and _are_lists(sample, separator)):
        return "list"
    return "text" if _are_texts(sample) else "category"


def mean_of(values: pl.Series) -> float:
    """The mean of some numbers, or the share of some booleans that are true."""
    return float(np.mean(values.to_numpy()))


def mean_words(texts: pl.Series) -> float:
    return mean_of(texts.str.count_matches(r"\S+"))


def _are_dates(values: pl.Series) -> bool:
    seconds = dates.to_seconds(values, dates.day_order(values))
    return mean_of(seconds.is_not_null()) > _MOSTLY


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
    are_whole = (numbers == numbers.round()).all()
    return mean_of(sizes == usual_size) > (_NEARLY_ALL if are_whole else _MOSTLY)


def _are_lists(sample: pl.Series, separator: str) -> bool:
    """Lists are made of short names that come back in other rows; the clauses of prose are long, and do not."""
    if mean_of(sample.str.contains(separator, literal=True)) < _LEAST_SEPARATED:
        return False
    names = cells.to_lists(sample, separator).explode().drop_nulls()
    if len(names) == 0:
        return False
    are_short = mean_words(names) <= _MOST_NAME_WORDS and mean_of(names.str.len_bytes()) <= _MOST_NAME_BYTES
    return are_short and mean_of(names.is_duplicated()) > _LEAST_RECURRING


def _are_texts(sample: pl.Series) -> bool:
    """Texts are long, or else have several words and seldom repeat."""
    words = mean_words(sample)
    are_long = words > _LONG_WORDS or mean_of(sample.str.len_bytes()) > _LONG_BYTES
    are_varied_phrases = words > _PHRASE_WORDS and sample.n_unique() > _MOST_PHRASE_CATEGORIES
    if are_long or are_varied_phrases:
        return True
    have_several_words = words > _SEVERAL_WORDS or mean_of(sample.str.contains(_UNSPACED_WORDS)) > 0.5
    return have_several_words and mean_of(sample.is_duplicated()) < _MOST_REPEATED
