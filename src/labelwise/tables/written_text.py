"""A chunk of typed columns as text: CSV and TSV that a spreadsheet will not run as formulas, JSON and JSON Lines."""

import csv
import io
import json
import re
from collections.abc import Sequence

import polars as pl

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def delimited(chunk: pl.DataFrame, delimiter: str, separator: str | None, *, with_header: bool) -> str:
    """The rows, with `delimiter` between cells and `separator` between the names in a list."""
    header = [tuple(chunk.columns)] if with_header else []
    rows = zip(*(_cells(column, separator) for column in chunk), strict=True)
    text = io.StringIO()
    plain = csv.writer(text, delimiter=delimiter, lineterminator="\n")
    all_quoted = csv.writer(text, delimiter=delimiter, lineterminator="\n", quoting=csv.QUOTE_ALL)
    for row in (*header, *rows):
        # Before Python 3.13 the plain writer leaves a carriage return unquoted.
        writer = all_quoted if any("\r" in cell for cell in row) else plain
        writer.writerow([inert(cell) for cell in row])
    return text.getvalue()


def json_items(chunk: pl.DataFrame, *, is_first: bool) -> str:
    """The rows as the next objects of a JSON list, one a line, which is left open. The chunk must have rows."""
    objects = chunk.write_ndjson().removesuffix("\n").replace("\n", ",\n")
    return ("[\n" if is_first else ",\n") + objects


def _cells(column: pl.Series, separator: str | None) -> list[str]:
    """Each value as text, and a gap as an empty cell. A float has the fewest digits that read back as the same."""
    if column.dtype == pl.Boolean:
        cells = ["yes" if value else "no" for value in column]
    elif column.dtype == pl.List:
        cells = [_list_cell(names or [], separator) for names in column.cast(pl.List(pl.String)).to_list()]
    elif column.dtype == pl.Float32:
        cells = list(map(str, column.to_numpy()))
    else:
        cells = list(map(str, column.to_list()))
    for row in column.is_null().arg_true():
        cells[row] = ""
    return cells


def _list_cell(names: Sequence[str], separator: str | None) -> str:
    """The names joined by the separator; or as a JSON list, if there is none or a name holds it."""
    if separator is None or any(separator in name for name in names):
        return json.dumps(list(names), ensure_ascii=False)
    return separator.join(names)


def inert(cell: str) -> str:
    """The cell, after an apostrophe if a spreadsheet would run it as a formula. A number such as -1 is left alone."""
    risky = cell.lstrip()[:1] in ("=", "+", "-", "@") or cell[:1] in ("\t", "\r")
    return f"'{cell}" if risky and not _NUMBER.fullmatch(cell) else cell


def list_separator(names: Sequence[str], preferred: str | None) -> str | None:
    """The first of comma, bar and semicolon that no name holds; or None. If `preferred` is one, it comes first."""
    marks = [",", "|", ";"]
    if preferred in marks:
        marks.insert(0, preferred)
    return next((mark for mark in marks if not any(mark in name for name in names)), None)
