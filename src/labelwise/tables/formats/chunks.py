"""From a reader's records, one for each row, to chunks: tables of a bounded size.

A reading is live if `options.live` is set, as for a stream on a pipe. Rows are then passed on as soon as they arrive,
and a malformed one is reported in its place and does not end the reading.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

from labelwise.errors import InputError
from labelwise.tables.formats.source import LongLineError, Source
from labelwise.tables.table import Table

Item = TypeVar("Item")
Content = TypeVar("Content")
Built = TypeVar("Built")
Record: TypeAlias = tuple[int, Content | InputError]
"""The line on which a row starts, and what the reader found there or why it could not be read."""
CHUNK_BYTES = 8_000_000
"""A chunk ends at this much text, as counting a text's terms takes some fifty times its own memory."""
_BATCH_ROWS = 20_000
"""The most records that are turned into a table at a time, unless a reader asks for another number."""


@dataclass(frozen=True)
class BadRow:
    """What a live reading yields in the place of a row that it cannot read."""

    message: str


Chunks: TypeAlias = Iterator[Table | BadRow]


def text_bytes(text: str) -> int:
    """The size of the text in UTF-8."""
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


def take(
    source: Source,
    records: Iterator[Record[Content]],
    *,
    most: int,
    least: int = 1,
    size_of: Callable[[Content], int] | None = None,
) -> list[Record[Content]]:
    """The next `most` records; fewer if the file ends, or if their sizes by `size_of` reach `CHUNK_BYTES`.

    A live reading also stops once it has `least` records and the next has not arrived, or after an overlong line, whose
    end may never come.
    """
    live = source.options.live
    taken: list[Record[Content]] = []
    size = 0
    for record in records:
        taken.append(record)
        _, content = record
        if size_of is not None and not isinstance(content, InputError):
            size += size_of(content)
        source.release_row()
        if len(taken) == most or size >= CHUNK_BYTES:
            break
        if live and isinstance(content, LongLineError):
            break
        if live and len(taken) >= least and source.would_wait():
            break
    return taken


def chunks(
    source: Source,
    records: Iterator[Record[Content]],
    build: Callable[[list[tuple[int, Content]]], Table],
    size_of: Callable[[Content], int],
    batch_rows: int = _BATCH_ROWS,
) -> Chunks:
    """The tables that `build` makes of the records: one for each chunk, or one in all if no chunks are asked for.

    `size_of` gives the bytes of text in a record's content. A whole file is built `batch_rows` at a time too, as
    Python objects take several times the memory of a table.
    """
    options = source.options

    def next_batch() -> list[Record[Content]]:
        if options.chunk_rows:
            return take(source, records, most=min(options.chunk_rows, batch_rows), size_of=size_of)
        return take(source, records, most=batch_rows)

    def table_of(batch: list[Record[Content]]) -> Table:
        return build([(line, readable(content)) for line, content in batch])

    batches = iter(next_batch, [])  # Until one is empty.
    if options.live:
        for batch in batches:
            yield from sifted(batch, table_of)
    elif options.chunk_rows:
        yield from map(table_of, batches)
    else:
        tables = list(map(table_of, batches))
        if tables:
            yield Table.stacked(tables)


def readable(content: Content | InputError) -> Content:
    """A record's content. If it could not be read, this raises the reason."""
    if isinstance(content, InputError):
        raise content
    return content


def sifted_rows(table: Table, build: Callable[[Table], Built]) -> Iterator[Built | BadRow]:
    """What `build` makes of each run of rows that it accepts, in order, with a `BadRow` for each that it refuses."""

    def build_run(rows: list[int]) -> Built:
        return build(table.rows(slice(rows[0], rows[-1] + 1)))

    return sifted(list(range(len(table))), build_run)


def sifted(records: list[Item], build: Callable[[list[Item]], Built]) -> Iterator[Built | BadRow]:
    """What `build` makes of the records. If it refuses them, each half is tried, down to a `BadRow` for one record."""
    try:
        built = build(records)
    except InputError as error:
        if len(records) == 1:
            yield BadRow(str(error))
        else:
            yield from sifted(records[: len(records) // 2], build)
            yield from sifted(records[len(records) // 2 :], build)
    else:
        yield built
