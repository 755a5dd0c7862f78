"""Labels from one column that lists each row's, such as "billing,refund".

A mark is a character that may separate them. `known` are always the labels that a model has already.
"""

import json
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl

from labelwise.errors import InputError, counted, listed, quoted, warn
from labelwise.outputs.labels import Labels, from_mentions, natural_order
from labelwise.outputs.mentions import NOT_KNOWN, Mentions
from labelwise.runtime.arrays import Array
from labelwise.tables import cells
from labelwise.tables.exports import is_label_studios_table, with_verdicts
from labelwise.tables.formats.libsvm import respelled
from labelwise.tables.label_cells import label_column, read_cells
from labelwise.tables.table import Table


def listed_labels(table: Table, rows: list[Mentions], place: str, known: Sequence[str], *, keep_case: bool) -> Labels:
    """The labels that the table's `rows` mention. `place` names their columns, for messages.

    Other spellings of a `known` label take its spelling. With `keep_case`, "IT" and "it" are two labels.
    """
    if table.format == "libsvm" and known:
        rows = _with_known_numerals(rows, known)
    spellings = _usual_spellings(rows, (*known, *table.declared_labels), keep_case)
    table.limits.check_labels(f"{table.source}: {place}", spellings.values(), known)
    if not known and not table.declared_labels:
        table.limits.check_names_recur(f"{table.source}: {place}", len(spellings), sum(len(row.names) for row in rows))
    if merged := [f"{written} = {usual}" for written, usual in spellings.items() if written != usual]:
        warn(
            f"In {place}, spellings that differ only in case, spacing or Unicode form are one label: "
            f"{listed(merged, 4)}. Use --keep-case to keep cases apart."
        )
        rows = [row.respelt(spellings) for row in rows]
    if disputed := [number for number, row in enumerate(rows) if row.disputed]:
        warn(
            f"{table.place(disputed[0])}: the annotations disagree ({counted(len(disputed), 'such row')} in all). "
            "A label is on if most of them have it, and not known if half do."
        )
    names = {*spellings.values(), *table.declared_labels}
    if not all(row.others_are_off for row in rows):
        names.update(known)
    return from_mentions(rows, sorted(names, key=natural_order))


def listed_rows(
    table: Table, name: str, trained: str | None, known: Sequence[str], *, empty_unknown: bool
) -> list[Mentions]:
    """What each row says in the column `name`. `trained` is the separator that the training file had.

    With `empty_unknown`, an empty cell is a row that is not labelled yet.
    """
    column = label_column(table, name)
    rows = read_cells(table, column, _later_separator(column, trained, known), frozenset(known))
    missing = _missing_rows(table, column, empty_unknown)
    rows = with_verdicts(table, [name], rows)
    if missing.any() and not empty_unknown:
        warn(f"{table.source}: where {quoted(name)} is missing or null, no label is known. For none, write [].")
    elif NOT_KNOWN in rows:
        warn(f"{table.source}: no label is known in the rows where {quoted(name)} was skipped, or holds an error.")
    for row in np.flatnonzero(missing):
        rows[row] = NOT_KNOWN
    return rows


def _with_known_numerals(rows: list[Mentions], known: Sequence[str]) -> list[Mentions]:
    """The rows of a LIBSVM file with "+1" or "1.0" in place of "1", if a model knows the label only so."""
    plain = pl.select(respelled(pl.lit(pl.Series(known)))).to_series()
    spellings = {name: name for row in rows for name in row.names} | dict(zip(plain, known, strict=True))
    spellings |= {name: name for name in known}
    return [row.respelt(spellings) for row in rows]


def _usual_spellings(rows: list[Mentions], preferred: Sequence[str], keep_case: bool) -> dict[str, str]:
    """For each name as written, its label's spelling: the one among `preferred`, or else the commonest."""
    counts = Counter(written for row in rows for written in row.names)
    commonest_first = [written for written, _ in counts.most_common()]
    by_identity: dict[str, str] = {}
    for spelling in (*preferred, *commonest_first):
        by_identity.setdefault(label_identity(spelling, keep_case), spelling)
    return {written: by_identity[label_identity(written, keep_case)] for written in counts}


def _missing_rows(table: Table, column: pl.Series, empty_unknown: bool) -> Array:
    """Which rows' labels are not known: the null cells, and with `empty_unknown` the empty ones too.

    CSV has no null, so it cannot tell a gap from an empty list. JSON and Parquet can.
    """
    if empty_unknown:
        return cells.as_text(column).is_null().to_numpy()
    may_be_from_csv = table.format == "frame" and not column.dtype.is_nested()  # Reading makes its empty cells null.
    if may_be_from_csv or is_label_studios_table(table):
        return np.zeros(len(column), bool)
    return column.is_null().to_numpy()


def _later_separator(column: pl.Series, trained: str | None, known: Sequence[str]) -> cells.Separators:
    """The marks in a file that a trained model reads. `trained` is the training file's.

    A cell that lacks it may use another mark, unless the whole cell is a `known` label. Some of the parts must then be
    known labels; all of them, if a known label holds that mark; or none, if training had no such mark to compare.
    """

    @cache  # Worked out only on demand, as most files have no cell with another mark.
    def identities() -> set[str]:
        return {label_identity(name, keep_case=False) for name in known}

    @cache
    def is_in_a_name(mark: str) -> bool:
        return any(mark in name for name in known)

    def separates(cell: str, mark: str, parts: list[str]) -> bool:
        if label_identity(cell, keep_case=False) in identities():
            return False
        familiar = [label_identity(part, keep_case=False) in identities() for part in parts if part.strip()]
        if is_in_a_name(mark):
            return all(familiar)
        training_had_no_mark = trained in (None, cells.BRACKETS)
        return any(familiar) or (training_had_no_mark and mark != cells.BRACKETS)

    return cells.separator_per_cell(column, trained, separates)


def gathered(table: Table, id_column: str, outputs: Sequence[str], separator: str | None) -> Table:
    """A long table, with a row for each id and label, as one row for each id.

    `outputs` must name one column. Its cells, split at `separator`, become one JSON list for each id.
    """
    key = table.require(id_column, "for --gather")
    if len(outputs) != 1 or table.sparse:
        raise InputError("--gather joins the rows of a plain table with one column of labels. Name it with --labels.")
    (output,) = outputs
    ids = cells.as_text(table.column(key))
    if ids.has_nulls():
        place = table.place(int(ids.is_null().arg_true()[0]))
        raise InputError(f"{place}: {quoted(key)} is empty. --gather needs every id.")
    _, first_rows, id_of_row = np.unique(ids.to_numpy(), return_index=True, return_inverse=True)
    other_columns = [name for name in table.names if name != output]
    _check_rows_agree(table, other_columns, first_rows[id_of_row], key)

    labels_by_id: list[list[str]] = [[] for _ in first_rows]
    rows = read_cells(table, table.column(output), separator, known=())
    for number, row in zip(id_of_row.tolist(), rows, strict=True):
        labels_by_id[number] += row.on
    in_file_order = [labels_by_id[number] for number in np.argsort(first_rows)]
    lists = pl.Series(output, [json.dumps(labels) if labels else "" for labels in in_file_order])
    kept = table.rows(np.sort(first_rows)).select(other_columns)
    guesses = {**table.guesses, "gathered": f"{counted(len(table), 'row')} by {key}"}
    return replace(kept, frame=pl.DataFrame([*kept.frame, lists]), names=table.names, guesses=guesses)


def _check_rows_agree(table: Table, columns: list[str], first_with_id: Array, key: str) -> None:
    """Refuse rows that share an id but differ in these columns. `key` names the column of ids.

    `first_with_id` has, for each row, the position of the first row with its id.
    """
    for name in columns:
        text = cells.as_text(table.column(name))
        differs = text.ne_missing(text.gather(first_with_id))
        if differs.any():
            complaint = (
                f"unlike an earlier row with the same {quoted(key)}. To gather rows, all but their labels must agree."
            )
            raise table.bad_cell(text, differs, complaint)


def label_identity(name: str, keep_case: bool) -> str:
    """The name in a form that all its spellings share, whatever their quotes, spacing, Unicode form and case."""
    is_quoted = len(name) > 2 and name[0] == name[-1] == '"'
    bare = name[1:-1] if is_quoted else name
    plain = unicodedata.normalize("NFC", " ".join(bare.replace("\u200b", "").split()))
    return plain if keep_case else unicodedata.normalize("NFKC", plain).casefold()
