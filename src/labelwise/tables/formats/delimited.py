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

from labelwise.errors import InputError, quoted
from labelwise.tables.formats.chunks import Chunks
from labelwise.tables.formats.declaration import Format
from labelwise.tables.formats.grid import SAMPLE_ROWS, Record, names_all, read_grid
from labelwise.tables.formats.quoting import split_rows
from labelwise.tables.formats.source import Source

_SEPARATORS = {",": "comma", "\t": "tab", ";": "semicolon", "|": "pipe"}
_HINT = re.compile(r'"?sep=(.)"?\s*?[\r\n]')
"""The first line that Excel reads for the separator."""


def read_delimited(source: Source) -> Chunks:
    # An overlong cell must not spoil the guesses. The limit is lowered before the rows are read.
    csv.field_size_limit(max(csv.field_size_limit(), len(source.head)))
    hint = _HINT.match(source.head)
    given = source.options.separator or (hint[1] if hint else None)
    separator = _named_separator(given) if given else _guess_separator(source.head, source.options.names)
    name = _SEPARATORS.get(separator, separator)
    guesses = {"format": "delimited text", "encoding": source.encoding, "separator": name}
    records = (record for record in _records(source, separator) if not (hint and record[0] == 1))
    return read_grid(source, records, guesses, f", and put a cell that holds a {name} in quotes")


def _records(source: Source, separator: str) -> Iterator[Record]:
    """The rows, without blank lines; but between the rows of a lone column, a blank line is an empty cell."""
    # A second conversion of line ends doubles each, and those blank lines are no cells.
    lone = separator not in source.head and "\r\r\n" not in source.head
    blanks: range | None = None
    for line, cells in split_rows(source, separator):
        if isinstance(cells, InputError) or len(cells) > 1 or cells == [""] or (cells and cells[0].strip()):
            if lone and blanks:
                yield from ((blank, [""]) for blank in blanks)
            yield line, cells
            blanks = range(0)
        elif blanks is not None:
            blanks = range(blanks.start if blanks else line, line + 1)


def _named_separator(given: str) -> str:
    separator = {name: mark for mark, name in _SEPARATORS.items()}.get(
        given, {r"\t": "\t", "space": " "}.get(given, given)
    )
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"--separator is {quoted(given)}. Give one character, or comma, tab, semicolon or pipe.")
    return separator


def _guess_separator(head: str, expected: tuple[str, ...]) -> str:
    """The mark that splits the most rows into one number of cells. Only a title may come before the first such row."""

    def merit(separator: str) -> tuple[float, ...]:
        reader = csv.reader(io.StringIO(head, newline=""), delimiter=separator, skipinitialspace=True)
        try:
            rows = list(islice(filter(any, reader), SAMPLE_ROWS)) or [[""]]
        except csv.Error:
            rows = [[""]]
        widths = list(map(len, rows))
        usual = Counter(widths[::-1]).most_common(1)[0][0]
        first = widths.index(usual)
        titled = (
            first < 30 and all(width < usual for width in widths[:first]) and not re.search(r"\d", "".join(rows[first]))
        )
        # A lone column of prose has no header that splits, and its rows split unevenly.
        steady = widths[first:].count(usual) / len(widths[first:])
        named = any(len(row) > 1 and names_all(row, expected) for row in rows[:30])
        splits = (
            widths[0] > 1
            or (named and steady > 0.95)
            or (usual > 1 and titled and steady > 0.95 and len(widths) - first > 2 and usual > 2 - (separator != ","))
        )
        return (
            splits,
            round(steady * (usual > 1), 1),
            widths[0] == usual,
            usual == len(expected),
            separator != ",",
            usual,
        )

    best = max(_SEPARATORS, key=merit)
    return best if merit(best)[0] else "\t" if "\t" not in head else ","


CSV = Format(title="delimited text", read=read_delimited, suffixes=(".csv", ".tsv"), aliases=("tsv",))
