"""Labels from several columns that each hold a name, such as tag1, tag2 and tag3."""

from collections.abc import Sequence

import polars as pl

from labelwise.errors import listed, warn
from labelwise.outputs.mentions import NOT_KNOWN, Mentions, joined
from labelwise.tables import cells, numerals
from labelwise.tables.exports import with_verdicts
from labelwise.tables.formats import headers
from labelwise.tables.kinds import mean_of
from labelwise.tables.label_cells import label_column, read_cells
from labelwise.tables.label_columns import says_on_or_off
from labelwise.tables.table import Table

_SAMPLE_ROWS = 5000
_MOST_REPEATS = 0.1
"""If a larger share of the rows has one word twice, the words are answers such as "absent", and not labels."""


def are_slots(table: Table, columns: Sequence[str]) -> bool:
    """Whether the columns hold names of labels. Numbers might as well be counts or scores, so they do not."""
    if any(name in table.block_positions for name in columns):
        return False
    n_rows = min(len(table), _SAMPLE_ROWS)
    text = cells.stacked_text([table.column(name).head(n_rows) for name in columns]).cells
    filled = text.alias("cell").to_frame().with_row_index().with_columns(pl.col("index") % n_rows)
    filled = filled.filter(~numerals.is_gap(filled["cell"]))
    if filled.is_empty():
        return False
    are_names = ~says_on_or_off(filled["cell"]) & filled["cell"].str.contains(r"\p{L}")
    n_repeating = filled.filter(filled.is_duplicated())["index"].n_unique()
    return mean_of(are_names) > 0.9 and n_repeating <= _MOST_REPEATS * n_rows


def slot_rows(
    table: Table, columns: Sequence[str], separator: str | None, known: Sequence[str], *, empty_unknown: bool
) -> list[Mentions]:
    """What each row says in all of these columns. With `empty_unknown`, a row with none filled is not labelled yet."""
    texts = [_without_padding(cells.as_text(label_column(table, name)), known) for name in columns]
    by_column = [read_cells(table, text, separator, frozenset(known)) for text in texts]
    rows = [joined(parts) for parts in zip(*by_column, strict=True)]
    return with_verdicts(table, columns, [NOT_KNOWN if empty_unknown and not row.names else row for row in rows])


def _without_padding(text: pl.Series, known: Sequence[str]) -> pl.Series:
    """The cells, empty where a word such as NA fills an unused place."""
    is_padding = numerals.is_gap(text) & ~text.is_in([*known, headers.NOT_KNOWN]).fill_null(True)
    if is_padding.any():
        words = listed(text.filter(is_padding).unique().sort().to_list())
        warn(f"Among columns of names, {words} is read as an empty cell. If it is a label, list all in one column.")
    return text.set(is_padding, None)
