"""From a reader's records to tables of a bounded size."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TypeAlias, TypeVar

from labelwise.errors import InputError
from labelwise.tables.formats.source import Source
from labelwise.tables.table import Table

Record = TypeVar("Record")
Built = TypeVar("Built")
_BATCH_ROWS = 20_000


@dataclass(frozen=True)
class BadRow:
    message: str


Chunks: TypeAlias = Iterator[Table | BadRow]


def take(source: Source, records: Iterator[Record], most: int, least: int = 1) -> list[Record]:
    """On a live source, only those that have arrived."""
    if not source.options.live:
        return list(islice(records, most))
    taken = []
    for record in records:
        taken.append(record)
        source.held -= 1
        if len(taken) == most or (len(taken) >= least and source.idle()):
            break
    return taken


def chunks(
    source: Source, records: Iterator[Record], build: Callable[[list[Record]], Table], batch: int = _BATCH_ROWS
) -> Chunks:
    """A whole file is built a batch at a time too, as Python objects take several times the memory of a table."""
    options = source.options
    batches = iter(lambda: take(source, records, min(options.chunk_rows or batch, batch)), [])
    if options.live:
        yield from (each for own in batches for each in sifted(own, build))
    elif options.chunk_rows:
        yield from map(build, batches)
    elif tables := list(map(build, batches)):
        yield Table.stacked(tables)


def sifted_rows(table: Table, build: Callable[[Table], Built]) -> Iterator[Built | BadRow]:
    return sifted(list(range(len(table))), lambda rows: build(table.rows(slice(rows[0], rows[-1] + 1))))


def sifted(records: list[Record], build: Callable[[list[Record]], Built]) -> Iterator[Built | BadRow]:
    """What the sound records build, in order, with each of the others reported in its place."""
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
