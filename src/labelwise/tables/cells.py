"""The text in a cell, and the list of names that it may stand for. A mark is a character that may separate them."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import polars as pl

from labelwise.outputs.printed import IN_BRACKETS, LIST_SEPARATORS, PRINTED, printed_value, without_surrogates
from labelwise.tables.inputs import cell_text
from labelwise.tables.stacks import Stack

BRACKETS = "[]"
"""Stands for the separator where each cell is a printed list, such as JSON's or Python's."""
WHOLE = "\0"
"""Stands for the separator where no cell is to be split."""
LISTS_OR_NAMES = f"[{WHOLE}]"
"""Stands for the separator where each cell of labels is a printed list or else one name, which is not to be split."""
Separators: TypeAlias = str | pl.Series | None
"""The mark between the names in all cells, or a mark for each cell."""
MarkTest: TypeAlias = Callable[[str, str, list[str]], bool]
"""Given a cell, a mark in it and the parts that the mark would make: whether it is indeed the cell's separator."""
_CHECKED_BRACKETS = 100
"""So many cells in brackets are parsed, to see whether they are lists."""
_STRAY_RATIO = 20
"""A mark is passed over if another is in this many times as many cells: one semicolon among commas is a slip."""


def as_text(column: pl.Series) -> pl.Series:
    """Trimmed strings, null where the cell is empty."""
    return _untrimmed_text(column).str.strip_chars().replace("", None)


def stacked_text(columns: Sequence[pl.Series]) -> Stack:
    """`as_text` of each of these columns, in a stack."""
    stack = Stack.of([_untrimmed_text(column) for column in columns])
    return Stack(as_text(stack.cells), stack.sizes)


def _untrimmed_text(column: pl.Series) -> pl.Series:
    if isinstance(column.dtype, pl.String):
        return column
    if column.dtype.is_float() or column.dtype == pl.Object:
        column = _converted(column, lambda cell: None if cell != cell else cell_text(cell))
    elif column.dtype == pl.Duration:
        column = column.dt.to_string()
    elif column.dtype == pl.Binary:  # Bytes that are no text stay distinct, as an id's must.
        column = _converted(column, lambda cell: cell.decode(errors="backslashreplace"))
    elif column.dtype.is_nested():
        column = _converted(column, lambda cell: json.dumps(cell, default=str, ensure_ascii=False))
    return column.cast(pl.String)


def _converted(column: pl.Series, to_text: Callable[[Any], str | None]) -> pl.Series:
    """The column with `to_text` of each cell that is not null."""
    return pl.Series(column.name, [None if cell is None else to_text(cell) for cell in column.to_list()], pl.String)


def in_brackets(mark: str) -> str:
    """The separator of a column whose cells are like [a b] or [a;b]."""
    return f"[{mark}]"


def mark_in_brackets(separator: str | None) -> str | None:
    """The mark from which `in_brackets` made this separator, or None."""
    found = re.fullmatch(r"(?s)\[(.+)\]", separator or "")
    return found[1] if found else None


def printed_pattern(separator: str | None) -> str:
    """The cells that may be printed lists. Where a plain mark parts the names, (1, 2) is cut at it like any other."""
    return PRINTED if separator in (None, BRACKETS) or mark_in_brackets(separator) else IN_BRACKETS


def guess_separator(text: pl.Series, objects: bool = False) -> str | None:
    """The mark that the column's lists use, or `BRACKETS`, or None. A comma comes last, as names often hold one.

    With `objects`, a printed object counts as a list, as it does among labels.
    """
    filled = text.drop_nulls()
    enclosed = _may_be_lists(filled)
    checked = filled.filter(enclosed).head(_CHECKED_BRACKETS)
    values = (printed_value(cell, allow_words=True) for cell in checked)
    enclosed_are_lists = all(isinstance(value, list | dict if objects else list) for value in values)
    if enclosed_are_lists and enclosed.sum() > len(filled) / 2:
        return BRACKETS
    plain = filled.filter(~enclosed) if enclosed_are_lists else filled
    counts = {mark: int(plain.str.contains(mark, literal=True).sum()) for mark in LIST_SEPARATORS}
    needed = max(counts.values()) / _STRAY_RATIO
    return next((mark for mark, count in counts.items() if count > needed), None)


def _may_be_lists(filled: pl.Series) -> pl.Series:
    """Which cells look like printed lists. Beside a cell such as <b>,css, a lone <b> is a name."""
    printed = filled.str.contains(PRINTED)
    if not printed.any():
        return printed
    parts = filled.filter(~printed).str.extract_all(r"[^\n|;,]+").explode().str.strip_chars()
    names_look_printed = (parts.str.contains(PRINTED) & ~parts.str.contains(IN_BRACKETS)).any()
    return filled.str.contains(IN_BRACKETS) if names_look_printed else printed


def separator_per_cell(column: pl.Series, usual: str | None, accepts: MarkTest | None = None) -> Separators:
    """Each cell's mark, whatever the other cells hold; or just `usual`, if that serves them all.

    A cell has the `usual` one, unless it lacks that and has another which `accepts` approves. By default, any other.
    """
    if column.dtype.is_nested() or usual == WHOLE:
        return usual
    text = as_text(column)
    enclosed = text.str.contains(PRINTED)
    doubtful = enclosed | text.str.contains_any([*LIST_SEPARATORS, "\r"])
    if usual == BRACKETS or mark_in_brackets(usual):
        doubtful &= ~enclosed
    elif usual not in (None, " "):
        doubtful &= ~text.str.contains(str(usual), literal=True)
    marks = {cell: _accepted_mark(cell, accepts) for cell in text.filter(doubtful).unique()}
    unusual = {cell: mark for cell, mark in marks.items() if mark is not None}
    if not unusual:
        return usual
    return text.replace_strict(unusual, default=pl.lit(usual, pl.String), return_dtype=pl.String)


def may_be_split(names: pl.Series) -> pl.Series:
    """Which names look like lists themselves: they stand in brackets, or hold a mark other than a comma."""
    marks = [mark for mark in LIST_SEPARATORS if mark != ","]
    return names.str.contains(IN_BRACKETS) | names.str.contains_any(marks)


def _accepted_mark(cell: str, accepts: MarkTest | None) -> str | None:
    """The first mark that the cell has and `accepts` approves; or None. A list in brackets can have only `BRACKETS`."""
    items = _bracketed_names(cell, allow_words=True)
    if items is not None:
        return BRACKETS if accepts is None or accepts(cell, BRACKETS, items) else None
    cell = re.sub("\r\n?", "\n", cell)
    for mark in LIST_SEPARATORS:
        if mark in cell and (accepts is None or accepts(cell, mark, cell.split(mark))):
            return mark
    return None


def split(column: pl.Series, separator: Separators) -> pl.Series:
    """Each cell as a list of trimmed strings, empty ones included. A list in brackets is parsed unless `WHOLE`."""
    if isinstance(separator, pl.Series):
        return _split_each_by_its_mark(column, separator)
    lists = column.cast(pl.List(pl.String)) if holds_lists_of_names(column) else _split_text(column, separator)
    return lists.list.eval(pl.element().str.strip_chars().fill_null(""))


def _split_each_by_its_mark(column: pl.Series, marks: pl.Series) -> pl.Series:
    """As `split`, with a mark for each cell. Those that share one are split together, and put back in order."""
    rows = []
    lists = []
    for mark in marks.unique():
        rows_with_mark = marks.eq_missing(pl.Series([mark], dtype=pl.String)).arg_true()
        rows.append(rows_with_mark)
        lists.append(split(column.gather(rows_with_mark), mark))
    return pl.concat(lists).gather(pl.concat(rows).arg_sort())


def holds_lists_of_names(column: pl.Series) -> bool:
    """Whether its type is a list whose items can be cast to text as they are."""
    dtype = column.dtype
    return isinstance(dtype, pl.List | pl.Array) and not dtype.inner.is_nested() and not dtype.inner.is_float()


def _split_text(column: pl.Series, separator: str | None) -> pl.Series:
    """Each cell's text as a list: parsed if it is a list in brackets, or else cut at the separator."""
    text = as_text(column).str.replace_all("\r\n?", "\n")
    if separator == " ":
        lists = text.str.replace_all(r"\s+", " ").str.split(" ")
    else:
        lists = text.str.split(WHOLE if separator is None or separator == BRACKETS else separator)
    if separator == WHOLE:
        return lists
    enclosed = text.filter(text.str.contains(printed_pattern(separator)))
    if enclosed.is_empty():
        return lists
    items = {cell: _bracketed_names(cell, allow_words=separator == BRACKETS) for cell in enclosed.unique()}
    parsed = pl.Series([items.get(cell) for cell in text], dtype=pl.List(pl.String))
    return pl.select(pl.coalesce(parsed, lists)).to_series().alias(column.name)


def to_lists(column: pl.Series, separator: Separators) -> pl.Series:
    """Each cell as a list of trimmed names, none of them empty. A gap gives an empty list."""
    return split(column, separator).list.eval(pl.element().filter(pl.element() != "")).fill_null([])


def _bracketed_names(cell: str, allow_words: bool) -> list[str] | None:
    """The names in a printed list, or None if the cell is no list. `allow_words` is as for `printed_value`."""
    items = printed_value(cell, allow_words)
    if not isinstance(items, list):
        return None
    while len(items) == 1 and isinstance(items[0], list):  # A matrix of one row.
        items = items[0]
    return [without_surrogates(_name(item)) for item in items]


def _name(item: Any) -> str:
    """An item of a list as text. An object such as {"id": 18, "name": "Drama"} stands for its name."""
    if isinstance(item, dict) and "name" in item:
        item = item["name"]
    if item is None:
        return ""
    return str(item).lower() if isinstance(item, bool) else str(item)
