"""CSV and TSV. Every cell is read as text; what it means is decided later, column by column.

The standard library parses the rows because it tells the line of each, and the width: Polars pads a short row with
gaps and says nothing.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np
import polars as pl

from labelwise.errors import InputError, counted, quoted
from labelwise.tables.formats.options import ReadOptions
from labelwise.tables.formats.source import Source
from labelwise.tables.table import Table

_SEPARATORS = {",": "comma", "\t": "tab", ";": "semicolon", "|": "pipe"}
_NUMBERS = re.compile(r"\s*[-+]?(\d[\d.,]*|\.\d+)(e[-+]?\d+)?\s*", re.IGNORECASE)
_SAMPLE_ROWS = 200
_BATCH_CELLS = 1_000_000
_CELL_CHARACTERS = 64 << 20

Record = tuple[int, list[str]]
"""The line on which a row starts, and its cells."""


def read_delimited(source: Source, options: ReadOptions) -> Iterator[Table]:
    csv.field_size_limit(max(csv.field_size_limit(), _CELL_CHARACTERS))
    separator = _named_separator(options.separator) if options.separator else _guess_separator(source)
    records = _records(source.lines, separator, source.name)
    sample = list(islice(records, _SAMPLE_ROWS))
    if not sample:
        raise InputError(f"{source.name} has no rows. Give a file with a header and at least two rows.")
    header = _has_header([cells for _, cells in sample]) if options.header is None else options.header
    names = _column_names(sample[0], source.name) if header else tuple(map(str, range(len(sample[0][1]))))
    guesses = {
        "format": "delimited text",
        "encoding": source.encoding,
        "separator": _SEPARATORS.get(separator, separator),
        "header": f"line {sample[0][0]}" if header else "none; columns are named by position from 0",
    }
    rows = _even(chain(sample[header:], records), len(names), source.name, separator)
    while parts := list(_frames(islice(rows, options.chunk_rows), names)):
        frame, lines = pl.concat([frame for frame, _ in parts]), np.concatenate([lines for _, lines in parts])
        yield Table(len(frame), frame, names=names, source=source.name, lines=lines, guesses=guesses, header=header)


def _frames(records: Iterator[Record], names: tuple[str, ...]) -> Iterator[tuple[pl.DataFrame, list[int]]]:
    """A batch at a time, as Python strings take several times the memory of a frame."""
    while batch := list(islice(records, max(1, _BATCH_CELLS // len(names)))):
        columns = zip(*(cells for _, cells in batch), strict=True)
        frame = pl.DataFrame([pl.Series(name, cells, pl.String) for name, cells in zip(names, columns, strict=True)])
        yield frame, [line for line, _ in batch]


def _records(lines: Iterable[str], separator: str, name: str) -> Iterator[Record]:
    reader, start = csv.reader(lines, delimiter=separator, strict=True), 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells) or cells == [""]:
                yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{name}, line {start}: the row cannot be read ({error}). A cell that starts with a quotation mark must "
            "end with one, and any inside it must be doubled."
        ) from None


def _even(records: Iterable[Record], width: int, name: str, separator: str) -> Iterator[Record]:
    for line, cells in records:
        if len(cells) != width:
            raise InputError(
                f"{name}, line {line}: the row has {counted(len(cells), 'cell')}, but the first has {width}. Give "
                f"every row {width}, and put a cell that holds a {_SEPARATORS.get(separator, separator)} in quotes."
            )
        yield line, cells


def _named_separator(given: str) -> str:
    separator = {name: mark for mark, name in _SEPARATORS.items()}.get(given, "\t" if given == r"\t" else given)
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"--separator is {quoted(given)}. Give one character, or comma, tab, semicolon or pipe.")
    return separator


def _guess_separator(source: Source) -> str:
    """The mark that splits the first row, and splits the most other rows into as many cells."""

    def merit(separator: str) -> tuple[bool, float, bool, int]:
        reader = csv.reader(io.StringIO(source.head, newline=""), delimiter=separator)
        widths = [len(cells) for cells in islice(filter(any, reader), _SAMPLE_ROWS)] or [1]
        return widths[0] > 1, widths.count(widths[0]) / len(widths), separator == "\t", widths[0]

    return max(_SEPARATORS, key=merit)


def _has_header(rows: list[list[str]]) -> bool:
    """A first row is a header unless it looks like the rows below it."""
    first, like_data = rows[0], False
    if first == [str(position) for position in range(len(first))] and len(first) > 1:
        return True
    for position, name in enumerate(first):
        below = [row[position] for row in rows[1:] if position < len(row) and row[position].strip()]
        numeric = bool(below) and sum(bool(_NUMBERS.fullmatch(cell)) for cell in below) > 0.9 * len(below)
        if numeric and name.strip() and not _NUMBERS.fullmatch(name):
            return True
        like_data |= (numeric and bool(name.strip())) or below.count(name) > 1
    return not like_data


def _column_names(record: Record, source: str) -> tuple[str, ...]:
    line, cells = record
    names = tuple(cell.strip() or f"column {position}" for position, cell in enumerate(cells))
    name, times = Counter(names).most_common(1)[0]
    if times > 1:
        raise InputError(
            f"{source}, line {line}: {times} columns are named {quoted(name)}. Give each its own name, or use "
            "--no-header if this line is data."
        )
    return names
