"""Labels from one column that lists each row's."""

import json
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl

from labelwise.errors import InputError, counted, listed, quoted, warn
from labelwise.outputs.labels import Labels, from_sets, natural_order, whole_rows
from labelwise.runtime.arrays import Array
from labelwise.tables import cells
from labelwise.tables.formats.options import Limits
from labelwise.tables.kinds import mean_of, mean_words
from labelwise.tables.table import Table

_ENOUGH_CELLS = 8


def listed_labels(
    table: Table, name: str, separator: cells.Separators, known: Sequence[str], *, keep_case: bool, empty_unknown: bool
) -> Labels:
    """The labels that the column `name` lists. Other spellings of a `known` label take its spelling."""
    column = table.column(name)
    rows: list[list[str]] = cells.to_lists(column, separator).to_list()
    spellings = _usual_spellings(rows, (*known, *table.declared_labels), keep_case)
    table.limits.check_labels(f"{table.source}: column {quoted(name)}", spellings.values(), known)
    if merged := [f"{written} = {usual}" for written, usual in spellings.items() if written != usual]:
        warn(
            f"In column {quoted(name)}, spellings that differ only in case, spacing or Unicode form are one label: "
            f"{listed(merged, 4)}. Use --keep-case to keep cases apart."
        )
    unknown_rows = _unknown_rows(table, column, empty_unknown)
    names = {*spellings.values(), *table.declared_labels}
    if unknown_rows.any():
        names.update(known)
        if not empty_unknown:
            warn(f"{table.source}: where {quoted(name)} is missing or null, no label is known. For none, write [].")
    labels = from_sets([[spellings[written] for written in row] for row in rows], sorted(names, key=natural_order))
    return replace(labels, unknown=whole_rows(unknown_rows, len(names))) if unknown_rows.any() else labels


def _usual_spellings(rows: list[list[str]], preferred: Sequence[str], keep_case: bool) -> dict[str, str]:
    """For each name as written, its label's spelling: the one among `preferred`, or else the commonest."""
    counts = Counter(written for row in rows for written in row)
    commonest_first = [written for written, _ in counts.most_common()]
    by_identity: dict[str, str] = {}
    for spelling in (*preferred, *commonest_first):
        by_identity.setdefault(_identity(spelling, keep_case), spelling)
    return {written: by_identity[_identity(written, keep_case)] for written in counts}


def _unknown_rows(table: Table, column: pl.Series, empty_unknown: bool) -> Array:
    """Which rows' labels are not known. Text has no way to tell a gap from an empty list; JSON and Parquet have."""
    if empty_unknown:
        return cells.as_text(column).is_null().to_numpy()
    if table.format == "frame" and not column.dtype.is_nested():  # Reading a CSV makes its empty cells null.
        return np.zeros(len(column), bool)
    return column.is_null().to_numpy()


def find_separator(table: Table, name: str) -> str | None:
    """The mark between a training file's labels. It warns of what it doubts, and refuses prose."""
    text = cells.as_text(table.column(name)).drop_nulls()
    text = text.gather_every(max(1, len(text) // 20_000))
    separator = cells.guess_separator(text)
    if separator is None and _spaces_separate(text, name):
        separator = " "
    labels = cells.to_lists(text, separator).explode().drop_nulls()
    user_insists = table.limits.labels != Limits().labels
    if not user_insists:
        _refuse_prose(labels, n_cells=len(text), place=f"{table.source}: column {quoted(name)}")
    _warn_of_slips(set(labels), separator, name)
    return separator


def _refuse_prose(labels: pl.Series, n_cells: int, place: str) -> None:
    """Labels come back in other rows. Raise an error if too many of these occur only once."""
    if n_cells < _ENOUGH_CELLS or len(labels) == 0:
        return
    lone_share = mean_of(labels.is_unique())
    are_wordy = mean_words(labels) > 3 or mean_of(labels.str.len_bytes()) > 40
    if (are_wordy and lone_share > 0.5) or (n_cells >= 50 and lone_share > 0.95):
        raise InputError(
            f"{place} looks like free text or an id, not labels: {lone_share:.0%} of its names occur once, such as "
            f"{quoted(labels[0])}. Choose another column, or insist with --limit labels=N."
        )


def _warn_of_slips(labels: set[str], separator: str | None, name: str) -> None:
    """Warn of labels in the column `name` that are others joined by the wrong mark, or another with a full stop."""
    for mark in cells.LIST_SEPARATORS:
        if mark == separator:
            continue
        with_mark = [label for label in labels if mark in label]
        joined = sorted(label for label in with_mark if all(part.strip() in labels for part in label.split(mark)))
        if joined:
            warn(f"Column {quoted(name)} mixes separators: {listed(joined, 3)} is one label. Keep to one mark.")
    if stopped := sorted(label for label in labels if label.endswith(".") and label[:-1] in labels):
        warn(f"Column {quoted(name)} has {listed(stopped, 3)} with and without the full stop: these are two labels.")


def later_separator(column: pl.Series, trained: str | None, known: Sequence[str]) -> cells.Separators:
    """The marks in a later file: the `trained` one, or in some cells another, if it parts `known` labels."""

    @cache  # Most files have no cell that asks.
    def identities() -> set[str]:
        return {_identity(name, keep_case=False) for name in known}

    @cache
    def is_in_a_name(mark: str) -> bool:
        return any(mark in name for name in known)

    def separates(cell: str, mark: str, parts: list[str]) -> bool:
        if _identity(cell, keep_case=False) in identities():
            return False
        familiar = [_identity(part, keep_case=False) in identities() for part in parts if part.strip()]
        if is_in_a_name(mark):
            return all(familiar)
        return any(familiar) or (trained in (None, cells.BRACKETS) and mark != cells.BRACKETS)

    return cells.separator_per_cell(column, trained, separates)


def gathered(table: Table, id_column: str, outputs: Sequence[str], separator: str | None) -> Table:
    """A long table, with a row for each id and label, as one row for each id."""
    key = table.require(id_column, "for --gather")
    if len(outputs) != 1 or table.sparse:
        raise InputError("--gather joins the rows of a plain table with one column of labels. Name it with --labels.")
    (label_column,) = outputs
    ids = cells.as_text(table.column(key))
    if ids.has_nulls():
        place = table.place(int(ids.is_null().arg_true()[0]))
        raise InputError(f"{place}: {quoted(key)} is empty. --gather needs every id.")
    _, first_rows, id_of_row = np.unique(ids.to_numpy(), return_index=True, return_inverse=True)
    other_columns = [name for name in table.names if name != label_column]
    _check_rows_agree(table, other_columns, first_rows[id_of_row], key)

    labels_by_id: list[list[str]] = [[] for _ in first_rows]
    labels_by_row = cells.to_lists(table.column(label_column), separator).to_list()
    for number, labels in zip(id_of_row.tolist(), labels_by_row, strict=True):
        labels_by_id[number] += labels
    in_file_order = [labels_by_id[number] for number in np.argsort(first_rows)]
    lists = pl.Series(label_column, [json.dumps(labels) if labels else "" for labels in in_file_order])
    kept = table.rows(np.sort(first_rows)).select(other_columns)
    guesses = {**table.guesses, "gathered": f"{counted(len(table), 'row')} by {key}"}
    return replace(kept, frame=pl.DataFrame([*kept.frame, lists]), names=table.names, guesses=guesses)


def _check_rows_agree(table: Table, columns: list[str], first_with_id: Array, key: str) -> None:
    """In these columns, each row must equal the first that has its id. `key` names the column of ids."""
    for name in columns:
        text = cells.as_text(table.column(name))
        differs = text.ne_missing(text.gather(first_with_id))
        if differs.any():
            complaint = (
                f"unlike an earlier row with the same {quoted(key)}. To gather rows, all but their labels must agree."
            )
            raise table.bad_cell(text, differs, complaint)


def _spaces_separate(text: pl.Series, name: str) -> bool:
    """Whether spaces part the labels in the column `name`. If that is doubtful they do not, with a warning.

    They do if the words of the longer cells are numbers, stand alone elsewhere, or make far more cells than words.
    """
    lists = cells.to_lists(text.unique(maintain_order=True), " ")
    phrases = lists.filter(lists.list.len() > 1)
    if len(phrases) == 0:
        return False
    words = phrases.explode()
    lone_words = lists.filter(lists.list.len() == 1).explode()
    stands_alone = words.is_in(lone_words.implode())
    recombine = len(phrases) > 1.5 * words.n_unique() and len(words) < 8 * len(phrases)
    if mean_of(stands_alone) > 0.7 or recombine or words.str.contains(r"^\d+$").all():
        return True
    if mean_of(words.is_duplicated()) > 0.3 or stands_alone.any():
        example = quoted(" ".join(phrases[0]))
        warn(f"In column {quoted(name)}, {example} is one label. If not, use --label-separator space.")
    return False


def _identity(name: str, keep_case: bool) -> str:
    """What all spellings of one label have in common."""
    plain = unicodedata.normalize("NFC", " ".join(name.replace("\u200b", "").split()))
    return plain if keep_case else unicodedata.normalize("NFKC", plain).casefold()
