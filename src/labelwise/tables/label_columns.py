"""From a table's label columns to labels."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from labelwise.errors import InputError, quoted
from labelwise.outputs.labels import Labels, from_classes, from_indicators, position_names
from labelwise.runtime.arrays import Array
from labelwise.tables import cells
from labelwise.tables.numerals import is_gap
from labelwise.tables.table import Table, loosely

_ON = ["1", "+1", "1.0", "true", "yes", "y", "t", "1,0", "1.00"]
_OFF = ["0", "-1", "0.0", "-1.0", "false", "no", "n", "f", "0,0", "0.00"]


def is_indicator(column: pl.Series) -> bool:
    if column.dtype.is_nested() or column.dtype == pl.Binary:
        return False
    text = cells.as_text(column).str.to_lowercase()
    given = text.filter(~is_gap(text))
    return len(given) > 0 and (given.is_in(_ON[:-2] + _OFF[:-2]).all() or _is_ticked(text))


def indicator_labels(table: Table, columns: Sequence[str], known: Sequence[str] = ()) -> Labels:
    """One label per column."""
    # A later file may spell a column's name in another way.
    table.limits.check_labels(f"{table.source}: a column for each label", map(loosely, columns), [*map(loosely, known)])
    if all(name in table.block_positions for name in columns):
        try:
            return from_indicators(table.numbers(columns), columns)
        except InputError:
            pass  # The slower way below names the line.
    own = [table.column(name) for name in columns]
    values = np.column_stack([_indicator(table, column) for column in own])
    if any(_is_ticked(cells.as_text(column).str.to_lowercase()) for column in own):
        values[:, np.isnan(values).all(0)] = 0  # Among ticked columns, a blank one has no tick.
    return from_indicators(values, columns)


def _indicator(table: Table, column: pl.Series) -> Array:
    text = cells.as_text(column).str.to_lowercase()
    if _is_ticked(text):
        return text.is_not_null().to_numpy().astype(np.float32)
    on, off = text.is_in(_ON).fill_null(False), text.is_in(_OFF).fill_null(False)
    if (wrong := ~(on | off | is_gap(text))).any():
        complaint = (
            "but a label column takes 0/1, yes/no or true/false. Leave the cell empty if the label is not known."
        )
        raise table.bad_cell(column, wrong, complaint)
    return np.where(on, 1, np.where(off, 0, np.nan)).astype(np.float32)


def _is_ticked(text: pl.Series) -> bool:
    return text.drop_nulls().unique().to_list() in (["x"], ["\u2713"], ["\u2714"])


def class_labels(table: Table, name: str, known: Sequence[str] = ()) -> Labels:
    classes = cells.as_text(table.column(name))
    if classes.has_nulls():
        place = table.place(int(classes.is_null().arg_true()[0]))
        raise InputError(f"{place}: column {quoted(name)} is empty. Give every row a class, or use --labels.")
    table.limits.check_labels(f"{table.source}: column {quoted(name)}", classes.unique(), known)
    return from_classes(classes.to_numpy(), declared=True)


def vector_width(column: pl.Series) -> int:
    """The usual length of the column's lists, if they hold only 0/1 and cannot be sets of those two names; else 0."""
    text = cells.as_text(column.head(5000)).drop_nulls()
    separator = cells.guess_separator(text)
    lists = cells.split(text, separator or " ")
    sizes, values = lists.list.len().to_numpy(), lists.explode().str.to_lowercase()
    if not (values.is_in(_ON[:4] + _OFF[:5]) | is_gap(values)).all() or is_gap(values).all():
        return 0
    usual = int(np.bincount(sizes).argmax())
    even = (sizes == usual).all() and (usual > 1 or separator == cells.BRACKETS)
    return usual if even or usual > 2 else 0


def vector_labels(table: Table, name: str, width: int, known: Sequence[str] = ()) -> Labels:
    """Labels are named by position from 0. A row with no vector has no known label."""
    table.limits.check_labels(f"{table.source}: column {quoted(name)}", position_names(width), known)
    text = cells.as_text(table.column(name))
    lists = cells.split(text, cells.separator_per_cell(text, " ", lambda cell, mark, parts: True))
    given, values = text.is_not_null().to_numpy(), np.full((len(table), width), np.nan, np.float32)
    wrong = given & (lists.list.len().fill_null(0).to_numpy() != width)
    if not wrong.any() and given.any():
        flat = lists.filter(given).explode().str.to_lowercase()
        values[given] = np.where(
            flat.is_in(_ON), 1, np.where(flat.is_in(_OFF), 0, np.where(is_gap(flat), np.nan, 2))
        ).reshape(-1, width)
        wrong = (values == 2).any(1)
    if wrong.any():
        raise table.bad_cell(text, wrong, f"but takes {width} values of 0 or 1, as the other rows have.")
    return from_indicators(values, position_names(width))


def likely_label_columns(table: Table) -> list[str]:
    """Values for --labels that would make sense, the likeliest first."""
    indicators, scored = [], []
    for name in (name for name in table.names[-2000:] if name not in table.sparse):
        column = table.column(name).head(2000)
        if is_indicator(column):
            indicators.append(name)
        elif column.dtype in (pl.String, pl.List) and (separator := cells.guess_separator(cells.as_text(column))):
            names = cells.to_lists(column, separator).explode().drop_nulls()
            if names.n_unique() < len(names) / 3:
                scored.append((names.n_unique() / len(names), name))
    named = [name for name in table.names if name.casefold().rstrip("s") in ("label", "tag", "genre", "topic")]
    together = ",".join(indicators) if len(indicators) <= 6 else f"{indicators[0]}:{indicators[-1]}"
    return list(dict.fromkeys([*named, *(name for _, name in sorted(scored)), *([together] if indicators else [])]))
