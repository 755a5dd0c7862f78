"""The text in a cell, and the list of names that it may stand for."""

import ast
import json
import re
import warnings
from collections.abc import Callable
from typing import Any, TypeAlias

import polars as pl

from labelwise.tables.inputs import cell_text

LIST_SEPARATORS = ("\n", "|", ";", ",")
BRACKETS, WHOLE = "[]", "\0"
"""These stand for a separator where each cell is a JSON or Python list, and where no cell is to be split."""
Separators: TypeAlias = str | pl.Series | None
"""The mark between the names in all cells, or a mark for each cell."""
_ENCLOSED = r"(?s)^(?:\[.*\]|\{.*\}|\(.*[,'\x22]\)|\(\)|set\(\))$"
_QUOTED = re.compile(r"""'([^'\\]*)'|"([^"\\]*)\"""")
_LONGEST_LITERAL = 100_000
"""Python's own parser takes far more memory than the text that it reads."""


def as_text(column: pl.Series) -> pl.Series:
    """Trimmed strings, null where the cell is empty."""
    if column.dtype.is_float() or column.dtype == pl.Object:
        cells = [None if cell is None or cell != cell else cell_text(cell) for cell in column]
        column = pl.Series(column.name, cells, pl.String)
    elif column.dtype == pl.Duration:
        column = column.dt.to_string()
    elif column.dtype == pl.Binary:  # Bytes that are no text stay distinct, as an id's must.
        cells = [None if cell is None else cell.decode(errors="backslashreplace") for cell in column]
        column = pl.Series(column.name, cells, pl.String)
    elif column.dtype.is_nested():
        cells = [
            None if cell is None else json.dumps(cell, default=str, ensure_ascii=False) for cell in column.to_list()
        ]
        column = pl.Series(column.name, cells, pl.String)
    return column.cast(pl.String).str.strip_chars().replace("", None)


def guess_separator(text: pl.Series) -> str | None:
    """The mark that the column's lists use, if any. A comma is the last choice, as names often hold one."""
    filled = text.drop_nulls()
    enclosed = filled.str.contains(_ENCLOSED)
    lists = all(_bracketed(cell, bare=True) is not None for cell in filled.filter(enclosed).head(100))
    if lists and enclosed.sum() > len(filled) / 2:
        return BRACKETS
    plain = filled.filter(~enclosed) if lists else filled
    counts = {mark: int(plain.str.contains(mark, literal=True).sum()) for mark in LIST_SEPARATORS}
    # One stray line break or semicolon does not outweigh a column of commas.
    return next((mark for mark, count in counts.items() if count > max(counts.values()) / 20), None)


def separator_per_cell(
    column: pl.Series, usual: str | None, accepts: Callable[[str, str, list[str]], bool]
) -> Separators:
    """Each cell's mark, whatever the other cells hold.

    It is the `usual` one, unless the cell lacks that and has another for which `accepts(cell, mark, parts)`.
    """
    if column.dtype.is_nested() or usual == WHOLE:
        return usual
    text = as_text(column)
    enclosed = text.str.contains(_ENCLOSED)
    doubtful = enclosed | text.str.contains_any([*LIST_SEPARATORS, "\r"])
    if usual == BRACKETS:
        doubtful &= ~enclosed
    elif usual not in (None, " "):
        doubtful &= ~text.str.contains(str(usual), literal=True)
    others = {cell: mark for cell in text.filter(doubtful).unique() if (mark := _accepted_mark(cell, accepts))}
    return text.replace_strict(others, default=pl.lit(usual, pl.String), return_dtype=pl.String) if others else usual


def may_be_split(names: pl.Series) -> pl.Series:
    """Which names would be taken for lists but for being known as names. A comma does not count."""
    marks = [mark for mark in LIST_SEPARATORS if mark != ","]
    return names.str.contains(_ENCLOSED) | names.str.contains_any(marks)


def _accepted_mark(cell: str, accepts: Callable[[str, str, list[str]], bool]) -> str | None:
    if re.match(_ENCLOSED, cell) and (items := _bracketed(cell, bare=True)) is not None:
        return BRACKETS if accepts(cell, BRACKETS, items) else None
    cell = re.sub("\r\n?", "\n", cell)
    return next((mark for mark in LIST_SEPARATORS if mark in cell and accepts(cell, mark, cell.split(mark))), None)


def split(column: pl.Series, separator: Separators) -> pl.Series:
    """Lists of trimmed strings, empty ones included. A list in brackets is one whatever the separator."""
    if isinstance(separator, pl.Series):
        rows = [separator.eq_missing(pl.Series([mark], dtype=pl.String)).arg_true() for mark in separator.unique()]
        groups = [split(column.gather(group), separator[int(group[0])]) for group in rows]
        return pl.concat(groups).gather(pl.concat(rows).arg_sort())
    if (
        isinstance(column.dtype, pl.List | pl.Array)
        and not column.dtype.inner.is_nested()
        and not column.dtype.inner.is_float()
    ):
        lists = column.cast(pl.List(pl.String))
    else:
        text = as_text(column).str.replace_all("\r\n?", "\n")
        marks = text.str.replace_all(r"\s+", " ") if separator == " " else text
        lists = marks.str.split(WHOLE if separator in (None, BRACKETS) else str(separator))
        if separator != WHOLE and (enclosed := text.str.contains(_ENCLOSED).fill_null(False)).any():
            parsed = {cell: _bracketed(cell, bare=separator == BRACKETS) for cell in text.filter(enclosed).unique()}
            found = pl.Series([parsed.get(cell) for cell in text], dtype=pl.List(pl.String))
            lists = pl.select(pl.coalesce(found, lists)).to_series().alias(column.name)
    return lists.list.eval(pl.element().str.strip_chars().fill_null(""))


def to_lists(column: pl.Series, separator: Separators) -> pl.Series:
    """Lists of trimmed names, none of them empty."""
    return split(column, separator).list.eval(pl.element().filter(pl.element() != "")).fill_null([])


def _bracketed(cell: str, bare: bool) -> list[str] | None:
    """JSON; Python; NumPy's ['a' 'b'] and [0 1]; or, if `bare`, [a, b] and {a,b}. Otherwise [WIP] is a name."""
    inside = cell[1:-1].strip() if cell != "set()" else ""
    if len(quoted := _QUOTED.findall(inside)) > 1 and not _QUOTED.sub("", inside).strip():
        return [single or double for single, double in quoted]
    items: Any = None
    try:
        items = json.loads(cell, parse_int=str, parse_float=str, parse_constant=lambda _: "")
    except (ValueError, RecursionError):
        if not re.search("""['"{\\[:]""", inside):
            words = re.search("[a-df-zA-DF-Z]", inside)
            return None if words and not bare else inside.split(",") if "," in inside or words else inside.split()
        try:
            with warnings.catch_warnings(action="ignore"):
                items = ast.literal_eval(cell) if len(cell) < _LONGEST_LITERAL else None
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return None
    if not isinstance(items, list | tuple | set):
        return None if inside else []
    return [_name(item).encode(errors="replace").decode() for item in items]


def _name(item: Any) -> str:
    item = item["name"] if isinstance(item, dict) and "name" in item else item
    return "" if item is None else str(item).lower() if isinstance(item, bool) else str(item)
