"""Dates as people write them, in seconds since 1970. One with no time zone is taken as UTC."""

import polars as pl

_YEAR_FIRST = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d")
_NAMED = ("%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y", "%d-%b-%Y", "%d.%m.%Y")
_ORDERS = {"dmy": "%d/%m/%Y", "mdy": "%m/%d/%Y"}
_TIMES = ("", " %H:%M:%S%.f", " %H:%M:%S%.f%#z", " %H:%M", " %H:%M%#z", " %I:%M %p", " %I:%M:%S %p")
_SLASHED = r"^(\d{1,2})[/-](\d{1,2})[/-](\d{4}|\d{2})\b"
_BEFORE_YEAR = r"^(\d{1,2}/\d{1,2}/|\d\d\.\d\d\.|\d{1,2}-[A-Za-z]{3}-)"
_TIDYING = (
    (r"(\d)T(\d)", "${1} ${2}"),
    (r" (UTC|GMT)$", ""),
    (r"^((?:19|20)\d\d-\d\d)$", "${1}-01"),
    (_SLASHED, "${1}/${2}/${3}"),
    (_BEFORE_YEAR + r"([0-4]\d)\b", "${1}20${2}"),
    (_BEFORE_YEAR + r"(\d\d)\b", "${1}19${2}"),
)
_SERIALS = 10_000, 80_000
"""A spreadsheet counts days from 30 December 1899. These are the years 1927 to 2119."""


def day_order(text: pl.Series) -> str | None:
    """The order "dmy" or "mdy" if some date shows which; "either" if it matters and none does; else None."""
    first, second = (text.str.extract(_SLASHED, group).cast(pl.Int32, strict=False) for group in (1, 2))
    return (
        "dmy" if (first > 12).any() else "mdy" if (second > 12).any() else "either" if (first != second).any() else None
    )


def to_seconds(text: pl.Series, order: str = "dmy", serials: bool = False) -> pl.Series:
    """Null where the text is no date."""
    tidy = text.str.replace_all(r",?\s+", " ")
    for pattern, replacement in _TIDYING:
        tidy = tidy.str.replace(pattern, replacement)
    seconds = pl.Series(text.name, [None] * len(text), pl.Float64)
    left = (tidy.str.contains(r"\b\d{4}\b") & (tidy.str.len_bytes() < 40)).fill_null(False)
    for form in (day + time for day in (*_YEAR_FIRST, _ORDERS[order], *_NAMED) for time in _TIMES):
        if not left.any():
            break
        found = tidy.filter(left).str.to_datetime(form, strict=False, time_unit="ms").dt.epoch("ms") / 1000
        seconds = seconds.scatter(left.arg_true(), found)
        left = left & seconds.is_null()
    return (seconds.fill_null(from_serials(text.cast(pl.Float64, strict=False))) if serials else seconds).alias(
        text.name
    )


def from_serials(days: pl.Series) -> pl.Series:
    """Null where the number is no spreadsheet's count of days."""
    return pl.select(pl.when(days.is_between(*_SERIALS)).then((days - 25569) * 86400)).to_series().alias(days.name)
