"""CSV and TSV. Every cell is read as text; what it means is decided later, column by column.

The standard library parses the rows because it tells the line of each, and the width: Polars pads a short row with
gaps and says nothing.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from labelwise.errors import InputError, quoted
from labelwise.tables.formats.chunks import Chunks
from labelwise.tables.formats.declaration import Format
from labelwise.tables.formats.grid import SAMPLE_ROWS, Record, read_grid
from labelwise.tables.formats.headers import MOST_TITLE_ROWS, names_all
from labelwise.tables.formats.quoting import split_rows
from labelwise.tables.formats.source import Source

_SEPARATORS = {",": "comma", "\t": "tab", ";": "semicolon", "|": "pipe"}
_SEPARATORS_BY_NAME = {name: mark for mark, name in _SEPARATORS.items()} | {r"\t": "\t", "space": " "}
_HINT = re.compile(r'"?sep=(.)"?\s*?[\r\n]')
"""The first line that Excel reads for the separator."""
_FENCE = re.compile(r"```\w*\s*")
"""The line above or below a table that was copied from Markdown."""
_STEADY = 0.95
"""Below a title, more than this share of rows must have one width for a mark to count as their separator."""


def read_delimited(source: Source) -> Chunks:
    # The csv module's limit on a cell must not spoil the guesses. `split_rows` then sets it to the user's.
    csv.field_size_limit(max(csv.field_size_limit(), len(source.head)))
    hint = _HINT.match(source.head)
    if source.options.separator:
        separator = _named_separator(source.options.separator)
    elif hint:
        separator = _named_separator(hint[1])
    else:
        separator = _guess_separator(source.head, source.options.names)
    records = _records(source, separator)
    if hint:
        records = ((line, cells) for line, cells in records if line != 1)
    name = _SEPARATORS.get(separator, separator)
    guesses = {"format": CSV.title, "encoding": source.encoding, "separator": name}
    return read_grid(source, records, guesses, advice=f", and put a cell that holds a {name} in quotes")


def _records(source: Source, separator: str) -> Iterator[Record]:
    """The numbered rows, without blank lines; but between the rows of a lone column, a blank line is an empty cell."""
    # Line ends that were converted for Windows twice put a blank line after every row. Those are no cells.
    blanks_are_cells = separator not in source.head and "\r\r\n" not in source.head
    has_had_a_row = False
    blank_lines = range(0)  # Those since the last row.
    for line, cells in split_rows(source, separator):
        if isinstance(cells, InputError) or len(cells) > 1 or not _is_blank_line(cells):
            if blanks_are_cells:
                yield from ((blank, [""]) for blank in blank_lines)
            yield line, cells
            has_had_a_row = True
            blank_lines = range(0)
        elif has_had_a_row:
            blank_lines = range(blank_lines.start if blank_lines else line, line + 1)


def _is_blank_line(cells: list[str]) -> bool:
    """Whether these cells are from a line of nothing but spaces. The line "" gives one empty cell, and is a row."""
    return cells != [""] and not "".join(cells).strip()


def _named_separator(given: str) -> str:
    """The character that the user means, who may give its name, such as "tab"."""
    separator = _SEPARATORS_BY_NAME.get(given, given)
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"--separator is {quoted(given)}. Give one character, or comma, tab, semicolon or pipe.")
    return separator


class _Merit(NamedTuple):
    """How well a separator suits a file. Merits are compared in the order of their fields."""

    splits: bool
    """Whether it makes a table of several columns."""
    steadiness: float
    """The share of rows that have the usual width, to one decimal."""
    first_row_is_usual: bool
    has_expected_width: bool
    """Whether the usual width is the number of columns that the file should have."""
    is_no_comma: bool
    """Commas are the likeliest of the marks to stand in a cell."""
    width: int
    """The usual number of cells in a row."""


def _guess_separator(head: str, expected: tuple[str, ...]) -> str:
    """The mark that splits the most rows into one number of cells. For a lone column, a mark that leaves it whole."""
    merits = {separator: _merit(separator, head, expected) for separator in _SEPARATORS}
    best = max(merits, key=merits.__getitem__)
    if merits[best].splits:
        return best
    return "," if "\t" in head else "\t"


def _merit(separator: str, head: str, expected: tuple[str, ...]) -> _Merit:
    """How well `separator` splits `head`, the start of a file that should have the `expected` columns."""
    rows = _first_rows(head, separator)
    widths = [len(row) for row in rows]
    [(usual, _)] = Counter(reversed(widths)).most_common(1)  # In a tie, the later rows count.
    start = widths.index(usual)
    n_rows = len(rows) - start
    steadiness = widths.count(usual) / n_rows

    # A lone column of prose has no header that splits, and its rows split unevenly.
    has_expected_header = any(len(row) > 1 and names_all(row, expected) for row in rows[:MOST_TITLE_ROWS])
    has_title = start < MOST_TITLE_ROWS and all(width < usual for width in widths[:start])
    title_is_comments = start > 0 and all(row[0].startswith("#") for row in rows[:start])
    has_header_below_title = has_title and (title_is_comments or not re.search(r"\d", "".join(rows[start])))
    is_sizeable = n_rows > 2 and usual >= (3 if separator == "," else 2)
    splits_further_down = steadiness > _STEADY and (has_expected_header or (has_header_below_title and is_sizeable))
    return _Merit(
        splits=widths[0] > 1 or splits_further_down,
        steadiness=round(steadiness, 1) if usual > 1 else 0,
        first_row_is_usual=widths[0] == usual,
        has_expected_width=usual == len(expected),
        is_no_comma=separator != ",",
        width=usual,
    )


def _first_rows(head: str, separator: str) -> list[list[str]]:
    """A sample of the rows that are neither empty nor a code fence. If none can be read, one row of one cell."""
    lines = (line for line in io.StringIO(head, newline="") if not _FENCE.fullmatch(line))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        return list(islice(filter(any, reader), SAMPLE_ROWS)) or [[""]]
    except csv.Error:
        return [[""]]


CSV = Format(title="delimited text", read=read_delimited, suffixes=(".csv", ".tsv"), aliases=("tsv",))
