"""From the cells of a column of labels to what each says: plain lists, printed lists, objects and quoted names."""

import json
import re
from collections.abc import Collection
from functools import cache
from typing import Any

import polars as pl

from labelwise.outputs.mentions import NOT_KNOWN, Mentions, UnclearValueError, mentions_of
from labelwise.outputs.printed import PRINTED, printed_value
from labelwise.tables import cells
from labelwise.tables.table import Table

_SHEET_ERROR = r"^#(?:N/A|DIV/0!|NAME\?|(?:VALUE|REF|NUM|NULL|SPILL|CALC)!)$"
"""What a spreadsheet shows where it could not work a cell out."""
_PRINTED_GAPS = ("nan", "NaN", "None", "null", "NULL", "\\N", "<NA>")
"""What stands for a missing list in a column of printed lists."""
_HAS_QUOTES = r"""(?:^|[^\p{L}\p{N}])['"]"""
_QUOTED_NAME = r"""\s*(?:"(?P<double>(?:[^"]|"")*+)"|'(?P<single>[^']*+)')[^\S\n]*"""


def object_columns(table: Table, name: str) -> list[str]:
    """The columns that a reader made of the objects under the key `name`, such as tags.choices."""
    if table.format in ("csv", "xlsx", "arff"):  # These have no objects. There, tags.1 is just another column.
        return []
    prefix = f"{name.casefold()}."
    return [column for column in table.frame.columns if column.casefold().startswith(prefix)]


def label_column(table: Table, name: str) -> pl.Series:
    """The column of labels of this name, with any objects that a reader took apart put together again."""
    parts = object_columns(table, name)
    if not parts:
        return _with_ranges_spelt_out(table.column(table.require(name, "for the labels")))
    found = table.find(name)
    bare = [None] * len(table) if found is None else cells.as_text(table.column(found)).to_list()
    keys = [part[len(name) + 1 :] for part in parts]
    rows = pl.DataFrame([cells.as_text(table.column(part)) for part in parts]).iter_rows()
    objects = (_as_object(keys, row) for row in rows)
    return pl.Series(name, [whole or cell for whole, cell in zip(objects, bare, strict=True)], pl.String)


def _with_ranges_spelt_out(column: pl.Series) -> pl.Series:
    """Beside cells such as c(1, 3), R writes 2:4 for c(2, 3, 4)."""
    if column.dtype != pl.String or not column.str.contains(r"^c\(\d").any():
        return column
    ranges = column.filter(column.str.contains(r"^[0-9]{1,5}:[0-9]{1,5}$")).unique()
    ends = {cell: sorted(map(int, cell.split(":"))) for cell in ranges}
    return column.replace({cell: str(list(range(first, last + 1))) for cell, (first, last) in ends.items()})


def _as_object(keys: list[str], row: tuple[str | None, ...]) -> str | None:
    """The JSON of an object with the row's filled cells; None if there are none."""
    members = {key: _member(cell) for key, cell in zip(keys, row, strict=True) if cell is not None}
    return json.dumps(members, ensure_ascii=False) if members else None


def _member(cell: str) -> Any:
    value = printed_value(cell, allow_words=False)
    return cell if value is None else value


def read_cells(table: Table, column: pl.Series, separators: cells.Separators, known: Collection[str]) -> list[Mentions]:
    """What each cell says. An empty one lists no label. `known` are the labels that a model has already."""
    if cells.holds_lists_of_names(column):
        return [Mentions(names) for names in cells.to_lists(column, None).to_list()]
    text = cells.as_text(column)
    marks = separators.to_list() if isinstance(separators, pl.Series) else [separators] * len(text)
    is_intricate = text.str.contains(f"{PRINTED}|{_HAS_QUOTES}|{_SHEET_ERROR}").fill_null(False)
    plain_text = text.set(is_intricate, None)
    rows = [Mentions(names) for names in cells.to_lists(plain_text, separators).to_list()]

    read_once = cache(cell_mentions)
    for row, cell in zip(is_intricate.arg_true(), text.filter(is_intricate), strict=True):
        try:
            rows[row] = Mentions([cell]) if cell in known else read_once(cell, marks[row])
        except UnclearValueError as error:
            raise table.bad_cell(text, text.eq_missing(cell), str(error)) from None

    gaps = text.is_in(_PRINTED_GAPS).fill_null(False)
    if gaps.any() and cells.BRACKETS in marks:
        names = {*known, *(name for row in is_intricate.arg_true() for name in rows[row].names)}
        for row in gaps.arg_true():
            if marks[row] == cells.BRACKETS and (text[row] not in names or text[row] == "<NA>"):
                rows[row] = NOT_KNOWN
    return rows


def are_plain_lists(column: pl.Series, separator: str | None) -> bool:
    """Whether every cell just lists its row's labels, or none. No such cell says that the labels are not known."""
    if column.has_nulls():
        return False
    if cells.holds_lists_of_names(column):
        return True
    return separator != cells.BRACKETS and not cells.as_text(column).str.contains(f"{PRINTED}|{_SHEET_ERROR}").any()


def cell_mentions(cell: str, mark: str | None) -> Mentions:
    """What one cell says, in a column whose labels are parted by `mark`."""
    if re.match(_SHEET_ERROR, cell) or (cell, mark) == ("<NA>", cells.BRACKETS):
        return NOT_KNOWN
    if mark == cells.WHOLE:
        return Mentions([cell])
    inner_mark = cells.mark_in_brackets(mark)
    are_lists = mark == cells.BRACKETS or inner_mark is not None
    value = printed_value(cell, allow_words=are_lists) if re.match(cells.printed_pattern(mark), cell) else None
    if value is None:
        return Mentions(_names_with_quotes(cell, inner_mark if are_lists else mark))
    found = mentions_of(value)
    on = found.on if inner_mark is None else [part for name in found.on for part in name.split(inner_mark)]
    return found._replace(on=_trimmed(on), off=_trimmed(found.off), unknown=_trimmed(found.unknown))


def _trimmed(names: Collection[str]) -> list[str]:
    return [name.strip() for name in names if name.strip()]


def _names_with_quotes(cell: str, mark: str | None) -> list[str]:
    """The names in a cell such as `"Food, drink",Travel`. A quote that does not enclose a whole name is part of it."""
    end = r"\Z" if mark is None else r"\s|\Z" if mark == " " else rf"{re.escape(mark)}|\Z"
    pattern = rf"(?s)(?:{_QUOTED_NAME}|(?P<bare>.*?))(?:{end})"
    found = [name for name in re.finditer(pattern, re.sub("\r\n?", "\n", cell)) if name["bare"] != ""]
    all_in_single_quotes = all(name["single"] is not None for name in found)
    return _trimmed([_without_quotes(name, all_in_single_quotes, mark) for name in found])


def _without_quotes(name: re.Match[str], all_in_single_quotes: bool, mark: str | None) -> str:
    """Single quotes around just some names, as around the title 'Hamlet', belong to them, unless they shield a mark."""
    if name["double"] is not None:
        return name["double"].replace('""', '"')
    if name["single"] is None:
        return name["bare"]
    shields_a_mark = mark is not None and mark in name["single"]
    return name["single"] if all_in_single_quotes or shields_a_mark else f"'{name['single']}'"
