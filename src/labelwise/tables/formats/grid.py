"""Rows of cells, from delimited text or a spreadsheet, as tables without their titles, headers and totals.

A gap row has several cells, all of them empty, as the line ",," has.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, filterfalse

import numpy as np
import polars as pl

from labelwise.errors import InputError, counted, listed, warn
from labelwise.tables.formats.chunks import Chunks, chunks, readable, take, text_bytes
from labelwise.tables.formats.headers import (
    NOT_KNOWN,
    count_filled,
    count_title_rows,
    has_header,
    header_names,
    names_without_header,
)
from labelwise.tables.formats.source import Source
from labelwise.tables.numerals import decimal_mark, is_numeral
from labelwise.tables.table import Table, loosely

SAMPLE_ROWS = 200
"""So many rows are looked at to guess a table's shape."""
_BATCH_CELLS = 1_000_000
"""About so many cells are turned into a table at a time, but no fewer rows than the sample holds already."""
_COLUMNS_PER_CHUNK = 2000
"""A wider table's chunks hold more text in proportion. Each costs a step per column, which a few rows do not repay."""
_SAMPLE_COLUMNS = 300
"""So many columns are looked at to guess the decimal mark."""
_FOOTER = re.compile(r"(grand |sub)?totals?:?|sum:?|\(\d+ rows?( affected)?\)|```", re.IGNORECASE)
_ID_LIST = re.compile(r"\d+,\d{1,2},\d{1,2}(,\d+)*")
"""Such as 4,5,6, which is no number in any spelling."""
Record = tuple[int, list[str] | InputError]
"""The line on which a row starts, and its cells, or why they could not be read."""


def read_grid(
    source: Source, records: Iterator[Record], guesses: dict[str, str], *, advice: str = "", decimal: str | None = None
) -> Chunks:
    """The records as tables of text. Their first rows show where the table starts and what its columns are called.

    `guesses` say how the file was read so far, for `inspect`. `advice` ends the message about a row of another width.
    `decimal` is the mark to assume if the cells show none.
    """
    options = source.options
    records = ((line, cells) for line, cells in records if line > (options.skip_rows or 0))
    if not options.keep_gap_rows:
        records = filterfalse(_is_gap_row, records)
    taken = _take_first_rows(source, records)
    if any(isinstance(cells, list) and len(cells) > 1 for _, cells in filterfalse(_is_gap_row, taken)):
        # Only in a table of one column is a lone empty cell a row.
        taken = list(filterfalse(_is_lone_empty_cell, taken))
        records = filterfalse(_is_lone_empty_cell, records)
    sample = list(filterfalse(_is_gap_row, taken))
    if not sample:
        raise InputError(f"{source.name} has no rows. Give a file with a header and at least two rows.")

    n_titles = count_title_rows(_cells_of(sample), options.names) if options.skip_rows is None else 0
    sample = sample[n_titles:]
    template = _empty_table(source, sample, n_titles, guesses)
    template = replace(template, decimal=_shown_decimal_mark(template, sample, options.names) or decimal)
    # Gap rows at the very top are rows only if neither a title nor a header stands below them.
    if template.header:
        taken = taken[taken.index(sample[0]) + 1 :]
    elif n_titles:
        taken = taken[taken.index(sample[0]) :]
    source.hold_rows(len(taken))
    body: Iterator[Record] = chain(taken, records)
    if template.header:
        _, header = sample[0]
        body = _without_repeated_header(body, readable(header), source.name)
    body = _without_footer(body, source.name)
    batch_rows = max(SAMPLE_ROWS, _BATCH_CELLS // len(template.names))
    yield from chunks(source, body, partial(_filled_table, template, advice), _row_bytes, batch_rows)


def _take_first_rows(source: Source, records: Iterator[Record]) -> list[Record]:
    """The first records, enough to show the table's shape. Gap rows show nothing, so they are not counted."""
    taken: list[Record] = []

    def filled_rows() -> Iterator[Record]:
        for record in records:
            taken.append(record)
            if not _is_gap_row(record):
                yield record

    take(source, filled_rows(), most=SAMPLE_ROWS, least=2)
    return taken


def _cells_of(records: list[Record]) -> list[list[str]]:
    """Each record's cells; none for one that could not be read."""
    return [[] if isinstance(cells, InputError) else cells for _, cells in records]


def _empty_table(source: Source, sample: list[Record], n_titles: int, guesses: dict[str, str]) -> Table:
    """A table of no rows, with the columns' names and how they were found. `sample` starts below the titles."""
    options = source.options
    line, first_row = sample[0]
    width = len(readable(first_row))
    rows = _cells_of(sample)
    header = has_header(rows, options.names) if options.header is None else options.header
    guesses = dict(guesses)
    if header:
        names = header_names(rows, f"{source.name}, line {line}")
        guesses["header"] = f"line {line}"
    else:
        names, guesses["header"] = names_without_header(width, options.names, source.name)
    if n_titles and header:
        guesses["title rows"] = f"{counted(n_titles, 'row')} skipped above line {line}"
        warn(f"{source.name}: the table is taken to start on line {line}, below a title. If not, use --skip-rows.")
    return Table(0, names=names, source=source.name, guesses=guesses, header=header)


def _shown_decimal_mark(template: Table, sample: list[Record], expected: tuple[str, ...]) -> str | None:
    """The decimal mark that the sample's columns show together, or None.

    A cell such as "1,2" says little about other columns if it holds labels, or if commas separate the cells. If just
    one column is `expected`, it is the one that holds labels.
    """
    rows = _cells_of(sample[1:] if template.header else sample)
    label_column = loosely(expected[0]) if len(expected) == 1 else None
    numerals: list[str] = []
    for position, name in enumerate(template.names[:_SAMPLE_COLUMNS]):
        cells = [row[position] for row in rows if position < len(row)]
        if loosely(name) != label_column and not any(map(_ID_LIST.fullmatch, cells)):
            numerals += filter(is_numeral, cells)
    mark = decimal_mark(pl.Series(numerals, dtype=pl.String))
    return None if mark == "," and template.guesses.get("separator") == "comma" else mark


def _filled_table(template: Table, advice: str, batch: list[tuple[int, list[str]]]) -> Table:
    """`template`, a table of no rows, with these numbered rows in it. `advice` ends the error for a wrong width."""
    width = len(template.names)
    rows = (_fitted_to(width, record, template.source, advice) for record in batch)
    columns = zip(template.names, zip(*rows, strict=True), strict=True)
    frame = pl.DataFrame([pl.Series(name, cells, pl.String) for name, cells in columns])
    return replace(template, n_rows=len(batch), frame=frame, lines=np.array([line for line, _ in batch]))


def _fitted_to(width: int, record: tuple[int, list[str]], source: str, advice: str) -> list[str]:
    """The row's cells, `width` of them, or an error. Only a gap row is padded, and only empty cells are cut off."""
    line, cells = record
    if len(cells) == width:
        return cells
    if len(cells) < width and _is_gap_row(record):
        return [""] * width
    if len(cells) > width and not count_filled(cells[width:]):
        return cells[:width]
    raise InputError(
        f"{source}, line {line}: the row has {counted(len(cells), 'cell')}, but the first has {width}. "
        f"Give every row {width}{advice}."
    )


def _is_gap_row(record: Record) -> bool:
    """Whether the row has several cells, all of them empty."""
    _, cells = record
    return isinstance(cells, list) and len(cells) > 1 and not any(map(str.strip, cells))


def _is_lone_empty_cell(record: Record) -> bool:
    _, cells = record
    return cells == [""]


def _row_bytes(cells: list[str]) -> int:
    """What a row counts towards the size of its chunk."""
    return text_bytes("".join(cells)) * _COLUMNS_PER_CHUNK // max(len(cells), _COLUMNS_PER_CHUNK)


def _without_repeated_header(records: Iterator[Record], header: list[str], source: str) -> Iterator[Record]:
    """The records that are not the header again. Files joined end to end repeat it, perhaps after a byte order mark."""
    for line, cells in records:
        may_repeat = isinstance(cells, list) and len(header) > 1 and cells[1:] == header[1:]
        if may_repeat and readable(cells)[0].lstrip("\ufeff") == header[0]:
            warn(f"{source}: a repeat of the header, {listed(header, 3)}, is not read as a row.")
        else:
            yield line, cells


def _without_footer(records: Iterator[Record], source: str) -> Iterator[Record]:
    """The records, but for a last row of totals. One that turns out not to be the last is kept."""
    held: list[Record] = []  # Such a row, and any gap rows below it.
    for record in records:
        if held and _is_gap_row(record):
            held.append(record)
            continue
        yield from held
        _, cells = record
        if isinstance(cells, list) and _is_footer(cells):
            held = [record]
        else:
            held = []
            yield record
    if held:
        line, _ = held[0]
        warn(f"{source}, line {line}: this last line is taken for a total or a footer, and is not read as a row.")


def _is_footer(cells: list[str]) -> bool:
    """Whether the row starts with a word such as "Total", and has besides nothing, or only numbers and a gap."""
    first = next(filter(None, map(str.strip, cells[:3])), "")
    if not _FOOTER.fullmatch(first):
        return False
    if len(cells) <= 2 and first[0].isalpha():  # In so narrow a table, the word may well be a row's text.
        return False
    rest = [cell for cell in cells if cell.strip() not in ("", NOT_KNOWN, first)]
    has_a_gap = count_filled(cells) < len(cells) or NOT_KNOWN in cells
    return not rest or (has_a_gap and all(map(is_numeral, rest)))
