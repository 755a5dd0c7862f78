"""Numbers as people write them: 1,234.5 or 1.234,5, with a currency, a percent sign or a unit."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from labelwise.runtime.arrays import Array
from labelwise.tables.stacks import Stack

_GAPS = ["", "na", "n/a", "nan", "null", "none", "?", "-", "\u2013", "\u2014", "#n/a", "<na>", "nat", "\\n"]
_FLAGS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_CURRENCY = "(?:USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD)"
_DECORATION = rf"^{_CURRENCY}\s|\s{_CURRENCY}$|[\p{{Sc}}%\s'\u2019]|^(?:US|R|C|A)\$"
"""What may stand around or within a number: a currency, a percent sign, spaces and apostrophes."""
_NUMERAL = re.compile(r"\s*[-+\u2212(]?[$€£¥]?\s?-?(\d[\d.,'\s]*|[.,]\d+)([eE][-+]?\d+)?\s?[%$€£)]?\s*")
_FORMS = {
    ".": r"^[-+]?(?:(?:[1-9]|\d{2,3})(?:,\d{2,3})*,\d{3}|\d*)(?:\.\d*)?(?:[eE][-+]?\d+)?$",
    ",": r"^[-+]?(?:(?:[1-9]|\d{2,3})(?:\.\d{3})+|\d*)(?:,\d*)?(?:[eE][-+]?\d+)?$",
}
"""A number's pattern for each decimal mark. The other mark may group its digits, but not after a lone 0."""
_EITHER_WAY = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
"""Such as 1,234 or 1.234, whose mark may group thousands or start the decimals."""
_NEEDS_UNDECORATING = r"[^-+0-9.,eE]"
_UNIT = r"\d\s?(\p{L}[\p{L}/°²³]{0,5}|°\p{L}?)$"


def is_numeral(cell: str) -> bool:
    """Whether the cell looks like a number in any spelling."""
    return _NUMERAL.fullmatch(cell) is not None


def is_gap(text: pl.Series) -> pl.Series:
    """Where a column of numbers or dates has no value. In a column of names, "NA" is a name."""
    return text.str.to_lowercase().is_in(_GAPS).fill_null(True)


def are_unread(text: pl.Series, values: pl.Series) -> Array:
    """Which cells have no value, though they are no gap."""
    unread = values.is_null().to_numpy().copy()
    if unread.any():
        unread[unread] = ~is_gap(text.filter(unread)).to_numpy()
    return unread


def are_flags(text: Stack) -> Array:
    """For each column, whether it has cells, and every one is true, false, yes or no."""
    return np.asarray(text.share(text.cells.str.contains(f"^(?i:{'|'.join(_FLAGS)})$")) == 1)


def common_units(text: Stack) -> list[str | None]:
    """For each column, the unit that follows most numbers, if no other follows any."""
    with_units = text.filter(text.cells.str.contains(_UNIT))
    are_common = with_units.sizes > text.sizes / 2
    found: list[str | None] = [None] * len(are_common)
    if are_common.any():
        candidates = with_units.columns(are_common)
        units = Stack(candidates.cells.str.extract(_UNIT), candidates.sizes)
        for position, column in zip(np.flatnonzero(are_common), units, strict=True):
            found[position] = column[0] if column.n_unique() == 1 else None
    return found


def decimal_marks(text: Stack) -> list[str | None]:
    """For each column, the decimal mark, "." or ",", that more of its cells show; None in a tie.

    A cell such as 1,234 shows neither.
    """
    bare = _undecorated(text.cells, None)
    telling = bare.str.contains("[.,]") & ~bare.str.contains(_EITHER_WAY)
    points, commas = (text.count(telling & bare.str.contains(_FORMS[mark])) for mark in ".,")
    return [{1: ".", -1: ",", 0: None}[lead] for lead in np.sign(points - commas).tolist()]


def decimal_mark(text: pl.Series) -> str | None:
    """As `decimal_marks`, for one column."""
    return decimal_marks(Stack.of([text]))[0]


def is_ambiguous(text: pl.Series, mark: str) -> pl.Series:
    """For each cell, whether its value depends on whether `mark` groups thousands or starts the decimals."""
    bare = _undecorated(text, None)
    return (bare.str.contains(_EITHER_WAY) & bare.str.contains(mark, literal=True)).fill_null(False)


def with_plain_point(number: str) -> str:
    """A number that is known to have a decimal point, with a 0 added if the point could group thousands: 1.2340."""
    return number + "0" if re.match(_EITHER_WAY, number) else number


def plain_numbers(text: pl.Series, decimal: str) -> pl.Series:
    """As floats, the cells that are written as a program would, with this mark alone. This is the quick way."""
    if decimal == ",":  # A point may group digits there, so the cast must not take it.
        text = text.str.replace_many([",", "."], [".", "?"])
    return text.cast(pl.Float64, strict=False).fill_nan(None)


def to_numbers(text: pl.Series, decimal: str = ".", unit: str | None = None) -> pl.Series:
    """The cells as floats, null where one is no number. 12% is 0.12, true and yes are 1, and `unit` is dropped."""
    numbers = plain_numbers(text, decimal)
    others = np.flatnonzero(are_unread(text, numbers))
    if len(others):
        numbers = numbers.scatter(others, _decorated_numbers(text.gather(others), decimal, unit))
    return numbers


def numbers_by_spelling(
    text: Stack, marks: Sequence[str | None], units: Sequence[str | None]
) -> Iterator[tuple[Array, Stack, pl.Series]]:
    """For each set of columns that share a decimal mark and a unit: which they are, their cells, and `to_numbers`."""
    spellings = [(mark or ".", unit) for mark, unit in zip(marks, units, strict=True)]
    for (mark, unit), chosen, alike in text.grouped(spellings):
        yield chosen, alike, to_numbers(alike.cells, mark, unit)


def _decorated_numbers(text: pl.Series, decimal: str, unit: str | None) -> pl.Series:
    """As `to_numbers`, the slow way that reads any spelling. No cell may be null."""
    bare = _undecorated(text, unit)
    grouping_mark = "," if decimal == "." else "."
    digits = bare.str.replace_all(grouping_mark, "", literal=True).str.replace(",", ".", literal=True)
    # A cell that cannot be in this form is still read if it is a plain number: 0.5 among 1,5 and 2,5.
    value = pl.when(bare.str.contains(_FORMS[decimal])).then(digits.cast(pl.Float64, strict=False))
    flags = text.str.to_lowercase().replace_strict(_FLAGS, default=None, return_dtype=pl.Float64)
    numbers = pl.select(pl.coalesce(value.otherwise(bare.cast(pl.Float64, strict=False)), flags)).to_series()
    # Polars would round differently when every cell has a percent sign, as it then multiplies by 0.01.
    divisors = np.where(text.str.contains("%", literal=True).to_numpy(), 100, 1)
    return pl.Series(numbers.to_numpy() / divisors, nan_to_null=True)


def _undecorated(text: pl.Series, unit: str | None) -> pl.Series:
    """The cells without their unit, currency, percent sign and spaces, and with (4) as -4."""
    if unit:
        text = text.str.strip_suffix(unit)
    decorated = text.str.contains(_NEEDS_UNDECORATING).arg_true()
    if decorated.is_empty():
        return text
    return text.clone().scatter(decorated, _without_decoration(text.gather(decorated)))


def _without_decoration(text: pl.Series) -> pl.Series:
    text = text.str.normalize("NFKC").str.replace("\u2212", "-", literal=True)
    # A space groups thousands only before three digits. Any other becomes an x, so that "3 4" is no number.
    text = text.str.replace(r"(\d)\s+(\d{1,2}\b|\d{4})", "${1}x${2}")
    return text.str.replace_all(_DECORATION, "").str.replace(r"^\((.*)\)$", "-${1}")
