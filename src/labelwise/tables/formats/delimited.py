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
from typing import Any

from labelwise.errors import InputError, quoted
from labelwise.tables.formats.chunks import Chunks
from labelwise.tables.formats.grid import SAMPLE_ROWS, Record, names_all, read_grid
from labelwise.tables.formats.source import Source

_SEPARATORS = {",": "comma", "\t": "tab", ";": "semicolon", "|": "pipe"}
_HINT = re.compile(r'"?sep=(.)"?\s*?[\r\n]')
"""The first line that Excel reads for the separator."""


def read_delimited(source: Source) -> Chunks:
    csv.field_size_limit(min(source.options.limits.line, 2**31 - 1))
    hint = _HINT.match(source.head)
    given = source.options.separator or (hint[1] if hint else None)
    separator = _named_separator(given) if given else _guess_separator(source.head, source.options.names)
    name = _SEPARATORS.get(separator, separator)
    guesses = {"format": "delimited text", "encoding": source.encoding, "separator": name}
    records = (record for record in _records(source, separator) if not (hint and record[0] == 1))
    return read_grid(source, records, guesses, f", and put a cell that holds a {name} in quotes")


def _records(source: Source, separator: str) -> Iterator[Record]:
    options: dict[str, Any] = {"delimiter": separator, "strict": True, "skipinitialspace": separator != " "}
    if separator == "\t" and not _parses(source.head, options):  # Many tools write TSV with no quoting at all.
        options["quoting"] = csv.QUOTE_NONE
    reader, start = csv.reader(source.lines(), **options), 1
    # Among the rows of a lone column, a blank line is an empty cell; unless a second conversion doubled each line end.
    lone, after = separator not in source.head and "\r\r\n" not in source.head, None
    while True:
        try:
            for cells in reader:
                if any(map(str.strip, cells)) or cells == [""]:
                    if lone and after is not None:
                        yield from ((blank, [""]) for blank in range(after, start))
                    yield start, cells
                    after = reader.line_num + 1
                start = reader.line_num + 1
            return
        except csv.Error as error:
            place = f"{source.name}, line {start}"
            if "field limit" in str(error):
                raise source.options.limits.passed(
                    "line", f"{place}: a cell, or an unclosed quotation, goes on"
                ) from None
            advice = "A cell that starts with a quotation mark must end with one, and any inside it must be doubled."
            yield start, InputError(f"{place}: the row cannot be read ({error}). {advice}")
            start = after = reader.line_num + 1


def _parses(head: str, options: dict[str, Any]) -> bool:
    """Whether quotation marks can be quoting here: if they are not, every line has the same number of tabs."""
    try:
        for _ in csv.reader(io.StringIO(head, newline=""), **options):
            pass
    except csv.Error:
        return len({line.count("\t") for line in head.split("\n") if line.strip()}) > 1
    return True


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
