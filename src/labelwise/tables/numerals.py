"""Numbers as people write them: 1,234.5 or 1.234,5, with a currency, a percent sign or a unit."""

import re

import polars as pl

_GAPS = ["", "na", "n/a", "nan", "null", "none", "?", "-", "\u2013", "\u2014", "#n/a", "<na>", "nat", "\\n"]
_FLAGS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_CURRENCY = "(?:USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD)"
_DECORATION = rf"^{_CURRENCY}\s|\s{_CURRENCY}$|[\p{{Sc}}%\s'\u2019]|^(?:US|R|C|A)\$"
"""What may stand around or within a number: a currency, a percent sign, spaces and apostrophes."""
_NUMERAL = re.compile(r"\s*[-+\u2212(]?[$€£¥]?\s?-?(\d[\d.,'\s]*|[.,]\d+)([eE][-+]?\d+)?\s?[%$€£)]?\s*")
_FORMS = {
    ".": r"^[-+]?(?:\d{1,3}(?:,\d{2,3})*,\d{3}|\d*)(?:\.\d*)?(?:[eE][-+]?\d+)?$",
    ",": r"^[-+]?(?:\d{1,3}(?:\.\d{3})+|\d*)(?:,\d*)?(?:[eE][-+]?\d+)?$",
}
"""A number's pattern for each decimal mark. The other mark may group its digits."""
_EITHER_WAY = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
"""Such as 1,234 or 1.234, whose mark may group thousands or start the decimals."""
_UNIT = r"\d\s?(\p{L}[\p{L}/°²³]{0,5}|°\p{L}?)$"


def is_numeral(cell: str) -> bool:
    """Whether the cell looks like a number in any spelling."""
    return _NUMERAL.fullmatch(cell) is not None


def is_gap(text: pl.Series) -> pl.Series:
    """Where a column of numbers or dates has no value. In a column of names, "NA" is a name."""
    return text.str.to_lowercase().is_in(_GAPS).fill_null(True)


def are_flags(text: pl.Series) -> bool:
    """Whether every cell is true, false, yes or no."""
    return text.str.to_lowercase().is_in(list(_FLAGS)).all()


def common_unit(text: pl.Series) -> str | None:
    """The unit that follows most numbers, if no other follows any."""
    units = text.str.extract(_UNIT).drop_nulls()
    return str(units[0]) if units.n_unique() == 1 and len(units) > len(text) / 2 else None


def decimal_mark(text: pl.Series) -> str | None:
    """The decimal mark, "." or ",", that more of the cells show; None in a tie.

    A cell such as 1,234 shows neither.
    """
    bare = _undecorated(text, None)
    telling = bare.filter(bare.str.contains("[.,]") & ~bare.str.contains(_EITHER_WAY))
    points, commas = (int(telling.str.contains(_FORMS[mark]).sum()) for mark in ".,")
    if points == commas:
        return None
    return "." if points > commas else ","


def is_ambiguous(text: pl.Series, mark: str) -> pl.Series:
    """For each cell, whether its value depends on whether `mark` groups thousands or starts the decimals."""
    bare = _undecorated(text, None)
    return (bare.str.contains(_EITHER_WAY) & bare.str.contains(mark, literal=True)).fill_null(False)


def with_plain_point(number: str) -> str:
    """A number that is known to have a decimal point, with a 0 added if the point could group thousands: 1.2340."""
    return number + "0" if re.match(_EITHER_WAY, number) else number


def plain_numbers(text: pl.Series) -> pl.Series | None:
    """The cells as floats, if all are written as a program would write them; else None. This is the quick way."""
    numbers = text.cast(pl.Float64, strict=False).fill_nan(None)
    return numbers if numbers.null_count() == text.null_count() else None


def to_numbers(text: pl.Series, decimal: str = ".", unit: str | None = None) -> pl.Series:
    """The cells as floats, null where one is no number. 12% is 0.12, true and yes are 1, and `unit` is dropped."""
    plain = plain_numbers(text) if decimal == "." else None
    if plain is not None:
        return plain
    bare = _undecorated(text, unit)
    grouping_mark = "," if decimal == "." else "."
    digits = bare.str.replace_all(grouping_mark, "", literal=True).str.replace(",", ".", literal=True)
    # A cell that cannot be in this form is still read if it is a plain number: 0.5 among 1,5 and 2,5.
    value = pl.when(bare.str.contains(_FORMS[decimal])).then(digits.cast(pl.Float64, strict=False))
    divisor = pl.when(text.str.contains("%")).then(100).otherwise(1)
    scaled = value.otherwise(bare.cast(pl.Float64, strict=False)) / divisor
    flags = text.str.to_lowercase().replace_strict(_FLAGS, default=None, return_dtype=pl.Float64)
    return pl.select(pl.coalesce(scaled, flags).fill_nan(None)).to_series().alias(text.name)


def _undecorated(text: pl.Series, unit: str | None) -> pl.Series:
    """The cells without their unit, currency, percent sign and spaces, and with (4) as -4."""
    if unit:
        text = text.str.strip_suffix(unit)
    text = text.str.normalize("NFKC").str.replace("\u2212", "-", literal=True)
    # A space groups thousands only before three digits. Any other becomes an x, so that "3 4" is no number.
    text = text.str.replace(r"(\d)\s+(\d{1,2}\b|\d{4})", "${1}x${2}")
    return text.str.replace_all(_DECORATION, "").str.replace(r"^\((.*)\)$", "-${1}")
