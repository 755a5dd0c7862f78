"""From a table's label columns to labels."""

import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from labelwise.arrays import Array
from labelwise.errors import InputError, listed, quoted, warn
from labelwise.labels import Labels, from_classes, from_indicators, from_sets
from labelwise.tables import cells
from labelwise.tables.table import Table

_ON = ["1", "+1", "1.0", "true", "yes", "y", "t"]
_OFF = ["0", "-1", "0.0", "-1.0", "false", "no", "n", "f"]


def is_indicator(column: pl.Series) -> bool:
    if isinstance(column.dtype, pl.List | pl.Array):
        return False
    text = cells.as_text(column).str.to_lowercase()
    given = text.filter(~cells.is_gap(text))
    return len(given) > 0 and given.is_in(_ON + _OFF).all()


def indicator_labels(table: Table, columns: Sequence[str]) -> Labels:
    """One label per column."""
    if all(name in table.block_positions for name in columns):
        try:
            return from_indicators(table.numbers(columns), columns)
        except InputError:
            pass  # The slower way below names the line.
    return from_indicators(np.column_stack([_indicator(table, table.column(name)) for name in columns]), columns)


def _indicator(table: Table, column: pl.Series) -> Array:
    text = cells.as_text(column).str.to_lowercase()
    if text.drop_nulls().unique().to_list() == ["x"]:
        return text.is_not_null().to_numpy().astype(np.float32)
    on, off = text.is_in(_ON).fill_null(False), text.is_in(_OFF).fill_null(False)
    if (wrong := ~(on | off | cells.is_gap(text))).any():
        complaint = (
            "but a label column takes 0/1, yes/no or true/false. Leave the cell empty if the label is not known."
        )
        raise table.bad_cell(column, wrong, complaint)
    return np.where(on, 1, np.where(off, 0, np.nan)).astype(np.float32)


def class_labels(table: Table, name: str) -> Labels:
    classes = cells.as_text(table.column(name))
    if classes.has_nulls():
        place = table.place(int(classes.is_null().arg_true()[0]))
        raise InputError(f"{place}: column {quoted(name)} is empty. Give every row a class, or use --labels.")
    return from_classes(classes.to_numpy(), declared=True)


def listed_labels(column: pl.Series, separator: str | None, keep_case: bool, known: Sequence[str] = ()) -> Labels:
    """Labels from one column of delimited names. Other spellings of a `known` label take its spelling."""
    rows: list[list[str]] = cells.to_lists(column, separator).to_list()
    counts = Counter(name for row in rows for name in row)
    spelling: dict[str, str] = {}
    for name in (*known, *(name for name, _ in counts.most_common())):
        spelling.setdefault(_identity(name, keep_case), name)
    respelt = {name: spelling[_identity(name, keep_case)] for name in counts}
    if merged := [f"{name} = {usual}" for name, usual in respelt.items() if name != usual]:
        warn(
            f"In column {quoted(column.name)}, spellings that differ only in case or Unicode form are one label: "
            f"{listed(merged, 4)}. Use --keep-case to keep cases apart."
        )
    return from_sets([[respelt[name] for name in row] for row in rows])


def _identity(name: str, keep_case: bool) -> str:
    return unicodedata.normalize("NFC", name if keep_case else name.casefold())


def likely_label_columns(table: Table) -> list[str]:
    """Values for --labels that would make sense, the likeliest first."""
    indicators, scored = [], []
    for name in table.names[-2000:]:
        column = table.column(name).head(2000)
        if is_indicator(column):
            indicators.append(name)
        elif column.dtype == pl.String and (separator := cells.guess_separator(cells.as_text(column))):
            names = cells.to_lists(column, separator).explode().drop_nulls()
            if names.n_unique() < len(names) / 3:
                scored.append((names.n_unique() / len(names), name))
    named = [name for name in table.names if name.casefold().rstrip("s") in ("label", "tag", "genre", "topic")]
    together = ",".join(indicators) if len(indicators) <= 6 else f"{indicators[0]}:{indicators[-1]}"
    return list(dict.fromkeys([*named, *(name for _, name in sorted(scored)), *([together] if indicators else [])]))
