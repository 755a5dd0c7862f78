"""What the text in a cell stands for: a gap, a number, a date, or a list of names."""

import ast
import json

import polars as pl

from labelwise.tables.inputs import cell_text

_GAPS = ["", "na", "n/a", "nan", "null", "none", "?", "-", "#n/a"]
_DATE_FORMATS = ("%Y-%m-%dT%H:%M:%S%.f%#z", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M", "%Y-%m-%d", "%Y/%m/%d")
LIST_SEPARATORS = ("\n", "|", ";", ",")
BRACKETS = "[]"
"""Stands for a separator where each cell is a JSON or Python list."""


def as_text(column: pl.Series) -> pl.Series:
    """Trimmed strings, null where the cell is empty."""
    if column.dtype.is_float() or column.dtype == pl.Object:
        cells = [None if cell is None or cell != cell else cell_text(cell) for cell in column]
        column = pl.Series(column.name, cells, pl.String)
    return column.cast(pl.String).str.strip_chars().replace("", None)


def is_gap(text: pl.Series) -> pl.Series:
    """Where a column of numbers or dates has no value. In a column of names, "NA" is a name."""
    return text.str.to_lowercase().is_in(_GAPS).fill_null(True)


def to_numbers(text: pl.Series) -> pl.Series:
    """Floats, null where the text is not a number."""
    return text.cast(pl.Float64, strict=False).fill_nan(None)


def to_seconds(text: pl.Series) -> pl.Series:
    """Seconds since 1970 for dates written with the year first; null for anything else."""
    stamps = text.str.replace(" ", "T", literal=True)
    tries = (stamps.str.to_datetime(form, strict=False, time_unit="ms").dt.epoch("ms") for form in _DATE_FORMATS)
    return pl.select(pl.coalesce(tries) / 1000).to_series().alias(text.name)


def guess_separator(text: pl.Series) -> str | None:
    """The mark that the column's lists use, if any. A comma is the last choice, as names often hold one."""
    filled = text.drop_nulls()
    enclosed = filled.str.contains(r"(?s)^(\[.*\]|\{.*\}|\(.*[,'\"]\)|\(\))$").all()
    if len(filled) and enclosed and all(_bracketed(cell) is not None for cell in filled.head(100)):
        return BRACKETS
    return next((mark for mark in LIST_SEPARATORS if filled.str.contains(mark, literal=True).any()), None)


def to_lists(column: pl.Series, separator: str | None) -> pl.Series:
    """Lists of trimmed names, none of them empty."""
    if isinstance(column.dtype, pl.List | pl.Array):
        lists = column.cast(pl.List(pl.String))
    elif separator == BRACKETS:
        cells = [None if cell is None else _bracketed(cell) for cell in as_text(column)]
        whole = [[own] if cell is None else cell for cell, own in zip(cells, as_text(column), strict=True)]
        lists = pl.Series(column.name, whole, pl.List(pl.String))
    else:
        text = as_text(column).str.replace_all("\r\n?", "\n")
        lists = text.str.split(separator or "\0")
    name = pl.element().str.strip_chars()
    return lists.list.eval(name.filter(name != "")).fill_null([])


def _bracketed(cell: str) -> list[str] | None:
    for parse in (json.loads, ast.literal_eval):
        try:
            items = parse(cell)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        if isinstance(items, list | tuple | set):
            return [str(item) for item in items if item is not None]
    return None
