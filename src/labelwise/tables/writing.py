"""Write CSV that a spreadsheet will not run as formulas, and lists of names as single cells."""

import csv
import io
import json
import re
from collections.abc import Iterable, Sequence

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def csv_text(rows: Iterable[Sequence[str]]) -> str:
    """The rows as CSV, with an apostrophe before each cell that starts like a formula."""
    text = io.StringIO()
    plain = csv.writer(text, lineterminator="\n")
    all_quoted = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_ALL)
    for row in rows:
        # Before Python 3.13 the plain writer leaves a carriage return unquoted.
        writer = all_quoted if any("\r" in cell for cell in row) else plain
        writer.writerow([inert(cell) for cell in row])
    return text.getvalue()


def inert(cell: str) -> str:
    """The cell, after an apostrophe if a spreadsheet would run it as a formula. A number such as -1 is left alone."""
    risky = cell.lstrip()[:1] in ("=", "+", "-", "@") or cell[:1] in ("\t", "\r")
    return f"'{cell}" if risky and not _NUMBER.fullmatch(cell) else cell


def list_separator(names: Sequence[str], preferred: str | None, only: bool = False) -> str | None:
    """The first of comma, bar and semicolon that no name holds; or None. If `preferred` is one of them, it comes first.

    With `only`, just the first of them is tried.
    """
    marks = [",", "|", ";"]
    if preferred in marks:
        marks.insert(0, preferred)
    if only:
        marks = marks[:1]
    return next((mark for mark in marks if not any(mark in name for name in names)), None)


def list_cell(names: Sequence[str], separator: str | None) -> str:
    """The names as one cell: joined by the separator, or as a JSON list if there is none."""
    return json.dumps(list(names), ensure_ascii=False) if separator is None else separator.join(names)
