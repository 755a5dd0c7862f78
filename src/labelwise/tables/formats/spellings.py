"""A column's spelling is its decimal mark, or its order of day and month. One chunk of a file may not show it.

So what any chunk shows is noted in the `guesses` of the others, under a key such as "date in created".
"""

from contextlib import suppress
from dataclasses import replace

import polars as pl

from labelwise.errors import InputError, quoted, warn, warned
from labelwise.tables import dates, numerals
from labelwise.tables.formats.chunks import BadRow, Chunks
from labelwise.tables.stacks import Stack, in_batches
from labelwise.tables.table import Table, loosely

_MAY_TELL = r"^[^\n]{0,20}\d[.,/-]\d[^\n]{0,30}$"
"""A short cell with a mark between digits. This spares most columns a closer look."""
_LATE = "shown late: "
"""Before a key of a table's guesses, this says that earlier chunks were read without knowing that spelling."""
_IN_DOUBT = "in doubt"
"""Stands for the spelling of cells that can be read in two ways, none of which shows which is right."""


def file_spelling(table: Table, name: str, kind: str, assumed: str | None) -> str | None:
    """The spelling that the table's file shows for the column `name`; or else `assumed`. `kind` is "number" or "date".

    It warns if earlier chunks have been read with another.
    """
    key = _key(name, kind)
    shown = table.guesses.get(key, assumed)
    earlier_reading = assumed or "."
    if table.guesses.get(_LATE + key) and shown != earlier_reading:
        option = "--decimal" if kind == "number" else "--dates"
        warn(
            f"{table.source}: only later rows show how column {quoted(name)} writes a {kind}, and earlier rows were "
            f"read in another way. Say how with {option}."
        )
    return shown


def with_file_spellings(chunks: Chunks, again: Chunks | None) -> Chunks:
    """The chunks, each with the spellings that the file shows.

    `again` is a second reading, which is made only if a chunk leaves a doubt. A pipe has none, so there a chunk has
    only what those before it showed.
    """
    shown: dict[str, str] = {}
    doubted: set[str] = set()
    for chunk in chunks:
        if isinstance(chunk, BadRow):
            yield chunk
            continue
        doubts = _learn(chunk, shown)
        if doubts and again is not None:
            warned(_learn_from_all, again, shown)  # Its warnings are dropped, as the first reading gives them too.
            again = None
        doubted |= doubts - shown.keys()
        late = {_LATE + key: "yes" for key in doubted & shown.keys()}
        yield replace(chunk, guesses={**chunk.guesses, **shown, **late})


def _learn(table: Table, shown: dict[str, str]) -> set[str]:
    """Add to `shown` the spellings that this table shows. Return the keys of those that it needs and leaves open."""
    unsettled = [
        column
        for column in table.frame
        if column.dtype == pl.String and not any(_key(column.name, kind) in shown for kind in ("number", "date"))
    ]
    doubts = set()
    for batch in in_batches(unsettled, len(table)):
        whole = Stack.of(batch)
        telling = whole.filter(whole.cells.str.contains(_MAY_TELL))
        if telling.cells.is_empty():
            continue
        text = Stack(telling.cells.str.strip_chars(), telling.sizes)
        spellings = {
            "date": [] if table.stated_dates else _day_orders(text),
            "number": [] if table.stated_decimal else _decimal_marks(text),
        }
        for kind, by_column in spellings.items():
            for position, spelling in enumerate(by_column):
                if spelling == _IN_DOUBT:
                    doubts.add(_key(batch[position].name, kind))
                elif spelling is not None:
                    shown[_key(batch[position].name, kind)] = spelling
    return doubts


def _learn_from_all(chunks: Chunks, shown: dict[str, str]) -> None:
    """Add to `shown` the spellings that any of the chunks shows."""
    with suppress(InputError):  # The first reading reports it, once it gets that far.
        for chunk in chunks:
            if isinstance(chunk, Table):
                _learn(chunk, shown)


def _decimal_marks(text: Stack) -> list[str | None]:
    """For each column: the mark that its cells show; `_IN_DOUBT` if it matters and none does; else None."""
    marks = numerals.decimal_marks(text)
    if all(marks):
        return marks
    n_ambiguous = text.count(numerals.is_ambiguous(text.cells, ".") | numerals.is_ambiguous(text.cells, ","))
    return [mark or (_IN_DOUBT if count else None) for mark, count in zip(marks, n_ambiguous, strict=True)]


def _day_orders(text: Stack) -> list[str | None]:
    """`_day_order` of each column. Only those with a date such as 01/02/2024 are looked into."""
    with_year_last = text.filter(dates.has_either_order(text.cells))
    return [_day_order(column) if len(column) else None for column in with_year_last]


def _day_order(text: pl.Series) -> str | None:
    """The order that the cells show; `_IN_DOUBT` if it matters and none does; else None."""
    if order := dates.day_order(text):
        return order
    return _IN_DOUBT if dates.order_matters(text) else None


def _key(name: str, kind: str) -> str:
    """Under this key, a table's guesses hold the spelling of the column `name`."""
    return f"{kind} in {loosely(name)}"
