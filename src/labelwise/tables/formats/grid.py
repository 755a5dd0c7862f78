"""Rows of cells, from delimited text or a spreadsheet: where the table starts, and whether it has a header."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, filterfalse, islice

import numpy as np
import polars as pl

from labelwise.errors import InputError, counted, listed, quoted, warn
from labelwise.tables.formats.chunks import Chunks, chunks, readable, take, text_bytes
from labelwise.tables.formats.source import Source
from labelwise.tables.numerals import decimal_mark, is_numeral
from labelwise.tables.table import Table, loosely

SAMPLE_ROWS = 200
_BATCH_CELLS = 1_000_000
_MOST_TITLE_ROWS = 30
_FOOTER = re.compile(r"(grand |sub)?totals?:?|sum:?|\(\d+ rows?( affected)?\)|```", re.IGNORECASE)
_ID_LIST = re.compile(r"\d+,\d{1,2},\d{1,2}(,\d+)*")
Record = tuple[int, list[str] | InputError]
"""The line on which a row starts, and its cells, or why they could not be read."""


def read_grid(
    source: Source, records: Iterator[Record], guesses: dict[str, str], advice: str = "", decimal: str | None = None
) -> Chunks:
    """`decimal` is the mark to assume if the cells show none."""
    options = source.options
    records = (record for record in records if record[0] > (options.skip_rows or 0))
    if not options.keep_gap_rows:
        records = filterfalse(_is_gap_row, records)
    sample, sampled = _sample(source, records)
    records = chain(sampled, records)
    if any(isinstance(cells, list) and len(cells) > 1 for _, cells in sample):
        # Only in a table of one column is a lone empty cell a row.
        sample = [record for record in sample if record[1] != [""]]
        sampled = [record for record in sampled if record[1] != [""]]
        records = (record for record in records if record[1] != [""])
    if not sample:
        raise InputError(f"{source.name} has no rows. Give a file with a header and at least two rows.")
    rows = [[] if isinstance(cells, InputError) else cells for _, cells in sample]
    start = 0 if options.skip_rows is not None else _title_rows(rows, options.names)
    line, first = sample[start][0], readable(sample[start][1])
    header = _has_header(rows[start:], options.names) if options.header is None else options.header
    width = len(first)
    while header and width > 1 and not any(width <= len(row) and row[width - 1].strip() for row in rows[start:]):
        width -= 1  # A separator at the end of each line makes no column.
    names = _column_names(first[:width], f"{source.name}, line {line}") if header else tuple(map(str, range(width)))
    guesses["header"] = f"line {line}" if header else "none; columns are named by position from 0"
    if not header and len(options.names) == width and set(names) != set(options.names):
        names, guesses["header"] = options.names, "none; columns are named as in training"
        warn(f"{source.name} has no header. Its columns are taken to be {listed(names)}, in that order.")
    if start and header:
        guesses["title rows"] = f"{counted(start, 'row')} skipped above line {line}"
        warn(f"{source.name}: the table is taken to start on line {line}, below a title. If not, use --skip-rows.")
    mark = _shown_mark(rows[start + header :], names, options.names, guesses.get("separator")) or decimal
    template = Table(0, names=names, source=source.name, guesses=guesses, header=header, decimal=mark)

    def build(batch: list[tuple[int, list[str]]]) -> Table:
        columns = zip(*(_even(record, width, source.name, advice) for record in batch), strict=True)
        frame = pl.DataFrame([pl.Series(name, cells, pl.String) for name, cells in zip(names, columns, strict=True)])
        return replace(template, n_rows=len(batch), frame=frame, lines=np.array([line for line, _ in batch]))

    # Rows of gaps at the very top are rows only if neither a title nor a header stands below them.
    n_above = sampled.index(sample[start]) + header if start or header else 0
    source.held = len(sampled) - n_above
    body = _without_repeats(islice(records, n_above, None), first if header else None, source.name)
    yield from chunks(source, _without_footer(body, source.name), build, _row_bytes, max(1, _BATCH_CELLS // width))


def _sample(source: Source, records: Iterator[Record]) -> tuple[list[Record], list[Record]]:
    """The first rows, which show the table's shape; and all the records taken to find them, rows of gaps included."""
    sampled: list[Record] = []

    def telling() -> Iterator[Record]:
        for record in records:
            sampled.append(record)
            if not _is_gap_row(record):
                yield record

    return take(source, telling(), SAMPLE_ROWS, 2), sampled


def _is_gap_row(record: Record) -> bool:
    cells = record[1]
    return isinstance(cells, list) and len(cells) > 1 and not any(map(str.strip, cells))


def _row_bytes(cells: list[str]) -> int:
    return text_bytes("".join(cells))


def _shown_mark(
    rows: list[list[str]], names: tuple[str, ...], expected: tuple[str, ...], separator: str | None
) -> str | None:
    """A cell such as "1,2" says little about other columns if it holds labels, or if commas separate the cells."""
    outputs = set(map(loosely, expected)) if len(expected) == 1 else set()
    telling = [at for at, name in enumerate(names[:300]) if loosely(name) not in outputs]
    columns = ([row[at] for row in rows if at < len(row)] for at in telling)
    numerals = [cell for own in columns if not any(map(_ID_LIST.fullmatch, own)) for cell in own if is_numeral(cell)]
    mark = decimal_mark(pl.Series(numerals, dtype=pl.String))
    return None if mark == "," and separator == "comma" else mark


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _title_rows(rows: list[list[str]], expected: tuple[str, ...]) -> int:
    """How many rows stand above the table. A title has at most two cells, and the header below it has more."""
    if (known := next((at for at, row in enumerate(rows) if names_all(row, expected)), None)) is not None:
        return known
    usual = Counter(map(len, rows[len(rows) // 2 :])).most_common(1)[0][0]
    widest = max(map(_filled, rows))
    for at, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        narrow = len(row) < usual or _filled(row) <= min(2, widest / 2) or row[0].startswith("#")
        if not narrow or (row and row[0].startswith("#") and len(row) == usual and _filled(row) == widest):
            headed = _filled(row) >= widest - 1 and not any(map(is_numeral, row)) and len(rows) > at + 1
            return at if headed and _has_header(rows[at:], ()) else 0
    return 0


def names_all(row: list[str], expected: tuple[str, ...]) -> bool:
    named = expected and not expected[0].isdigit()
    return bool(named and set(map(loosely, expected)) <= set(map(loosely, row)))


def _has_header(rows: list[list[str]], expected: tuple[str, ...]) -> bool:
    """A first row is a header unless it looks like the rows below it."""
    first, like_data = rows[0], False
    if names_all(first, expected) or (first == [str(position) for position in range(len(first))] and len(first) > 1):
        return True
    numbered = [name for name in first if is_numeral(name)]
    counts_up = len(numbered) > 1 and any(
        numbered == [str(at + base) for at in range(len(numbered))] for base in (0, 1)
    )
    for position, name in enumerate(first):
        below = [row[position] for row in rows[1:] if position < len(row) and row[position].strip() and row != first]
        numeric = bool(below) and sum(map(is_numeral, below)) > 0.9 * len(below)
        if numeric and name.strip() and not is_numeral(name):
            return True
        if counts_up and numeric and name not in ("", "0", "1") and set(below) <= {"0", "1"}:
            return True  # Label columns named 0, 1, 2 and so on.
        like_data |= (numeric and bool(name.strip())) or below.count(name) > 1
    return not like_data


def _column_names(cells: list[str], place: str) -> tuple[str, ...]:
    names = tuple(cell.strip() or f"column {position}" for position, cell in enumerate(cells))
    name, times = Counter(names).most_common(1)[0]
    if times > 1:
        raise InputError(
            f"{place}: {times} columns are named {quoted(name)}. Give each its own name, or use --no-header if this "
            "line is data."
        )
    return names


def _without_repeats(records: Iterator[Record], header: list[str] | None, source: str) -> Iterator[Record]:
    """Files that were joined end to end repeat their header."""
    for line, cells in records:
        if (
            header is not None
            and isinstance(cells, list)
            and cells[1:] == header[1:]
            and len(header) > 1
            and cells[0].lstrip("\ufeff") == header[0]
        ):
            warn(f"{source}: a repeat of the header, {listed(header, 3)}, is not read as a row.")
        else:
            yield line, cells


def _without_footer(records: Iterator[Record], source: str) -> Iterator[Record]:
    """A last row that says "Total" and has only numbers besides. One that turns out not to be the last is kept."""
    held: list[Record] = []  # Such a row, and any rows of gaps below it.
    for record in records:
        if held and _is_gap_row(record):
            held.append(record)
            continue
        yield from held
        held = [record] if isinstance(record[1], list) and _is_footer(record[1]) else []
        if not held:
            yield record
    if held:
        line = held[0][0]
        warn(f"{source}, line {line}: this last line is taken for a total or a footer, and is not read as a row.")


def _is_footer(cells: list[str]) -> bool:
    first = next(filter(None, map(str.strip, cells[:3])), "")
    if not _FOOTER.fullmatch(first) or (len(cells) <= 2 and first[0].isalpha()):
        return False
    rest = [cell for cell in cells if cell.strip() not in ("", first)]
    return all(map(is_numeral, rest)) and (_filled(cells) < len(cells) or not rest)


def _even(record: tuple[int, list[str]], width: int, source: str, advice: str) -> list[str]:
    line, cells = record
    if len(cells) < width and _is_gap_row(record):
        return [""] * width
    if len(cells) > width and not _filled(cells[width:]):
        cells = cells[:width]
    if len(cells) != width:
        raise InputError(
            f"{source}, line {line}: the row has {counted(len(cells), 'cell')}, but the first has {width}. "
            f"Give every row {width}{advice}."
        )
    return cells
