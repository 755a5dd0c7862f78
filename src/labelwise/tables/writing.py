"""Write CSV in which the user's text stays text."""

import csv
import io
import json
import re
from collections.abc import Iterable, Sequence

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def csv_text(rows: Iterable[Sequence[str]]) -> str:
    text = io.StringIO()
    plain = csv.writer(text, lineterminator="\n")
    all_quoted = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_ALL)
    for row in rows:
        # Before Python 3.13 the plain writer leaves a carriage return unquoted.
        writer = all_quoted if any("\r" in cell for cell in row) else plain
        writer.writerow([inert(cell) for cell in row])
    return text.getvalue()


def inert(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula. It shows one that starts with an apostrophe."""
    risky = cell.lstrip()[:1] in ("=", "+", "-", "@") or cell[:1] in ("\t", "\r")
    return f"'{cell}" if risky and not _NUMBER.fullmatch(cell) else cell


def list_separator(names: Sequence[str], preferred: str | None, only: bool = False) -> str | None:
    """A mark that no name holds, or None if there is none. With `only`, just the first choice is tried."""
    marks = [",", "|", ";"]
    if preferred in marks:
        marks.insert(0, preferred)
    if only:
        marks = marks[:1]
    return next((mark for mark in marks if not any(mark in name for name in names)), None)


def list_cell(names: Sequence[str], separator: str | None) -> str:
    """The names as one cell: joined by the separator, or as a JSON list if there is none."""
    return json.dumps(list(names), ensure_ascii=False) if separator is None else separator.join(names)
