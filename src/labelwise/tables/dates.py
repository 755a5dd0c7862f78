"""Dates as people write them, in seconds since 1970. One with no time zone is taken as UTC."""

import re
from itertools import product

import polars as pl

_YEAR_FIRST = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d")
_MONTH_NAMED = ("%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y", "%d-%b-%Y")
_DOTTED = "%d.%m.%Y"
"""With dots, the day always comes first."""
_FORM_BY_ORDER = {"dmy": "%d/%m/%Y", "mdy": "%m/%d/%Y"}
_TIMES = ("", " %H:%M:%S%.f", " %H:%M:%S%.f%#z", " %H:%M", " %H:%M%#z", " %I:%M %p", " %I:%M:%S %p")
_EITHER_ORDER = r"^(\d{1,2})[/-](\d{1,2})[/-](\d{4}|\d{2})\b"
"""Such as 01/02/2024 or 1-2-24, where the day or the month may come first."""
_BEFORE_YEAR = r"^(\d{1,2}/\d{1,2}/|\d\d\.\d\d\.|\d{1,2}-[A-Za-z]{3}-)"
"""The day and month of a date whose year comes last."""
_TIDYING = (
    (r"(\d)T(\d)", "${1} ${2}"),
    (r" (UTC|GMT)$", ""),
    (r"^((?:19|20)\d\d-\d\d)$", "${1}-01"),  # A month stands for its first day.
    (_EITHER_ORDER, "${1}/${2}/${3}"),
    (_BEFORE_YEAR + r"([0-4]\d)\b", "${1}20${2}"),  # A year of two digits is from 1950 to 2049.
    (_BEFORE_YEAR + r"(\d\d)\b", "${1}19${2}"),
)
"""Patterns and their replacements, which bring a date into one of the forms above."""
_SERIAL_RANGE = 10_000, 80_000
"""A serial is a spreadsheet's date: a count of days from 30 December 1899. These are the years 1927 to 2119."""
_SERIAL_OF_1970 = 25_569
_SECONDS_A_DAY = 86_400
_MILLISECONDS_RANGE = 10**10, 10**13
"""Counts of milliseconds before or after 1970 are of this size. Counts of seconds are smaller until the year 2286."""
_RECENT_MILLISECONDS = 10**12, 22 * 10**11
"""The years 2001 to 2039."""
_DATE_NAME = re.compile(r"(?i:.*(?:date|time|timestamp|[\s_.]at|created|updated|modified)|timestamp.*)|.*[a-z]At")
_LONGEST_DATE = 39
"""In bytes. No longer cell is parsed."""


def day_order(text: pl.Series) -> str | None:
    """The order "dmy" or "mdy" if some date shows which, as 13/01/2024 does; or else None."""
    first, second = _day_and_month(text)
    if (first > 12).any():
        return "dmy"
    return "mdy" if (second > 12).any() else None


def order_matters(text: pl.Series) -> bool:
    """Whether some date changes if its day and month are swapped, as 01/02/2024 does and 2024-02-01 does not."""
    first, second = _day_and_month(text)
    return (first != second).any()


def has_either_order(text: pl.Series) -> pl.Series:
    """Which cells are dates such as 01/02/2024, in which the day or the month may come first."""
    return text.str.contains(_EITHER_ORDER)


def _day_and_month(text: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The first two numbers of each date such as 01/02/2024, in the order written; null for any other cell."""
    first, second = (text.str.extract(_EITHER_ORDER, group).cast(pl.Int32, strict=False) for group in (1, 2))
    return first, second


def to_seconds(text: pl.Series, order: str | None = None, serials: bool = False) -> pl.Series:
    """Seconds since 1970, null where the text is no date.

    The day comes before the month unless `order` is "mdy". With `serials`, a number such as 45325 is read as
    `from_serials` reads it.
    """
    tidy = text.str.replace_all(r",?\s+", " ")
    for pattern, replacement in _TIDYING:
        tidy = tidy.str.replace(pattern, replacement)
    seconds = pl.Series(text.name, [None] * len(text), pl.Float64)
    has_a_year = tidy.str.contains(r"\b\d{4}\b")
    to_try = (has_a_year & (tidy.str.len_bytes() <= _LONGEST_DATE)).fill_null(False)
    for day, time in product((*_YEAR_FIRST, _FORM_BY_ORDER[order or "dmy"], *_MONTH_NAMED, _DOTTED), _TIMES):
        if not to_try.any():
            break
        found = tidy.filter(to_try).str.to_datetime(day + time, strict=False, time_unit="ms")
        seconds = seconds.scatter(to_try.arg_true(), found.dt.epoch("ms") / 1000)
        to_try = to_try & seconds.is_null()
    if serials:
        seconds = seconds.fill_null(from_serials(text.cast(pl.Float64, strict=False)))
    return seconds.alias(text.name)


def from_serials(counts: pl.Series) -> pl.Series:
    """Seconds since 1970 from a spreadsheet's count of days, or from the milliseconds that pandas writes in JSON.

    Null for a number that is neither. A small one is a time near 1970 only among others that are plainly milliseconds.
    """
    count = pl.lit(counts)
    are_milliseconds = count.abs().is_between(*_MILLISECONDS_RANGE).any() & (count.abs() <= _MILLISECONDS_RANGE[1])
    from_days = pl.when(count.is_between(*_SERIAL_RANGE)).then((count - _SERIAL_OF_1970) * _SECONDS_A_DAY)
    return pl.select(from_days.when(are_milliseconds).then(count / 1000)).to_series().alias(counts.name)


def look_like_milliseconds(filled: pl.Series) -> bool:
    """Whether these cells are whole numbers that are far likelier to be dates in milliseconds than amounts or codes.

    They are if the column is named like a date, if all are midnights, or if all are whole seconds of recent years.
    """
    counts = filled.cast(pl.Int64, strict=False).cast(pl.Float64)
    if counts.has_nulls() or not _MILLISECONDS_RANGE[0] <= counts.abs().to_numpy().max() <= _MILLISECONDS_RANGE[1]:
        return False
    are_midnights = (counts % (1000 * _SECONDS_A_DAY) == 0).all()
    are_recent_seconds = counts.is_between(*_RECENT_MILLISECONDS).all() and (counts % 1000 == 0).all()
    return is_named_like_a_date(filled.name) or are_midnights or are_recent_seconds


def is_named_like_a_date(name: str) -> bool:
    return _DATE_NAME.fullmatch(name) is not None
